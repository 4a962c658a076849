//! How a table separates its cells and writes its numbers.

use memchr::{memchr, memchr_iter, memchr2};

use crate::io::text::{number, replaced};

/// In the order in which they are tried. The space stands for any run of spaces and tabs.
const SEPARATORS: [u8; 4] = [b';', b'\t', b',', b' '];

#[derive(Clone, Copy)]
pub(super) struct Dialect {
    separator: u8,
    has_decimal_comma: bool,
}

impl Dialect {
    /// The dialect in which `line` is a row of numbers, if there is one.
    pub fn of(line: &[u8]) -> Option<Self> {
        Self::candidates(line).find(|dialect| {
            let is_number = |cell| number(cell).or_else(|| dialect.with_comma(cell)).is_some();
            !is_empty(line) && dialect.cells(line).all(is_number)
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
        let has_decimal_comma = self.separator != b','
            && (lines
                .filter(|line| memchr(b',', line).is_some())
                .flat_map(|line| self.cells(line)))
            .any(|cell| self.with_comma(cell).is_some() && !may_group_thousands(cell));
        Self { has_decimal_comma, ..self }
    }

    /// The cells without their padding and quotes, up to the last that is not empty.
    pub fn cells(self, line: &[u8]) -> impl Iterator<Item = &[u8]> {
        let is_filler = |&byte: &u8| byte == self.separator || byte.is_ascii_whitespace();
        let len = line.iter().rposition(|byte| !is_filler(byte)).map_or(0, |last| last + 1);
        let (mut rest, is_spaced) = (&line[..len], self.separator == b' ');
        std::iter::from_fn(move || {
            let end = if is_spaced {
                rest = rest.trim_ascii_start();
                memchr2(b' ', b'\t', rest)
            } else {
                memchr(self.separator, rest)
            };
            let cell = rest.get(..end.unwrap_or(rest.len())).filter(|_| !rest.is_empty())?;
            rest = rest.get(cell.len() + 1..).unwrap_or_default();
            Some(match cell.trim_ascii() {
                [b'"', inner @ .., b'"'] => inner.trim_ascii(),
                cell => cell,
            })
        })
    }

    /// The number of cells, with any empty ones at the end.
    pub fn cells_with_empty(self, line: &[u8]) -> usize {
        match self.separator {
            b' ' => self.cells(line).count(),
            separator => 1 + memchr_iter(separator, line).count(),
        }
    }

    pub fn number(self, cell: &[u8]) -> Option<f64> {
        match self.has_decimal_comma {
            true if cell.contains(&b'.') => None,
            true => self.with_comma(cell).or_else(|| number(cell)),
            false => number(cell),
        }
    }

    /// Why `cell` is not a number, and what to do about it.
    pub fn fault(self, cell: &[u8]) -> &'static str {
        if cell.is_empty() {
            "is an empty cell; give it a value"
        } else if number(cell).is_some() {
            "has a point where other cells have a decimal comma; use one mark, and group no digits"
        } else if self.with_comma(cell).is_some() {
            "may have a decimal comma or group thousands; use a decimal point, and group no digits"
        } else {
            "is not a number; correct it, or start the line with # if it is not data"
        }
    }

    /// The value of a `cell` that has a decimal comma.
    fn with_comma(self, cell: &[u8]) -> Option<f64> {
        let at = memchr(b',', cell).filter(|&at| at > 0 && self.separator != b',')?;
        cell.get(at + 1).filter(|next| next.is_ascii_digit())?;
        number(&replaced(cell, at, b'.'))
    }
}

/// Whether `line` holds nothing but separators.
pub(super) fn is_empty(line: &[u8]) -> bool {
    line.iter().all(|byte| SEPARATORS.contains(byte) || byte.is_ascii_whitespace() || *byte == b'"')
}

fn may_group_thousands(cell: &[u8]) -> bool {
    let digits = if let [b'-' | b'+', digits @ ..] = cell { digits } else { cell };
    matches!(digits, [b'1'..=b'9', .., b',', _, b'0'..=b'9', _] if digits.len() <= 7)
}
