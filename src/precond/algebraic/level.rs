//! One level, packed for the cycle.
//!
//! Every row is divided by its diagonal entry. All the vectors are then in the solution's units
//! and all the entries near 1, which suits `f32`.

use super::colouring::Colouring;
use crate::kernel::{Buffer, Real};
use crate::sparse::{RowSource, Rows, Sliced, windows};

pub(super) struct Level<T> {
    pub colouring: Colouring,
    /// The entries in the colours before each row's own, and in those after it. The columns of
    /// the latter count from the end of the row's colour.
    pub earlier: Sliced<T>,
    pub later: Sliced<T>,
    pub transfer: Option<Transfer<T>>,
    pub entries: usize,
}

/// To and from the next level, whose vectors are in their own order.
pub(super) struct Transfer<T> {
    pub restriction: Sliced<T>,
    pub interpolation: Sliced<T>,
}

/// The rows of the restriction that are sorted and multiplied together.
pub(super) const COARSE_WINDOW: usize = 512;

impl<T: Real> Level<T> {
    pub fn new(
        matrix: Rows,
        diagonal: &[f64],
        colouring: Colouring,
        transfer: Option<Transfer<T>>,
    ) -> Self {
        let (rows, positions, windows) =
            (&*colouring.rows, &*colouring.positions, colouring.windows());
        let [earlier, later] = [false, true].map(|is_later| {
            let source =
                Part { matrix, diagonal, rows, positions, colouring: &colouring, is_later };
            Sliced::new(&source, &windows, matrix.width())
        });
        Self { colouring, earlier, later, transfer, entries: matrix.nnz }
    }
}

impl<T: Real> Transfer<T> {
    pub fn new(
        colouring: &Colouring,
        [weights, transposed]: [Rows; 2],
        [fine, coarse]: [&[f64]; 2],
    ) -> Self {
        let restriction = Restriction { transposed, positions: &colouring.positions, fine, coarse };
        Self {
            restriction: Sliced::new(
                &restriction,
                &windows(coarse.len(), COARSE_WINDOW),
                transposed.width(),
            ),
            interpolation: Sliced::new(
                &Reordered(weights, &colouring.rows),
                &colouring.windows(),
                weights.width(),
            ),
        }
    }
}

/// `gain` over each diagonal entry that is positive.
pub(super) fn inverse_diagonal<T: Real>(
    diagonal: &[f64],
    colouring: &Colouring,
    gain: f64,
) -> Buffer<T> {
    let rows = &*colouring.rows;
    Buffer::from_fn(rows.len(), |position| {
        let entry = diagonal[rows[position] as usize];
        T::narrow(if entry > 0.0 { (gain / entry).min(T::LARGE) } else { 0.0 })
    })
}

struct Part<'a> {
    matrix: Rows<'a>,
    diagonal: &'a [f64],
    rows: &'a [u32],
    positions: &'a [u32],
    colouring: &'a Colouring,
    is_later: bool,
}

impl RowSource for Part<'_> {
    #[inline(always)]
    fn entries(&self, window: usize, position: usize, mut take: impl FnMut(bool, usize, f64)) {
        let (row, own) = (self.rows[position] as usize, self.colouring.colour_around(window));
        let (first, len) =
            if self.is_later { (own.end, self.rows.len() - own.end) } else { (0, own.start) };
        let scale = 1.0 / self.diagonal[row];
        for (column, value) in self.matrix.entries(row) {
            let column = (self.positions[column] as usize).wrapping_sub(first);
            take((column < len) & (value != 0.0), column, scale * value);
        }
    }
}

struct Restriction<'a> {
    transposed: Rows<'a>,
    positions: &'a [u32],
    fine: &'a [f64],
    coarse: &'a [f64],
}

impl RowSource for Restriction<'_> {
    #[inline(always)]
    fn entries(&self, _: usize, row: usize, mut take: impl FnMut(bool, usize, f64)) {
        let scale = 1.0 / self.coarse[row];
        for (column, weight) in self.transposed.entries(row) {
            take(true, self.positions[column] as usize, scale * weight * self.fine[column]);
        }
    }
}

struct Reordered<'a>(Rows<'a>, &'a [u32]);

impl RowSource for Reordered<'_> {
    #[inline(always)]
    fn entries(&self, window: usize, position: usize, take: impl FnMut(bool, usize, f64)) {
        RowSource::entries(&self.0, window, self.1[position] as usize, take);
    }
}
