//! Data that passed through `f32` or a few printed digits, and singular matrices that did.

use super::{Components, Support};
use crate::kernel::Buffer;
use crate::sparse::Csr;

/// The values that are printed to count their digits.
const SAMPLES: usize = 2000;
/// A sum in `f32` is rounded several times.
const F32_ROUNDINGS: f64 = 4.0;
/// A matrix with fewer digits than this holds round numbers, which are exact.
const FEWEST_DIGITS: i32 = 4;
/// The most that rounding to [`FEWEST_DIGITS`] leaves in a row's sum, over its diagonal entry.
pub(crate) const ROUGHEST_ROW_SUM: f64 = 1e-3;

/// The coarsest format that holds some values exactly.
#[derive(Clone, Copy)]
pub(crate) struct Precision {
    is_f32: bool,
    /// The most significant digits in any value, and the lowest decimal place that any uses.
    decimal: Option<(i32, i32)>,
}

impl Precision {
    /// Values with under `fewest_digits` are taken for round numbers.
    pub fn of(values: &[f64], fewest_digits: i32) -> Self {
        let is_f32 = values.iter().all(|&value| f64::from(value as f32) == value);
        let nonzero = || values.iter().filter(|value| **value != 0.0);
        // An odd step falls in with no stencil's width.
        let step = (nonzero().count() / SAMPLES * 2 * 3 * 5 * 7 / 211) | 1;
        let printed = nonzero().step_by(step).map(|value| {
            let text = format!("{:e}", value.abs());
            let (mantissa, exponent) = text.split_once('e').unwrap_or_default();
            let digits = mantissa.bytes().filter(u8::is_ascii_digit).count() as i32;
            (digits, exponent.parse::<i32>().unwrap_or(0) + 1 - digits)
        });
        let decimal = printed.reduce(|a, b| (a.0.max(b.0), a.1.min(b.1)));
        Self { is_f32, decimal: decimal.filter(|&(digits, _)| digits >= fewest_digits) }
    }

    /// The most that rounding can have moved `value`.
    pub fn error(self, value: f64) -> f64 {
        let binary = F32_ROUNDINGS * f64::from(f32::EPSILON) / 2.0 * value.abs();
        let decimal = self.decimal.filter(|_| value != 0.0).map_or(0.0, |(digits, place)| {
            let exponent = value.abs().log10().floor() as i32;
            10f64.powi(place.max(exponent + 1 - digits)) / 2.0
        });
        if self.is_f32 { binary.max(decimal) } else { decimal }
    }
}

/// The rows of the components that were singular before the matrix was rounded, and the largest
/// sum that rounding left in one, over its diagonal entry.
///
/// Such a component's row sums are all within the rounding of its entries, and some are negative.
/// If none is, a shift may be meant, unless it is too small for `f32` to hold.
pub(crate) fn rounded_singular_rows(
    matrix: &Csr,
    components: &Components,
) -> Option<(Vec<usize>, f64)> {
    let rows = matrix.rows();
    let sum_and_diagonal =
        |row| (rows.entries(row).map(|entry| entry.1).sum::<f64>(), matrix.get(row, row));
    let runs =
        || components.runs(None).filter(|run| components.supports[run.1] != Support::Floating);
    let [mut fits, mut is_negative, mut is_shiftless] =
        [true, false, true].map(|flag| vec![flag; components.count()]);
    let (mut precision, mut largest) = (None, 0.0_f64);
    for (run, component) in runs() {
        for row in run {
            if !fits[component] {
                break;
            }
            let (sum, diagonal) = sum_and_diagonal(row);
            fits[component] = sum.abs() <= ROUGHEST_ROW_SUM * diagonal;
            is_negative[component] |= super::row_sum_or_zero(sum, 2.0 * diagonal) < 0.0;
            is_shiftless[component] &= f64::from((diagonal - sum) as f32) == diagonal;
        }
    }
    (0..fits.len()).for_each(|at| fits[at] &= is_negative[at] || is_shiftless[at]);
    for (run, component) in runs() {
        for row in run {
            if !fits[component] {
                break;
            }
            let format =
                precision.get_or_insert_with(|| Precision::of(matrix.values(), FEWEST_DIGITS));
            let ((sum, diagonal), entries) = (sum_and_diagonal(row), rows.entries(row));
            let rounding: f64 = entries.map(|entry| format.error(entry.1)).sum();
            fits[component] = sum.abs() <= rounding;
            largest = largest.max(if fits[component] { sum.abs() / diagonal } else { 0.0 });
        }
    }
    let singular: Vec<_> = runs().filter(|run| fits[run.1]).flat_map(|run| run.0).collect();
    (!singular.is_empty()).then_some((singular, largest))
}

/// The matrix with the diagonal entries that make these `rows` add up to zero.
pub(crate) fn with_zero_row_sums(matrix: &Csr, rows: &[usize]) -> Csr {
    let (view, mut values) = (matrix.rows(), Buffer::from(matrix.values()));
    for &row in rows {
        let others = view.entries(row).filter(|entry| entry.0 != row).map(|entry| entry.1);
        if let Some(at) = view.entries(row).position(|entry| entry.0 == row) {
            values[view.span(row).start + at] = -others.sum::<f64>();
        }
    }
    matrix.with_values(values)
}
