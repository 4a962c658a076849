//! The plots of one run.

use poisson_solve::frontend::Outcome;
use poisson_solve::plot::{FieldMap, Lines, Scale, Series, Timing, View};
use poisson_solve::{Result, Solution};

use super::record::{Record, Seconds};
use crate::print::{count, krylov_name};
use crate::ranks::Ranks;

pub fn convergence(record: &Record, rtol: f64) -> Lines {
    let Outcome { report, summary, history } = &record.outcome;
    let residuals =
        history.iter().enumerate().map(|(step, sample)| (step as f64, sample.relative_residual));
    let unknowns = count(record.unknowns, "unknown");
    Lines::new(format!("Convergence of {}", krylov_name(summary.method)))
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

pub fn solution(
    solution: &Solution,
    view: View,
    is_picture: bool,
    ranks: &Ranks,
) -> Result<FieldMap> {
    // A photograph keeps its pixels, and no rank knows all the shapes.
    if view.flux || !is_picture && ranks.count() == 1 {
        return FieldMap::of_solution(solution, &view);
    }
    let title =
        view.title.clone().or_else(|| Some(format!("Solution on {} cells", solution.grid())));
    let view = View { title, label: view.label.clone().or_else(|| Some("u".into())), ..view };
    let map = FieldMap::of_values(ranks.overview(solution).view(), solution.grid(), &view)?;
    Ok(if is_picture { map.grey().without_contours() } else { map })
}
