//! What `effective` found, for programs and for people.

use ndarray::ArrayView1;
use poisson_solve::poisson::{Effective, Homogenised};
use poisson_solve::{Grid, Status};
use serde_json::{Map, Value, json};

use crate::print::{self, Lines, Table, count, duration, number};

fn is_solved(result: &Effective) -> bool {
    result.report.is_none_or(|report| report.status.is_solved())
}

pub fn as_json(
    grid: &Grid,
    input: &Lines,
    Homogenised { along: results, tensor, .. }: &Homogenised,
    status: Status,
    seconds: f64,
) -> Value {
    let by_axis = |figure: fn(&Effective) -> Value| -> Value {
        let solved =
            |result: &Effective| if is_solved(result) { figure(result) } else { Value::Null };
        results
            .iter()
            .map(|(axis, result)| (axis.to_string(), solved(result)))
            .collect::<Map<_, _>>()
            .into()
    };
    let mut all = json!({
        "status": status.to_string(),
        "grid": grid.to_string(),
        "input": print::lines(input),
        "conductivity": by_axis(|result| result.conductivity.into()),
        "iterations": by_axis(|result| result.report.map_or(0, |report| report.iterations).into()),
        "error_estimate": by_axis(|result| result.report.map_or(0.0, |report| report.error_estimate).into()),
        "seconds": {"total": seconds},
    });
    if results[0].1.porosity < 1.0 {
        all["porosity"] = results[0].1.porosity.into();
        all["percolating_porosity"] = by_axis(|result| result.percolating_porosity.into());
        all["tortuosity"] = by_axis(|result| result.tortuosity.into());
    }
    if let Some(tensor) = tensor.as_ref().filter(|_| status.is_solved()) {
        all["tensor"] = tensor.outer_iter().map(|row| row.to_vec()).collect();
    }
    all
}

pub fn as_table(
    input: &Lines,
    Homogenised { along: results, tensor, .. }: &Homogenised,
    status: Status,
    seconds: f64,
) -> Table {
    let (mut table, porosity) = (Table::default(), results[0].1.porosity);
    input.iter().for_each(|(label, text)| table.row(label, text));
    if porosity < 1.0 {
        table.row("porosity", number(porosity));
    }
    for (axis, result) in results {
        let tortuosity = if porosity < 1.0 {
            let [tortuosity, open] = [result.tortuosity, result.percolating_porosity].map(number);
            format!(", tortuosity {tortuosity}, percolating porosity {open}")
        } else {
            String::new()
        };
        let text = match result.report {
            Some(report) if !is_solved(result) => format!("not solved: {}", report.status),
            Some(report) if result.percolating_porosity > 0.0 => format!(
                "conductivity {}{tortuosity} ({})",
                number(result.conductivity),
                count(report.iterations, "iteration")
            ),
            _ if tensor.is_some() => "conductivity 0: no path goes on from period to period".into(),
            _ => "conductivity 0: no path joins the two walls".into(),
        };
        table.row(&format!("along {axis}"), text);
    }
    if let Some(tensor) = tensor.as_ref().filter(|_| status.is_solved()) {
        let row = |row: ArrayView1<f64>| row.iter().map(|&entry| number(entry)).collect::<Vec<_>>();
        let rows = print::aligned(&tensor.outer_iter().map(row).collect::<Vec<_>>(), 0);
        for ((axis, _), row) in results.iter().zip(rows.lines()) {
            table.row(&format!("tensor, row {axis}"), row);
        }
    }
    table.row("time", duration(seconds));
    table
}
