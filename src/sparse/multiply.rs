//! The product of a CSR matrix and a vector.

use super::Csr;
use crate::kernel::blocks::{WORTH_SHARING, join};
use crate::kernel::prefetch;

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

    fn multiply_from(&self, first: usize, x: &[f64], y: &mut [f64]) {
        let offsets = &self.offsets()[first..=first + y.len()];
        let entries = offsets[y.len()] - offsets[0];
        if entries as usize <= 4 * WORTH_SHARING || y.len() == 1 {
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
        let mut at = offsets[0] as usize;
        for (out, &end) in out.iter_mut().zip(&offsets[1..]) {
            let (end, mut sum) = ((end as usize).min(values.len()), 0.0);
            if at < end {
                prefetch::ahead_of(&values[at]);
                prefetch::ahead_of(&columns[at]);
            }
            let term = |at: usize| values[at] * x[columns[at] as usize];
            while at + 3 < end {
                sum += (term(at) + term(at + 1)) + (term(at + 2) + term(at + 3));
                at += 4;
            }
            while at < end {
                sum += term(at);
                at += 1;
            }
            *out = sum;
        }
    }
}
