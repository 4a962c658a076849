//! The effective conductivity of a medium.

mod percolation;
mod periodic;
mod phases;
mod sums;

use std::ops::ControlFlow;

use ndarray::Array2;

use self::percolation::Clusters;
pub use self::phases::assign_phases;
use super::assembly::Model;
use super::solver::Watcher;
use super::{Boundary, Field, Problem, Solution};
use crate::error::refuse;
use crate::grid::{Axis, Grid};
use crate::{Options, Progress, Report, Result};

/// A solve to `rtol` leaves up to `100 rtol` in the field, and `300 rtol` of the flow in the
/// residual. The dissipation's error is the product of those two, so `sqrt(rtol / 300)` gives it the
/// `100 rtol` that any other result has.
const RESIDUAL_OVER_RTOL: f64 = 300.0;

/// How a medium conducts along one axis.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Effective {
    /// The uniform `k` that would carry the same flow; 0 if no path joins the two walls.
    pub conductivity: f64,
    /// The part of the box that is not solid.
    pub porosity: f64,
    /// The part of the box in clusters that join the two walls, or under periodic walls go on for
    /// ever along the axis. Their dead ends count too.
    pub percolating_porosity: f64,
    /// The mean of `k` over the whole box, divided by `conductivity`: 1 for straight channels, and
    /// infinite with no path. For pores of one `k`, this is the tortuosity factor.
    pub tortuosity: f64,
    /// How the solve ended, if there was one. Check it with [`Report::solved`].
    pub report: Option<Report>,
}

/// Drops `u` by 1 across a medium, along one axis after another.
///
/// ```
/// use std::ops::ControlFlow::Continue;
///
/// use poisson_solve::poisson::Homogenisation;
/// use poisson_solve::{Grid, Point};
///
/// let layers = |p: Point| if p.x < 0.5 { 1.0 } else { 3.0 };
/// let periodic = Homogenisation { periodic: true, ..Homogenisation::default() };
/// let tensor = periodic.solve(&Grid::square(32), layers, |_| Continue(()))?.tensor.unwrap();
/// assert!((tensor - ndarray::array![[1.5, 0.0], [0.0, 2.0]]).iter().all(|off| off.abs() < 1e-9));
/// # Ok::<(), poisson_solve::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Homogenisation {
    /// The only axis to drop `u` along; by default, each.
    pub axis: Option<Axis>,
    /// Makes the box one period of an endless medium. Otherwise `u` is given on the two walls
    /// across the axis, and the others are sealed.
    pub periodic: bool,
    /// Keeps the solutions. The tolerance is then theirs, rather than the conductivity's.
    pub fields: bool,
    /// How to solve.
    pub options: Options,
}

/// What [`Homogenisation::solve`] finds.
#[derive(Clone, Default)]
#[non_exhaustive]
pub struct Homogenised {
    /// The figures for each axis that was asked for.
    pub along: Vec<(Axis, Effective)>,
    /// Under periodic walls, the symmetric `K` in `mean flux = -K mean gradient`, over those axes.
    pub tensor: Option<Array2<f64>>,
    /// The solution for each, if they were asked for. Pores that carry nothing are at the value of
    /// the wall that they touch, or else at 0.
    pub fields: Vec<Solution>,
}

/// Drops `u` by 1 along `axis` of a medium with conductivity `k`, with the other walls sealed.
/// `watch` is called after each step of the solve.
///
/// ```
/// use poisson_solve::poisson::effective;
/// use poisson_solve::{Axis, Grid, Options, Point};
///
/// let layers = |p: Point| if p.x < 0.5 { 1.0 } else { 3.0 };
/// let across = effective(&Grid::square(32), layers, Axis::X, Options::default(), |_| std::ops::ControlFlow::Continue(()))?;
/// assert!((across.conductivity - 1.5).abs() < 1e-9);
/// # Ok::<(), poisson_solve::Error>(())
/// ```
pub fn effective<'a>(
    grid: &Grid,
    k: impl Into<Field<'a>>,
    axis: Axis,
    options: Options,
    watch: impl FnMut(&Progress) -> ControlFlow<()> + Send,
) -> Result<Effective> {
    let one = Homogenisation { axis: Some(axis), options, ..Homogenisation::default() };
    Ok(one.solve(grid, k, watch)?.along[0].1)
}

impl Homogenisation {
    /// Solves for a medium with conductivity `k`, and calls `watch` after each step of each solve.
    pub fn solve<'a>(
        &self,
        grid: &Grid,
        k: impl Into<Field<'a>>,
        mut watch: impl FnMut(&Progress) -> ControlFlow<()> + Send,
    ) -> Result<Homogenised> {
        grid.check()?;
        self.options.tolerance.check()?;
        let axes = self.axis.as_ref().map_or(grid.axes(), std::slice::from_ref);
        if !axes.iter().all(|axis| grid.axes().contains(axis)) {
            refuse!("the {grid} grid is 2D, so it has no z axis; use x or y");
        }
        if grid.is_axisymmetric() && (axes.contains(&Axis::X) || self.periodic) {
            refuse!(
                "an axisymmetric medium has an effective conductivity along y only, between walls"
            );
        }
        let mut options = self.options;
        if !self.fields {
            let rtol = &mut options.tolerance.rtol;
            *rtol = rtol.max((*rtol / RESIDUAL_OVER_RTOL).sqrt());
        }
        let sealed = Problem::new(grid.clone()).conductivity(k).all_walls(Boundary::sealed());
        let (sealed, mut found) = (sealed.options(options), Homogenised::default());
        if self.periodic {
            return self.solve_periodic(sealed, axes, &mut watch);
        }
        for &axis in axes {
            self.solve_between_walls(&sealed, axis, &mut found, &mut watch)?;
        }
        Ok(found)
    }

    fn solve_between_walls(
        &self,
        sealed: &Problem,
        axis: Axis,
        found: &mut Homogenised,
        watch: &mut Watcher,
    ) -> Result<()> {
        let [inlet, outlet] = axis.walls();
        let driven = sealed.clone().walls([inlet], Boundary::value(1.0));
        let mut assembly = driven.walls([outlet], Boundary::value(0.0)).assemble()?;
        let model = assembly.model.clone();
        let clusters = Clusters::of(&model);
        let [is_fed, is_drained] = clusters.at_walls();
        let percolates = |cluster: usize| is_fed[cluster] && is_drained[cluster];
        let mut effective = Effective::unsolved(&model, &clusters, percolates)?;
        if effective.percolating_porosity > 0.0 || self.fields {
            // A cluster at the inlet alone is at 1 throughout. Solving for that would cost all the
            // digits, since each cluster is judged against its own spread.
            let forcing = assembly.forcing.clone();
            for (given, row) in assembly.forcing.given.iter_mut().zip(model.boundary_rows()) {
                *given = if percolates(clusters.of_row(row)) { *given } else { 0.0 };
            }
            assembly.refresh_boundary();
            let mut solver = assembly.set_up()?;
            let report = solver.solve_watched(watch)?;
            let mut solution = solver.into_solution();
            let (flow, length) = (solution.dissipation(), length(&sealed.grid, axis));
            let conductivity = flow * length * length / model.box_volume();
            effective = effective.solved(conductivity, model.mean(&sealed.conductivity)?, report);
            if self.fields {
                for (row, u) in solution.values.iter_mut().enumerate() {
                    let cluster = clusters.of_row(row);
                    *u = if is_fed[cluster] && !is_drained[cluster] { 1.0 } else { *u };
                }
                found.fields.push(Solution { forcing, ..solution });
            }
        }
        found.along.push((axis, effective));
        Ok(())
    }
}

impl Effective {
    /// The figures of a medium that carries nothing.
    fn unsolved(
        model: &Model,
        clusters: &Clusters,
        percolates: impl Fn(usize) -> bool + Sync,
    ) -> Result<Self> {
        let whole = |part: f64| if part > 1.0 - 1e-12 { 1.0 } else { part };
        let percolating = model.mean_where(&1.0.into(), |row| percolates(clusters.of_row(row)))?;
        Ok(Self {
            conductivity: 0.0,
            porosity: whole(model.mean(&1.0.into())?),
            percolating_porosity: whole(percolating),
            tortuosity: f64::INFINITY,
            report: None,
        })
    }

    fn solved(self, conductivity: f64, mean_k: f64, report: Report) -> Self {
        let tortuosity = if conductivity == 0.0 { f64::INFINITY } else { mean_k / conductivity };
        Self { conductivity, tortuosity, report: Some(report), ..self }
    }
}

fn length(grid: &Grid, axis: Axis) -> f64 {
    let range = &grid.domain()[axis as usize];
    range.end - range.start
}
