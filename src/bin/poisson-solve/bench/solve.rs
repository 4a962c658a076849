//! `bench solve`: the built-in Dirichlet problem under each preconditioner.

use std::ops::ControlFlow;
use std::time::Instant;

use clap::Args;
use poisson_solve::plot::{Lines, Panels, Scale, Series};
use poisson_solve::poisson::Case;
use poisson_solve::{Error, Grid, Options, Precond, Result, Status};
use serde::Serialize;
use serde_json::json;

use super::harness::{Harness, Settings};
use super::row::{self, groups, timed_series};
use super::stopwatch::Time;
use crate::args::{Cells, Common, not_negative};
use crate::print::{columns, duration};

pub const PRECONDITIONERS: [Precond; 5] =
    [Precond::None, Precond::Jacobi, Precond::Mg, Precond::Amg, Precond::Fft];

/// What tables and legends call CG with this preconditioner.
pub fn method_name(precond: Precond) -> &'static str {
    if precond == Precond::None { "plain CG" } else { Precond::NAMES[precond as usize] }
}

#[derive(Args)]
pub struct Arguments {
    /// The grids, each as N, NXxNY or NXxNYxNZ
    #[arg(long, value_name = "LIST", value_delimiter = ',')]
    #[arg(default_value = "32,64,128,256,512,1024,2048")]
    sizes: Vec<Cells>,
    /// The preconditioners
    #[arg(long, value_name = "LIST", value_delimiter = ',', default_values_t = PRECONDITIONERS)]
    precond: Vec<Precond>,
    /// Drop a preconditioner once one solve takes this many seconds
    #[arg(long, value_name = "S", default_value = "1", value_parser = not_negative)]
    limit: f64,
    #[command(flatten)]
    settings: Settings,
}

/// Its `seconds` cover assembly, set-up and a solve.
type Row = row::Row<Details>;

#[derive(Clone, Serialize)]
struct Details {
    grid: String,
    /// Another solve from a zero guess, with the set-up kept.
    repeat_seconds: Time,
    iterations: usize,
    relative_residual: f64,
    /// The largest distance from the known solution.
    error: f64,
}

pub fn run(arguments: &Arguments, common: &Common) -> Result<()> {
    let mut harness = Harness::new(&arguments.settings, common)?;
    let mut grids: Vec<_> =
        arguments.sizes.iter().map(|cells| Grid::new(cells.0.clone())).collect();
    grids.sort_by_key(|grid| grid.cells().iter().fold(1, |all, &n| n.saturating_mul(all)));
    let (all, steps) = (harness.threads, arguments.precond.len() * grids.len());
    let (mut by_size, mut by_threads) = (Vec::new(), Vec::new());
    for (place, &precond) in arguments.precond.iter().enumerate() {
        // The largest grid that one thread can be expected to solve within the limit.
        let mut affordable = None;
        for (step, grid) in grids.iter().enumerate() {
            let what = format!("{} from {grid} up", method_name(precond));
            harness.announce(place * grids.len() + step, steps, format!("{precond} on {grid}"));
            match measure(&harness, precond, grid, all, arguments.limit) {
                Ok(row) => {
                    if row.seconds.median * all as f64 <= arguments.limit {
                        affordable = Some((grid, row.clone()));
                    }
                    by_size.push(row);
                }
                Err(why) => {
                    harness.leave_out(what, why);
                    break;
                }
            }
        }
        if let Some((grid, on_all)) = affordable.filter(|_| all > 1) {
            for threads in (0..).map(|power| 1 << power).take_while(|&threads| threads < all) {
                by_threads.push(measure(&harness, precond, grid, threads, f64::INFINITY)?);
            }
            by_threads.push(on_all);
        }
    }
    let scaling = scaling(&by_size, grids[0].cells().len()).subtitle(harness.machine());
    let speedup = speedup(&by_threads, all).subtitle(harness.machine());
    let mut tables = table(&by_size);
    if !by_threads.is_empty() {
        tables = tables + "\n" + &speedup_table(&by_threads);
    }
    let results = json!({"rows": by_size, "thread_rows": by_threads});
    harness.finish(results, &tables, &[("scaling", &scaling), ("speedup", &speedup)])
}

fn measure(
    harness: &Harness,
    precond: Precond,
    grid: &Grid,
    threads: usize,
    limit: f64,
) -> Result<Row> {
    let options = Options { precond, ..Options::default() };
    let (problem, began) = (Case::Dirichlet.problem(grid.clone()).options(options), Instant::now());
    let mut solver = problem.assemble()?.set_up()?;
    let report = solver.solve_watched(|_| deadline(began, limit))?;
    if report.status == Status::Stopped {
        let message = format!("a solve takes over {}; raise --limit", duration(limit));
        return Err(Error::TooLarge(message));
    }
    report.solved()?;
    let details = Details {
        grid: grid.to_string(),
        iterations: report.iterations,
        relative_residual: report.relative_residual,
        error: solver.solution().error(Case::Dirichlet.exact(grid))?.max,
        repeat_seconds: harness
            .time(threads, move || solver.set_guess(0.0).and_then(|()| solver.solve()))?,
    };
    let seconds = harness.time(threads, || problem.solve())?;
    let size = grid.cells().iter().product();
    Ok(Row { method: method_name(precond), threads, size, seconds, details })
}

/// Stops a solve once `limit` seconds have passed since it `began`.
pub fn deadline(began: Instant, limit: f64) -> ControlFlow<()> {
    if began.elapsed().as_secs_f64() > limit {
        ControlFlow::Break(())
    } else {
        ControlFlow::Continue(())
    }
}

fn table(rows: &[Row]) -> String {
    let line = |row: &Row| {
        [
            row.method.into(),
            row.details.grid.clone(),
            row.details.iterations.to_string(),
            duration(row.seconds.median),
            row.seconds.spread(),
            duration(row.details.repeat_seconds.median),
            row.details.repeat_seconds.spread(),
            format!("{:.1e}", row.details.error),
        ]
    };
    let headings = ["method", "grid", "iterations", "time", "spread", "repeat", "spread", "error"];
    columns(headings, 2, rows.iter().map(line))
}

/// Each method's rows, with their speed-up over its first, which has one thread.
fn speedups(rows: &[Row]) -> impl Iterator<Item = (String, Vec<(&Row, f64)>)> {
    let label = |row: &Row| format!("{}, {}", row.method, row.details.grid);
    groups(rows, label).into_iter().map(|(label, rows)| {
        let serial = rows[0].seconds.median;
        (label, rows.into_iter().map(|row| (row, serial / row.seconds.median)).collect())
    })
}

fn speedup_table(rows: &[Row]) -> String {
    let line = |(row, speedup): (&Row, f64)| {
        [
            row.method.into(),
            row.details.grid.clone(),
            row.threads.to_string(),
            duration(row.seconds.median),
            row.seconds.spread(),
            format!("{speedup:.2}"),
        ]
    };
    let headings = ["method", "grid", "threads", "time", "spread", "speed-up"];
    columns(headings, 2, speedups(rows).flat_map(|group| group.1).map(line))
}

fn scaling(rows: &[Row], dimensions: usize) -> Panels {
    let chart =
        |title, y_name| Lines::new(title).x_axis("unknowns", Scale::Log).y_axis(y_name, Scale::Log);
    let mut time = chart("Assembly, set-up and solve", "seconds");
    let mut steps = chart("Steps to the tolerance", "iterations");
    // Plain CG takes about as many steps as the grid has cells along a side.
    let side = 1.0 / dimensions as f64;
    for (name, rows) in groups(rows, |row| row.method.into()) {
        let mut seconds = timed_series(&name, &rows, |_, seconds| seconds);
        let counts = rows.iter().map(|row| (row.size as f64, row.details.iterations as f64));
        let mut iterations = Series::new(&name, counts);
        if name == method_name(Precond::None) {
            iterations = iterations.slope_guide(format!("slope 1/{dimensions}"), side);
        } else if name == method_name(Precond::Fft) {
            seconds = seconds.slope_guide("slope 1", 1.0);
        }
        (time, steps) = (time.series(seconds), steps.series(iterations));
    }
    Panels::new("Poisson's equation at growing sizes", [time, steps])
}

fn speedup(rows: &[Row], all: usize) -> Lines {
    let chart = Lines::new("Speed-up of assembly, set-up and solve")
        .x_axis("threads", Scale::Integer)
        .y_axis("speed-up over one thread", Scale::Linear);
    let chart = speedups(rows).fold(chart, |chart, (label, rows)| {
        chart.series(Series::new(label, rows.iter().map(|(row, gain)| (row.threads as f64, *gain))))
    });
    // No series has that name, so the dashes get a colour of their own.
    chart.series(Series::new("ideal", [1.0, all as f64].map(|n| (n, n))).dashed_like(""))
}
