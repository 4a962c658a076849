//! Butterflies of a large prime radix `p`, as a cyclic correlation (Rader 1968).
//!
//! With a generator `g` of the integers modulo `p`, and `w = root(1, p)`,
//! `X[g^r] = x[0] + sum over q of x[g^q] w^(g^(q + r))`, which two FFTs give.

use fearless_simd::dispatch;
use fearless_simd::prelude::*;
use num_complex::Complex64;

use super::fourier::{Fft, radices};
use super::lanes::{CACHED_ROWS, LANES, Row, load, times};
use super::radix::{LARGEST_RADIX, Legs, Stage, root};
use crate::kernel::simd::level;

pub(super) struct Rader {
    fft: Fft,
    /// `g^q` for `q` in `0..p - 1`.
    powers: Vec<usize>,
    /// The inverse DFT of `w^(g^q)`.
    kernel: Vec<Complex64>,
}

/// `p - 1` if its factors are small, and otherwise a quick length at which nothing wraps round.
fn correlation_len(prime: usize) -> usize {
    if radices(prime - 1).all(|radix| radix <= LARGEST_RADIX) {
        return prime - 1;
    }
    let least = 2 * prime - 3;
    let padded = |odd: usize| odd * least.div_ceil(odd).next_power_of_two();
    [3, 5, 7, 9, 15, 25].into_iter().map(padded).fold(padded(1), usize::min)
}

impl Rader {
    pub fn new(prime: usize) -> Self {
        let powers_of = |base: usize| {
            let next = |power: &usize| Some(power * base % prime).filter(|&power| power != 1);
            std::iter::successors(Some(1), next).collect::<Vec<_>>()
        };
        let powers = (2..prime).map(powers_of).find(|powers| powers.len() == prime - 1);
        let powers = powers.expect("a prime has a generator");
        let (fft, im) = (Fft::new(correlation_len(prime)), LANES / 2);
        let mut rows = vec![[0.0; LANES]; fft.len()];
        for (row, &power) in rows.iter_mut().zip(powers.iter().cycle()) {
            Complex64 { re: row[0], im: row[im] } = root(power, prime) / fft.len() as f64;
        }
        fft.run(&mut rows, &mut []);
        let reversed = (0..fft.len()).map(|k| rows[fft.places[(fft.len() - k) % fft.len()]]);
        let kernel = reversed.map(|row| Complex64::new(row[0], row[im])).collect();
        Self { fft, powers, kernel }
    }

    /// See [`Fft::passes`].
    pub fn passes(prime: usize) -> f64 {
        let len = correlation_len(prime);
        1.0 + (2.0 + 2.0 * Fft::passes(len)) * len as f64 / prime as f64
    }

    pub fn spare(&self) -> usize {
        2 * self.fft.len() * self.together()
    }

    /// The butterflies that share a call of the FFT.
    fn together(&self) -> usize {
        (CACHED_ROWS / 2 / self.fft.len()).max(1)
    }

    pub fn run(&self, stage: &Stage, rows: &mut [Row], spare: &mut [Row]) {
        dispatch!(level(), simd => self.butterflies(simd, stage, rows, spare));
    }

    #[inline(always)]
    fn butterflies<S: Simd>(&self, simd: S, stage: &Stage, rows: &mut [Row], spare: &mut [Row]) {
        let (len, stride, places) = (self.fft.len(), stage.stride, &self.fft.places[..]);
        let (count, together) = (rows.len() / stage.radix, self.together());
        let start =
            |butterfly: usize| butterfly / stride * stride * stage.radix + butterfly % stride;
        for first in (0..count).step_by(together) {
            let used = together.min(count - first) * len;
            let (inputs, products) = spare[..2 * used].split_at_mut(used);
            for (butterfly, input) in (first..).zip(inputs.chunks_exact_mut(len)) {
                let legs = &rows[start(butterfly)..];
                for (row, power) in input.iter_mut().zip(&self.powers) {
                    *row = legs[power * stride];
                }
                input[self.powers.len()..].fill([0.0; LANES]);
            }
            self.fft.run(inputs, &mut []);
            let pairs = inputs.chunks_exact(len).zip(products.chunks_exact_mut(len));
            for (butterfly, (spectrum, product)) in (first..).zip(pairs) {
                for ((row, &place), &factor) in product.iter_mut().zip(places).zip(&self.kernel) {
                    times(load(simd, &spectrum[place]), factor).store_array(row);
                }
                // A term at frequency zero reaches every output.
                let head = &mut rows[start(butterfly)];
                (load(simd, &product[0]) + load(simd, head)).store_array(&mut product[0]);
                (load(simd, &spectrum[0]) + load(simd, head)).store_array(head);
            }
            self.fft.run(products, &mut []);
            for (butterfly, output) in (first..).zip(products.chunks_exact(len)) {
                let (rows, twiddles) =
                    (&mut rows[start(butterfly)..], stage.twiddles(butterfly % stride));
                let mut legs = Legs { simd, rows, stride, twiddles };
                for (&power, &place) in self.powers.iter().zip(places) {
                    legs.set(power, load(simd, &output[place]));
                }
            }
        }
    }
}
