//! The product of a CSR matrix and a vector.

use std::ops::Range;

use super::Csr;
use crate::kernel::blocks::{WORTH_SHARING, join};
use crate::kernel::prefetch;
use crate::kernel::simd::{lanes, vectorised, vectorised_without_gathers};

const GROUP: usize = 4;

impl Csr {
    /// `y = A x`, shared among the threads by non-zeros. Allocates nothing.
    ///
    /// # Panics
    /// If `x` or `y` has the wrong length.
    pub fn multiply(&self, x: &[f64], y: &mut [f64]) {
        assert_eq!(
            (y.len(), x.len()),
            (self.nrows(), self.ncols()),
            "the vectors do not fit the matrix"
        );
        self.multiply_from(0, x, y);
    }

    /// `y = A x` for `N` interleaved vectors.
    pub(crate) fn multiply_block<const N: usize>(&self, x: &[[f64; N]], y: &mut [[f64; N]]) {
        let matrix = self.rows();
        matrix.blocks().each(y, |rows, y| {
            vectorised(
                #[inline(always)]
                move || {
                    for (row, y) in rows.zip(y) {
                        let mut sums = [0.0; N];
                        for (column, value) in matrix.stream(row) {
                            sums = lanes(|lane| sums[lane] + value * x[column][lane]);
                        }
                        *y = sums;
                    }
                },
            );
        });
    }

    fn multiply_from(&self, first: usize, x: &[f64], y: &mut [f64]) {
        let offsets = &self.offsets()[first..=first + y.len()];
        let entries = offsets[y.len()] - offsets[0];
        if entries as usize <= 2 * WORTH_SHARING || y.len() == 1 {
            return self.multiply_rows(x, first, y);
        }
        let half = offsets
            .partition_point(|&offset| offset < offsets[0] + entries / 2)
            .clamp(1, y.len() - 1);
        let (before, after) = y.split_at_mut(half);
        join(
            true,
            || self.multiply_from(first, x, before),
            || self.multiply_from(first + half, x, after),
        );
    }

    /// Writes the rows of `A x` from `first` on. Traffic: 12 bytes an entry and 20 a row.
    pub(crate) fn multiply_rows(&self, x: &[f64], first: usize, out: &mut [f64]) {
        let (offsets, values) = (&self.offsets()[first..=first + out.len()], self.values());
        let columns = &self.columns()[..values.len()];
        // Five-point rows would leave the groups of four half empty, and their ends are
        // predictable.
        if values.len() <= 5 * self.nrows() {
            for (out, span) in out.iter_mut().zip(offsets.windows(2)) {
                *out = plain_sum(columns, values, span[0] as usize..span[1] as usize, x);
            }
            return;
        }
        vectorised_without_gathers(
            #[inline(always)]
            move || {
                for (out, span) in out.iter_mut().zip(offsets.windows(2)) {
                    *out = grouped_sum(columns, values, span[0] as usize..span[1] as usize, x);
                }
            },
        );
    }
}

#[inline(always)]
fn plain_sum(columns: &[u32], values: &[f64], span: Range<usize>, x: &[f64]) -> f64 {
    let (columns, values, mut sum) = (&columns[span.clone()], &values[span], 0.0);
    prefetch::ahead_of(values);
    prefetch::ahead_of(columns);
    for (&column, value) in columns.iter().zip(values) {
        sum += value * x[column as usize];
    }
    sum
}

/// Takes the entries four at a time, and masks those that belong to the next row. Rows of five to
/// eight then all take the same branches.
#[inline(always)]
fn grouped_sum(columns: &[u32], values: &[f64], span: Range<usize>, x: &[f64]) -> f64 {
    const MASKS: [u64; 2 * GROUP] = [!0, !0, !0, !0, 0, 0, 0, 0];
    let (whole, last) =
        (span.len().saturating_sub(1) / GROUP, span.len().saturating_sub(1) % GROUP + 1);
    let padded = span.start..span.start + (whole + 1) * GROUP;
    let Some(columns) = columns.get(padded.clone()).filter(|_| !span.is_empty()) else {
        return plain_sum(columns, values, span, x);
    };
    let (columns, values) = (columns.as_chunks::<GROUP>().0, values[padded].as_chunks::<GROUP>().0);
    let products = |at: usize| -> [f64; GROUP] {
        prefetch::ahead_of(&columns[at]);
        prefetch::ahead_of(&values[at]);
        let x: [f64; GROUP] = lanes(|lane| x[columns[at][lane] as usize]);
        lanes(|lane| values[at][lane] * x[lane])
    };
    let (rest, mask) = (products(whole), &MASKS[GROUP - last..][..GROUP]);
    let mut sums: [f64; GROUP] = lanes(|lane| f64::from_bits(rest[lane].to_bits() & mask[lane]));
    for at in 0..whole {
        let products = products(at);
        sums = lanes(|lane| sums[lane] + products[lane]);
    }
    (sums[0] + sums[2]) + (sums[1] + sums[3])
}
