//! A grid problem that is set up, to be solved again and again.

use std::ops::ControlFlow;

use super::assembly::Model;
use super::medium::{FREE, SOLID, each_line};
use super::{Assembly, Field, Problem, Solution};
use crate::error::refuse;
use crate::kernel::Buffer;
use crate::kernel::blocks::in_pool;
use crate::kernel::vector::{fill, tiles, update_tile};
use crate::solver::Sample;
use crate::{Csr, Progress, Report, Result, Solver, Status, Summary, Tolerance};

/// Solves one problem for source after source, each time from the last solution. After the first,
/// taking a new source's [`Field`] and solving allocate nothing.
///
/// ```
/// use poisson_solve::{Grid, Point, Problem};
///
/// let mut solver = Problem::new(Grid::square(64)).assemble()?.set_up()?;
/// for step in 1..=3 {
///     solver.set_source(f64::from(step))?;
///     solver.solve()?.solved()?;
/// }
/// assert!((solver.solution().statistics().max - 3.0 * 0.073657).abs() < 1e-5);
/// # Ok::<(), poisson_solve::Error>(())
/// ```
pub struct GridSolver {
    assembly: Assembly,
    solver: Solver,
    solution: Solution,
    /// Whether the next solve starts from zero.
    is_from_zero: bool,
}

impl GridSolver {
    pub(super) fn new(assembly: Assembly) -> Result<Self> {
        let solver = Solver::for_equations(assembly.equations(), assembly.options)?;
        let solution = Solution::zeros(&assembly, solver.components());
        Ok(Self { assembly, solver, solution, is_from_zero: true })
    }

    /// Replaces `f`.
    pub fn set_source<'a>(&mut self, source: impl Into<Field<'a>>) -> Result<()> {
        let (source, Assembly { model, rhs, loads, .. }) = (source.into(), &mut self.assembly);
        (self.assembly.source, self.assembly.source_size) =
            in_pool(rhs.len(), || model.write_rhs(&source, rhs, loads))?;
        Ok(())
    }

    /// Sets where the next solve starts. Its values in solid and fixed cells do not count.
    ///
    /// # Errors
    /// If it has the wrong shape or is not finite. In the second case the next solve starts from
    /// zero.
    pub fn set_guess<'a>(&mut self, guess: impl Into<Field<'a>>) -> Result<()> {
        let (guess, Model { mesh, cells, .. }) = (guess.into(), &*self.assembly.model);
        let reader = mesh.comm().agree(mesh.reader("the guess", &guess, None))?;
        self.is_from_zero = reader.constant() == Some(0.0);
        let written =
            mesh.comm().agree(each_line(mesh, &mut self.solution.values, |place, line| {
                reader.line(place, line);
                update_tile(line, cells.labels.line(mesh, place), |u, label| {
                    if label == FREE { u } else { 0.0 }
                });
                reader.check([0, place.y, place.z], line, f64::MIN)
            }));
        written.inspect_err(|_| fill(&mut self.solution.values, 0.0))
    }

    /// Takes new coefficients, walls, regions and source on a grid of the same shape. It keeps its
    /// vectors, its options, the last solution as the guess, and the preconditioner while that
    /// stays good.
    pub fn update(&mut self, problem: &Problem) -> Result<()> {
        let grid = &self.assembly.model.mesh.grid;
        if problem.grid.cells() != grid.cells() {
            refuse!(
                "the new problem is on a {} grid, not {grid}; set up a new solver for it",
                problem.grid
            );
        }
        let assembly = problem.clone().options(self.assembly.options).assemble()?;
        in_pool(4 * assembly.rhs.len(), || self.solver.update_equations(assembly.equations()))?;
        self.fill_solids(0.0);
        self.reclaim_remainders();
        self.solution = Solution {
            values: std::mem::take(&mut self.solution.values),
            ..Solution::zeros(&assembly, self.solver.components())
        };
        self.assembly = assembly;
        Ok(())
    }

    /// Solves, and leaves the result in [`GridSolver::solution`].
    ///
    /// # Errors
    /// If a floating component has a net source. A run that ends unsolved is
    /// no error here: see the report's status, or [`Report::solved`].
    pub fn solve(&mut self) -> Result<Report> {
        self.solve_watched(|_| ControlFlow::Continue(()))
    }

    /// [`GridSolver::solve`], calling `watch` after each step. It stops the run by returning
    /// `Break`.
    pub fn solve_watched(
        &mut self,
        mut watch: impl FnMut(&Progress) -> ControlFlow<()> + Send,
    ) -> Result<Report> {
        in_pool(2 * self.assembly.rhs.len(), || {
            self.fill_solids(0.0);
            self.reclaim_remainders();
            let is_from_zero = std::mem::take(&mut self.is_from_zero);
            let system = (&*self.assembly.rhs, Some(&self.assembly as _));
            let report =
                self.solver.run(system, &mut self.solution.values, is_from_zero, &mut watch)?;
            (self.solution.report, self.solution.source) = (report, self.assembly.source);
            self.solution.remainders = self.solver.take_low();
            // What a run that broke down left behind would spoil the next as its guess.
            if self.solution.report.status == Status::Breakdown {
                fill(&mut self.solution.values, 0.0);
            }
            self.fill_solids(f64::NAN);
            Ok(self.solution.report)
        })
    }

    fn reclaim_remainders(&mut self) {
        self.solution.remainders.take().into_iter().for_each(|low| self.solver.return_low(low));
    }

    fn fill_solids(&mut self, value: f64) {
        if let Some(labels) = self.assembly.model.cells.labels.values() {
            tiles(labels.len()).each(&mut *self.solution.values, |rows, u| {
                update_tile(
                    u,
                    &labels[rows],
                    move |u, label| if label == SOLID { value } else { u },
                );
            });
        }
    }

    /// The result of the last solve.
    pub fn solution(&self) -> &Solution {
        &self.solution
    }

    /// The result of the last solve, with the rest freed.
    pub fn into_solution(self) -> Solution {
        self.solution
    }

    /// The matrix; see [`Assembly::matrix`].
    pub fn matrix(&self) -> Result<Csr> {
        self.assembly.matrix()
    }

    /// The right-hand side as it was solved for, less any net source that was removed.
    pub fn balanced_rhs(&self) -> Buffer<f64> {
        self.solver.balanced(&self.assembly.rhs)
    }

    /// The residuals of the last solve.
    pub fn history(&self) -> &[Sample] {
        self.solver.history()
    }

    /// What was found in the matrix, and what was chosen for it.
    pub fn summary(&self) -> Summary {
        self.solver.summary()
    }

    /// The tolerance, to change for later solves.
    pub fn tolerance_mut(&mut self) -> &mut Tolerance {
        self.solver.tolerance_mut()
    }
}
