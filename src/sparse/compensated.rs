//! The product of a CSR matrix and a vector, with no cancellation error.

use super::Csr;
use crate::kernel::Compensated;
use crate::kernel::simd::vectorised_without_gathers;

impl Csr {
    /// Replaces each `out[row]` by `finish(row, out[row], (A x)[row])`.
    ///
    /// A row that is marked in `has_zero_sum` is taken as `sum of a_ij (x_j - x_i)`, whatever
    /// rounding has left on its diagonal.
    pub(crate) fn multiply_compensated(
        &self,
        x: &[f64],
        has_zero_sum: &[u8],
        out: &mut [f64],
        finish: impl Fn(usize, f64, Compensated) -> f64 + Sync,
    ) {
        let (matrix, finish) = (self.rows(), &finish);
        matrix.blocks().each(out, |rows, out| {
            vectorised_without_gathers(
                #[inline(always)]
                move || {
                    for (row, out) in rows.zip(out) {
                        let mut sum = Compensated::default();
                        if has_zero_sum.get(row) == Some(&1) {
                            for (column, value) in matrix.stream(row) {
                                sum = sum.plus_flow(value, x[column], x[row]);
                            }
                        } else {
                            for (column, value) in matrix.stream(row) {
                                sum = sum.plus_product(value, x[column]);
                            }
                        }
                        *out = finish(row, *out, sum);
                    }
                },
            );
        });
    }
}
