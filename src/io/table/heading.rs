//! Tells titles and headers from rows of data, so that no row is dropped unnoticed.

use super::Line;
use super::dialect::Dialect;
use crate::Result;
use crate::error::refuse;
use crate::io::text::{number, quoted};

const SPREADSHEET_ERRORS: [&str; 7] =
    ["#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NUM!", "#NAME?", "#NULL!"];
const MISSING_VALUES: [&str; 7] = ["NA", "N/A", "null", "none", "missing", "true", "false"];

/// Such a line looks like a comment, but is a row.
pub(super) fn starts_with_spreadsheet_error(text: &[u8]) -> bool {
    SPREADSHEET_ERRORS.iter().any(|error| text.starts_with(error.as_bytes()))
}

/// Whether `cell` is a number, or stands where one was meant.
fn looks_like_data(cell: &[u8]) -> bool {
    let text = String::from_utf8_lossy(cell);
    let before_letters = text.split(char::is_alphabetic).next().unwrap_or_default();
    number(cell).is_some()
        || before_letters.contains(char::is_numeric)
        || starts_with_spreadsheet_error(cell)
        || MISSING_VALUES.iter().any(|word| cell.eq_ignore_ascii_case(word.as_bytes()))
}

/// Refuses a line above the first row of `width` numbers, unless it is plainly not data.
pub(super) fn check((at, line): Line, dialect: Dialect, width: usize) -> Result<()> {
    let cells = || dialect.cells(line);
    let (Some(first), is_as_wide) = (cells().next(), cells().count() == width) else {
        return Ok(());
    };
    if first.is_empty() && is_as_wide {
        refuse!(
            "line {at}, column 1: the cell is empty; give it a value, or if row labels follow, save the table without them"
        );
    }
    // A title starts with a word, and holds too few numbers to be a row.
    let numbers = cells().filter(|cell| looks_like_data(cell)).count();
    let is_title = !is_as_wide && !first.is_empty() && !looks_like_data(first) && numbers < width;
    if numbers > 0 && !is_title {
        return refuse_row((at, line), dialect);
    }
    Ok(())
}

/// Refuses the header `0,1,2` that pandas writes above columns without names.
pub(super) fn check_first_row(first: Line, second: Option<Line>, dialect: Dialect) -> Result<()> {
    let cells = || dialect.cells(first.1);
    let counts_up = cells().enumerate().all(|(at, cell)| cell == at.to_string().as_bytes());
    let has_point = |line: Line| dialect.cells(line.1).all(|cell| cell.contains(&b'.'));
    if counts_up && cells().count() > 1 && second.is_some_and(has_point) {
        refuse!(
            "line {} may number the columns or be data; remove it, or write its first cell as 0.0",
            first.0
        );
    }
    Ok(())
}

pub(super) fn refuse_table_without_numbers<'a, T>(
    lines: impl Iterator<Item = Line<'a>>,
) -> Result<T> {
    for line in lines {
        let has_data = |dialect: &Dialect| dialect.cells(line.1).any(looks_like_data);
        if let Some(dialect) = Dialect::candidates(line.1).find(has_data) {
            return refuse_row(line, dialect);
        }
    }
    refuse!("there is no row of numbers; separate them by commas, semicolons, tabs or spaces")
}

fn refuse_row<T>((at, line): Line, dialect: Dialect) -> Result<T> {
    let fault = dialect.cells(line).enumerate().find(|(_, cell)| number(cell).is_none());
    let (column, cell) = fault.unwrap_or((0, line));
    refuse!("line {at}, column {}: {} {}", column + 1, quoted(cell), dialect.fault(cell))
}
