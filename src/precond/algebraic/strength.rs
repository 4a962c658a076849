//! The neighbours that set each unknown's value once the error is smooth.

use crate::kernel::Buffer;
use crate::sparse::{LooseCsr, RowWriter, Rows};

/// An entry is strong if it is at least this part of its row's most negative one (Ruge and Stüben).
const THRESHOLD: f64 = 0.14;
/// Across a thin element, positive entries cancel the lesser negative ones, which only look strong.
/// A bilinear element shows it from an aspect of 2: the largest positive entry is then over `THIN`
/// of the most negative, and they all add up to `CANCELLED` of the lesser ones. The threshold then
/// rises by `RAISE` of that entry, up to `MOST_RAISED`.
const THIN: f64 = 0.27;
const CANCELLED: f64 = 0.38;
const RAISE: f64 = 0.8;
const MOST_RAISED: f64 = 0.7;
/// The smoother alone settles a row whose negative entries are under this part of its diagonal.
const DOMINANT: f64 = 0.1;

/// Each row's strong neighbours, with the share that each has in its value.
///
/// The shares add up to 1 where the row does to zero, and to less where its sum is positive.
/// Only neighbours in the row's own field count. With a `smooth` vector `v`, it is all for the
/// matrix `A diag(v)`, whose smooth error is a constant.
pub(super) fn strong_neighbours(
    matrix: Rows,
    diagonal: &[f64],
    fields: &[u8],
    smooth: &[f64],
) -> Option<LooseCsr> {
    if fields.is_empty() && smooth.is_empty() {
        return strong_among(
            matrix,
            fields.is_empty(),
            |row| diagonal[row],
            |row, (column, value)| if column == row { 0.0 } else { -value },
        );
    }
    let scale = |row: usize| smooth.get(row).copied().unwrap_or(1.0);
    strong_among(
        matrix,
        fields.is_empty(),
        |row| diagonal[row] * scale(row),
        |row, (column, value)| {
            let counts = (row != column) & (fields.get(row) == fields.get(column));
            -value * scale(column) * f64::from(counts)
        },
    )
}

/// In a system, positive entries come from the other fields' strains, and cancel nothing. `link` gives a row's entry negated, or zero if it does not count.
fn strong_among(
    matrix: Rows,
    may_cancel: bool,
    diagonal: impl Fn(usize) -> f64 + Sync,
    link: impl Fn(usize, (usize, f64)) -> f64 + Sync,
) -> Option<LooseCsr> {
    let write = |row: usize, out: &mut RowWriter| {
        let negated = |entry| link(row, entry);
        let [mut largest, mut most_positive, mut negative, mut positive] = [0.0; 4];
        for link in matrix.stream(row).map(negated) {
            largest = if link > largest { link } else { largest };
            most_positive = if -link > most_positive { -link } else { most_positive };
            negative += if link > 0.0 { link } else { 0.0 };
            positive -= if link < 0.0 { link } else { 0.0 };
        }
        // Positive entries are lumped into the diagonal.
        let total = negative / (diagonal(row) + positive);
        if total > DOMINANT {
            let sum_from = |least: f64| {
                matrix
                    .entries(row)
                    .map(negated)
                    .map(|link| if link >= least { link } else { 0.0 })
                    .sum::<f64>()
            };
            let raised =
                f64::min(THRESHOLD * largest + RAISE * most_positive, MOST_RAISED * largest);
            let is_cancelled = may_cancel
                && most_positive > THIN * largest
                && positive >= CANCELLED * (negative - sum_from(raised));
            let least = if is_cancelled { raised } else { THRESHOLD * largest };
            let scale = total.min(1.0) / sum_from(least);
            matrix.entries(row).for_each(|entry| {
                out.push_if(negated(entry) >= least, entry.0, scale * negated(entry))
            });
        }
    };
    LooseCsr::build(matrix.len(), matrix.width() + 1, || write)
}

pub(super) fn diagonal(matrix: Rows) -> Buffer<f64> {
    Buffer::from_fn(matrix.len(), |row| {
        matrix.stream(row).map(|(column, value)| if column == row { value } else { 0.0 }).sum()
    })
}
