//! The grammar of the whole command line, and which command runs.

use clap::{CommandFactory, Parser, Subcommand};
use poisson_solve::{Error, Result};

use crate::args::{Common, SolveArguments};
use crate::ranks::Ranks;
use crate::{bench, compare, effective, print, solve, study};

const EXAMPLES: &str = "\
Values:
  F        a number, an expression in x, y, z such as '2*pi^2*sin(pi*x)', or a file
           (.npy, .npz, text table, .png, .tif, .raw) indexed [y, x] or [z, y, x]
  FILE     may name a part of itself: fields.npz:k, wells.csv:porosity, system.petsc:2;
           a raw volume needs its shape and type: rock.raw:256x256x128:u8
  REGION   an F that is not zero inside, such as 'x^2+y^2<0.25'
  WALLS    a comma list of xmin xmax ymin ymax zmin zmax, left right bottom top, x y z, or all;
           left and right cross x, and bottom and top cross y, in 3D too
  KIND     F (a fixed value), neumann[:INFLOW] or robin:H:AMBIENT; for a wall also periodic or
           open, and for a region floating[:FLOW]

Examples:
  poisson-solve --grid 1000 --plots plots
  poisson-solve --grid 200 --source 1 --bc left=neumann --probe 0,0.5 -o u.npy
  poisson-solve --grid 400 --domain -1:1,-1:1 --fix 'x^2+y^2<0.1' 1 -o coax.vti
  poisson-solve study --domain -1:1,-1:1 --fix 'x^2+y^2<0.1' 1 --accuracy 1e-4
  poisson-solve --matrix A.mtx --rhs b.mtx -o x.mtx
  poisson-solve effective rock.tif --phase 0=0 --phase 255=1
  poisson-solve effective scan.tif --phase 0:89=1 --phase 90:255=4

Exit status: 0 solved, 1 not solved, 2 bad input, too little memory, or no solution exists.";

/// Solves -div(k grad u) + c u = f on a 2D or 3D grid, or any sparse square system, by a Krylov
/// method with multigrid.
#[derive(Parser)]
#[command(version, after_help = EXAMPLES, args_conflicts_with_subcommands = true, arg_required_else_help = true)]
pub struct Arguments {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    solve: SolveArguments,
    #[command(flatten)]
    common: Common,
}

#[derive(Subcommand)]
enum Command {
    /// Solve on a series of grids, for each result's limit and its uncertainty
    Study(Box<study::Arguments>),
    /// Solve one problem under each preconditioner that applies
    Compare(Box<compare::Arguments>),
    /// Time the kernels or the solver on this machine
    #[command(subcommand)]
    Bench(bench::Benchmark),
    /// Effective conductivity of a field or a labelled image
    Effective(Box<effective::Arguments>),
    /// Print a script that completes the flags in a shell
    Completions {
        /// The shell
        shell: clap_complete::Shell,
    },
}

pub fn run(Arguments { command, solve, common }: Arguments, ranks: &Ranks) -> Result<()> {
    if command.is_some() {
        ranks.require_one("a subcommand (study, compare, bench, effective)")?;
    }
    ranks.agree(start_threads(common.threads.map_or(ranks.default_threads(), usize::from)))?;
    match command {
        None => solve::run(&solve, &common, ranks),
        Some(Command::Study(arguments)) => study::run(&arguments, &common),
        Some(Command::Compare(arguments)) => compare::run(&arguments, &common, ranks),
        Some(Command::Bench(benchmark)) => bench::run(&benchmark, &common),
        Some(Command::Effective(arguments)) => effective::run(&arguments, &common),
        Some(Command::Completions { shell }) => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Arguments::command(), "poisson-solve", &mut script);
            print::text(&String::from_utf8_lossy(&script))
        }
    }
}

/// This thread joins the pool, so that no loop pays to enter it from outside.
fn start_threads(threads: usize) -> Result<()> {
    let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).use_current_thread();
    pool.build_global().map_err(|cause| {
        Error::TooLarge(format!(
            "cannot start the threads ({cause}); lower --threads, or give the process more memory"
        ))
    })
}
