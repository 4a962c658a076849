//! A grid problem from the Python half's description of it.

use poisson_solve::frontend::Walls;
use poisson_solve::{Axis, Grid};
use pyo3::prelude::*;

use crate::error::{Result, refuse};
use crate::field::Field;
use crate::walls::Condition;

/// The cells along each axis and the box, both with x first.
#[derive(FromPyObject)]
pub struct Geometry {
    cells: Vec<usize>,
    domain: Option<Vec<[f64; 2]>>,
}

impl Geometry {
    pub fn grid(&self) -> Result<Grid> {
        let mut grid = Grid::new(self.cells.clone());
        if let Some(domain) = &self.domain {
            grid = grid.over(domain.iter().map(|&[start, end]| start..end).collect::<Vec<_>>());
        }
        grid.check()?;
        Ok(grid)
    }
}

/// About how many entries the grid's matrix has.
pub fn entry_count(grid: &Grid) -> usize {
    grid.cells().iter().product::<usize>() * (grid.walls().len() + 1)
}

pub fn axis_named(name: &str, grid: &Grid) -> Result<Axis> {
    match grid.axes().iter().find(|axis| axis.to_string() == name) {
        Some(&axis) => Ok(axis),
        None => refuse(format!("the {grid} grid has no axis `{name}`; use x, y or, in 3D, z")),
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
    fix: Vec<(Field<'py>, Field<'py>)>,
    pin: Vec<(Field<'py>, Field<'py>)>,
}

impl Problem<'_> {
    pub fn build(&self) -> Result<poisson_solve::Problem<'_>> {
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
            problem = names.parse::<Walls>()?.set(problem, condition.on(grid)?);
        }
        for (region, value) in &self.fix {
            problem = problem.fix(region.on(grid)?, value.on(grid)?);
        }
        for (region, value) in &self.pin {
            problem = problem.pin(region.on(grid)?, value.on(grid)?);
        }
        Ok(problem)
    }
}
