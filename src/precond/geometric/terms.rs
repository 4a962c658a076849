//! The one kernel of the multigrid: a sum of products of shifted arrays.

use smallvec::SmallVec;

use crate::kernel::Real;
use crate::kernel::simd::{lanes, vectorised};

/// Cells that are summed side by side.
pub(super) const CHUNK: usize = 64;

pub(super) type Chunk<T> = [T; CHUNK];

/// The layer below, the layer itself and the layer above. One that does not exist is empty.
pub(super) type Around<'a, T> = [&'a [T]; 3];

/// Which chunk of the span is meant.
#[derive(Clone, Copy)]
pub(super) struct Places {
    pub values: usize,
    /// The same one, or another with the same coefficients.
    pub coefficients: usize,
    /// Whether all its cells have the same coefficients, so that one of each need be read.
    pub is_uniform: bool,
}

impl Places {
    #[inline(always)]
    pub fn plain(chunk: usize) -> Self {
        Self { values: chunk, coefficients: chunk, is_uniform: false }
    }
}

/// Which of three layers each product is taken in, and where its two arrays start in that layer's
/// coefficients and values.
#[derive(Clone, Default)]
pub(super) struct Terms(Vec<[usize; 3]>);

/// The arrays themselves, so that a loop over chunks has next to no index to work out.
pub(super) struct Products<'a, T>(SmallVec<[[&'a [Chunk<T>]; 2]; 27]>);

impl Terms {
    pub fn push(&mut self, layer_step: isize, coefficients: usize, values: usize) {
        self.0.push([(layer_step + 1) as usize, coefficients, values]);
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

impl<'a, T: Real> Products<'a, T> {
    #[inline(always)]
    pub fn new() -> Self {
        Self(SmallVec::new())
    }

    /// Adds `terms`. `values(layer, start)` gives the values from there on, if that layer exists.
    #[inline(always)]
    pub fn bind(
        &mut self,
        terms: &Terms,
        coefficients: Around<'a, T>,
        values: impl Fn(usize, usize) -> Option<&'a [T]>,
    ) -> &[[&'a [Chunk<T>]; 2]] {
        for &[layer, coefficient, value] in &terms.0 {
            if let (Some(coefficients), Some(values)) =
                (from(coefficients)(layer, coefficient), values(layer, value))
            {
                self.0.push([chunks(coefficients), chunks(values)]);
            }
        }
        &self.0
    }
}

/// Finds arrays in `layers`; see [`Products::bind`].
#[inline(always)]
pub(super) fn from<'a, T>(layers: Around<'a, T>) -> impl Fn(usize, usize) -> Option<&'a [T]> {
    #[inline(always)]
    move |layer, start| layers[layer].get(start..).filter(|values| !values.is_empty())
}

/// The sums of `products` for one chunk of cells, with each value taken as `value(lane, it)`.
#[inline(always)]
pub(super) fn sum_with<T: Real>(
    products: &[[&[Chunk<T>]; 2]],
    at: Places,
    value: impl Fn(usize, T) -> T,
) -> Chunk<T> {
    let mut sums = [T::ZERO; CHUNK];
    if at.is_uniform {
        for [coefficients, values] in products {
            let (coefficient, values) = (coefficients[at.coefficients][0], &values[at.values]);
            sums = lanes(|lane| sums[lane] + coefficient * value(lane, values[lane]));
        }
    } else {
        for [coefficients, values] in products {
            let (coefficients, values) = (&coefficients[at.coefficients], &values[at.values]);
            sums = lanes(|lane| sums[lane] + coefficients[lane] * value(lane, values[lane]));
        }
    }
    sums
}

#[inline(always)]
pub(super) fn sum<T: Real>(products: &[[&[Chunk<T>]; 2]], at: Places) -> Chunk<T> {
    sum_with(products, at, |_, value| value)
}

#[inline(always)]
pub(super) fn chunks<T>(values: &[T]) -> &[Chunk<T>] {
    values.as_chunks().0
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
    let mut products = Products::new();
    let products = products.bind(terms, coefficients, from(values));
    vectorised(
        #[inline(always)]
        move || {
            for (chunk, out) in out.as_chunks_mut().0.iter_mut().enumerate() {
                *out = sum(products, Places::plain(chunk));
            }
        },
    );
}
