//! Arithmetic on the values that eight lines have at one place.
//!
//! The transforms are real, so one complex FFT takes two lines. The first four lanes are real
//! parts, and the last four their imaginary parts.

use fearless_simd::f64x8;
use fearless_simd::prelude::*;
use num_complex::Complex64;

/// The lines in a group, which go through every step side by side.
pub(super) const LANES: usize = 8;

/// A group's values at one place. A batch holds each group's rows in turn.
pub(super) type Row = [f64; LANES];

/// The rows that fill half of a first-level cache.
pub(super) const CACHED_ROWS: usize = 256;

#[inline(always)]
pub(super) fn load<S: Simd>(simd: S, row: &Row) -> f64x8<S> {
    f64x8::load_array_ref(simd, row)
}

#[inline(always)]
pub(super) fn times_i<S: Simd>(x: f64x8<S>) -> f64x8<S> {
    let (re, im) = x.split();
    (-im).combine(re)
}

#[inline(always)]
pub(super) fn times<S: Simd>(x: f64x8<S>, factor: Complex64) -> f64x8<S> {
    times_i(x).mul_add(factor.im, x * factor.re)
}
