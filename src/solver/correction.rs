//! Goes on from a solve, for a caller that knows its residual better than the matrix can.

use super::reduction::{balance, clear_lone_rows, relax_lone_rows};
use super::solve::Task;
use super::{Precond, Solver, Start};
use crate::cg::{Report, System, Watcher};
use crate::kernel::vector::{fill, update};
use crate::sparse::analysis::Survey;

impl Solver {
    pub(crate) fn survey(&self) -> Survey {
        self.equations.survey
    }

    /// The norm that the last solve's residuals were measured against.
    pub(crate) fn reference(&self) -> f64 {
        self.reduction.reference
    }

    /// Whether a good conductor's level can be wrong without the preconditioned residual showing
    /// it. Algebraic coarsening gives each a coarse unknown, until rounding blurs its links.
    pub(crate) fn may_miss_islands(&self) -> bool {
        self.method.kind != Precond::Amg || self.equations.survey.contrast() > 1e8
    }

    /// Takes out of `residual` the net sources that no solution can meet.
    pub(crate) fn balance(&mut self, residual: &mut [f64]) {
        balance(&self.equations, residual, &mut self.work.sums);
    }

    /// Adds to `x` what brings the norm of a balanced `residual` down to `target`. The steps join
    /// the history of the last solve, and count towards its limit.
    pub(crate) fn correct(
        &mut self,
        x: &mut [f64],
        [residual, scratch]: [&mut [f64]; 2],
        target: f64,
        watch: &mut Watcher,
    ) -> Report {
        relax_lone_rows(&self.equations, residual, x);
        clear_lone_rows(&self.equations, residual);
        self.reduction.reference = self.reduction.reference.max(target);
        fill(scratch, 0.0);
        let report = self.iterate(Task::Correct { residual, target }, scratch, Start::Zero, watch);
        self.equations.deflate(scratch, &mut self.work.sums);
        update(x, scratch, |x, step| x + step);
        report
    }
}
