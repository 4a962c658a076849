//! Coefficients by layer: those of this process, and its neighbours' nearest.

use std::ops::Range;

use super::schedule::DEEPEST_HALO;
use crate::grid::{Ghosts, Slab};
use crate::kernel::{Real, Records};

/// Which layers a stack holds.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Every {
    Layer,
    Even,
    Odd,
}

pub(super) struct Stack<T> {
    records: Records<T>,
    ghosts: Ghosts<T>,
    owned: Range<usize>,
    first: usize,
    /// 1 if every other layer is skipped.
    skips: usize,
}

impl Stack<f64> {
    /// Writes a record of `width` values for `every` layer. A layer shares the record of the one
    /// two below it if `repeats(z)`.
    pub fn build<W: FnMut(usize, &mut [f64])>(
        slab: &Slab,
        every: Every,
        width: usize,
        repeats: impl Fn(usize) -> bool + Sync,
        writer: impl Fn() -> W + Sync,
    ) -> Self {
        let (owned, skips) = (slab.owned.clone(), usize::from(every != Every::Layer));
        let holds = |z: usize| skips == 0 || (z % 2 == 1) == (every == Every::Odd);
        let first = owned.start + usize::from(!holds(owned.start));
        let layer = |record: usize| first + (record << skips);
        let twin =
            |record: usize| record.checked_sub(2 >> skips).filter(|_| repeats(layer(record)));
        let records = Records::build(
            owned.end.saturating_sub(first).div_ceil(1 << skips),
            width,
            twin,
            || {
                let mut write = writer();
                move |record, out: &mut [f64]| write(layer(record), out)
            },
        );
        let own = |z| if holds(z) { records.get((z - first) >> skips) } else { &[] };
        let ghosts = slab.ghosts(DEEPEST_HALO, |z| if holds(z) { width } else { 0 }, own);
        Self { records, ghosts, owned, first, skips }
    }

    pub fn narrow<T: Real>(self) -> Stack<T> {
        let Self { records, ghosts, owned, first, skips } = self;
        Stack { records: records.narrow(), ghosts: ghosts.map(T::narrow), owned, first, skips }
    }
}

impl<T: Real> Stack<T> {
    #[inline(always)]
    pub fn get(&self, z: usize) -> &[T] {
        if self.owned.contains(&z) {
            self.records.get((z - self.first) >> self.skips)
        } else {
            self.ghosts.get(z)
        }
    }

    /// Whether layer `z + step` is known to equal the one `back` below it.
    pub fn repeats(&self, z: usize, step: isize, back: usize) -> bool {
        let z = z.wrapping_add_signed(step);
        let slot = |z: usize| self.records.slot((z - self.first) >> self.skips);
        (self.first + back..self.owned.end).contains(&z) && slot(z) == slot(z - back)
    }
}
