//! The flags that the commands share.

mod problem;
mod values;

use std::path::PathBuf;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Args, value_parser};
use poisson_solve::{Options, Precond, Storage, Tolerance};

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
    /// Give up after this many iterations [default: 10 x unknowns]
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
            storage: self.storage,
            tolerance: self.stopping.tolerance(),
            ..Options::default()
        }
    }
}

#[derive(Args)]
#[command(next_help_heading = "Output")]
pub struct OutputArguments {
    /// Write the solution as .npy, .csv, .mtx, .vti or .png; repeatable
    #[arg(short, long, value_name = "FILE")]
    pub output: Vec<PathBuf>,
    /// Report u at this point; repeatable
    #[arg(long, value_name = "X,Y[,Z]", allow_hyphen_values = true, conflicts_with = "matrix")]
    pub probe: Vec<List>,
    /// Report the error against this solution
    #[arg(long, value_name = "F", allow_hyphen_values = true, conflicts_with = "matrix")]
    pub exact: Option<FieldText>,
    /// Write -k grad u on every face, as the arrays x, y and z
    #[arg(long, value_name = "FILE.npz", conflicts_with = "matrix")]
    pub flux: Option<PathBuf>,
    /// Write the matrix as .mtx, .mtx.gz or SciPy's .npz
    #[arg(long, value_name = "FILE")]
    pub export_matrix: Option<PathBuf>,
    /// Write the right-hand side as .mtx, .npy or .csv
    #[arg(long, value_name = "FILE")]
    pub export_rhs: Option<PathBuf>,
    /// Write each iteration's time and relative residual
    #[arg(long, value_name = "FILE.csv")]
    pub history: Option<PathBuf>,
    /// Draw the convergence, the timing and the solution there, as PNG and SVG
    #[arg(long, value_name = "DIR")]
    pub plots: Option<PathBuf>,
    /// Also print the multigrid's levels and its operator complexity
    #[arg(short, long)]
    pub verbose: bool,
}
