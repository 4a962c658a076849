//! A problem read from the flags and their files, ready to be solved.

mod extent;
mod fields;
mod grid;
mod system;

use poisson_solve::Result;

pub use self::extent::{Extent, grid_of};
pub use self::grid::{GridJob, describe_grid};
pub use self::system::SystemJob;
use crate::args::ProblemArguments;
use crate::ranks::Ranks;

pub enum Job {
    Grid(Box<GridJob>),
    System(Box<SystemJob>),
}

impl Job {
    pub fn read(arguments: &ProblemArguments, ranks: &Ranks) -> Result<Self> {
        match &arguments.matrix {
            Some(matrix) => {
                ranks.require_one("--matrix")?;
                SystemJob::read(matrix, arguments).map(|job| Self::System(Box::new(job)))
            }
            None => {
                ranks.agree(GridJob::read(arguments, ranks)).map(|job| Self::Grid(Box::new(job)))
            }
        }
    }
}
