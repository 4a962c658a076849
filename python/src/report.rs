//! Reports and summaries, as dictionaries for the Python half's data classes.

use poisson_solve::cg::Sample;
use pyo3::prelude::*;

#[derive(IntoPyObject)]
pub struct Report {
    status: String,
    iterations: usize,
    relative_residual: f64,
    condition_estimate: f64,
    preconditioner: String,
    removed_source: f64,
    history: Vec<f64>,
    seconds: Vec<f64>,
    failure: Option<String>,
}

impl Report {
    pub fn new(
        report: poisson_solve::Report,
        summary: &poisson_solve::Summary,
        history: &[Sample],
    ) -> Self {
        Self {
            status: report.status.to_string(),
            iterations: report.iterations,
            relative_residual: report.relative_residual,
            condition_estimate: report.condition_estimate,
            preconditioner: summary.precond.to_string(),
            removed_source: summary.removed_source,
            history: history.iter().map(|sample| sample.relative_residual).collect(),
            seconds: history.iter().map(|sample| sample.seconds).collect(),
            failure: failure(report),
        }
    }
}

/// The command line's message, if the system was not solved.
pub fn failure(report: poisson_solve::Report) -> Option<String> {
    report.solved().err().map(|error| error.to_string())
}

#[derive(IntoPyObject)]
pub struct Summary {
    preconditioner: String,
    precision: &'static str,
    levels: Vec<usize>,
    operator_complexity: f64,
    storage: &'static str,
    grid: Option<String>,
    is_negative: bool,
    fixed_rows: usize,
    unanchored_regions: usize,
}

impl From<poisson_solve::Summary> for Summary {
    fn from(summary: poisson_solve::Summary) -> Self {
        Self {
            preconditioner: summary.precond.to_string(),
            precision: summary.precision,
            levels: summary.levels.iter().map(|level| level.unknowns).collect(),
            operator_complexity: summary.operator_complexity(),
            storage: summary.storage,
            grid: summary.grid,
            is_negative: summary.is_negative,
            fixed_rows: summary.fixed_rows,
            unanchored_regions: summary.unanchored_regions,
        }
    }
}
