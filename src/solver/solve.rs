//! One solve, from the caller's right-hand side to the caller's solution.

use std::ops::ControlFlow;
use std::time::Instant;

use super::reduction::{clear_lone_rows, finite_norm, solve_lone_rows, start_from_constant};
use super::{Method, Precond, Solver, choice, level};
use crate::Result;
use crate::cg::{ErrorCheck, Goal, Preconditioner, Progress, Report, Run, Status, System, Watcher};
use crate::error::refuse;
use crate::kernel::blocks::in_pool;
use crate::kernel::vector::{fill, update};
use crate::kernel::{dot, norm, normaliser};

/// What `x` holds when a solve begins.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Start {
    /// Zeros, which need not be read.
    Zero,
    Guess,
}

/// What a run of CG is for.
#[derive(Clone, Copy)]
pub(super) enum Task<'a> {
    Solve(&'a [f64]),
    /// Goes on from the last solve, to bring the norm of its `residual` down to `target`.
    Correct {
        residual: &'a [f64],
        target: f64,
    },
}

impl Solver {
    pub(crate) fn run(
        &mut self,
        b: &[f64],
        x: &mut [f64],
        start: Start,
        watch: &mut Watcher,
    ) -> Result<Report> {
        self.options.tolerance.check()?;
        for (name, len) in [("right-hand side", b.len()), ("solution", x.len())] {
            if len != self.size() {
                refuse!("the {name} has {len} values, but the matrix has {} rows", self.size());
            }
        }
        in_pool(self.equations.packed.cost(), || self.run_in_pool(b, x, start, watch))
    }

    fn run_in_pool(
        &mut self,
        b: &[f64],
        x: &mut [f64],
        mut start: Start,
        watch: &mut Watcher,
    ) -> Result<Report> {
        let equations = &*self.equations.clone();
        self.work.begin();
        self.late_setup_seconds = 0.0;
        let is_zero = start == Start::Zero || finite_norm(equations, x, "guess")? == 0.0;
        let (rhs, reference) =
            self.reduction.reduce(equations, &self.options, b, &mut self.work.r)?;
        let mut report;
        if reference == 0.0 {
            fill(x, 0.0);
            report = self.work.nothing_to_solve();
        } else {
            if is_zero {
                start = if start_from_constant(equations, rhs, reference, x) {
                    Start::Guess
                } else {
                    Start::Zero
                };
            } else {
                clear_lone_rows(equations, x);
                equations.deflate(x, &mut self.work.sums);
            }
            report = self.iterate(Task::Solve(b), x, start, watch);
            let (rhs, rtol) = (self.reduction.rhs(b), self.options.tolerance.rtol);
            if report.status.is_solved()
                && level::settle(equations, (rhs, x), rtol, &mut self.work.sums)
            {
                let confirmed = self.iterate(Task::Solve(b), x, Start::Guess, watch);
                let condition_estimate =
                    report.condition_estimate.max(confirmed.condition_estimate);
                report = Report { condition_estimate, ..confirmed };
            }
            if equations.is_singular() {
                equations.deflate(x, &mut self.work.sums);
                report.relative_residual = self.relative_residual(b, x);
            }
        }
        solve_lone_rows(equations, b, x, &mut self.work.r);
        if equations.lone.is_some() && report.status.is_solved() {
            finite_norm(equations, x, "solution")?;
        }
        Ok(report)
    }

    /// The residual of `x` for the `b` of the last run.
    pub(crate) fn relative_residual(&mut self, b: &[f64], x: &[f64]) -> f64 {
        let (equations, r, reference) =
            (&*self.equations, &mut *self.work.r, self.reduction.reference);
        let scale = normaliser(reference);
        let mut squares = equations.residual(self.reduction.rhs(b), x, scale, r);
        if equations.lone.is_some() {
            clear_lone_rows(equations, r);
            squares = dot(r, r);
        }
        equations.team().sum(squares).sqrt() / (scale * reference).max(f64::MIN_POSITIVE)
    }

    /// Runs CG, and under `auto` goes on with another preconditioner if the first does badly.
    pub(super) fn iterate(
        &mut self,
        task: Task,
        x: &mut [f64],
        mut start: Start,
        watch: &mut Watcher,
    ) -> Report {
        loop {
            let (kind, is_on_trial, mut is_slow) =
                (self.method.kind, self.method.is_on_trial, false);
            let goal = self.goal(task);
            let (b, attainable) = match task {
                Task::Solve(b) => (self.reduction.rhs(b), goal.rtol.max(1e-14)),
                Task::Correct { residual, .. } => (residual, goal.rtol),
            };
            let mut watch = |progress: &Progress| {
                watch(progress)?;
                // Past the tolerance it is the error that keeps a run going, for a few digits more.
                let now = progress.relative_residual;
                let aim = if now <= attainable { 1e-3 * now } else { attainable };
                is_slow = is_on_trial && choice::is_too_slow(kind, progress.history, aim);
                if is_slow { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
            };
            let run = Run {
                system: &*self.equations,
                preconditioner: self.method.instance.as_mut().map(|instance| &mut **instance as _),
                b,
                x,
                goal,
                work: &mut self.work,
                watch: &mut watch,
            };
            let report = run.solve(start == Start::Zero);
            let has_failed = matches!(report.status, Status::Indefinite | Status::Breakdown);
            let next = match kind {
                _ if !is_on_trial => return report,
                Precond::Amg if has_failed && !self.is_lost_to_rounding(report, attainable) => {
                    Precond::Jacobi
                }
                Precond::Mg if has_failed || is_slow => Precond::Amg,
                Precond::Jacobi if is_slow => Precond::Amg,
                _ => return report,
            };
            let began = Instant::now();
            match Method::new(&self.equations, next, next == Precond::Amg) {
                Ok(method) => self.method = method,
                // With no room for the next one, this one has to do.
                Err(_) => self.method.is_on_trial = false,
            }
            self.late_setup_seconds += began.elapsed().as_secs_f64();
            start = if has_failed { Start::Zero } else { Start::Guess };
            if has_failed {
                fill(x, 0.0);
            }
        }
    }

    /// Whether the recurrence met `rtol` and no fresh residual did, which no preconditioner mends.
    fn is_lost_to_rounding(&self, report: Report, rtol: f64) -> bool {
        let has_met = self.work.history.iter().any(|sample| sample.relative_residual <= rtol);
        has_met && report.status == Status::Breakdown && report.relative_residual < 1.0
    }

    fn goal(&self, task: Task) -> Goal {
        let (equations, tolerance, reference) =
            (&*self.equations, self.options.tolerance, self.reduction.reference);
        let whole = Goal {
            rtol: tolerance.rtol,
            atol: tolerance.atol,
            max_iterations: tolerance.max_iterations.unwrap_or(10 * equations.unknowns()),
            reference,
            check: choice::error_check(equations, self.method.kind),
            deflates: equations.survey.contrast() > 100.0,
            is_exact: self.method.kind == Precond::Fft,
            is_refined: equations.is_field,
        };
        match task {
            Task::Solve(_) => whole,
            Task::Correct { target, .. } => {
                Goal { rtol: target / reference, check: ErrorCheck::None, deflates: true, ..whole }
            }
        }
    }
}

/// One application of the solver's preconditioner, for use in other iterations. It has the sign of
/// the matrix as given, and is exact on the rows that are solved directly.
impl Preconditioner for Solver {
    fn apply(&mut self, r: &[f64], z: &mut [f64]) {
        assert_eq!(
            (r.len(), z.len()),
            (self.size(), self.size()),
            "the vectors do not fit the matrix"
        );
        let (equations, scaled) = (&*self.equations, &mut *self.work.r);
        in_pool(equations.packed.cost(), || {
            update(scaled, r, |_, r| r);
            clear_lone_rows(equations, scaled);
            let (scale, sign) = (normaliser(norm(scaled)), equations.sign);
            update(scaled, r, move |r, _| scale * r);
            match &mut self.method.instance {
                Some(instance) => instance.apply(scaled, z),
                None => z.copy_from_slice(scaled),
            }
            update(z, r, move |z, _| sign * z / scale);
            clear_lone_rows(equations, z);
            solve_lone_rows(equations, r, z, scaled);
        });
    }
}
