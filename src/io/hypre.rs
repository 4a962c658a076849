//! hypre's IJ text, as `HYPRE_IJMatrixPrint` and `HYPRE_IJVectorPrint` write it.
//!
//! Each rank writes a file, `NAME.00000` and so on. Its first line has the first and last row that
//! the rank owns, and for a matrix the same for columns. Each other line has an entry's indices
//! and its value.

use std::ops::Range;
use std::path::{Path, PathBuf};

use ndarray::ArrayD;

use super::entries::Entries;
use super::text::{Piece, Pieces, number, quoted, words};
use super::{open, values_mut, within, zeros};
use crate::Result;
use crate::error::refuse;
use crate::kernel::blocks::{Blocks, WORTH_SHARING};
use crate::kernel::ensure_room;
use crate::sparse::Csr;

const LONGEST_LINE: usize = 1 << 20;

/// Whether `path` names a rank's file, or is the stem that the ranks' files share.
pub(super) fn names_ranks(path: &Path) -> bool {
    rank_file(path, 0).is_file()
}

fn rank_file(path: &Path, rank: usize) -> PathBuf {
    let is_rank = |digits: &[u8]| digits.len() == 5 && digits.iter().all(u8::is_ascii_digit);
    let has_rank = path.extension().is_some_and(|end| is_rank(end.as_encoded_bytes()));
    let mut name = if has_rank { path.with_extension("") } else { path.into() }.into_os_string();
    name.push(format!(".{rank:05}"));
    name.into()
}

pub(super) fn read_matrix(path: &Path) -> Result<Csr> {
    let (batches, [nrows, ncols]) = read(path, 2)?;
    let triplets: Vec<_> = batches.iter().map(Entries::triplets).collect();
    let columns = triplets.iter().flat_map(|part| part.columns);
    if columns.max().is_some_and(|&last| last as usize >= ncols) {
        refuse!(
            "entries lie past the {ncols} columns that the ranks own; is a rank's file missing?"
        );
    }
    let matrix = Csr::from_triplets(nrows, ncols, &triplets)?;
    // hypre would keep the last of them, where other formats add them.
    if matrix.nnz() < triplets.iter().map(|part| part.values.len()).sum() {
        refuse!("an entry is listed twice; list each once");
    }
    Ok(matrix)
}

pub(super) fn read_vector(path: &Path) -> Result<ArrayD<f64>> {
    let (batches, [len, _]) = read(path, 1)?;
    let rows = batches.iter().flat_map(|batch| &batch.rows);
    if len == 0 || !rows.map(|&row| row as usize).eq(0..len) {
        refuse!("the vector must list each of its {len} rows once, in order; is it cut short?");
    }
    let mut vector = zeros(&[len])?;
    let values = batches.iter().flat_map(|batch| &batch.values);
    values_mut(&mut vector).iter_mut().zip(values).for_each(|(slot, value)| *slot = *value);
    Ok(vector)
}

/// The entries, with `axes` indices each, and the number of rows and of columns.
fn read(path: &Path, axes: usize) -> Result<(Vec<Entries>, [usize; 2])> {
    let ranks = (0..).map(|rank| rank_file(path, rank)).take_while(|file| file.is_file());
    let mut files: Vec<_> = ranks.collect();
    if files.is_empty() || path.exists() && !files.iter().any(|file| file == path) {
        files = vec![path.to_owned()];
    }
    let (mut batches, mut whole) = (Vec::new(), None);
    for file in files {
        let name = file.file_name().unwrap_or_default().display();
        batches.extend(within(format_args!("in {name}"), read_rank(&file, axes, &mut whole))?);
    }
    let sizes = whole.unwrap_or_default().map(|range| (range.end - range.start) as usize);
    Ok((batches, sizes))
}

/// Reads one file, and extends the `whole` ranges of rows and columns by those that it owns.
fn read_rank(
    path: &Path,
    axes: usize,
    whole: &mut Option<[Range<i64>; 2]>,
) -> Result<Vec<Entries>> {
    let file = open(path)?;
    ensure_room(5.0 * file.metadata()?.len() as f64, "the file")?;
    let pieces = Pieces::new(file, LONGEST_LINE).collect::<Result<Vec<_>>>()?;
    let (first, line) = pieces.iter().flat_map(content_lines).next().unwrap_or((1, b""));
    let bounds: Option<Vec<i64>> = words(line).take(5).map(index).collect();
    let owned = match (axes, bounds.as_deref()) {
        (1, Some(&[low, high])) => [low..high + 1, 0..0],
        (2, Some(&[low, high, left, right])) => [low..high + 1, left..right + 1],
        _ => refuse!(
            "line {first}: expected the first and last {}, but found {}",
            if axes == 1 { "row of a vector" } else { "row and column of a matrix" },
            quoted(line)
        ),
    };
    let whole = whole.get_or_insert(owned.clone().map(|range| range.start..range.start));
    for (whole, owned) in whole.iter_mut().zip(&owned) {
        if owned.start != whole.end || owned.end < owned.start {
            refuse!(
                "line {first}: the range {} to {} does not go on from {}; are the files from one run?",
                owned.start,
                owned.end - 1,
                whole.end
            );
        }
        whole.end = owned.end;
        Csr::check_size((whole.end - whole.start) as usize, 0, 0)?;
    }
    let parse = |piece: &Piece| {
        let mut entries = Entries::with_room(piece.line_count)?;
        for (at, line) in content_lines(piece).filter(|line| line.0 > first) {
            let Some((row, column, value)) = entry(line, axes) else {
                let wanted = if axes == 1 { "a row" } else { "a row, a column" };
                refuse!("line {at}: expected {wanted} and a value, but found {}", quoted(line));
            };
            let column = u32::try_from(column - whole[1].start);
            let (true, Ok(column)) = (owned[0].contains(&row), column) else {
                refuse!("line {at}: {} is outside the range on line {first}", quoted(line));
            };
            entries.push((row - whole[0].start) as u32, column, value);
        }
        Ok(entries)
    };
    let each_piece = Blocks::new(pieces.len(), 1, WORTH_SHARING);
    each_piece.map((), |at, ()| parse(&pieces[at.start])).into_iter().collect()
}

fn content_lines(piece: &Piece) -> impl Iterator<Item = (usize, &[u8])> {
    piece.lines().filter(|(_, line)| !matches!(line.trim_ascii(), [] | [b'#' | b'%', ..]))
}

fn entry(line: &[u8], axes: usize) -> Option<(i64, i64, f64)> {
    let mut words = words(line);
    let row = index(words.next()?)?;
    let column = if axes == 2 { index(words.next()?)? } else { 0 };
    let value = number(words.next()?)?;
    words.next().is_none().then_some((row, column, value))
}

/// A whole number that is small enough for differences not to overflow.
fn index(word: &[u8]) -> Option<i64> {
    str::from_utf8(word).ok()?.parse().ok().filter(|index: &i64| index.unsigned_abs() < 1 << 61)
}
