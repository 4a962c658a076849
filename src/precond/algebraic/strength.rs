//! The neighbours that set each unknown's value once the error is smooth.

use crate::kernel::Buffer;
use crate::sparse::{LooseCsr, RowWriter, Rows};

/// A neighbour is strong if it pulls at least this hard, against the hardest.
const STRONG: f64 = 0.14;

/// Each row's strong neighbours, with the share that each has in its value.
///
/// The shares add up to 1 where the row does to zero, and to less where it leaks.
pub(super) fn strong_neighbours(matrix: Rows, diagonal: &[f64]) -> Option<LooseCsr> {
    let write = |row: usize, out: &mut RowWriter| {
        let pull = |(column, value): (usize, f64)| if column == row { 0.0 } else { -value };
        let (mut hardest, mut pulls, mut pushes) = (0.0, 0.0, 0.0);
        for pull in matrix.stream(row).map(pull) {
            hardest = if pull > hardest { pull } else { hardest };
            pulls += if pull > 0.0 { pull } else { 0.0 };
            pushes += if pull < 0.0 { pull } else { 0.0 };
        }
        let total = pulls / (diagonal[row] - pushes);
        // The smoother alone settles a row that its diagonal rules.
        if total > 0.1 {
            let least = STRONG * hardest;
            let strong: f64 = matrix
                .entries(row)
                .map(pull)
                .map(|pull| if pull >= least { pull } else { 0.0 })
                .sum();
            let scale = total.min(1.0) / strong;
            matrix
                .entries(row)
                .for_each(|entry| out.push_if(pull(entry) >= least, entry.0, scale * pull(entry)));
        }
    };
    LooseCsr::build(matrix.len(), matrix.width() + 1, || write)
}

pub(super) fn diagonal(matrix: Rows) -> Buffer<f64> {
    Buffer::from_fn(matrix.len(), |row| {
        matrix.stream(row).map(|(column, value)| if column == row { value } else { 0.0 }).sum()
    })
}
