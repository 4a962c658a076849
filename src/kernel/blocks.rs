//! Shares loops among threads without letting the schedule touch the result.
//!
//! A range is halved until its blocks are short, and the blocks' results are merged back up the
//! same tree. Threads only decide who walks which branch.

use std::ops::Range;

/// Below this many values, a loop ends before a second thread could join in.
pub(crate) const WORTH_SHARING: usize = 16_384;

/// Output that can be cut in two, so that each block owns the part it writes.
pub(crate) trait Split: Send + Sized {
    /// The parts for the items before `at` and for the rest.
    fn split(self, at: usize) -> (Self, Self);
}

impl Split for () {
    fn split(self, _: usize) -> (Self, Self) {
        ((), ())
    }
}

impl<T: Send> Split for &mut [T] {
    fn split(self, at: usize) -> (Self, Self) {
        self.split_at_mut(at)
    }
}

impl<A: Split, B: Split> Split for (A, B) {
    fn split(self, at: usize) -> (Self, Self) {
        let (a, b) = (self.0.split(at), self.1.split(at));
        ((a.0, b.0), (a.1, b.1))
    }
}

/// A slice with `self.1` values for each item; the last item may have fewer.
pub(crate) struct Wide<'a, T>(pub &'a mut [T], pub usize);

impl<T: Send> Split for Wide<'_, T> {
    fn split(self, at: usize) -> (Self, Self) {
        let (before, after) = self.0.split_at_mut(at * self.1);
        (Wide(before, self.1), Wide(after, self.1))
    }
}

/// A slice in which item `i` starts at offset `self.1[i]`, as a CSR matrix's rows do.
pub(crate) struct Ragged<'a, T>(pub &'a mut [T], pub &'a [u32]);

impl<T: Send> Split for Ragged<'_, T> {
    fn split(self, at: usize) -> (Self, Self) {
        let (before, after) = self.0.split_at_mut((self.1[at] - self.1[0]) as usize);
        (Ragged(before, &self.1[..=at]), Ragged(after, &self.1[at..]))
    }
}

/// How a range of items is cut into blocks.
#[derive(Clone, Copy)]
pub(crate) struct Blocks {
    len: usize,
    block: usize,
    /// Branches with at most this many items stay on one thread.
    serial: usize,
}

impl Blocks {
    /// `len` items in blocks of `block`. One item costs as much as `cost` steps of a vector loop.
    pub fn new(len: usize, block: usize, cost: usize) -> Self {
        // A thread that has gone to sleep takes several branches' time to wake.
        let serial = if len * cost > 3 * WORTH_SHARING { WORTH_SHARING / cost.max(1) } else { len };
        Self { len, block: block.max(1), serial }
    }

    /// One block for each thread, for work whose result does not depend on where it is cut.
    pub fn per_thread(len: usize, cost: usize) -> Self {
        let worthwhile = (len * cost).div_ceil(WORTH_SHARING);
        let count = if worthwhile > 3 { worthwhile.min(rayon::current_num_threads()) } else { 1 };
        Self::new(len, len.div_ceil(count), cost)
    }

    pub fn block_len(self) -> usize {
        self.block
    }

    /// Runs `work` on each block and its part of `output`, and merges the results pairwise.
    pub fn reduce<D: Split, R: Send>(
        self,
        output: D,
        work: impl Fn(Range<usize>, D) -> R + Sync,
        merge: impl Fn(R, R) -> R + Sync,
    ) -> R {
        self.branch(0..self.len, output, &work, &merge)
    }

    pub fn each<D: Split>(self, output: D, work: impl Fn(Range<usize>, D) + Sync) {
        self.reduce(output, work, |(), ()| ());
    }

    pub fn sum<D: Split>(self, output: D, work: impl Fn(Range<usize>, D) -> f64 + Sync) -> f64 {
        self.reduce(output, work, |a, b| a + b)
    }

    /// The error of the first block that has one.
    pub fn try_each<D: Split, E: Send>(
        self,
        output: D,
        work: impl Fn(Range<usize>, D) -> Result<(), E> + Sync,
    ) -> Result<(), E> {
        self.reduce(output, work, Result::and)
    }

    /// The blocks' results, in order.
    pub fn map<D: Split, R: Send>(
        self,
        output: D,
        work: impl Fn(Range<usize>, D) -> R + Sync,
    ) -> Vec<R> {
        let join = |mut before: Vec<R>, after| {
            before.extend(after);
            before
        };
        self.reduce(output, |range, part| vec![work(range, part)], join)
    }

    fn branch<D: Split, R: Send>(
        &self,
        range: Range<usize>,
        output: D,
        work: &(impl Fn(Range<usize>, D) -> R + Sync),
        merge: &(impl Fn(R, R) -> R + Sync),
    ) -> R {
        if range.len() <= self.block {
            return work(range, output);
        }
        let half = range.len().div_ceil(self.block) / 2 * self.block;
        let (before, after) = output.split(half);
        let first = || self.branch(range.start..range.start + half, before, work, merge);
        let second = || self.branch(range.start + half..range.end, after, work, merge);
        let (first, second) = join(range.len() > self.serial, first, second);
        merge(first, second)
    }
}

/// Runs both, side by side if the work is `large` enough to repay a second thread.
pub(crate) fn join<A: Send, B: Send>(
    large: bool,
    first: impl FnOnce() -> A + Send,
    second: impl FnOnce() -> B + Send,
) -> (A, B) {
    if large { rayon::join(first, second) } else { (first(), second()) }
}

/// Runs a vector loop in blocks.
pub(crate) fn each<D: Split>(len: usize, output: D, work: impl Fn(Range<usize>, D) + Sync) {
    Blocks::new(len, WORTH_SHARING / 2, 1).each(output, work);
}

/// Runs `work` inside the current pool if it spans enough `values` to be shared, because each
/// entry from outside costs tens of microseconds.
pub(crate) fn in_pool<R: Send>(values: usize, work: impl FnOnce() -> R + Send) -> R {
    join(values > WORTH_SHARING, work, || ()).0
}
