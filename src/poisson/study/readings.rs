//! The quantities that a study follows, read off one solution.

use super::Plan;
use super::unseen::Unseen;
use crate::Result;
use crate::error::refuse;
use crate::kernel::sum;
use crate::poisson::{Conductances, GridSolver, Problem};

/// No quantity is known more closely than this part of its scale, as each is a sum of rounded terms.
const ROUNDING: f64 = 1e-13;

/// One quantity on one grid.
#[derive(Clone)]
pub(super) struct Reading {
    pub name: String,
    pub value: f64,
    /// The size of quantities of its kind, which stands in for its own if it is zero.
    pub scale: f64,
    /// The error that the solver may have left.
    pub noise: f64,
    pub unseen: Unseen,
}

/// The quantities that `plan` asks for.
pub(super) fn read(
    plan: &Plan,
    problem: &Problem,
    solver: &GridSolver,
    conductances: Option<&Conductances>,
) -> Result<Vec<Reading>> {
    let solution = solver.solution();
    let (flows, statistics, report) = (solution.flows(), solution.statistics(), solution.report());
    let mesh = &solution.model.mesh;
    // A solve that met `atol` has no estimate of its error.
    let error = Some(report.error_estimate).filter(|error| !error.is_nan());
    let error = error.unwrap_or(100.0 * report.relative_residual);
    let unseen = Unseen::of(problem, &solver.assembly);
    let reading = |name: String, value: f64, scale: f64, noise: f64| Reading {
        name,
        value,
        scale,
        noise: noise + ROUNDING * scale,
        unseen,
    };

    let exits: f64 = flows.through.iter().map(|flow| flow.1.abs()).sum();
    let throughput = (exits + solution.forcing.source_size + flows.absorbed.abs()) / 2.0;
    // A net source that was removed is no error of the solver's.
    let imbalance =
        if solver.summary().removed_source > 0.0 { 0.0 } else { flows.imbalance().abs() };
    // Where nothing flows but the solver's error, a flow has nothing to be measured against.
    let scale = if throughput > 2.0 * imbalance { throughput } else { f64::INFINITY };
    let flow = |name, value| Reading {
        scale,
        ..reading(name, value, throughput, error * throughput + imbalance)
    };
    let (size, spread) = (statistics.max.max(-statistics.min), statistics.max - statistics.min);
    let value_of_u = |name, value| reading(name, value, size, error * spread);
    let volume: f64 = mesh.rulers.iter().map(|own| sum(&own.measures[own.inner.clone()])).product();

    let mut all: Vec<_> = flows.through.into_iter().map(|(name, own)| flow(name, own)).collect();
    for (number, point) in (1..).zip(&plan.probes) {
        all.push(value_of_u(format!("probe{number}"), solution.probe(point)?));
    }
    let integral = statistics.integral;
    all.push(reading("integral".into(), integral, size * volume, error * spread * volume));
    let floating = solution.floating().into_iter();
    all.extend(floating.map(|(name, value)| value_of_u(format!("floating_{name}"), value)));
    if let Some(Conductances { names, matrix }) = conductances {
        let largest = matrix.fold(0.0, |largest, entry| entry.abs().max(largest));
        let noise = error.max(problem.options.tolerance.rtol) * largest;
        for ((i, j), &entry) in matrix.indexed_iter().filter(|((i, j), _)| i <= j) {
            let name = format!("conductance_{}_{}", names[i], names[j]);
            all.push(reading(name, entry, largest, noise));
        }
    }
    if plan.quantities.is_empty() {
        return Ok(all);
    }

    // These are followed only on request. The extremes and the peaks are taken at the cells.
    let pointwise = |own| Reading { unseen: Unseen { order: 1.0, ..unseen }, ..own };
    let extremes = [("min", statistics.min), ("max", statistics.max)];
    all.extend(extremes.map(|(name, value)| pointwise(value_of_u(name.into(), value))));
    all.push(flow("source".into(), flows.source));
    all.extend(solution.peak_flux().into_iter().map(|(name, peak)| {
        pointwise(reading(format!("peak_flux_{name}"), peak, peak, error * peak))
    }));
    let names: Vec<_> = all.iter().map(|own| own.name.as_str()).collect();
    if let Some(name) = plan.quantities.iter().find(|name| !names.contains(&name.as_str())) {
        refuse!("this problem has no quantity `{name}`; it has {}", names.join(", "));
    }
    all.retain(|own| plan.quantities.contains(&own.name));
    Ok(all)
}
