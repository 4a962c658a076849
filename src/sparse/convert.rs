//! CSR from triplets, and from and to nalgebra-sparse's matrices.

use std::ops::Range;

use nalgebra_sparse::{CooMatrix, CscMatrix, CsrMatrix};

use super::Csr;
use crate::error::refuse;
use crate::kernel::blocks::{Blocks, Ragged};
use crate::kernel::{Buffer, ensure_room};
use crate::{Error, Result};

/// Entries in any order, as three arrays of one length.
#[derive(Clone, Copy, Debug)]
pub struct Triplets<'a> {
    /// The row of each entry, from 0.
    pub rows: &'a [u32],
    /// The column of each entry, from 0.
    pub columns: &'a [u32],
    /// The value of each entry.
    pub values: &'a [f64],
}

impl Csr {
    /// Gathers the entries of all the `batches` into rows, in parallel. Duplicates are added in
    /// the order given.
    pub fn from_triplets(nrows: usize, ncols: usize, batches: &[Triplets]) -> Result<Self> {
        let entries = batches.iter().map(|batch| batch.values.len()).sum();
        Self::check_size(nrows, ncols, entries)?;
        ensure_room(
            8.0 * nrows as f64 + 12.0 * entries as f64,
            format_args!("a {nrows} x {ncols} matrix"),
        )?;
        let reach = |at: Range<usize>, ()| {
            batches.get(at.start).map_or(Ok(0..0), |batch| batch.reach(nrows))
        };
        let reaches = Blocks::new(batches.len(), 1, entries / batches.len().max(1)).map((), reach);
        let reaches = reaches.into_iter().collect::<Result<Vec<_>>>()?;

        // Each thread reads the batches that reach its own rows and keeps those, so no two write
        // one place.
        let touching = |own: Range<usize>| {
            let touches =
                move |reach: &Range<usize>| reach.start < own.end && reach.end > own.start;
            batches.iter().zip(&reaches).filter(move |batch| touches(batch.1)).map(|batch| batch.0)
        };
        let shares = Blocks::per_thread(nrows, entries / nrows.max(1));
        let mut offsets = Buffer::<u32>::zeros(nrows + 1);
        shares.each(&mut offsets[1..], |own, counts| {
            for &row in touching(own.clone()).flat_map(|batch| batch.rows) {
                if let Some(count) = counts.get_mut((row as usize).wrapping_sub(own.start)) {
                    *count += 1;
                }
            }
        });
        accumulate(&mut offsets);
        let (mut columns, mut values) = (Buffer::zeros(entries), Buffer::zeros(entries));
        shares.each(
            (Ragged(&mut columns, &offsets), Ragged(&mut values, &offsets)),
            |own, (columns, values)| {
                let mut next: Vec<u32> =
                    offsets[own.clone()].iter().map(|start| start - offsets[own.start]).collect();
                for batch in touching(own.clone()) {
                    for ((&row, &column), &value) in
                        batch.rows.iter().zip(batch.columns).zip(batch.values)
                    {
                        if let Some(at) = next.get_mut((row as usize).wrapping_sub(own.start)) {
                            (columns.0[*at as usize], values.0[*at as usize]) = (column, value);
                            *at += 1;
                        }
                    }
                }
            },
        );
        Self::new(ncols, offsets, columns, values)
    }

    /// The transpose.
    pub fn transpose(&self) -> Result<Self> {
        let mut rows = Buffer::<u32>::zeros(self.nnz());
        for (row, span) in self.offsets().windows(2).enumerate() {
            rows[span[0] as usize..span[1] as usize].fill(row as u32);
        }
        let swapped = Triplets { rows: self.columns(), columns: &rows, values: self.values() };
        Self::from_triplets(self.ncols(), self.nrows(), &[swapped])
    }
}

impl Triplets<'_> {
    /// The rows from the lowest to the highest that it has an entry in.
    fn reach(&self, nrows: usize) -> Result<Range<usize>> {
        let lengths = [self.rows.len(), self.columns.len(), self.values.len()];
        if lengths != [lengths[0]; 3] {
            refuse!(
                "the rows, columns and values of the entries must be as many, but are {lengths:?}"
            );
        }
        let widen = |[min, max]: [u32; 2], &row: &u32| [min.min(row), max.max(row)];
        let [min, max] = self.rows.iter().fold([u32::MAX, 0], widen).map(|row| row as usize);
        if max >= nrows && !self.rows.is_empty() {
            refuse!("an entry is in row {max} (from 0), but there are {nrows} rows");
        }
        Ok(min..max + 1)
    }
}

/// Turns counts into running totals.
pub(crate) fn accumulate(counts: &mut [u32]) {
    let mut total = 0;
    for count in counts {
        total += *count;
        *count = total;
    }
}

/// Sorts one row's entries by column, keeping duplicates in their order.
#[inline]
pub(crate) fn sort_row(columns: &mut [u32], values: &mut [f64]) {
    if !columns.is_sorted() {
        let mut entries: Vec<_> = columns.iter().copied().zip(values.iter().copied()).collect();
        entries.sort_by_key(|entry| entry.0);
        entries.into_iter().enumerate().for_each(|(at, entry)| (columns[at], values[at]) = entry);
    }
}

/// Sorts each row by column and adds the entries that share one.
pub(super) fn sort_and_add(
    offsets: &mut [u32],
    columns: &mut Buffer<u32>,
    values: &mut Buffer<f64>,
) {
    let parts = (Ragged(columns, offsets), Ragged(values, offsets));
    Blocks::new(offsets.len() - 1, 1024, 16).each(
        parts,
        |rows, (Ragged(columns, _), Ragged(values, _))| {
            let first = offsets[rows.start];
            for row in rows {
                let span = (offsets[row] - first) as usize..(offsets[row + 1] - first) as usize;
                sort_row(&mut columns[span.clone()], &mut values[span]);
            }
        },
    );
    let (mut start, mut kept) = (0, 0);
    let (all_columns, all_values) = (&mut **columns, &mut **values);
    for end in &mut offsets[1..] {
        for at in start..*end as usize {
            if at > start && all_columns[at] == all_columns[kept - 1] {
                all_values[kept - 1] += all_values[at];
            } else {
                (all_columns[kept], all_values[kept]) = (all_columns[at], all_values[at]);
                kept += 1;
            }
        }
        start = std::mem::replace(end, kept as u32) as usize;
    }
    columns.truncate(kept);
    values.truncate(kept);
}

fn narrow(indices: &[usize]) -> Buffer<u32> {
    Buffer::from_fn(indices.len(), |at| indices[at] as u32)
}

impl TryFrom<&CsrMatrix<f64>> for Csr {
    type Error = Error;

    fn try_from(matrix: &CsrMatrix<f64>) -> Result<Self> {
        Self::check_size(matrix.nrows(), matrix.ncols(), matrix.nnz())?;
        Self::new(
            matrix.ncols(),
            narrow(matrix.row_offsets()),
            narrow(matrix.col_indices()),
            matrix.values(),
        )
    }
}

impl TryFrom<&CscMatrix<f64>> for Csr {
    type Error = Error;

    fn try_from(matrix: &CscMatrix<f64>) -> Result<Self> {
        Self::try_from(&CooMatrix::from(matrix))
    }
}

impl TryFrom<&CooMatrix<f64>> for Csr {
    type Error = Error;

    fn try_from(matrix: &CooMatrix<f64>) -> Result<Self> {
        let (rows, columns) = (narrow(matrix.row_indices()), narrow(matrix.col_indices()));
        let triplets = Triplets { rows: &rows, columns: &columns, values: matrix.values() };
        Self::from_triplets(matrix.nrows(), matrix.ncols(), &[triplets])
    }
}

impl From<&Csr> for CsrMatrix<f64> {
    fn from(matrix: &Csr) -> Self {
        let widen = |indices: &[u32]| indices.iter().map(|&index| index as usize).collect();
        let (offsets, columns) = (widen(matrix.offsets()), widen(matrix.columns()));
        Self::try_from_csr_data(
            matrix.nrows(),
            matrix.ncols(),
            offsets,
            columns,
            matrix.values().to_vec(),
        )
        .expect("a Csr keeps the invariants that nalgebra-sparse checks")
    }
}

impl From<&Csr> for CscMatrix<f64> {
    fn from(matrix: &Csr) -> Self {
        Self::from(&CsrMatrix::from(matrix))
    }
}

impl From<&Csr> for CooMatrix<f64> {
    fn from(matrix: &Csr) -> Self {
        Self::from(&CsrMatrix::from(matrix))
    }
}
