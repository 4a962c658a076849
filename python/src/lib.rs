//! The compiled half of `poisson_solve`. The Python half hands it contiguous `f64` arrays of the
//! right shapes, and wraps what comes back in its own classes.

mod caller;
mod cg;
mod effective;
mod error;
mod field;
mod matrix;
mod options;
mod poisson;
mod pool;
mod problem;
mod report;
mod solver;
mod study;
mod walls;

use pyo3::prelude::*;

#[pymodule]
mod _native {
    #[pymodule_export]
    use crate::{
        cg::cg,
        effective::effective,
        options::Options,
        poisson::{GridSolver, Solution},
        problem::faces,
        report::Outcome,
        solver::{Solver, solve},
        study::Study,
        walls::walls,
    };

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
}
