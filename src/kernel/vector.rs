//! Updates and scans of vectors. Those with `tile` in their name work on one block, serially.

use std::ops::Range;

use super::blocks::{self, Blocks, WORTH_SHARING};
use super::reduce::add_lanes;
use super::simd::{lanes, vectorised};
use super::{Real, prefetch};

/// Rows that a fused kernel works through at a time, so that its second step finds them in L1.
pub(crate) const TILE: usize = 512;

/// Room for one tile, on a cache line.
#[repr(align(64))]
pub(crate) struct Tile(pub [f64; TILE]);

pub(crate) fn tiles(len: usize) -> Blocks {
    Blocks::new(len, TILE, 2)
}

/// `y[i] = update(y[i], x[i])`
#[inline]
pub(crate) fn update_tile<Y: Copy, X: Copy>(y: &mut [Y], x: &[X], update: impl Fn(Y, X) -> Y) {
    vectorised(
        #[inline(always)]
        move || y.iter_mut().zip(x).for_each(|(y, &x)| *y = update(*y, x)),
    );
}

/// `y[i] = update(y[i], x[i])`
pub(crate) fn update<T: Real>(y: &mut [T], x: &[T], update: impl Fn(T, T) -> T + Sync + Copy) {
    blocks::each(y.len(), y, |range, y| update_tile(y, &x[range], update));
}

/// `y += a x` for two sets of `(y, a, x)`, in one loop that keeps all four streams in flight.
/// Returns the sum of the squares of the second `y`.
pub(crate) fn add_scaled_pair(
    first: (&mut [f64], f64, &[f64]),
    second: (&mut [f64], f64, &[f64]),
) -> f64 {
    let ((y, y_rest), a, (x, x_rest)) =
        (first.0.as_chunks_mut::<8>(), first.1, first.2.as_chunks::<8>());
    let ((v, v_rest), b, (u, u_rest)) =
        (second.0.as_chunks_mut::<8>(), second.1, second.2.as_chunks::<8>());
    let squares = vectorised(
        #[inline(always)]
        move || {
            let mut squares = [0.0; 8];
            for ((y, x), (v, u)) in y.iter_mut().zip(x).zip(v.iter_mut().zip(u)) {
                for stream in [&*y, x, v, u] {
                    prefetch::ahead_of(stream);
                }
                let updated: [f64; 8] = lanes(|lane| v[lane] + b * u[lane]);
                (*y, *v) = (lanes(|lane| y[lane] + a * x[lane]), updated);
                squares = lanes(|lane| squares[lane] + updated[lane] * updated[lane]);
            }
            squares
        },
    );
    y_rest.iter_mut().zip(x_rest).for_each(|(y, x)| *y += a * x);
    v_rest.iter_mut().zip(u_rest).for_each(|(v, u)| *v += b * u);
    add_lanes(squares) + v_rest.iter().map(|v| v * v).sum::<f64>()
}

pub(crate) fn fill<T: Real>(x: &mut [T], value: T) {
    blocks::each(x.len(), x, |_, x| x.fill(value));
}

/// The largest size in `x`; a NaN counts as larger than any.
pub(crate) fn largest_magnitude_f32(x: &[f32]) -> f32 {
    let of_tile = |range: Range<usize>, ()| {
        vectorised(
            #[inline(always)]
            || x[range].iter().fold(0, |most, value| value.abs().to_bits().max(most)),
        )
    };
    f32::from_bits(Blocks::new(x.len(), WORTH_SHARING / 2, 1).reduce((), of_tile, u32::max))
}

/// The least and the greatest of some values, passing over NaN.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Extremes {
    pub min: f64,
    pub max: f64,
}

impl Extremes {
    pub const NONE: Self = Self { min: f64::INFINITY, max: f64::NEG_INFINITY };

    pub fn of(x: &[f64]) -> Self {
        tiles(x.len()).reduce((), |range: Range<usize>, ()| Self::of_tile(&x[range]), Self::merge)
    }

    pub fn of_tile(x: &[f64]) -> Self {
        let (chunks, rest) = x.as_chunks::<8>();
        let rest = rest.iter().fold(Self::NONE, |all, &value| all.with(value));
        if chunks.is_empty() {
            return rest;
        }
        let [min, max] = vectorised(
            #[inline(always)]
            || {
                let (mut min, mut max) = ([f64::INFINITY; 8], [f64::NEG_INFINITY; 8]);
                for chunk in chunks {
                    prefetch::ahead_of(chunk);
                    min =
                        lanes(|lane| if chunk[lane] < min[lane] { chunk[lane] } else { min[lane] });
                    max =
                        lanes(|lane| if chunk[lane] > max[lane] { chunk[lane] } else { max[lane] });
                }
                [min, max]
            },
        );
        let ranges = min.into_iter().zip(max).map(|(min, max)| Self { min, max });
        ranges.fold(rest, Self::merge)
    }

    /// The extremes of the values above zero.
    pub fn of_positive(x: &[f64]) -> Self {
        let all = Self::of_tile(x);
        if all.min > 0.0 {
            return all;
        }
        let least =
            |least: f64, &value: &f64| if value > 0.0 && value < least { value } else { least };
        if all.max > 0.0 { Self { min: x.iter().fold(all.max, least), ..all } } else { Self::NONE }
    }

    #[inline(always)]
    pub fn with(self, value: f64) -> Self {
        self.merge(Self { min: value, max: value })
    }

    #[inline(always)]
    pub fn merge(self, other: Self) -> Self {
        let min = if other.min < self.min { other.min } else { self.min };
        let max = if other.max > self.max { other.max } else { self.max };
        Self { min, max }
    }

    pub fn largest_magnitude(self) -> f64 {
        self.max.max(-self.min).max(0.0)
    }
}
