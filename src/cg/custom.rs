//! Conjugate gradients on the caller's own operator and preconditioner.

use std::ops::ControlFlow;

use super::{
    ErrorCheck, Goal, Operator, Preconditioner, Progress, Report, Run, Sample, System, Tolerance,
    Workspace,
};
use crate::Result;
use crate::error::refuse;
use crate::kernel::blocks::in_pool;
use crate::kernel::norm;
use crate::kernel::vector::fill;

/// The solver's CG loop, with nothing analysed or chosen. As nothing is known of the operator, a
/// fresh residual alone decides convergence.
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
}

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
        Self { tolerance, work: Workspace::new(size) }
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
        preconditioner: Option<&mut dyn Preconditioner>,
        b: &[f64],
        x: &mut [f64],
        mut watch: impl FnMut(&Progress) -> ControlFlow<()> + Send,
    ) -> Result<Report> {
        let (Tolerance { rtol, atol, max_iterations }, size) = (self.tolerance, self.work.r.len());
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
            let (reference, max_iterations) = (norm(b), max_iterations.unwrap_or(10 * size));
            if reference == 0.0 {
                fill(x, 0.0);
                return self.work.nothing_to_solve();
            }
            let (goal, from_zero) = (
                Goal {
                    rtol,
                    atol,
                    max_iterations,
                    reference,
                    check: ErrorCheck::None,
                    is_exact: false,
                    deflates: false,
                    is_refined: false,
                },
                norm(x) == 0.0,
            );
            let preconditioner = preconditioner.map(|inverse| inverse as _);
            Run {
                system: &Unknown(operator),
                preconditioner,
                b,
                x,
                goal,
                work: &mut self.work,
                watch: &mut watch,
            }
            .solve(from_zero)
        }))
    }

    /// The residuals of the last solve.
    pub fn history(&self) -> &[Sample] {
        &self.work.history
    }
}
