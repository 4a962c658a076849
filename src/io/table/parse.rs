//! Finds the rows of numbers in a text, and the names above them.

use std::fs::File;

use ndarray::{Array2, Ix2};

use super::cells::Cells;
use super::column::Header;
use super::dialect::{self, Dialect};
use super::labels::Labels;
use super::long::axis_of;
use super::{Line, SHAPE_LABEL, heading};
use crate::Result;
use crate::error::refuse;
use crate::io::text::{Piece, Pieces, quoted, words};
use crate::io::{values_mut, zeros};
use crate::kernel::blocks::{Blocks, WORTH_SHARING};
use crate::kernel::ensure_room;

const LONGEST_LINE: usize = 1 << 30;

/// The names of more columns than this are not kept.
const MOST_NAMES: usize = 1 << 12;

pub(super) struct Table {
    /// The numbers, without any row labels.
    pub rows: Array2<f64>,
    /// One for each column, or none.
    pub names: Vec<String>,
    /// The shape that the first line states.
    pub shape: Option<Vec<usize>>,
    /// The error to give if the first row and column are to be taken as data.
    pub numbering: Result<()>,
}

/// How the numbers are laid out.
#[derive(Clone, Copy)]
struct Body<'a> {
    first: Line<'a>,
    dialect: Dialect,
    labels: Option<Labels>,
    /// The number of a header's line, where that header shows the labels.
    header: Option<usize>,
    /// If a column was chosen by name, which columns must hold numbers.
    needed: Option<&'a [bool]>,
}

impl Table {
    /// If a `column` is chosen, the others but coordinates may hold anything, and are read as NaN.
    pub fn read(file: File, column: Option<&str>) -> Result<Self> {
        ensure_room(2.0 * file.metadata()?.len() as f64, "the table")?;
        let pieces = Pieces::new(file, LONGEST_LINE).collect::<Result<Vec<_>>>()?;
        let top = pieces.iter().flat_map(Piece::lines).next().map_or(&[][..], |line| line.1);
        if top.get(..14).is_some_and(|word| word.eq_ignore_ascii_case(b"%%MatrixMarket")) {
            refuse!("this is a Matrix Market file; end its name in .mtx");
        }
        let lines = || pieces.iter().flat_map(content_lines);
        if let Some(header) = column.and_then(|column| Header::naming(column, lines)) {
            let Header { first, dialect, names, needed } = header;
            let body = Body { first, dialect, labels: None, header: None, needed: Some(&needed) };
            let rows = body.read_with_either_mark(&pieces, names.len())?;
            return Ok(Self { rows, names, shape: None, numbering: Ok(()) });
        }
        let Some(body) = Body::find(lines()) else {
            return heading::refuse_table_without_numbers(lines());
        };
        let Body { first, dialect, labels, header, .. } = body;
        let cells = dialect.cells(first.1).len();
        let above = || lines().take_while(|line| line.0 < first.0);
        let mut unexplained = above().filter(|line| Some(line.0) != header);
        unexplained.try_for_each(|line| heading::check(line, dialect, cells))?;
        if let Some(line) = above().last() {
            heading::check_last_column(line, first, dialect)?;
        }
        let rows = body.read_with_either_mark(&pieces, cells - usize::from(labels.is_some()))?;
        let numbering = match labels {
            None => heading::check_numbering(rows.view(), first, dialect, above().next().is_some()),
            Some(_) => Ok(()),
        };
        let names = body.names(&pieces, rows.ncols());
        Ok(Self { shape: stated_shape(top, rows.dim())?, rows, names, numbering })
    }
}

impl<'a> Body<'a> {
    fn find(lines: impl Iterator<Item = Line<'a>>) -> Option<Self> {
        let mut lines = lines.peekable();
        loop {
            let line = lines.next()?;
            if let Some(&first) = lines.peek()
                && let Some((labels, dialect)) = Labels::under(line.1, first.1)
            {
                return Some(Self {
                    first,
                    dialect,
                    labels: Some(labels),
                    header: Some(line.0),
                    needed: None,
                });
            }
            if let Some(dialect) = Dialect::of(line.1) {
                let labels = Labels::without_header(line.1, dialect);
                return Some(Self { first: line, dialect, labels, header: None, needed: None });
            }
        }
    }

    fn read_with_either_mark(self, pieces: &'a [Piece], width: usize) -> Result<Array2<f64>> {
        let marked = |count| {
            let lines = pieces.iter().flat_map(content_lines);
            let rows = lines.skip_while(|line| line.0 < self.first.0).take(count);
            Self { dialect: self.dialect.with_decimal_mark_of(rows.map(|line| line.1)), ..self }
        };
        // The first row mostly shows the decimal mark, which saves a pass over the others.
        let guess = marked(1);
        guess.read(pieces, width).or_else(|error| match marked(usize::MAX) {
            body if body.dialect == guess.dialect => Err(error),
            body => body.read(pieces, width),
        })
    }

    fn read(self, pieces: &'a [Piece], width: usize) -> Result<Array2<f64>> {
        // Spreadsheets save rows of empty cells after the last one in use.
        let last_in = |piece| content_lines(piece).filter(|line| !dialect::is_empty(line.1)).last();
        let lines = self.first.0..=pieces.iter().rev().find_map(last_in).unwrap_or(self.first).0;
        let rows_in = |piece| content_lines(piece).filter(|line| lines.contains(&line.0));
        let each_piece = Blocks::new(pieces.len(), 1, WORTH_SHARING);
        let heights = each_piece.map((), |at, ()| rows_in(&pieces[at.start]).count());
        let mut array = zeros(&[heights.iter().sum(), width])?;
        let (mut rest, mut parts, mut top) = (values_mut(&mut array), Vec::new(), 0);
        for height in heights {
            parts.extend(rest.split_off_mut(..height * width).map(|part| (top, part)));
            top += height;
        }
        each_piece.try_each(&mut parts[..], |at, part| {
            let (top, values) = &mut part[0];
            let mut rows = rows_in(&pieces[at.start]).zip(values.chunks_mut(width)).zip(*top..);
            rows.try_for_each(|(((at, line), row), index)| {
                if let Some(needed) = self.needed {
                    return self.parse_needed((at, line), needed, row);
                }
                self.parse_row(at, self.dialect.plain_cells(line), index, row)
                    .or_else(|_| self.parse_row(at, self.dialect.cells(line), index, row))
            })
        })?;
        Ok(array.into_dimensionality::<Ix2>().expect("the array was made with two axes"))
    }

    fn parse_row(&self, at: usize, cells: Cells, index: usize, row: &mut [f64]) -> Result<()> {
        let (mut cells, mut found) = (cells.iter(), 0);
        if let Some(labels) = self.labels {
            labels.check(cells.next().unwrap_or_default(), index, at)?;
        }
        for cell in cells {
            let value = self.number(cell, at, found + 1 + usize::from(self.labels.is_some()))?;
            if let Some(slot) = row.get_mut(found) {
                *slot = value;
            }
            found += 1;
        }
        if found != row.len() {
            refuse!(
                "line {at} has {found} values, but line {} has {}; complete the row or remove it",
                self.first.0,
                row.len()
            );
        }
        Ok(())
    }

    fn parse_needed(&self, (at, line): Line, needed: &[bool], row: &mut [f64]) -> Result<()> {
        let cells = self.dialect.cells(line);
        if !self.dialect.may_have(row.len(), line) {
            let (found, width) = (cells.len(), row.len());
            refuse!("line {at} has {found} cells, but the header has {width}; correct the row");
        }
        let cells = cells.iter().chain(std::iter::repeat(&[][..]));
        for (column, (slot, cell)) in row.iter_mut().zip(cells).enumerate() {
            *slot = if needed[column] { self.number(cell, at, column + 1)? } else { f64::NAN };
        }
        Ok(())
    }

    #[inline]
    fn number(&self, cell: &[u8], at: usize, column: usize) -> Result<f64> {
        let Some(value) = self.dialect.number(cell) else {
            refuse!("line {at}, column {column}: {} {}", quoted(cell), self.dialect.fault(cell));
        };
        Ok(value)
    }

    /// The names in the header. NumPy and COMSOL write theirs as a comment, with any separator, and
    /// a row of units may lie between it and the numbers.
    fn names(&self, pieces: &[Piece], width: usize) -> Vec<String> {
        let names_in = |(_, line): Line| {
            let start = line.iter().position(|byte| !b"#%/ ".contains(byte))?;
            Dialect::candidates(line).find_map(|dialect| {
                let cells = dialect.cells(&line[start..]);
                let is_unit = |cell: &[u8]| matches!(cell, [b'(' | b'[', ..]);
                let names = || cells.iter().filter(|cell| !is_unit(cell));
                let corner = names().count().checked_sub(width)?;
                let names = names().skip(corner).map(|name| String::from_utf8_lossy(name).into());
                (corner <= self.labels.is_some().into()).then(|| names.collect())
            })
        };
        let above = pieces.iter().flat_map(Piece::lines).take_while(|line| line.0 < self.first.0);
        let headers = above.filter(|_| width <= MOST_NAMES).filter_map(names_in);
        let has_axes = |names: &Vec<String>| names.iter().any(|name| axis_of(name).is_some());
        headers.max_by_key(has_axes).unwrap_or_default()
    }
}

/// The lines that are neither blank nor comments.
fn content_lines(piece: &Piece) -> impl Iterator<Item = Line<'_>> {
    piece.lines().filter(|(_, line)| match line.trim_ascii_start() {
        [] | [b'%', ..] | [b'/', b'/', ..] => false,
        text @ [b'#', ..] => heading::starts_with_spreadsheet_error(text),
        _ => true,
    })
}

fn stated_shape(line: &[u8], (height, width): (usize, usize)) -> Result<Option<Vec<usize>>> {
    let Some(label) = line.strip_prefix(SHAPE_LABEL.as_bytes()) else { return Ok(None) };
    let shape: Vec<usize> =
        words(label).map_while(|word| str::from_utf8(word).ok()?.parse().ok()).collect();
    let rows = |outer: &[usize]| outer.iter().try_fold(1, |rows, &len| len.checked_mul(rows));
    match &shape[..] {
        [outer @ .., last] if *last == width && rows(outer) == Some(height) => Ok(Some(shape)),
        _ => refuse!(
            "line 1 gives the shape {shape:?}, but there are {height} rows of {width}; correct or remove that line"
        ),
    }
}
