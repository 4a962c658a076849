//! The one kernel of the multigrid: a sum of products of shifted arrays.

use crate::kernel::Real;
use crate::kernel::simd::{lanes, vectorised};

/// Cells that are summed side by side.
pub(super) const CHUNK: usize = 64;

pub(super) type Chunk<T> = [T; CHUNK];

/// The layer below, the layer itself and the layer above. One that does not exist is empty.
pub(super) type Around<'a, T> = [&'a [T]; 3];

/// Where a chunk of cells lies in the span.
#[derive(Clone, Copy)]
pub(super) struct Places {
    pub values: usize,
    /// Its own place, or that of another chunk with the same coefficients.
    pub coefficients: usize,
    /// Whether all its cells have the same coefficients, so that one of each need be read.
    pub is_uniform: bool,
}

impl Places {
    #[inline(always)]
    pub fn plain(at: usize) -> Self {
        Self { values: at, coefficients: at, is_uniform: false }
    }
}

/// For each of three layers, where the arrays to be multiplied start in its coefficients and in
/// its values.
#[derive(Clone, Default)]
pub(super) struct Terms([Vec<[usize; 2]>; 3]);

impl Terms {
    pub fn push(&mut self, layer_step: isize, coefficients: usize, values: usize) {
        self.0[(layer_step + 1) as usize].push([coefficients, values]);
    }

    pub fn is_empty(&self) -> bool {
        self.0.iter().all(Vec::is_empty)
    }

    /// The sums for one chunk of cells.
    #[inline(always)]
    pub fn sum<T: Real>(&self, at: Places, coefficients: Around<T>, values: Around<T>) -> Chunk<T> {
        match at.is_uniform {
            true => self.sum_as::<T, true>(at, coefficients, values),
            false => self.sum_as::<T, false>(at, coefficients, values),
        }
    }

    #[inline(always)]
    fn sum_as<T: Real, const IS_UNIFORM: bool>(
        &self,
        at: Places,
        coefficients: Around<T>,
        values: Around<T>,
    ) -> Chunk<T> {
        let mut sums = [T::ZERO; CHUNK];
        for layer in 0..3 {
            if coefficients[layer].is_empty() || values[layer].is_empty() {
                continue;
            }
            for &[coefficient, value] in &self.0[layer] {
                let coefficient = chunk(coefficients[layer], coefficient + at.coefficients);
                let value = chunk(values[layer], value + at.values);
                sums = lanes(|lane| {
                    sums[lane] + coefficient[if IS_UNIFORM { 0 } else { lane }] * value[lane]
                });
            }
        }
        sums
    }
}

#[inline(always)]
pub(super) fn chunk<T>(values: &[T], at: usize) -> &Chunk<T> {
    values[at..].first_chunk().expect("arrays are padded to whole chunks")
}

#[inline(always)]
pub(super) fn chunk_mut<T>(values: &mut [T], at: usize) -> &mut Chunk<T> {
    values[at..].first_chunk_mut().expect("arrays are padded to whole chunks")
}

/// Writes `terms`, summed over a `span` of cells, to `out`.
pub(super) fn write_sums(
    terms: &Terms,
    coefficients: Around<f64>,
    values: Around<f64>,
    out: &mut [f64],
) {
    vectorised(
        #[inline(always)]
        move || {
            for (index, out) in out.as_chunks_mut().0.iter_mut().enumerate() {
                *out = terms.sum(Places::plain(index * CHUNK), coefficients, values);
            }
        },
    );
}
