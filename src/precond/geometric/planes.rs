//! Coefficients by layer: those of this process, and its neighbours' nearest.

use std::ops::Range;

use super::layout::Layout;
use super::matrix::Shape;
use super::schedule::DEEPEST_HALO;
use super::terms::{CHUNK, Places, chunk};
use crate::grid::{Ghosts, Slab};
use crate::kernel::vector::update_tile;
use crate::kernel::{Deduplicated, Real};

/// Which layers have coefficients.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Every {
    Layer,
    Even,
    Odd,
}

pub(super) struct Planes<T> {
    records: Deduplicated<T>,
    ghosts: Ghosts<T>,
    /// For each record of a compact level that is ready for cycles; see [`DuplicateChunks`].
    duplicates: Vec<Vec<Places>>,
    owned: Range<usize>,
    first: usize,
    /// 1 if every other layer is skipped.
    skips: usize,
}

/// For each chunk of a layer, the first chunk with the same coefficients. Reading that one instead
/// keeps a uniform layer's coefficients in L1. It is empty where they vary.
#[derive(Clone, Copy)]
pub(super) struct DuplicateChunks<'a>(&'a [Places]);

impl DuplicateChunks<'_> {
    pub const NONE: Self = Self(&[]);

    #[inline(always)]
    pub fn places(self, chunk: usize) -> Places {
        self.0.get(chunk).copied().unwrap_or(Places::plain(chunk))
    }
}

fn find_duplicates(layout: &Layout, record: &[f64]) -> Vec<Places> {
    let (period, mut duplicates) = (layout.period(), Vec::<Places>::new());
    let chunks = |at: usize| {
        (0..record.len() / layout.len(1))
            .map(move |array| chunk(record, layout.index(array, (at * CHUNK) as isize)))
    };
    for at in 0..layout.span / CHUNK {
        let earlier = duplicates.len().checked_sub(period).map(|index| duplicates[index]);
        duplicates.push(match earlier.filter(|like| chunks(like.coefficients).eq(chunks(at))) {
            Some(like) => Places { values: at, ..like },
            None => Places {
                is_uniform: chunks(at).all(|chunk| *chunk == [chunk[0]; CHUNK]),
                ..Places::plain(at)
            },
        });
    }
    duplicates
}

impl<T: Real> Planes<T> {
    /// Writes a record of `width` values for `every` layer. A layer shares the record of the one
    /// two below it if `repeats(z)`.
    pub fn build<W: FnMut(usize, &mut [T])>(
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
        let duplicate_of =
            |record: usize| record.checked_sub(2 >> skips).filter(|_| repeats(layer(record)));
        let records = Deduplicated::build(
            owned.end.saturating_sub(first).div_ceil(1 << skips),
            width,
            duplicate_of,
            || {
                let mut write = writer();
                move |record, out: &mut [T]| write(layer(record), out)
            },
        );
        let own = |z| if holds(z) { records.get((z - first) >> skips) } else { &[] };
        let ghosts = slab.ghosts(DEEPEST_HALO, |z| if holds(z) { width } else { 0 }, own);
        Self { records, ghosts, duplicates: Vec::new(), owned, first, skips }
    }
}

impl Planes<f64> {
    /// Makes it ready for cycles, with reciprocals in the arrays that are `inverted`.
    pub fn narrow<T: Real>(
        self,
        shape: &Shape,
        inverted: impl Fn(usize) -> bool + Sync,
    ) -> Planes<T> {
        let (Self { records, ghosts, owned, first, skips, .. }, layout) = (self, &shape.layout);
        let find = || records.each_distinct(|record| find_duplicates(layout, record));
        let duplicates = if shape.is_compact { find() } else { Vec::new() };
        let convert = |record: &[f64], out: &mut [T]| {
            for (array, (values, out)) in
                record.chunks(layout.len(1)).zip(out.chunks_mut(layout.len(1))).enumerate()
            {
                match inverted(array) {
                    true => update_tile(out, values, |_, value| T::narrow(1.0 / value)),
                    false => update_tile(out, values, |_, value| T::narrow(value)),
                }
            }
        };
        Planes {
            records: records.map(convert),
            ghosts: ghosts.map(convert),
            duplicates,
            owned,
            first,
            skips,
        }
    }
}

impl<T: Real> Planes<T> {
    #[inline(always)]
    pub fn get(&self, z: usize) -> &[T] {
        if self.owned.contains(&z) {
            self.records.get((z - self.first) >> self.skips)
        } else {
            self.ghosts.get(z)
        }
    }

    #[inline(always)]
    pub fn duplicates(&self, z: usize) -> DuplicateChunks<'_> {
        DuplicateChunks(if !self.duplicates.is_empty() && self.owned.contains(&z) {
            &self.duplicates[self.records.slot((z - self.first) >> self.skips)]
        } else {
            &[]
        })
    }

    /// Whether layer `z + step` is known to equal the one `back` below it.
    pub fn repeats(&self, z: usize, step: isize, back: usize) -> bool {
        let z = z.wrapping_add_signed(step);
        let slot = |z: usize| self.records.slot((z - self.first) >> self.skips);
        (self.first + back..self.owned.end).contains(&z) && slot(z) == slot(z - back)
    }
}
