//! The keywords that every kind of solve takes.

use poisson_solve::Tolerance;
use pyo3::prelude::*;

use crate::error::{Result, refuse};

#[pyclass(frozen, module = "poisson_solve._native")]
pub struct Options {
    pub solver: poisson_solve::Options,
    pub threads: Option<usize>,
}

#[pymethods]
impl Options {
    #[new]
    #[pyo3(signature = (*, rtol=Tolerance::default().rtol, atol=Tolerance::default().atol,
        maxiter=None, precond="auto", storage="auto", balance=false, threads=None))]
    fn new(
        rtol: f64,
        atol: f64,
        maxiter: Option<i64>,
        precond: &str,
        storage: &str,
        balance: bool,
        threads: Option<i64>,
    ) -> Result<Self> {
        let tolerance = Tolerance {
            rtol,
            atol,
            max_iterations: count("maxiter", maxiter, 0)?,
            ..Default::default()
        };
        tolerance.check()?;
        let (precond, storage) = (precond.parse()?, storage.parse()?);
        Ok(Self {
            solver: poisson_solve::Options {
                precond,
                storage,
                tolerance,
                balance,
                ..Default::default()
            },
            threads: count("threads", threads, 1)?,
        })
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
