//! The default command: solve one problem, write what was asked for, and report.

mod figures;
mod outputs;
mod record;
mod table;

use ndarray::ArrayView1;
use poisson_solve::frontend::Outcome;
use poisson_solve::kernel::Buffer;
use poisson_solve::{Options, Precond, Report, Result};

use self::outputs::Outputs;
use self::record::{Clock, Record};
use crate::args::{Common, SolveArguments};
use crate::job::{GridJob, Job, SystemJob};
use crate::print;
use crate::progress::Bar;
use crate::ranks::Ranks;

pub fn run(arguments: &SolveArguments, common: &Common, ranks: &Ranks) -> Result<()> {
    let mut clock = Clock::start();
    let options = Options { balance: arguments.problem.balance, ..arguments.method.options() };
    let mut record = match Job::read(&arguments.problem, ranks)? {
        Job::Grid(job) => solve_grid(*job, options, arguments, ranks, &mut clock)?,
        Job::System(job) => solve_system(*job, options, arguments, ranks, &mut clock)?,
    };
    record.seconds = clock.finish();
    match (ranks.is_first(), common.json) {
        (true, true) => print::json(&record)?,
        (true, false) => table::of(&record, arguments.output.verbose).print()?,
        (false, _) => {}
    }
    record.outcome.report.solved().map(drop)
}

fn solve_grid(
    mut job: GridJob,
    options: Options,
    arguments: &SolveArguments,
    ranks: &Ranks,
    clock: &mut Clock,
) -> Result<Record> {
    let (wanted, grid) = (&arguments.output, job.problem.grid().clone());
    wanted.probe.iter().try_for_each(|point| grid.check_point(&point.0))?;
    let exact = match &wanted.exact {
        Some(text) => Some(ranks.agree(job.field(text))?),
        None => job.case.map(|case| case.exact(&grid)),
    };
    let outputs = ranks.agree(Outputs::create(wanted, Some(&grid), job.grey_levels, ranks))?;
    clock.seconds.read = clock.lap();

    // The built-in problem is there to show CG converging, which transforms would not.
    let is_shown = job.case.is_some() && options.precond == Precond::Auto;
    let options = if is_shown { Options { precond: Precond::Mg, ..options } } else { options };
    let assembly = job.problem.options(options).assemble()?;
    let sizes = [assembly.unknowns(), assembly.nonzeros()];
    clock.seconds.assemble = clock.lap();
    let mut solver = assembly.set_up()?;
    job.guess.map(|guess| solver.set_guess(guess)).transpose()?;
    clock.seconds.setup = clock.lap();
    let report = solver
        .solve_watched(Bar::new(clock.began, ranks.is_first()).watcher(options.tolerance.rtol))?;
    let outcome = Outcome::of_grid(report, &solver);
    clock.end_solve(outcome.summary.late_setup_seconds);

    let mut record = Record::new(outcome, sizes, job.description, ranks);
    if arguments.problem.grid.conductances && report.status.is_solved() {
        record.conductances = Some(solver.conductances()?);
        clock.seconds.solve += clock.lap();
    }
    let solution = report.status.is_solved().then(|| solver.solution());
    if let Some(solution) = solution {
        record.add_field(solution, exact, &wanted.probe)?;
        outputs.write_field(solution, ranks)?;
    }
    outputs.write_system(
        || solver.matrix(),
        |output| output.write_array(ArrayView1::from(&*solver.balanced_rhs()).into_dyn()),
    )?;
    let picture = solution.filter(|_| wanted.plots.is_some()).map(|solution| {
        figures::solution(solution, wanted.picture.view(), job.grey_levels.is_some(), ranks)
    });
    ranks.agree(outputs.write_run(&record, options.tolerance.rtol, clock, picture.transpose()?))?;
    Ok(record)
}

fn solve_system(
    mut job: SystemJob,
    options: Options,
    arguments: &SolveArguments,
    ranks: &Ranks,
    clock: &mut Clock,
) -> Result<Record> {
    let outputs = Outputs::create(&arguments.output, None, None, ranks)?;
    clock.seconds.read = clock.lap();
    let mut solver = job.solver(options)?;
    clock.seconds.setup = clock.lap();

    let rows = solver.size();
    let mut x = job.guess.take().unwrap_or_else(|| Buffer::zeros(job.rhs.len()));
    let mut bar = Bar::new(clock.began, true);
    let reports = solver.solve_columns(&job.rhs, &mut x, bar.watcher(options.tolerance.rtol))?;
    drop(bar);
    let worst = reports.iter().copied().reduce(Report::worst).expect("there is a right-hand side");
    let outcome = Outcome::of_matrix(worst, &solver);
    clock.end_solve(outcome.summary.late_setup_seconds);

    let mut record =
        Record::new(outcome, [rows, job.matrix.nnz()], std::mem::take(&mut job.description), ranks);
    record.add_columns(&reports);
    if record.outcome.report.status.is_solved() {
        record.add_vector(&x);
        outputs.write_vectors(job.shaped(&x))?;
    }
    let balanced = || {
        job.rhs
            .chunks(rows.max(1))
            .flat_map(|rhs| solver.balanced(rhs).to_vec())
            .collect::<Vec<_>>()
    };
    outputs.write_system(
        || Ok(job.matrix.clone()),
        |output| output.write_array(job.shaped(&balanced())),
    )?;
    outputs.write_run(&record, options.tolerance.rtol, clock, None)?;
    Ok(record)
}
