//! The product of two sparse matrices, row by row (Gustavson's method).

use super::{LooseCsr, Rows};
use crate::kernel::Buffer;

/// Adds up one sparse row at a time.
pub(crate) struct Accumulator {
    sums: Buffer<f64>,
    is_listed: Buffer<u8>,
    listed: Buffer<u32>,
}

/// An [`Accumulator`] in use. Plain slices, which the compiler keeps in registers.
pub(crate) struct RowSum<'a> {
    sums: &'a mut [f64],
    is_listed: &'a mut [u8],
    listed: &'a mut [u32],
    len: usize,
}

impl Accumulator {
    pub fn new(ncols: usize) -> Self {
        Self {
            sums: Buffer::zeros(ncols),
            is_listed: Buffer::zeros(ncols),
            listed: vec![0; ncols + 1].into(),
        }
    }

    /// An empty row, which must be drained before the next.
    #[inline(always)]
    pub fn row(&mut self) -> RowSum<'_> {
        let sums = &mut *self.sums;
        RowSum {
            is_listed: &mut self.is_listed[..sums.len()],
            sums,
            listed: &mut self.listed,
            len: 0,
        }
    }
}

impl RowSum<'_> {
    /// Has no branch on whether the column is new, which no predictor could guess.
    #[inline(always)]
    pub fn add(&mut self, column: usize, value: f64) {
        self.sums[column] += value;
        self.listed[self.len] = column as u32;
        self.len += 1 - usize::from(std::mem::replace(&mut self.is_listed[column], 1));
    }

    /// Adds `factor` times a row of `matrix`.
    #[inline(always)]
    pub fn add_row(&mut self, factor: f64, matrix: Rows, row: usize) {
        matrix.entries(row).for_each(|(column, value)| self.add(column, factor * value));
    }

    /// Hands over each entry, in the order in which they first came.
    #[inline(always)]
    pub fn drain(self, mut take: impl FnMut(usize, f64)) {
        for column in self.listed[..self.len].iter().map(|&column| column as usize) {
            self.is_listed[column] = 0;
            take(column, std::mem::take(&mut self.sums[column]));
        }
    }
}

/// `left * right`, where `right` has `ncols` columns. `None` if it has too many entries to index.
pub(crate) fn product(left: Rows, right: Rows, ncols: usize) -> Option<LooseCsr> {
    let width = (left.width() * right.width()).min(8 * (left.width() + right.width())).min(ncols);
    LooseCsr::build(left.len(), width, || {
        let mut accumulator = Accumulator::new(ncols);
        move |row, out: &mut super::RowWriter| {
            let mut sum = accumulator.row();
            left.entries(row).for_each(|(middle, factor)| sum.add_row(factor, right, middle));
            sum.drain(|column, value| out.push(column, value));
        }
    })
}
