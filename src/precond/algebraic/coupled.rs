//! Leaves out the rows that are solved directly, which in a porous medium are most of them.

use super::sweep::select;
use crate::kernel::Buffer;
use crate::sparse::{LooseCsr, RowWriter, Rows};

/// The matrix of the rows that are coupled to others.
pub(super) struct Coupled {
    pub matrix: LooseCsr,
    /// The original number of each of its rows.
    pub rows: Buffer<u32>,
    /// The new number of each original row. One that was left out has `u32::MAX`.
    pub numbers: Buffer<u32>,
}

impl Coupled {
    pub fn new(matrix: Rows, is_decoupled: &[u8]) -> Option<Self> {
        let [rows, numbers] = select(matrix.len(), |row| is_decoupled[row] == 0);
        let count = rows.len();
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
