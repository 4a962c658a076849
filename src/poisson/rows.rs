//! The matrix: each row is a cell's balance of flows, in 2D and 3D alike.

use super::boundary::BoundaryFaces;
use super::cut::is_alike;
use super::medium::{Cells, FREE};
use super::mesh::{Cell, Mesh};
use crate::grid::Place;
use crate::kernel::simd::vectorised;
use crate::sparse::stencil::NewLine;

pub(super) struct RowWriter<'a> {
    pub mesh: &'a Mesh,
    pub cells: &'a Cells,
    pub boundary: &'a BoundaryFaces,
}

impl RowWriter<'_> {
    pub fn write(&self, line: usize, NewLine { row_sum, upper }: NewLine) {
        let (mesh, cells, place) = (self.mesh, self.cells, self.mesh.slab.place(line));
        let own = cells.labels.line(mesh, place).iter().zip(cells.absorption.line(mesh, place));
        for (row_sum, (&label, &absorption)) in row_sum.iter_mut().zip(own) {
            *row_sum = if label == FREE { absorption } else { 1.0 };
        }
        for face in self.boundary.of_line(line) {
            row_sum[face.x as usize] += face.conductance;
        }
        for (axis, faces) in upper.into_iter().enumerate() {
            let (size, is_periodic) = (mesh.lattice().size[axis], mesh.lattice().periodic[axis]);
            let next = if axis == 0 { Some(place) } else { self.next(place, axis) };
            let Some(next) = next.filter(|_| size > 1) else { continue };
            let count = if axis > 0 || is_periodic && size > 2 { mesh.nx() } else { size - 1 };
            let link = |x: usize| {
                let pair = [
                    [x, place.y, place.z],
                    [(x + usize::from(axis == 0)) % mesh.nx(), next.y, next.z],
                ];
                // Two cells that touch twice are linked once, by both faces.
                let back =
                    (is_periodic && size == 2).then(|| cells.link(mesh, [pair[1], pair[0]], axis));
                cells.link(mesh, pair, axis) + back.unwrap_or(0.0)
            };
            let twice = if is_periodic && size == 2 { 2.0 } else { 1.0 };
            self.write_uncut([place, next], axis, twice, &mut faces[..count]);
            let before = |x: usize| if axis == 0 { (x + size - 1) % size } else { x };
            let cut = |place, is_upper| cells.cuts.with_half(place, axis, is_upper);
            let sides = [true, false].into_iter().take(twice as usize);
            let changed = sides.flat_map(|up| cut(place, up).chain(cut(next, !up).map(before)));
            for x in changed.filter(|&x| x < count) {
                faces[x] = link(x);
            }
        }
    }

    /// Writes `scale` times the conductances from one line's cells to the next along `axis`.
    fn write_uncut(&self, [place, next]: [Place; 2], axis: usize, scale: f64, faces: &mut [f64]) {
        let (mesh, nx, shift) = (self.mesh, self.mesh.nx(), usize::from(axis == 0));
        let side = |place, from: usize| {
            let k = self.cells.k.along(axis).line(mesh, place);
            (&k[from..], &self.cells.labels.line(mesh, place)[from..])
        };
        // The conductance where k is 1, and what each side's k counts for in their harmonic mean.
        let factors = |x: usize| {
            let cells: [Cell; 2] = [[x, place.y, place.z], [(x + shift) % nx, next.y, next.z]];
            let (near, far) = (mesh.width(cells[0], axis), mesh.width(cells[1], axis));
            let distance = near.midpoint(far);
            [scale * (mesh.area(cells[0], axis, true) / distance), distance / near, distance / far]
        };
        if mesh.rulers[0].is_even {
            let factors = factors(0);
            write_faces(move |_| factors, side(place, 0), side(next, shift), faces);
        } else {
            write_faces(factors, side(place, 0), side(next, shift), faces);
        }
        if axis == 0 && faces.len() == nx {
            write_faces(
                |_| factors(nx - 1),
                side(place, nx - 1),
                side(place, 0),
                &mut faces[nx - 1..],
            );
        }
    }

    /// The line across the upper faces along `axis`, if they are stored.
    #[inline(always)]
    fn next(&self, place: Place, axis: usize) -> Option<Place> {
        let (size, position) = (self.mesh.lattice().size[axis], [0, place.y, place.z][axis]);
        self.mesh.beside(place, axis, 1).filter(|_| position + 1 < size || size > 2)
    }

    /// A line just before this one, in y or in z, whose rows come from the same inputs.
    pub fn duplicate_of(&self, line: usize) -> Option<usize> {
        let mesh = self.mesh;
        let same_faces = |earlier: usize| {
            let (a, b) = (self.boundary.of_line(earlier), self.boundary.of_line(line));
            a.len() == b.len()
                && a.iter()
                    .zip(b)
                    .all(|(a, b)| a.x == b.x && is_alike(a.conductance, b.conductance))
        };
        let same_cells = |places: [Place; 2]| {
            let widths = |Place { y, z }| (mesh.width([0, y, z], 1), mesh.width([0, y, z], 2));
            widths(places[0]) == widths(places[1])
                && self.cells.cuts.lines_match(places)
                && self.cells.k.lines_match(mesh, places)
                && self.cells.labels.lines_match(mesh, places)
        };
        [1, mesh.lattice().size[1]].into_iter().filter_map(|back| line.checked_sub(back)).find(
            |&earlier| {
                let places = [mesh.slab.place(earlier), mesh.slab.place(line)];
                let same_next =
                    |axis| match [self.next(places[0], axis), self.next(places[1], axis)] {
                        [Some(a), Some(b)] => same_cells([a, b]),
                        [a, b] => a.is_none() && b.is_none(),
                    };
                same_cells(places)
                    && self.cells.absorption.lines_match(mesh, places)
                    && same_next(1)
                    && same_next(2)
                    && same_faces(earlier)
            },
        )
    }
}

/// The conductances between free cells, from each side's conductivities and labels.
fn write_faces(
    factors: impl Fn(usize) -> [f64; 3],
    near: (&[f64], &[u16]),
    far: (&[f64], &[u16]),
    faces: &mut [f64],
) {
    vectorised(
        #[inline(always)]
        move || {
            let (k, labels) = (near.0.iter().zip(far.0), near.1.iter().zip(far.1));
            for (x, (face, ((&near, &far), (near_label, far_label)))) in
                faces.iter_mut().zip(k.zip(labels)).enumerate()
            {
                let [unit, near_weight, far_weight] = factors(x);
                *face = if near_label | far_label == FREE {
                    unit * harmonic_mean(near * near_weight, far * far_weight)
                } else {
                    0.0
                };
            }
        },
    );
}

/// The conductivity of a face, in which two half cells lie in series.
#[inline(always)]
fn harmonic_mean(a: f64, b: f64) -> f64 {
    let (low, high) = if a < b { (a, b) } else { (b, a) };
    if low > 0.0 { low * (2.0 * high / (low + high)) } else { 0.0 }
}
