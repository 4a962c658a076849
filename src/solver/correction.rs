//! One correction: a Krylov solve that ends when its own figures say that the tolerance is met.
//!
//! Those figures affect only the time. A fresh residual has the last word.

use std::ops::ControlFlow::{self, Break, Continue};

use super::accuracy::Gain;
use super::deflation::Deflated;
use super::general::minimise;
use super::mixed::{Mixed, can_mix};
use super::refine::{MARGIN, Refinement, Start, estimate};
use super::spectrum::{Least, USEFUL_BOUND};
use super::workspace::Workspace;
use super::{Krylov, Progress, Sample, Status};
use crate::kernel::vector::{fill, tiles, update, update_tile};
use crate::kernel::{dot, normaliser};
use crate::krylov::{Double, Failure, Precondition, Preconditioner, Step, Vectors, cg};
use crate::sparse::analysis::Support;

/// `rho` is a squared norm, so a recurrence that has cut it by this has used up its digits.
const SPENT: f64 = 1e-30;
/// A residual that has grown by this has none left either. With null vectors that are not known,
/// any large growth is the part of `b` that has no solution.
const DIVERGED: f64 = 1e16;
/// A guess whose relative residual is above this is worse than none.
const WILD_GUESS: f64 = 1e12;

/// Why a correction ended.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum End {
    /// The tolerance is met, by this gain on the ranges that were last measured.
    Met(Gain<'static>),
    /// It is met unless a mode is hidden, and the bound on those is too poor.
    Unproven,
    MetAtol,
    /// It went as far as its starting residual can be trusted.
    Spent,
    Failed(Failure),
    /// The whole solve ends, with this status.
    Cut(Status),
    Paused(Pause),
}

/// What must be set up before a solve goes on.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Pause {
    /// A better preconditioner: this many steps seem to be left.
    TooSlow(f64),
    /// The null space: the workspace's `z` is nearly a null vector.
    Singular,
}

/// What a run starts from, and so the precision of CG's vectors.
#[derive(Clone, Copy, PartialEq)]
enum First<'a> {
    /// The workspace's `r` and `z`, with this dot product.
    Double(f64),
    /// The right-hand side, or else the workspace's `r`.
    Single(Option<&'a [f64]>),
}

impl Refinement<'_> {
    /// Solves in `x` itself, with plain products.
    pub(super) fn first_correction(&mut self, start: Start) -> End {
        let (scale, rtol) = (normaliser(self.reference), self.tolerance.rtol);
        let has_weak_component =
            self.system.equations().is_some_and(|all| all.components.has(Support::Weak));
        let has_null_vectors = self.system.known().is_some_and(|known| !known.1.0.is_empty());
        let is_direct =
            self.is_exact && !has_weak_component && !has_null_vectors && self.iteration_limit() > 0;
        let (is_mixed, mut rhs) = (self.is_mixed(), None);
        let (comm, r) = (self.system.operator(false).comm(), &mut *self.work.vectors.r);
        let norm = match start {
            Start::Zero(b) if is_direct => return self.solve_directly(b, None),
            Start::Zero(b @ Some(_)) if is_mixed => {
                rhs = b;
                scale * self.reference
            }
            Start::Zero(b) => {
                let squares = tiles(r.len()).sum(&mut *r, |rows, r| {
                    match b {
                        Some(b) => update_tile(r, &b[rows], move |_, b| scale * b),
                        None => r.iter_mut().for_each(|r| *r *= scale),
                    }
                    dot(r, r)
                });
                self.system.callers_norm(&mut &r[..], comm.sum(squares).sqrt())
            }
            Start::Guess => self.system.plain_residual(self.x, scale, r),
        };
        let mut residual = norm / (scale * self.reference);
        if residual.is_nan() || residual > WILD_GUESS {
            self.system.clear(self.x);
            residual = self.system.plain_residual(self.x, scale, &mut self.work.vectors.r)
                / (scale * self.reference);
        }
        self.work.restate(residual);
        if self.meets_atol(residual) {
            End::MetAtol
        } else if residual <= rtol || has_weak_component && matches!(start, Start::Guess) {
            // The rounding in a plain residual would pass for a weakly held component's mode.
            End::Spent
        } else if is_direct {
            self.solve_directly(None, Some((scale, residual)))
        } else {
            let first =
                if is_mixed { First::Single(rhs) } else { First::Double(self.precondition()) };
            self.iterate(first, scale, [residual, rtol])
        }
    }

    fn is_mixed(&mut self) -> bool {
        self.may_mix
            && self.method == Krylov::Cg
            && self.system.known().is_some_and(|(equations, null)| can_mix(equations, null))
            && self.inverse.as_mut().is_some_and(|it| it.single_precision().is_some())
    }

    /// With an exact inverse, CG's first step has length 1 and needs none of its vectors. A guess
    /// comes with the scale and the relative norm of its residual.
    fn solve_directly(&mut self, b: Option<&[f64]>, guess: Option<(f64, f64)>) -> End {
        let (Some(inverse), Some(equations)) = (&mut self.inverse, self.system.equations()) else {
            return End::Spent;
        };
        let Vectors { r, z, .. } = &mut self.work.vectors;
        let scale = guess.map_or(1.0, |guess| guess.0);
        if let Some(b) = b {
            inverse.apply(b, self.x);
            self.work.ranges.measure_first(&equations.components, self.x);
        } else {
            inverse.apply(r, z);
            update(self.x, z, move |x, z| x + z * (1.0 / scale));
            self.work.ranges.measure(&equations.components, self.x, z);
        }
        let before = guess.map_or(1.0, |guess| guess.1);
        self.work.restate(before);
        let Workspace { history, began, .. } = &mut *self.work;
        history.push(Sample {
            seconds: began.elapsed().as_secs_f64(),
            relative_residual: f64::EPSILON * before,
        });
        match (self.watch)(&Progress::of(history, self.x)) {
            Break(()) => End::Cut(Status::Stopped),
            // All the error is rounding, in proportion to the step.
            Continue(()) => {
                End::Met(Gain { of_z: self.rounding_gain().unwrap_or(0.0), scale, ..Gain::NONE })
            }
        }
    }

    /// Solves in `low`, with accurate products, from the `z` that was judged.
    pub(super) fn later_correction(&mut self, rho: f64, scale: f64, residuals: [f64; 2]) -> End {
        if !std::mem::replace(&mut self.work.has_low, true) {
            fill(&mut self.work.low, 0.0);
        }
        let end = self.iterate(First::Double(rho), scale, residuals);
        let has_gained =
            self.work.history.last().is_some_and(|last| last.relative_residual <= residuals[0]);
        if matches!(end, End::Failed(_)) && !has_gained {
            fill(&mut self.work.low, 0.0);
        }
        end
    }

    /// Takes the constant modes out of `r`, writes `z = M r`, and returns `r . z`. Only CG
    /// starts from that; for the other methods `M` is left out.
    pub(super) fn precondition(&mut self) -> f64 {
        let (equations, Workspace { vectors, sums, modes, .. }) =
            (self.system.equations(), &mut *self.work);
        modes.clear();
        if let Some(equations) = equations.filter(|all| all.components.has(Support::Weak)) {
            equations.deflation.project_residual(&equations.components, &mut vectors.r, modes);
        }
        let inverse = self.inverse.as_mut().filter(|_| self.method == Krylov::Cg);
        let inverse = inverse.map(|inverse| &mut **inverse as _);
        Deflated::new(self.system.known(), inverse, sums).apply(&mut vectors.r, &mut vectors.z)
    }

    /// Runs the method from a residual of relative norm `first`, which is held `scale` times. The
    /// error is looked at from `target` down.
    fn iterate(&mut self, from: First, scale: f64, [first, mut target]: [f64; 2]) -> End {
        let (system, limit, is_confirmed) =
            (self.system, self.iteration_limit(), self.rounding_gain().is_some());
        let (atol, rtol) = (self.tolerance.atol / self.reference, self.tolerance.rtol);
        let Workspace {
            vectors,
            single,
            basis,
            low,
            has_low,
            history,
            sums,
            modes,
            ranges,
            lanczos,
            began,
            ..
        } = &mut *self.work;
        let (unknown, high) =
            if *has_low { (&mut **low, Some(&*self.x)) } else { (&mut *self.x, None) };
        if let Some(equations) = system.equations().filter(|_| !modes.is_empty()) {
            equations.components.add(Some(Support::Weak), unknown, |at| modes[at] / scale);
        }
        if from == First::Double(0.0) {
            return End::Spent;
        }
        if history.len() > limit {
            return End::Cut(Status::MaxIterations);
        }
        let (margin, mut before) = (if high.is_some() { MARGIN } else { 1.0 }, first);
        let (growth, mut best) =
            (if self.least == Least::Singular { DIVERGED.powf(0.25) } else { DIVERGED }, first);
        let (start, mut first_rho, unit) = (history.len() - 1, None, scale * self.reference);
        let mut monitor = |step: Step| -> ControlFlow<End> {
            let residual = system.callers_norm(step.residuals, step.r_norm) / unit;
            history.push(Sample {
                seconds: began.elapsed().as_secs_f64(),
                relative_residual: residual,
            });
            let (x, low) = high.map_or((step.x, None), |high| (high, Some(step.x)));
            (self.watch)(&Progress::of(history, x)).map_break(|()| End::Cut(Status::Stopped))?;
            // `z` is from before the step. Where a fresh one will be judged, guess at it.
            let lag =
                if is_confirmed && high.is_none() { 1.0 } else { (residual / before).min(1.0) };
            (before, best) = (residual, best.min(residual));
            if residual.is_nan() || residual > growth * best {
                return Break(End::Failed(Failure::Breakdown));
            }
            if atol > 0.0 && residual <= margin * atol {
                return Break(End::MetAtol);
            }
            if residual <= target {
                let gain = self.least.gain((system, step.residuals), step.lanczos, self.resistance);
                let mut gain = Gain { scale, ..gain };
                gain.of_z *= lag;
                if let Some(equations) = system.equations() {
                    ranges.measure_step(&equations.components, x, (step.residuals, step.r_norm));
                }
                let hidden = ranges.estimate(system.is_driven(), Gain { of_z: 0.0, ..gain }, rtol);
                let is_provable = system.equations().is_none() || hidden.excess <= USEFUL_BOUND;
                gain = if is_provable { gain } else { Gain { of_r: 0.0, bound: 0.0, ..gain } };
                let norm = step.r_norm / scale;
                let excess = estimate(system, ranges, gain, (x, low), norm, rtol).excess / margin;
                if excess <= 1.0 {
                    return Break(if is_provable { End::Met(gain) } else { End::Unproven });
                }
                target = residual * (4.0 / excess).clamp(1e-3, 0.8);
            }
            if step.rho <= SPENT * *first_rho.get_or_insert(step.rho) || residual == 0.0 {
                Break(End::Spent)
            } else if history.len() > limit {
                Break(End::Cut(Status::MaxIterations))
            } else if let Some(left) =
                (self.is_too_slow)(&history[start..], target.max(f64::EPSILON * first))
            {
                Break(End::Paused(Pause::TooSlow(left)))
            } else {
                Continue(())
            }
        };
        let inverse: Option<&mut dyn Preconditioner> =
            self.inverse.as_mut().map(|inverse| &mut **inverse as _);
        if self.method != Krylov::Cg {
            let weights = system.general().map_or(&[][..], |general| &general.weights);
            let (matrix, vectors) = (system.operator(high.is_some()), (&mut *vectors.r, basis));
            return minimise(
                self.method,
                (matrix, weights),
                inverse,
                (unknown, scale),
                vectors,
                &mut monitor,
            )
            .unwrap_or_else(End::Failed);
        }
        let end = match from {
            First::Double(rho) => {
                let mut m = Deflated::new(system.known(), inverse, sums);
                let is_plain = m.is_identity();
                let precondition: &mut Precondition = &mut |r, z| m.apply(r, z);
                let (matrix, precondition) =
                    (system.operator(high.is_some()), (!is_plain).then_some(precondition));
                let recurrence = &mut Double::new(matrix, precondition, vectors);
                cg((recurrence, rho), (unknown, scale), lanczos, &mut monitor)
            }
            First::Single(b) => {
                let cycle = inverse.and_then(|inverse| inverse.single_precision());
                let (cycle, equations) = cycle.zip(system.equations()).expect("see `is_mixed`");
                // Four vectors in `f32` take the room of two in `f64`.
                let (len, Vectors { r: wide, p, q, .. }) = (cycle.vector_len(), vectors);
                let ([r, z], [p, q]) = (p.as_f32_pair(len), q.as_f32_pair(len));
                let (state, vectors) = (single, [r, z, p, q]);
                let mut mixed =
                    Mixed { system, equations, cycle, state, vectors, wide, sums, scale };
                let rho = mixed.start(b, first * unit);
                cg((&mut mixed, rho), (unknown, scale), lanczos, &mut monitor)
            }
        };
        end.unwrap_or_else(End::Failed)
    }
}

impl<'a> Progress<'a> {
    pub(super) fn of(history: &'a [Sample], x: &'a [f64]) -> Self {
        let iteration = history.len() - 1;
        Self { iteration, relative_residual: history[iteration].relative_residual, history, x }
    }
}
