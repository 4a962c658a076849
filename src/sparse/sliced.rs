//! The packed form of a general matrix: sliced ELLPACK, known as SELL-C-sigma.
//!
//! Rows of about one length lie side by side, so the inner loop has independent sums and no
//! branch that depends on a single row.

use std::array::from_fn;
use std::iter::Zip;
use std::ops::Range;
use std::slice::IterMut;

use super::accumulate;
use crate::kernel::blocks::Blocks;
use crate::kernel::simd::{lanes, vectorised_without_gathers};
use crate::kernel::vector::TILE;
use crate::kernel::{Buffer, Lanes, Real, prefetch};

/// The rows of a slice.
pub(crate) const SLICE: usize = 8;
/// Rows longer than this are rare, and need no order among themselves.
pub(crate) const LONG_ROW: usize = 127;

/// Slices of adjacent rows, each padded to its longest. A step holds one entry of each row.
pub(crate) struct Sliced<T> {
    offsets: Buffer<u32>,
    columns: Buffer<[u32; SLICE]>,
    values: Buffer<[T; SLICE]>,
}

/// A view of a [`Sliced`], which the compiler keeps in registers.
#[derive(Clone, Copy)]
pub(crate) struct Slices<'a, T> {
    offsets: &'a [u32],
    columns: &'a [[u32; SLICE]],
    values: &'a [[T; SLICE]],
}

type Step<T> = ([u32; SLICE], [T; SLICE]);
type StepsMut<'a, T> = Zip<IterMut<'a, [u32; SLICE]>, IterMut<'a, [T; SLICE]>>;

/// Takes the entries of one row of a slice.
pub(crate) struct LaneWriter<'a, T> {
    steps: &'a mut [Step<T>],
    lane: usize,
    len: usize,
}

impl<T> LaneWriter<'_, T> {
    /// Has no branch on `wanted`.
    #[inline(always)]
    pub fn push_if(&mut self, wanted: bool, column: u32, value: T) {
        let (columns, values) = &mut self.steps[self.len];
        (columns[self.lane % SLICE], values[self.lane % SLICE]) = (column, value);
        self.len += usize::from(wanted);
    }
}

impl<T: Real> Sliced<T> {
    /// Packs `N` matrices from the rows that `write` gives, of which none is longer than its slice's
    /// `steps`. The `windows` cover the slices, and are written in the order given.
    pub fn new<const N: usize>(
        windows: &[Range<usize>],
        steps: impl Fn(usize) -> [u32; N] + Sync,
        write: impl Fn(usize, &mut [LaneWriter<T>; N]) + Copy + Sync,
    ) -> [Self; N] {
        let slices = windows.iter().map(Range::len).sum();
        let mut all = from_fn(|at| Self::zeros(slices, |slice| steps(slice)[at]));
        let total: usize = all.iter().map(|it| it.columns.len()).sum();
        let mut each = all.each_mut().map(|it| it.windows_mut(windows).into_iter());
        let mut parts = Vec::from_iter(windows.iter().map(|_| each.each_mut().map(Iterator::next)));
        let cost = 8 * SLICE * total / parts.len().max(1);
        Blocks::new(parts.len(), 4, cost).each(&mut parts[..], |own, parts| {
            let (mut scratch, write): ([Vec<Step<T>>; N], _) = (from_fn(|_| Vec::new()), write);
            for (window, parts) in windows[own].iter().zip(parts) {
                for slice in window.clone().filter(|&slice| steps(slice) != [0; N]) {
                    // One step more takes what is pushed and not wanted.
                    for (scratch, len) in scratch.iter_mut().zip(steps(slice)) {
                        scratch.clear();
                        scratch.resize(len as usize + 1, ([0; SLICE], [T::ZERO; SLICE]));
                    }
                    for lane in 0..SLICE {
                        let mut writers =
                            scratch.each_mut().map(|steps| LaneWriter { steps, lane, len: 0 });
                        write(slice * SLICE + lane, &mut writers);
                        writers.iter_mut().for_each(|writer| writer.push_if(false, 0, T::ZERO));
                    }
                    for (scratch, out) in scratch.iter().zip(parts.iter_mut().flatten()) {
                        for (step, (columns, values)) in
                            scratch[..scratch.len() - 1].iter().zip(out)
                        {
                            (*columns, *values) = *step;
                        }
                    }
                }
            }
        });
        all
    }

    fn zeros(slices: usize, steps: impl Fn(usize) -> u32 + Sync) -> Self {
        let mut offsets =
            Buffer::<u32>::from_fn(slices + 1, |end| end.checked_sub(1).map_or(0, &steps));
        accumulate(&mut offsets);
        let total = offsets[slices] as usize;
        Self { offsets, columns: Buffer::zeros(total), values: Buffer::zeros(total) }
    }

    /// The steps of each of `windows`.
    fn windows_mut(&mut self, windows: &[Range<usize>]) -> Vec<StepsMut<'_, T>> {
        let (mut columns, mut values) = (&mut *self.columns, &mut *self.values);
        let mut order = Vec::from_iter(0..windows.len());
        order.sort_unstable_by_key(|&at| windows[at].start);
        let mut parts = Vec::from_iter(order.into_iter().map(|at| {
            let len = (self.offsets[windows[at].end] - self.offsets[windows[at].start]) as usize;
            let part = columns.split_off_mut(..len).zip(values.split_off_mut(..len));
            (at, part.expect("the windows cover the slices"))
        }));
        parts.sort_unstable_by_key(|part| part.0);
        parts.into_iter().map(|(_, (columns, values))| columns.iter_mut().zip(values)).collect()
    }

    #[inline(always)]
    pub fn slices(&self) -> Slices<'_, T> {
        let columns = &*self.columns;
        Slices { offsets: &self.offsets, columns, values: &self.values[..columns.len()] }
    }
}

impl<T: Real> Slices<'_, T> {
    /// The rows of `A x` in one slice.
    #[inline(always)]
    pub fn product<V: Lanes<T>>(self, slice: usize, x: &[V]) -> [V; SLICE] {
        self.flows(slice, x, [V::zeroed(); SLICE])
    }

    /// The sums of `a_ij (x_j - own_i)` in one slice.
    #[inline(always)]
    pub fn flows<V: Lanes<T>>(self, slice: usize, x: &[V], own: [V; SLICE]) -> [V; SLICE] {
        let steps = self.offsets[slice] as usize..self.offsets[slice + 1] as usize;
        let steps = self.columns[steps.clone()].iter().zip(&self.values[steps]);
        let mut sums = [V::zeroed(); SLICE];
        // Several right-hand sides fill a vector already, and the compiler would transpose them.
        if V::COUNT > 1 {
            for (lane, (sum, own)) in sums.iter_mut().zip(own).enumerate() {
                *sum = steps.clone().fold(*sum, |sum, (columns, values)| {
                    let drop = x[columns[lane] as usize].zip(own, T::sub);
                    sum.zip(drop, |sum, drop| sum + values[lane] * drop)
                });
            }
            return sums;
        }
        for (columns, values) in steps {
            prefetch::ahead_of(columns);
            prefetch::ahead_of(values);
            let x: [V; SLICE] = lanes(|lane| x[columns[lane] as usize]);
            sums = lanes(|lane| {
                let drop = x[lane].zip(own[lane], T::sub);
                sums[lane].zip(drop, |sum, drop| sum + values[lane] * drop)
            });
        }
        sums
    }
}

/// A [`Sliced`] whose rows have been sorted by length within each [`TILE`].
pub(crate) struct Sorted<T> {
    sliced: Sliced<T>,
    /// The row at each place, counted within its tile.
    rows: Buffer<u16>,
}

impl<T: Real> Sorted<T> {
    /// Packs `len` rows of about `width` entries, which `write` gives and `length` counts.
    pub fn new(
        [len, width]: [usize; 2],
        length: impl Fn(usize) -> usize + Sync,
        write: impl Fn(usize, &mut LaneWriter<T>) + Copy + Sync,
    ) -> Self {
        let padded = len.next_multiple_of(SLICE);
        let (mut rows, mut lengths) = (Buffer::zeros(padded), Buffer::zeros(padded));
        let output = (&mut *rows, &mut *lengths);
        Blocks::new(padded, TILE, 4 * width).each(output, |own, (rows, sorted)| {
            let lengths = Vec::from_iter(own.map(|row| if row < len { length(row) } else { 0 }));
            let key = |row: u16| lengths[usize::from(row)].min(LONG_ROW);
            sort_by_counting(0..rows.len() as u16, (LONG_ROW + 1, key), rows);
            sorted.iter_mut().zip(rows).for_each(|(out, row)| *out = lengths[*row as usize] as u32);
        });
        let (slices, tile) = (padded / SLICE, TILE / SLICE);
        let windows = (0..slices).step_by(tile).map(|first| first..slices.min(first + tile));
        let (order, lengths) = (&*rows, lengths.as_chunks::<SLICE>().0);
        let [sliced] = Sliced::new(
            &Vec::from_iter(windows),
            |slice| [lengths[slice].into_iter().fold(0, u32::max)],
            #[inline(always)]
            move |place, [out]| {
                let row = place / TILE * TILE + usize::from(order[place]);
                if row < len {
                    write(row, out);
                }
            },
        );
        Self { sliced, rows }
    }

    /// The number of entries stored, padding included.
    pub fn stored(&self) -> usize {
        self.sliced.columns.len() * SLICE
    }

    /// Writes the rows of `A x` in the tile that starts at row `first`.
    pub fn multiply<V: Lanes<T>>(&self, first: usize, x: &[V], out: &mut [V]) {
        let (slices, rows) = (self.sliced.slices(), self.rows[first..].as_chunks::<SLICE>().0);
        vectorised_without_gathers(
            #[inline(always)]
            move || {
                for (slice, rows) in (first / SLICE..).zip(rows).take(TILE / SLICE) {
                    let sums = slices.product(slice, x);
                    for lane in 0..SLICE {
                        if let Some(out) = out.get_mut(usize::from(rows[lane])) {
                            *out = sums[lane];
                        }
                    }
                }
            },
        );
    }
}

/// Writes `items` in order of a `key` that is under `keys`, and otherwise in their own. Returns
/// where each key's items end.
#[inline(always)]
pub(crate) fn sort_by_counting<I: Copy>(
    items: impl Iterator<Item = I> + Clone,
    (keys, key): (usize, impl Fn(I) -> usize),
    out: &mut [I],
) -> Vec<u32> {
    let mut places = vec![0; keys + 1];
    items.clone().for_each(|item| places[key(item) + 1] += 1);
    accumulate(&mut places);
    for item in items {
        let place = &mut places[key(item)];
        out[*place as usize] = item;
        *place += 1;
    }
    places
}
