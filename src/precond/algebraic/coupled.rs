//! Leaves out the rows that are solved directly, which in a porous medium are most of them.

use crate::kernel::Buffer;
use crate::sparse::{LooseCsr, RowWriter, Rows};

/// The matrix of the rows that are coupled to others.
pub(super) struct Coupled {
    pub matrix: LooseCsr,
    /// The original number of each of its rows.
    pub rows: Buffer<u32>,
    /// The new number of each original row. One that was left out has the number past the last.
    pub numbers: Buffer<u32>,
}

impl Coupled {
    /// `lone` is NaN for each row to keep.
    pub fn new(matrix: Rows, lone: &[f64]) -> Option<Self> {
        let (mut rows, mut numbers) = (Buffer::zeros(lone.len() + 1), Buffer::zeros(lone.len()));
        let (kept_rows, mut count) = (&mut *rows, 0);
        for (row, (lone, number)) in lone.iter().zip(&mut *numbers).enumerate() {
            (kept_rows[count], *number) =
                (row as u32, if lone.is_nan() { count as u32 } else { u32::MAX });
            count += usize::from(lone.is_nan());
        }
        rows.truncate(count);
        numbers.iter_mut().for_each(|number| *number = (count as u32).min(*number));
        let (old, new) = (&*rows, &*numbers);
        let write = |row: usize, out: &mut RowWriter| {
            for (column, value) in matrix.stream(old[row] as usize) {
                out.push_if((new[column] as usize) < count, new[column] as usize, value);
            }
        };
        let matrix = LooseCsr::build(count, matrix.nnz / count.max(1) + 2, || write)?;
        Some(Self { matrix, rows, numbers })
    }
}
