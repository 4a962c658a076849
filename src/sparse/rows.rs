//! Compressed rows without CSR's invariants, for the matrices that a set-up makes and discards.

use std::ops::Range;

use bytemuck::Pod;

use super::{Csr, sort_row};
use crate::kernel::blocks::{Blocks, Ragged, Wide};
use crate::kernel::{Buffer, prefetch};

/// A view of compressed rows, whose columns may be in any order.
#[derive(Clone, Copy)]
pub(crate) struct Rows<'a> {
    pub starts: &'a [u32],
    pub ends: &'a [u32],
    pub columns: &'a [u32],
    pub values: &'a [f64],
    pub nnz: usize,
}

impl<'a> Rows<'a> {
    #[inline(always)]
    pub fn len(self) -> usize {
        self.starts.len()
    }

    #[inline(always)]
    pub fn span(self, row: usize) -> Range<usize> {
        self.starts[row] as usize..self.ends[row] as usize
    }

    /// The columns and values of `row`.
    #[inline(always)]
    pub fn entries(self, row: usize) -> impl ExactSizeIterator<Item = (usize, f64)> + Clone + 'a {
        let span = self.span(row);
        self.columns[span.clone()]
            .iter()
            .zip(&self.values[span])
            .map(|(&column, &value)| (column as usize, value))
    }

    /// [`Rows::entries`] for a pass that takes the rows in order, and so can ask ahead.
    #[inline(always)]
    pub fn stream(self, row: usize) -> impl ExactSizeIterator<Item = (usize, f64)> + Clone + 'a {
        let start = self.starts[row] as usize;
        if let (Some(column), Some(value)) = (self.columns.get(start), self.values.get(start)) {
            prefetch::ahead_of(column);
            prefetch::ahead_of(value);
        }
        self.entries(row)
    }

    /// Asks for a row that will soon be read.
    #[inline(always)]
    pub fn expect(self, row: usize) {
        prefetch::all_of(&self.columns[self.span(row)]);
        prefetch::all_of(&self.values[self.span(row)]);
    }

    /// The columns of some `rows`, in as few slices as the gaps between them allow.
    pub fn runs(self, mut rows: Range<usize>) -> impl Iterator<Item = &'a [u32]> {
        std::iter::from_fn(move || {
            let first = rows.next()?;
            let gap = rows.clone().find(|&row| self.starts[row] != self.ends[row - 1]);
            rows.start = gap.unwrap_or(rows.end);
            Some(&self.columns[self.starts[first] as usize..self.ends[rows.start - 1] as usize])
        })
    }

    /// A square matrix in CSR form, with `value(row, column, old)` for each entry.
    pub fn to_csr(self, value: impl Fn(usize, usize, f64) -> f64) -> Csr {
        let (mut offsets, mut columns, mut values) =
            (vec![0], Vec::with_capacity(self.nnz), Vec::with_capacity(self.nnz));
        for row in 0..self.len() {
            let start = columns.len();
            columns.extend_from_slice(&self.columns[self.span(row)]);
            values.extend(self.entries(row).map(|(column, old)| value(row, column, old)));
            sort_row(&mut columns[start..], &mut values[start..]);
            offsets.push(columns.len() as u32);
        }
        Csr::assembled(self.len(), offsets.into(), columns.into(), values.into())
    }

    /// Up to `count` rows. Steps of the golden ratio fall in with no mesh's period.
    pub fn sample(self, count: usize) -> impl Iterator<Item = usize> {
        let len = self.len();
        let spread =
            move |at: usize| ((at as f64 * 0.618_033_988_75).fract() * len as f64) as usize;
        (0..count.min(len)).map(move |at| if len <= count { at } else { spread(at) })
    }

    /// The mean number of entries in a row, rounded up.
    pub fn width(self) -> usize {
        self.nnz.div_ceil(self.len().max(1))
    }

    /// `value(row)` for each row, where that reads the row's entries.
    pub fn map<T: Pod + Send>(self, value: impl Fn(usize) -> T + Sync) -> Buffer<T> {
        let mut values = Buffer::zeros(self.len());
        self.blocks().each(&mut *values, |rows, values| {
            values.iter_mut().zip(rows).for_each(|(out, row)| *out = value(row));
        });
        values
    }

    /// Blocks for a pass over all the entries.
    pub fn blocks(self) -> Blocks {
        Blocks::new(self.len(), 256, 4 * self.width())
    }
}

/// Compressed rows with gaps between them, so that threads can write without counting first.
pub(crate) struct LooseCsr {
    starts: Buffer<u32>,
    ends: Buffer<u32>,
    columns: Buffer<u32>,
    values: Buffer<f64>,
    nnz: usize,
}

/// Takes the entries of one thread's rows.
pub(crate) struct RowWriter<'a> {
    columns: &'a mut [u32],
    values: &'a mut [f64],
    len: usize,
}

impl RowWriter<'_> {
    #[inline(always)]
    pub fn push(&mut self, column: usize, value: f64) {
        self.push_if(true, column, value);
    }

    /// Has no branch on `wanted`. An entry that does not fit is only counted; the matrix is then
    /// built again with more room.
    #[inline(always)]
    pub fn push_if(&mut self, wanted: bool, column: usize, value: f64) {
        if let (Some(to_column), Some(to_value)) =
            (self.columns.get_mut(self.len), self.values.get_mut(self.len))
        {
            (*to_column, *to_value) = (column as u32, value);
        }
        self.len += usize::from(wanted);
    }
}

impl LooseCsr {
    /// Builds `len` rows of about `width` entries at most, with a `writer` for each thread. Room
    /// that is left unwritten takes no memory. `None` if 32-bit offsets cannot hold them.
    pub fn build<W: FnMut(usize, &mut RowWriter)>(
        len: usize,
        width: usize,
        writer: impl Fn() -> W + Sync,
    ) -> Option<Self> {
        let mut width = width.clamp(1, u32::MAX as usize / len.max(1));
        loop {
            let (mut starts, mut ends) = (Buffer::<u32>::zeros(len), Buffer::<u32>::zeros(len));
            let (mut columns, mut values) =
                (Buffer::zeros(len * width), Buffer::zeros(len * width));
            let output =
                ((&mut *starts, &mut *ends), (Wide(&mut columns, width), Wide(&mut values, width)));
            let (nnz, needed) = Blocks::per_thread(len, 8 * width).reduce(
                output,
                |rows, ((starts, ends), (Wide(columns, _), Wide(values, _)))| {
                    let (mut write, mut out, first) =
                        (writer(), RowWriter { columns, values, len: 0 }, rows.start * width);
                    for ((row, start), end) in rows.clone().zip(starts).zip(ends) {
                        *start = (first + out.len) as u32;
                        write(row, &mut out);
                        *end = (first + out.len) as u32;
                    }
                    (out.len, out.len.div_ceil(rows.len().max(1)))
                },
                |a, b| (a.0 + b.0, a.1.max(b.1)),
            );
            if needed <= width {
                return Some(Self { starts, ends, columns, values, nnz });
            }
            width = Some(needed).filter(|needed| needed * len <= u32::MAX as usize)?;
        }
    }

    /// Calls `update(row, columns, values)` on each row.
    pub fn update_rows(&mut self, update: impl Fn(usize, &[u32], &mut [f64]) + Sync) {
        let (blocks, ends, columns) = (self.rows().blocks(), &*self.ends, &*self.columns);
        blocks.each(Ragged(&mut self.values, &self.starts), |rows, Ragged(values, starts)| {
            for (row, &start) in rows.zip(starts) {
                let columns = &columns[start as usize..ends[row] as usize];
                update(row, columns, &mut values[(start - starts[0]) as usize..][..columns.len()]);
            }
        });
    }

    #[inline]
    pub fn rows(&self) -> Rows<'_> {
        Rows {
            starts: &self.starts,
            ends: &self.ends,
            columns: &self.columns,
            values: &self.values,
            nnz: self.nnz,
        }
    }
}
