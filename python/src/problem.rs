//! A grid problem from the Python half's description of it.

use poisson_solve::frontend::Walls;
use poisson_solve::{Axis, Boundary, Error, Grid, Point};
use pyo3::prelude::*;

use crate::error::Result;
use crate::field::{Field, Formula};
use crate::walls::Condition;

/// The cells along each axis and the box, both with x first.
#[derive(FromPyObject)]
pub struct Geometry {
    cells: Vec<usize>,
    domain: Option<Vec<[f64; 2]>>,
    faces: Vec<(String, Vec<f64>)>,
    axisymmetric: bool,
}

impl Geometry {
    pub fn grid(&self) -> poisson_solve::Result<Grid> {
        let mut grid = Grid::new(self.cells.clone());
        if let Some(domain) = &self.domain {
            grid = grid.over(domain.iter().map(|&[start, end]| start..end).collect::<Vec<_>>());
        }
        for (axis, faces) in &self.faces {
            let axis = axis_named(axis, &grid)?;
            grid = grid.with_faces(axis, faces.clone())?;
        }
        let grid = if self.axisymmetric { grid.axisymmetric() } else { grid };
        grid.check()?;
        Ok(grid)
    }
}

/// An expression in one coordinate, or a function of it.
#[derive(FromPyObject)]
pub enum Spacing<'py> {
    Formula(Formula<'py>),
    Function(Bound<'py, PyAny>),
}

/// The faces along `axis`, after grading it by `spacing` if that is given.
#[pyfunction]
pub fn faces(geometry: Geometry, axis: &str, spacing: Option<Spacing>) -> Result<Vec<f64>> {
    let grid = geometry.grid()?;
    let axis = axis_named(axis, &grid)?;
    let graded = match spacing {
        None => grid,
        Some(Spacing::Formula(formula)) => {
            grid.graded(axis, formula.parse(&formula.text)?.along(axis)?)?
        }
        Some(Spacing::Function(function)) => {
            let raised = std::cell::Cell::new(None);
            let width = |at: f64| function.call1((at,)).and_then(|width| width.extract::<f64>());
            let graded = grid.graded(axis, |at| {
                width(at).map_err(|error| raised.set(Some(error))).unwrap_or(f64::NAN)
            });
            raised.take().map_or(Ok(()), Err::<(), PyErr>)?;
            graded?
        }
    };
    Ok(graded.faces(axis))
}

/// About how many entries the grid's matrix has.
pub fn entry_count(grid: &Grid) -> usize {
    grid.cells().iter().product::<usize>() * (grid.walls().len() + 1)
}

pub fn axis_named(name: &str, grid: &Grid) -> poisson_solve::Result<Axis> {
    match grid.axes().iter().find(|axis| axis.to_string() == name) {
        Some(&axis) => Ok(axis),
        None => Err(Error::Invalid(format!(
            "the {grid} grid has no axis `{name}`; use x, y or, in 3D, z"
        ))),
    }
}

#[derive(FromPyObject)]
pub struct Problem<'py> {
    geometry: Geometry,
    source: Field<'py>,
    k: Field<'py>,
    k_along: [Option<Field<'py>>; 3],
    shift: Field<'py>,
    walls: Vec<(String, Condition<'py>)>,
    fix: Vec<(Field<'py>, Condition<'py>)>,
    point_sources: Vec<(Vec<f64>, f64)>,
    pin: Vec<(Field<'py>, Field<'py>)>,
}

impl Problem<'_> {
    /// If it `is_reused`, a sealed wall gets an inflow of zero that can be replaced.
    pub fn build(&self, is_reused: bool) -> Result<poisson_solve::Problem<'_>> {
        let grid = &self.geometry.grid()?;
        let mut problem = poisson_solve::Problem::new(grid.clone())
            .source(self.source.on(grid)?)
            .conductivity(self.k.on(grid)?)
            .shift(self.shift.on(grid)?);
        for (axis, k) in [Axis::X, Axis::Y, Axis::Z].into_iter().zip(&self.k_along) {
            if let Some(k) = k {
                problem = problem.conductivity_along(axis, k.on(grid)?);
            }
        }
        for (names, condition) in &self.walls {
            let boundary = match condition.on(grid)?.boundary(|field| Ok(field.clone()))? {
                Boundary::Inflow(inflow) if is_reused && inflow.constant() == Some(0.0) => {
                    Boundary::inflow(|_: Point| 0.0)
                }
                boundary => boundary,
            };
            problem = names.parse::<Walls>()?.set(problem, boundary);
        }
        for (region, condition) in &self.fix {
            problem =
                condition.on(grid)?.fix(problem, region.on(grid)?, |field| Ok(field.clone()))?;
        }
        for (at, strength) in &self.point_sources {
            problem = problem.point_source(at.clone(), *strength);
        }
        for (region, value) in &self.pin {
            problem = problem.pin(region.on(grid)?, value.on(grid)?);
        }
        Ok(problem)
    }
}
