//! Solves a grid problem, and reads its solution.

use numpy::{IntoPyArray, PyArray1, PyArrayDyn, PyArrayMethods};
use poisson_solve::kernel::Buffer;
use poisson_solve::poisson::{Deviation, Flows, Statistics};
use poisson_solve::{Csr, frontend};
use pyo3::prelude::*;

use crate::caller::{Function, run};
use crate::error::Result;
use crate::field::Field;
use crate::options::Options;
use crate::problem::{Problem, axis_named, entry_count};
use crate::report::Outcome;

type Vector<'py, T> = Bound<'py, PyArray1<T>>;

/// The matrix's values, columns and row offsets, and the right-hand side.
#[derive(IntoPyObject)]
pub struct System<'py>(Vector<'py, f64>, Vector<'py, u32>, Vector<'py, u32>, Vector<'py, f64>);

impl<'py> System<'py> {
    fn new(py: Python<'py>, matrix: &Csr, rhs: &Buffer<f64>) -> Self {
        Self(
            PyArray1::from_slice(py, matrix.values()),
            PyArray1::from_slice(py, matrix.columns()),
            PyArray1::from_slice(py, matrix.offsets()),
            PyArray1::from_slice(py, rhs),
        )
    }
}

#[pyfunction]
pub fn poisson<'py>(
    py: Python<'py>,
    problem: Problem,
    guess: Option<Field>,
    export: bool,
    options: &Options,
    callback: Option<Function>,
) -> Result<(Solution, Outcome, Option<System<'py>>)> {
    let (problem, threads) = (problem.build()?.options(options.solver), options.threads);
    let guess = guess.as_ref().map(|guess| guess.on(problem.grid())).transpose()?;
    let (inner, outcome, system) = run(py, threads, entry_count(problem.grid()), |caller| {
        let mut solver = problem.assemble()?.set_up()?;
        guess.map(|guess| solver.set_guess(guess)).transpose()?;
        let report = solver.solve_watched(caller.watcher(callback.as_ref()))?;
        let outcome = Outcome(frontend::Outcome::of_grid(report, &solver));
        let system = if export { Some((solver.matrix()?, solver.balanced_rhs())) } else { None };
        Ok((solver.into_solution(), outcome, system))
    })?;
    let system = system.map(|(matrix, rhs)| System::new(py, &matrix, &rhs));
    Ok((Solution { inner, threads }, outcome, system))
}

#[pyclass(frozen, module = "poisson_solve._native")]
pub struct Solution {
    inner: poisson_solve::Solution,
    threads: Option<usize>,
}

#[pymethods]
impl Solution {
    /// A read-only view of the field.
    #[expect(unsafe_code, reason = "NumPy has no safe way to view memory that it does not own")]
    fn values<'py>(this: &Bound<'py, Self>) -> Bound<'py, PyArrayDyn<f64>> {
        let (values, owner) = (this.get().inner.values(), this.clone().into_any());
        // SAFETY: the array keeps its owner alive, and a frozen owner never moves or frees its
        // values.
        let array = unsafe { PyArrayDyn::borrow_from_array(&values, owner) };
        array.readwrite().make_nonwriteable();
        array
    }

    fn statistics(&self, py: Python) -> Result<(f64, f64, f64)> {
        let Statistics { min, max, integral } = self.read(py, |u| Ok(u.statistics()))?;
        Ok((min, max, integral))
    }

    fn flows(&self, py: Python) -> Result<Vec<(String, f64)>> {
        let Flows { through, .. } = self.read(py, |u| Ok(u.flows()))?;
        Ok(through)
    }

    fn flux<'py>(&self, py: Python<'py>, axis: &str) -> Result<Bound<'py, PyArrayDyn<f64>>> {
        let axis = axis_named(axis, self.inner.grid())?;
        Ok(self.read(py, |u| u.flux(axis))?.into_pyarray(py))
    }

    fn probe(&self, point: Vec<f64>) -> Result<f64> {
        Ok(self.inner.probe(&point)?)
    }

    fn error(&self, py: Python, exact: Field) -> Result<(f64, f64)> {
        let exact = exact.on(self.inner.grid())?;
        let Deviation { max, rms } = self.read(py, |u| u.error(exact))?;
        Ok((max, rms))
    }
}

impl Solution {
    fn read<R: Send>(
        &self,
        py: Python,
        read: impl FnOnce(&poisson_solve::Solution) -> poisson_solve::Result<R> + Send,
    ) -> Result<R> {
        run(py, self.threads, self.inner.values().len(), |_| Ok(read(&self.inner)?))
    }
}
