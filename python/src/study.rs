//! One problem on a series of grids. The Python half describes it anew for each.

use poisson_solve::Grid;
use poisson_solve::poisson::{Estimate, Plan};
use pyo3::prelude::*;

use crate::caller::run;
use crate::error::Result;
use crate::options::Options;
use crate::poisson::Solution;
use crate::problem::{Geometry, Problem, entry_count};

/// The arguments of `Quantity`.
#[derive(IntoPyObject)]
pub struct Quantity {
    values: Vec<f64>,
    order: f64,
    value: f64,
    uncertainty: f64,
    relative_uncertainty: f64,
    convergence: String,
}

#[pyclass(module = "poisson_solve._native")]
pub struct Study(poisson_solve::poisson::Study);

/// A grid's cells, and the faces along each graded axis.
type Cells = (Vec<usize>, Vec<(String, Vec<f64>)>);

#[pymethods]
impl Study {
    #[new]
    fn new(
        geometry: Geometry,
        has_arrays: bool,
        finest: Option<Vec<usize>>,
        accuracy: Option<f64>,
        probes: Vec<Vec<f64>>,
        conductances: bool,
        quantities: Vec<String>,
    ) -> Result<Self> {
        let plan = Plan { finest, accuracy, probes, conductances, quantities };
        Ok(Self(poisson_solve::poisson::Study::new(geometry.grid()?, has_arrays, plan)?))
    }

    fn next_grid(&self) -> Option<Cells> {
        self.0.next_grid().map(cells)
    }

    fn solve_next(&mut self, py: Python, problem: Problem, options: &Options) -> Result<()> {
        let (problem, study) = (problem.build(false)?.options(options.solver), &mut self.0);
        let entries = study.next_grid().map_or(0, entry_count);
        run(py, options.threads, entries, |caller| {
            Ok(study.solve_next(&problem, caller.watcher(None))?)
        })
    }

    /// Each grid's cells, iterations and seconds.
    fn steps(&self) -> Vec<(Vec<usize>, usize, f64)> {
        self.0
            .steps()
            .iter()
            .map(|own| (own.cells.clone(), own.report.iterations, own.seconds))
            .collect()
    }

    fn quantities(&self) -> Vec<(String, Quantity)> {
        let named = |own: &poisson_solve::poisson::Quantity| {
            let Estimate { value, uncertainty, order, convergence, .. } = own.estimate();
            let (values, convergence) = (own.values.clone(), convergence.to_string());
            let relative_uncertainty = own.relative_uncertainty();
            (
                own.name.clone(),
                Quantity { values, order, value, uncertainty, relative_uncertainty, convergence },
            )
        };
        self.0.quantities().iter().map(named).collect()
    }

    fn solution(&self, options: &Options) -> Option<(Solution, Cells)> {
        let own = self.0.solution()?;
        Some((Solution::new(own.clone(), options.threads), cells(own.grid())))
    }

    fn failure(&self) -> Option<String> {
        self.0.completed().err().map(|error| error.to_string())
    }
}

fn cells(grid: &Grid) -> Cells {
    let graded = grid.axes().iter().filter(|&&axis| grid.is_graded(axis));
    (grid.cells().to_vec(), graded.map(|&axis| (axis.to_string(), grid.faces(axis))).collect())
}
