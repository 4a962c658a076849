//! What a study found, for programs and for people.

use std::fmt::Write;

use poisson_solve::Grid;
use poisson_solve::poisson::{Convergence, Estimate, Quantity, Step, Study};
use serde_json::{Map, Value, json};

use crate::print::{self, Lines, Table, columns, duration, number};

/// Past this, an uncertainty's leading zeros are too many to count.
const MOST_DECIMALS: usize = 9;

pub fn as_json(study: &Study, input: &Lines, seconds: f64) -> Value {
    let each = |figure: fn(&Step) -> Value| study.steps().iter().map(figure).collect::<Value>();
    let entry = |quantity: &Quantity| {
        let Estimate { value, uncertainty, order, convergence, .. } = quantity.estimate();
        let figures = json!({
            "values": quantity.values,
            "order": order,
            "value": value,
            "uncertainty": uncertainty,
            "convergence": convergence.to_string(),
        });
        (quantity.name.clone(), figures)
    };
    json!({
        "status": if study.completed().is_ok() { "completed" } else { "out-of-reach" },
        "grids": each(|step| json!(step.cells)),
        "quantities": study.quantities().iter().map(entry).collect::<Map<_, _>>(),
        "iterations": each(|step| json!(step.report.iterations)),
        "seconds": {"grids": each(|step| json!(step.seconds)), "total": seconds},
        "input": print::lines(input),
    })
}

pub fn as_text(study: &Study, input: &Lines, seconds: f64) -> String {
    let mut heading = Table::default();
    input.iter().for_each(|(label, text)| heading.row(label, text));
    heading.row("time", duration(seconds));
    // Nothing passes a sealed wall on any grid.
    let (zeros, shown): (Vec<_>, Vec<_>) =
        study.quantities().iter().partition(|own| own.values.iter().all(|&value| value == 0.0));
    let mut text = format!("{heading}\n{}\n", by_grid(study, &shown));
    let row = |quantity: &&Quantity| {
        let Estimate { order, convergence, .. } = quantity.estimate();
        let known = |value: f64, text| if value.is_finite() { text } else { "-".into() };
        let relative = quantity.relative_uncertainty();
        [
            quantity.name.clone(),
            with_uncertainty(quantity.estimate()),
            convergence.to_string(),
            known(order, format!("{order:.2}")),
            known(relative, format!("{relative:.1e}")),
        ]
    };
    let headings = ["quantity", "in the continuum", "convergence", "order", "relative"];
    text += &columns(headings, 3, shown.iter().map(row));
    let names =
        |all: Vec<&Quantity>| all.iter().map(|own| &*own.name).collect::<Vec<_>>().join(", ");
    let those =
        |kind| shown.iter().copied().filter(|own| own.estimate().convergence == kind).collect();
    let notes = [
        (zeros, "zero on every grid"),
        (
            those(Convergence::Erratic),
            "no steady order, so the uncertainty is from the worst of the changes",
        ),
        (those(Convergence::Unconfirmed), "the order is from three grids alone"),
        (those(Convergence::Diverging), "the changes do not shrink, so there may be no limit"),
    ];
    for (all, note) in notes.into_iter().filter(|own| !own.0.is_empty()) {
        let _ = writeln!(text, "{}: {note}", names(all));
    }
    text
}

/// A column for each grid.
fn by_grid(study: &Study, quantities: &[&Quantity]) -> String {
    let line = |label: &str, cell: fn(&Step) -> String| -> Vec<String> {
        [label.to_owned()].into_iter().chain(study.steps().iter().map(cell)).collect()
    };
    let values = |own: &&Quantity| {
        [own.name.clone()]
            .into_iter()
            .chain(own.values.iter().map(|&value| number(value)))
            .collect()
    };
    let mut lines = vec![line("cells", |step| Grid::new(&*step.cells).to_string())];
    lines.extend(quantities.iter().map(values));
    lines.push(line("iterations", |step| step.report.iterations.to_string()));
    lines.push(line("time", |step| duration(step.seconds)));
    print::aligned(&lines, 1)
}

/// `5.71920 ± 0.00013`: two digits of the uncertainty, rounded up, and the value to the same place.
pub fn with_uncertainty(Estimate { value, uncertainty, .. }: Estimate) -> String {
    if value.is_nan() {
        return "none, inside a solid".into();
    }
    if !uncertainty.is_normal() {
        return if uncertainty.is_finite() { number(value) } else { "unknown".into() };
    }
    let place = uncertainty.log10().floor() as i32 - 1;
    let leading = value.abs().max(uncertainty).log10().floor() as i32;
    let power = if (-4..7).contains(&leading) && place <= 0 { 0 } else { leading };
    let (unit, scale, decimals) =
        (10f64.powi(place), 10f64.powi(power), (power - place).max(0) as usize);
    let [value, uncertainty] =
        [(value / unit).round() + 0.0, (uncertainty / unit).ceil()].map(|own| own * (unit / scale));
    let digits = format!("{value:.decimals$}");
    let both = match decimals {
        ..=MOST_DECIMALS => format!("{digits} ± {uncertainty:.decimals$}"),
        _ => format!("{} ± {uncertainty:.1e}", digits.trim_end_matches('0').trim_end_matches('.')),
    };
    if power == 0 { both } else { format!("({both})e{power}") }
}
