//! A matrix as a table of `i j value`.

use ndarray::{Array2, ArrayView1, ArrayView2, Axis, s};

use crate::Result;
use crate::error::refuse;
use crate::io::entries::Entries;
use crate::sparse::Csr;

/// Whether a row of three numbers starts with two indices.
pub(super) fn is_entry(row: ArrayView1<f64>) -> bool {
    row.iter().take(2).all(|&index| index >= 0.0 && index.fract() == 0.0)
}

/// Puts the columns in the order `i j value`, where their `names` tell.
pub(super) fn in_order(table: Array2<f64>, names: &[String]) -> Array2<f64> {
    let column =
        |known: &[&str]| names.iter().position(|name| known.contains(&&*name.to_lowercase()));
    match (column(&["i", "row"]), column(&["j", "col", "column"])) {
        (Some(i), Some(j)) if (i, j) != (0, 1) => table.select(Axis(1), &[i, j, 3 - i - j]),
        _ => table,
    }
}

/// The square matrix that just holds the entries. Indices count from 0 if any is 0, else from 1.
pub(super) fn matrix(table: ArrayView2<f64>) -> Result<Csr> {
    if let Some(row) = table.outer_iter().find(|&row| !is_entry(row)) {
        refuse!(
            "the row `{} {} {}` does not start with two indices; write each entry as `i j value`",
            row[0],
            row[1],
            row[2]
        );
    }
    let largest =
        |rows: ArrayView2<f64>| rows.slice(s![.., ..2]).fold(0.0, |most, &at| at.max(most));
    let (first, rest) = (table.row(0), table.slice(s![1.., ..]));
    let has_sizes =
        first[0] == first[1] && first[2] == rest.nrows() as f64 && first[0] >= largest(rest);
    let entries = if has_sizes { rest } else { table };
    let base = if entries.slice(s![.., ..2]).iter().any(|&at| at == 0.0) { 0.0 } else { 1.0 };
    let order = if has_sizes { first[0] } else { largest(table) + 1.0 - base };
    let is_last_diagonal = |row: ArrayView1<f64>| [row[0], row[1]] == [order - 1.0 + base; 2];
    if has_sizes && !rest.outer_iter().any(is_last_diagonal) {
        refuse!("the first row may be an entry or give the sizes; remove it, or move it down");
    }
    let order = order as usize;
    Csr::check_size(order, order, entries.nrows())?;
    let mut gathered = Entries::with_room(entries.nrows())?;
    for row in entries.outer_iter() {
        gathered.push((row[0] - base) as u32, (row[1] - base) as u32, row[2]);
    }
    gathered.into_matrix(order, order)
}
