//! The one CG loop, and the restarts from a fresh residual that confirm or refine its result.

use std::ops::ControlFlow;
use std::time::Instant;

use super::lanczos::Lanczos;
use super::stopping::{State, error_ratio, is_at_floor};
use super::{ErrorCheck, Goal, Preconditioner, Progress, Report, Sample, Status, System};
use crate::kernel::vector::{fill, tiles, update_tile};
use crate::kernel::{Buffer, dot, normaliser};

pub(crate) type Watcher<'a> = dyn FnMut(&Progress) -> ControlFlow<()> + Send + 'a;

/// The vectors and records of a solve, kept for the next. One that is never written takes no
/// memory.
pub(crate) struct Workspace {
    pub r: Buffer<f64>,
    z: Buffer<f64>,
    p: Buffer<f64>,
    q: Buffer<f64>,
    /// One for each null vector.
    pub sums: Vec<f64>,
    lanczos: Lanczos,
    pub history: Vec<Sample>,
    began: Instant,
}

impl Workspace {
    pub fn new(size: usize) -> Self {
        let [r, z, p, q] = std::array::from_fn(|_| Buffer::zeros(size));
        let (lanczos, history) = (Lanczos::with_capacity(4096), Vec::with_capacity(4096));
        Self { r, z, p, q, sums: Vec::new(), lanczos, history, began: Instant::now() }
    }

    /// Starts a new history, which the runs until the next call add to.
    pub fn begin(&mut self) {
        self.history.clear();
        self.began = Instant::now();
    }

    /// The report for `b = 0`.
    pub fn nothing_to_solve(&mut self) -> Report {
        self.history.clear();
        self.history.push(Sample { seconds: 0.0, relative_residual: 0.0 });
        Report {
            status: Status::Converged,
            iterations: 0,
            relative_residual: 0.0,
            condition_estimate: 1.0,
            error_estimate: 0.0,
        }
    }

    pub fn iterations(&self) -> usize {
        self.history.len().saturating_sub(1)
    }
}

/// One run of CG. `r`, `z`, `p` and `q` are kept `scale` times their true size, with `|b|` near 1,
/// so that no square overflows or flushes whatever the units.
pub(crate) struct Run<'a, S> {
    pub system: &'a S,
    pub preconditioner: Option<&'a mut dyn Preconditioner>,
    pub b: &'a [f64],
    pub x: &'a mut [f64],
    pub goal: Goal,
    pub work: &'a mut Workspace,
    pub watch: &'a mut Watcher<'a>,
}

/// Why the recurrence paused.
enum Pause {
    /// It claims to have met the goal.
    Met,
    /// It has gone as far as its starting residual can be trusted.
    Spent,
    Ended(Status),
}

impl<S: System> Run<'_, S> {
    /// Improves `x`, which is known to be zero if `from_zero`.
    pub fn solve(mut self, from_zero: bool) -> Report {
        self.work.lanczos.clear();
        let is_direct = self.goal.is_exact && self.goal.max_iterations > self.work.iterations();
        let mut residual = match (from_zero, is_direct) {
            (true, true) => f64::MAX,
            (true, false) => self.start_from_zero(),
            (false, _) => self.fresh_residual(),
        };
        if is_direct && residual > self.goal.rtol && !self.meets_atol(residual) {
            self.restate(if from_zero { 1.0 } else { residual });
            residual = self.solve_directly();
            let mut target = self.goal.rtol;
            match self.after_step(residual, &mut target) {
                Some(Pause::Met) => return self.report(Status::Converged, residual),
                Some(Pause::Ended(Status::Stopped)) => {
                    return self.report(Status::Stopped, residual);
                }
                _ => {}
            }
        }
        if residual.is_nan() || residual > 1e12 {
            fill(self.x, 0.0);
            residual = self.start_from_zero();
        }
        self.restate(residual);
        let (mut best, mut stalls) = ([f64::INFINITY; 2], 0);
        let status = loop {
            if self.meets_atol(residual) {
                break Status::Converged;
            }
            let rho = self.precondition(residual);
            if residual <= self.goal.rtol && self.error_ratio(self.goal.rtol) <= 1.0 {
                break Status::Converged;
            }
            if residual > best[0] / 2.0 && rho > best[1] / 4.0 {
                stalls += 1;
                match self.goal.is_refined || self.is_at_floor(residual) {
                    true => break Status::RoundingFloor,
                    false if stalls == 4 => break Status::Breakdown,
                    false => self.precondition(residual),
                };
            }
            // A restart only has rounding to clear away, and needs a margin to be seen to have
            // done so. After a stall it goes deeper, to reach rows that stiffer ones hide.
            let depth = 1e-4f64.powi(stalls);
            let (spent, target) = match best[0].is_infinite() {
                true => (rho * 1e-30, self.goal.rtol),
                false => (rho * 1e-8 * depth * depth, self.goal.rtol.min(residual) / 2.0 * depth),
            };
            best = [best[0].min(residual), best[1].min(rho)];
            let pause = self.iterate(rho, spent, target);
            self.goal.deflates = true;
            residual = self.fresh_residual();
            self.restate(residual);
            match pause {
                Pause::Met if residual <= self.goal.rtol => break Status::Converged,
                Pause::Met | Pause::Spent => {}
                // At the floor, rounding alone can make a curvature negative.
                Pause::Ended(Status::Indefinite | Status::Breakdown)
                    if self.is_at_floor(residual) =>
                {
                    break Status::RoundingFloor;
                }
                Pause::Ended(status) => break status,
            }
        };
        self.report(status, residual)
    }

    /// With an exact inverse, CG's first step has length 1 and needs none of its vectors.
    fn solve_directly(&mut self) -> f64 {
        if let Some(inverse) = &mut self.preconditioner {
            inverse.apply(self.b, self.x);
        }
        self.fresh_residual()
    }

    fn report(&self, status: Status, residual: f64) -> Report {
        let (iterations, condition_estimate) =
            (self.work.iterations(), self.work.lanczos.condition());
        Report {
            status,
            iterations,
            relative_residual: residual,
            condition_estimate,
            error_estimate: f64::NAN,
        }
    }

    /// Conjugate gradients from a fresh `r` and `z`, until `rho`, which is `r . z`, falls to
    /// `spent` or the residual to `target`.
    fn iterate(&mut self, mut rho: f64, spent: f64, mut target: f64) -> Pause {
        let (system, scale) = (self.system, self.scale());
        let mut beta = 0.0;
        loop {
            if self.work.iterations() >= self.goal.max_iterations {
                return Pause::Ended(Status::MaxIterations);
            }
            let Workspace { r, z, p, q, lanczos, .. } = &mut *self.work;
            let z = if self.preconditioner.is_some() { &*z } else { &*r };
            let curvature = system.team().sum(system.turn(z, beta, p, q));
            let alpha = rho / curvature;
            if !(alpha > 0.0 && alpha.is_finite() && curvature > 0.0) {
                return Pause::Ended(if curvature <= 0.0 && rho > 0.0 {
                    Status::Indefinite
                } else {
                    Status::Breakdown
                });
            }
            lanczos.push(alpha, beta);
            let squares = system.descend([alpha / scale, alpha], p, q, self.x, r);
            let residual = self.relative(squares);
            if let Some(pause) = self.after_step(residual, &mut target) {
                return pause;
            }
            let next_rho = self.precondition(residual);
            if next_rho.abs() <= spent {
                return Pause::Spent;
            }
            (beta, rho) = (next_rho / rho, next_rho);
        }
    }

    /// Records a step and judges it. `z` is still the one from before the step, which spares the
    /// preconditioner a last run.
    fn after_step(&mut self, residual: f64, target: &mut f64) -> Option<Pause> {
        let seconds = self.work.began.elapsed().as_secs_f64();
        self.work.history.push(Sample { seconds, relative_residual: residual });
        let (iteration, history) = (self.work.iterations(), &self.work.history);
        if (self.watch)(&Progress { iteration, relative_residual: residual, history, x: self.x })
            .is_break()
        {
            return Some(Pause::Ended(Status::Stopped));
        }
        if residual.is_nan() || residual > 1e16 {
            return Some(Pause::Ended(Status::Breakdown));
        }
        if self.meets_atol(residual) {
            return Some(Pause::Spent);
        }
        if residual <= *target {
            let ratio = self.error_ratio(self.goal.rtol) * self.work.lanczos.contraction();
            if ratio <= 1.0 {
                return Some(Pause::Met);
            }
            *target = residual * (4.0 / ratio).clamp(1e-3, 0.8);
        }
        None
    }

    fn scale(&self) -> f64 {
        normaliser(self.goal.reference)
    }

    fn relative(&self, own_squares: f64) -> f64 {
        self.system.team().sum(own_squares).sqrt() / (self.scale() * self.goal.reference)
    }

    fn meets_atol(&self, residual: f64) -> bool {
        residual <= self.goal.atol / self.goal.reference
    }

    fn start_from_zero(&mut self) -> f64 {
        let (b, scale) = (self.b, self.scale());
        let squares = tiles(b.len()).sum(&mut *self.work.r, |rows, r| {
            update_tile(r, &b[rows], move |_, b| scale * b);
            dot(r, r)
        });
        self.relative(squares)
    }

    fn fresh_residual(&mut self) -> f64 {
        let squares = self.system.residual(self.b, self.x, self.scale(), &mut self.work.r);
        self.relative(squares)
    }

    /// Puts a fresh residual in the history, in place of the recurrence's.
    fn restate(&mut self, relative_residual: f64) {
        match self.work.history.last_mut() {
            Some(last) => last.relative_residual = relative_residual,
            None => self.work.history.push(Sample { seconds: 0.0, relative_residual }),
        }
    }

    /// `z = M r`, returning `r . z`.
    fn precondition(&mut self, residual: f64) -> f64 {
        let (system, size) = (self.system, residual * self.scale() * self.goal.reference);
        let deflates = system.is_singular() && (self.goal.deflates || residual < 1e-10);
        let Workspace { r, z, sums, .. } = &mut *self.work;
        if deflates {
            system.deflate(r, sums);
        }
        let Some(inverse) = &mut self.preconditioner else {
            return if deflates { system.team().sum(dot(r, r)) } else { size * size };
        };
        let rho = system.team().sum(inverse.apply_and_dot(r, z));
        if deflates {
            system.deflate(z, sums);
        }
        rho
    }

    fn error_ratio(&self, rtol: f64) -> f64 {
        let Workspace { r, z, lanczos, .. } = &*self.work;
        let state = State {
            b: self.b,
            x: self.x,
            r,
            z: self.preconditioner.as_ref().map(|_| &**z),
            scale: self.scale(),
        };
        let is_needed =
            matches!(self.goal.check, ErrorCheck::Amplified { .. }) && !lanczos.is_empty();
        error_ratio(
            self.system,
            state,
            self.goal.check,
            rtol,
            is_needed.then(|| lanczos.condition()),
        )
    }

    /// An `x` that grew without bound also has a residual that rounding explains, so the floor
    /// counts only if the residual or the error is small as well. Overwrites `z`.
    fn is_at_floor(&mut self, residual: f64) -> bool {
        let knows_error = matches!(self.goal.check, ErrorCheck::Amplified { .. });
        let is_small =
            residual <= 1e-5 || knows_error && residual < 1.0 && self.error_ratio(1e-7) <= 1.0;
        let (scale, Workspace { r, z, p, .. }) = (self.scale(), &mut *self.work);
        is_small
            && is_at_floor(self.system, State { b: self.b, x: self.x, r, z: None, scale }, [p, z])
    }
}
