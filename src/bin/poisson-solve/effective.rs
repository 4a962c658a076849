//! The `effective` command.

use std::ops::RangeInclusive;
use std::path::PathBuf;
use std::time::Instant;

use clap::Args;
use poisson_solve::io::read_field;
use poisson_solve::poisson::{Effective, assign_phases, effective};
use poisson_solve::{Axis, Error, Grid, Report, Result, Status};
use serde_json::{Map, Value, json};

use crate::args::{Common, Domain, Method};
use crate::job::{Extent, describe_grid, grid_of};
use crate::print::{self, Lines, Table, count, duration, number};
use crate::progress::Bar;

#[derive(Args)]
pub struct Arguments {
    /// The conductivity of each cell, or with --phase its label: .npy, .npz, text table, .png,
    /// .tif, or a raw volume as in rock.raw:256x256x128:u8
    file: PathBuf,
    /// The conductivity of the cells with this label, or with one from FIRST to LAST, where 0 is
    /// solid; repeatable, and a later one overrides
    #[arg(long, value_name = "LABEL=K|FIRST:LAST=K", allow_hyphen_values = true, value_parser = phase)]
    phase: Vec<(RangeInclusive<f64>, f64)>,
    /// The direction of the unit drop
    #[arg(long, default_value = "all", value_parser = ["x", "y", "z", "all"])]
    axis: String,
    /// The box [default: from the voxel size that the file states, or else cubic cells]
    #[arg(long, value_name = "X0:X1,Y0:Y1[,Z0:Z1]", allow_hyphen_values = true)]
    domain: Option<Domain>,
    #[command(flatten)]
    method: Method,
}

fn phase(text: &str) -> Result<(RangeInclusive<f64>, f64), &'static str> {
    let number = |text: &str| text.trim().parse::<f64>().ok().filter(|value| !value.is_nan());
    let numbers = text.split_once('=').and_then(|(labels, k)| {
        let (first, last) = labels.split_once(':').unwrap_or((labels, labels));
        Some((number(first)?..=number(last)?, number(k)?))
    });
    match numbers {
        None => Err("write LABEL=K or FIRST:LAST=K with numbers, as in 255=1 or 90:255=4"),
        Some((labels, _)) if labels.is_empty() => Err("write the lower label first"),
        Some((_, k)) if !(0.0..f64::INFINITY).contains(&k) => {
            Err("K must be zero or a positive number")
        }
        Some(phase) => Ok(phase),
    }
}

pub fn run(arguments: &Arguments, common: &Common) -> Result<()> {
    let (began, in_file) = (Instant::now(), |error: Error| error.in_file(&arguments.file));
    let (file, mut extent) = (read_field(&arguments.file)?, Extent::default());
    extent.note(&file, &arguments.file);
    let mut k = file.values;
    let (grid, notes) =
        extent.place(grid_of(k.shape(), &arguments.file)?, arguments.domain.as_ref())?;
    let input: Lines = [("grid", describe_grid(&grid))].into_iter().chain(notes).collect();
    grid.check().map_err(in_file)?;
    if !arguments.phase.is_empty() {
        let labels = k.as_slice_mut().expect("arrays are read in standard layout");
        assign_phases(labels, &arguments.phase).map_err(|label| {
            in_file(Error::Invalid(format!(
                "some cells have the label {label}; add --phase {label}=K, or a range such as --phase 0:127=K"
            )))
        })?;
    }
    let axes: Vec<Axis> = grid
        .axes()
        .iter()
        .copied()
        .filter(|axis| ["all", &axis.to_string()].contains(&&*arguments.axis))
        .collect();
    if axes.is_empty() {
        return Err(in_file(Error::Invalid(format!(
            "the {grid} field is 2D, so it has no z axis; use --axis x or y"
        ))));
    }

    let (options, mut bar) = (arguments.method.options(), Bar::new(began, true));
    let along = |&axis: &Axis| {
        Ok((
            axis,
            effective(&grid, &k, axis, options, bar.watcher(options.tolerance.rtol))
                .map_err(in_file)?,
        ))
    };
    let results = axes.iter().map(along).collect::<Result<Vec<_>>>()?;
    drop(bar);
    let worst = results.iter().filter_map(|(_, result)| result.report).reduce(Report::worst);
    let (status, seconds) =
        (worst.map_or(Status::Converged, |report| report.status), began.elapsed().as_secs_f64());
    match common.json {
        true => print::json(&as_json(&grid, &input, &results, status, seconds))?,
        false => as_table(&input, &results, seconds).print()?,
    }
    worst.map_or(Ok(()), |report| report.solved().map(drop))
}

fn is_solved(result: &Effective) -> bool {
    result.report.is_none_or(|report| report.status.is_solved())
}

fn as_json(
    grid: &Grid,
    input: &Lines,
    results: &[(Axis, Effective)],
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
        all["tortuosity"] = by_axis(|result| result.tortuosity.into());
    }
    all
}

fn as_table(input: &Lines, results: &[(Axis, Effective)], seconds: f64) -> Table {
    let (mut table, porosity) = (Table::default(), results[0].1.porosity);
    input.iter().for_each(|(label, text)| table.row(label, text));
    if porosity < 1.0 {
        table.row("porosity", number(porosity));
    }
    for (axis, result) in results {
        let tortuosity = if porosity < 1.0 {
            format!(", tortuosity {}", number(result.tortuosity))
        } else {
            String::new()
        };
        let text = match result.report {
            None => "conductivity 0: no path joins the two walls".into(),
            Some(report) if !is_solved(result) => format!("not solved: {}", report.status),
            Some(report) => format!(
                "conductivity {}{tortuosity} ({})",
                number(result.conductivity),
                count(report.iterations, "iteration")
            ),
        };
        table.row(&format!("along {axis}"), text);
    }
    table.row("time", duration(seconds));
    table
}
