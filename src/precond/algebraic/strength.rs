//! The neighbours that set each unknown's value once the error is smooth.

use crate::kernel::Buffer;
use crate::sparse::{LooseCsr, RowWriter, Rows};

/// An entry is strong if it is at least this part of its row's most negative one (Ruge and Stüben).
const THRESHOLD: f64 = 0.14;
/// The smoother alone settles a row whose negative entries are under this part of its diagonal.
const DOMINANT: f64 = 0.1;

/// Each row's strong neighbours, with the share that each has in its value.
///
/// The shares add up to 1 where the row does to zero, and to less where its sum is positive.
pub(super) fn strong_neighbours(matrix: Rows, diagonal: &[f64]) -> Option<LooseCsr> {
    let write = |row: usize, out: &mut RowWriter| {
        let negated = |(column, value): (usize, f64)| if column == row { 0.0 } else { -value };
        let (mut largest, mut negative, mut positive) = (0.0, 0.0, 0.0);
        for link in matrix.stream(row).map(negated) {
            largest = if link > largest { link } else { largest };
            negative += if link > 0.0 { link } else { 0.0 };
            positive -= if link < 0.0 { link } else { 0.0 };
        }
        // Positive entries are lumped into the diagonal.
        let total = negative / (diagonal[row] + positive);
        if total > DOMINANT {
            let least = THRESHOLD * largest;
            let links = matrix.entries(row).map(negated);
            let strong: f64 = links.map(|link| if link >= least { link } else { 0.0 }).sum();
            let scale = total.min(1.0) / strong;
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
