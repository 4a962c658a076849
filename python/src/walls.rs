//! The Python half's conditions on walls and regions, as the solver's.

use poisson_solve::frontend::{WallCondition, Walls};
use poisson_solve::{Grid, Result};
use pyo3::prelude::*;

use crate::field::{Field, Formula};
use crate::problem::Geometry;

#[derive(FromPyObject)]
pub enum Condition<'py> {
    /// The command line's `KIND`.
    Text(Formula<'py>),
    Robin {
        transfer: Field<'py>,
        ambient: Field<'py>,
    },
    Neumann {
        inflow: Field<'py>,
    },
    Floating {
        flow: f64,
    },
    Value(Field<'py>),
}

impl Condition<'_> {
    pub fn on(&self, grid: &Grid) -> Result<WallCondition<poisson_solve::Field<'_>>> {
        Ok(match self {
            Self::Text(formula) => WallCondition::parse(&formula.text, |text| formula.parse(text))?
                .try_map(|expression| formula.on(expression, grid))?,
            Self::Robin { transfer, ambient } => {
                WallCondition::Robin(transfer.on(grid)?, ambient.on(grid)?)
            }
            Self::Neumann { inflow } => WallCondition::Inflow(inflow.on(grid)?),
            Self::Floating { flow } => WallCondition::Floating((*flow).into()),
            Self::Value(value) => WallCondition::Value(value.on(grid)?),
        })
    }
}

/// The walls in a list such as `left,y`, each by its own name.
#[pyfunction]
pub fn walls(names: &str, geometry: Geometry) -> crate::error::Result<Vec<String>> {
    let walls = match names.parse()? {
        Walls::All => geometry.grid()?.walls().to_vec(),
        Walls::Listed(walls) => walls,
    };
    Ok(walls.iter().map(ToString::to_string).collect())
}
