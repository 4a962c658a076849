//! Tables of numbers as people, programs and spreadsheets save them.

mod cells;
mod column;
mod dialect;
mod heading;
mod labels;
mod long;
mod parse;
mod triplets;

use std::fs::File;
use std::io::Write;

use ndarray::ArrayView2;

use self::parse::Table;
use super::text::{push_number, write_items};
use super::{FieldFile, dense};
use crate::Result;
use crate::error::refuse;
use crate::sparse::Csr;

/// Starts the comment by which a table holds more than two dimensions.
const SHAPE_LABEL: &str = "# array of shape";

/// A line's number and its text.
type Line<'a> = (usize, &'a [u8]);

/// Reads the numbers as they stand, or the field that they list, or the one `column` of that name.
pub(super) fn read(file: File, column: Option<&str>, is_field: bool) -> Result<FieldFile> {
    let Table { rows, names, shape, numbering } = Table::read(file, column)?;
    if shape.is_none()
        && let Some(field) = long::field(rows.view(), &names, column, is_field)?
    {
        return Ok(field);
    }
    if let Some(column) = column {
        return match column::position(&names, column) {
            Some(at) => Ok(rows.column(at).to_owned().into_dyn().into()),
            None => long::refuse_choice(&names),
        };
    }
    if shape.is_none() && is_field {
        long::check_unnamed(rows.view())?;
    }
    let shape = match (shape, rows.dim()) {
        (Some(shape), _) => shape,
        (None, (1, _) | (_, 1)) => vec![rows.len()],
        (None, (height, width)) => numbering.map(|()| vec![height, width])?,
    };
    Ok(rows.into_shape_with_order(shape).expect("the shape holds all the rows").into())
}

/// Reads triplets, or a square table of all the entries.
pub(super) fn read_matrix(file: File) -> Result<Csr> {
    let Table { rows, names, numbering, .. } = Table::read(file, None)?;
    match rows.dim() {
        (3, 3) if rows.outer_iter().all(triplets::is_entry) => {
            refuse!("these may be three entries `i j value` or a 3 x 3 matrix; save it as .mtx")
        }
        (height, width) if height == width => {
            numbering.and_then(|()| dense::to_sparse(&rows.into_dyn()))
        }
        (_, 3) => triplets::matrix(triplets::in_order(rows, &names).view()),
        (height, width) => refuse!(
            "the table has {height} rows of {width}; a matrix is a square table, or one row `i j value` an entry"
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
