//! The orthogonal transform to a chain's modes, by a complex FFT.
//!
//! The transform is real, so one complex FFT takes two lines at once, as its real and imaginary
//! parts. Every kind of chain has the same three steps: spread the cells over the FFT's input,
//! transform, and combine two outputs for each mode. The way back is the transpose of each.

use std::f64::consts::PI;
use std::sync::Arc;

use rustfft::num_complex::Complex64;
use rustfft::{Fft, FftPlanner};

use super::chain::{Chain, End};
use crate::kernel::simd::vectorised;

/// Pairs of lines that are transformed together. Of columns, that is a cache line of each row.
const BATCH: usize = 4;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Direction {
    Forward,
    Backward,
}

/// A place in the FFT's input or output, and a factor.
type Tap = (usize, Complex64);

pub(super) struct Transform {
    fft: Arc<dyn Fft<f64>>,
    cells: Vec<[Tap; 1]>,
    modes: Vec<[Tap; 2]>,
}

pub(super) struct Scratch {
    lines: Vec<Complex64>,
    fft: Vec<Complex64>,
}

impl Scratch {
    pub fn new(transforms: &[Transform]) -> Self {
        let room = |need: fn(&dyn Fft<f64>) -> usize| {
            vec![Complex64::ZERO; transforms.iter().map(|own| need(&*own.fft)).max().unwrap_or(0)]
        };
        Self {
            lines: room(|fft| BATCH * fft.len()),
            fft: room(|fft| fft.get_inplace_scratch_len()),
        }
    }
}

impl Transform {
    pub fn new(chain: &Chain) -> Self {
        let (len, turn, (start, phase)) = (chain.len, Complex64::cis, chain.origin());
        let (size, cells, modes): (usize, Vec<_>, Vec<_>) = match chain.ends {
            // Makhoul's order (1980) halves the FFT: the even cells, then the odd ones backwards. With
            // signs that alternate, the cosines become the sines in reverse order.
            Some([end @ (End::Sealed | End::FixedOnFace), upper]) if end == upper => {
                let (is_sine, place) = (end != End::Sealed, |cell: usize| {
                    if cell.is_multiple_of(2) { cell / 2 } else { len - 1 - cell / 2 }
                });
                let cell = |cell: usize| {
                    [(
                        place(cell),
                        Complex64::from(if is_sine && cell % 2 == 1 { -1.0 } else { 1.0 }),
                    )]
                };
                let mode = |mode: usize| {
                    let mode = if is_sine { len - 1 - mode } else { mode };
                    let factor = turn(-PI * mode as f64 / (2 * len) as f64);
                    [(mode, factor), ((len - mode) % len, factor.conj())]
                };
                (len, (0..len).map(cell).collect(), (0..len).map(mode).collect())
            }
            // A cosine is the mean of two exponentials, which are outputs of an FFT over the period.
            _ => {
                let (period, half_turns) = (chain.period(), chain.half_turns());
                let cell = |cell: usize| [(cell, turn(-chain.angle(0) * cell as f64))];
                let mode = |mode: usize| {
                    let factor = turn(phase - chain.angle(mode) * start);
                    [(mode, factor), ((2 * period - mode - half_turns) % period, factor.conj())]
                };
                (period, (0..len).map(cell).collect(), (0..len).map(mode).collect())
            }
        };
        // A mode that is constant or alternates has twice the usual square norm, except on a ring.
        let normalised = |(mode, taps): (usize, [Tap; 2])| {
            let is_flat = (2 * mode + chain.half_turns()).is_multiple_of(chain.period());
            let doubled = if is_flat && chain.ends.is_some() { 2.0 } else { 1.0 };
            let length =
                if chain.ends.is_some() { chain.period() as f64 / 2.0 } else { len as f64 };
            taps.map(|(place, factor)| (place, factor / (2.0 * doubled * length).sqrt()))
        };
        Self {
            fft: FftPlanner::new().plan_fft_forward(size),
            cells,
            modes: modes.into_iter().enumerate().map(normalised).collect(),
        }
    }

    /// Transforms each line of `values`.
    pub fn rows(&self, direction: Direction, values: &mut [f64], scratch: &mut Scratch) {
        let len = self.cells.len();
        let mut batches = values.chunks_exact_mut(2 * BATCH * len);
        for batch in &mut batches {
            self.apply::<BATCH>(direction, batch, scratch, |at, pair| {
                [2 * pair * len + at, (2 * pair + 1) * len + at]
            });
        }
        for pair in batches.into_remainder().chunks_mut(2 * len) {
            let second = pair.len() - len;
            self.apply::<1>(direction, pair, scratch, |at, _| [at, at + second]);
        }
    }

    /// Transforms each column of a layer.
    pub fn columns(&self, direction: Direction, layer: &mut [f64], scratch: &mut Scratch) {
        let width = layer.len() / self.cells.len();
        for first in (0..width).step_by(2 * BATCH) {
            // Past the last column, that one is transformed again.
            let columns: [usize; 2 * BATCH] =
                std::array::from_fn(|column| (first + column).min(width - 1));
            self.apply::<BATCH>(direction, layer, scratch, |at, pair| {
                [at * width + columns[2 * pair], at * width + columns[2 * pair + 1]]
            });
        }
    }

    /// Transforms `N` pairs of lines. `index(place, pair)` says where both lines' values lie.
    #[inline(always)]
    fn apply<const N: usize>(
        &self,
        direction: Direction,
        values: &mut [f64],
        scratch: &mut Scratch,
        index: impl Fn(usize, usize) -> [usize; 2] + Copy,
    ) {
        let lines = &mut scratch.lines[..N * self.fft.len()];
        lines.fill(Complex64::ZERO);
        match direction {
            Direction::Forward => spread::<N, 1>(&self.cells, values, index, lines),
            Direction::Backward => spread::<N, 2>(&self.modes, values, index, lines),
        }
        self.fft.process_with_scratch(lines, &mut scratch.fft);
        match direction {
            Direction::Forward => collect::<N, 2>(&self.modes, values, index, lines),
            Direction::Backward => collect::<N, 1>(&self.cells, values, index, lines),
        }
    }
}

fn spread<const N: usize, const TAPS: usize>(
    table: &[[Tap; TAPS]],
    values: &[f64],
    index: impl Fn(usize, usize) -> [usize; 2],
    lines: &mut [Complex64],
) {
    vectorised(
        #[inline(always)]
        move || {
            let size = lines.len() / N;
            for (at, taps) in table.iter().enumerate() {
                for pair in 0..N {
                    let [real, imaginary] = index(at, pair);
                    let value = Complex64::new(values[real], values[imaginary]);
                    for (place, factor) in taps {
                        lines[pair * size + place] += factor * value;
                    }
                }
            }
        },
    );
}

fn collect<const N: usize, const TAPS: usize>(
    table: &[[Tap; TAPS]],
    values: &mut [f64],
    index: impl Fn(usize, usize) -> [usize; 2],
    lines: &[Complex64],
) {
    vectorised(
        #[inline(always)]
        move || {
            let size = lines.len() / N;
            for (at, taps) in table.iter().enumerate() {
                for pair in 0..N {
                    let term = |(place, factor): Tap| factor * lines[pair * size + place];
                    let (value, [real, imaginary]) = (
                        taps[1..].iter().fold(term(taps[0]), |sum, &tap| sum + term(tap)),
                        index(at, pair),
                    );
                    (values[imaginary], values[real]) = (value.im, value.re);
                }
            }
        },
    );
}
