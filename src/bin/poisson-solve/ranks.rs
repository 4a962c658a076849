//! The processes that `mpirun` started. Usually there is one.

use ndarray::{CowArray, IxDyn};
use poisson_solve::io::Output;
use poisson_solve::{Problem, Result, Solution};

use crate::args::{Command, OutputArguments};

pub struct Ranks;

impl Ranks {
    pub fn start() -> Self {
        Self
    }
    pub fn count(&self) -> usize {
        1
    }
    pub fn is_first(&self) -> bool {
        true
    }
    pub fn default_threads(&self) -> usize {
        0
    }
    pub fn check(&self, _: Option<&Command>) -> Result<()> {
        Ok(())
    }
    pub fn check_outputs(&self, _: &OutputArguments) -> Result<()> {
        Ok(())
    }
    pub fn agree<T>(&self, own: Result<T>) -> Result<T> {
        own
    }
    pub fn share<'a>(&self, problem: Problem<'a>) -> Problem<'a> {
        problem
    }
    pub fn overview<'a>(&self, solution: &'a Solution) -> CowArray<'a, f64, IxDyn> {
        solution.values().into()
    }
    pub fn write_field(&self, output: &Output, solution: &Solution) -> Result<()> {
        output.write_field(solution.values(), solution.grid().origin(), solution.grid().spacing())
    }
}
