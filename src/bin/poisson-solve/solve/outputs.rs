//! The files that a run writes. Each is checked before the solve, and appears whole or not at all.

use std::collections::HashSet;
use std::fmt::Write;
use std::path::PathBuf;

use ndarray::ArrayViewD;
use poisson_solve::cg::Sample;
use poisson_solve::io::{Content, Output};
use poisson_solve::plot::{FieldMap, Figure, View};
use poisson_solve::{Csr, Error, Grid, Result, Solution};

use super::figures;
use super::record::{Clock, Record};
use crate::args::OutputArguments;
use crate::gallery::Gallery;
use crate::ranks::Ranks;

#[derive(Default)]
pub struct Outputs {
    /// Only the first rank has any, as it writes every file.
    solutions: Vec<Output>,
    solution_count: usize,
    flux: Option<Output>,
    matrix: Option<Output>,
    rhs: Option<Output>,
    history: Option<Output>,
    gallery: Option<Gallery>,
}

impl Outputs {
    pub fn create(
        wanted: &OutputArguments,
        grid: Option<&Grid>,
        grey_levels: Option<f64>,
        ranks: &Ranks,
    ) -> Result<Self> {
        check_shared(wanted, ranks)?;
        check_distinct(wanted)?;
        let view = wanted.picture.view();
        match grid {
            Some(grid) => view.check(grid)?,
            None if view == View::default() => {}
            None => {
                return Err(Error::Invalid(
                    "a given matrix has no picture of its solution; leave out that picture's flags"
                        .into(),
                ));
            }
        }
        let solution_count = wanted.output.len();
        if !ranks.is_first() {
            return Ok(Self { solution_count, ..Self::default() });
        }
        let solution = |path: &PathBuf| {
            let output = match grid {
                Some(grid) => Output::for_solution(path, grid)?,
                None => Output::create(path, Content::Vector)?,
            };
            Ok(if let Some(brightest) = grey_levels {
                output.with_grey_levels(brightest)
            } else {
                output
            })
        };
        let create = |path: &Option<PathBuf>, content| {
            path.as_ref().map(|path| Output::create(path, content)).transpose()
        };
        Ok(Self {
            solutions: wanted.output.iter().map(solution).collect::<Result<_>>()?,
            solution_count,
            flux: create(&wanted.flux, Content::Fluxes)?,
            matrix: create(&wanted.export_matrix, Content::Matrix)?,
            rhs: create(&wanted.export_rhs, Content::Vector)?,
            history: create(&wanted.history, Content::History)?,
            gallery: wanted.plots.as_deref().map(Gallery::create).transpose()?,
        })
    }

    pub fn write_field(&self, solution: &Solution, ranks: &Ranks) -> Result<()> {
        ranks.write_field(&self.solutions, self.solution_count, solution)?;
        self.flux.iter().try_for_each(|output| output.write_fluxes(solution))
    }

    pub fn write_vectors(&self, x: ArrayViewD<f64>) -> Result<()> {
        self.solutions.iter().try_for_each(|output| output.write_array(x.view()))
    }

    pub fn write_system(
        &self,
        matrix: impl Fn() -> Result<Csr>,
        write_rhs: impl Fn(&Output) -> Result<()>,
    ) -> Result<()> {
        self.matrix.iter().try_for_each(|output| output.write_matrix(&matrix()?))?;
        self.rhs.iter().try_for_each(write_rhs)
    }

    /// The history and the plots, which show a failed run too.
    pub fn write_run(
        &self,
        record: &Record,
        rtol: f64,
        clock: &Clock,
        solution: Option<FieldMap>,
    ) -> Result<()> {
        if let Some(output) = &self.history {
            let mut text = String::from("iteration,seconds,relative_residual\n");
            let history = &record.outcome.history;
            for (iteration, Sample { seconds, relative_residual }) in history.iter().enumerate() {
                let _ = writeln!(text, "{iteration},{seconds},{relative_residual:e}");
            }
            output.write_bytes(text.as_bytes())?;
        }
        let Some(gallery) = &self.gallery else { return Ok(()) };
        let (convergence, timing) =
            (figures::convergence(record, rtol), figures::timing(record, clock.finish()));
        let mut all: Vec<(&str, &dyn Figure)> =
            vec![("convergence", &convergence), ("timing", &timing)];
        all.extend(solution.as_ref().map(|map| ("solution", map as _)));
        gallery.save(&all)
    }
}

/// Refuses what several ranks cannot write.
fn check_shared(wanted: &OutputArguments, ranks: &Ranks) -> Result<()> {
    let is_npy =
        |path: &PathBuf| path.extension().is_some_and(|end| end.eq_ignore_ascii_case("npy"));
    let unshared = [
        ("--flux", wanted.flux.is_some()),
        ("--show flux", wanted.picture.view().flux),
        ("--export-matrix", wanted.export_matrix.is_some()),
        ("--export-rhs", wanted.export_rhs.is_some()),
        ("-o in a format other than .npy", !wanted.output.iter().all(is_npy)),
    ];
    unshared.iter().filter(|output| output.1).try_for_each(|(what, _)| ranks.require_one(what))
}

/// Refuses a file that two outputs name, of which only the later would be left.
fn check_distinct(wanted: &OutputArguments) -> Result<()> {
    let others = [&wanted.flux, &wanted.export_matrix, &wanted.export_rhs, &wanted.history];
    let mut seen = HashSet::new();
    let mut paths = wanted.output.iter().chain(others.into_iter().flatten());
    paths.find(|path| !seen.insert(std::path::absolute(path).ok())).map_or(Ok(()), |path| {
        Err(Error::Invalid("two outputs name this file; give each its own".into()).in_file(path))
    })
}
