//! The caller's CSR arrays as the solver's matrix.

use poisson_solve::kernel::{Buffer, ensure_room};
use poisson_solve::{Csr, Result};
use rayon::prelude::*;

use crate::arrays::{input, size};
use crate::refuse;

/// Where each of the caller's values goes.
pub enum Pattern {
    /// Its rows were sorted and had no duplicates, so the solver's own matrix shows it.
    Canonical(Csr),
    Other {
        offsets: Buffer<u32>,
        columns: Buffer<u32>,
    },
}

impl Pattern {
    pub unsafe fn read<I: Copy + Into<i64> + Sync>(
        rows: I,
        (offsets, columns, values): (*const I, *const I, *const f64),
        base: i32,
    ) -> Result<(Self, Csr)> {
        let (rows, base) = (size("rows", rows)?, i64::from(base));
        if !(0..=1).contains(&base) {
            refuse!("base must be 0 or 1, but is {base}");
        }
        Csr::check_size(rows, rows, 0)?;
        // The last offset says how much to read, so it is trusted only after the others.
        let offsets = unsafe { input("offsets", offsets, rows + 1) }?;
        if offsets[0].into() != base {
            refuse!(
                "the offsets must start at the base, {base}, but start at {}",
                offsets[0].into()
            );
        }
        if let Some(row) = offsets.windows(2).position(|ends| ends[1].into() < ends[0].into()) {
            refuse!(
                "the offsets must not decrease, but row {} ends before it starts",
                row as i64 + base
            );
        }
        let entries = size("the number of entries", offsets[rows].into() - base)?;
        Csr::check_size(rows, rows, entries)?;
        ensure_room(4.0 * rows as f64 + 12.0 * entries as f64, "a copy of the matrix")?;
        let columns = unsafe { input("columns", columns, entries) }?;
        let values = unsafe { input("values", values, entries) }?;
        // An index that does not fit stays out of range, to be refused.
        let narrow =
            move |index: I| u32::try_from(index.into().wrapping_sub(base)).unwrap_or(u32::MAX);
        let copy = |indices: &[I]| Buffer::from_fn(indices.len(), |at| narrow(indices[at]));
        let matrix = Csr::new(rows, copy(offsets), copy(columns), values).or_else(|error| {
            let Some(at) = columns.iter().position(|&column| narrow(column) as usize >= rows)
            else {
                return Err(error);
            };
            let after = offsets.partition_point(|&start| narrow(start) as usize <= at);
            let ([row, last], column) = ([after, rows].map(|n| n as i64 - 1 + base), columns[at]);
            refuse!("row {row} has an entry in column {}, outside {base} to {last}", column.into())
        })?;
        let is_kept = |(given, own): (&[I], &[u32])| {
            given.iter().zip(own).fold(true, |all, (&given, &own)| all & (narrow(given) == own))
        };
        let chunks = columns.par_chunks(1 << 16).zip(matrix.columns().par_chunks(1 << 16));
        let pattern = match matrix.nnz() == entries && chunks.all(is_kept) {
            true => Self::Canonical(matrix.clone()),
            false => Self::Other { offsets: copy(offsets), columns: copy(columns) },
        };
        Ok((pattern, matrix))
    }

    pub unsafe fn with_values(&mut self, values: *const f64) -> Result<Csr> {
        let (offsets, columns) = match &*self {
            Self::Canonical(matrix) => (matrix.offsets(), matrix.columns()),
            Self::Other { offsets, columns } => (&**offsets, &**columns),
        };
        ensure_room(
            4.0 * offsets.len() as f64 + 12.0 * columns.len() as f64,
            "a copy of the matrix",
        )?;
        let values = unsafe { input("values", values, columns.len()) }?;
        let matrix = Csr::new(offsets.len() - 1, offsets, columns, values)?;
        if let Self::Canonical(old) = self {
            *old = matrix.clone();
        }
        Ok(matrix)
    }
}
