//! The effective conductivity of a field or a labelled image.

use numpy::PyReadonlyArrayDyn;
use numpy::ndarray::{ArrayD, ArrayViewD};
use poisson_solve::Field;
use poisson_solve::poisson::assign_phases;
use pyo3::prelude::*;

use crate::caller::run;
use crate::error::{Result, refuse};
use crate::options::Options;
use crate::problem::{Geometry, axis_named, entry_count};
use crate::report::failure;

/// The first label, the last, and their `k`.
type Phase = (f64, f64, f64);

#[derive(IntoPyObject)]
pub struct Effective {
    conductivity: f64,
    porosity: f64,
    tortuosity: f64,
    iterations: usize,
    error_estimate: f64,
    failure: Option<String>,
}

/// Along the axis called `axis`. With `phases`, `values` are labels, and otherwise conductivities.
#[pyfunction]
pub fn effective(
    py: Python,
    values: PyReadonlyArrayDyn<f64>,
    phases: Option<Vec<Phase>>,
    geometry: Geometry,
    axis: &str,
    options: &Options,
) -> Result<Effective> {
    let (grid, values) = (geometry.grid()?, values.as_array());
    let axis = axis_named(axis, &grid)?;
    let found = run(py, options.threads, entry_count(&grid), |caller| {
        let k: Field = match phases {
            Some(phases) => conductivities(values, &phases)?.into(),
            None => values.into(),
        };
        Ok(poisson_solve::poisson::effective(&grid, k, axis, options.solver, caller.watcher(None))?)
    })?;
    Ok(Effective {
        conductivity: found.conductivity,
        porosity: found.porosity,
        tortuosity: found.tortuosity,
        iterations: found.report.map_or(0, |report| report.iterations),
        error_estimate: found.report.map_or(0.0, |report| report.error_estimate),
        failure: found.report.and_then(failure),
    })
}

fn conductivities(labels: ArrayViewD<f64>, phases: &[Phase]) -> Result<ArrayD<f64>> {
    let mut k = labels.to_owned();
    let phases: Vec<_> = phases.iter().map(|&(first, last, k)| (first..=last, k)).collect();
    match assign_phases(k.as_slice_mut().expect("the labels are contiguous"), &phases) {
        Ok(()) => Ok(k),
        Err(label) => refuse(format!(
            "some cells have the label {label}; add it to `phases`, or a range such as (0, 127)"
        )),
    }
}
