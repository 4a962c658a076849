//! The command line.

mod problem;
mod values;

use std::path::PathBuf;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Args, Parser, Subcommand, value_parser};
use poisson_solve::{Options, Precond, Storage, Tolerance};

pub use self::problem::{GridArguments, ProblemArguments};
pub use self::values::{Cells, Domain, FieldText, Kind, List, not_negative};

const EXAMPLES: &str = "\
Values:
  F        a number, an expression in x, y, z such as '2*pi^2*sin(pi*x)', or a file
           (.npy, text table, .png, .tif) indexed [y, x] or [z, y, x]
  REGION   an F that is not zero inside, such as 'x^2+y^2<0.25'
  WALLS    a comma list of xmin xmax ymin ymax zmin zmax, left right bottom top, x y z, or all
  KIND     F (a fixed value), neumann[:INFLOW], robin:H:AMBIENT, or periodic

Examples:
  poisson-solve --grid 1000 --plots plots
  poisson-solve --grid 200 --source 1 --bc left=neumann --probe 0,0.5 -o u.npy
  poisson-solve --grid 400 --domain -1:1,-1:1 --fix 'x^2+y^2<0.1' 1 -o coax.vti
  poisson-solve --matrix A.mtx --rhs b.mtx -o x.mtx
  poisson-solve effective rock.tif --phase 0=0 --phase 255=1

Exit status: 0 solved, 1 not solved, 2 bad input or no solution exists.";

/// Solves -div(k grad u) + c u = f on a 2D or 3D grid, or any sparse symmetric positive definite
/// system, by conjugate gradients with multigrid.
#[derive(Parser)]
#[command(version, after_help = EXAMPLES, args_conflicts_with_subcommands = true, arg_required_else_help = true)]
pub struct Arguments {
    #[command(subcommand)]
    pub command: Option<Command>,
    #[command(flatten)]
    pub solve: SolveArguments,
    #[command(flatten)]
    pub common: Common,
}

#[derive(Subcommand)]
pub enum Command {
    /// Solve one problem under each preconditioner that applies
    Compare(Box<crate::compare::Arguments>),
    /// Time the kernels or the solver on this machine
    #[command(subcommand)]
    Bench(crate::bench::Benchmark),
    /// Effective conductivity of a field or a labelled image
    Effective(crate::effective::Arguments),
    /// Print a script that completes the flags in a shell
    Completions {
        /// The shell
        shell: clap_complete::Shell,
    },
}

#[derive(Args)]
#[command(next_help_heading = "General")]
pub struct Common {
    /// Threads; the result has the same bits on any number [default: all cores]
    #[arg(long, global = true, value_name = "N", value_parser = value_parser!(u16).range(1..=1024))]
    pub threads: Option<u16>,
    /// Print the report as one JSON object
    #[arg(long, global = true)]
    pub json: bool,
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
    /// The preconditioner: mg is geometric multigrid, amg algebraic, and fft an exact solve for
    /// constant coefficients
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
    #[allow(clippy::needless_update)]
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
