//! Tells titles, headers and labels from data, so that neither passes for the other.

use ndarray::{ArrayView1, ArrayView2};

use super::Line;
use super::dialect::Dialect;
use crate::Result;
use crate::error::refuse;
use crate::io::text::{number, quoted, words};

const SPREADSHEET_ERRORS: [&str; 7] =
    ["#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NUM!", "#NAME?", "#NULL!"];
const MISSING_VALUES: [&str; 7] = ["NA", "N/A", "null", "none", "missing", "true", "false"];

/// Such a line looks like a comment, but is a row.
pub(super) fn starts_with_spreadsheet_error(text: &[u8]) -> bool {
    SPREADSHEET_ERRORS.iter().any(|error| text.starts_with(error.as_bytes()))
}

/// Whether `cell` is a number, or stands where one was meant.
pub(super) fn looks_like_data(cell: &[u8]) -> bool {
    let text = String::from_utf8_lossy(cell);
    let before_letters = text.split(char::is_alphabetic).next().unwrap_or_default();
    number(cell).is_some()
        || before_letters.contains(char::is_numeric)
        || starts_with_spreadsheet_error(cell)
        || MISSING_VALUES.iter().any(|word| cell.eq_ignore_ascii_case(word.as_bytes()))
}

/// Refuses a line above the first row of `width` numbers, unless it is plainly not data.
pub(super) fn check((at, line): Line, dialect: Dialect, width: usize) -> Result<()> {
    let cells = dialect.cells(line);
    let cells = || cells.iter();
    if words(line).next().is_some_and(|word| word.eq_ignore_ascii_case(b"ncols")) {
        refuse!("line {at}: this is an Esri grid, whose rows run from the top; save it as GeoTIFF");
    }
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

/// Refuses rows that end in empty cells under a `header` that names them.
pub(super) fn check_last_column(header: Line, first: Line, dialect: Dialect) -> Result<()> {
    let [named, width] = [header, first].map(|line| dialect.cells(line.1).len());
    if named > width && named <= dialect.cells_with_empty(first.1) {
        refuse!(
            "line {}, column {}: the cell is empty, but line {} names that column; fill it or remove it",
            first.0,
            width + 1,
            header.0
        );
    }
    Ok(())
}

/// Refuses a `0,1,2` above the columns or before the rows, where nothing shows it to be labels.
/// Where the next row or column counts up as well, both are a ramp in the data.
pub(super) fn check_numbering(
    table: ArrayView2<f64>,
    first: Line,
    dialect: Dialect,
    has_header: bool,
) -> Result<()> {
    let is_plain = |cell: &[u8]| cell.iter().all(u8::is_ascii_digit);
    let counts_up =
        |line: ArrayView1<f64>| line.windows(2).into_iter().all(|at| at[1] == at[0].round() + 1.0);
    let is_numbered = |table: ArrayView2<f64>| counts_up(table.row(0)) && !counts_up(table.row(1));
    let ((at, line), (height, width)) = (first, table.dim());
    if height.min(width) == 1 || !is_plain(dialect.cells(line).first()) {
        return Ok(());
    }
    let corner = table[[0, 0]];
    if corner == 0.0 && is_numbered(table) && dialect.cells(line).iter().all(is_plain) {
        refuse!(
            "line {at} may number the columns or be data; remove it, or write its first cell as 0.0"
        );
    }
    if corner <= 1.0 && (height > 2 || has_header) && is_numbered(table.t()) {
        refuse!(
            "from line {at} on, column 1 may number the rows or be data; save the table without row \
             labels, or write its first cell as {corner:.1}"
        );
    }
    Ok(())
}

pub(super) fn refuse_table_without_numbers<'a, T>(
    lines: impl Iterator<Item = Line<'a>>,
) -> Result<T> {
    for line in lines {
        let has_data = |dialect: &Dialect| dialect.cells(line.1).iter().any(looks_like_data);
        if let Some(dialect) = Dialect::candidates(line.1).find(has_data) {
            return refuse_row(line, dialect);
        }
    }
    refuse!("there is no row of numbers; separate them by commas, semicolons, tabs or spaces")
}

fn refuse_row<T>((at, line): Line, dialect: Dialect) -> Result<T> {
    let cells = dialect.cells(line);
    let fault = cells.iter().enumerate().find(|(_, cell)| number(cell).is_none());
    let (column, cell) = fault.unwrap_or((0, line));
    refuse!("line {at}, column {}: {} {}", column + 1, quoted(cell), dialect.fault(cell))
}
