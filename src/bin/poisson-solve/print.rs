//! Writing to the terminal.

use std::fmt::{Display, Write as _};
use std::io::{ErrorKind, Write};

use poisson_solve::{Error, Result};
use serde::Serialize;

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

pub fn error(error: &Error) {
    let _ = writeln!(std::io::stderr(), "error: {error}");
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
