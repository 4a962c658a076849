//! A structured code's own arrays of matrix entries, as this process's part of a stencil.

use crate::error::refuse;
use crate::grid::{Communicator, Lattice, Layers, Place, Slab, moved};
use crate::kernel::blocks::Wide;
use crate::kernel::{Buffer, ensure_room};
use crate::sparse::Stencil;
use crate::sparse::analysis::{ASYMMETRY, row_sum_or_zero};
use crate::sparse::stencil::NewLine;
use crate::{Grid, Result};

/// A row whose diagonal entry outweighs the others by this much holds its unknown at a value.
const PENALTY: f64 = 1e14;

/// This process's rows of a 5- or 7-point matrix. Each array has a value for each cell of its slab,
/// with x fastest. Entries that reach past a wall that is not periodic do not count.
#[derive(Clone, Copy)]
pub struct StencilRows<'a> {
    /// The cells of the whole box along each of its two or three axes, x first.
    pub cells: &'a [usize],
    /// Whether each axis wraps round.
    pub periodic: [bool; 3],
    /// The diagonal.
    pub centre: &'a [f64],
    /// For each axis, the entries for the cell before; or none, if they mirror `upper`.
    pub lower: &'a [&'a [f64]],
    /// For each axis, the entries for the cell after.
    pub upper: &'a [&'a [f64]],
}

/// The elimination of a fixed neighbour: `row` gains `factor` times that cell's right-hand side.
pub(super) struct Elimination {
    pub row: usize,
    pub from: [usize; 3],
    pub factor: f64,
}

/// The matrix with each diagonal entry made positive, and the fixed rows decoupled.
pub(super) struct Normalised {
    pub stencil: Stencil,
    /// What each row was multiplied by.
    pub signs: Buffer<i8>,
    pub eliminations: Vec<Elimination>,
}

/// One entry off the diagonal.
struct Link {
    x: usize,
    axis: usize,
    is_upper: bool,
    next: [usize; 3],
    entry: f64,
    mirror: f64,
}

/// The arrays on the lattice's axes, with the layers next to this process's.
struct Reader<'a> {
    slab: Slab,
    axes: Vec<(usize, Option<Layers<'a, f64>>, Layers<'a, f64>)>,
    centre: Layers<'a, f64>,
}

impl StencilRows<'_> {
    fn slab(&self, comm: &Communicator) -> Result<Slab> {
        Grid::new(self.cells).check()?;
        let (size, periodic) = match (self.cells, self.periodic) {
            (&[nx, ny], [x, y, _]) => ([nx, 1, ny], [x, false, y]),
            (cells, periodic) => ([cells[0], cells[1], cells[2]], periodic),
        };
        comm.check_layers(size[2])?;
        let (slab, axes) =
            (Slab::shared(Lattice { size, periodic }, comm.clone()), self.cells.len());
        let mut arrays = self.lower.iter().chain(self.upper).chain([&self.centre]);
        if self.upper.len() != axes
            || ![0, axes].contains(&self.lower.len())
            || arrays.any(|array| array.len() != slab.len())
        {
            refuse!("a stencil needs arrays of {} values for each of its {axes} axes", slab.len());
        }
        ensure_room(130.0 * slab.len() as f64, "the solver")?;
        Ok(slab)
    }

    pub(super) fn normalise(&self, comm: &Communicator) -> Result<Normalised> {
        let slab = comm.agree(self.slab(comm))?;
        let ([nx, ny, _], order) = (slab.lattice.size, [0, 4 - self.cells.len(), 2]);
        let read = |axis: usize| {
            let lower = self.lower.get(axis).map(|lower| slab.layers(lower, 1));
            (order[axis], lower, slab.layers(self.upper[axis], 1))
        };
        let axes = (0..self.cells.len()).map(read).collect();
        let reader = Reader { axes, centre: slab.layers(self.centre, 1), slab: slab.clone() };
        let lines = slab.blocks();

        let mut is_fixed = Buffer::<u8>::zeros(slab.len());
        lines.each(Wide(&mut is_fixed, nx), |lines, Wide(is_fixed, _)| {
            for (line, is_fixed) in lines.zip(is_fixed.chunks_mut(nx)) {
                let mut coupling = vec![0.0; nx];
                reader.links(slab.place(line), |link| coupling[link.x] += link.entry.abs());
                for (x, is_fixed) in is_fixed.iter_mut().enumerate() {
                    *is_fixed = (PENALTY * coupling[x] <= self.centre[line * nx + x].abs()).into();
                }
            }
        });
        let (is_fixed, mut records) = (slab.layers(&is_fixed, 1), Buffer::zeros(4 * slab.len()));
        let eliminations = lines.map(Wide(&mut records, 4 * nx), |lines, Wide(records, width)| {
            let mut eliminations = Vec::new();
            for (line, record) in lines.zip(records.chunks_mut(width)) {
                reader.write(line, &is_fixed, record, &mut eliminations)?;
            }
            Ok(eliminations)
        });
        let eliminations: Vec<_> = comm.agree(eliminations.into_iter().collect::<Result<_>>())?;

        let record = |line: usize| &records[4 * nx * line..][..4 * nx];
        let duplicate_of = |line: usize| {
            let mut earlier = [1, ny].into_iter().filter_map(|back| line.checked_sub(back));
            earlier.find(|&earlier| record(earlier) == record(line))
        };
        let copy = |line, NewLine { row_sum, upper }: NewLine| {
            for (out, own) in [row_sum].into_iter().chain(upper).zip(record(line).chunks(nx)) {
                out.copy_from_slice(&own[..out.len()]);
            }
        };
        let stencil = Stencil::build(slab.with_merged_faces(), duplicate_of, || copy);
        let signs = Buffer::from_fn(slab.len(), |row| sign(self.centre[row]) as i8);
        Ok(Normalised {
            stencil,
            signs,
            eliminations: eliminations.into_iter().flatten().collect(),
        })
    }
}

fn sign(diagonal: f64) -> f64 {
    if diagonal < 0.0 { -1.0 } else { 1.0 }
}

impl Reader<'_> {
    fn line<'a, T>(&self, layers: &'a Layers<T>, [_, y, z]: [usize; 3]) -> &'a [T] {
        &layers.get(z)[y * self.slab.lattice.size[0]..]
    }

    #[inline(always)]
    fn links(&self, Place { y, z }: Place, mut visit: impl FnMut(Link)) {
        let (lattice, own) = (&self.slab.lattice, [0, y, z]);
        for &(axis, ref lower, ref upper) in &self.axes {
            for (is_upper, step) in [(false, -1), (true, 1)] {
                let beside =
                    lattice.wrap(axis, own[axis] as isize + if axis > 0 { step } else { 0 });
                let Some(other) = beside.map(|at| moved(own, axis, at)) else { continue };
                let (first, second) = if is_upper { (own, other) } else { (other, own) };
                let forth = self.line(upper, first);
                let back = lower.as_ref().map(|lower| self.line(lower, second));
                for x in 0..lattice.size[0] {
                    let to = lattice.wrap(0, x as isize + if axis == 0 { step } else { 0 });
                    let Some(to) = to else { continue };
                    let forth = forth[if is_upper { x } else { to }];
                    let back = back.map_or(forth, |back| back[if is_upper { to } else { x }]);
                    let (entry, mirror) = if is_upper { (forth, back) } else { (back, forth) };
                    visit(Link { x, axis, is_upper, next: moved(other, 0, to), entry, mirror });
                }
            }
        }
    }

    /// Writes a line's row sums, and then its upper conductances along each axis.
    fn write(
        &self,
        line: usize,
        is_fixed: &Layers<u8>,
        record: &mut [f64],
        eliminations: &mut Vec<Elimination>,
    ) -> Result<()> {
        let (place, size) = (self.slab.place(line), self.slab.lattice.size);
        let (own, nx, mut fault) = ([0, place.y, place.z], size[0], None);
        let (centre, is_own_fixed) = (self.line(&self.centre, own), self.line(is_fixed, own));
        let (sums, faces) = record.split_at_mut(nx);
        self.links(place, |Link { x, axis, is_upper, next, entry, mirror }| {
            let (conductance, diagonal) =
                (-sign(centre[x]) * entry, self.line(&self.centre, next)[next[0]]);
            if is_own_fixed[x] == 1 {
                return;
            }
            if self.line(is_fixed, next)[next[0]] == 1 && entry.is_finite() {
                let elimination =
                    Elimination { row: line * nx + x, from: next, factor: conductance / diagonal };
                return eliminations
                    .extend((entry != 0.0 && diagonal != 0.0).then_some(elimination));
            }
            let is_mirrored =
                (conductance + sign(diagonal) * mirror).abs() <= ASYMMETRY * conductance;
            if !is_mirrored {
                fault.get_or_insert((
                    x,
                    format!("has {entry:?} for a neighbour whose row has {mirror:?} for it"),
                ));
            }
            sums[x] -= conductance;
            // Two cells that touch twice are linked once, by both faces.
            let is_stored =
                if size[axis] > 2 { is_upper } else { next[axis] > moved(own, 0, x)[axis] };
            if is_stored {
                faces[axis * nx + x] += conductance;
            }
        });
        for (x, sum) in sums.iter_mut().enumerate() {
            *sum = row_sum_or_zero(centre[x].abs() + *sum, centre[x].abs() - *sum);
            if !(centre[x].is_finite() && *sum >= 0.0) {
                fault.get_or_insert((
                    x,
                    format!(
                        "has {:?} on the diagonal, which falls short of the others by {:?}",
                        centre[x], -*sum
                    ),
                ));
            }
        }
        let Some((x, fault)) = fault else { return Ok(()) };
        refuse!(
            "the row of {} {fault}; on several ranks, a stencil must be finite, symmetric apart from \
             its fixed rows, and diagonally dominant, with its other entries of the opposite sign",
            self.slab.lattice.describe(self.slab.first_cell() + line * nx + x)
        )
    }
}
