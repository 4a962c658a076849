//! A header that names the one column to read. The table's other columns may hold text or gaps.

use super::Line;
use super::dialect::{Dialect, is_empty};
use super::heading::looks_like_data;
use super::long::axis_of;

pub(super) struct Header<'a> {
    /// The first row of data under it.
    pub first: Line<'a>,
    pub dialect: Dialect,
    pub names: Vec<String>,
    /// Whether each column is the chosen one or a coordinate.
    pub needed: Vec<bool>,
}

impl<'a> Header<'a> {
    /// The first of `lines` that has this name, and as many cells as the data under it.
    pub fn naming<I>(column: &str, lines: impl Fn() -> I) -> Option<Self>
    where
        I: Iterator<Item = Line<'a>>,
    {
        let mut above_numbers = lines().take_while(|line| Dialect::of(line.1).is_none());
        above_numbers.find_map(|(at, line)| {
            let below = || lines().filter(move |other| other.0 > at && !is_empty(other.1));
            Dialect::candidates(line).find_map(|dialect| Self::of(line, dialect, column, below()))
        })
    }

    fn of(
        line: &[u8],
        dialect: Dialect,
        column: &str,
        mut below: impl Iterator<Item = Line<'a>>,
    ) -> Option<Self> {
        let texts = |line: &[u8]| -> Vec<String> {
            dialect.cells(line).iter().map(|cell| String::from_utf8_lossy(cell).into()).collect()
        };
        let names = texts(line);
        let (chosen, mut first) = (position(&names, column)?, below.next()?);
        let next = texts(first.1);
        if !next.iter().any(|cell| looks_like_data(cell.as_bytes())) {
            if position(&next, column).is_some() {
                // That is the header, and this a title.
                return None;
            }
            if next.get(chosen).is_some_and(|unit| !unit.is_empty()) {
                first = below.next()?;
            }
        }
        let is_needed = |at: usize| at == chosen || axis_of(&names[at]).is_some();
        let needed = (0..names.len()).map(is_needed).collect();
        dialect.may_have(names.len(), first.1).then_some(Self { first, dialect, names, needed })
    }
}

/// The column of this name, or else the only one that differs from it in letter case.
pub(super) fn position(names: &[String], wanted: &str) -> Option<usize> {
    let mut alike = (0..names.len()).filter(|&at| names[at].eq_ignore_ascii_case(wanted));
    let exact = names.iter().position(|name| name == wanted);
    exact.or_else(|| alike.next().filter(|_| alike.next().is_none()))
}
