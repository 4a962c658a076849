//! The two precisions in which a preconditioner can work.

use std::ops::{Add, AddAssign, Div, Mul, Neg, Sub};

use bytemuck::Pod;

pub(crate) trait Real:
    Pod
    + Send
    + Sync
    + Add<Output = Self>
    + AddAssign
    + Sub<Output = Self>
    + Mul<Output = Self>
    + Div<Output = Self>
    + Neg<Output = Self>
{
    const ZERO: Self;
    const NAME: &str;
    /// Finite, with room to spare.
    const LARGE: f64;

    fn narrow(value: f64) -> Self;
    fn widen(self) -> f64;
}

impl Real for f32 {
    const ZERO: Self = 0.0;
    const NAME: &str = "f32";
    const LARGE: f64 = 1e30;

    #[inline(always)]
    fn narrow(value: f64) -> Self {
        value as f32
    }

    #[inline(always)]
    fn widen(self) -> f64 {
        self.into()
    }
}

impl Real for f64 {
    const ZERO: Self = 0.0;
    const NAME: &str = "f64";
    const LARGE: f64 = 1e300;

    #[inline(always)]
    fn narrow(value: f64) -> Self {
        value
    }

    #[inline(always)]
    fn widen(self) -> f64 {
        self
    }
}

/// The power of two that brings `value` into `1..2`. Scaling by it rounds nothing.
pub(crate) fn normaliser(value: f64) -> f64 {
    2f64.powi(-(value.log2().floor().clamp(-1000.0, 1000.0) as i32))
}

/// What a vector holds for each row: one number, or one for each of several right-hand sides.
pub(crate) trait Lanes<T: Real>: Pod + Send + Sync {
    const COUNT: usize;

    fn from_fn(value: impl Fn(usize) -> T) -> Self;
    fn lane(self, lane: usize) -> T;

    #[inline(always)]
    fn zip(self, other: Self, combine: impl Fn(T, T) -> T) -> Self {
        Self::from_fn(|lane| combine(self.lane(lane), other.lane(lane)))
    }
}

impl<T: Real> Lanes<T> for T {
    const COUNT: usize = 1;

    #[inline(always)]
    fn from_fn(value: impl Fn(usize) -> T) -> Self {
        value(0)
    }

    #[inline(always)]
    fn lane(self, _: usize) -> T {
        self
    }
}

impl<T: Real> Lanes<T> for [T; 8] {
    const COUNT: usize = 8;

    #[inline(always)]
    fn from_fn(value: impl Fn(usize) -> T) -> Self {
        super::simd::lanes(value)
    }

    #[inline(always)]
    fn lane(self, lane: usize) -> T {
        self[lane]
    }
}
