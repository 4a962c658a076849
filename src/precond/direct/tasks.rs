//! Shares the branches of the elimination tree among threads.
//!
//! A panel needs only its descendants, which lie just before it. No result depends on the sharing.

use std::ops::Range;

use super::panels::Panels;

/// The tasks that each thread gets at most, which also bounds the depth of the recursion.
const PER_THREAD: usize = 16;
const MOST: usize = 256;

pub(super) enum Tasks {
    Serial(Range<usize>),
    /// Two ranges side by side, of which the second starts at this panel, and then the rest.
    Fork(usize, Box<[Tasks; 3]>),
}

/// Values that lie panel after panel, from `start` on.
pub(super) struct Part<'a> {
    pub values: &'a mut [f64],
    pub start: usize,
}

impl Tasks {
    /// A branch is worth a thread if the `work` of its panels adds up to `least`.
    pub fn new(panels: &Panels, work: impl Fn(usize) -> usize, least: usize) -> Self {
        let mut totals = vec![0; panels.len() + 1];
        (0..panels.len()).for_each(|at| totals[at + 1] = totals[at] + work(at));
        let tasks = (PER_THREAD * rayon::current_num_threads()).min(MOST);
        Self::of(panels, 0..panels.len(), &totals, least.max(totals[panels.len()] / tasks))
    }

    fn of(panels: &Panels, range: Range<usize>, totals: &[usize], least: usize) -> Self {
        // Going backwards, the stack holds the panels that need one before `start`.
        let (mut stack, mut best) = (Vec::new(), (0, 0, 0));
        for start in range.clone().skip(1).rev() {
            stack.push(start);
            while stack.pop_if(|&mut at| panels.earliest_source(at) >= start).is_some() {}
            let end = stack.last().copied().unwrap_or(range.end);
            let saved = (totals[start] - totals[range.start]).min(totals[end] - totals[start]);
            best = best.max((saved, start, end));
        }
        let (saved, start, end) = best;
        if saved <= least {
            return Self::Serial(range);
        }
        let parts = [range.start..start, start..end, end..range.end];
        Self::Fork(start, Box::new(parts.map(|part| Self::of(panels, part, totals, least))))
    }

    /// Calls `work` on each range of panels, with the values up to its end: after those that it
    /// needs, or before them if `is_backward`. Stops at the first that returns `false`.
    pub fn run(
        &self,
        Part { values, start }: Part,
        (start_of, is_backward): (&(impl Fn(usize) -> usize + Sync), bool),
        work: &(impl Fn(Range<usize>, Part) -> bool + Sync),
    ) -> bool {
        let (middle, [first, second, rest]) = match self {
            Self::Serial(range) => return work(range.clone(), Part { values, start }),
            Self::Fork(middle, parts) => (start_of(*middle), &**parts),
        };
        let run = |tasks: &Self, values: &mut [f64], start| {
            tasks.run(Part { values, start }, (start_of, is_backward), work)
        };
        let fork = |values: &mut [f64]| {
            let (before, after) = values.split_at_mut(middle - start);
            rayon::join(|| run(first, before, start), || run(second, after, middle)) == (true, true)
        };
        match is_backward {
            true => run(rest, values, start) && fork(values),
            false => fork(values) && run(rest, values, start),
        }
    }
}
