//! One solve, from the caller's right-hand side to the caller's solution.

use super::adapt::Usage;
use super::choice::too_many_steps_left;
use super::correction::Pause;
use super::cost::Cost;
use super::eliminate::{
    Discretisation, clear_decoupled, finite_norm, relax_decoupled, write_decoupled,
};
use super::equations::Accurate;
use super::reduced::Reduced;
use super::refinable::Refinable;
use super::refine::{Refinement, Start, Watcher};
use super::spectrum::{Least, resistance};
use super::{Krylov, Precond, Report, Solver, Storage};
use crate::Result;
use crate::error::refuse;
use crate::kernel::blocks::in_pool;
use crate::kernel::vector::{fill, update};
use crate::kernel::{norm, normaliser};
use crate::krylov::{Preconditioner, Vectors};
use crate::sparse::analysis::Support;

impl Solver {
    /// Solves for `b`, which a `grid` may know better. If `is_from_zero`, `x` holds zeros.
    pub(crate) fn run(
        &mut self,
        system: (&[f64], Option<&dyn Discretisation>),
        x: &mut [f64],
        is_from_zero: bool,
        watch: &mut Watcher,
    ) -> Result<Report> {
        self.run_with(None, system, x, is_from_zero, watch)
    }

    /// The same, with any `callers` preconditioner in place of the solver's.
    pub(super) fn run_with(
        &mut self,
        callers: Option<&mut dyn Preconditioner>,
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
            self.run_in_pool(callers, (b, grid), x, is_from_zero, watch)
        })
    }

    fn run_in_pool(
        &mut self,
        mut callers: Option<&mut dyn Preconditioner>,
        system: (&[f64], Option<&dyn Discretisation>),
        x: &mut [f64],
        is_from_zero: bool,
        watch: &mut Watcher,
    ) -> Result<Report> {
        self.work.begin();
        let mut is_from_zero = is_from_zero || finite_norm(&self.equations, x, "guess")? == 0.0;
        let Usage { solves, work, .. } = self.usage;
        // A solver that has been used so often is likely to be used twice as often again.
        self.set_up(|solver| solver.earn_factor(2.0 * work, 2.0 * solves));
        let report = loop {
            let outcome = match self.set_up(Self::measure_factor) {
                Some(pause) => Err(pause),
                None => self.refine(
                    callers.as_mut().map(|inverse| &mut **inverse as _),
                    system,
                    x,
                    std::mem::take(&mut is_from_zero),
                    watch,
                )?,
            };
            match outcome {
                Err(Pause::TooSlow(left)) => {
                    self.set_up(|solver| solver.speed_up(left));
                    continue;
                }
                Err(Pause::Singular) => self.set_up(Self::add_null_vector),
                Ok(report) if self.set_up(|solver| solver.recover(report.status)) => {}
                Ok(report)
                    if callers.is_none() && self.set_up(|it| it.give_up_cg(report.status)) => {}
                Ok(report) => break report,
            }
            // What a failed run or a null vector left in `x` would swamp the next.
            fill(x, 0.0);
            is_from_zero = true;
        };
        let (steps, cost) =
            (report.iterations as f64, Cost::of(&self.equations, self.method.kind, None));
        self.usage = Usage { solves: solves + 1.0, work: work + steps * cost.step, ..self.usage };
        if report.status.is_solved() && self.equations.is_decoupled.is_some() {
            finite_norm(&self.equations, x, "solution")?;
        }
        Ok(report)
    }

    /// MINRES needs a definite preconditioner, which an LU factor is not and a caller's may not be.
    pub(super) fn krylov(&self, is_callers: bool) -> Krylov {
        let is_definite = !is_callers && self.method.kind != Precond::Direct;
        match (&self.equations.general, self.options.method) {
            (None, _) => Krylov::Cg,
            (Some(general), Krylov::Auto) if general.is_symmetric && is_definite => Krylov::Minres,
            (_, Krylov::Auto) => Krylov::Gmres,
            (_, wanted) => wanted,
        }
    }

    /// Eliminates and refines, under the present preconditioner.
    fn refine(
        &mut self,
        callers: Option<&mut dyn Preconditioner>,
        (b, grid): (&[f64], Option<&dyn Discretisation>),
        x: &mut [f64],
        is_from_zero: bool,
        watch: &mut Watcher,
    ) -> Result<Result<Report, Pause>> {
        let krylov = self.krylov(callers.is_some());
        let Self { equations, options, method, work, elimination, null_space, choice, .. } = self;
        let (equations, Vectors { r, z, .. }) = (&**equations, &mut work.vectors);
        let is_changed =
            elimination.reduce((equations, null_space, grid), options, (b, x), [r, z])?;
        let (reference, is_exact, mut start) =
            (elimination.reference, method.is_exact(), Start::Guess);
        let system =
            Reduced { equations, accurate: Accurate(equations), null_space, grid, b, elimination };
        if is_from_zero && reference > 0.0 {
            // The rounding in a guess's residual would pass for a weakly held component's mode.
            let is_worthwhile =
                !is_exact && !equations.components.has(Support::Weak) && krylov == Krylov::Cg;
            let rhs = (if is_changed { &**r } else { b }, reference);
            if !(is_worthwhile && work.constants.add(equations, rhs, x, z)) {
                start = Start::Zero((!is_changed).then_some(b));
            }
        }
        let worth = choice
            .as_ref()
            .map_or(f64::INFINITY, |choice| choice.steps_worth_a_change(equations, method.kind));
        let outcome = if reference == 0.0 {
            system.clear(x);
            Ok(work.nothing_to_solve())
        } else {
            let refinement = Refinement {
                system: &system,
                method: krylov,
                inverse: callers
                    .map(|inverse| inverse as _)
                    .or(method.instance.as_mut().map(|instance| &mut **instance as _)),
                is_exact,
                may_mix: !method.is_stale && options.storage != Storage::Csr,
                known: &mut method.least,
                least: Least::Unknown,
                resistance: resistance(equations, method.kind),
                // Making the matrix symmetric counts as so many more roundings.
                condition: method.condition * (1.0 + equations.asymmetry / f64::EPSILON),
                tolerance: options.tolerance,
                reference,
                x,
                work,
                watch,
                is_too_slow: &|history, target| too_many_steps_left(history, target, worth),
            };
            refinement.run(start)
        };
        equations.general.iter().for_each(|general| general.remove_means(x));
        // The flows into an isolated cell can be differences that only show in its low part.
        if grid
            .zip(equations.is_decoupled.as_deref())
            .is_some_and(|(grid, mask)| outcome.is_ok() && grid.feeds_any(mask))
        {
            if !std::mem::replace(&mut work.has_low, true) {
                fill(&mut work.low, 0.0);
            }
            system.write_exact_residual(x, &mut work.vectors.r, &mut work.vectors.z);
            relax_decoupled(equations, &work.vectors.r, &mut work.low);
        }
        Ok(outcome)
    }
}

/// One application of the solver's preconditioner, for use in other iterations. Under `auto` it is
/// never a weak one, even where the solver's own solves would make do with Jacobi. It has the sign of
/// the matrix as given, and is exact on the rows that are solved directly. It is symmetric if the matrix is.
impl Preconditioner for Solver {
    fn apply(&mut self, r: &[f64], z: &mut [f64]) {
        assert_eq!(
            (r.len(), z.len()),
            (self.size(), self.size()),
            "the vectors do not fit the matrix"
        );
        in_pool(self.equations.packed.cost(), || self.strengthen());
        let (equations, scaled) = (&*self.equations, &mut *self.work.vectors.r);
        in_pool(equations.packed.cost(), || {
            update(scaled, r, |_, r| r);
            clear_decoupled(equations, scaled);
            equations.scale_rows(scaled);
            let scale = normaliser(equations.coefficients.comm().norm(norm(scaled)));
            update(scaled, r, move |r, _| scale * r);
            match &mut self.method.instance {
                Some(instance) => instance.apply(scaled, z),
                None => z.copy_from_slice(scaled),
            }
            update(z, r, move |z, _| z / scale);
            if equations.is_decoupled.is_some() {
                clear_decoupled(equations, z);
                write_decoupled(equations, r, scaled);
                update(z, scaled, |z, known| z + known);
            }
        });
    }
}
