//! Writing to the terminal.

use std::fmt::{Display, Write as _};
use std::io::{ErrorKind, Write};

use poisson_solve::frontend::{Fields, Value};
use poisson_solve::{Error, Krylov, Result};
use serde::Serialize;
use serde_json::json;

/// Writes to standard output. A reader that has gone, as `head` does, is no error.
pub fn text(text: &str) -> Result<()> {
    match std::io::stdout().lock().write_all(text.as_bytes()) {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => {
            Err(Error::from(error).in_file("standard output".as_ref()))
        }
        _ => Ok(()),
    }
}

pub fn json(report: &impl Serialize) -> Result<()> {
    text(&(serde_json::to_string(report).map_err(std::io::Error::from)? + "\n"))
}

/// A report's fields as a JSON object, in which NaN is `null`.
pub fn object(fields: Fields) -> serde_json::Value {
    let entry = |(key, value)| match value {
        Value::Text(text) => (key, json!(text)),
        Value::Count(count) => (key, json!(count)),
        Value::Number(number) => (key, json!(number)),
    };
    fields.into_iter().map(entry).collect()
}

/// Texts, each with its label.
pub type Lines = Vec<(&'static str, String)>;

/// Labelled lines as a JSON list.
pub fn lines(lines: &Lines) -> serde_json::Value {
    lines.iter().map(|(label, text)| format!("{label}: {text}")).collect()
}

/// Labelled lines.
#[derive(Default)]
pub struct Table(String);

impl Table {
    pub fn row(&mut self, label: &str, value: impl Display) {
        let _ = writeln!(self.0, "{label:<16}{value}");
    }

    pub fn print(&self) -> Result<()> {
        text(&self.0)
    }
}

impl Display for Table {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.write_str(&self.0)
    }
}

/// A table with a heading over each column.
///
/// Sets the first `text_columns` flush left, and the rest, which hold numbers, flush right.
pub fn columns<const N: usize>(
    headings: [&str; N],
    text_columns: usize,
    rows: impl IntoIterator<Item = [String; N]>,
) -> String {
    let lines: Vec<_> = [headings.map(String::from)].into_iter().chain(rows).collect();
    aligned(&lines, text_columns)
}

/// The same for `lines` of one length, of which the first holds the headings.
pub fn aligned<Line: AsRef<[String]>>(lines: &[Line], text_columns: usize) -> String {
    let width = |column: usize| {
        lines.iter().map(|line| line.as_ref()[column].chars().count()).fold(0, usize::max)
    };
    let widths: Vec<usize> = (0..lines[0].as_ref().len()).map(width).collect();
    let set = |line: &Line| {
        let cells =
            line.as_ref().iter().zip(&widths).enumerate().map(|(column, (cell, &width))| {
                if column < text_columns {
                    format!("{cell:<width$}")
                } else {
                    format!("{cell:>width$}")
                }
            });
        cells.collect::<Vec<_>>().join("  ").trim_end().to_owned() + "\n"
    };
    lines.iter().map(set).collect()
}

/// Seven significant digits, with an exponent only where that is shorter.
pub fn number(value: f64) -> String {
    let rounded: f64 = format!("{value:.6e}").parse().unwrap_or(value) + 0.0;
    if rounded == 0.0 || (1e-4..1e7).contains(&rounded.abs()) {
        rounded.to_string()
    } else {
        format!("{rounded:e}")
    }
}

/// Three significant digits, in the unit that suits.
pub fn duration(seconds: f64) -> String {
    let (scale, unit) = match seconds {
        ..0.9995e-6 => (1e9, "ns"),
        ..0.9995e-3 => (1e6, "µs"),
        ..0.9995 => (1e3, "ms"),
        _ => (1.0, "s"),
    };
    let value = seconds * scale;
    let decimals = usize::from(value < 99.95) + usize::from(value < 9.995);
    format!("{value:.decimals$} {unit}")
}

/// `1 row`, `2 rows`.
pub fn count(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// `CG`, `MINRES` or `GMRES`.
pub fn krylov_name(method: Krylov) -> String {
    method.to_string().to_uppercase()
}
