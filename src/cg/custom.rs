//! Conjugate gradients on the caller's own operator and preconditioner.

use std::ops::ControlFlow;

use super::penalties::Penalties;
use super::{
    ErrorCheck, Goal, Operator, Preconditioner, Progress, Report, Run, Sample, System, Tolerance,
    Watcher, Workspace,
};
use crate::Result;
use crate::error::refuse;
use crate::kernel::blocks::in_pool;
use crate::kernel::vector::{fill, update};
use crate::kernel::{Buffer, norm};

/// Each round of solving for the penalised rows and then the others gains at least five digits.
const PENALTY_ROUNDS: usize = 4;

/// The solver's CG loop, with nothing chosen. As little is known of the operator, a fresh residual
/// decides convergence. One extra product looks for rows that a huge diagonal entry fixes; the
/// others are then solved to the tolerance on their own.
///
/// ```
/// use poisson_solve::cg::{Cg, Tolerance};
///
/// let double = |x: &[f64], y: &mut [f64]| y.iter_mut().zip(x).for_each(|(y, x)| *y = 2.0 * x);
/// let mut x = [0.0; 3];
/// Cg::new(3, Tolerance::default()).solve(&double, None, &[2.0, 4.0, 6.0], &mut x)?.solved()?;
/// assert_eq!(x, [1.0, 2.0, 3.0]);
/// # Ok::<(), poisson_solve::Error>(())
/// ```
pub struct Cg {
    tolerance: Tolerance,
    work: Workspace,
    product: Buffer<f64>,
}

/// An operator and its preconditioner.
type Maps<'a> = (&'a dyn Operator, Option<&'a mut dyn Preconditioner>);

struct Unknown<'a>(&'a dyn Operator);

impl Operator for Unknown<'_> {
    fn apply(&self, x: &[f64], y: &mut [f64]) {
        self.0.apply(x, y);
    }
}

impl System for Unknown<'_> {}

impl Cg {
    /// Makes room for solves with `size` unknowns.
    pub fn new(size: usize, tolerance: Tolerance) -> Self {
        Self { tolerance, work: Workspace::new(size), product: Buffer::zeros(size) }
    }

    /// Solves `A x = b`, starting from what `x` holds.
    ///
    /// # Errors
    /// If a length is wrong or a value is not finite.
    pub fn solve(
        &mut self,
        operator: &dyn Operator,
        preconditioner: Option<&mut dyn Preconditioner>,
        b: &[f64],
        x: &mut [f64],
    ) -> Result<Report> {
        self.solve_watched(operator, preconditioner, b, x, |_| ControlFlow::Continue(()))
    }

    /// [`Cg::solve`], calling `watch` after each step. It stops the run by returning `Break`.
    pub fn solve_watched(
        &mut self,
        operator: &dyn Operator,
        mut preconditioner: Option<&mut dyn Preconditioner>,
        b: &[f64],
        x: &mut [f64],
        mut watch: impl FnMut(&Progress) -> ControlFlow<()> + Send,
    ) -> Result<Report> {
        let size = self.product.len();
        self.tolerance.check()?;
        for (name, values) in [("right-hand side", b), ("guess", x)] {
            if values.len() != size {
                refuse!("the {name} has {} values, but the operator has {size} rows", values.len());
            }
            if let Some(row) = values.iter().position(|value| !value.is_finite()) {
                refuse!("the {name} is {} at row {row} (from 0); it must be finite", values[row]);
            }
        }
        self.work.begin();
        Ok(in_pool(size, || {
            let scratch = [&mut *self.work.r, &mut *self.product];
            if let Some(penalties) = Penalties::find(operator, scratch) {
                let inverse = preconditioner.as_mut().map(|inverse| &mut **inverse as _);
                let report = self.solve_around(&penalties, (operator, inverse), b, x, &mut watch);
                if !report.status.is_solved() {
                    return report;
                }
            }
            self.run((operator, preconditioner.map(|inverse| inverse as _)), b, x, &mut watch)
        }))
    }

    /// Solves for the penalised rows and for the others in turn, until those need no more steps.
    fn solve_around(
        &mut self,
        penalties: &Penalties,
        (operator, preconditioner): Maps,
        b: &[f64],
        x: &mut [f64],
        watch: &mut Watcher,
    ) -> Report {
        let others = |x: &[f64], y: &mut [f64]| {
            operator.apply(x, y);
            penalties.clear(y);
        };
        let mut inverse = preconditioner.map(|inverse| {
            |r: &[f64], z: &mut [f64]| {
                inverse.apply(r, z);
                penalties.clear(z);
            }
        });
        let ([mut fixed, mut rhs], mut round) = ([b.len(); 2].map(Buffer::zeros), 0);
        loop {
            operator.apply(x, &mut rhs);
            penalties.relax(b, &rhs, x);
            penalties.swap(x, &mut fixed);
            operator.apply(&fixed, &mut rhs);
            update(&mut rhs, b, |product, b| b - product);
            penalties.clear(&mut rhs);
            let steps = self.work.iterations();
            let inverse = inverse.as_mut().map(|inverse| inverse as _);
            let report = self.run((&others, inverse), &rhs, x, watch);
            penalties.swap(x, &mut fixed);
            round += 1;
            if report.iterations <= steps || !report.status.is_solved() || round == PENALTY_ROUNDS {
                return report;
            }
        }
    }

    fn run(
        &mut self,
        (operator, preconditioner): Maps,
        b: &[f64],
        x: &mut [f64],
        watch: &mut Watcher,
    ) -> Report {
        let (Tolerance { rtol, atol, max_iterations, .. }, reference) = (self.tolerance, norm(b));
        if reference == 0.0 {
            fill(x, 0.0);
            return self.work.nothing_to_solve();
        }
        let goal = Goal {
            rtol,
            atol,
            max_iterations: max_iterations.unwrap_or(10 * b.len()),
            reference,
            check: ErrorCheck::None,
            is_exact: false,
            deflates: false,
            is_refined: false,
        };
        let (system, work, from_zero) = (&Unknown(operator), &mut self.work, norm(x) == 0.0);
        let (preconditioner, watch) = (preconditioner.map(|inverse| inverse as _), &mut { watch });
        Run { system, preconditioner, b, x, goal, work, watch }.solve(from_zero)
    }

    /// The residuals of the last solve.
    pub fn history(&self) -> &[Sample] {
        &self.work.history
    }
}
