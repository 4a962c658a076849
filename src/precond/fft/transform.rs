//! The transform between the cells along an axis and its modes. The way back is the transpose.

use fearless_simd::{Simd, dispatch};

use super::chain::{Chain, End};
use super::cosine::Cosine;
use super::dense::Dense;
use super::fourier::Fft;
use super::lanes::{CACHED_ROWS, Row};
use super::sine::Sine;
use crate::kernel::simd::level;

#[derive(Clone, Copy)]
pub(super) enum Direction {
    Forward,
    Backward,
}

/// The steps on either side of an FFT that make it a chain's transform, for one group. Frequency
/// `k` is `output[places[k]]`.
pub(super) trait Embedding {
    fn spread_cells<S: Simd>(&self, simd: S, cells: &[Row], input: &mut [Row]);
    fn collect_modes<S: Simd>(&self, simd: S, output: &[Row], places: &[usize], modes: &mut [Row]);
    /// The transpose of `collect_modes`.
    fn spread_modes<S: Simd>(&self, simd: S, modes: &[Row], input: &mut [Row]);
    /// The transpose of `spread_cells`.
    fn collect_cells<S: Simd>(&self, simd: S, output: &[Row], places: &[usize], cells: &mut [Row]);
}

pub(super) enum Transform {
    Sine(Fast<Sine>),
    Cosine(Fast<Cosine>),
    Dense(Dense),
}

impl Transform {
    pub fn of_chain(chain: &Chain) -> Self {
        let (len, fft) = (chain.len, Fft::new(chain.fft_len()));
        if chain.ends == Some([End::FixedBeyond; 2]) {
            Self::Sine(Fast { len, embedding: Sine::new(fft.len()), fft })
        } else {
            Self::Cosine(Fast { len, embedding: Cosine::new(chain), fft })
        }
    }

    /// The spare rows that it needs.
    pub fn spare(&self) -> usize {
        match self {
            Self::Sine(fast) => fast.spare(),
            Self::Cosine(fast) => fast.spare(),
            Self::Dense(dense) => dense.spare(),
        }
    }

    /// Transforms each group of `batch`.
    pub fn run(&self, direction: Direction, batch: &mut [Row], spare: &mut [Row]) {
        match self {
            Self::Sine(fast) => dispatch!(level(), simd => fast.run(simd, direction, batch, spare)),
            Self::Cosine(fast) => {
                dispatch!(level(), simd => fast.run(simd, direction, batch, spare))
            }
            Self::Dense(dense) => {
                dispatch!(level(), simd => dense.run(simd, direction, batch, spare))
            }
        }
    }
}

/// A transform of `len` cells by an FFT.
pub(super) struct Fast<E> {
    len: usize,
    embedding: E,
    fft: Fft,
}

impl<E: Embedding> Fast<E> {
    /// The groups that share a call of the FFT.
    fn together(&self) -> usize {
        (CACHED_ROWS / 2 / self.fft.len()).max(1)
    }

    fn spare(&self) -> usize {
        self.together() * self.fft.len() + self.fft.spare()
    }

    #[inline(always)]
    fn run<S: Simd>(&self, simd: S, direction: Direction, batch: &mut [Row], spare: &mut [Row]) {
        let Self { len, ref embedding, ref fft } = *self;
        for groups in batch.chunks_mut(self.together() * len) {
            let (rows, spare) = spare.split_at_mut(groups.len() / len * fft.len());
            for (group, input) in groups.chunks_exact(len).zip(rows.chunks_exact_mut(fft.len())) {
                match direction {
                    Direction::Forward => embedding.spread_cells(simd, group, input),
                    Direction::Backward => embedding.spread_modes(simd, group, input),
                }
            }
            fft.run(rows, spare);
            for (group, output) in groups.chunks_exact_mut(len).zip(rows.chunks_exact(fft.len())) {
                match direction {
                    Direction::Forward => embedding.collect_modes(simd, output, &fft.places, group),
                    Direction::Backward => {
                        embedding.collect_cells(simd, output, &fft.places, group)
                    }
                }
            }
        }
    }
}
