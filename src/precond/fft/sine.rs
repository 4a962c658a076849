//! The sine transform of type I by an FFT of half its period (Cooley, Lewis and Welch 1970).
//!
//! For cells `x[1..n]` and modes `S[m] = sum of x[j] sin(pi j m / n)`, let `Y` be the DFT of
//! `y[j] = sin(pi j / n) (x[j] + x[n - j]) + (x[j] - x[n - j]) / 2`. Then `S[2 k] = -Im Y[k]` and
//! `S[2 k + 1] = S[2 k - 1] + Re Y[k]`. The way back is the transpose, whose running sum goes from
//! the high modes to the low, and so loses nothing on a smooth solution.

use std::f64::consts::PI;

use fearless_simd::f64x8;
use fearless_simd::prelude::*;

use super::lanes::{LANES, Row, load, times_i};
use super::transform::Embedding;

pub(super) struct Sine {
    /// The factors of the sum and of the difference, for `j` in `1..=n / 2`.
    of_sums: Vec<f64>,
    of_difference: f64,
}

impl Sine {
    pub fn new(n: usize) -> Self {
        let scale = (0.5 / n as f64).sqrt();
        let of_sums = (1..=n / 2).map(|j| scale * (PI * j as f64 / n as f64).sin()).collect();
        Self { of_sums, of_difference: scale / 2.0 }
    }

    /// `y[j]` and `y[n - j]` from `x[j]` and `x[n - j]`. It is its own transpose.
    #[inline(always)]
    fn fold<S: Simd>(&self, of_sum: f64, a: f64x8<S>, b: f64x8<S>) -> [f64x8<S>; 2] {
        let (even, odd) = ((a + b) * of_sum, (a - b) * self.of_difference);
        [even + odd, even - odd]
    }
}

impl Embedding for Sine {
    #[inline(always)]
    fn spread_cells<S: Simd>(&self, simd: S, cells: &[Row], input: &mut [Row]) {
        let n = input.len();
        input[0] = [0.0; LANES];
        for (j, &of_sum) in (1..).zip(&self.of_sums) {
            let [a, b] =
                self.fold(of_sum, load(simd, &cells[j - 1]), load(simd, &cells[n - j - 1]));
            a.store_array(&mut input[j]);
            b.store_array(&mut input[n - j]);
        }
    }

    #[inline(always)]
    fn collect_cells<S: Simd>(&self, simd: S, output: &[Row], places: &[usize], cells: &mut [Row]) {
        let n = places.len();
        for (j, &of_sum) in (1..).zip(&self.of_sums) {
            let (a, b) = (load(simd, &output[places[j]]), load(simd, &output[places[n - j]]));
            let [a, b] = self.fold(of_sum, a, b);
            a.store_array(&mut cells[j - 1]);
            b.store_array(&mut cells[n - j - 1]);
        }
    }

    #[inline(always)]
    fn collect_modes<S: Simd>(&self, simd: S, output: &[Row], places: &[usize], modes: &mut [Row]) {
        let (n, mut running) = (places.len(), load(simd, &output[0]));
        running.store_array(&mut modes[0]);
        for k in 1..n.div_ceil(2) {
            let (a, b) = (load(simd, &output[places[k]]), load(simd, &output[places[n - k]]));
            times_i(a - b).store_array(&mut modes[2 * k - 1]);
            running += a + b;
            if let Some(odd) = modes.get_mut(2 * k) {
                running.store_array(odd);
            }
        }
    }

    #[inline(always)]
    fn spread_modes<S: Simd>(&self, simd: S, modes: &[Row], input: &mut [Row]) {
        let (n, mut running) = (input.len(), f64x8::splat(simd, 0.0));
        input[n / 2] = [0.0; LANES];
        for k in (1..n.div_ceil(2)).rev() {
            if let Some(odd) = modes.get(2 * k) {
                running += load(simd, odd);
            }
            let turned = times_i(load(simd, &modes[2 * k - 1]));
            (running + turned).store_array(&mut input[k]);
            (running - turned).store_array(&mut input[n - k]);
        }
        (running + load(simd, &modes[0])).store_array(&mut input[0]);
    }
}
