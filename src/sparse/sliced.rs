//! The packed form of a general matrix: sliced ELLPACK, sorted by row length within windows.
//!
//! Rows of about one length lie side by side, so the inner loop has independent sums and no
//! branch that depends on a single row (SELL-C-sigma, of Kreutzer and others, 2014).

use std::ops::Range;

use super::{Rows, accumulate};
use crate::kernel::blocks::{Blocks, Ragged};
use crate::kernel::simd::lanes;
use crate::kernel::{Buffer, Real};

const LANES: usize = 8;

/// Rows that can be packed.
pub(crate) trait RowSource: Sync {
    /// Calls `take(is_wanted, column, value)` for the entries of a row in the given window.
    fn entries(&self, window: usize, row: usize, take: impl FnMut(bool, usize, f64));
}

impl RowSource for Rows<'_> {
    #[inline(always)]
    fn entries(&self, _: usize, row: usize, mut take: impl FnMut(bool, usize, f64)) {
        Rows::entries(*self, row).for_each(|(column, value)| take(true, column, value));
    }
}

pub(crate) struct Sliced<T> {
    /// The first slice of each window.
    first_slices: Vec<u32>,
    /// The first step of each slice. A step holds one entry of each of the slice's rows.
    first_steps: Buffer<u32>,
    /// Each slice's rows, counted within their window.
    rows: Buffer<[u16; LANES]>,
    columns: Buffer<[u32; LANES]>,
    values: Buffer<[T; LANES]>,
}

impl<T: Real> Sliced<T> {
    /// The longest window.
    pub const WINDOW: usize = 4096;

    /// Packs `windows` of rows that have about `width` entries each.
    pub fn new(source: &impl RowSource, windows: &[Range<usize>], width: usize) -> Self {
        let slice_counts = windows.iter().map(|window| window.len().div_ceil(LANES) as u32);
        let mut first_slices: Vec<u32> = [0].into_iter().chain(slice_counts).collect();
        accumulate(&mut first_slices);
        let slices = first_slices[windows.len()] as usize;
        let blocks =
            Blocks::new(windows.len(), 4, 4 * width * LANES * slices / windows.len().max(1));

        let (mut rows, mut first_steps) =
            (Buffer::<[u16; LANES]>::zeros(slices), Buffer::zeros(slices + 1));
        let output =
            (Ragged(&mut rows, &first_slices), Ragged(&mut first_steps[1..], &first_slices));
        blocks.each(output, |own, (Ragged(rows, firsts), Ragged(steps, _))| {
            let mut sorter = Sorter::default();
            for (window, slices) in own.zip(firsts.windows(2)) {
                let slices = (slices[0] - firsts[0]) as usize..(slices[1] - firsts[0]) as usize;
                let count = |row| {
                    let mut count = 0;
                    source.entries(window, row, |is_wanted, _, _| count += u32::from(is_wanted));
                    count
                };
                sorter.sort(
                    windows[window].clone().map(count),
                    &mut rows[slices.clone()],
                    &mut steps[slices],
                );
            }
        });
        accumulate(&mut first_steps);

        let steps = first_steps[slices] as usize;
        let (mut columns, mut values) =
            (Buffer::<[u32; LANES]>::zeros(steps), Buffer::<[T; LANES]>::zeros(steps));
        let window_steps: Vec<u32> =
            first_slices.iter().map(|&slice| first_steps[slice as usize]).collect();
        let output = (Ragged(&mut columns, &window_steps), Ragged(&mut values, &window_steps));
        blocks.each(output, |own, (Ragged(columns, firsts), Ragged(values, _))| {
            let (rows, first_steps) = (rows.as_flattened(), &*first_steps);
            for window in own {
                for place in (0..windows[window].len())
                    .map(|place| first_slices[window] as usize * LANES + place)
                {
                    let (lane, [mut step, end]) = (
                        place % LANES,
                        [0, 1].map(|next| (first_steps[place / LANES + next] - firsts[0]) as usize),
                    );
                    let (columns, values) = (&mut columns[..end], &mut values[..end]);
                    // An unwanted entry is written over, which costs less than a branch on it.
                    let mut write = |step: usize, column: usize, value| {
                        if step < end {
                            (columns[step][lane], values[step][lane]) =
                                (column as u32, T::narrow(value));
                        }
                    };
                    source.entries(
                        window,
                        windows[window].start + rows[place] as usize,
                        |is_wanted, column, value| {
                            write(step, column, value);
                            step += usize::from(is_wanted);
                        },
                    );
                    write(step, 0, 0.0);
                }
            }
        });
        Self { first_slices, first_steps, rows, columns, values }
    }

    /// The number of entries stored, padding included.
    pub fn stored(&self) -> usize {
        self.values.len() * LANES
    }

    /// Replaces each `out[row]` of a window by `finish(out[row], (A x)[row], row)`.
    #[inline]
    pub fn multiply(
        &self,
        window: usize,
        x: &[T],
        out: &mut [T],
        finish: impl Fn(T, T, usize) -> T,
    ) {
        let slices = self.first_slices[window] as usize..self.first_slices[window + 1] as usize;
        let (columns, values) = (&*self.columns, &*self.values);
        let steps = self.first_steps[slices.start..=slices.end].windows(2);
        for (steps, rows) in steps.zip(&self.rows[slices]) {
            let steps = steps[0] as usize..steps[1] as usize;
            let mut sums = [T::ZERO; LANES];
            for (columns, values) in columns[steps.clone()].iter().zip(&values[steps]) {
                sums = lanes(|lane| sums[lane] + values[lane] * x[columns[lane] as usize]);
            }
            for (row, sum) in rows.map(usize::from).into_iter().zip(sums) {
                if let Some(out) = out.get_mut(row) {
                    *out = finish(*out, sum, row);
                }
            }
        }
    }
}

/// A counting sort of one window's rows, the longest first.
#[derive(Default)]
struct Sorter {
    counts: Vec<u32>,
}

impl Sorter {
    /// Rows longer than this are rare, and need no order among themselves.
    const LONG: usize = 127;

    fn sort(
        &mut self,
        counts: impl Iterator<Item = u32>,
        rows: &mut [[u16; LANES]],
        steps: &mut [u32],
    ) {
        self.counts.clear();
        self.counts.extend(counts);
        let bucket = |count: u32| Self::LONG.saturating_sub(count as usize);
        let mut places = [0; Self::LONG + 2];
        self.counts.iter().for_each(|&count| places[bucket(count) + 1] += 1);
        accumulate(&mut places);
        // The lanes past the last row name none.
        rows.last_mut().into_iter().for_each(|last| last.fill(u16::MAX));
        for (row, &count) in self.counts.iter().enumerate() {
            let place = places[bucket(count)] as usize;
            places[bucket(count)] += 1;
            rows[place / LANES][place % LANES] = row as u16;
            steps[place / LANES] = steps[place / LANES].max(count);
        }
    }
}

/// `0..len` in windows of `window` rows.
pub(crate) fn windows(len: usize, window: usize) -> Vec<Range<usize>> {
    (0..len).step_by(window).map(|start| start..len.min(start + window)).collect()
}
