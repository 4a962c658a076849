//! The keywords that every kind of solve takes.

use numpy::PyReadonlyArray2;
use poisson_solve::{Csr, NearNull, Solver, Tolerance};
use pyo3::prelude::*;

use crate::error::{Result, refuse};

#[pyclass(frozen, module = "poisson_solve._native")]
pub struct Options {
    pub solver: poisson_solve::Options,
    pub threads: Option<usize>,
    near_null: Option<NearNull>,
}

#[pymethods]
impl Options {
    #[new]
    #[pyo3(signature = (*, rtol=Tolerance::default().rtol, atol=Tolerance::default().atol,
        maxiter=None, precond="auto", method="auto", storage="auto", balance=false, threads=None,
        block_size=None, points=None, near_null=None))]
    #[allow(clippy::too_many_arguments, reason = "one for each keyword")]
    fn new(
        rtol: f64,
        atol: f64,
        maxiter: Option<i64>,
        precond: &str,
        method: &str,
        storage: &str,
        balance: bool,
        threads: Option<i64>,
        block_size: Option<i64>,
        points: Option<PyReadonlyArray2<f64>>,
        near_null: Option<PyReadonlyArray2<f64>>,
    ) -> Result<Self> {
        let tolerance = Tolerance {
            rtol,
            atol,
            max_iterations: count("maxiter", maxiter, 0)?,
            ..Default::default()
        };
        tolerance.check()?;
        let (precond, storage) = (precond.parse()?, storage.parse()?);
        let near_null = match (points, near_null) {
            (Some(_), Some(_)) => return refuse("give points or near_null, not both".to_owned()),
            (Some(points), None) => Some(NearNull::from_points(points.as_array())?),
            (None, vectors) => {
                vectors.map(|vectors| NearNull::from_vectors(vectors.as_array())).transpose()?
            }
        };
        Ok(Self {
            near_null,
            solver: poisson_solve::Options {
                precond,
                method: method.parse()?,
                storage,
                tolerance,
                balance,
                block_size: count("block_size", block_size, 1)?,
                ..Default::default()
            },
            threads: count("threads", threads, 1)?,
        })
    }
}

impl Options {
    pub fn solver_for(&self, matrix: &Csr) -> poisson_solve::Result<Solver> {
        match self.near_null.clone() {
            Some(near_null) => Solver::with_near_null(matrix, self.solver, near_null),
            None => Solver::with_options(matrix, self.solver),
        }
    }
}

fn count(name: &str, value: Option<i64>, least: i64) -> Result<Option<usize>> {
    match value {
        Some(value) if value < least => {
            refuse(format!("{name} must be at least {least}, but is {value}"))
        }
        _ => Ok(value.map(|value| value as usize)),
    }
}
