//! The flags that the commands share.

mod output;
mod problem;
mod values;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Args, value_parser};
use poisson_solve::{Krylov, Options, Precond, Storage, Tolerance};

pub use self::output::*;
pub use self::problem::{GridArguments, ProblemArguments};
pub use self::values::{Along, Cells, Domain, FieldText, List, expression, not_negative};

#[derive(Args)]
#[command(next_help_heading = "General")]
pub struct Common {
    /// Threads; the result has the same bits on any number [default: all cores]
    #[arg(long, global = true, value_name = "N", value_parser = value_parser!(u16).range(1..=1024))]
    pub threads: Option<u16>,
    /// Print the report as one JSON object
    #[arg(long, global = true)]
    pub json: bool,
    /// Solve this case alone, even under mpirun or srun; a build without MPI always does
    #[arg(long, global = true)]
    no_mpi: bool,
}

#[derive(Args)]
pub struct SolveArguments {
    #[command(flatten)]
    pub problem: ProblemArguments,
    #[command(flatten)]
    pub method: Method,
    #[command(flatten)]
    pub output: OutputArguments,
}

#[derive(Args)]
#[command(next_help_heading = "Solver")]
pub struct Method {
    /// The preconditioner: mg is geometric multigrid, amg algebraic, fft an exact solve by
    /// transforms, and direct a sparse factor
    #[arg(long, default_value = "auto", value_name = "KIND")]
    #[arg(value_parser = PossibleValuesParser::new(Precond::NAMES).try_map(|name| name.parse::<Precond>()))]
    pub precond: Precond,
    /// The Krylov method for a matrix: auto is cg wherever that can serve, minres takes any
    /// symmetric matrix, and gmres any at all
    #[arg(long = "method", default_value = "auto", value_name = "KIND")]
    #[arg(value_parser = PossibleValuesParser::new(Krylov::NAMES).try_map(|name| name.parse::<Krylov>()))]
    pub krylov: Krylov,
    /// auto repacks the CSR matrix for speed, csr uses it as it is, matrix-free never stores it
    #[arg(long, default_value = "auto", value_name = "KIND")]
    #[arg(value_parser = PossibleValuesParser::new(Storage::NAMES).try_map(|name| name.parse::<Storage>()))]
    pub storage: Storage,
    #[command(flatten)]
    pub stopping: Stopping,
}

#[derive(Args)]
#[command(next_help_heading = "Solver")]
pub struct Stopping {
    /// Stop when |r| <= RTOL |b| and the estimated error is small too
    #[arg(long, default_value = "1e-8", allow_hyphen_values = true, value_parser = values::not_negative)]
    pub rtol: f64,
    /// Also stop when |r| <= ATOL
    #[arg(long, default_value = "0", allow_hyphen_values = true, value_parser = values::not_negative)]
    pub atol: f64,
    /// Give up after this many iterations [default: 10 x unknowns, and at least 1000]
    #[arg(long, value_name = "N", allow_hyphen_values = true)]
    pub max_iter: Option<usize>,
}

impl Stopping {
    pub fn tolerance(&self) -> Tolerance {
        Tolerance {
            rtol: self.rtol,
            atol: self.atol,
            max_iterations: self.max_iter,
            ..Tolerance::default()
        }
    }
}

impl Method {
    pub fn options(&self) -> Options {
        Options {
            precond: self.precond,
            method: self.krylov,
            storage: self.storage,
            tolerance: self.stopping.tolerance(),
            ..Options::default()
        }
    }
}
