//! A structured code's arrays of matrix entries.

use poisson_solve::kernel::{Buffer, ensure_room};
use poisson_solve::{Csr, Result};
use rayon::prelude::*;

use crate::arrays::input;
use crate::ranks::{Ranks, Slab};

const NAMES: [[&str; 3]; 2] = [["west", "south", "bottom"], ["east", "north", "top"]];

pub struct Layout {
    pub slab: Slab,
    pub periodic: [bool; 3],
}

/// The diagonal, and for each axis the entries for the cells before and after.
pub type Pointers = (*const f64, [[*const f64; 3]; 2]);

pub struct Stencil<'a> {
    layout: &'a Layout,
    centre: &'a [f64],
    /// Empty if they mirror `upper`.
    lower: Vec<&'a [f64]>,
    upper: Vec<&'a [f64]>,
}

impl Layout {
    pub unsafe fn read(&self, ranks: &Ranks, (centre, sides): Pointers) -> Result<Stencil<'_>> {
        let (len, axes) = (self.slab.len(), self.slab.cells.len());
        let has_lower = ranks.any(len > 0 && sides[0][..axes].iter().any(|side| !side.is_null()));
        let side = |side: usize, axes: usize| -> Result<Vec<_>> {
            (0..axes)
                .map(|axis| unsafe { input(NAMES[side][axis], sides[side][axis], len) })
                .collect()
        };
        let read = || {
            let centre = unsafe { input("centre", centre, len) }?;
            let lower = side(0, if has_lower { axes } else { 0 })?;
            Ok(Stencil { layout: self, centre, lower, upper: side(1, axes)? })
        };
        ranks.agree(read())
    }
}

impl Stencil<'_> {
    #[cfg(feature = "mpi")]
    pub fn rows(&self) -> poisson_solve::distributed::StencilRows<'_> {
        let Self { layout: Layout { slab, periodic }, centre, lower, upper } = self;
        poisson_solve::distributed::StencilRows {
            cells: &slab.cells,
            periodic: *periodic,
            centre,
            lower,
            upper,
        }
    }

    /// In one process the entries may be anything that a given matrix's may, so they become one.
    pub fn to_csr(&self) -> Result<Csr> {
        let (Layout { slab, periodic }, rows) = (self.layout, self.centre.len());
        let (cells, width) = (&slab.cells[..], 2 * slab.cells.len() + 1);
        Csr::check_size(rows, rows, rows.saturating_mul(width))?;
        ensure_room((4 + 12 * width) as f64 * rows as f64, "the matrix")?;
        let (nx, strides) = (cells[0], [1, cells[0], cells[0] * cells[1]]);
        // How far on the next cell is along an axis, if there is one.
        let step = |axis: usize, position: usize, is_upper: bool| {
            let (last, stride) =
                (cells[axis] - 1, strides[axis] as isize * if is_upper { 1 } else { -1 });
            match position == if is_upper { last } else { 0 } {
                true => periodic[axis].then_some(-stride * last as isize),
                false => Some(stride),
            }
        };
        // The same for the other axes, on which all the cells of a line agree.
        let across = |line: usize, is_upper: bool| {
            [1, 2].map(|axis| step(axis, line * nx / strides[axis] % cells.get(axis)?, is_upper))
        };
        let entries_of = |line: usize| {
            let others = [false, true].map(|is_upper| across(line, is_upper));
            nx * (3 + others.as_flattened().iter().flatten().count())
                - if periodic[0] { 0 } else { 2 }
        };
        let entries = (0..rows / nx).map(entries_of).sum();
        let (mut offsets, mut columns, mut values) =
            (Buffer::<u32>::zeros(rows + 1), Buffer::<u32>::zeros(entries), Buffer::zeros(entries));
        let (mut rest, mut first) = ((&mut *columns, &mut *values), 0);
        let lines = offsets[1..].chunks_mut(nx).enumerate().map(|(line, ends)| {
            let own = ..entries_of(line);
            let (columns, values) = (rest.0.split_off_mut(own), rest.1.split_off_mut(own));
            first += own.end;
            (line, first - own.end, ends, columns.zip(values).expect("the entries were counted"))
        });
        lines.collect::<Vec<_>>().into_par_iter().for_each(
            |(line, first, ends, (columns, values))| {
                let ([south, bottom], [north, top], mut at) =
                    (across(line, false), across(line, true), 0);
                for (x, end) in ends.iter_mut().enumerate() {
                    let row = line * nx + x;
                    let mut put = |step: Option<isize>, entry: &dyn Fn(usize) -> f64| {
                        if let Some(column) = step.map(|step| row.wrapping_add_signed(step)) {
                            (columns[at], values[at]) = (column as u32, entry(column));
                            at += 1;
                        }
                    };
                    for (axis, step) in [(2, bottom), (1, south), (0, step(0, x, false))] {
                        put(step, &|column| {
                            self.lower
                                .get(axis)
                                .map_or_else(|| self.upper[axis][column], |own| own[row])
                        });
                    }
                    put(Some(0), &|_| self.centre[row]);
                    for (axis, step) in [(0, step(0, x, true)), (1, north), (2, top)] {
                        put(step, &|_| self.upper[axis][row]);
                    }
                    *end = (first + at) as u32;
                }
            },
        );
        Csr::new(rows, offsets, columns, values)
    }
}
