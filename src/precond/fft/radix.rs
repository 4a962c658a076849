//! One stage of an FFT in place, by decimation in frequency (Gentleman and Sande 1966).

use std::f64::consts::TAU;

use fearless_simd::prelude::*;
use fearless_simd::{dispatch, f64x8};
use num_complex::Complex64;

use super::lanes::{Row, load, times, times_i};
use crate::kernel::simd::level;

/// The largest radix that has a butterfly of its own.
pub(super) const LARGEST_RADIX: usize = 13;

/// `exp(-2 pi i power / order)`.
pub(super) fn root(power: usize, order: usize) -> Complex64 {
    Complex64::cis(-TAU * (power % order) as f64 / order as f64)
}

/// Turns each block of `radix * stride` rows into `radix` blocks of `stride`. Butterfly `j` is a
/// DFT of the rows `j + k stride`, whose output `k` is then multiplied by `root(j k, block)`.
pub(super) struct Stage {
    pub radix: usize,
    pub stride: usize,
    /// The factors of outputs `1..radix`, for each butterfly but the first.
    twiddles: Vec<Complex64>,
    /// `root(j k, radix)` for `j` and `k` in `1..=radix / 2`, if the radix is small.
    roots: Vec<Complex64>,
}

impl Stage {
    pub fn new(radix: usize, stride: usize) -> Self {
        let table = |rows: usize, columns: usize, order: usize| {
            (1..rows).flat_map(|j| (1..columns).map(move |k| root(j * k, order))).collect()
        };
        let half = if radix <= LARGEST_RADIX { radix / 2 + 1 } else { 0 };
        let twiddles = table(stride, radix, radix * stride);
        Self { radix, stride, twiddles, roots: table(half, half, radix) }
    }

    /// The factors of a butterfly's outputs from the second on, unless they are all 1.
    #[inline(always)]
    pub fn twiddles(&self, butterfly: usize) -> Option<&[Complex64]> {
        let count = self.radix - 1;
        Some(&self.twiddles[butterfly.checked_sub(1)? * count..][..count])
    }

    /// Runs a stage whose radix is 4 or a prime up to [`LARGEST_RADIX`].
    pub fn run(&self, rows: &mut [Row]) {
        match self.radix {
            2 => self.run_with::<2, 1>(rows),
            3 => self.run_with::<3, 1>(rows),
            4 => self.run_with::<4, 2>(rows),
            5 => self.run_with::<5, 2>(rows),
            7 => self.run_with::<7, 3>(rows),
            11 => self.run_with::<11, 5>(rows),
            13 => self.run_with::<13, 6>(rows),
            radix => unreachable!("there is no butterfly of radix {radix}"),
        }
    }

    fn run_with<const RADIX: usize, const HALF: usize>(&self, rows: &mut [Row]) {
        dispatch!(level(), simd => self.butterflies::<_, RADIX, HALF>(simd, rows));
    }

    #[inline(always)]
    fn butterflies<S: Simd, const RADIX: usize, const HALF: usize>(
        &self,
        simd: S,
        rows: &mut [Row],
    ) {
        let (stride, roots) = (self.stride, &self.roots.as_chunks().0[..HALF]);
        if stride == 1 {
            for rows in rows.as_chunks_mut::<RADIX>().0 {
                Legs { simd, rows, stride: 1, twiddles: None }.dft::<RADIX, HALF>(roots);
            }
            return;
        }
        let span = (RADIX - 1) * stride + 1;
        for block in rows.chunks_exact_mut(RADIX * stride) {
            let rows = &mut block[..span];
            Legs { simd, rows, stride, twiddles: None }.dft::<RADIX, HALF>(roots);
            for (before, twiddles) in self.twiddles.chunks_exact(RADIX - 1).enumerate() {
                let rows = &mut block[before + 1..][..span];
                Legs { simd, rows, stride, twiddles: Some(twiddles) }.dft::<RADIX, HALF>(roots);
            }
        }
    }
}

/// The rows of one butterfly.
pub(super) struct Legs<'a, S> {
    pub simd: S,
    pub rows: &'a mut [Row],
    pub stride: usize,
    pub twiddles: Option<&'a [Complex64]>,
}

impl<S: Simd> Legs<'_, S> {
    #[inline(always)]
    fn get(&self, leg: usize) -> f64x8<S> {
        load(self.simd, &self.rows[leg * self.stride])
    }

    #[inline(always)]
    pub fn set(&mut self, leg: usize, value: f64x8<S>) {
        let value = match self.twiddles {
            Some(twiddles) if leg > 0 => times(value, twiddles[leg - 1]),
            _ => value,
        };
        value.store_array(&mut self.rows[leg * self.stride]);
    }

    #[inline(always)]
    fn dft<const RADIX: usize, const HALF: usize>(mut self, roots: &[[Complex64; HALF]]) {
        let first = self.get(0);
        if RADIX == 2 {
            let second = self.get(1);
            self.set(0, first + second);
            self.set(1, first - second);
        } else if RADIX == 4 {
            let (second, third, fourth) = (self.get(1), self.get(2), self.get(3));
            let (even, odd) = (first + third, second + fourth);
            let (difference, turned) = (first - third, times_i(second - fourth));
            self.set(0, even + odd);
            self.set(1, difference - turned);
            self.set(2, even - odd);
            self.set(3, difference + turned);
        } else {
            // Legs `j` and `RADIX - j` have conjugate roots: their sum takes the cosine, and their
            // difference the sine.
            let (mut sums, mut differences, mut total) = ([first; HALF], [first; HALF], first);
            for j in 0..HALF {
                let (a, b) = (self.get(j + 1), self.get(RADIX - 1 - j));
                (sums[j], differences[j]) = (a + b, a - b);
                total += sums[j];
            }
            self.set(0, total);
            for (k, roots) in roots[..HALF].iter().enumerate() {
                let mut even = sums[0].mul_add(roots[0].re, first);
                let mut odd = differences[0] * roots[0].im;
                for j in 1..HALF {
                    even = sums[j].mul_add(roots[j].re, even);
                    odd = differences[j].mul_add(roots[j].im, odd);
                }
                self.set(k + 1, even + times_i(odd));
                self.set(RADIX - 1 - k, even - times_i(odd));
            }
        }
    }
}
