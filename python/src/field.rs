//! Numbers, expressions and arrays as the solver's fields.

use numpy::PyReadonlyArrayDyn;
use poisson_solve::Grid;
use poisson_solve::io::Expression;
use pyo3::prelude::*;

use crate::error::{Result, refuse};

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
            Self::Expression(text) => parse(text, grid),
        }
    }
}

fn parse(text: &str, grid: &Grid) -> Result<poisson_solve::Field<'static>> {
    let expression = Expression::parse(text)?;
    if expression.uses_z() && grid.cells().len() == 2 {
        return refuse(format!(
            "`{text}` uses z, but the {grid} grid is 2D; give grid=(nx, ny, nz)"
        ));
    }
    Ok(expression.into())
}
