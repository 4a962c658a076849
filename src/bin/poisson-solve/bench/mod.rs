//! The `bench` command: timings on this machine, against size and threads.

mod bandwidth;
mod harness;
mod row;
mod solve;
mod spmv;
mod stopwatch;
mod sum;
mod summands;

use clap::Subcommand;
use poisson_solve::Result;

pub use self::solve::{PRECONDITIONERS, deadline, method_name};
use crate::args::Common;

#[derive(Subcommand)]
pub enum Benchmark {
    /// The product of a sparse matrix and a vector, beside the memory's bandwidth
    Spmv(spmv::Arguments),
    /// Time and error of sums, dot products and sums of squared differences
    Sum(sum::Arguments),
    /// Time and iterations of each preconditioner, against size and threads
    Solve(solve::Arguments),
}

pub fn run(benchmark: &Benchmark, common: &Common) -> Result<()> {
    match benchmark {
        Benchmark::Spmv(arguments) => spmv::run(arguments, common),
        Benchmark::Sum(arguments) => sum::run(arguments, common),
        Benchmark::Solve(arguments) => solve::run(arguments, common),
    }
}
