//! The `study` command: one problem on a series of grids.

mod figures;
mod report;

use std::path::PathBuf;
use std::time::Instant;

use clap::Args;
use poisson_solve::io::Output;
use poisson_solve::plot::FieldMap;
use poisson_solve::poisson::{Plan, Study};
use poisson_solve::{Grid, Options, Result};

use crate::args::{Common, GridArguments, List, Method, PictureArguments};
use crate::gallery::Gallery;
use crate::job::{GridJob, describe_grid};
use crate::print;
use crate::progress::Bar;

/// The cells along each axis where neither `--grid` nor a file gives them.
const DEFAULT_CELLS: usize = 32;

#[derive(Args)]
#[command(mut_arg("grid", |grid| grid.help(
    "The cells of the finest grid, or with --accuracy of the least fine to end at \
     [default: a field's file split into four along each axis, or else 32 along each]"
)))]
pub struct Arguments {
    #[command(flatten)]
    problem: GridArguments,
    /// Refine until each quantity's uncertainty is within this part of its value
    #[arg(long, value_name = "A", allow_hyphen_values = true, help_heading = "Study")]
    accuracy: Option<f64>,
    /// Follow u at this point too, as probe1, probe2 and so on; repeatable
    #[arg(long, value_name = "X,Y[,Z]", allow_hyphen_values = true, help_heading = "Study")]
    probe: Vec<List>,
    /// Follow only these, which may also be min, max, source or peak_flux_fix1
    /// [default: the flows, probes, integral and floating values]
    #[arg(long, value_name = "NAMES", value_delimiter = ',', help_heading = "Study")]
    quantities: Vec<String>,
    #[command(flatten)]
    method: Method,
    /// Subtract each floating component's net source instead of refusing it
    #[arg(long, help_heading = "Solver")]
    balance: bool,
    /// Write the finest grid's solution; repeatable
    #[arg(short, long, value_name = "FILE", help_heading = "Output")]
    output: Vec<PathBuf>,
    /// Draw the errors, the values with their error bars and the solution there, as PNG and SVG
    #[arg(long, value_name = "DIR", help_heading = "Output")]
    plots: Option<PathBuf>,
    #[command(flatten)]
    picture: PictureArguments,
}

pub fn run(arguments: &Arguments, common: &Common) -> Result<()> {
    let (began, flags, view) = (Instant::now(), &arguments.problem, arguments.picture.view());
    let finest = flags.grid.as_ref().map(|cells| cells.0.clone());
    let axes = flags.domain.as_ref().map_or(2, |domain| domain.0.len().clamp(2, 3));
    let fallback = Grid::new(finest.clone().unwrap_or(vec![DEFAULT_CELLS; axes]));
    let job = GridJob::on_own_cells(flags, fallback)?;
    let (grid, options) =
        (job.problem.grid(), Options { balance: arguments.balance, ..arguments.method.options() });
    let plan = Plan {
        finest,
        accuracy: arguments.accuracy,
        probes: arguments.probe.iter().map(|point| point.0.clone()).collect(),
        conductances: flags.conductances,
        quantities: arguments.quantities.clone(),
    };
    let mut study = Study::new(grid.clone(), job.problem.has_arrays(), plan)?;
    view.check(grid)?;
    let outputs = arguments.output.iter().map(|path| Output::for_solution(path, grid));
    let outputs = outputs.collect::<Result<Vec<_>>>()?;
    let gallery = arguments.plots.as_deref().map(Gallery::create).transpose()?;

    let mut bar = Bar::new(began, true);
    while let Some(next) = study.next_grid() {
        // A built-in problem's source is made for its cells.
        let problem =
            job.case.map_or_else(|| job.problem.clone(), |case| case.problem(next.clone()));
        study.solve_next(&problem.options(options), bar.watcher(options.tolerance.rtol))?;
    }
    drop(bar);
    let (seconds, completed) = (began.elapsed().as_secs_f64(), study.completed());
    let solution = study.solution().expect("a study that has ended has solved a grid");
    if completed.is_ok() {
        outputs.iter().try_for_each(|output| output.write_solution(solution))?;
    }
    if let Some(gallery) = gallery {
        let (errors, values) = (figures::errors(&study), figures::values(&study));
        let map = FieldMap::of_solution(solution, &view)?;
        gallery.save(&[("errors", &errors), ("values", &values), ("solution", &map)])?;
    }
    let mut input = job.description.clone();
    input[0].1 = describe_grid(solution.grid());
    match common.json {
        true => print::json(&report::as_json(&study, &input, seconds))?,
        false => print::text(&report::as_text(&study, &input, seconds))?,
    }
    completed
}
