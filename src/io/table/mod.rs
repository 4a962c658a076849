//! Tables of numbers as people, programs and spreadsheets save them.

mod dialect;
mod heading;

use std::fs::File;
use std::io::Write;

use ndarray::{ArrayD, ArrayView2};

use self::dialect::Dialect;
use super::text::{Piece, Pieces, push_number, quoted, words, write_items};
use super::{values_mut, zeros};
use crate::Result;
use crate::error::refuse;
use crate::kernel::blocks::{Blocks, WORTH_SHARING};
use crate::kernel::ensure_room;

/// Starts the comment by which a table holds more than two dimensions.
const SHAPE_LABEL: &str = "# array of shape";

/// A line's number and its text.
type Line<'a> = (usize, &'a [u8]);

pub(super) fn read(file: File) -> Result<ArrayD<f64>> {
    ensure_room(2.0 * file.metadata()?.len() as f64, "the table")?;
    let pieces = Pieces::new(file, 1 << 30).collect::<Result<Vec<_>>>()?;
    let lines = || pieces.iter().flat_map(content_lines);
    let Some((first, dialect)) = lines().find_map(|line| Some((line, Dialect::of(line.1)?))) else {
        return heading::refuse_table_without_numbers(lines());
    };
    let width = dialect.cells(first.1).count();
    let above = || lines().take_while(|line| line.0 < first.0);
    above().try_for_each(|line| heading::check(line, dialect, width))?;
    above().last().map_or(Ok(()), |header| heading::check_last_column(header, first, dialect))?;
    let body = || lines().skip_while(|line| line.0 < first.0);
    let dialect = dialect.with_decimal_mark_of(body().map(|line| line.1));

    // Spreadsheets save rows of empty cells after the last one in use.
    let last_in = |piece| content_lines(piece).filter(|line| !dialect::is_empty(line.1)).last();
    let last = pieces.iter().rev().find_map(last_in).unwrap_or(first);
    let rows_in = |piece| content_lines(piece).filter(|line| (first.0..=last.0).contains(&line.0));
    let each_piece = Blocks::new(pieces.len(), 1, WORTH_SHARING);
    let heights = each_piece.map((), |at, ()| rows_in(&pieces[at.start]).count());
    let mut array = zeros(&shape(&pieces[0], heights.iter().sum(), width)?)?;
    let mut rest = values_mut(&mut array);
    let mut parts: Vec<_> =
        heights.iter().filter_map(|height| rest.split_off_mut(..height * width)).collect();
    each_piece.try_each(&mut parts[..], |at, part| {
        let mut rows = rows_in(&pieces[at.start]).zip(part[0].chunks_mut(width));
        rows.try_for_each(|(line, row)| parse_row(line, dialect, first.0, row))
    })?;
    if let Ok(table) = array.view().into_dimensionality() {
        heading::check_numbering(table, first, dialect)?;
    }
    Ok(array)
}

/// The lines that are neither blank nor comments.
fn content_lines(piece: &Piece) -> impl Iterator<Item = Line<'_>> {
    piece.lines().filter(|(_, line)| match line.trim_ascii_start() {
        [] | [b'%', ..] | [b'/', b'/', ..] => false,
        text @ [b'#', ..] => heading::starts_with_spreadsheet_error(text),
        _ => true,
    })
}

fn parse_row((at, line): Line, dialect: Dialect, first_line: usize, row: &mut [f64]) -> Result<()> {
    let mut found = 0;
    for cell in dialect.cells(line) {
        let Some(value) = dialect.number(cell) else {
            let (column, fault) = (found + 1, dialect.fault(cell));
            refuse!("line {at}, column {column}: {} {fault}", quoted(cell));
        };
        if let Some(slot) = row.get_mut(found) {
            *slot = value;
        }
        found += 1;
    }
    if found != row.len() {
        refuse!(
            "line {at} has {found} values, but line {first_line} has {}; complete the row or remove it",
            row.len()
        );
    }
    Ok(())
}

fn shape(first_piece: &Piece, height: usize, width: usize) -> Result<Vec<usize>> {
    let label =
        first_piece.lines().next().and_then(|line| line.1.strip_prefix(SHAPE_LABEL.as_bytes()));
    let Some(label) = label else {
        return Ok(if height.min(width) == 1 { vec![height * width] } else { vec![height, width] });
    };
    let shape: Vec<usize> =
        words(label).map_while(|word| str::from_utf8(word).ok()?.parse().ok()).collect();
    let rows = |outer: &[usize]| outer.iter().try_fold(1, |rows, &len| len.checked_mul(rows));
    match &shape[..] {
        [outer @ .., last] if *last == width && rows(outer) == Some(height) => Ok(shape),
        _ => refuse!(
            "line 1 gives the shape {shape:?}, but there are {height} rows of {width}; correct or remove that line"
        ),
    }
}

/// Writes the `rows` of an array of this `shape` as CSV.
pub(super) fn write(
    sink: &mut (impl Write + Send),
    shape: &[usize],
    rows: ArrayView2<f64>,
) -> Result<()> {
    if shape.len() > 2 {
        let lengths: String = shape.iter().map(|len| format!(" {len}")).collect();
        writeln!(sink, "{SHAPE_LABEL}{lengths}")?;
    }
    let width = rows.ncols();
    write_items(sink, rows.len(), |cells, text| {
        for (row, column) in cells.map(|at| (at / width, at % width)) {
            push_number(text, rows[[row, column]], if column + 1 == width { b'\n' } else { b',' });
        }
    })
}
