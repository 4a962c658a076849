//! The `compare` command: one problem under each preconditioner that applies.

use std::ops::ControlFlow;
use std::path::PathBuf;
use std::time::Instant;

use clap::Args;
use poisson_solve::cg::Sample;
use poisson_solve::frontend::report_fields;
use poisson_solve::kernel::Buffer;
use poisson_solve::plot::{Lines, Panels, Scale, Series};
use poisson_solve::{Error, Krylov, Options, Precond, Progress, Report, Result, Status, Storage};
use serde_json::{Value, json};

use crate::args::{Common, ProblemArguments, Stopping, not_negative};
use crate::bench::{PRECONDITIONERS, deadline, method_name};
use crate::gallery::Gallery;
use crate::job::Job;
use crate::print::{self, Table, columns, count, duration, krylov_name};
use crate::progress::Bar;
use crate::ranks::Ranks;

/// A method runs again until it has had this many runs or this many seconds.
const MOST_RUNS: usize = 5;
const REPEAT_SECONDS: f64 = 1.0;

#[derive(Args)]
pub struct Arguments {
    #[command(flatten)]
    problem: ProblemArguments,
    #[command(flatten)]
    stopping: Stopping,
    /// Stop each method after this many seconds
    #[arg(long, value_name = "S", default_value = "10", value_parser = not_negative)]
    limit: f64,
    /// Draw the residuals against iteration and time there, as PNG and SVG
    #[arg(long, value_name = "DIR", help_heading = "Output")]
    plots: Option<PathBuf>,
}

#[derive(Clone, Copy)]
struct Method {
    name: &'static str,
    /// Its place among them all, which gives it its colour.
    place: usize,
    options: Options,
}

struct Run {
    method: Method,
    krylov: Krylov,
    unknowns: usize,
    report: Report,
    history: Vec<Sample>,
    setup: f64,
    solve: f64,
}

pub fn run(arguments: &Arguments, common: &Common, ranks: &Ranks) -> Result<()> {
    let job = Job::read(&arguments.problem, ranks)?;
    let gallery = arguments.plots.as_deref().map(Gallery::create).transpose()?;
    let (runs, left_out) = run_each(&job, arguments)?;
    let (unknowns, description) = (runs[0].unknowns, describe(&job));
    let threads = rayon::current_num_threads();
    let size = format!("{} on {}", count(unknowns, "unknown"), count(threads, "thread"));
    if common.json {
        let rows: Vec<_> = runs.iter().map(Run::json).collect();
        print::json(
            &json!({"unknowns": unknowns, "threads": threads, "rows": rows, "left_out": left_out}),
        )?;
    } else {
        let mut heading = Table::default();
        description.iter().for_each(|(label, text)| heading.row(label, text));
        heading.row("size", &size);
        heading.print()?;
        let notes: String = left_out.iter().map(|note| format!("left out {note}\n")).collect();
        print::text(&format!("\n{}{notes}", table(&runs)))?;
    }
    if let Some(gallery) = gallery {
        gallery.save(&[("convergence", &figure(&runs, arguments.stopping.rtol).subtitle(size))])?;
    }
    if runs.iter().any(|run| run.report.status.is_solved()) {
        return Ok(());
    }
    match runs.iter().find(|run| run.report.status != Status::Stopped) {
        Some(run) => run.report.solved().map(drop),
        None => Err(Error::NotSolved("every method ran out of time; raise --limit".into())),
    }
}

fn describe(job: &Job) -> print::Lines {
    match job {
        Job::Grid(job) => job.description.clone(),
        Job::System(job) => {
            let note = (job.columns() > 1).then(|| ("columns", "only the first is solved".into()));
            job.description.iter().cloned().chain(note).collect()
        }
    }
}

fn methods(arguments: &Arguments) -> Vec<Method> {
    let (tolerance, balance) = (arguments.stopping.tolerance(), arguments.problem.balance);
    let method = |(place, (name, precond, storage))| Method {
        name,
        place,
        options: Options { precond, storage, tolerance, balance, ..Options::default() },
    };
    let packed = PRECONDITIONERS.map(|precond| (method_name(precond), precond, Storage::Auto));
    packed
        .into_iter()
        .chain([("plain CG on CSR", Precond::None, Storage::Csr)])
        .enumerate()
        .map(method)
        .collect()
}

/// The run of median length of each method that applies, and why the others do not.
fn run_each(job: &Job, arguments: &Arguments) -> Result<(Vec<Run>, Vec<String>)> {
    let (methods, mut bar) = (methods(arguments), Bar::new(Instant::now(), true));
    let (mut runs, mut left_out) = (Vec::new(), Vec::new());
    for (step, &method) in methods.iter().enumerate() {
        let outcome = median_run(|| {
            let began = Instant::now();
            run_once(job, method, |&Progress { iteration, relative_residual, .. }| {
                bar.show(step as f64 / methods.len() as f64, || {
                    format!(
                        "{}: iteration {iteration}, residual {relative_residual:.1e}",
                        method.name
                    )
                });
                deadline(began, arguments.limit)
            })
        });
        match outcome {
            Ok(run) => runs.push(run),
            // Plain CG comes first and applies to every problem, so the input is at fault.
            Err(error) if step == 0 => return Err(error),
            Err(why) => left_out.push(format!("{}: {why}", method.name)),
        }
    }
    Ok((runs, left_out))
}

fn median_run(mut run: impl FnMut() -> Result<Run>) -> Result<Run> {
    let (began, mut runs) = (Instant::now(), vec![run()?]);
    while runs.len() < MOST_RUNS
        && runs[0].report.status != Status::Stopped
        && began.elapsed().as_secs_f64() < REPEAT_SECONDS
    {
        runs.push(run()?);
    }
    runs.sort_by(|a, b| a.total().total_cmp(&b.total()));
    Ok(runs.swap_remove((runs.len() - 1) / 2))
}

fn run_once(
    job: &Job,
    method: Method,
    watch: impl FnMut(&Progress) -> ControlFlow<()> + Send,
) -> Result<Run> {
    match job {
        Job::Grid(job) => {
            let assembly = job.problem.clone().options(method.options).assemble()?;
            let unknowns = assembly.unknowns();
            let (mut solver, setup) = timed(|| assembly.set_up())?;
            job.guess.clone().map(|guess| solver.set_guess(guess)).transpose()?;
            let (report, solve) = timed(|| solver.solve_watched(watch))?;
            let krylov = solver.summary().method;
            Ok(Run {
                method,
                krylov,
                unknowns,
                report,
                history: solver.history().to_vec(),
                setup,
                solve,
            })
        }
        Job::System(job) => {
            let (mut solver, setup) = timed(|| job.solver(method.options))?;
            let rows = solver.size();
            let mut x = job.guess.as_ref().map_or(Buffer::zeros(rows), |all| all[..rows].into());
            let (report, solve) =
                timed(|| solver.solve_watched(&job.rhs[..rows], &mut x[..], watch))?;
            let krylov = solver.summary().method;
            Ok(Run {
                method,
                krylov,
                unknowns: rows,
                report,
                history: solver.history().to_vec(),
                setup,
                solve,
            })
        }
    }
}

fn timed<T>(work: impl FnOnce() -> Result<T>) -> Result<(T, f64)> {
    let began = Instant::now();
    work().map(|result| (result, began.elapsed().as_secs_f64()))
}

impl Run {
    fn total(&self) -> f64 {
        self.setup + self.solve
    }

    fn name(&self) -> String {
        self.method.name.replace("CG", &krylov_name(self.krylov))
    }

    fn status(&self) -> String {
        match self.report.status {
            Status::Stopped => "time-limit".into(),
            status => status.to_string(),
        }
    }

    fn json(&self) -> Value {
        let mut row = print::object(report_fields(&self.report));
        row["status"] = json!(self.status());
        row["method"] = json!(self.name());
        row["preconditioner"] = json!(self.method.options.precond.to_string());
        row["storage"] = json!(self.method.options.storage.to_string());
        row["seconds"] = json!({"setup": self.setup, "solve": self.solve, "total": self.total()});
        row
    }

    fn label(&self) -> String {
        let note =
            if self.report.status == Status::Stopped { ", stopped by the time limit" } else { "" };
        self.name() + note
    }

    /// The residuals against `x(iteration, sample)`.
    fn series(&self, x: impl Fn(usize, &Sample) -> f64) -> Series {
        let samples = self.history.iter().enumerate();
        let points = samples.map(|(step, sample)| (x(step, sample), sample.relative_residual));
        let series = Series::new(self.label(), points).styled_as(self.method.place);
        if self.report.status == Status::Stopped { series.cut_short() } else { series }
    }

    /// The Chebyshev bound on the residual, `2 sqrt(k) ((sqrt(k) - 1) / (sqrt(k) + 1))^steps` times
    /// the first, for the estimated condition number `k`.
    fn bound(&self) -> Series {
        let condition = self.report.condition_estimate;
        let first = self.history.first().map_or(1.0, |sample| sample.relative_residual);
        let (root, rate) = (condition.sqrt(), 1.0 - 2.0 / (condition.sqrt() + 1.0));
        let steps = (1..=self.report.iterations).map(|step| step as f64);
        let points = steps.map(|step| (step, first * 2.0 * root * rate.powf(step)));
        Series::new(format!("CG's bound, condition {condition:.1e}"), points)
            .dashed_like(self.label())
    }
}

fn table(runs: &[Run]) -> String {
    let if_known = |value: f64| if value.is_nan() { "-".into() } else { format!("{value:.1e}") };
    let line = |run: &Run| {
        [
            run.name(),
            run.status(),
            run.report.iterations.to_string(),
            format!("{:.1e}", run.report.relative_residual),
            if_known(run.report.error_estimate),
            if_known(run.report.condition_estimate),
            duration(run.setup),
            duration(run.solve),
            duration(run.total()),
        ]
    };
    let headings = [
        "method",
        "status",
        "iterations",
        "residual",
        "error",
        "condition",
        "set-up",
        "solve",
        "total",
    ];
    columns(headings, 2, runs.iter().map(line))
}

fn figure(runs: &[Run], rtol: f64) -> Panels {
    // Logarithmic both ways, or a multigrid's few steps would vanish beside plain CG's thousands.
    let chart = |title, x_name| {
        Lines::new(title)
            .x_axis(x_name, Scale::Log)
            .y_axis("relative residual", Scale::Log)
            .reference("tolerance", rtol)
    };
    let mut by_step = chart("Against iteration", "iteration");
    let mut by_time = chart("Against time", "seconds, set-up included");
    for run in runs {
        // The form of the matrix changes only the time.
        if run.method.options.storage != Storage::Csr {
            by_step = by_step.series(run.series(|step, _| step as f64));
        }
        by_time = by_time.series(run.series(|_, sample| run.setup + sample.seconds));
    }
    if runs[0].krylov == Krylov::Cg {
        by_step = by_step.series(runs[0].bound());
    }
    let title = format!("{} under each preconditioner", krylov_name(runs[0].krylov));
    Panels::new(title, [by_step, by_time])
}
