//! Turns a matrix as users write it into a symmetric one with a positive diagonal, or refuses it.

use std::ops::Range;

use super::ASYMMETRY;
use super::statistics::PENALTY;
use crate::kernel::Buffer;
use crate::kernel::blocks::Ragged;
use crate::sparse::Csr;
use crate::{MatrixFault, Result};

/// A matrix whose fixed rows and columns were emptied but for the diagonal.
pub(crate) struct Cleaned {
    pub matrix: Csr,
    /// -1 if the other rows were negated.
    pub sign: f64,
    /// Whether an entry was dropped, which the right-hand side must then make up for.
    pub dropped: bool,
}

pub(crate) fn clean(matrix: &Csr) -> Result<Cleaned> {
    let rows = matrix.rows();
    let diagonal = Buffer::from_fn(rows.len(), |row| matrix.get(row, row));
    let diagonal = &*diagonal;
    let is_fixed = Buffer::<u8>::from_fn(rows.len(), |row| {
        // The second bound makes sure that the row's own equation is all that sets its unknown.
        let is_negligible = |(column, value): (usize, f64)| {
            let share = value.abs() / diagonal[row].abs() * PENALTY;
            value == 0.0
                || column == row
                || share <= 1.0 && share * value.abs() <= diagonal[column].abs()
        };
        rows.entries(row).all(is_negligible).into()
    });
    let is_fixed = |row: usize| is_fixed[row] == 1;
    let sign =
        (0..rows.len()).find(|&row| !is_fixed(row)).map_or(1.0, |row| diagonal[row].signum());

    let check = |own: Range<usize>, ()| -> Result<bool> {
        let mut dropped = false;
        for row in own {
            for (column, value) in
                rows.entries(row).filter(|&(column, value)| column != row && value != 0.0)
            {
                if is_fixed(row) && diagonal[row] != 0.0
                    || is_fixed(column) && diagonal[column] != 0.0
                {
                    dropped = true;
                    continue;
                }
                let (mirror, scale) = (
                    matrix.get(column, row),
                    diagonal[row].abs().sqrt() * diagonal[column].abs().sqrt(),
                );
                if (value - mirror).abs() > ASYMMETRY * scale {
                    return refuse_asymmetry(matrix, row, column);
                }
            }
        }
        Ok(dropped)
    };
    let dropped = rows.blocks().reduce((), check, |a, b| Ok(a? | b?)).or_else(|error| {
        // In one triangle, the last row looks fixed and can hide the only pair that shows it.
        triangle_entry(matrix)
            .map_or(Err(error), |(row, column)| refuse_asymmetry(matrix, row, column))
    })?;
    if let Some(row) = (0..rows.len()).find(|&row| !is_fixed(row) && diagonal[row] * sign <= 0.0) {
        return Err(MatrixFault::Indefinite { row, diagonal: diagonal[row] }.into());
    }
    if dropped && let Some((row, column)) = triangle_entry(matrix) {
        return refuse_asymmetry(matrix, row, column);
    }
    if sign > 0.0 && !dropped {
        return Ok(Cleaned { matrix: matrix.clone(), sign, dropped });
    }

    let mut values = Buffer::zeros(matrix.nnz());
    rows.blocks().each(Ragged(&mut values, matrix.offsets()), |own, Ragged(values, _)| {
        let entries =
            own.flat_map(|row| rows.entries(row).map(move |(column, value)| (row, column, value)));
        for (out, (row, column, value)) in values.iter_mut().zip(entries) {
            *out = match (is_fixed(row), is_fixed(column)) {
                (false, false) => sign * value,
                _ if row == column => value.abs(),
                _ => 0.0,
            };
        }
    });
    let matrix =
        Csr::assembled(rows.len(), matrix.offsets().into(), matrix.columns().into(), values);
    Ok(Cleaned { matrix, sign, dropped })
}

/// An entry off the diagonal, if they all lie on one side of it.
fn triangle_entry(matrix: &Csr) -> Option<(usize, usize)> {
    let mut others = matrix.entries().filter(|&(row, column, value)| row != column && value != 0.0);
    let (row, column, _) = others.next()?;
    others.all(|entry| (entry.0 < entry.1) == (row < column)).then_some((row, column))
}

fn refuse_asymmetry<T>(matrix: &Csr, row: usize, column: usize) -> Result<T> {
    let (value, mirror) = (matrix.get(row, column), matrix.get(column, row));
    Err(match triangle_entry(matrix) {
        Some(_) => MatrixFault::OneTriangle { row, column, value },
        None => MatrixFault::NotSymmetric { row, column, value, mirror },
    }
    .into())
}
