//! Reports and summaries, as dictionaries for the Python half's data classes.

use poisson_solve::cg::Sample;
use poisson_solve::frontend::{self, Fields, Value, summary_fields};
use poisson_solve::{Report, Summary};
use pyo3::prelude::*;
use pyo3::types::PyDict;

#[pyclass(frozen, module = "poisson_solve._native")]
pub struct Outcome(pub frontend::Outcome);

#[pymethods]
impl Outcome {
    /// This solve and a later one together.
    fn worst(&self, later: &Self) -> Self {
        Self(self.0.clone().worst(later.0.clone()))
    }

    /// The arguments of `Report`.
    fn fields<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        let frontend::Outcome { report, summary, history } = &self.0;
        let series = |figure: fn(&Sample) -> f64| history.iter().map(figure).collect::<Vec<_>>();
        let fields = dictionary(py, self.0.fields())?;
        fields.set_item("removed_source", summary.removed_source)?;
        fields.set_item("history", series(|sample| sample.relative_residual))?;
        fields.set_item("seconds", series(|sample| sample.seconds))?;
        fields.set_item("failure", failure(*report))?;
        Ok(fields)
    }
}

/// Why the system was not solved, if it was not.
pub fn failure(report: Report) -> Option<String> {
    report.solved().err().map(|error| error.to_string())
}

/// The arguments of `Summary`.
pub fn summary<'py>(py: Python<'py>, summary: &Summary) -> PyResult<Bound<'py, PyDict>> {
    let fields = dictionary(py, summary_fields(summary))?;
    let levels: Vec<_> = summary.levels.iter().map(|level| level.unknowns).collect();
    fields.set_item("preconditioner", summary.precond.to_string())?;
    fields.set_item("method", summary.method.to_string())?;
    fields.set_item("levels", levels)?;
    fields.set_item("is_negative", summary.is_negative)?;
    Ok(fields)
}

fn dictionary(py: Python, fields: Fields) -> PyResult<Bound<PyDict>> {
    let dictionary = PyDict::new(py);
    for (key, value) in fields {
        match value {
            Value::Text(text) => dictionary.set_item(key, text),
            Value::Count(count) => dictionary.set_item(key, count),
            Value::Number(number) => dictionary.set_item(key, number),
        }?;
    }
    Ok(dictionary)
}
