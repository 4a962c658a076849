//! One solve, from the caller's right-hand side to the caller's solution.

use std::time::Instant;

use super::eliminate::{
    Discretisation, Reduced, clear_decoupled, constant_start, finite_norm, relax_decoupled,
    write_decoupled,
};
use super::equations::Accurate;
use super::refine::{Refinable, Refinement, Start, Watcher};
use super::spectrum::{Least, resistance};
use super::{Method, Precond, Report, Solver, choice};
use crate::Result;
use crate::error::refuse;
use crate::kernel::blocks::in_pool;
use crate::kernel::vector::{fill, update};
use crate::kernel::{norm, normaliser};
use crate::krylov::{Preconditioner, Vectors};

impl Solver {
    /// Solves for `b`, which a `grid` may know better. If `is_from_zero`, `x` holds zeros.
    pub(crate) fn run(
        &mut self,
        (b, grid): (&[f64], Option<&dyn Discretisation>),
        x: &mut [f64],
        is_from_zero: bool,
        watch: &mut Watcher,
    ) -> Result<Report> {
        self.options.tolerance.check()?;
        for (name, len) in [("right-hand side", b.len()), ("solution", x.len())] {
            if len != self.size() {
                refuse!("the {name} has {len} values, but the matrix has {} rows", self.size());
            }
        }
        in_pool(self.equations.packed.cost(), || {
            self.run_in_pool((b, grid), x, is_from_zero, watch)
        })
    }

    fn run_in_pool(
        &mut self,
        (b, grid): (&[f64], Option<&dyn Discretisation>),
        x: &mut [f64],
        is_from_zero: bool,
        watch: &mut Watcher,
    ) -> Result<Report> {
        let Self { equations, options, method, work, elimination, .. } = self;
        let equations = &**equations;
        work.begin();
        let is_from_zero = is_from_zero || finite_norm(equations, x, "guess")? == 0.0;
        let Vectors { r, z, .. } = &mut work.vectors;
        let is_changed = elimination.reduce((equations, grid), options, (b, x), [r, z])?;
        let (reference, mut start) = (elimination.reference, Start::Guess);
        let system = Reduced { equations, accurate: Accurate(equations), grid, b, elimination };
        if is_from_zero && reference > 0.0 {
            let is_worthwhile = method.kind != Precond::Fft && !equations.is_deflated();
            match is_worthwhile
                .then(|| constant_start(equations, if is_changed { r } else { b }, reference))
            {
                Some(Some(constant)) => equations.components.add(None, x, |_| constant),
                _ => start = Start::Zero((!is_changed).then_some(b)),
            }
        }
        let report = loop {
            if reference == 0.0 {
                system.clear(x);
                break work.nothing_to_solve();
            }
            let (kind, is_on_trial) = (method.kind, method.is_on_trial);
            let refinement = Refinement {
                system: &system,
                inverse: method.instance.as_mut().map(|instance| &mut **instance as _),
                is_exact: kind == Precond::Fft,
                known: &mut method.least,
                least: Least::Unknown,
                resistance: resistance(equations, kind),
                tolerance: options.tolerance,
                reference,
                x,
                work,
                watch,
                is_too_slow: &|history, aim| is_on_trial && choice::is_too_slow(kind, history, aim),
            };
            let report = refinement.run(start);
            // Under `auto`, a preconditioner that is slow or fails gives way to the next.
            let next = choice::next_choice(kind, report.map(|report| report.status))
                .filter(|_| is_on_trial);
            let Some(next) = next else {
                break report.unwrap_or(Report::UNSOLVED);
            };
            let began = Instant::now();
            match Method::new(equations, next, next == Precond::Amg) {
                Ok(next) => *method = next,
                // With no room for the next one, this one has to do.
                Err(_) => method.is_on_trial = false,
            }
            work.setup_seconds += began.elapsed().as_secs_f64();
            start = Start::Guess;
            if report.is_some() {
                system.clear(x);
            }
        };
        let Some(is_decoupled) = &equations.is_decoupled else { return Ok(report) };
        if report.status.is_solved() {
            finite_norm(equations, x, "solution")?;
        }
        // The flows into an isolated cell can be differences that only show in its low part.
        if grid.is_some_and(|grid| grid.feeds_any(is_decoupled)) {
            if !std::mem::replace(&mut work.has_low, true) {
                fill(&mut work.low, 0.0);
            }
            system.write_exact_residual(x, &mut work.vectors.r, &mut work.vectors.z);
            relax_decoupled(equations, &work.vectors.r, &mut work.low);
        }
        Ok(report)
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
        let (equations, scaled) = (&*self.equations, &mut *self.work.vectors.r);
        in_pool(equations.packed.cost(), || {
            update(scaled, r, |_, r| r);
            clear_decoupled(equations, scaled);
            let (scale, sign) = (normaliser(norm(scaled)), equations.sign);
            update(scaled, r, move |r, _| scale * r);
            match &mut self.method.instance {
                Some(instance) => instance.apply(scaled, z),
                None => z.copy_from_slice(scaled),
            }
            update(z, r, move |z, _| sign * z / scale);
            if equations.is_decoupled.is_some() {
                clear_decoupled(equations, z);
                write_decoupled(equations, r, scaled);
                update(z, scaled, |z, known| z + known);
            }
        });
    }
}
