//! The plots of a study.

use poisson_solve::plot::{Lines, Panels, Scale, Series};
use poisson_solve::poisson::{Convergence, Quantity, Study};

use super::report::with_uncertainty;

/// As many as have a colour of their own, and as many as fit side by side.
const MOST_CURVES: usize = 8;
const MOST_PANELS: usize = 3;
/// Values are shown on this many grids, and error bars up to this many times the last one's length.
/// Earlier ones would dwarf it.
const LAST_GRIDS: usize = 4;
const LONGEST_BAR: f64 = 20.0;

/// The quantities that the grid changes, with regions' flows and probes before walls' flows. Those
/// that keep one ratio share an entry.
fn distinct(study: &Study) -> Vec<(String, &Quantity)> {
    let is_wall = |own: &&Quantity| own.name.len() == 4 && own.name.starts_with(['x', 'y', 'z']);
    let mut all: Vec<_> = study.quantities().iter().collect();
    all.sort_by_key(is_wall);
    let mut kept: Vec<(String, &Quantity)> = Vec::new();
    for own in all {
        if matches!(own.estimate().convergence, Convergence::Exact | Convergence::Unknown) {
            continue;
        }
        let is_near = |(a, b): (f64, f64)| (a - b).abs() <= 1e-6;
        match kept.iter_mut().find(|other| shares(own).zip(shares(other.1)).all(is_near)) {
            Some((names, _)) => *names += &format!(", {}", own.name),
            None => kept.push((own.name.clone(), own)),
        }
    }
    kept
}

fn shares(quantity: &Quantity) -> impl Iterator<Item = f64> {
    quantity.values.iter().map(|value| value / quantity.estimate().value)
}

fn cells(study: &Study) -> Vec<f64> {
    study.steps().iter().map(|step| step.cells.iter().product::<usize>() as f64).collect()
}

/// Each grid's distance from the extrapolated values, against its cells and its time.
pub fn errors(study: &Study) -> Panels {
    let mut all = distinct(study);
    all.retain(|own| own.1.estimate().value.abs() > own.1.estimate().uncertainty);
    let chart = |title, x_name, xs: Vec<f64>| {
        let empty =
            Lines::new(title).x_axis(x_name, Scale::Log).y_axis("relative error", Scale::Log);
        all.iter().take(MOST_CURVES).fold(empty, |chart, (names, own)| {
            let found = own.estimate();
            let errors = shares(own).map(|share| (share - 1.0).abs());
            let name = format!("{names}: {}, order {:.2}", found.convergence, found.order);
            chart.series(Series::new(name, xs.iter().copied().zip(errors)))
        })
    };
    let seconds = study.steps().iter().scan(0.0, |total, step| {
        *total += step.seconds;
        Some(*total)
    });
    let charts = [
        chart("Against cells", "cells", cells(study)),
        chart("Against time", "seconds since the start", seconds.collect()),
    ];
    let note = match all.len() {
        0 => "no quantity has an error that can be measured",
        _ => "measured from the extrapolated values",
    };
    Panels::new("The error of each grid", charts).subtitle(note)
}

/// The first few quantities on the last grids, and their limits as they were known after each.
pub fn values(study: &Study) -> Panels {
    let mut all: Vec<_> = distinct(study).into_iter().map(|own| own.1).collect();
    if all.is_empty() {
        all.extend(study.quantities().iter().filter(|own| own.estimate().value != 0.0));
    }
    let (cells, first) = (cells(study), study.steps().len().saturating_sub(LAST_GRIDS));
    let chart = |own: &&Quantity| {
        let grids = cells.iter().copied().zip(own.values.iter().copied()).skip(first);
        let known = cells
            .iter()
            .zip(&own.estimates)
            .skip(first)
            .filter(|one| one.1.uncertainty < LONGEST_BAR * own.estimate().uncertainty);
        let bars = known
            .clone()
            .map(|(_, one)| (one.value - one.uncertainty, one.value + one.uncertainty));
        let limits = Series::new(
            "extrapolated, with its uncertainty",
            known.map(|(&x, one)| (x, one.value)),
        );
        Lines::new(format!("{} = {}", own.name, with_uncertainty(own.estimate()).replace('-', "−")))
            .x_axis("cells", Scale::Log)
            .y_axis(&own.name, Scale::Linear)
            .zoomed()
            .series(limits.spread(bars).styled_as(1))
            .series(Series::new("on the grid", grids).styled_as(0))
    };
    Panels::new("Convergence with the grid", all.iter().take(MOST_PANELS).map(chart))
}
