//! A grid problem from the Python half's description of it.

use poisson_solve::{Axis, Boundary, Grid, Wall};
use pyo3::prelude::*;

use crate::error::{Result, refuse};
use crate::field::Field;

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
    /// The walls' names, the kind of condition, and its fields.
    walls: Vec<(String, String, Vec<Field<'py>>)>,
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
        for (names, kind, fields) in &self.walls {
            let boundary = boundary(kind, fields, grid)?;
            problem = match names.trim() {
                "all" => problem.all_walls(boundary),
                names => problem.walls(Wall::parse_list(names)?, boundary),
            };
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

fn boundary<'a>(kind: &str, fields: &'a [Field], grid: &Grid) -> Result<Boundary<'a>> {
    Ok(match (kind, fields) {
        ("value", [value]) => Boundary::value(value.on(grid)?),
        ("neumann", []) => Boundary::sealed(),
        ("neumann", [inflow]) => Boundary::inflow(inflow.on(grid)?),
        ("robin", [transfer, ambient]) => Boundary::robin(transfer.on(grid)?, ambient.on(grid)?),
        ("periodic", []) => Boundary::Periodic,
        _ => {
            let kinds = "F (a fixed value), neumann, neumann:INFLOW, robin:H:AMBIENT and periodic";
            return refuse(format!("the kinds are {kinds}"));
        }
    })
}
