//! One problem on a series of grids, for the error that the grid leaves in its results.

mod extrapolation;
mod grids;
mod quantity;
mod readings;
mod unseen;

use std::ops::ControlFlow;
use std::time::Instant;

pub use self::extrapolation::{Convergence, Estimate};
use self::grids::{FEWEST_GRIDS, halvings, resized};
pub use self::quantity::Quantity;
use self::readings::Reading;
use super::solver::Watcher;
use super::{Problem, Solution};
use crate::error::refuse;
use crate::kernel::{available_memory, ensure_room};
use crate::{Error, Grid, Precond, Progress, Report, Result};

/// The solver's tolerance is at most this part of the accuracy, since it allows an error of a
/// hundred tolerances, and a quantity may be small beside the solution.
const RTOL_OVER_ACCURACY: f64 = 1e-4;
/// On fewer cells, trying the next grid is cheap, and what it will show is too unsure to predict.
const PREDICTABLE_CELLS: f64 = 1e6;
/// No solve takes less memory than this for each cell.
const LEAST_BYTES: f64 = 50.0;

/// What a [`Study`] follows, and where it ends. By default it ends at the problem's own grid.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Plan {
    /// The cells of the grid to end at, with x first.
    pub finest: Option<Vec<usize>>,
    /// Goes on to finer grids until each quantity has this [`Quantity::relative_uncertainty`].
    pub accuracy: Option<f64>,
    /// The points of the quantities `probe1`, `probe2` and so on.
    pub probes: Vec<Vec<f64>>,
    /// Follows the conductance matrix too, as `conductance_fix1_fix2` and so on.
    pub conductances: bool,
    /// The names of the only quantities to follow. `min`, `max`, `source` and `peak_flux_fix1` are
    /// followed only if they are named here.
    pub quantities: Vec<String>,
}

/// One grid of a [`Study`].
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Step {
    /// The cells along each axis, with x first.
    pub cells: Vec<usize>,
    /// From its assembly to its last reading.
    pub seconds: f64,
    /// How its solve ended.
    pub report: Report,
}

/// A problem's flows, probes and integral on a series of grids, and their limits.
///
/// Each grid is about twice as fine as the one before, and starts from its solution. There are at
/// least three, so the series goes past a grid that cannot be halved twice. Arrays are never
/// coarsened: their cells are split. [`Problem::study`] runs it all. To watch it, or to describe the
/// problem anew for each grid, call [`Study::solve_next`] while there is a [`Study::next_grid`].
pub struct Study {
    plan: Plan,
    grid: Grid,
    has_arrays: bool,
    /// The cells of the planned grids that are still to come, from the coarsest.
    planned: Vec<Vec<usize>>,
    next: Option<Grid>,
    steps: Vec<Step>,
    readings: Vec<Vec<Reading>>,
    quantities: Vec<Quantity>,
    solution: Option<Solution>,
    shortfall: Option<String>,
}

impl Problem<'_> {
    /// Solves on a series of grids, to find how far the results are from the continuum's.
    ///
    /// ```
    /// use poisson_solve::poisson::Plan;
    /// use poisson_solve::{Grid, Problem};
    ///
    /// let plan = Plan { accuracy: Some(1e-4), ..Plan::default() };
    /// let study = Problem::new(Grid::square(32)).source(1.0).study(plan)?;
    /// let integral = study.get("integral").unwrap().estimate();
    /// assert!((integral.value - 0.03514425374).abs() < integral.uncertainty);
    /// # Ok::<(), poisson_solve::Error>(())
    /// ```
    ///
    /// # Errors
    /// As [`Problem::solve`], and as [`Study::completed`].
    pub fn study(&self, plan: Plan) -> Result<Study> {
        let mut study = Study::new(self.grid.clone(), self.has_arrays(), plan)?;
        while study.next_grid().is_some() {
            study.solve_next(self, |_| ControlFlow::Continue(()))?;
        }
        study.completed().map(|()| study)
    }

    /// Whether any of its fields is an array, and so belongs to its grid.
    pub fn has_arrays(&self) -> bool {
        self.clone().fields_mut().iter().any(|(field, _)| field.shape().is_some())
    }
}

impl Study {
    /// Plans the grids for a problem on `grid`; see [`Problem::has_arrays`].
    pub fn new(grid: Grid, has_arrays: bool, plan: Plan) -> Result<Self> {
        grid.check()?;
        plan.probes.iter().try_for_each(|point| grid.check_point(point))?;
        if let Some(accuracy) = plan.accuracy.filter(|own| !(*own > 0.0 && *own < 1.0)) {
            refuse!("the accuracy is relative, and must lie between 0 and 1, but is {accuracy}");
        }
        let unit = if has_arrays { grid.cells().to_vec() } else { vec![1; grid.dimensions()] };
        let finest = plan.finest.as_deref().unwrap_or(grid.cells());
        let last = Grid::new(finest);
        last.check()?;
        ensure_room(
            LEAST_BYTES * finest.iter().product::<usize>() as f64,
            format_args!("the {last} grid"),
        )?;
        let mut planned = halvings(finest, &unit)?;
        let next = Some(resized(&grid, &planned.remove(0))?);
        let (steps, readings, quantities, solution, shortfall) = Default::default();
        Ok(Self {
            plan,
            grid,
            has_arrays,
            planned,
            next,
            steps,
            readings,
            quantities,
            solution,
            shortfall,
        })
    }

    /// The grid that comes next, unless the study has ended.
    pub fn next_grid(&self) -> Option<&Grid> {
        self.next.as_ref()
    }

    /// Solves `problem` on the next grid, in place of its own, and calls `watch` after each step.
    ///
    /// # Errors
    /// If the problem is refused or not solved. A refusal by a grid that is coarser than the plan's
    /// finest only drops that grid and those before it, since they may be too coarse for its shapes.
    pub fn solve_next(
        &mut self,
        problem: &Problem,
        mut watch: impl FnMut(&Progress) -> ControlFlow<()> + Send,
    ) -> Result<()> {
        let Some(grid) = self.next.take() else { refuse!("the study has ended") };
        if !problem.comm.is_alone() {
            refuse!("a study does not run on several ranks");
        }
        match self.solve_on(&grid, problem, &mut watch) {
            Ok(added) => added?,
            Err(Error::Invalid(_) | Error::NoSolution(_)) if !self.planned.is_empty() => {
                (self.steps, self.readings, self.quantities, self.solution) = Default::default();
            }
            Err(Error::TooLarge(cause)) if self.is_past_plan(&grid) && !self.steps.is_empty() => {
                self.shortfall = Some(cause);
                return Ok(());
            }
            Err(error) => return Err(error),
        }
        if !self.planned.is_empty() {
            self.next = Some(resized(&self.grid, &self.planned.remove(0))?);
        } else if self.steps.len() < FEWEST_GRIDS || self.is_worth_refining(&grid) {
            let doubled: Vec<_> = grid.cells().iter().map(|cells| 2 * cells).collect();
            self.next = Some(resized(&self.grid, &doubled)?);
        }
        Ok(())
    }

    /// The outer error is this grid's. The inner one is the plan's, which no other grid would mend.
    fn solve_on(
        &mut self,
        grid: &Grid,
        given: &Problem,
        watch: &mut Watcher,
    ) -> Result<Result<()>> {
        let (began, mut problem) =
            (Instant::now(), Problem { grid: grid.clone(), ..given.clone() });
        if self.has_arrays {
            problem = problem.split(&self.grid, grid)?;
        }
        problem.options.tolerance.check()?;
        if let Some(accuracy) = self.plan.accuracy {
            let rtol = &mut problem.options.tolerance.rtol;
            *rtol = rtol.min(RTOL_OVER_ACCURACY * accuracy);
        }
        let mut solver = problem.assemble()?.set_up()?;
        let is_iterative = !matches!(solver.summary().precond, Precond::Fft | Precond::Direct);
        if let Some(coarse) = self.solution.as_ref().filter(|_| is_iterative) {
            solver.set_guess(coarse.interpolated())?;
            solver.solution.floating_values.clone_from(&coarse.floating_values);
        }
        let report = solver.solve_watched(watch)?.solved()?;
        let conductances = self.plan.conductances.then(|| solver.conductances()).transpose()?;
        let readings = readings::read(&self.plan, &problem, &solver, conductances.as_ref());
        let solution = solver.into_solution();
        Ok(readings.and_then(|readings| {
            let seconds = began.elapsed().as_secs_f64();
            self.add(Step { cells: grid.cells().to_vec(), seconds, report }, readings, solution)
        }))
    }

    fn add(&mut self, step: Step, readings: Vec<Reading>, solution: Solution) -> Result<()> {
        let count = readings.len();
        if self.readings.last().is_some_and(|last| last.len() != count) {
            refuse!("the problem's regions have changed since the last grid");
        }
        self.steps.push(step);
        self.readings.push(readings);
        self.solution = Some(solution);
        // Rounding changes the ratio of grids least along the axis with the most cells.
        let width = |step: &Step| 1.0 / step.cells.iter().copied().fold(1, usize::max) as f64;
        let quantity = |at: usize| {
            let grids = self.steps.iter().zip(&self.readings);
            Quantity::new(&grids.map(|(step, all)| (width(step), &all[at])).collect::<Vec<_>>())
        };
        self.quantities = (0..count).map(quantity).collect();
        Ok(())
    }

    fn is_past_plan(&self, grid: &Grid) -> bool {
        grid.cells() > self.plan.finest.as_deref().unwrap_or(self.grid.cells())
    }

    /// Whether the accuracy is not met, but may yet be. If it cannot be, notes why.
    fn is_worth_refining(&mut self, grid: &Grid) -> bool {
        let Some(accuracy) = self.plan.accuracy else { return false };
        let cells = grid.cells().iter().product::<usize>() as f64;
        let room = available_memory().filter(|_| cells >= PREDICTABLE_CELLS);
        let halvings = room
            .map(|room| (room / (LEAST_BYTES * cells)).log2().max(0.0) / grid.dimensions() as f64);
        let unmet = || self.quantities.iter().filter(|own| own.relative_uncertainty() > accuracy);
        self.shortfall = unmet().find_map(|own| own.obstacle(accuracy, halvings));
        self.shortfall.is_none() && unmet().next().is_some()
    }

    /// The grids so far, from the coarsest.
    pub fn steps(&self) -> &[Step] {
        &self.steps
    }

    /// The flows by name, the probes, the integral, and each floating region's value.
    pub fn quantities(&self) -> &[Quantity] {
        &self.quantities
    }

    /// The quantity called `name`.
    pub fn get(&self, name: &str) -> Option<&Quantity> {
        self.quantities.iter().find(|quantity| quantity.name == name)
    }

    /// The solution on the finest grid so far.
    pub fn solution(&self) -> Option<&Solution> {
        self.solution.as_ref()
    }

    /// Whether it ended as planned.
    ///
    /// # Errors
    /// If the accuracy is out of reach, or there was no memory for three grids. What the grids so
    /// far have shown still holds.
    pub fn completed(&self) -> Result<()> {
        let Some(cause) = &self.shortfall else { return Ok(()) };
        Err(Error::NotSolved(match self.plan.accuracy {
            Some(accuracy) => format!("the accuracy of {accuracy:e} is out of reach: {cause}"),
            None => format!("a study needs {FEWEST_GRIDS} grids, but {cause}"),
        }))
    }
}
