//! The `poisson-solve` program.
//!
//! Each module imports only from those in later lines:
//!
//! - `command`: the grammar of the whole command line, and which command runs
//! - `solve`, `study`, `compare`, `effective`, then `bench`: the commands
//! - `job`: a problem, read from the flags and their files
//! - `args`: the flags that commands share
//! - `ranks`, then `failure`, `gallery`, `progress` and `print`

mod args;
mod bench;
mod command;
mod compare;
mod effective;
mod failure;
mod gallery;
mod job;
mod print;
mod progress;
mod ranks;
mod solve;
mod study;

use std::process::ExitCode;

use clap::Parser;
use poisson_solve::kernel::Allocator;

use crate::command::Arguments;
use crate::failure::Failure;
use crate::ranks::Ranks;

#[global_allocator]
static ALLOCATOR: Allocator = Allocator { exhausted: failure::out_of_memory };

fn main() -> ExitCode {
    // Looked for before parsing, because it decides who reports a mistake in the other flags.
    let is_alone = std::env::args_os().any(|word| word == "--no-mpi");
    let ranks = if is_alone { Ranks::ALONE } else { Ranks::start() };
    match Arguments::try_parse() {
        Ok(arguments) => {
            let own = command::run(arguments, &ranks).err().map(Failure::from);
            let Some(failure) = ranks.first_failure(own) else { return ExitCode::SUCCESS };
            ranks.on_first(|| failure.print());
            failure.code.into()
        }
        Err(error) => {
            // A closed pipe leaves nobody to tell.
            ranks.on_first(|| drop(error.print()));
            ExitCode::from(error.exit_code() as u8)
        }
    }
}
