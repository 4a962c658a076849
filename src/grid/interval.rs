//! Interval arithmetic (Moore 1966): bounds on a function, and on its gradient, over a block.
//!
//! Bounds are not rounded outwards. Callers keep further from a block's edges than rounding reaches.

use std::ops::{Add, Mul, Neg, Sub};

/// The numbers from `low` to `high`, neither of which is NaN.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Interval {
    pub low: f64,
    pub high: f64,
}

impl Interval {
    pub const ZERO: Self = Self { low: 0.0, high: 0.0 };
    pub const ALL: Self = Self { low: f64::NEG_INFINITY, high: f64::INFINITY };

    /// From the lesser to the greater, or everything if either is NaN.
    #[inline]
    pub fn between(a: f64, b: f64) -> Self {
        if a <= b {
            Self { low: a, high: b }
        } else if b < a {
            Self { low: b, high: a }
        } else {
            Self::ALL
        }
    }

    #[inline]
    pub fn point(value: f64) -> Self {
        Self::between(value, value)
    }

    #[inline]
    pub fn hull(self, other: Self) -> Self {
        Self { low: self.low.min(other.low), high: self.high.max(other.high) }
    }

    #[inline]
    pub fn contains(self, value: f64) -> bool {
        self.low <= value && value <= self.high
    }

    pub fn width(self) -> f64 {
        self.high - self.low
    }

    pub fn middle(self) -> f64 {
        self.at(0.5)
    }

    /// The number that lies `share` of the way up.
    pub fn at(self, share: f64) -> f64 {
        self.low + share * self.width()
    }

    /// The image under a function that only rises or only falls.
    #[inline]
    pub fn map(self, monotone: impl Fn(f64) -> f64) -> Self {
        Self::between(monotone(self.low), monotone(self.high))
    }

    #[inline]
    pub fn abs(self) -> Self {
        let ends = self.map(f64::abs);
        if self.contains(0.0) { Self { low: 0.0, ..ends } } else { ends }
    }
}

impl Add for Interval {
    type Output = Self;

    #[inline]
    fn add(self, other: Self) -> Self {
        Self::between(self.low + other.low, self.high + other.high)
    }
}

impl Neg for Interval {
    type Output = Self;

    #[inline]
    fn neg(self) -> Self {
        Self { low: -self.high, high: -self.low }
    }
}

impl Sub for Interval {
    type Output = Self;

    #[inline]
    fn sub(self, other: Self) -> Self {
        self + -other
    }
}

/// Zero times infinity is zero, since an infinite bound stands for finite values.
impl Mul for Interval {
    type Output = Self;

    #[inline]
    fn mul(self, other: Self) -> Self {
        let times = |a: f64| other.map(|b| if a == 0.0 || b == 0.0 { 0.0 } else { a * b });
        times(self.low).hull(times(self.high))
    }
}
