//! Solves a grid problem, and reads its solution.

use std::path::PathBuf;
use std::sync::Mutex;

use numpy::{IntoPyArray, PyArray1, PyArray2, PyArrayDyn, PyArrayMethods};
use poisson_solve::io::Output;
use poisson_solve::kernel::Buffer;
use poisson_solve::poisson::{Conductances, Deviation, Flows, Statistics};
use poisson_solve::{Csr, Grid, Wall, frontend};
use pyo3::prelude::*;

use crate::caller::{Caller, Function, run};
use crate::error::{Result, refuse};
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

#[pyclass(module = "poisson_solve._native")]
pub struct GridSolver {
    /// Never locked: the mutex only makes it `Sync`. It is empty once its solution has been taken.
    inner: Mutex<Option<poisson_solve::GridSolver>>,
    grid: Grid,
    threads: Option<usize>,
}

#[pymethods]
impl GridSolver {
    #[new]
    fn new(py: Python, problem: Problem, options: &Options, is_reused: bool) -> Result<Self> {
        let (problem, threads) =
            (problem.build(is_reused)?.options(options.solver), options.threads);
        let grid = problem.grid().clone();
        let inner = run(py, threads, entry_count(&grid), |_| Ok(problem.assemble()?.set_up()?))?;
        Ok(Self { inner: Some(inner).into(), grid, threads })
    }

    fn set_source(&mut self, py: Python, source: Field) -> Result<()> {
        let source = source.on(&self.grid)?;
        self.run(py, |solver, _| Ok(solver.set_source(source)?))
    }

    fn set_wall_values(&mut self, py: Python, wall: &str, given: Field) -> Result<()> {
        let (walls, given) = (Wall::parse_list(wall)?, given.on(&self.grid)?);
        self.run(py, |solver, _| Ok(solver.set_wall_values(walls, given)?))
    }

    fn set_guess(&mut self, py: Python, guess: Field) -> Result<()> {
        let guess = guess.on(&self.grid)?;
        self.run(py, |solver, _| Ok(solver.set_guess(guess)?))
    }

    fn solve(&mut self, py: Python, callback: Option<Function>) -> Result<Outcome> {
        self.run(py, |solver, caller| {
            let report = solver.solve_watched(caller.watcher(callback.as_ref()))?;
            Ok(Outcome(frontend::Outcome::of_grid(report, solver)))
        })
    }

    fn system<'py>(&mut self, py: Python<'py>) -> Result<System<'py>> {
        let (matrix, rhs) =
            self.run(py, |solver, _| Ok((solver.matrix()?, solver.balanced_rhs())))?;
        Ok(System::new(py, &matrix, &rhs))
    }

    fn conductances<'py>(
        &mut self,
        py: Python<'py>,
    ) -> Result<(Vec<String>, Bound<'py, PyArray2<f64>>)> {
        let Conductances { names, matrix } =
            self.run(py, |solver, _| Ok(solver.conductances()?))?;
        Ok((names, matrix.into_pyarray(py)))
    }

    /// A copy of the last solution, or if `is_last` the solution itself, with the solver freed.
    fn solution(&mut self, py: Python, is_last: bool) -> Result<Solution> {
        let inner = match self.slot().take_if(|_| is_last) {
            Some(solver) => solver.into_solution(),
            None => self.run(py, |solver, _| Ok(solver.solution().clone()))?,
        };
        Ok(Solution::new(inner, self.threads))
    }
}

impl GridSolver {
    fn slot(&mut self) -> &mut Option<poisson_solve::GridSolver> {
        self.inner.get_mut().expect("a mutex that is never locked is never poisoned")
    }

    fn run<R: Send>(
        &mut self,
        py: Python,
        work: impl FnOnce(&mut poisson_solve::GridSolver, &Caller) -> Result<R> + Send,
    ) -> Result<R> {
        let (threads, entries) = (self.threads, entry_count(&self.grid));
        let Some(solver) = self.slot() else { return refuse("this solver has been freed".into()) };
        run(py, threads, entries, |caller| work(solver, caller))
    }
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

    fn peak_flux(&self, py: Python) -> Result<Vec<(String, f64)>> {
        self.read(py, |u| Ok(u.peak_flux()))
    }

    fn floating(&self) -> Vec<(String, f64)> {
        self.inner.floating()
    }

    fn flux<'py>(&self, py: Python<'py>, axis: &str) -> Result<Bound<'py, PyArrayDyn<f64>>> {
        let axis = axis_named(axis, self.inner.grid())?;
        Ok(self.read(py, |u| u.flux(axis))?.into_pyarray(py))
    }

    fn centred_flux<'py>(
        &self,
        py: Python<'py>,
        axis: &str,
    ) -> Result<Bound<'py, PyArrayDyn<f64>>> {
        let axis = axis_named(axis, self.inner.grid())?;
        Ok(self.read(py, |u| u.centred_flux(axis))?.into_pyarray(py))
    }

    fn gradient<'py>(&self, py: Python<'py>, axis: &str) -> Result<Bound<'py, PyArrayDyn<f64>>> {
        let axis = axis_named(axis, self.inner.grid())?;
        Ok(self.read(py, |u| u.gradient(axis))?.into_pyarray(py))
    }

    fn labels<'py>(&self, py: Python<'py>) -> Result<Bound<'py, PyArrayDyn<i32>>> {
        Ok(self.read(py, |u| u.labels())?.into_pyarray(py))
    }

    fn save(&self, py: Python, path: PathBuf) -> Result<()> {
        self.read(py, |u| Output::for_solution(&path, u.grid())?.write_solution(u))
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
    pub fn new(inner: poisson_solve::Solution, threads: Option<usize>) -> Self {
        Self { inner, threads }
    }

    fn read<R: Send>(
        &self,
        py: Python,
        read: impl FnOnce(&poisson_solve::Solution) -> poisson_solve::Result<R> + Send,
    ) -> Result<R> {
        run(py, self.threads, self.inner.values().len(), |_| Ok(read(&self.inner)?))
    }
}
