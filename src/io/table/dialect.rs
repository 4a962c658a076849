//! How a table separates its cells and writes its numbers.

use memchr::{memchr, memchr_iter};

use super::cells::{Cells, SEPARATORS};
use crate::io::text::{number, replaced};

#[derive(Clone, Copy, PartialEq)]
pub(super) struct Dialect {
    separator: u8,
    has_decimal_comma: bool,
}

impl Dialect {
    /// The dialect in which `line` is a row of numbers, if there is one.
    pub fn of(line: &[u8]) -> Option<Self> {
        Self::candidates(line).find(|dialect| {
            let cells = dialect.cells(line);
            !cells.first().is_empty() && cells.iter().all(|cell| dialect.may_be_number(cell))
        })
    }

    /// The dialects whose separator is in `line`. The last is always that of spaces.
    pub fn candidates(line: &[u8]) -> impl Iterator<Item = Self> {
        let is_used = |separator: &u8| *separator == b' ' || line.trim_ascii().contains(separator);
        SEPARATORS
            .into_iter()
            .filter(is_used)
            .map(|separator| Self { separator, has_decimal_comma: false })
    }

    /// Takes the comma as the decimal mark if it is in a cell where it cannot group thousands.
    pub fn with_decimal_mark_of<'a>(self, lines: impl Iterator<Item = &'a [u8]>) -> Self {
        let is_decimal = |cell: &[u8]| with_comma(cell).is_some() && !may_group_thousands(cell);
        let has_decimal_comma = lines
            .filter(|line| memchr(b',', line).is_some())
            .any(|line| self.cells(line).iter().any(is_decimal));
        Self { has_decimal_comma, ..self }
    }

    pub fn cells(self, line: &[u8]) -> Cells<'_> {
        Cells::of(line, self.separator)
    }

    pub fn plain_cells(self, line: &[u8]) -> Cells<'_> {
        Cells::plain(line, self.separator)
    }

    /// The number of cells, with any empty ones at the end.
    pub fn cells_with_empty(self, line: &[u8]) -> usize {
        match self.separator {
            b' ' => self.cells(line).len(),
            separator => 1 + memchr_iter(separator, line).count(),
        }
    }

    /// Whether `line` has `width` cells, of which the last few may be empty.
    pub fn may_have(self, width: usize, line: &[u8]) -> bool {
        (self.cells(line).len()..=self.cells_with_empty(line)).contains(&width)
    }

    /// Whether `cell` is a number with either decimal mark.
    pub fn may_be_number(self, cell: &[u8]) -> bool {
        number(cell).or_else(|| with_comma(cell)).is_some()
    }

    pub fn number(self, cell: &[u8]) -> Option<f64> {
        match self.has_decimal_comma {
            true if cell.contains(&b'.') => None,
            true => with_comma(cell).or_else(|| number(cell)),
            false => number(cell),
        }
    }

    /// Why `cell` is not a number, and what to do about it.
    pub fn fault(self, cell: &[u8]) -> &'static str {
        if cell.is_empty() {
            "is an empty cell; give it a value"
        } else if number(cell).is_some() {
            "has a point where other cells have a decimal comma; use one mark, and group no digits"
        } else if with_comma(cell).is_some() {
            "may have a decimal comma or group thousands; use a decimal point, and group no digits"
        } else {
            "is not a number; correct it, or start the line with # if it is not data"
        }
    }
}

/// The value of a `cell` that has a decimal comma.
fn with_comma(cell: &[u8]) -> Option<f64> {
    let at = memchr(b',', cell).filter(|&at| at > 0)?;
    cell.get(at + 1).filter(|next| next.is_ascii_digit())?;
    number(&replaced(cell, at, b'.'))
}

/// Whether `line` holds nothing but separators.
pub(super) fn is_empty(line: &[u8]) -> bool {
    line.iter().all(|byte| SEPARATORS.contains(byte) || byte.is_ascii_whitespace() || *byte == b'"')
}

fn may_group_thousands(cell: &[u8]) -> bool {
    let digits = if let [b'-' | b'+', digits @ ..] = cell { digits } else { cell };
    matches!(digits, [b'1'..=b'9', .., b',', _, b'0'..=b'9', _] if digits.len() <= 7)
}
