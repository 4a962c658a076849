//! A matrix's entries, gathered in the order of a file.

use crate::Result;
use crate::kernel::ensure_room;
use crate::sparse::{Csr, Triplets};

/// Rows and columns count from 0. The entries of an array have none.
#[derive(Default)]
pub(super) struct Entries {
    pub rows: Vec<u32>,
    pub columns: Vec<u32>,
    pub values: Vec<f64>,
}

impl Entries {
    /// Room for `count` entries, if there is that much memory.
    pub fn with_room(count: usize) -> Result<Self> {
        ensure_room(16.0 * count as f64, format_args!("a matrix of {count} entries"))?;
        let (rows, columns) = (Vec::with_capacity(count), Vec::with_capacity(count));
        Ok(Self { rows, columns, values: Vec::with_capacity(count) })
    }

    #[inline(always)]
    pub fn push(&mut self, row: u32, column: u32, value: f64) {
        self.rows.push(row);
        self.columns.push(column);
        self.values.push(value);
    }

    pub fn triplets(&self) -> Triplets<'_> {
        Triplets { rows: &self.rows, columns: &self.columns, values: &self.values }
    }

    pub fn into_matrix(self, nrows: usize, ncols: usize) -> Result<Csr> {
        Csr::from_triplets(nrows, ncols, &[self.triplets()])
    }
}
