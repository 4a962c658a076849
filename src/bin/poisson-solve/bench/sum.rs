//! `bench sum`: time and error of the ways to add many terms.

use clap::Args;
use poisson_solve::plot::{Figure, Lines, Panels, Scale, Series};
use poisson_solve::{Result, kernel};
use serde::Serialize;
use serde_json::json;

use super::harness::{Harness, Settings};
use super::row::{self, groups, nanoseconds_each, timed_series};
use super::summands::{ONE, Summands};
use crate::args::Common;
use crate::print::{columns, duration};

const PAIRWISE_LEAF: usize = 128;

#[derive(Args)]
pub struct Arguments {
    /// The numbers of values
    #[arg(long, value_name = "LIST", value_delimiter = ',', value_parser = length)]
    #[arg(default_value = "1e2,1e3,1e4,1e5,1e6,1e7,1e8")]
    sizes: Vec<usize>,
    #[command(flatten)]
    settings: Settings,
}

fn length(text: &str) -> Result<usize, &'static str> {
    let value =
        text.trim().parse().ok().filter(|value: &f64| *value >= 1.0 && value.fract() == 0.0);
    value.map(|value| value as usize).ok_or("write a whole number of at least 1, as in 500 or 1e6")
}

type Row = row::Row<Details>;
type Reduction = fn(&[f64], &[f64]) -> f64;

#[derive(Serialize)]
struct Details {
    operation: &'static str,
    /// The integer sum has none.
    relative_error: Option<f64>,
}

struct Operation {
    name: &'static str,
    title: &'static str,
    exact_term: fn(i128, i128) -> i128,
    in_order: Reduction,
    ours: Reduction,
}

const OPERATIONS: [Operation; 3] = [
    Operation {
        name: "sum",
        title: "Sum",
        exact_term: |x, _| x * ONE,
        in_order: |x, _| x.iter().sum(),
        ours: |x, _| kernel::sum(x),
    },
    Operation {
        name: "dot",
        title: "Dot product",
        exact_term: |x, y| x * y,
        in_order: |x, y| x.iter().zip(y).map(|(x, y)| x * y).sum(),
        ours: kernel::dot,
    },
    Operation {
        name: "squared-differences",
        title: "Sum of squared differences",
        exact_term: |x, y| (x - y) * (x - y),
        in_order: |x, y| x.iter().zip(y).map(|(x, y)| (x - y) * (x - y)).sum(),
        ours: kernel::sum_squared_differences,
    },
];

pub fn run(arguments: &Arguments, common: &Common) -> Result<()> {
    let mut harness = Harness::new(&arguments.settings, common)?;
    let mut rows = Vec::new();
    for (step, &size) in arguments.sizes.iter().enumerate() {
        let what = format!("{size} values");
        harness.announce(step, arguments.sizes.len(), &what);
        let Some(summands) = harness.if_it_fits(&what, Summands::new(size))? else { continue };
        rows.push(yardstick(&harness, &summands.x)?);
        for operation in &OPERATIONS {
            rows.extend(measure(&harness, operation, &summands)?);
        }
    }
    let panels = OPERATIONS.each_ref().map(|own| figure(own, &rows).subtitle(harness.machine()));
    let figures: Vec<(&str, &dyn Figure)> =
        OPERATIONS.iter().zip(&panels).map(|(own, panels)| (own.name, panels as _)).collect();
    harness.finish(json!({"rows": rows}), &table(&rows), &figures)
}

/// The same bytes added as integers, which the compiler is free to reorder.
fn yardstick(harness: &Harness, x: &[f64]) -> Result<Row> {
    let integers: &[i64] = bytemuck::cast_slice(x);
    let seconds = harness.time(1, || integers.iter().copied().fold(0, i64::wrapping_add))?;
    let details = Details { operation: "sum", relative_error: None };
    Ok(Row { method: "i64", threads: 1, size: x.len(), seconds, details })
}

fn measure(harness: &Harness, operation: &Operation, summands: &Summands) -> Result<Vec<Row>> {
    let (x, y, exact) = (&*summands.x, &*summands.y, summands.exact(operation.exact_term));
    let timed = |method, threads, add: &(dyn Fn() -> f64 + Sync)| {
        let relative_error = Some(exact.relative_error(add()));
        let details = Details { operation: operation.name, relative_error };
        Ok(Row { method, threads, size: x.len(), seconds: harness.time(threads, add)?, details })
    };
    let mut rows = vec![
        timed("in order", 1, &|| (operation.in_order)(x, y)),
        timed("pairwise", 1, &|| pairwise(x, y, operation.in_order)),
    ];
    for threads in harness.one_and_all() {
        rows.push(timed("poisson-solve", threads, &|| (operation.ours)(x, y)));
    }
    rows.into_iter().collect()
}

fn pairwise(x: &[f64], y: &[f64], leaf: Reduction) -> f64 {
    if x.len() <= PAIRWISE_LEAF {
        return leaf(x, y);
    }
    let half = x.len().div_ceil(PAIRWISE_LEAF) / 2 * PAIRWISE_LEAF;
    pairwise(&x[..half], &y[..half], leaf) + pairwise(&x[half..], &y[half..], leaf)
}

fn table(rows: &[Row]) -> String {
    let line = |row: &Row| {
        [
            row.details.operation.into(),
            row.label(),
            row.size.to_string(),
            duration(row.seconds.median),
            row.seconds.spread(),
            format!("{:.3}", nanoseconds_each(row, row.seconds.median)),
            row.details.relative_error.map_or(String::new(), |error| format!("{error:.1e}")),
        ]
    };
    let headings = ["operation", "method", "values", "time", "spread", "ns/value", "error"];
    columns(headings, 2, rows.iter().map(line))
}

fn figure(operation: &Operation, rows: &[Row]) -> Panels {
    let chart =
        |title, y_name| Lines::new(title).x_axis("values", Scale::Log).y_axis(y_name, Scale::Log);
    let mut time = chart("Time", "nanoseconds per value");
    let mut error = chart("Error, the same on any number of threads", "relative error");
    let own = rows.iter().filter(|row| row.details.operation == operation.name);
    for (label, rows) in groups(own, Row::label) {
        time = time.series(timed_series(&label, &rows, nanoseconds_each));
        let serial = rows.iter().filter(|row| row.threads == 1);
        let errors = serial.filter_map(|row| Some((row.size as f64, row.details.relative_error?)));
        error = error.series(Series::new(label, errors));
    }
    let title = format!("{} of random values between 0 and 1", operation.title);
    Panels::new(title, [time, error.reference("one rounding", f64::EPSILON / 2.0)])
}
