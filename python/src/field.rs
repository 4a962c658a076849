//! Numbers, expressions and arrays as the solver's fields.

use numpy::PyReadonlyArrayDyn;
use poisson_solve::frontend::looks_like_file;
use poisson_solve::io::Expression;
use poisson_solve::{Error, Grid, Result};
use pyo3::prelude::*;

#[derive(FromPyObject)]
pub enum Field<'py> {
    // Before `Number`, which an array of one value would pass for.
    Array(PyReadonlyArrayDyn<'py, f64>),
    Number(f64),
    Expression(String),
}

impl Field<'_> {
    /// An array is borrowed, not copied.
    pub fn on(&self, grid: &Grid) -> Result<poisson_solve::Field<'_>> {
        match self {
            Self::Array(values) => Ok(values.as_array().into()),
            Self::Number(value) => Ok((*value).into()),
            Self::Expression(text) => on_grid(&expression(text)?, text, grid),
        }
    }
}

pub fn expression(text: &str) -> Result<Expression> {
    Expression::parse(text).map_err(|error| match looks_like_file(text) {
        true => Error::Invalid(format!(
            "`{text}` is no expression; if it is a file, load it and pass the array"
        )),
        false => error,
    })
}

/// The `expression` that was written as `text`, if the grid has its coordinates.
pub fn on_grid(
    expression: &Expression,
    text: &str,
    grid: &Grid,
) -> Result<poisson_solve::Field<'static>> {
    if expression.uses_z() && grid.cells().len() == 2 {
        return Err(Error::Invalid(format!(
            "`{text}` uses z, but the {grid} grid is 2D; give grid=(nx, ny, nz)"
        )));
    }
    Ok(expression.clone().into())
}
