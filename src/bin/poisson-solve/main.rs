//! The `poisson-solve` program.

mod args;
mod bench;
mod compare;
mod effective;
mod job;
mod print;
mod progress;
mod ranks;
mod solve;

use std::process::ExitCode;

use clap::{CommandFactory, Parser};
use poisson_solve::{Error, Result};

use crate::args::{Arguments, Command};
use crate::ranks::Ranks;

fn main() -> ExitCode {
    let ranks = Ranks::start();
    let arguments = match Arguments::try_parse() {
        Ok(arguments) => arguments,
        Err(error) => {
            if ranks.is_first() {
                // A closed pipe leaves nobody to tell.
                let _ = error.print();
            }
            return ExitCode::from(error.exit_code() as u8);
        }
    };
    let Err(error) = run(arguments, &ranks) else { return ExitCode::SUCCESS };
    // mpirun ends all the ranks when one fails, which must not happen before the first has spoken.
    if !ranks.is_first() {
        return ExitCode::SUCCESS;
    }
    print::error(&error);
    ExitCode::from(if matches!(error, Error::NotSolved(_)) { 1 } else { 2 })
}

fn run(Arguments { command, solve, common }: Arguments, ranks: &Ranks) -> Result<()> {
    ranks.check(command.as_ref())?;
    // This thread joins the pool, so that no loop pays to enter it from outside.
    let pool = rayon::ThreadPoolBuilder::new()
        .num_threads(common.threads.map_or(ranks.default_threads(), usize::from));
    let started = pool.use_current_thread().build_global();
    ranks.agree(started.map_err(|cause| {
        Error::TooLarge(format!("cannot start the threads ({cause}); lower --threads"))
    }))?;
    match command {
        None => solve::run(&solve, &common, ranks),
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
