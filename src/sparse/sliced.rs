//! The packed form of a general matrix: sliced ELLPACK, sorted by row length within windows.
//!
//! Rows of about one length lie side by side, so the inner loop has independent sums and no
//! branch that depends on a single row. The layout is known as SELL-C-sigma.

use std::ops::Range;

use super::accumulate;
use crate::kernel::blocks::Blocks;
use crate::kernel::simd::{lanes, vectorised_without_gathers};
use crate::kernel::{Buffer, Lanes, Real, prefetch};

const LANES: usize = 8;
/// Rows longer than this are rare, and need no order among themselves.
const LONG: usize = 127;

pub(crate) struct Sliced<T> {
    parts: Vec<Packer<T>>,
    /// The part that holds each window, and its slices there.
    windows: Vec<(usize, Range<usize>)>,
}

/// One thread's windows of rows, in the order that it packed them.
pub(crate) struct Packer<T> {
    slices: Vec<Slice>,
    windows: Vec<Range<usize>>,
    /// A step holds one entry of each row of a slice.
    columns: Buffer<[u32; LANES]>,
    values: Buffer<[T; LANES]>,
    steps: usize,
    lengths: Vec<u32>,
}

#[derive(Clone, Copy)]
struct Slice {
    steps: [u32; 2],
    /// Counted within the window. The lanes past the last row name none.
    rows: [u16; LANES],
}

impl<T: Real> Packer<T> {
    /// Has room for about `entries`, and grows past that.
    pub fn new(entries: usize) -> Self {
        let room = entries / LANES * 5 / 4;
        let (columns, values) = (Buffer::zeros(room), Buffer::zeros(room));
        Self {
            slices: Vec::new(),
            windows: Vec::new(),
            columns,
            values,
            steps: 0,
            lengths: Vec::new(),
        }
    }

    /// Packs a window of under 65,535 rows with the given `lengths`. `entries(row)` gives a row's
    /// columns and values.
    #[inline(always)]
    pub fn push<I: Iterator<Item = (u32, T)>>(
        &mut self,
        lengths: impl Iterator<Item = usize>,
        entries: impl Fn(usize) -> I,
    ) {
        self.lengths.clear();
        self.lengths.extend(lengths.map(|length| length as u32));
        let slices = self.add_slices();
        let (columns, values) = (&mut *self.columns, &mut *self.values);
        for slice in &self.slices[slices] {
            let steps = slice.steps[0] as usize..slice.steps[1] as usize;
            let (columns, values) = (&mut columns[steps.clone()], &mut values[steps]);
            for (lane, &row) in slice.rows.iter().enumerate().filter(|(_, row)| **row != u16::MAX) {
                for ((columns, values), entry) in
                    columns.iter_mut().zip(&mut *values).zip(entries(row.into()))
                {
                    (columns[lane], values[lane]) = entry;
                }
            }
        }
    }

    /// Sorts the rows by counting, the longest first, and makes room for their slices.
    fn add_slices(&mut self) -> Range<usize> {
        let window = self.slices.len()..self.slices.len() + self.lengths.len().div_ceil(LANES);
        self.slices.resize(window.end, Slice { steps: [0; 2], rows: [u16::MAX; LANES] });
        let (slices, bucket) =
            (&mut self.slices[window.clone()], |length: u32| LONG.saturating_sub(length as usize));
        let mut places = [0; LONG + 2];
        self.lengths.iter().for_each(|&length| places[bucket(length) + 1] += 1);
        accumulate(&mut places);
        for (row, &length) in self.lengths.iter().enumerate() {
            let place = places[bucket(length)] as usize;
            places[bucket(length)] += 1;
            slices[place / LANES].rows[place % LANES] = row as u16;
        }
        for slice in slices {
            let lengths = slice.rows.iter().filter_map(|&row| self.lengths.get(usize::from(row)));
            let end = self.steps + lengths.max().map_or(0, |&longest| longest as usize);
            slice.steps = [std::mem::replace(&mut self.steps, end) as u32, end as u32];
        }
        if self.steps > self.columns.len() {
            self.columns.grow(self.steps * 3 / 2);
            self.values.grow(self.steps * 3 / 2);
        }
        self.windows.push(window.clone());
        window
    }
}

impl<T: Real> FromIterator<Packer<T>> for Sliced<T> {
    fn from_iter<I: IntoIterator<Item = Packer<T>>>(parts: I) -> Self {
        let mut parts: Vec<_> = parts.into_iter().collect();
        let windows = parts.iter_mut().map(|part| std::mem::take(&mut part.windows)).enumerate();
        let windows = windows
            .flat_map(|(part, windows)| windows.into_iter().map(move |slices| (part, slices)))
            .collect();
        Self { parts, windows }
    }
}

impl<T: Real> Sliced<T> {
    /// Packs `windows` of rows that hold `nnz` entries in all.
    pub fn new<I: Iterator<Item = (u32, T)>>(
        windows: &[Range<usize>],
        nnz: usize,
        length: impl Fn(usize) -> usize + Sync,
        entries: impl Fn(usize) -> I + Sync,
    ) -> Self {
        let each = nnz.div_ceil(windows.len().max(1));
        let pack = |own: Range<usize>, ()| {
            let mut packer = Packer::new(each * own.len());
            for window in &windows[own] {
                packer.push(window.clone().map(&length), |row| entries(window.start + row));
            }
            packer
        };
        Blocks::per_thread(windows.len(), 4 * each).map((), pack).into_iter().collect()
    }

    /// The number of entries stored, padding included.
    pub fn stored(&self) -> usize {
        self.parts.iter().map(|part| part.steps * LANES).sum()
    }

    /// Replaces each `out[row]` of a window by `finish(out[row], (A x)[row], row)`.
    #[inline]
    pub fn multiply<V: Lanes<T>>(
        &self,
        window: usize,
        x: &[V],
        out: &mut [V],
        finish: impl Fn(V, V, usize) -> V,
    ) {
        let (part, slices) = (&self.parts[self.windows[window].0], self.windows[window].1.clone());
        let (columns, values) = (&*part.columns, &*part.values);
        vectorised_without_gathers(
            #[inline(always)]
            move || {
                for Slice { steps, rows } in &part.slices[slices] {
                    let steps = steps[0] as usize..steps[1] as usize;
                    let mut sums = [V::zeroed(); LANES];
                    for (columns, values) in columns[steps.clone()].iter().zip(&values[steps]) {
                        prefetch::ahead_of(columns);
                        prefetch::ahead_of(values);
                        let x: [V; LANES] = lanes(|lane| x[columns[lane] as usize]);
                        sums =
                            lanes(|lane| sums[lane].zip(x[lane], |sum, x| sum + values[lane] * x));
                    }
                    for lane in 0..LANES {
                        if let Some(out) = out.get_mut(usize::from(rows[lane])) {
                            *out = finish(*out, sums[lane], rows[lane].into());
                        }
                    }
                }
            },
        );
    }
}

/// `0..len` in windows of `window` rows.
pub(crate) fn windows(len: usize, window: usize) -> Vec<Range<usize>> {
    (0..len).step_by(window).map(|start| start..len.min(start + window)).collect()
}
