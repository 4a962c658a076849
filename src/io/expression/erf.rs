//! The error function and its complement.

use std::f64::consts::FRAC_2_SQRT_PI;

/// The series serves below this, and the continued fraction above.
const CHANGE: f64 = 1.5;

pub(super) fn erf(x: f64) -> f64 {
    if x.abs() >= CHANGE {
        return (1.0 - erfc(x.abs())).copysign(x);
    }
    // 2 / sqrt(pi) exp(-x^2) times the sum of 2^n x^(2n + 1) / (2n + 1)!!, in which nothing cancels.
    let sum = (1..28).rev().fold(1.0, |sum, n| 1.0 + sum * 2.0 * x * x / f64::from(2 * n + 1));
    FRAC_2_SQRT_PI * (-x * x).exp() * x * sum
}

pub(super) fn erfc(x: f64) -> f64 {
    if x < CHANGE || x.is_nan() {
        return 1.0 - erf(x);
    }
    // Laplace's exp(-x^2) / sqrt(pi) / (x + (1/2) / (x + 1 / (x + (3/2) / (x + ...)))).
    let depth = 10 + (220.0 / (x * x)) as u32;
    let fraction = (1..depth).rev().fold(x, |rest, n| x + f64::from(n) / 2.0 / rest);
    FRAC_2_SQRT_PI / 2.0 * (-x * x).exp() / fraction
}
