//! The plots of one run.

use poisson_solve::frontend::Outcome;
use poisson_solve::plot::{FieldMap, Lines, Scale, Series, Timing};
use poisson_solve::{Result, Solution};

use super::record::{Record, Seconds};
use crate::print::count;
use crate::ranks::Ranks;

pub fn convergence(record: &Record, rtol: f64) -> Lines {
    let Outcome { report, summary, history } = &record.outcome;
    let residuals =
        history.iter().enumerate().map(|(step, sample)| (step as f64, sample.relative_residual));
    let unknowns = count(record.unknowns, "unknown");
    Lines::new("Convergence of conjugate gradients")
        .subtitle(format!(
            "{unknowns}: {} after {}",
            report.status,
            count(report.iterations, "iteration")
        ))
        .x_axis("iteration", Scale::Integer)
        .y_axis("relative residual", Scale::Log)
        .series(Series::new(format!("preconditioner: {}", summary.precond), residuals))
        .reference("tolerance", rtol)
}

pub fn timing(record: &Record, seconds: Seconds) -> Timing {
    let (unknowns, threads) =
        (count(record.unknowns, "unknown"), count(rayon::current_num_threads(), "thread"));
    Timing::new("Time by phase", &seconds.phases())
        .subtitle(format!("{unknowns} on {threads}, up to the drawing of the plots"))
}

pub fn solution(solution: &Solution, is_picture: bool, ranks: &Ranks) -> Result<FieldMap> {
    let (title, grid) = (format!("Solution on {} cells", solution.grid()), solution.grid());
    let map = FieldMap::on_grid(title, "u", ranks.overview(solution).view(), grid)?;
    Ok(if is_picture { map.grey().without_contours() } else { map })
}
