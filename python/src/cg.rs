//! SciPy's iterative solvers, where the matrix and the preconditioner may each be a Python function.

use numpy::{PyReadonlyArray1, PyReadwriteArray1};
use poisson_solve::cg::{Cg, Operator};
use poisson_solve::kernel::{Buffer, dot, norm};
use poisson_solve::sparse::Packed;
use poisson_solve::{Csr, Error, Krylov, MatrixFault, Precond, Report, Solver, Status};
use pyo3::prelude::*;

use crate::caller::{Caller, Function, run};
use crate::error::Result;
use crate::matrix::{Arrays, Matrix};
use crate::options::Options;

/// A caller who allows fewer steps than this wants the method's own iterate, as a smoother or to
/// regularise. No multigrid would reach a tolerance in them, or repay its set-up.
const FEW_STEPS: usize = 5;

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

/// Improves `x` in place, and returns the status and the steps. The method of `options` is the one
/// that the caller named.
#[pyfunction]
pub fn cg(
    a: &Bound<PyAny>,
    m: Option<&Bound<PyAny>>,
    b: PyReadonlyArray1<f64>,
    mut x: PyReadwriteArray1<f64>,
    options: &Options,
    callback: Option<Function>,
) -> Result<(String, usize)> {
    let (py, threads) = (a.py(), options.threads);
    let (a, m) = (Map::new(a)?, m.map(Map::new).transpose()?);
    let (a, m) = (a.detached()?, m.as_ref().map(Map::detached).transpose()?);
    let (b, x) = (b.as_slice()?, x.as_slice_mut()?);
    let values = if let Map::Matrix(matrix) = &a { matrix.nnz() } else { b.len() };
    run(py, threads, values, |caller| {
        let mut job = Job { b, x, options: options.solver, caller, callback };
        let (a, m) = (a.copied()?, m.as_ref().map(Map::copied).transpose()?);
        let report = job.solve(&a, m.as_ref())?;
        Ok((report.status.to_string(), report.iterations))
    })
}

struct Job<'a> {
    b: &'a [f64],
    x: &'a mut [f64],
    options: poisson_solve::Options,
    caller: &'a Caller,
    callback: Option<Function>,
}

impl Job<'_> {
    fn solve(&mut self, a: &Map<Csr>, m: Option<&Map<Csr>>) -> Result<Report> {
        let Map::Matrix(matrix) = a else { return self.solve_as_given(a, m) };
        let (mut solver, mut guess) = (self.solver(matrix, m.is_some())?, Buffer::from(&*self.x));
        let watcher = self.caller.watcher(self.callback.as_ref());
        let report = match m.map(|m| m.operator(self.caller)) {
            None => solver.solve_watched(self.b, self.x, watcher)?,
            Some(m) => {
                // SciPy takes a preconditioner of either sign.
                let sign = if solver.summary().is_negative { -1.0 } else { 1.0 };
                let m = scaled(sign * sign_along(&*m, self.b), &*m);
                let inverse = &mut |r: &[f64], z: &mut [f64]| m.apply(r, z);
                solver.solve_preconditioned(inverse, self.b, self.x, watcher)?
            }
        };
        // SciPy's iteration leaves the guess's part in the null space alone, unless `b` is zero.
        if norm(&guess) > 0.0 && norm(self.b) > 0.0 {
            let whole = guess.clone();
            solver.remove_null_vectors(&mut guess);
            for (x, (whole, rest)) in self.x.iter_mut().zip(whole.iter().zip(&*guess)) {
                *x += whole - rest;
            }
        }
        Ok(report)
    }

    /// The named method matters only where a caller's preconditioner must suit it.
    fn solver(&self, matrix: &Csr, has_preconditioner: bool) -> poisson_solve::Result<Solver> {
        let named = self.options.method;
        let is_brief = self.options.tolerance.max_iterations.is_some_and(|most| most < FEW_STEPS);
        let is_as_given = has_preconditioner || is_brief;
        let precond = if is_as_given { Precond::None } else { Precond::Auto };
        let by = |method| {
            Solver::with_options(matrix, poisson_solve::Options { method, precond, ..self.options })
        };
        match by(if is_as_given && named != Krylov::Cg { named } else { Krylov::Auto }) {
            Err(Error::Matrix(MatrixFault::OneTriangle { .. })) if named == Krylov::Gmres => {
                by(named)
            }
            solver => solver,
        }
    }

    /// SciPy's iteration takes negative definite maps too, so a failed first step tries their
    /// signs.
    fn solve_as_given(&mut self, a: &Map<Csr>, m: Option<&Map<Csr>>) -> Result<Report> {
        let (a, m) = (a.operator(self.caller), m.map(|m| m.operator(self.caller)));
        let report = self.iterate(&*a, m.as_deref(), self.b)?;
        if report.iterations > 0 || !matches!(report.status, Status::Indefinite | Status::Breakdown)
        {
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
        let mut cg = Cg::new(b.len(), self.options.tolerance).with_method(self.options.method);
        Ok(cg.solve_watched(a, m.as_mut().map(|m| m as _), b, self.x, watcher)?)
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
