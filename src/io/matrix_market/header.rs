//! The banner and the line of sizes.

use crate::Result;
use crate::error::refuse;
use crate::io::text::{Piece, quoted, words};
use crate::kernel::ensure_room;
use crate::sparse::Csr;

/// What each line of the body holds.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Layout {
    /// A row, a column and a value.
    Coordinate,
    /// A row and a column, where the value is 1.
    Pattern,
    /// A value, going down each column in turn.
    Array,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Symmetry {
    General,
    Symmetric,
    Skew,
}

pub(super) struct Header {
    pub layout: Layout,
    pub symmetry: Symmetry,
    pub nrows: usize,
    pub ncols: usize,
    /// How many entries the body holds.
    pub entries: usize,
    /// The number of the line of sizes, which ends the header.
    pub last_line: usize,
}

const EXAMPLE: &str = "%%MatrixMarket matrix coordinate real general";

/// Comments that go on for longer than this many bytes are taken for a compression bomb.
const LONGEST_HEADER: usize = 64 << 20;

impl Header {
    /// Reads the header, and returns with it the piece in which it ends.
    pub fn read(pieces: impl Iterator<Item = Result<Piece>>) -> Result<(Self, Piece)> {
        let (mut banner, mut len) = (None, 0);
        for piece in pieces {
            let (piece, mut header) = (piece?, None);
            for (number, line) in piece.lines() {
                match (banner, line.trim_ascii_start()) {
                    (_, []) | (Some(_), [b'%', ..]) => {}
                    (None, _) => banner = Some(parse_banner(number, line)?),
                    (Some(banner), _) => {
                        header = Some(Self::parse_sizes(banner, number, line)?);
                        break;
                    }
                }
            }
            if let Some(header) = header {
                return Ok((header, piece));
            }
            len += piece.bytes.len();
            if len > LONGEST_HEADER {
                refuse!(
                    "the header is past the limit of {LONGEST_HEADER} bytes; drop its comments"
                );
            }
        }
        refuse!("the file ends before the line of sizes; copy or save it again")
    }

    fn parse_sizes(banner: (Layout, Symmetry), last_line: usize, line: &[u8]) -> Result<Self> {
        let (layout, symmetry) = banner;
        let sizes: Option<Vec<usize>> =
            words(line).map(|word| str::from_utf8(word).ok()?.parse().ok()).collect();
        let (nrows, ncols, entries) = match (layout, sizes.as_deref()) {
            (Layout::Array, Some(&[nrows, ncols])) => {
                let all = nrows.saturating_mul(ncols);
                let below = all.saturating_sub(nrows) / 2;
                let entries = match symmetry {
                    Symmetry::General => all,
                    Symmetry::Symmetric => all - below,
                    Symmetry::Skew => below,
                };
                (nrows, ncols, entries)
            }
            (Layout::Coordinate | Layout::Pattern, Some(&[nrows, ncols, entries])) => {
                (nrows, ncols, entries)
            }
            _ => refuse!(
                "line {last_line}: expected the numbers of {}, but found {}",
                if layout == Layout::Array {
                    "rows and columns"
                } else {
                    "rows, columns and entries"
                },
                quoted(line.trim_ascii())
            ),
        };
        if symmetry != Symmetry::General && nrows != ncols {
            refuse!(
                "line {last_line}: a {nrows} x {ncols} matrix can have no symmetry; write `general` in the banner"
            );
        }
        Csr::check_size(nrows, ncols, entries)?;
        let bytes_each = if layout == Layout::Array { 16.0 } else { 28.0 };
        ensure_room(
            bytes_each * entries as f64,
            format_args!("line {last_line}: a matrix of {entries} entries"),
        )?;
        Ok(Self { layout, symmetry, nrows, ncols, entries, last_line })
    }
}

fn parse_banner(number: usize, line: &[u8]) -> Result<(Layout, Symmetry)> {
    let lower = line.to_ascii_lowercase();
    let words: Vec<_> = words(&lower).take(6).collect();
    let [b"%%matrixmarket" | b"%matrixmarket", b"matrix", layout, field, symmetry] = words[..]
    else {
        refuse!("line {number}: expected a banner like `{EXAMPLE}`, but found {}", quoted(line));
    };
    let is_pattern = match field {
        b"real" | b"double" | b"integer" | b"unsigned-integer" => false,
        b"pattern" if layout != b"array" => true,
        b"complex" => refuse!("line {number}: the matrix is complex; only real ones are solved"),
        _ => refuse!("line {number}: write `real` or `integer` in place of {}", quoted(field)),
    };
    let layout = match layout {
        b"coordinate" if is_pattern => Layout::Pattern,
        b"coordinate" => Layout::Coordinate,
        b"array" => Layout::Array,
        _ => refuse!("line {number}: write `coordinate` or `array` in place of {}", quoted(layout)),
    };
    let symmetry = match symmetry {
        b"general" => Symmetry::General,
        b"symmetric" | b"hermitian" => Symmetry::Symmetric,
        b"skew-symmetric" => Symmetry::Skew,
        _ => refuse!(
            "line {number}: write `general`, `symmetric` or `skew-symmetric` in place of {}",
            quoted(symmetry)
        ),
    };
    Ok((layout, symmetry))
}
