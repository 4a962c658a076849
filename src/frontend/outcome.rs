//! What a solve reports, under the names that JSON and Python give it.

use crate::cg::Sample;
use crate::{GridSolver, Report, Solver, Summary};

/// One entry of a report.
#[derive(Clone, Debug, PartialEq)]
pub enum Value {
    /// A name, if there is one.
    Text(Option<String>),
    /// A whole number.
    Count(usize),
    /// A real number, which is NaN if it is unknown.
    Number(f64),
}

impl Value {
    fn text(name: impl ToString) -> Self {
        Self::Text(Some(name.to_string()))
    }
}

/// Entries with their keys, in the order in which they are shown.
pub type Fields = Vec<(&'static str, Value)>;

/// How a solve ended.
pub fn report_fields(report: &Report) -> Fields {
    vec![
        ("status", Value::text(report.status)),
        ("iterations", Value::Count(report.iterations)),
        ("relative_residual", Value::Number(report.relative_residual)),
        ("error_estimate", Value::Number(report.error_estimate)),
        ("condition_estimate", Value::Number(report.condition_estimate)),
    ]
}

/// What was found in the matrix, and how it and its preconditioner are stored.
pub fn summary_fields(summary: &Summary) -> Fields {
    vec![
        ("grid", Value::Text(summary.grid.clone())),
        ("fixed_rows", Value::Count(summary.fixed_rows)),
        ("unanchored_regions", Value::Count(summary.unanchored_regions)),
        ("storage", Value::text(summary.storage)),
        ("precision", Value::text(summary.precision)),
        ("operator_complexity", Value::Number(summary.operator_complexity())),
    ]
}

/// All that is known of one solve, or of several with one matrix.
#[derive(Clone, Debug)]
pub struct Outcome {
    /// How it ended.
    pub report: Report,
    /// What was found and chosen.
    pub summary: Summary,
    /// The residual at the start and after each step.
    pub history: Vec<Sample>,
}

impl Outcome {
    /// Of the solve that has just ended with `report`.
    pub fn of_matrix(report: Report, solver: &Solver) -> Self {
        Self { report, summary: solver.summary(), history: solver.history().to_vec() }
    }

    /// Likewise, for a grid.
    pub fn of_grid(report: Report, solver: &GridSolver) -> Self {
        Self { report, summary: solver.summary(), history: solver.history().to_vec() }
    }

    /// This solve and a `later` one together: the worst of each figure, the longer history, and
    /// the totals of what was removed and of the time spent on late set-ups.
    pub fn worst(self, later: Self) -> Self {
        let Self { report, mut summary, history } = later;
        summary.removed_source += self.summary.removed_source;
        summary.late_setup_seconds += self.summary.late_setup_seconds;
        let history = if history.len() > self.history.len() { history } else { self.history };
        Self { report: self.report.worst(report), summary, history }
    }

    /// The report's fields, and the method and preconditioner that it was reached with.
    pub fn fields(&self) -> Fields {
        let mut fields = report_fields(&self.report);
        fields.push(("method", Value::text(self.summary.method)));
        fields.push(("preconditioner", Value::text(self.summary.precond)));
        fields
    }
}
