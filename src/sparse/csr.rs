//! The compressed sparse row matrix.

use std::ops::Range;
use std::sync::Arc;

use super::Rows;
use crate::error::refuse;
use crate::kernel::blocks::{Blocks, Ragged};
use crate::kernel::simd::vectorised;
use crate::kernel::{Buffer, prefetch, sum_of_magnitudes};
use crate::{Error, Result};

/// A sparse matrix in compressed rows, with 32-bit indices.
///
/// Each row's columns are in range, sorted and distinct, and each value is finite. Clones share
/// their arrays.
#[derive(Clone, Debug, PartialEq)]
pub struct Csr {
    ncols: usize,
    offsets: Arc<Buffer<u32>>,
    columns: Arc<Buffer<u32>>,
    values: Arc<Buffer<f64>>,
}

struct Arrays {
    ncols: usize,
    offsets: Buffer<u32>,
    columns: Buffer<u32>,
    values: Buffer<f64>,
}

impl Csr {
    /// The most rows, columns or stored entries that a matrix can have.
    pub const LIMIT: usize = u32::MAX as usize - 1;

    /// Takes the three CSR arrays, as `Vec`s, slices or [`Buffer`]s. Unsorted rows are sorted and
    /// duplicate entries are added; anything else that is amiss is refused.
    pub fn new(
        ncols: usize,
        offsets: impl Into<Buffer<u32>>,
        columns: impl Into<Buffer<u32>>,
        values: impl Into<Buffer<f64>>,
    ) -> Result<Self> {
        let mut arrays = Arrays {
            ncols,
            offsets: offsets.into(),
            columns: columns.into(),
            values: values.into(),
        };
        arrays.check_offsets()?;
        if !arrays.is_canonical() {
            super::convert::sort_and_add(
                &mut arrays.offsets,
                &mut arrays.columns,
                &mut arrays.values,
            );
            arrays.check_entries()?;
        }
        Ok(arrays.shared())
    }

    /// Takes arrays that this crate built to satisfy the invariants.
    pub(crate) fn assembled(
        ncols: usize,
        offsets: Buffer<u32>,
        columns: Buffer<u32>,
        values: Buffer<f64>,
    ) -> Self {
        let arrays = Arrays { ncols, offsets, columns, values };
        debug_assert!(arrays.check_offsets().is_ok() && arrays.is_canonical());
        arrays.shared()
    }

    /// Other finite values on the same pattern, which is shared.
    pub(crate) fn with_values(&self, values: Buffer<f64>) -> Self {
        debug_assert_eq!(values.len(), self.nnz());
        Self { values: Arc::new(values), ..self.clone() }
    }

    /// The same with `value(row, column, old)` for each entry.
    pub(crate) fn mapped(&self, value: impl Fn(usize, usize, f64) -> f64 + Sync) -> Self {
        let (rows, mut values) = (self.rows(), Buffer::zeros(self.nnz()));
        rows.blocks().each(Ragged(&mut values, self.offsets()), |own, Ragged(values, starts)| {
            for (row, start) in own.zip(starts) {
                let out = &mut values[(start - starts[0]) as usize..];
                rows.stream(row).zip(out).for_each(|((at, old), out)| *out = value(row, at, old));
            }
        });
        self.with_values(values)
    }

    pub(crate) fn diagonal(&self) -> Buffer<f64> {
        Buffer::from_fn(self.nrows(), |row| self.get(row, row))
    }

    /// Whether no entry off the diagonal is positive.
    pub(crate) fn has_no_positive_link(&self) -> bool {
        let fits = |row| self.rows().stream(row).all(|(at, value)| (value <= 0.0) | (at == row));
        self.rows().blocks().reduce((), |mut own, ()| own.all(fits), |a, b| a & b)
    }

    /// Whether some `rows` have the pattern of those `back` before them, moved along the diagonal.
    pub(crate) fn repeats_pattern(&self, rows: Range<usize>, back: usize) -> bool {
        let [own, earlier] = [0, back].map(|by| &self.offsets()[rows.start - by..=rows.end - by]);
        let columns =
            |starts: &[u32]| &self.columns()[starts[0] as usize..starts[rows.len()] as usize];
        let is_shifted = |a: &[u32], b: &[u32], by: u32| {
            a.iter().zip(b).fold(true, |all, (a, b)| all & (a.wrapping_sub(*b) == by))
        };
        is_shifted(own, earlier, own[0] - earlier[0])
            && is_shifted(columns(own), columns(earlier), back as u32)
    }

    /// The same, with the same values to the bit.
    pub(crate) fn repeats(&self, rows: Range<usize>, back: usize) -> bool {
        let bytes = |by: usize| {
            let [start, end] = [rows.start, rows.end].map(|row| self.offsets()[row - by] as usize);
            bytemuck::cast_slice::<f64, u8>(&self.values()[start..end])
        };
        bytes(0) == bytes(back) && self.repeats_pattern(rows, back)
    }

    /// Refuses a shape or a count of entries that 32-bit indices cannot hold.
    pub fn check_size(nrows: usize, ncols: usize, entries: usize) -> Result<()> {
        if nrows.max(ncols).max(entries) > Self::LIMIT {
            let limit = Self::LIMIT;
            return Err(Error::TooLarge(format!(
                "a {nrows} x {ncols} matrix with {entries} entries is past the limit of {limit} rows, columns or entries"
            )));
        }
        Ok(())
    }

    /// The number of rows.
    pub fn nrows(&self) -> usize {
        self.offsets.len() - 1
    }

    /// The number of columns.
    pub fn ncols(&self) -> usize {
        self.ncols
    }

    /// The number of stored entries.
    pub fn nnz(&self) -> usize {
        self.values.len()
    }

    /// Where each row starts among the entries, and where the last one ends.
    #[inline]
    pub fn offsets(&self) -> &[u32] {
        &self.offsets
    }

    /// The column of each entry.
    #[inline]
    pub fn columns(&self) -> &[u32] {
        &self.columns
    }

    /// The value of each entry.
    #[inline]
    pub fn values(&self) -> &[f64] {
        &self.values
    }

    #[inline]
    pub(crate) fn rows(&self) -> Rows<'_> {
        let offsets = self.offsets();
        let (starts, ends) = (&offsets[..self.nrows()], &offsets[1..]);
        Rows { starts, ends, columns: self.columns(), values: self.values(), nnz: self.nnz() }
    }

    /// The entry at `row` and `column`, which is zero where none is stored.
    pub fn get(&self, row: usize, column: usize) -> f64 {
        let offsets = self.offsets();
        let span = offsets[row] as usize..offsets[row + 1] as usize;
        let found = self.columns()[span.clone()].binary_search(&(column as u32));
        found.map_or(0.0, |at| self.values()[span.start + at])
    }

    /// Each stored entry as `(row, column, value)`, row by row.
    pub fn entries(&self) -> impl Iterator<Item = (usize, usize, f64)> {
        let rows = self.rows();
        (0..rows.len())
            .flat_map(move |row| rows.entries(row).map(move |(at, value)| (row, at, value)))
    }
}

impl Arrays {
    fn shared(self) -> Csr {
        let Self { ncols, offsets, columns, values } = self;
        Csr { ncols, offsets: offsets.into(), columns: columns.into(), values: values.into() }
    }

    fn span(&self, row: usize) -> Range<usize> {
        self.offsets[row] as usize..self.offsets[row + 1] as usize
    }

    fn check_offsets(&self) -> Result<()> {
        let (offsets, entries) = (&*self.offsets, self.values.len());
        Csr::check_size(offsets.len().saturating_sub(1), self.ncols, entries)?;
        if self.columns.len() != entries {
            refuse!("the matrix has {} column indices for {entries} values", self.columns.len());
        }
        if offsets.first() != Some(&0) || offsets.last() != Some(&(entries as u32)) {
            refuse!("the row offsets must run from 0 to the number of entries, {entries}");
        }
        let rise = |rows: Range<usize>, ()| offsets[rows.start..=rows.end].is_sorted();
        if !Blocks::new(offsets.len() - 1, 8192, 1).reduce((), rise, |a, b| a && b) {
            let row = offsets.windows(2).take_while(|pair| pair[0] <= pair[1]).count();
            refuse!("the row offsets must not decrease, but row {row} ends before it starts");
        }
        Ok(())
    }

    /// Whether the invariants hold, found without a branch for each entry.
    fn is_canonical(&self) -> bool {
        let (offsets, columns, values) = (&*self.offsets, &*self.columns, &*self.values);
        let check = |rows: Range<usize>, ()| {
            let span = offsets[rows.start] as usize..offsets[rows.end] as usize;
            let (block, ncols) = (&columns[span.clone()], self.ncols as u32);
            let (falls, is_in_range) = vectorised(
                #[inline(always)]
                || {
                    let (mut falls, mut is_in_range) =
                        (0u32, block.first().is_none_or(|&at| at < ncols));
                    for (before, &column) in block.iter().zip(block.get(1..).unwrap_or_default()) {
                        falls += u32::from(*before >= column);
                        is_in_range &= column < ncols;
                    }
                    (falls as usize, is_in_range)
                },
            );
            // The columns may fall only where a row starts.
            let starts = offsets[rows.start..=rows.end].windows(2).filter(|row| {
                let start = row[0] as usize;
                // The values are read next, and this loop leaves the bus idle.
                prefetch::start_of(&values[start..]);
                row[0] < row[1] && start > span.start && columns[start - 1] >= columns[start]
            });
            let values = &values[span.clone()];
            // A sum that is finite has no term that is not, and one that overflows is rare.
            falls == starts.count()
                && is_in_range
                && (sum_of_magnitudes(values).is_finite()
                    || values.iter().all(|value| value.is_finite()))
        };
        Blocks::new(offsets.len() - 1, 1024, 4).reduce((), check, |a, b| a && b)
    }

    fn check_entries(&self) -> Result<()> {
        for row in 0..self.offsets.len() - 1 {
            for at in self.span(row) {
                let (column, value) = (self.columns[at], self.values[at]);
                if column as usize >= self.ncols {
                    refuse!(
                        "row {row} has an entry in column {column} (from 0), but there are {} columns",
                        self.ncols
                    );
                }
                if !value.is_finite() {
                    refuse!(
                        "the entry in row {row}, column {column} (from 0) is {value}; entries must be finite"
                    );
                }
            }
        }
        Ok(())
    }
}
