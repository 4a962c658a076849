//! The effective conductivity of a field or a labelled image.

use numpy::ndarray::{ArrayD, ArrayViewD};
use numpy::{IntoPyArray, PyArray2, PyReadonlyArrayDyn};
use poisson_solve::Field;
use poisson_solve::poisson::{Homogenisation, assign_phases};
use pyo3::prelude::*;

use crate::caller::run;
use crate::error::{Result, refuse};
use crate::options::Options;
use crate::poisson::Solution;
use crate::problem::{Geometry, axis_named, entry_count};
use crate::report::failure;

/// The first label, the last, and their `k`.
type Phase = (f64, f64, f64);

/// The figures for one axis.
#[derive(IntoPyObject)]
pub struct Effective {
    conductivity: f64,
    porosity: f64,
    percolating_porosity: f64,
    tortuosity: f64,
    iterations: usize,
    error_estimate: f64,
    failure: Option<String>,
}

/// Each axis's figures, the tensor, and the solutions.
type Found<'py> = (Vec<(String, Effective)>, Option<Bound<'py, PyArray2<f64>>>, Vec<Solution>);

/// The only axis, whether the walls are periodic, and whether to keep the solutions.
type Wanted = (Option<String>, bool, bool);

/// With `phases`, `values` are labels, and otherwise conductivities.
#[pyfunction]
pub fn effective<'py>(
    py: Python<'py>,
    values: PyReadonlyArrayDyn<f64>,
    phases: Option<Vec<Phase>>,
    geometry: Geometry,
    wanted: Wanted,
    options: &Options,
) -> Result<Found<'py>> {
    let (grid, values, (axis, periodic, fields)) = (geometry.grid()?, values.as_array(), wanted);
    let axis = axis.map(|name| axis_named(&name, &grid)).transpose()?;
    let how = Homogenisation { axis, periodic, fields, options: options.solver };
    let found = run(py, options.threads, entry_count(&grid), |caller| {
        let k: Field = match phases {
            Some(phases) => conductivities(values, &phases)?.into(),
            None => values.into(),
        };
        Ok(how.solve(&grid, k, caller.watcher(None))?)
    })?;
    let along = found.along.iter().map(|(axis, own)| {
        let figures = Effective {
            conductivity: own.conductivity,
            porosity: own.porosity,
            percolating_porosity: own.percolating_porosity,
            tortuosity: own.tortuosity,
            iterations: own.report.map_or(0, |report| report.iterations),
            error_estimate: own.report.map_or(0.0, |report| report.error_estimate),
            failure: own.report.and_then(failure),
        };
        (axis.to_string(), figures)
    });
    let fields = found.fields.into_iter().map(|own| Solution::new(own, options.threads));
    Ok((along.collect(), found.tensor.map(|own| own.into_pyarray(py)), fields.collect()))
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
