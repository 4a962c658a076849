//! What the benchmarks share: pools of threads, progress, and the frame of a report.

use std::fmt::Display;
use std::path::PathBuf;
use std::time::Instant;

use clap::Args;
use poisson_solve::kernel::{ALGEBRAIC, instruction_set};
use poisson_solve::plot::Figure;
use poisson_solve::{Error, Result};
use serde_json::{Value, json};

use super::stopwatch::Time;
use crate::args::{Common, not_negative};
use crate::gallery::Gallery;
use crate::print::{self, count};
use crate::progress::Bar;

#[derive(Args)]
pub struct Settings {
    /// Sample each timing for this long, and at least three times
    #[arg(long, value_name = "S", default_value = "0.15", value_parser = not_negative)]
    seconds: f64,
    /// Draw the results there, as PNG and SVG
    #[arg(long, value_name = "DIR")]
    plots: Option<PathBuf>,
}

pub struct Harness {
    /// All the threads that may be used.
    pub threads: usize,
    seconds: f64,
    gallery: Option<Gallery>,
    is_json: bool,
    bar: Bar,
    left_out: Vec<String>,
}

impl Harness {
    pub fn new(settings: &Settings, common: &Common) -> Result<Self> {
        Ok(Self {
            threads: rayon::current_num_threads(),
            seconds: settings.seconds,
            gallery: settings.plots.as_deref().map(Gallery::create).transpose()?,
            is_json: common.json,
            bar: Bar::new(Instant::now(), true),
            left_out: Vec::new(),
        })
    }

    /// One thread, and all of them if that is more.
    pub fn one_and_all(&self) -> Vec<usize> {
        if self.threads > 1 { vec![1, self.threads] } else { vec![1] }
    }

    /// Times `work` from inside a pool of `threads`, as entering a pool costs microseconds.
    pub fn time<R>(&self, threads: usize, work: impl FnMut() -> R + Send) -> Result<Time> {
        let seconds = self.seconds;
        if threads == self.threads {
            return Ok(Time::of(seconds, work));
        }
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build();
        let pool = pool.map_err(|cause| {
            Error::TooLarge(format!(
                "cannot start {threads} more threads ({cause}); lower --threads"
            ))
        })?;
        Ok(pool.install(|| Time::of(seconds, work)))
    }

    /// Shows that `step`, from 0, of `steps` has begun.
    pub fn announce(&mut self, step: usize, steps: usize, what: impl Display) {
        self.bar.show(step as f64 / steps as f64, || what.to_string());
    }

    pub fn leave_out(&mut self, what: impl Display, why: impl Display) {
        self.left_out.push(format!("{what}: {why}"));
    }

    /// The outcome, or nothing and a note in the report if `what` was too large.
    pub fn if_it_fits<T>(&mut self, what: impl Display, outcome: Result<T>) -> Result<Option<T>> {
        match outcome {
            Err(Error::TooLarge(why)) => {
                self.leave_out(what, why);
                Ok(None)
            }
            outcome => outcome.map(Some),
        }
    }

    /// What the timings depend on, in one line.
    pub fn machine(&self) -> String {
        format!(
            "{}, {}, {} algebraic operations{}",
            count(self.threads, "thread"),
            instruction_set(),
            if ALGEBRAIC { "with" } else { "without" },
            if cfg!(debug_assertions) { ", in a debug build" } else { "" }
        )
    }

    /// Prints the `results` as JSON or else the `table`, and draws the `figures` if asked to.
    pub fn finish(
        self,
        mut results: Value,
        table: &str,
        figures: &[(&str, &dyn Figure)],
    ) -> Result<()> {
        let machine = self.machine();
        drop(self.bar);
        if self.is_json {
            results["threads"] = json!(self.threads);
            results["instruction_set"] = json!(instruction_set());
            results["algebraic"] = json!(ALGEBRAIC);
            results["debug_build"] = json!(cfg!(debug_assertions));
            results["left_out"] = json!(self.left_out);
            print::json(&results)?;
        } else {
            let notes: String =
                self.left_out.iter().map(|note| format!("left out {note}\n")).collect();
            print::text(&format!("{machine}\n\n{table}{notes}"))?;
        }
        self.gallery.map_or(Ok(()), |gallery| gallery.save(figures))
    }
}
