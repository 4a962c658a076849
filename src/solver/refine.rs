//! Iterative refinement: the one loop that decides whether an answer is right.
//!
//! ```text
//! accurate residual -> judge -> Krylov solve for a correction -> add
//! ```
//!
//! The first correction is the whole solve, and usually the last. From the second on, the solution
//! is kept as `x + low`, so that its residual can fall far below what rounding `x` would leave.

use std::ops::ControlFlow;
use std::time::Instant;

use super::accuracy::{ERROR_OVER_RTOL, Estimate, Gain, Ranges, WORST_AT_FLOOR};
use super::correction::{End, Pause};
use super::equations::Equations;
use super::general::Bound;
use super::measure::measure;
use super::refinable::Refinable;
use super::spectrum::{Least, resistance};
use super::workspace::Workspace;
use super::{Krylov, Precond, Progress, Report, Sample, Status, Tolerance};
use crate::kernel::vector::{fill, tiles, update};
use crate::kernel::{norm, normaliser, sum, sum_of_magnitudes, two_sum};
use crate::krylov::{Failure, Preconditioner, System, Vectors};
use crate::sparse::analysis::Support;

/// A correction aims this far inside the tolerance, so that a fresh residual finds it met.
pub(super) const MARGIN: f64 = 0.25;
/// The corrections that may fail to halve the distance from the tolerance.
const STALLS: usize = 3;
/// The least limit on steps by default. Rounding can keep CG going for many times the unknowns.
const LEAST_LIMIT: usize = 1000;
/// With no error estimate, the largest relative residual that can count as the floor.
const WORST_RESIDUAL_AT_FLOOR: f64 = 1e-5;

pub(crate) type Watcher<'a> = dyn FnMut(&Progress) -> ControlFlow<()> + Send + 'a;
/// From the residuals so far and the one to reach, the steps that are left, if they are too many.
pub(crate) type IsTooSlow<'a> = dyn Fn(&[Sample], f64) -> Option<f64> + Sync + 'a;

/// What a run starts from.
#[derive(Clone, Copy)]
pub(crate) enum Start<'a> {
    /// `x` is zero where it is iterated on. This is the right-hand side there, unless the
    /// workspace's `r` holds it.
    Zero(Option<&'a [f64]>),
    Guess,
}

pub(crate) struct Refinement<'a> {
    pub system: &'a dyn Refinable,
    /// Never `Auto`.
    pub method: Krylov,
    pub inverse: Option<&'a mut dyn Preconditioner>,
    /// Whether `inverse` is the matrix's own, but for rounding.
    pub is_exact: bool,
    /// Whether the matrix that `inverse` was set up for may stand in for the system's.
    pub may_mix: bool,
    /// What is known of the preconditioner, and what of that this run has asked for. It asks for a
    /// measurement only when it needs one, so that its bits do not depend on earlier solves.
    pub known: &'a mut Least,
    pub least: Least,
    /// See [`resistance`](super::spectrum::resistance).
    pub resistance: f64,
    /// How much the rounding of plain products can grow in the solution.
    pub condition: f64,
    pub tolerance: Tolerance,
    /// The norm of `b` that residuals are measured against.
    pub reference: f64,
    pub x: &'a mut [f64],
    pub work: &'a mut Workspace,
    pub watch: &'a mut Watcher<'a>,
    pub is_too_slow: &'a IsTooSlow<'a>,
}

impl Refinement<'_> {
    /// Improves `x`, unless something must be set up first.
    pub fn run(mut self, start: Start) -> Result<Report, Pause> {
        let rtol = self.tolerance.rtol;
        self.work.lanczos.clear();
        self.work.has_low = false;
        self.work.single.take_drift();
        if matches!(self.known, Least::Bounded(_) | Least::Singular) {
            self.least = *self.known;
        }
        // The bound is always needed unless the run may end early, and tells the first correction
        // where to stop.
        let Tolerance { atol, max_iterations, .. } = self.tolerance;
        if self.system.general().is_some() && atol == 0.0 && max_iterations.is_none() {
            match self.measure_spectrum() {
                Some(End::Paused(pause)) => return Err(pause),
                Some(_) => self.least = Least::Inverse(Bound::NONE),
                None => {}
            }
        }
        let mut end = self.first_correction(start);
        if let End::Met(gain) = end
            && let Some(report) = self.confirm(gain)
        {
            return Ok(report);
        }
        let (mut last_excess, mut stalls) = (f64::INFINITY, 0);
        loop {
            if matches!(end, End::Unproven | End::Spent | End::Failed(_)) {
                end = self.measure_spectrum().unwrap_or(end);
            }
            if let End::Paused(pause) = end {
                return Err(pause);
            }
            let ([rounded, residual], scale) = self.fresh_residual();
            let unjudged = |status| Ok(self.report(status, rounded, Estimate::UNKNOWN));
            match end {
                End::Cut(status) => return unjudged(status),
                _ if !residual.is_finite() => return unjudged(Status::Breakdown),
                _ if self.meets_atol(rounded) => return unjudged(Status::Converged),
                _ => {}
            }
            let (rho, estimate) = self.judge(residual, scale);
            // Once `x + low` has the far smaller residual, that of `x` is all rounding.
            let to_floor = if rounded <= rtol { 0.0 } else { residual / (MARGIN * rounded) };
            let excess = to_floor.min(rounded / rtol).max(estimate.excess);
            stalls += usize::from(excess >= last_excess / 2.0 && self.work.has_low);
            let is_indefinite = end == End::Failed(Failure::Indefinite) && self.work.has_low;
            let is_unbounded = self.least == Least::Inverse(Bound::NONE);
            if excess <= 1.0 || stalls == STALLS || is_indefinite || is_unbounded {
                return Ok(self.report(self.status(end, rounded, estimate), rounded, estimate));
            }
            // Two digits show whether the residual of `x` follows that of `x + low`.
            let target = (MARGIN * rtol).max(1e-2 * rounded).min(residual / excess);
            // A grounded row collects what is left in all the others.
            let is_grounded = self.system.general().is_some_and(|it| !it.grounds.is_empty());
            let target = if is_grounded { target / self.x.len() as f64 } else { target };
            (end, last_excess) = (self.later_correction(rho, scale, [residual, target]), excess);
        }
    }

    fn status(&self, end: End, rounded: f64, estimate: Estimate) -> Status {
        let rtol = self.tolerance.rtol;
        let is_bounded = self.system.equations().is_some() && self.least != Least::Singular;
        let has_small_residual = rounded <= WORST_RESIDUAL_AT_FLOOR;
        match end {
            _ if rounded <= rtol && estimate.meets(rtol) => Status::Converged,
            End::Failed(Failure::Indefinite) if !has_small_residual => Status::Indefinite,
            End::Failed(Failure::Stagnation) => Status::Breakdown,
            _ if estimate.of_size <= WORST_AT_FLOOR && (is_bounded || has_small_residual) => {
                Status::RoundingFloor
            }
            End::Failed(Failure::Breakdown) => Status::Breakdown,
            _ => Status::IllConditioned,
        }
    }

    pub(super) fn meets_atol(&self, residual: f64) -> bool {
        self.tolerance.atol > 0.0 && residual <= self.tolerance.atol / self.reference
    }

    fn report(&self, status: Status, relative_residual: f64, estimate: Estimate) -> Report {
        let iterations = self.work.iterations();
        let condition_estimate =
            if self.method == Krylov::Cg { self.work.lanczos.condition() } else { f64::NAN };
        Report {
            status,
            iterations,
            relative_residual,
            error_estimate: estimate.of_spread,
            condition_estimate,
        }
    }

    /// Accepts the first correction on its recurrence's estimate, which spares the accurate
    /// residual and a run of the preconditioner. Rounding must be known not to matter.
    fn confirm(&mut self, gain: Gain) -> Option<Report> {
        let (of_x, rtol) = (self.rounding_gain()?, self.tolerance.rtol);
        self.add_correction();
        let scale = normaliser(self.reference);
        let residual = self.system.plain_residual_norm(self.x, scale, &mut self.work.vectors.r)
            / (scale * self.reference);
        self.work.restate(residual);
        // The recurrence has not seen its own drift, of which even the smooth part is hidden.
        let (drift, equations) = (self.work.single.take_drift(), self.system.equations()?);
        let bound = if drift > 0.0 { drift * resistance(equations, Precond::None) } else { 0.0 };
        let gain = Gain { of_x, bound: gain.bound + bound, ..gain };
        let blurred = (residual + f64::EPSILON) * self.reference;
        let estimate =
            estimate(self.system, &self.work.ranges, gain, (self.x, None), blurred, rtol);
        (residual <= rtol && estimate.meets(rtol))
            .then(|| self.report(Status::Converged, residual, estimate))
    }

    /// The error that plain products can hide, over the largest value, if it is known to be small.
    pub(super) fn rounding_gain(&self) -> Option<f64> {
        let gain = f64::EPSILON * self.condition;
        let is_small = gain <= MARGIN * ERROR_OVER_RTOL * self.tolerance.rtol;
        is_small.then_some(gain)
    }

    /// Returns why the least eigenvalue stays unknown, if it does.
    fn measure_spectrum(&mut self) -> Option<End> {
        let known = self.system.known()?;
        if self.least == Least::Unknown || self.method == Krylov::Cg {
            self.least = *self.known;
        }
        if self.least != Least::Unknown {
            return None;
        }
        let limits =
            (self.iteration_limit().max(10 * self.work.iterations() + 100), self.is_too_slow);
        let (began, inverse) =
            (Instant::now(), self.inverse.as_mut().map(|inverse| &mut **inverse as _));
        let measured = match &known.0.general {
            Some(general) => general
                .measure((known.0, self.method), inverse, &mut self.work.basis, limits)
                .map(Least::Inverse),
            None => {
                measure(known, inverse, self.work, limits).map(|found| Least::Measured(found.least))
            }
        };
        self.work.setup_seconds += began.elapsed().as_secs_f64();
        measured.map(|least| (self.least, *self.known) = (least, least)).err()
    }

    pub(super) fn iteration_limit(&self) -> usize {
        let unknowns = self.system.equations().map_or(self.x.len(), Equations::unknowns);
        self.tolerance.max_iterations.unwrap_or((10 * unknowns).max(LEAST_LIMIT))
    }

    /// Makes the last correction a part of `x`, with the null space and the components that
    /// nothing drives kept at zero.
    fn add_correction(&mut self) {
        let (x, Workspace { low, has_low, sums, .. }) = (&mut *self.x, &mut *self.work);
        if let Some((Equations { components, .. }, null)) = self.system.known() {
            let (floating, is_driven) = (Some(Support::Floating), self.system.is_driven());
            for (rows, _) in components.runs(None).filter(|run| !is_driven[run.1]) {
                fill(&mut x[rows.clone()], 0.0);
                has_low.then(|| fill(&mut low[rows], 0.0));
            }
            if !*has_low {
                components.remove_means(x, sums);
                null.project(components, x, sums);
            } else if components.has(Support::Floating) {
                components.totals(floating, sums, |run| sum(&x[run.clone()]) + sum(&low[run]));
                components.add(floating, low, |at| -sums[at] / components.sizes[at]);
            }
        }
        if *has_low {
            tiles(x.len()).each((x, &mut **low), |_, (x, low)| {
                x.iter_mut().zip(low).for_each(|(x, low)| (*x, *low) = two_sum(*x, *low));
            });
        }
    }

    /// Leaves in `r` the residual of `x + low`, times the scale that it returns. Also returns the
    /// relative norms of the residuals of `x` and of `x + low`.
    fn fresh_residual(&mut self) -> ([f64; 2], f64) {
        self.add_correction();
        let (matrix, Vectors { r, z, .. }) = (self.system.operator(true), &mut self.work.vectors);
        self.system.residual(self.x, r, z);
        if let Some((equations, null)) = self.system.known() {
            equations.remove_rounded_sources(r, self.reference, &mut self.work.sums);
            null.project(&equations.components, r, &mut self.work.sums);
        }
        let norm_of =
            |r: &[f64]| self.system.callers_norm(&mut &r[..], matrix.comm().norm(norm(r)));
        let mut norms = [norm_of(r); 2];
        if self.work.has_low {
            matrix.apply(&self.work.low, z);
            update(r, z, |r, product| r - product);
            norms[1] = norm_of(r);
        }
        // With a norm near 1, no square overflows or flushes, whatever the units.
        let scale = normaliser(if norms[1] > 0.0 { norms[1] } else { self.reference });
        update(r, z, move |r, _| scale * r);
        self.work.restate(norms[0] / self.reference);
        (norms.map(|norm| norm / self.reference), scale)
    }

    /// Estimates the error from a fresh residual. Leaves `z = M r`, and returns `r . z` too.
    fn judge(&mut self, mut residual: f64, scale: f64) -> (f64, Estimate) {
        if self.system.equations().is_some_and(|equations| !equations.scales.is_empty()) {
            residual = norm(&self.work.vectors.r) / (scale * self.reference);
        }
        let rho = self.precondition();
        let Some(equations) = self.system.equations().filter(|_| self.least != Least::Singular)
        else {
            return (rho, Estimate::UNKNOWN);
        };
        let Workspace { vectors, ranges, lanczos, modes, low, has_low, .. } = &mut *self.work;
        let is_sound =
            rho >= 0.0 && equations.comm().sum(sum_of_magnitudes(&vectors.z)).is_finite();
        if !is_sound {
            return (rho, Estimate::UNBOUNDED);
        }
        let r = &mut [&*vectors.r, &*vectors.z];
        ranges.measure_step(&equations.components, self.x, (r, residual * self.reference * scale));
        let gain = self.least.gain((self.system, r), lanczos, self.resistance);
        let gain = Gain { modes, scale, ..gain };
        let (x, rtol) = ((&*self.x, has_low.then_some(&**low)), self.tolerance.rtol);
        (rho, estimate(self.system, ranges, gain, x, residual * self.reference, rtol))
    }
}

/// The error of the field and of the flows, from `ranges` and the norm of the `residual`.
pub(super) fn estimate(
    system: &dyn Refinable,
    ranges: &Ranges,
    gain: Gain,
    (x, low): (&[f64], Option<&[f64]>),
    residual: f64,
    rtol: f64,
) -> Estimate {
    let Some(equations) = system.equations() else { return Estimate::UNKNOWN };
    let field = ranges.estimate(system.is_driven(), gain, rtol);
    field.with_flows(
        residual * (equations.unknowns() as f64).sqrt(),
        system.throughput(x, low),
        rtol,
    )
}
