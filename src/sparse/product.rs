//! Sums of sparse rows, from which products of matrices are made (Gustavson's method).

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
    /// Columns past the last, where padding can be added and is never seen again. There are
    /// several, because additions to one column wait for each other.
    pub const SPARE: usize = 32;

    pub fn new(ncols: usize) -> Self {
        let len = ncols + Self::SPARE;
        let mut is_listed = Buffer::zeros(len);
        is_listed[ncols..].fill(1);
        Self { sums: Buffer::zeros(len), is_listed, listed: Buffer::zeros(len) }
    }

    /// An empty row.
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

    /// Hands over each entry, in the order in which they first came, and leaves the row empty.
    #[inline(always)]
    pub fn drain(self, mut take: impl FnMut(usize, f64)) {
        for &column in &self.listed[..self.len] {
            self.is_listed[column as usize] = 0;
            take(column as usize, std::mem::take(&mut self.sums[column as usize]));
        }
    }
}
