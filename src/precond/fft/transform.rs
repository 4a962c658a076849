//! The orthogonal transform to a chain's modes, by a complex FFT.
//!
//! Every kind of chain has the same three steps: spread the cells over the FFT's input, transform,
//! and combine two outputs for each mode. The way back is the transpose of each.

use std::collections::BTreeMap;
use std::f64::consts::PI;
use std::sync::Arc;

use fearless_simd::{Simd, dispatch};
use num_complex::Complex64;
use rustfft::{Fft, FftPlanner};

use super::batch::{Batch, Columns, LINES, Rows, times_i};
use super::chain::{Chain, End};
use crate::kernel::Buffer;
use crate::kernel::simd::level;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Direction {
    Forward,
    Backward,
}

/// Two outputs of the FFT, and the modes that are made of them. Each mode is a multiple of their
/// sum plus one of `i` times their difference.
struct Butterfly {
    places: [usize; 2],
    /// If there is only one, the first is the same with no weight.
    modes: [usize; 2],
    of_sum: [f64; 2],
    of_difference: [f64; 2],
}

pub(super) struct Transform {
    fft: Arc<dyn Fft<f64>>,
    /// Each cell's place in the FFT's input, and its factor.
    cells: Vec<(usize, Complex64)>,
    butterflies: Vec<Butterfly>,
}

pub(super) struct Scratch {
    lines: Buffer<f64>,
    fft: Buffer<Complex64>,
    /// Pads the last batch of rows.
    spare: Vec<f64>,
}

impl Scratch {
    pub fn new(transforms: &[Transform]) -> Self {
        let most = |need: fn(&Transform) -> usize| transforms.iter().map(need).max().unwrap_or(0);
        Self {
            lines: Buffer::zeros(LINES * most(|own| own.fft.len())),
            fft: Buffer::zeros(most(|own| own.fft.get_inplace_scratch_len())),
            spare: vec![0.0; LINES * transforms[0].cells.len()],
        }
    }
}

impl Transform {
    pub fn new(chain: &Chain) -> Self {
        let (len, turn, (start, phase)) = (chain.len, Complex64::cis, chain.origin());
        let (size, cells, modes): (usize, Vec<_>, Vec<_>) = match chain.ends {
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
                (len, (0..len).map(cell).collect(), (0..len).map(mode).collect())
            }
            // A cosine is the mean of two exponentials, which are outputs of an FFT over the
            // period.
            _ => {
                let (period, half_turns) = (chain.period(), chain.half_turns());
                let cell = |cell: usize| (cell, turn(-chain.angle(0) * cell as f64));
                let mode = |mode: usize| {
                    let places = [mode, (2 * period - mode - half_turns) % period];
                    (places, turn(phase - chain.angle(mode) * start))
                };
                (period, (0..len).map(cell).collect(), (0..len).map(mode).collect())
            }
        };
        let mut butterflies = BTreeMap::new();
        for (mode, ([first, second], factor)) in modes.into_iter().enumerate() {
            let factor = if first < second { factor } else { factor.conj() };
            let factor = factor / (2.0 * chain.square_norm(mode)).sqrt();
            let places = [first.min(second), first.max(second)];
            let alone =
                Butterfly { places, modes: [mode; 2], of_sum: [0.0; 2], of_difference: [0.0; 2] };
            let own = butterflies.entry(places).or_insert(alone);
            let slot = usize::from(own.modes[1] == mode);
            (own.modes[slot], own.of_sum[slot], own.of_difference[slot]) =
                (mode, factor.re, factor.im);
        }
        let fft = FftPlanner::new().plan_fft_forward(size);
        Self { fft, cells, butterflies: butterflies.into_values().collect() }
    }

    /// Transforms each line of `values`.
    pub fn rows(&self, direction: Direction, values: &mut [f64], scratch: &mut Scratch) {
        let (len, Scratch { lines, fft, spare }) = (self.cells.len(), scratch);
        for batch in values.chunks_mut(LINES * len) {
            let (count, spare) = (batch.len() / len, &mut spare[batch.len()..]);
            spare.fill(0.0);
            dispatch!(level(), simd => {
                let rows = Rows::<_, 1, LINES>::new(simd, [batch, spare], len);
                self.apply(simd, direction, (rows, count), lines, fft);
            });
        }
    }

    /// Transforms each column of a layer.
    pub fn columns(&self, direction: Direction, layer: &mut [f64], scratch: &mut Scratch) {
        let (width, Scratch { lines, fft, .. }) = (layer.len() / self.cells.len(), scratch);
        for first in (0..width).step_by(LINES) {
            let count = LINES.min(width - first);
            dispatch!(level(), simd => {
                let columns = Columns { simd, values: &mut layer[first..], width, count };
                self.apply(simd, direction, (columns, count), lines, fft);
            });
        }
    }

    /// Transforms the first `count` lines of `batch`, by way of `lines`.
    #[inline(always)]
    fn apply<S: Simd>(
        &self,
        simd: S,
        direction: Direction,
        (mut batch, count): (impl Batch<S>, usize),
        lines: &mut [f64],
        scratch: &mut [Complex64],
    ) {
        let size = self.fft.len();
        if size > self.cells.len() {
            lines.fill(0.0);
        }
        match direction {
            Direction::Forward => self.spread_cells(&batch, pairs(simd, lines, size)),
            Direction::Backward => self.spread_modes(&batch, pairs(simd, lines, size)),
        }
        let used = &mut bytemuck::cast_slice_mut(lines)[..count.div_ceil(2) * size];
        self.fft.process_with_scratch(used, scratch);
        match direction {
            Direction::Forward => self.collect_modes(pairs(simd, lines, size), &mut batch),
            Direction::Backward => self.collect_cells(pairs(simd, lines, size), &mut batch),
        }
    }

    #[inline(always)]
    fn spread_cells<S: Simd>(&self, batch: &impl Batch<S>, mut input: impl Batch<S>) {
        for (cell, &(place, factor)) in self.cells.iter().enumerate() {
            let values = batch.get(cell);
            input.set(place, values * factor.re + times_i(values) * factor.im);
        }
    }

    #[inline(always)]
    fn collect_cells<S: Simd>(&self, output: impl Batch<S>, batch: &mut impl Batch<S>) {
        for (cell, &(place, factor)) in self.cells.iter().enumerate() {
            let values = output.get(place);
            batch.set(cell, values * factor.re + times_i(values) * factor.im);
        }
    }

    #[inline(always)]
    fn collect_modes<S: Simd>(&self, output: impl Batch<S>, batch: &mut impl Batch<S>) {
        for Butterfly { places, modes, of_sum, of_difference } in &self.butterflies {
            let (a, b) = (output.get(places[0]), output.get(places[1]));
            let (sum, turned) = (a + b, times_i(a - b));
            batch.set(modes[0], sum * of_sum[0] + turned * of_difference[0]);
            batch.set(modes[1], sum * of_sum[1] + turned * of_difference[1]);
        }
    }

    #[inline(always)]
    fn spread_modes<S: Simd>(&self, batch: &impl Batch<S>, mut input: impl Batch<S>) {
        for Butterfly { places, modes, of_sum, of_difference } in &self.butterflies {
            let (a, b) = (batch.get(modes[0]), batch.get(modes[1]));
            let even = a * of_sum[0] + b * of_sum[1];
            let odd = times_i(a * of_difference[0] + b * of_difference[1]);
            if places[0] == places[1] {
                input.set(places[0], even + even);
            } else {
                input.set(places[0], even + odd);
                input.set(places[1], even - odd);
            }
        }
    }
}

/// The FFT's complex lines of `size`.
#[inline(always)]
fn pairs<S: Simd>(simd: S, lines: &mut [f64], size: usize) -> impl Batch<S> {
    Rows::<S, 2, { LINES / 2 }>::new(simd, [lines, &mut []], size)
}
