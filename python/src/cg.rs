//! SciPy's `cg`, where the matrix and the preconditioner may each be a Python function.

use numpy::{PyReadonlyArray1, PyReadwriteArray1};
use poisson_solve::cg::{Cg, Operator};
use poisson_solve::kernel::{Buffer, dot, norm};
use poisson_solve::sparse::Packed;
use poisson_solve::{Csr, Report, Solver, Status};
use pyo3::prelude::*;

use crate::caller::{Caller, Function, run};
use crate::error::Result;
use crate::matrix::{Arrays, Matrix};
use crate::options::Options;

/// Where the diagonal spans more than this, the stiff rows' residual hides that of the others.
const STIFF: f64 = 1e6;

/// A linear map.
enum Map<M> {
    Matrix(M),
    Function(Function),
}

impl<'py> Map<Matrix<'py>> {
    fn new(given: &Bound<'py, PyAny>) -> Result<Self> {
        Ok(match given.is_callable() {
            true => Self::Function(given.extract()?),
            false => Self::Matrix(given.extract()?),
        })
    }

    fn detached(&self) -> Result<Map<Arrays<'_>>> {
        Ok(match self {
            Self::Matrix(matrix) => Map::Matrix(matrix.arrays()?),
            Self::Function(function) => Map::Function(function.clone()),
        })
    }
}

impl Map<Arrays<'_>> {
    fn copied(&self) -> Result<Map<Csr>> {
        Ok(match self {
            Self::Matrix(arrays) => Map::Matrix(arrays.to_csr()?),
            Self::Function(function) => Map::Function(function.clone()),
        })
    }
}

impl Map<Csr> {
    fn operator<'a>(&'a self, caller: &'a Caller) -> Box<dyn Operator + 'a> {
        match self {
            Self::Matrix(matrix) => Box::new(Packed::new(matrix)),
            Self::Function(function) => {
                Box::new(|x: &[f64], y: &mut [f64]| caller.apply(function, x, y))
            }
        }
    }
}

/// Improves `x` in place, and returns SciPy's `info`.
#[pyfunction]
pub fn cg(
    a: &Bound<PyAny>,
    m: Option<&Bound<PyAny>>,
    b: PyReadonlyArray1<f64>,
    mut x: PyReadwriteArray1<f64>,
    options: &Options,
    callback: Option<Function>,
) -> Result<i64> {
    let (py, threads) = (a.py(), options.threads);
    let (a, m) = (Map::new(a)?, m.map(Map::new).transpose()?);
    let (a, m) = (a.detached()?, m.as_ref().map(Map::detached).transpose()?);
    let (b, x) = (b.as_slice()?, x.as_slice_mut()?);
    let values = if let Map::Matrix(matrix) = &a { matrix.nnz() } else { b.len() };
    run(py, threads, values, |caller| {
        let mut job = Job { b, x, options: options.solver, caller, callback, steps: 0 };
        let (a, m) = (a.copied()?, m.as_ref().map(Map::copied).transpose()?);
        let report = job.solve(&a, m.as_ref())?;
        Ok(info(report.status, job.steps))
    })
}

fn info(status: Status, steps: usize) -> i64 {
    match status {
        Status::Converged | Status::RoundingFloor => 0,
        // With `maxiter=0` the count alone would read as success.
        Status::MaxIterations | Status::Stopped => steps.max(1) as i64,
        Status::Indefinite => -1,
        _ => -2,
    }
}

struct Job<'a> {
    b: &'a [f64],
    x: &'a mut [f64],
    options: poisson_solve::Options,
    caller: &'a Caller,
    callback: Option<Function>,
    steps: usize,
}

impl Job<'_> {
    fn solve(&mut self, a: &Map<Csr>, m: Option<&Map<Csr>>) -> Result<Report> {
        let Map::Matrix(matrix) = a else { return self.solve_as_given(a, m) };
        if m.is_some() {
            let report = self.solve_as_given(a, m)?;
            if !(report.status.is_solved() && is_stiff(matrix)) {
                return Ok(report);
            }
        }
        self.solve_automatically(matrix)
    }

    /// Goes on from `x` with the solver that judges the error as well as the residual.
    fn solve_automatically(&mut self, matrix: &Csr) -> Result<Report> {
        let mut solver = Solver::with_options(matrix, self.options)?;
        if let Some(limit) = &mut solver.tolerance_mut().max_iterations {
            *limit -= self.steps;
        }
        let watcher = self.caller.watcher(self.callback.as_ref());
        let report = solver.solve_watched(self.b, self.x, watcher)?;
        self.steps += report.iterations;
        Ok(report)
    }

    /// SciPy's iteration takes negative definite maps too, so a failed first step tries their
    /// signs.
    fn solve_as_given(&mut self, a: &Map<Csr>, m: Option<&Map<Csr>>) -> Result<Report> {
        let (a, m) = (a.operator(self.caller), m.map(|m| m.operator(self.caller)));
        let report = self.iterate(&*a, m.as_deref(), self.b)?;
        if self.steps > 0 || !matches!(report.status, Status::Indefinite | Status::Breakdown) {
            return Ok(report);
        }
        let (sign, m) = (sign_along(&*a, self.b), m.map(|m| (sign_along(&*m, self.b), m)));
        let m = m.as_ref().map(|(sign, m)| scaled(*sign, &**m));
        let b = Buffer::from_fn(self.b.len(), |row| sign * self.b[row]);
        self.iterate(&scaled(sign, &*a), m.as_ref().map(|m| m as _), &b)
    }

    fn iterate(&mut self, a: &dyn Operator, m: Option<&dyn Operator>, b: &[f64]) -> Result<Report> {
        let mut m = m.map(|m| |r: &[f64], z: &mut [f64]| m.apply(r, z));
        let watcher = self.caller.watcher(self.callback.as_ref());
        let mut cg = Cg::new(b.len(), self.options.tolerance);
        let report = cg.solve_watched(a, m.as_mut().map(|m| m as _), b, self.x, watcher)?;
        self.steps += report.iterations;
        Ok(report)
    }
}

/// The sign of `v . A v`.
fn sign_along(a: &dyn Operator, v: &[f64]) -> f64 {
    let (length, mut product) = (norm(v), Buffer::zeros(v.len()));
    let unit = Buffer::from_fn(v.len(), |row| v[row] / length);
    a.apply(&unit, &mut product);
    if dot(&unit, &product) < 0.0 { -1.0 } else { 1.0 }
}

fn scaled(factor: f64, a: &dyn Operator) -> impl Operator {
    move |x: &[f64], y: &mut [f64]| {
        a.apply(x, y);
        y.iter_mut().for_each(|y| *y *= factor);
    }
}

fn is_stiff(matrix: &Csr) -> bool {
    let diagonal = Buffer::from_fn(matrix.nrows(), |row| matrix.get(row, row).abs());
    let entries = diagonal.iter().copied().filter(|&entry| entry > 0.0);
    entries.clone().fold(0.0, f64::max) > STIFF * entries.fold(f64::INFINITY, f64::min)
}
