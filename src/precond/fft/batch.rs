//! A few lines of a layer, read and written one place at a time.
//!
//! The transforms are real, so one complex FFT takes two lines, as its real and imaginary parts.
//! The vectors are explicit, because the compiler takes these scattered loads a value at a time.

use fearless_simd::prelude::*;
use fearless_simd::{f64x2, f64x8};

/// The lines that are transformed together. Of columns, that is a cache line of each row.
pub(super) const LINES: usize = 8;

/// A vector holds the lines' values at one place. Each two make a complex number.
pub(super) trait Batch<S: Simd> {
    fn get(&self, at: usize) -> f64x8<S>;
    fn set(&mut self, at: usize, values: f64x8<S>);
}

/// `N` lines that each lie in one piece, with `W` values at a place: 1 if real, 2 if complex.
pub(super) struct Rows<'a, S, const W: usize, const N: usize>(S, [&'a mut [[f64; W]]; N]);

impl<'a, S, const W: usize, const N: usize> Rows<'a, S, W, N> {
    /// The first `N` lines of `len` places in `values`, and then in `spare`.
    #[inline(always)]
    pub fn new(simd: S, [mut values, mut spare]: [&'a mut [f64]; 2], len: usize) -> Self {
        let mut rows: [&mut [_]; N] = std::array::from_fn(|_| Default::default());
        for row in &mut rows {
            let source = if values.is_empty() { &mut spare } else { &mut values };
            let own = source.split_off_mut(..W * len).expect("a batch is padded");
            // All cut to one length, so that one bounds check serves them.
            *row = &mut own.as_chunks_mut().0[..len];
        }
        Self(simd, rows)
    }
}

impl<S: Simd, const W: usize, const N: usize> Batch<S> for Rows<'_, S, W, N> {
    #[inline(always)]
    fn get(&self, at: usize) -> f64x8<S> {
        let value = |lane: usize| self.1[lane / W][at][lane % W];
        let pair = |lane| f64x2::load_array(self.0, [value(lane), value(lane + 1)]);
        pair(0).combine(pair(2)).combine(pair(4).combine(pair(6)))
    }

    #[inline(always)]
    fn set(&mut self, at: usize, values: f64x8<S>) {
        let values = values.to_array();
        for row in 0..N {
            self.1[row][at] = values.as_chunks().0[row];
        }
    }
}

/// The `count` columns that start `values`, in rows of `width`. Lanes past them read on into the
/// next row, and are not written.
pub(super) struct Columns<'a, S> {
    pub simd: S,
    pub values: &'a mut [f64],
    pub width: usize,
    pub count: usize,
}

impl<S: Simd> Batch<S> for Columns<'_, S> {
    #[inline(always)]
    fn get(&self, at: usize) -> f64x8<S> {
        let row = &self.values[at * self.width..];
        match row.first_chunk() {
            Some(values) => f64x8::load_array_ref(self.simd, values),
            None => f64x8::from_fn(self.simd, |lane| row.get(lane).copied().unwrap_or(0.0)),
        }
    }

    #[inline(always)]
    fn set(&mut self, at: usize, values: f64x8<S>) {
        let row = &mut self.values[at * self.width..][..self.count];
        match row.first_chunk_mut() {
            Some(row) => values.store_array(row),
            None => row.copy_from_slice(&values.to_array()[..self.count]),
        }
    }
}

#[inline(always)]
pub(super) fn times_i<S: Simd>(x: f64x8<S>) -> f64x8<S> {
    x.slide_within_blocks::<1>(x) * f64x8::block_splat(f64x2::load_array(x.simd, [-1.0, 1.0]))
}
