//! A grid problem that is set up, to be solved again and again.

use std::ops::ControlFlow;

use super::assembly::Model;
use super::conductors::Response;
use super::medium::{FREE, each_line};
use super::{Assembly, Field, Problem, Solution};
use crate::error::refuse;
use crate::grid::Wall;
use crate::kernel::blocks::in_pool;
use crate::kernel::vector::{fill, tiles, update_tile};
use crate::kernel::{Buffer, sum};
use crate::solver::Sample;
use crate::sparse::analysis::Support;
use crate::{Csr, Progress, Report, Result, Solver, Status, Summary, Tolerance};

pub(super) type Watcher<'a> = dyn FnMut(&Progress) -> ControlFlow<()> + Send + 'a;

/// Solves one problem for source after source, each time from the last solution. After the first,
/// taking a new source or new wall values and solving allocate nothing, unless a field is an
/// expression or a region floats.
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
    pub(super) assembly: Assembly,
    pub(super) solver: Solver,
    pub(super) solution: Solution,
    /// How the floating regions' flows follow from their values, once that is known.
    pub(super) response: Option<Response>,
    /// The net source that was taken out by volume.
    removed: f64,
    /// Whether the next solve starts from zero.
    is_from_zero: bool,
}

impl GridSolver {
    pub(super) fn new(assembly: Assembly) -> Result<Self> {
        let solver = Solver::for_equations(assembly.equations(), assembly.options)?;
        let solution = Solution::zeros(&assembly, solver.components());
        Ok(Self { assembly, solver, solution, response: None, removed: 0.0, is_from_zero: true })
    }

    /// Replaces `f`.
    pub fn set_source<'a>(&mut self, source: impl Into<Field<'a>>) -> Result<()> {
        let source = source.into();
        self.removed = 0.0;
        in_pool(self.assembly.rhs.len(), || self.assembly.write_rhs(&source))
    }

    /// Replaces what is given on `walls`: the value, the inflow, or a Robin wall's ambient value.
    ///
    /// # Errors
    /// If one is periodic or open, or was sealed by a constant inflow of zero.
    pub fn set_wall_values<'a>(
        &mut self,
        walls: impl IntoIterator<Item = Wall>,
        given: impl Into<Field<'a>>,
    ) -> Result<()> {
        let (given, Assembly { model, forcing, .. }) = (given.into(), &mut self.assembly);
        let Model { mesh, boundary, .. } = &**model;
        let write = |wall: Wall| {
            let (owner, side) = (wall as u32, (mesh.grid_axis(wall.axis()), wall.is_upper()));
            if mesh.is_open(wall) || !boundary.walls.contains(&wall) {
                refuse!("{wall} is sealed, periodic or open, so it has no values to replace");
            }
            let reader =
                mesh.comm().agree(mesh.reader("the wall's field", &given, Some(side.0)))?;
            let mut write = || {
                for line in 0..mesh.slab.lines() {
                    let place = mesh.slab.place(line);
                    let faces =
                        boundary.of_line(line).iter().zip(&mut forcing.given[boundary.span(line)]);
                    for (face, given) in faces.filter(|(face, _)| face.owner == owner) {
                        *given = reader.on_wall(
                            [face.x as usize, place.y, place.z],
                            side,
                            face.is_inflow,
                        )?;
                    }
                }
                for (bridge, ends) in boundary.bridges.iter().zip(&mut forcing.bridged) {
                    if bridge.owners[0] == owner {
                        ends[0] = reader.on_wall(bridge.cell, side, false)?;
                    }
                }
                Ok(())
            };
            mesh.comm().agree(write())
        };
        let written = walls.into_iter().try_for_each(write);
        self.assembly.refresh_boundary();
        written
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
    /// stays good. It starts afresh if the number of cells beyond open walls changes.
    pub fn update(&mut self, problem: &Problem) -> Result<()> {
        let grid = &self.assembly.model.mesh.grid;
        if problem.grid.cells() != grid.cells() {
            refuse!(
                "the new problem is on a {} grid, not {grid}; set up a new solver for it",
                problem.grid
            );
        }
        let assembly = problem.clone().options(self.assembly.options).assemble()?;
        let layout = |own: &Assembly| {
            own.model.mesh.rulers.each_ref().map(|ruler| (ruler.len(), ruler.inner.start))
        };
        if layout(&assembly) != layout(&self.assembly) {
            let tolerance = *self.tolerance_mut();
            *self = assembly.set_up()?;
            *self.tolerance_mut() = tolerance;
            return Ok(());
        }
        (self.response, self.removed) = (None, 0.0);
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
            self.balance_by_volume()?;
            self.solve_with_floating(&mut watch)
        })
    }

    /// The solver would take a net source equally from each cell, which is not uniform where cells
    /// differ in volume.
    fn balance_by_volume(&mut self) -> Result<()> {
        let (Assembly { model, rhs, loads, options, .. }, components) =
            (&mut self.assembly, &self.solution.components);
        let Model { mesh, cells, boundary, .. } = &**model;
        if !options.balance
            || !components.has(Support::Floating)
            || mesh.is_even() && !mesh.comm().any(!cells.cuts.is_empty())
        {
            return Ok(());
        }
        let (one, mut volumes) = (1.0.into(), Buffer::zeros(rhs.len()));
        let one = mesh.reader("the volume", &one, None)?;
        mesh.comm().agree(each_line(mesh, &mut volumes, |place, line| {
            cells
                .integrate(mesh, &one, place, 0.0, line)
                .map(|()| mesh.clear_beyond_box(place, line))
        }))?;
        let ([mut nets, mut sizes], floating) = ([Vec::new(), Vec::new()], Some(Support::Floating));
        components.totals(floating, &mut nets, |run| sum(&rhs[run]));
        components.totals(floating, &mut sizes, |run| sum(&volumes[run]));
        let mut taken = Buffer::zeros(rhs.len());
        components.add(floating, &mut taken, |at| nets[at] / sizes[at]);
        update_tile(&mut taken, &volumes, |mean, volume| mean * volume);
        update_tile(rhs, &taken, |b, taken| b - taken);
        for line in 0..mesh.slab.lines() {
            for (face, load) in boundary.of_line(line).iter().zip(&mut loads[boundary.span(line)]) {
                *load -= taken[mesh.rows(line)][face.x as usize];
            }
        }
        self.removed += nets.iter().map(|net| net.abs()).sum::<f64>();
        Ok(())
    }

    /// One solve, with every region's value as it stands.
    pub(super) fn solve_once(&mut self, watch: &mut Watcher) -> Result<Report> {
        self.fill_solids(0.0);
        self.reclaim_remainders();
        let is_from_zero = std::mem::take(&mut self.is_from_zero);
        let system = (&*self.assembly.rhs, Some(&self.assembly as _));
        let report = self.solver.run(system, &mut self.solution.values, is_from_zero, watch)?;
        self.solution.report = report;
        self.solution.forcing.copy_from(&self.assembly.forcing);
        self.solution.remainders = self.solver.take_low();
        // What a run that broke down left behind would spoil the next as its guess.
        if self.solution.report.status == Status::Breakdown {
            fill(&mut self.solution.values, 0.0);
        }
        self.fill_solids(f64::NAN);
        Ok(self.solution.report)
    }

    pub(super) fn reclaim_remainders(&mut self) {
        self.solution.remainders.take().into_iter().for_each(|low| self.solver.return_low(low));
    }

    fn fill_solids(&mut self, value: f64) {
        let cells = &self.assembly.model.cells;
        if let Some(labels) = cells.labels.values() {
            tiles(labels.len()).each(&mut *self.solution.values, |rows, u| {
                update_tile(u, &labels[rows], move |u, label| {
                    if label != FREE && cells.is_solid(label) { value } else { u }
                });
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
        let mut summary = self.solver.summary();
        summary.removed_source += self.removed;
        summary
    }

    /// The tolerance, to change for later solves.
    pub fn tolerance_mut(&mut self) -> &mut Tolerance {
        self.solver.tolerance_mut()
    }
}
