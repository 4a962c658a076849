//! Shares a greedy sweep over the rows among threads, with the same result on any number.
//!
//! The rows are cut into ranges so long that only adjacent ones can see each other. The even ones
//! are swept first, and then the odd ones. A matrix with no narrow band is swept as one range.

use std::ops::Range;

use rayon::prelude::*;

use crate::kernel::Buffer;
use crate::kernel::blocks::{Blocks, Ragged, WORTH_SHARING};
use crate::sparse::{Rows, accumulate};

/// The bandwidths of rows in a range. A step reads two links ahead and writes one, so three will do.
/// More keeps the seams, where the patterns of two ranges clash, far apart, but must leave a few.
const BANDWIDTHS: [usize; 2] = [3, 8];
const FEW_RANGES: usize = 16;
/// The sweeps are a 16th of a solve on one thread, so this leaves under 0.5% of it serial.
const MOST_RANGES: usize = 32;
/// The rows whose columns are scanned together for the bandwidth.
const SCANNED: usize = 256;

#[derive(Clone, Copy)]
pub(super) struct Sweep {
    rows: usize,
    range: usize,
    cost: usize,
}

impl Sweep {
    /// For `matrix`, or any part of its pattern.
    pub fn new(matrix: Rows) -> Self {
        let of_rows = |own: Range<usize>, ()| {
            let extent =
                |(least, most): (u32, u32), &column: &u32| (least.min(column), most.max(column));
            let (least, most) = matrix.runs(own.clone()).flatten().fold((u32::MAX, 0), extent);
            own.end.saturating_sub(least as usize).max((most as usize).saturating_sub(own.start))
        };
        let bandwidth =
            Blocks::new(matrix.len(), SCANNED, matrix.width()).reduce((), of_rows, usize::max);
        let range = (matrix.len() / FEW_RANGES)
            .clamp(BANDWIDTHS[0] * bandwidth, BANDWIDTHS[1] * bandwidth)
            .max(matrix.len().div_ceil(MOST_RANGES))
            .max(4 * WORTH_SHARING / matrix.width().max(1));
        Self { range, ..Self::serial(matrix) }
    }

    pub fn serial(matrix: Rows) -> Self {
        Self { rows: matrix.len(), range: matrix.len().max(1), cost: 4 * matrix.width() }
    }

    /// The results of `sweep` on each range, the even ones first.
    pub fn run<R: Send>(self, sweep: impl Fn(Range<usize>) -> R + Sync) -> Vec<R> {
        let of_parity = |parity: usize| {
            let count = (self.rows.div_ceil(self.range) + 1 - parity) / 2;
            Blocks::new(count, 1, self.range * self.cost).map((), |own, ()| {
                let start = ((2 * own.start + parity) * self.range).min(self.rows);
                sweep(start..self.rows.min(start + self.range))
            })
        };
        [0, 1].map(of_parity).into_iter().flatten().collect()
    }
}

/// Atomics for a sweep to mark the rows with. No two threads touch one at a time, so they need no
/// ordering, and cost what plain numbers do.
pub(super) fn shared_zeros<A: Default + Send>(len: usize) -> Vec<A> {
    if len <= 4 * WORTH_SHARING {
        return (0..len).map(|_| A::default()).collect();
    }
    (0..len).into_par_iter().with_min_len(WORTH_SHARING).map(|_| A::default()).collect()
}

/// The rows that are `wanted`, and each row's number among them, or `u32::MAX`.
pub(super) fn select(len: usize, wanted: impl Fn(usize) -> bool + Sync) -> [Buffer<u32>; 2] {
    let blocks = Blocks::per_thread(len, 4);
    let mut starts = blocks.map((), |rows, ()| rows.filter(|&row| wanted(row)).count() as u32);
    starts.insert(0, 0);
    accumulate(&mut starts);
    let (mut rows, mut numbers) =
        (Buffer::zeros(starts[starts.len() - 1] as usize), Buffer::zeros(len));
    let mut parts: Vec<_> = numbers.chunks_mut(blocks.block_len()).collect();
    Blocks::new(parts.len(), 1, 4 * blocks.block_len()).each(
        (Ragged(&mut rows, &starts), &mut parts[..]),
        |own, (Ragged(rows, starts), parts)| {
            let (mut count, mut spare) = (0, 0);
            for (row, number) in (own.start * blocks.block_len()..)
                .zip(parts.iter_mut().flat_map(|part| &mut **part))
            {
                *rows.get_mut(count).unwrap_or(&mut spare) = row as u32;
                *number = if wanted(row) { starts[0] + count as u32 } else { u32::MAX };
                count += usize::from(wanted(row));
            }
        },
    );
    [rows, numbers]
}
