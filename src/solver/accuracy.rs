//! The error estimate, and the floor that rounding sets under it.
//!
//! The error is `A^-1 r = (M A)^-1 z`, for the preconditioned residual `z = M r`. It is estimated
//! on each component as `max |z| / mu`, where `mu` is the least eigenvalue of `M A`; see
//! [`spectrum`](super::spectrum) for how that is known, and for what is added where it is not.

use std::ops::Range;

use crate::kernel::dot;
use crate::kernel::simd::lanes;
use crate::kernel::vector::Extremes;
use crate::krylov::Residuals;
use crate::sparse::analysis::Components;

/// The error that is allowed, over `rtol` times the spread. A residual of `rtol` leaves about
/// this much in a well-preconditioned system, so that there the test costs no steps.
pub(super) const ERROR_OVER_RTOL: f64 = 100.0;
/// The error that is always allowed, over the largest value: a few tens of roundings.
const FLOOR: f64 = 32.0 * f64::EPSILON;
/// The most error, over the largest value, in a solution at the floor that still counts as one.
pub(super) const WORST_AT_FLOOR: f64 = 1e-3;
/// The error that is allowed in a flow, over `rtol` times the throughput. It is three times the
/// field's, because the bound that it is held against is rigorous.
const FLOW_ERROR_OVER_RTOL: f64 = 300.0;
/// No flow is asked for more closely than this, since a flow is a sum of rounded terms.
const FLOW_FLOOR: f64 = 1e-9;

/// The ranges of `x`, `z` and `r` on each component.
#[derive(Default)]
pub(super) struct Ranges {
    /// `-min x`, `max x` and `max |z|`, so that all are found by taking maxima.
    components: Vec<[f64; 3]>,
    /// The squared norm of `r`.
    squares: Vec<f64>,
}

/// How `z` and `r` become an error.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Gain<'a> {
    pub of_z: f64,
    pub of_r: f64,
    /// A further error, over the largest value.
    pub of_x: f64,
    /// A further error, on every component.
    pub bound: f64,
    /// Each component's error in its constant mode; or empty.
    pub modes: &'a [f64],
    /// `z`, `r`, `bound` and `modes` are this many times their true size.
    pub scale: f64,
}

impl Gain<'_> {
    pub const NONE: Self =
        Self { of_z: 0.0, of_r: 0.0, of_x: 0.0, bound: 0.0, modes: &[], scale: 1.0 };
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Estimate {
    /// The error over what is allowed, on the worst component. At most 1 passes.
    pub excess: f64,
    /// The error over the spread, the rounding of `x` included.
    pub of_spread: f64,
    /// The error over the largest value, on the worst component.
    pub of_size: f64,
}

impl Estimate {
    pub const UNKNOWN: Self = Self { excess: 0.0, of_spread: f64::NAN, of_size: 0.0 };
    pub const UNBOUNDED: Self =
        Self { excess: f64::INFINITY, of_spread: f64::INFINITY, of_size: f64::INFINITY };

    /// Whether it is within the tolerance, the rounding of `x` included.
    pub fn meets(self, rtol: f64) -> bool {
        self.excess <= 1.0 && (self.of_spread.is_nan() || self.of_spread <= ERROR_OVER_RTOL * rtol)
    }

    /// Adds the flows. By the maximum principle, none is off by more than the residual's 1-norm.
    pub fn with_flows(self, residual: f64, throughput: f64, rtol: f64) -> Self {
        let error = if residual == 0.0 { 0.0 } else { residual / throughput };
        let excess = error / (FLOW_ERROR_OVER_RTOL * rtol).max(FLOW_FLOOR);
        Self { excess: self.excess.max(excess), of_size: self.of_size.max(error), ..self }
    }
}

impl Ranges {
    /// Takes the residual for rounding.
    pub fn measure(&mut self, components: &Components, x: &[f64], z: &[f64]) {
        self.measure_with(components, x, |rows, _| Extremes::of(&z[rows]).largest_magnitude());
    }

    /// [`Ranges::measure`] after one step from zero.
    pub fn measure_first(&mut self, components: &Components, x: &[f64]) {
        self.measure_with(components, x, |_, x| x.largest_magnitude());
    }

    /// [`Ranges::measure`] with the residual too, whose norm is `norm`.
    pub fn measure_step(
        &mut self,
        components: &Components,
        x: &[f64],
        (vectors, norm): (&mut dyn Residuals, f64),
    ) {
        let is_whole = components.count() == 1;
        match is_whole.then(|| vectors.largest_z()).flatten() {
            Some(largest) => self.measure_with(components, x, |_, _| largest),
            None => self.measure(components, x, vectors.z()),
        }
        if is_whole {
            return self.squares.fill(norm * norm);
        }
        let r = vectors.r();
        components.totals(None, &mut self.squares, |run| dot(&r[run.clone()], &r[run]));
    }

    fn measure_with(
        &mut self,
        components: &Components,
        x: &[f64],
        largest_z: impl Fn(Range<usize>, Extremes) -> f64 + Sync,
    ) {
        let of_run = |rows: Range<usize>| {
            let x = Extremes::of(&x[rows.clone()]);
            [-x.min, x.max, largest_z(rows, x)]
        };
        let merge = |a: [f64; 3], b: [f64; 3]| lanes(|at| a[at].max(b[at]));
        components.reduce(None, (&mut self.components, [f64::NEG_INFINITY; 3]), of_run, merge);
        components.comm.combine(self.components.as_flattened_mut(), f64::max);
        self.squares.clear();
        self.squares.resize(components.count(), 0.0);
    }

    /// Judges each component that `is_driven` against its own spread. The others are exactly zero.
    pub fn estimate(&self, is_driven: &[bool], gain: Gain, rtol: f64) -> Estimate {
        let (allowed, mut whole, mut largest_error) =
            (ERROR_OVER_RTOL * rtol, Extremes::NONE, 0.0_f64);
        let mut worst = Estimate { excess: 0.0, of_spread: 0.0, of_size: 0.0 };
        for (at, &[least, max, z]) in
            self.components.iter().enumerate().filter(|(at, _)| is_driven[*at])
        {
            let range = Extremes { min: -least, max };
            let (spread, size) = (max + least, range.largest_magnitude());
            let hidden =
                if self.squares[at] == 0.0 { 0.0 } else { gain.of_r * self.squares[at].sqrt() };
            let mode = gain.modes.get(at).map_or(0.0, |mode| mode.abs());
            let error =
                (gain.of_z * z + hidden + gain.bound + mode) / gain.scale + gain.of_x * size;
            if !(error.is_finite() && size.is_finite()) {
                return Estimate::UNBOUNDED;
            }
            let over = |scale: f64| if error == 0.0 { 0.0 } else { error / scale };
            worst.excess = worst.excess.max(over(allowed * spread + FLOOR * size));
            worst.of_spread = worst.of_spread.max(over(spread + (FLOOR / allowed).min(1.0) * size));
            worst.of_size = worst.of_size.max(over(size));
            (whole, largest_error) = (whole.merge(range), largest_error.max(error));
        }
        let (spread, size) = (whole.max - whole.min, whole.largest_magnitude());
        let error = largest_error + f64::EPSILON / 2.0 * size;
        // A spread that is all error is that of a constant solution.
        let is_constant = spread <= (4.0 * error).min(4.0 * FLOOR * size);
        let of_whole = error / if is_constant { size.max(f64::MIN_POSITIVE) } else { spread };
        Estimate { of_spread: worst.of_spread.max(of_whole), ..worst }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const PLAIN: Gain = Gain { of_z: 10.0, ..Gain::NONE };

    fn ranges(components: &[[f64; 3]]) -> Ranges {
        let squares = vec![0.0; components.len()];
        Ranges {
            components: components.iter().map(|&[min, max, z]| [-min, max, z]).collect(),
            squares,
        }
    }

    #[test]
    fn a_small_component_is_judged_against_its_own_spread() {
        let both = ranges(&[[0.0, 1.0, 1e-9], [1e-6, 3e-6, 1e-11]]);
        let estimate = both.estimate(&[true; 2], PLAIN, 1e-8);
        assert!(
            (estimate.of_spread / 5e-5 - 1.0).abs() < 1e-6
                && (estimate.excess / 50.0 - 1.0).abs() < 1e-6
        );
        assert!((both.estimate(&[true, false], PLAIN, 1e-8).excess / 0.01 - 1.0).abs() < 1e-6);
    }

    #[test]
    fn a_high_level_leaves_the_spread_only_its_rounding() {
        let estimate = ranges(&[[1e12, 1e12 + 1.0, 0.0]]).estimate(&[true], PLAIN, 1e-8);
        assert!(estimate.excess == 0.0 && (1e-4..2e-4).contains(&estimate.of_spread));
    }

    #[test]
    fn a_constant_is_judged_against_its_size_and_its_mode_counts() {
        let constant = ranges(&[[5.0, 5.0, 0.0]]);
        assert!(constant.estimate(&[true], PLAIN, 1e-8).of_spread <= f64::EPSILON);
        let estimate =
            constant.estimate(&[true], Gain { modes: &[-1.0], scale: 2.0, ..PLAIN }, 1e-8);
        assert!(estimate.excess > 1.0 && estimate.of_size == 0.1);
    }
}
