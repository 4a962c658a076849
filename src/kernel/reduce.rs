//! Pairwise reductions over vectorised leaves.

use std::ops::Range;

use super::blocks::Blocks;
use super::simd::{lanes, vectorised};

/// Whether the compiler that made this build has algebraic float operations for the leaves.
pub const ALGEBRAIC: bool = cfg!(algebraic);

/// Independent accumulators in a leaf: four registers of AVX-512.
const LANES: usize = 32;
/// Values in a leaf. Each lane adds 16 in order, which bounds what a leaf can round away.
const LEAF: usize = 16 * LANES;

#[cfg(algebraic)]
mod leaf_arithmetic {
    pub const ADD: fn(f64, f64) -> f64 = f64::algebraic_add;
    pub const SUBTRACT: fn(f64, f64) -> f64 = f64::algebraic_sub;
    pub const MULTIPLY: fn(f64, f64) -> f64 = f64::algebraic_mul;
}

#[cfg(not(algebraic))]
mod leaf_arithmetic {
    pub const ADD: fn(f64, f64) -> f64 = std::ops::Add::add;
    pub const SUBTRACT: fn(f64, f64) -> f64 = std::ops::Sub::sub;
    pub const MULTIPLY: fn(f64, f64) -> f64 = std::ops::Mul::mul;
}

use leaf_arithmetic::{ADD, MULTIPLY, SUBTRACT};

/// The sum of `x`.
pub fn sum(x: &[f64]) -> f64 {
    tree::<false>(x, x, |a, _| a)
}

/// The 1-norm of `x`, in strict arithmetic. Tests for overflow and NaN use this, since algebraic
/// operations promise nothing about either.
pub(crate) fn sum_of_magnitudes(x: &[f64]) -> f64 {
    tree::<true>(x, x, |a, _| a.abs())
}

/// The dot product of `x` and `y`.
///
/// # Panics
/// If their lengths differ.
pub fn dot(x: &[f64], y: &[f64]) -> f64 {
    tree::<false>(x, y, product)
}

/// The dot product of `x` and `y`, with only the leaves summed in their own type.
pub(crate) fn dot_f32(x: &[f32], y: &[f32]) -> f64 {
    let leaf = |range: Range<usize>, ()| dot_tile_f32(&x[range.clone()], &y[range]);
    Blocks::new(x.len(), 8 * LEAF, 1).sum((), leaf)
}

/// [`dot_f32`] on one thread, all as one leaf.
pub(crate) fn dot_tile_f32(x: &[f32], y: &[f32]) -> f64 {
    let ((x, x_rest), (y, y_rest)) = (x.as_chunks::<LANES>(), y.as_chunks::<LANES>());
    let sums: [f64; 8] = vectorised(
        #[inline(always)]
        || {
            let mut sums = [0.0; LANES];
            for (x, y) in x.iter().zip(y) {
                sums = lanes(|lane| sums[lane] + x[lane] * y[lane]);
            }
            lanes(|at| ((sums[at] + sums[at + 16]) + (sums[at + 8] + sums[at + 24])).into())
        },
    );
    add_lanes(sums) + x_rest.iter().zip(y_rest).map(|(a, b)| f64::from(a * b)).sum::<f64>()
}

/// A function of its own, because a pointer to one would be called and not inlined.
#[inline(always)]
fn product(a: f64, b: f64) -> f64 {
    MULTIPLY(a, b)
}

/// The sum of `(x[i] - y[i])^2`.
///
/// # Panics
/// If their lengths differ.
pub fn sum_squared_differences(x: &[f64], y: &[f64]) -> f64 {
    tree::<false>(x, y, |a, b| MULTIPLY(SUBTRACT(a, b), SUBTRACT(a, b)))
}

/// The Euclidean norm of `x`, also where its squares would overflow or flush to zero.
pub fn norm(x: &[f64]) -> f64 {
    let of_leaf = |range: Range<usize>, ()| {
        let x = &x[range];
        [sum_of_magnitudes(x), dot(x, x)]
    };
    let [size, squares] =
        Blocks::new(x.len(), LEAF, 1).reduce((), of_leaf, |a, b| [a[0] + b[0], a[1] + b[1]]);
    if (1e-130..1e150).contains(&size) {
        return squares.sqrt();
    }
    if size == 0.0 {
        return size;
    }
    let scale = 2f64.powi(if size < 1.0 { 600 } else { -600 });
    tree::<true>(x, x, |a, _| (a * scale) * (a * scale)).sqrt() / scale
}

fn tree<const IS_STRICT: bool>(x: &[f64], y: &[f64], term: impl Fn(f64, f64) -> f64 + Sync) -> f64 {
    assert_eq!(x.len(), y.len(), "the vectors' lengths differ");
    let leaf = |range: Range<usize>, ()| leaf::<IS_STRICT>(&x[range.clone()], &y[range], &term);
    Blocks::new(x.len(), LEAF, 1).sum((), leaf)
}

/// Never inlined, because two copies of an algebraic loop may round differently.
#[inline(never)]
fn leaf<const IS_STRICT: bool>(x: &[f64], y: &[f64], term: &impl Fn(f64, f64) -> f64) -> f64 {
    let add = |a: f64, b: f64| if IS_STRICT { a + b } else { ADD(a, b) };
    let ((x, x_rest), (y, y_rest)) = (x.as_chunks::<LANES>(), y.as_chunks::<LANES>());
    let rest = x_rest.iter().zip(y_rest).fold(0.0, |sum, (&a, &b)| add(sum, term(a, b)));
    if x.is_empty() {
        return rest;
    }
    let sums: [f64; 8] = vectorised(
        #[inline(always)]
        || {
            let mut sums = [0.0; LANES];
            for (x, y) in x.iter().zip(y) {
                sums = lanes(|lane| add(sums[lane], term(x[lane], y[lane])));
            }
            lanes(|lane| (sums[lane] + sums[lane + 16]) + (sums[lane + 8] + sums[lane + 24]))
        },
    );
    add_lanes(sums) + rest
}

/// Call this outside a vectorised loop's function. Inside, the compiler narrows the whole loop to
/// the width of the last addition.
#[inline(always)]
pub(super) fn add_lanes(sums: [f64; 8]) -> f64 {
    ((sums[0] + sums[4]) + (sums[2] + sums[6])) + ((sums[1] + sums[5]) + (sums[3] + sums[7]))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::kernel::simd::at_each_level;

    #[test]
    fn reductions_are_exact_on_integers_at_awkward_sizes() {
        at_each_level(|| {
            let mut random = fastrand::Rng::with_seed(1);
            for len in [0, 1, 31, 32, 33, 511, 513, 1025, 16_385, 100_003] {
                let mut draw = || (0..len).map(|_| random.i64(-1000..1000)).collect::<Vec<_>>();
                let (a, b) = (draw(), draw());
                let exact = |term: fn(i64, i64) -> i64| {
                    a.iter().zip(&b).map(|(&a, &b)| term(a, b)).sum::<i64>() as f64
                };
                let [x, y] = [&a, &b].map(|v| v.iter().map(|&v| v as f64).collect::<Vec<_>>());
                assert_eq!(sum(&x), exact(|a, _| a));
                assert_eq!(dot(&x, &y), exact(|a, b| a * b));
                assert_eq!(sum_squared_differences(&x, &y), exact(|a, b| (a - b) * (a - b)));
                assert_eq!(norm(&x), exact(|a, _| a * a).sqrt());
            }
        });
    }

    #[test]
    fn the_build_has_algebraic_operations_when_it_is_meant_to() {
        assert!(ALGEBRAIC || std::env::var_os("EXPECT_ALGEBRAIC").is_none());
    }

    #[test]
    fn a_huge_first_value_does_not_swallow_the_rest() {
        let mut x = vec![1.0; 1_000_000];
        x[0] = 1e16;
        at_each_level(|| assert!(((sum(&x) - 1e16) - 999_999.0).abs() <= 32.0));
    }

    #[test]
    fn norms_neither_overflow_nor_flush() {
        for scale in [1e300, 1e160, 1e-160, 1e-300] {
            let found = norm(&vec![3.0 * scale; 10_000]);
            assert!((found / (300.0 * scale) - 1.0).abs() < 1e-14, "{found}");
        }
        assert!(norm(&[1.0, f64::NAN]).is_nan());
        assert_eq!(norm(&[0.0; 5]), 0.0);
    }
}
