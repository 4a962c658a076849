//! A matrix that is solved once, or set up once and solved often.

use std::sync::Mutex;

use numpy::{PyReadonlyArray1, PyReadwriteArray1};
use poisson_solve::cg::Preconditioner;
use poisson_solve::frontend;
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::caller::{Caller, Function, run};
use crate::error::{Result, refuse};
use crate::matrix::Matrix;
use crate::options::Options;
use crate::report::{self, Outcome};

/// Improves the columns of `x` in place.
#[pyfunction]
pub fn solve(
    py: Python,
    matrix: Matrix,
    b: PyReadonlyArray1<f64>,
    mut x: PyReadwriteArray1<f64>,
    options: &Options,
    callback: Option<Function>,
) -> Result<Vec<Outcome>> {
    let (matrix, b, x) = (matrix.arrays()?, b.as_slice()?, x.as_slice_mut()?);
    run(py, options.threads, matrix.nnz(), |caller| {
        let mut solver = options.solver_for(&matrix.to_csr()?)?;
        solve_with(&mut solver, b, x, caller, callback.as_ref())
    })
}

fn solve_with(
    solver: &mut poisson_solve::Solver,
    b: &[f64],
    x: &mut [f64],
    caller: &Caller,
    callback: Option<&Function>,
) -> Result<Vec<Outcome>> {
    let reports = solver.solve_columns(b, x, caller.watcher(callback))?;
    Ok(reports
        .into_iter()
        .map(|report| Outcome(frontend::Outcome::of_matrix(report, solver)))
        .collect())
}

#[pyclass(module = "poisson_solve._native")]
pub struct Solver {
    /// Never locked: the mutex only makes it `Sync`, as every Python class must be.
    inner: Mutex<poisson_solve::Solver>,
    entries: usize,
    threads: Option<usize>,
}

#[pymethods]
impl Solver {
    #[new]
    fn new(py: Python, matrix: Matrix, options: &Options) -> Result<Self> {
        let (matrix, threads) = (matrix.arrays()?, options.threads);
        let inner = run(py, threads, matrix.nnz(), |_| Ok(options.solver_for(&matrix.to_csr()?)?))?;
        Ok(Self { inner: inner.into(), entries: matrix.nnz(), threads })
    }

    /// Improves the columns of `x` in place. Of `options`, only the tolerance counts.
    fn solve(
        &mut self,
        py: Python,
        b: PyReadonlyArray1<f64>,
        mut x: PyReadwriteArray1<f64>,
        options: &Options,
        callback: Option<Function>,
    ) -> Result<Vec<Outcome>> {
        let (b, x) = (b.as_slice()?, x.as_slice_mut()?);
        self.run(py, |solver, caller| {
            *solver.tolerance_mut() = options.solver.tolerance;
            solve_with(solver, b, x, caller, callback.as_ref())
        })
    }

    /// `z = M r`.
    fn precondition(
        &mut self,
        py: Python,
        r: PyReadonlyArray1<f64>,
        mut z: PyReadwriteArray1<f64>,
    ) -> Result<()> {
        let (r, z) = (r.as_slice()?, z.as_slice_mut()?);
        self.run(py, |solver, _| {
            if [r.len(), z.len()] != [solver.size(); 2] {
                return refuse(format!("the vectors must have {} values", solver.size()));
            }
            solver.apply(r, z);
            Ok(())
        })
    }

    fn update(&mut self, py: Python, matrix: Matrix) -> Result<()> {
        let matrix = matrix.arrays()?;
        self.run(py, |solver, _| Ok(solver.update(&matrix.to_csr()?)?))?;
        self.entries = matrix.nnz();
        Ok(())
    }

    fn copy(&mut self, py: Python) -> Result<Self> {
        let inner = self.run(py, |solver, _| Ok(solver.clone()))?;
        Ok(Self { inner: inner.into(), ..*self })
    }

    fn transposed(&mut self, py: Python) -> Result<Self> {
        let inner = self.run(py, |solver, _| Ok(solver.transposed()?))?;
        Ok(Self { inner: inner.into(), ..*self })
    }

    fn summary<'py>(&mut self, py: Python<'py>) -> Result<Bound<'py, PyDict>> {
        Ok(report::summary(py, &self.run(py, |solver, _| Ok(solver.summary()))?)?)
    }
}

impl Solver {
    fn run<R: Send>(
        &mut self,
        py: Python,
        work: impl FnOnce(&mut poisson_solve::Solver, &Caller) -> Result<R> + Send,
    ) -> Result<R> {
        let solver = self.inner.get_mut().expect("a mutex that is never locked is never poisoned");
        run(py, self.threads, self.entries, |caller| work(solver, caller))
    }
}
