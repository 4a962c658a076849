//! The Python half's conditions on the walls, as the solver's.

use poisson_solve::frontend::WallCondition;
use poisson_solve::{Boundary, Grid, Result};
use pyo3::prelude::*;

use crate::field::{Field, expression, on_grid};

#[derive(FromPyObject)]
pub enum Condition<'py> {
    /// The command line's `KIND`.
    Text(String),
    Robin {
        transfer: Field<'py>,
        ambient: Field<'py>,
    },
    Neumann {
        inflow: Field<'py>,
    },
    Value(Field<'py>),
}

impl Condition<'_> {
    pub fn on(&self, grid: &Grid) -> Result<Boundary<'_>> {
        Ok(match self {
            Self::Text(text) => WallCondition::parse(text, expression)?
                .boundary(|expression| on_grid(expression, text, grid))?,
            Self::Robin { transfer, ambient } => {
                Boundary::robin(transfer.on(grid)?, ambient.on(grid)?)
            }
            Self::Neumann { inflow } => Boundary::inflow(inflow.on(grid)?),
            Self::Value(value) => Boundary::value(value.on(grid)?),
        })
    }
}
