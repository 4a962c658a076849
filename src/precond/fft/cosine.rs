//! The modes of any uniform chain, each from two outputs of an FFT.

use std::collections::BTreeMap;
use std::f64::consts::PI;

use fearless_simd::prelude::*;
use num_complex::Complex64;

use super::chain::{Chain, End};
use super::lanes::{LANES, Row, load, times, times_i};
use super::transform::Embedding;

/// Two outputs of the FFT, and the modes that are made of them. Each mode is a multiple of their
/// sum plus one of `i` times their difference.
struct Butterfly {
    frequencies: [usize; 2],
    /// If there is only one, the first is the same with no weight.
    modes: [usize; 2],
    of_sum: [f64; 2],
    of_difference: [f64; 2],
}

pub(super) struct Cosine {
    /// Each cell's place in the FFT's input, and its factor.
    cells: Vec<(usize, Complex64)>,
    butterflies: Vec<Butterfly>,
}

impl Cosine {
    pub fn new(chain: &Chain) -> Self {
        let (len, turn, (start, phase)) = (chain.len, Complex64::cis, chain.origin());
        let (cells, modes): (Vec<_>, Vec<_>) = match chain.ends {
            // Makhoul's order (1980) halves the FFT: the even cells, then the odd ones backwards.
            // With signs that alternate, the cosines become the sines in reverse order.
            Some([end @ (End::Sealed | End::FixedOnFace), upper]) if end == upper => {
                let is_sine = end != End::Sealed;
                let cell = |cell: usize| match cell.is_multiple_of(2) {
                    true => (cell / 2, Complex64::ONE),
                    false => {
                        (len - 1 - cell / 2, Complex64::from(if is_sine { -1.0 } else { 1.0 }))
                    }
                };
                let mode = |mode: usize| {
                    let mode = if is_sine { len - 1 - mode } else { mode };
                    ([mode, (len - mode) % len], turn(-PI * mode as f64 / (2 * len) as f64))
                };
                ((0..len).map(cell).collect(), (0..len).map(mode).collect())
            }
            // A cosine is the mean of two exponentials, which are outputs of an FFT over the
            // period.
            _ => {
                let (period, half_turns) = (chain.period(), chain.half_turns());
                let cell = |cell: usize| (cell, turn(-chain.angle(0) * cell as f64));
                let mode = |mode: usize| {
                    let frequencies = [mode, (2 * period - mode - half_turns) % period];
                    (frequencies, turn(phase - chain.angle(mode) * start))
                };
                ((0..len).map(cell).collect(), (0..len).map(mode).collect())
            }
        };
        let mut butterflies = BTreeMap::new();
        for (mode, ([first, second], factor)) in modes.into_iter().enumerate() {
            let factor = if first < second { factor } else { factor.conj() };
            let factor = factor / (2.0 * chain.square_norm(mode)).sqrt();
            let frequencies = [first.min(second), first.max(second)];
            let alone = Butterfly {
                frequencies,
                modes: [mode; 2],
                of_sum: [0.0; 2],
                of_difference: [0.0; 2],
            };
            let own = butterflies.entry(frequencies).or_insert(alone);
            let slot = usize::from(own.modes[1] == mode);
            (own.modes[slot], own.of_sum[slot], own.of_difference[slot]) =
                (mode, factor.re, factor.im);
        }
        Self { cells, butterflies: butterflies.into_values().collect() }
    }

    #[inline(always)]
    fn pad(&self, input: &mut [Row]) {
        if input.len() > self.cells.len() {
            input.fill([0.0; LANES]);
        }
    }
}

impl Embedding for Cosine {
    #[inline(always)]
    fn spread_cells<S: Simd>(&self, simd: S, cells: &[Row], input: &mut [Row]) {
        self.pad(input);
        for (cell, &(place, factor)) in cells.iter().zip(&self.cells) {
            times(load(simd, cell), factor).store_array(&mut input[place]);
        }
    }

    #[inline(always)]
    fn collect_cells<S: Simd>(&self, simd: S, output: &[Row], places: &[usize], cells: &mut [Row]) {
        for (cell, &(place, factor)) in cells.iter_mut().zip(&self.cells) {
            times(load(simd, &output[places[place]]), factor).store_array(cell);
        }
    }

    #[inline(always)]
    fn collect_modes<S: Simd>(&self, simd: S, output: &[Row], places: &[usize], rows: &mut [Row]) {
        for &Butterfly { frequencies: [low, high], modes, of_sum, of_difference } in
            &self.butterflies
        {
            let (a, b) = (load(simd, &output[places[low]]), load(simd, &output[places[high]]));
            let (sum, turned) = (a + b, times_i(a - b));
            turned.mul_add(of_difference[0], sum * of_sum[0]).store_array(&mut rows[modes[0]]);
            turned.mul_add(of_difference[1], sum * of_sum[1]).store_array(&mut rows[modes[1]]);
        }
    }

    #[inline(always)]
    fn spread_modes<S: Simd>(&self, simd: S, rows: &[Row], input: &mut [Row]) {
        self.pad(input);
        for &Butterfly { frequencies: [low, high], modes, of_sum, of_difference } in
            &self.butterflies
        {
            let (a, b) = (load(simd, &rows[modes[0]]), load(simd, &rows[modes[1]]));
            let even = a.mul_add(of_sum[0], b * of_sum[1]);
            let odd = times_i(a.mul_add(of_difference[0], b * of_difference[1]));
            if low == high {
                (even + even).store_array(&mut input[low]);
            } else {
                (even + odd).store_array(&mut input[low]);
                (even - odd).store_array(&mut input[high]);
            }
        }
    }
}
