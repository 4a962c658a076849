//! Parses the lines of the body in parallel, while the next ones are being read.

use std::io::Read;

use super::header::{Header, Layout, Symmetry};
use crate::Result;
use crate::error::refuse;
use crate::io::entries::Entries;
use crate::io::text::{Piece, Pieces, number, quoted};
use crate::kernel::blocks::{self, Blocks, WORTH_SHARING};
use crate::kernel::ensure_room;

const LONGEST_LINE: usize = 1 << 20;
const PIECES_A_ROUND: usize = 32;

/// The entries of one piece of the file.
#[derive(Default)]
pub(super) struct Batch {
    pub main: Entries,
    /// Under a symmetry the diagonal is kept apart, because it has no mirror image.
    pub diagonal: Entries,
}

impl Batch {
    fn len(&self) -> usize {
        self.main.values.len() + self.diagonal.values.len()
    }
}

/// Reads a whole file, which must hold as many entries as its header says.
pub(super) fn read(source: impl Read + Send) -> Result<(Header, Vec<Batch>)> {
    let mut pieces = Pieces::new(source, LONGEST_LINE);
    let (header, first) = Header::read(&mut pieces)?;
    let Header { entries, last_line, .. } = header;
    let (mut round, mut batches, mut found) = (vec![first], Vec::new(), 0);
    while !round.is_empty() {
        // Threads take address space as they start, so the room that the header found may be gone.
        let text: usize = round.iter().map(|piece| piece.bytes.len()).sum();
        ensure_room(
            5.0 * text as f64,
            format_args!("reading on from line {}", round[0].first_line),
        )?;
        let parse_round = || {
            Blocks::new(round.len(), 1, WORTH_SHARING)
                .map((), |at, ()| parse(&header, &round[at.start], entries - found))
        };
        let read_round = || pieces.by_ref().take(PIECES_A_ROUND).collect::<Result<Vec<_>>>();
        let (next, parsed) = blocks::join(round.len() > 1, read_round, parse_round);
        let found_before = found;
        for (piece, batch) in round.iter().zip(parsed) {
            let batch = match batch {
                Ok(batch) if batch.len() <= entries - found => batch,
                // Only now is it known how many entries came before, and so which line is amiss.
                _ => parse(&header, piece, entries - found)?,
            };
            found += batch.len();
            batches.push(batch);
        }
        if found == found_before && round.len() == PIECES_A_ROUND {
            refuse!("line {}: megabytes without an entry follow; remove them", round[0].first_line);
        }
        round = next?;
    }
    if found < entries {
        refuse!(
            "line {last_line} promises {entries} entries, but the file ends after {found}; copy or save it again"
        );
    }
    Ok((header, batches))
}

/// Parses a piece that may hold up to `room` entries.
fn parse(header: &Header, piece: &Piece, room: usize) -> Result<Batch> {
    let (mut batch, lines) = (Batch::default(), piece.line_count.min(room));
    batch.main.values.reserve_exact(lines);
    if header.layout != Layout::Array {
        batch.main.rows.reserve_exact(lines);
        batch.main.columns.reserve_exact(lines);
    }
    for (at, line) in piece.lines().skip_while(|line| line.0 <= header.last_line) {
        let line = line.trim_ascii();
        if matches!(line, [] | [b'%', ..]) {
            continue;
        }
        if batch.len() == room {
            refuse!(
                "line {at}: more entries than the {} that line {} promises; correct that line",
                header.entries,
                header.last_line
            );
        }
        if header.layout == Layout::Array {
            let Some(value) = number(line) else {
                refuse!("line {at}: expected one number, but found {}", quoted(line));
            };
            batch.main.values.push(value);
            continue;
        }
        let (row, column, value) = parse_entry(header, at, line)?;
        if header.symmetry != Symmetry::General && row == column {
            batch.diagonal.push(row, column, value);
        } else {
            batch.main.push(row, column, value);
        }
    }
    for entries in [&mut batch.main, &mut batch.diagonal] {
        entries.rows.shrink_to_fit();
        entries.columns.shrink_to_fit();
        entries.values.shrink_to_fit();
    }
    Ok(batch)
}

/// The row and column, from 0, and the value on line `at`.
#[inline(always)]
fn parse_entry(header: &Header, at: usize, line: &[u8]) -> Result<(u32, u32, f64)> {
    let is_pattern = header.layout == Layout::Pattern;
    let fields = || {
        let (row, rest) = leading_index(line)?;
        let (column, rest) = leading_index(rest)?;
        Some((row, column, if is_pattern { rest.is_empty().then_some(1.0) } else { number(rest) }?))
    };
    let Some((row, column, value)) = fields() else {
        let wanted = if is_pattern { "a row and a column" } else { "a row, a column and a value" };
        refuse!("line {at}: expected {wanted}, but found {}", quoted(line));
    };
    let Header { nrows, ncols, .. } = *header;
    if !(1..=nrows as u64).contains(&row) || !(1..=ncols as u64).contains(&column) {
        refuse!(
            "line {at}: entry ({row}, {column}) is outside the {nrows} x {ncols} matrix; rows and columns count from 1"
        );
    }
    if !value.is_finite() {
        refuse!("line {at}: entry ({row}, {column}) is {value}; entries must be finite");
    }
    if header.symmetry == Symmetry::Skew && row == column && value != 0.0 {
        refuse!(
            "line {at}: a skew-symmetric matrix has only zeros on its diagonal; check the banner"
        );
    }
    Ok((row as u32 - 1, column as u32 - 1, value))
}

/// The whole number that is the first word of `text`, and the words after it.
#[inline(always)]
fn leading_index(text: &[u8]) -> Option<(u64, &[u8])> {
    const MOST_DIGITS: usize = 19;
    let (mut index, mut len) = (0, 0);
    while let Some(digit @ b'0'..=b'9') = text.get(len).filter(|_| len < MOST_DIGITS) {
        index = 10 * index + u64::from(digit - b'0');
        len += 1;
    }
    let is_whole_word = len > 0 && text.get(len).is_none_or(u8::is_ascii_whitespace);
    is_whole_word.then(|| (index, text[len..].trim_ascii_start()))
}
