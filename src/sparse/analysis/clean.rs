//! Takes the fixed values and the sign out of a matrix as users write it.

use super::statistics::PENALTY;
use crate::Result;
use crate::error::refuse;
use crate::kernel::Buffer;
use crate::sparse::Csr;

/// A matrix whose fixed rows and columns were emptied but for the diagonal.
pub(crate) struct Cleaned {
    pub matrix: Csr,
    /// -1 if the other rows were negated, as the first of them asked.
    pub sign: f64,
}

/// `None` if there is nothing to change.
pub(crate) fn clean(matrix: &Csr) -> Result<Option<Cleaned>> {
    let rows = matrix.rows();
    let diagonal = &*matrix.diagonal();
    let is_fixed = Buffer::<u8>::from_fn(rows.len(), |row| {
        // The second bound makes sure that the row's own equation is all that sets its unknown.
        let is_negligible = |(column, value): (usize, f64)| {
            let share = value.abs() / diagonal[row].abs() * PENALTY;
            let link = || value.abs().max(matrix.get(column, row).abs());
            value == 0.0
                || column == row
                || share <= 1.0 && share * link() <= diagonal[column].abs()
        };
        rows.entries(row).all(is_negligible).into()
    });
    let is_fixed = |row: usize| is_fixed[row] == 1;
    let first = (0..rows.len()).find(|&row| !is_fixed(row) && diagonal[row] != 0.0);
    let sign = first.map_or(1.0, |row| diagonal[row].signum());
    let is_dropped = |row: usize, (column, value): (usize, f64)| {
        column != row && value != 0.0 && (is_fixed(row) || is_fixed(column))
    };
    let drops = |own: std::ops::Range<usize>, ()| {
        own.into_iter().any(|row| rows.entries(row).any(|entry| is_dropped(row, entry)))
    };
    if sign > 0.0 && !rows.blocks().reduce((), drops, |a, b| a | b) {
        return Ok(None);
    }
    let is_emptied = |&row: &usize| {
        diagonal[row] == 0.0
            && !is_fixed(row)
            && rows.entries(row).all(|entry| entry.1 == 0.0 || is_dropped(row, entry))
    };
    if let Some(row) = (0..rows.len()).find(is_emptied) {
        refuse!(
            "the matrix is singular: row {row} (from 0) ties only unknowns that other rows fix; \
             remove the repeated constraint"
        );
    }
    let matrix = matrix.mapped(|row, column, value| match (is_fixed(row), is_fixed(column)) {
        (false, false) => sign * value,
        _ if row == column => value.abs(),
        _ => 0.0,
    });
    Ok(Some(Cleaned { matrix, sign }))
}

/// An entry off the diagonal, if they all lie on one side of it.
pub(crate) fn triangle_entry(matrix: &Csr) -> Option<(usize, usize, f64)> {
    let mut others = matrix.entries().filter(|&(row, column, value)| row != column && value != 0.0);
    let first = others.next()?;
    others.all(|entry| (entry.0 < entry.1) == (first.0 < first.1)).then_some(first)
}
