//! One level, packed for the cycle.
//!
//! Every row is divided by its diagonal entry. All the vectors are then in the solution's units
//! and all the entries near 1, which suits `f32`.

use super::colouring::{Colouring, PADDING, Plan};
use super::galerkin::Transposed;
use super::interpolation::{Entry, WIDTH, column, weight};
use crate::kernel::{Buffer, Real, prefetch};
use crate::sparse::{Rows, SLICE, Sliced, Sorted};

pub(super) struct Level<T> {
    pub colouring: Colouring,
    /// The entries in the colours before each row's own, and in those after it. The columns of
    /// the latter count from the end of the row's colour.
    pub earlier: Sliced<T>,
    pub later: Sliced<T>,
    pub transfer: Option<Transfer<T>>,
    pub unknowns: usize,
    pub entries: usize,
    /// Whether the level above runs the cycle from here down a second time.
    pub is_repeated: bool,
}

/// To and from the next level, whose vectors are in their own order.
pub(super) struct Transfer<T> {
    pub restriction: Sorted<T>,
    pub interpolation: Sliced<T>,
    pub coarse_len: usize,
}

impl<T: Real> Level<T> {
    pub fn new(
        matrix: Rows,
        diagonal: &[f64],
        (colouring, plan): (Colouring, Plan),
        transfer: Option<Transfer<T>>,
    ) -> Self {
        let (rows, positions) = (&*colouring.rows, &*colouring.positions);
        let (colour_of, steps, starts) = (&*plan.colour_of, &*plan.steps, &colouring.starts[..]);
        let [earlier, later] = Sliced::new(
            &plan.windows,
            |slice| steps[slice],
            #[inline(always)]
            move |position, [earlier, later]| {
                if let Some(row) = upcoming(rows, position) {
                    matrix.expect(row);
                    prefetch::all_of(&diagonal[row..=row]);
                }
                let row = rows[position] as usize;
                let Some(colour) = colour_of.get(row).map(|&it| usize::from(it)) else { return };
                let [start, end] = [colour, colour + 1].map(|at| starts[at] * SLICE as u32);
                let scale = 1.0 / diagonal[row];
                for (column, value) in matrix.entries(row) {
                    let (column, scaled) = (positions[column], T::narrow(scale * value));
                    let is_link = value.to_bits() << 1 != 0;
                    earlier.push_if(is_link & (column < start), column, scaled);
                    later.push_if(is_link & (column >= end), column.wrapping_sub(end), scaled);
                }
            },
        );
        let (unknowns, entries) = (matrix.len(), matrix.nnz);
        Self { colouring, earlier, later, transfer, unknowns, entries, is_repeated: false }
    }
}

impl<T: Real> Transfer<T> {
    pub fn new(
        (colouring, plan): &(Colouring, Plan),
        weights: &[[Entry; WIDTH]],
        transposed: &Transposed,
        [fine, coarse]: [&[f64]; 2],
        is_symmetric: bool,
    ) -> Self {
        let (rows, positions, sources) =
            (&*colouring.rows, &*colouring.positions, transposed.rows());
        // A forward sweep leaves no residual in a row with no later neighbours, and a backward one
        // overwrites it before it is read. Upwinding can hide a neighbour, so there colours count.
        let (steps, last) = (&*plan.steps, colouring.slices_of(colouring.colours() - 1).start);
        let is_needed =
            move |slice: usize| if is_symmetric { steps[slice][1] > 0 } else { slice < last };
        let is_kept = move |entry: Entry| is_needed(positions[column(entry)] as usize / SLICE);
        let restriction = Sorted::new(
            [coarse.len(), transposed.nnz() / coarse.len()],
            |row| sources(row).iter().filter(|&&entry| is_kept(entry)).count(),
            #[inline(always)]
            move |row, out| {
                let scale = 1.0 / coarse[row];
                for &entry in sources(row) {
                    let value = T::narrow(scale * f64::from(weight(entry)) * fine[column(entry)]);
                    out.push_if(is_kept(entry), positions[column(entry)], value);
                }
            },
        );
        // Nearly every slice has a row with all its weights.
        let [interpolation] = Sliced::new(
            &plan.windows,
            |slice| [if is_needed(slice) { WIDTH as u32 } else { 0 }],
            #[inline(always)]
            move |position, [out]| {
                if let Some(row) = upcoming(rows, position) {
                    prefetch::all_of(&weights[row]);
                }
                for &entry in weights.get(rows[position] as usize).into_iter().flatten() {
                    let (column, weight) = (column(entry), T::narrow(weight(entry).into()));
                    out.push_if(column < coarse.len(), column as u32, weight);
                }
            },
        );
        Self { restriction, interpolation, coarse_len: coarse.len() }
    }
}

/// The row that is packed a few slices later. Rows in order of colour are too scattered for the
/// processor to foresee.
#[inline(always)]
fn upcoming(rows: &[u32], position: usize) -> Option<usize> {
    rows.get(position + 3 * SLICE).filter(|&&row| row != PADDING).map(|&row| row as usize)
}

/// `gain` over each diagonal entry that is positive, in order of colour.
pub(super) fn inverse_diagonal<T: Real>(
    diagonal: &[f64],
    colouring: &Colouring,
    gain: f64,
) -> Buffer<T> {
    let rows = &*colouring.rows;
    Buffer::from_fn(rows.len(), |position| {
        let entry = diagonal.get(rows[position] as usize).copied().unwrap_or(0.0);
        T::narrow(if entry > 0.0 { (gain / entry).min(T::LARGE) } else { 0.0 })
    })
}
