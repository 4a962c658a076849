//! Numbers, expressions, arrays and level sets as the solver's fields.

use numpy::PyReadonlyArrayDyn;
use poisson_solve::frontend::looks_like_file;
use poisson_solve::io::Expression;
use poisson_solve::{Error, Grid, Result};
use pyo3::prelude::*;

use crate::problem::Geometry;

#[derive(FromPyObject)]
pub enum Field<'py> {
    // Before `Number`, which an array of one value would pass for.
    Array(PyReadonlyArrayDyn<'py, f64>),
    Number(f64),
    Formula(Formula<'py>),
    LevelSet { level: PyReadonlyArrayDyn<'py, f64>, inside: f64, outside: f64, geometry: Geometry },
}

impl Field<'_> {
    /// An array is borrowed, not copied.
    pub fn on(&self, grid: &Grid) -> Result<poisson_solve::Field<'_>> {
        match self {
            Self::Array(values) => Ok(values.as_array().into()),
            Self::Number(value) => Ok((*value).into()),
            Self::Formula(formula) => formula.on(&formula.parse(&formula.text)?, grid),
            Self::LevelSet { level, inside, outside, geometry } => poisson_solve::Field::level_set(
                &geometry.grid()?,
                level.as_array(),
                *inside,
                *outside,
            ),
        }
    }
}

/// Text, with the names that it may use.
#[derive(FromPyObject)]
pub struct Formula<'py> {
    pub text: String,
    constants: Vec<(String, f64)>,
    arrays: Vec<(String, PyReadonlyArrayDyn<'py, f64>)>,
}

impl Formula<'_> {
    /// Parses all of the text, or a part of it.
    pub fn parse(&self, text: &str) -> Result<Expression> {
        let names: Vec<_> = self.arrays.iter().map(|array| array.0.clone()).collect();
        let file = || {
            Error::Invalid(format!(
                "`{text}` is no expression; if it is a file, load it and pass the array"
            ))
        };
        match Expression::parse_with(text, &self.constants, &names) {
            Ok(found) if found.arrays().iter().all(|name| names.contains(name)) => Ok(found),
            Err(error) if !looks_like_file(text) => Err(error),
            _ => Err(file()),
        }
    }

    /// A parsed `expression` as a field, if the grid has its coordinates.
    pub fn on(&self, expression: &Expression, grid: &Grid) -> Result<poisson_solve::Field<'_>> {
        if expression.uses_z() && grid.cells().len() == 2 {
            return Err(Error::Invalid(format!(
                "`{}` uses z, but the {grid} grid is 2D; give grid=(nx, ny, nz)",
                self.text
            )));
        }
        let named = |name: &String| self.arrays.iter().find(|array| array.0 == *name);
        let arrays =
            expression.arrays().iter().filter_map(named).map(|array| array.1.as_array().into());
        expression.clone().with_arrays(grid, arrays.collect())
    }
}
