//! A problem read from the flags and their files, ready to be solved.

mod fields;
mod grid;
mod system;

use poisson_solve::{Error, Result};

pub use self::grid::GridJob;
pub use self::system::SystemJob;
use crate::args::ProblemArguments;
use crate::ranks::Ranks;

pub enum Job {
    Grid(Box<GridJob>),
    System(SystemJob),
}

impl Job {
    pub fn read(arguments: &ProblemArguments, ranks: &Ranks) -> Result<Self> {
        match &arguments.matrix {
            Some(_) if ranks.count() > 1 => Err(Error::Invalid(
                "--matrix does not run on several ranks; use one process".into(),
            )),
            Some(matrix) => SystemJob::read(matrix, arguments).map(Self::System),
            None => {
                ranks.agree(GridJob::read(arguments, ranks)).map(|job| Self::Grid(Box::new(job)))
            }
        }
    }
}
