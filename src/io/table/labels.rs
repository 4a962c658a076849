//! The column of row labels that pandas and R write before the data.

use super::dialect::Dialect;
use super::heading::looks_like_data;
use crate::Result;
use crate::error::refuse;
use crate::io::text::quoted;

/// What the first column holds, where it is not data.
#[derive(Clone, Copy)]
pub(super) enum Labels {
    Names,
    /// Whole numbers that count up from this one.
    Numbers(usize),
}

impl Labels {
    /// The labels and the dialect of `row`, if the `header` above shows that it has a label.
    pub fn under(header: &[u8], row: &[u8]) -> Option<(Self, Dialect)> {
        Dialect::candidates(row).find_map(|dialect| {
            let (labels, width) = Self::of(row, dialect)?;
            let header = dialect.cells(header);
            // pandas and R's `write.csv` leave the corner empty, and `write.table` leaves it out.
            let has_corner = matches!(header.first(), b"" | b"Unnamed: 0");
            let names = || header.iter().skip(has_corner.into());
            let counts_from = |start: usize, prefix: &str| {
                names().zip(start..).all(|(name, at)| name == format!("{prefix}{at}").as_bytes())
            };
            let is_named = !names().any(|name| name.is_empty() || looks_like_data(name));
            let is_header = match has_corner {
                true => is_named || counts_from(0, ""),
                // A title may have as many words, so a header with no corner must show more.
                false => {
                    is_named && has_quoted_label(row)
                        || counts_from(1, "V")
                        || width > 1 && counts_from(0, "")
                }
            };
            // Under a corner, a numbered row with a bad cell is taken, so that the cell is named.
            let fits = match (has_corner, labels) {
                (true, Self::Numbers(_)) => {
                    (width..dialect.cells_with_empty(row)).contains(&names().count())
                }
                _ => names().count() == width && has_data(row, dialect),
            };
            (is_header && fits).then_some((labels, dialect))
        })
    }

    /// R quotes its row numbers, and not the data, even where it writes no header.
    pub fn without_header(row: &[u8], dialect: Dialect) -> Option<Self> {
        let labels = Self::of(row, dialect).map(|(labels, _)| labels);
        labels.filter(|labels| matches!(labels, Self::Numbers(1)) && has_quoted_label(row))
    }

    /// The labels that `row` may start, and the count of the cells after its label.
    fn of(row: &[u8], dialect: Dialect) -> Option<(Self, usize)> {
        let cells = dialect.cells(row);
        let labels = match cells.first() {
            b"0" => Self::Numbers(0),
            b"1" => Self::Numbers(1),
            name if !name.is_empty() && !looks_like_data(name) => Self::Names,
            _ => return None,
        };
        (cells.len() > 1).then(|| (labels, cells.len() - 1))
    }

    /// Refuses a label out of sequence, since the column may then be data after all.
    pub fn check(self, label: &[u8], row: usize, at: usize) -> Result<()> {
        let is_in_sequence = match self {
            Self::Names => true,
            Self::Numbers(start) => label == itoa::Buffer::new().format(start + row).as_bytes(),
        };
        if !is_in_sequence {
            refuse!(
                "line {at}, column 1: {} does not count on from the row labels above; save the table without row labels",
                quoted(label)
            );
        }
        Ok(())
    }
}

fn has_data(row: &[u8], dialect: Dialect) -> bool {
    dialect.cells(row).iter().skip(1).all(|cell| dialect.may_be_number(cell))
}

fn has_quoted_label(row: &[u8]) -> bool {
    matches!(row.trim_ascii(), [b'"', .., last] if last.is_ascii_alphanumeric())
}
