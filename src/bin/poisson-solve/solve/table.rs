//! The report of a run, for people.

use poisson_solve::frontend::Outcome;
use poisson_solve::kernel::instruction_set;
use poisson_solve::poisson::Flows;
use poisson_solve::{Precond, Status, Summary};

use super::record::Record;
use crate::print::{Table, count, duration, krylov_name, number};

pub fn of(record: &Record, is_verbose: bool) -> Table {
    let (mut table, Outcome { report, summary, .. }) = (Table::default(), &record.outcome);
    record.description.iter().for_each(|(label, text)| table.row(label, text));
    table.row(
        "system",
        format_args!(
            "{}, {}",
            count(record.unknowns, "unknown"),
            count(record.nonzeros, "non-zero")
        ),
    );
    let found = findings(summary, record.description[0].0 == "grid");
    if !found.is_empty() {
        table.row("found", found.join("; "));
    }
    let ranks =
        if record.ranks > 1 { format!("{} ranks of ", record.ranks) } else { String::new() };
    let threads = count(rayon::current_num_threads(), "thread");
    table.row(
        "method",
        format_args!(
            "{}, {} storage, {ranks}{threads}, {}",
            method(summary),
            summary.storage,
            instruction_set()
        ),
    );
    if is_verbose && !summary.levels.is_empty() {
        for (depth, level) in summary.levels.iter().enumerate() {
            let line = format!(
                "{:>10} unknowns {:>11} entries  {}",
                level.unknowns,
                level.entries,
                level.grid.as_deref().unwrap_or("")
            );
            table.row(&format!("  level {depth}"), line.trim_end());
        }
        table.row(
            "  complexity",
            format_args!("{:.2} (operator complexity)", summary.operator_complexity()),
        );
    }
    let several = if record.columns.is_empty() {
        String::new()
    } else {
        format!(", the worst of {} right-hand sides", record.columns.len())
    };
    let floor = match report.status {
        Status::RoundingFloor => "; f64 cannot reach the tolerance here",
        Status::IllConditioned => "; f64 can do no better, and the error may be large",
        _ => "",
    };
    table.row(
        "status",
        format_args!(
            "{} after {}{several}{floor}",
            report.status,
            count(report.iterations, "iteration")
        ),
    );
    let condition = match report.condition_estimate {
        unknown if unknown.is_nan() => String::new(),
        estimate => format!(", condition estimate {}", rough(estimate)),
    };
    table.row(
        "residual",
        format_args!("{:.2e} (true, relative){condition}", report.relative_residual),
    );
    let estimate = match report.error_estimate {
        unknown if unknown.is_nan() => "unknown".into(),
        estimate => format!("{estimate:.1e} of the solution's spread"),
    };
    table.row("error estimate", estimate);
    add_results(&mut table, record);
    let phases =
        record.seconds.phases().map(|(name, seconds)| format!("{name} {}", duration(seconds)));
    let phases = phases
        .into_iter()
        .zip(record.seconds.phases())
        .filter(|(_, phase)| phase.1 > 0.0)
        .map(|(text, _)| text);
    table.row(
        "time",
        format_args!(
            "{} = {}",
            duration(record.seconds.total),
            phases.collect::<Vec<_>>().join(" + ")
        ),
    );
    table
}

fn rough(value: f64) -> String {
    if value < 1000.0 { format!("{value:.2}") } else { format!("{value:.2e}") }
}

fn findings(summary: &Summary, is_grid: bool) -> Vec<String> {
    let direct = count(
        summary.fixed_rows,
        if is_grid { "fixed, solid or isolated cell" } else { "fixed row" },
    );
    let found = [
        summary.grid.as_ref().filter(|_| !is_grid).map(|grid| format!("a {grid} grid")),
        summary.is_negative.then(|| "a negative diagonal".into()),
        (summary.fixed_rows > 0).then_some(direct),
        (summary.unanchored_regions > 0).then(|| {
            format!("{}, with zero mean", count(summary.unanchored_regions, "floating component"))
        }),
        (summary.removed_source > 0.0).then(|| {
            format!("a net source of {}, which was removed", number(summary.removed_source))
        }),
    ];
    found.into_iter().flatten().collect()
}

fn method(summary: &Summary) -> String {
    let levels = format!("{} in {}", count(summary.levels.len(), "level"), summary.precision);
    let krylov = krylov_name(summary.method);
    match summary.precond {
        Precond::Mg => format!("{krylov} with geometric multigrid ({levels})"),
        Precond::Amg => format!("{krylov} with algebraic multigrid ({levels})"),
        Precond::Jacobi => format!("{krylov} with Jacobi"),
        Precond::Fft => format!("{krylov} with an exact solve by FFT"),
        Precond::Direct => format!("{krylov} with a sparse factor"),
        Precond::None => format!("plain {krylov}"),
        other => format!("{krylov} with {other}"),
    }
}

/// A sum that holds for the numbers as they are printed.
fn balance(flows: &Flows) -> String {
    let total = |sign: f64| flows.through.iter().map(|flow| (sign * flow.1).max(0.0)).sum();
    let terms = [
        ("inflow", 1.0, total(1.0)),
        (" - outflow", -1.0, total(-1.0)),
        (" + source", 1.0, flows.source),
        (" - absorbed", -1.0, flows.absorbed),
    ];
    let (mut text, mut sum, mut size) = (String::new(), 0.0, 0.0);
    for (name, sign, value) in &terms[..if flows.absorbed == 0.0 { 3 } else { 4 }] {
        let shown = number(*value);
        (sum, size) = (sum + sign * shown.parse().unwrap_or(*value), size + value.abs());
        text += &format!("{name} {shown}");
    }
    let sum = if sum.abs() < 1e-14 * size { 0.0 } else { sum };
    format!("{text} = {} ({:.1e} before rounding)", number(sum), flows.imbalance())
}

fn add_results(table: &mut Table, record: &Record) {
    let list = |pairs: &mut dyn Iterator<Item = String>| pairs.collect::<Vec<_>>().join(", ");
    if !record.solution.is_empty() {
        let is_zero = record.solution.iter().all(|figure| figure.1 == 0.0);
        let figures = list(
            &mut record.solution.iter().map(|(name, value)| format!("{name} {}", number(*value))),
        );
        table.row(
            "solution",
            if is_zero { "nothing drives the problem, so u is zero".into() } else { figures },
        );
    }
    if !record.error.is_empty() {
        table.row(
            "error",
            list(&mut record.error.iter().map(|(name, value)| format!("{name} {value:.3e}"))),
        );
    }
    if let Some(flows) = &record.flows {
        table.row(
            "flows in",
            list(&mut flows.through.iter().map(|(name, flow)| format!("{name} {}", number(*flow)))),
        );
        table.row("balance", balance(flows));
    }
    for (label, all) in [("peak flux", &record.peak_flux), ("floating", &record.floating)] {
        if !all.is_empty() {
            table.row(
                label,
                list(&mut all.iter().map(|(name, value)| format!("{name} {}", number(*value)))),
            );
        }
    }
    for all in record.conductances.iter() {
        for (name, row) in all.names.iter().zip(all.matrix.outer_iter()) {
            table.row(
                "conductances",
                format_args!("{name}: {}", list(&mut row.iter().map(|&entry| number(entry)))),
            );
        }
    }
    for (at, value) in &record.probes {
        let value = if value.is_nan() { "none, inside a solid".into() } else { number(*value) };
        table.row(
            "probe",
            format_args!(
                "u({}) = {value}",
                list(&mut at.iter().map(|&coordinate| number(coordinate)))
            ),
        );
    }
}
