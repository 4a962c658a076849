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
    pub fn new(matrix: Rows, is_decoupled: &[u8]) -> Option<Self> {
        let (mut rows, mut numbers) =
            (Buffer::zeros(matrix.len() + 1), Buffer::zeros(matrix.len()));
        let (kept_rows, mut count) = (&mut *rows, 0);
        for (row, (&mask, number)) in is_decoupled.iter().zip(&mut *numbers).enumerate() {
            (kept_rows[count], *number) =
                (row as u32, if mask == 0 { count as u32 } else { u32::MAX });
            count += usize::from(mask == 0);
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
