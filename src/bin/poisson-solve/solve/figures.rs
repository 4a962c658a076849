//! The plots of one run, and the folder that plots go to.

use std::path::{Path, PathBuf};

use poisson_solve::cg::Sample;
use poisson_solve::io::{Content, Output};
use poisson_solve::kernel::ensure_room;
use poisson_solve::plot::{FieldMap, Figure, Lines, Scale, Series, Timing};
use poisson_solve::{Error, Result, Solution};
use rayon::prelude::*;

use super::record::{Record, Seconds};
use crate::print::count;
use crate::ranks::Ranks;

/// The memory that drawing and encoding one picture takes, with room to spare.
const FILE_BYTES: f64 = 16e6;

/// A folder that is known to be writable.
pub struct Gallery(PathBuf);

impl Gallery {
    pub fn create(folder: &Path) -> Result<Self> {
        let refusal = |cause| {
            Error::Invalid(format!(
                "cannot make this folder for the plots ({cause}); choose another"
            ))
            .in_file(folder)
        };
        std::fs::create_dir_all(folder).map_err(refusal)?;
        Output::create(&folder.join("convergence.png"), Content::Any)?;
        Ok(Self(folder.to_owned()))
    }

    /// Writes each figure as `NAME.png` and `NAME.svg`.
    pub fn save(&self, figures: &[(&str, &dyn Figure)]) -> Result<()> {
        let files: Vec<_> =
            figures.iter().flat_map(|figure| [(figure, "png"), (figure, "svg")]).collect();
        ensure_room(
            FILE_BYTES * files.len().min(rayon::current_num_threads()) as f64,
            "the plots",
        )?;
        files.par_iter().try_for_each(|&((name, figure), extension)| {
            let bytes = if extension == "png" { figure.png()? } else { figure.svg()?.into_bytes() };
            Output::create(&self.0.join(format!("{name}.{extension}")), Content::Any)?
                .write_bytes(&bytes)
        })
    }
}

pub fn convergence(record: &Record, history: &[Sample], rtol: f64) -> Lines {
    let residuals =
        history.iter().enumerate().map(|(step, sample)| (step as f64, sample.relative_residual));
    let (report, unknowns) = (record.report, count(record.unknowns, "unknown"));
    Lines::new("Convergence of conjugate gradients")
        .subtitle(format!(
            "{unknowns}: {} after {}",
            report.status,
            count(report.iterations, "iteration")
        ))
        .x_axis("iteration", Scale::Integer)
        .y_axis("relative residual", Scale::Log)
        .series(Series::new(format!("preconditioner: {}", record.summary.precond), residuals))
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
    let map = FieldMap::new(title, "u", ranks.overview(solution).view(), grid.domain())?;
    Ok(if is_picture { map.grey().without_contours() } else { map })
}
