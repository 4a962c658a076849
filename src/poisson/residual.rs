//! What a grid adds to iterative refinement: a residual summed from flows, the flow that errors
//! are measured against, and the error of sampling its source.

use std::ops::Range;

use super::Assembly;
use super::medium::FREE;
use crate::grid::{Layers, Place};
use crate::kernel::Compensated;
use crate::kernel::blocks::Wide;
use crate::kernel::simd::vectorised;
use crate::solver::Discretisation;
use crate::sparse::Stencil;

/// Where sources mostly cancel, the little that leaves sets the flows, down to this part of all
/// that is exchanged.
const LEAST_NET_FLOW: f64 = 1e-3;
/// Where nothing flows, the throughput is this part of the walls' terms in `b`: `eps^1.5`, half way
/// between what `x` and what `x + low` can resolve.
const STILL: f64 = 3e-24;

impl Discretisation for Assembly {
    fn add_residual(&self, x: &[f64], r: &mut [f64], scratch: &mut [f64]) {
        let (mesh, nx) = (&self.model.mesh, self.model.mesh.nx());
        let u = mesh.slab.layers(x, 1);
        mesh.lines().each(
            (Wide(r, nx), Wide(scratch, nx)),
            |lines, (Wide(r, _), Wide(sums, _))| {
                for (line, (errors, sums)) in lines.zip(r.chunks_mut(nx).zip(sums.chunks_mut(nx))) {
                    vectorised(
                        #[inline(always)]
                        || self.add_line(&u, line, sums, errors),
                    );
                }
            },
        );
    }

    fn throughput(&self, x: &[f64], low: Option<&[f64]>) -> f64 {
        let (model, mesh) = (&*self.model, &self.model.mesh);
        let of_line = |[mut exits, mut terms]: [f64; 2], line: usize| {
            let (rows, place) = (mesh.rows(line), mesh.slab.place(line));
            for (face, given) in model.boundary.with_given(&self.forcing, line) {
                let row = rows.start + face.x as usize;
                exits += face.flow(given, x[row], low.map_or(0.0, |low| low[row])).abs();
                terms += (face.conductance * given).abs();
            }
            if model.cells.has_shift() {
                let absorption = model.cells.absorption.line(mesh, place);
                let cells =
                    absorption.iter().zip(&x[rows]).zip(model.cells.labels.line(mesh, place));
                let absorbed =
                    cells.map(|((c, u), &label)| if label == FREE { (c * u).abs() } else { 0.0 });
                exits += absorbed.sum::<f64>();
            }
            [exits, terms]
        };
        let of_lines = |lines: Range<usize>, ()| lines.fold([0.0; 2], of_line);
        let [exits, terms] =
            mesh.comm().sums(mesh.lines().reduce((), of_lines, |a, b| [a[0] + b[0], a[1] + b[1]]));
        // What comes in also goes out.
        let exchanged = (self.forcing.source_size + exits) / 2.0;
        let flow = if exits > 0.0 {
            exits.max(LEAST_NET_FLOW * exchanged).min(exchanged)
        } else {
            exchanged
        };
        flow + STILL * terms
    }

    /// The midpoint rule is off by a 24th of the second differences where a field is smooth, and by
    /// up to half a jump where it is not. Medians of three come first: a feature one cell wide is a
    /// well or a wall's inflow, and was not sampled from anything.
    fn write_sampling_error(&self, out: &mut [f64]) {
        let (mesh, nx) = (&self.model.mesh, self.model.mesh.nx());
        let b = mesh.slab.layers(&self.rhs, 2);
        let along = |cell: [usize; 3], axis: usize| {
            let mut values = [0.0; 5];
            for (value, step) in values.iter_mut().zip(-2..) {
                let [x, y, z] = mesh.step(cell, axis, step)?;
                *value = b.get(z)[y * nx + x];
            }
            let median = |at: usize| {
                let [a, b, c] = [values[at - 1], values[at], values[at + 1]];
                a.min(b).max(a.max(b).min(c))
            };
            Some((median(1) - 2.0 * median(2) + median(3)).abs() / 2.0)
        };
        mesh.lines().each(Wide(out, nx), |lines, Wide(out, _)| {
            for (Place { y, z }, out) in
                lines.map(|line| mesh.slab.place(line)).zip(out.chunks_mut(nx))
            {
                for (x, out) in out.iter_mut().enumerate() {
                    *out = mesh.axes().iter().filter_map(|&axis| along([x, y, z], axis)).sum();
                }
            }
        });
    }

    fn feeds_any(&self, is_decoupled: &[u8]) -> bool {
        let (mesh, boundary) = (&self.model.mesh, &self.model.boundary);
        let is_fed = |line: usize| {
            boundary
                .of_line(line)
                .iter()
                .any(|face| is_decoupled[mesh.rows(line)][face.x as usize] == 1)
        };
        mesh.comm().any((0..mesh.slab.lines()).any(is_fed))
    }
}

impl Assembly {
    /// Adds the residual of one line to `errors`, with `sums` as scratch.
    #[inline(always)]
    fn add_line(&self, u: &Layers<f64>, line: usize, sums: &mut [f64], errors: &mut [f64]) {
        let (model, mesh) = (&*self.model, &self.model.mesh);
        let (place, faces) = (mesh.slab.place(line), model.boundary.of_line(line));
        sums.copy_from_slice(&self.rhs[mesh.rows(line)]);
        for (face, &load) in faces.iter().zip(&self.loads[model.boundary.span(line)]) {
            sums[face.x as usize] = load;
        }
        model.stencil.add_inflows(u, place, model.cells.absorption.line(mesh, place), sums, errors);
        let own = &u.get(place.z)[mesh.rows(place.y)];
        for (face, given) in model.boundary.with_given(&self.forcing, line) {
            let x = face.x as usize;
            let (factor, u) =
                if face.is_inflow { (face.area, 0.0) } else { (face.conductance, own[x]) };
            add_flows(&mut sums[x..], &mut errors[x..], &[factor], &[given], &[u]);
        }
        let labels = model.cells.labels.line(mesh, place);
        for ((error, sum), &label) in errors.iter_mut().zip(&*sums).zip(labels) {
            *error = if label == FREE { *error + sum } else { 0.0 };
        }
    }
}

impl Stencil {
    /// Adds to each compensated sum of a line what flows in from the cell's neighbours, less what
    /// it absorbs.
    #[inline(always)]
    pub(crate) fn add_inflows(
        &self,
        u: &Layers<f64>,
        place: Place,
        absorption: &[f64],
        sums: &mut [f64],
        errors: &mut [f64],
    ) {
        let (nx, faces, Place { y, z }) = (sums.len(), self.line(place), place);
        let line = |y: usize, z: usize| &u.get(z)[y * nx..][..nx];
        let own = line(y, z);
        for ((sum, error), (&c, &u)) in
            sums.iter_mut().zip(&mut *errors).zip(absorption.iter().zip(own))
        {
            // A large mean that is taken out of the source must cancel before anything is rounded.
            let source = Compensated { sum: *sum, error: 0.0 }.plus(*error);
            Compensated { sum: *sum, error: *error } = source.plus_product(c, -u);
        }
        let (east, seam) = faces.upper[0].split_at(nx - 1);
        for (first, faces, from) in
            [(0, east, &own[1..]), (1, east, own), (0, seam, &own[nx - 1..]), (nx - 1, seam, own)]
        {
            add_flows(&mut sums[first..], &mut errors[first..], faces, from, &own[first..]);
        }
        for (step, faces) in [(-1, faces.south), (1, faces.upper[1])] {
            if let Some(y) = self.lattice().wrap(1, y as isize + step) {
                add_flows(sums, errors, faces, line(y, z), own);
            }
        }
        for (step, faces) in [(-1, faces.down), (1, faces.upper[2])] {
            if let Some(z) = self.lattice().wrap(2, z as isize + step) {
                add_flows(sums, errors, faces, line(y, z), own);
            }
        }
    }
}

#[inline(always)]
fn add_flows(sums: &mut [f64], errors: &mut [f64], faces: &[f64], from: &[f64], to: &[f64]) {
    let flows = faces.iter().zip(from.iter().zip(to));
    for ((sum, error), (&face, (&from, &to))) in sums.iter_mut().zip(errors).zip(flows) {
        Compensated { sum: *sum, error: *error } =
            Compensated { sum: *sum, error: *error }.plus_flow(face, from, to);
    }
}
