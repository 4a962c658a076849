//! Builds a sparse matrix or a dense array from a file's entries.

use std::borrow::Cow;
use std::io::Read;

use ndarray::{ArrayD, Axis};

use super::entries::{self, Batch};
use super::header::{Header, Layout, Symmetry};
use crate::Result;
use crate::error::refuse;
use crate::io::dense::to_sparse;
use crate::io::{values_mut, zeros};
use crate::sparse::{Csr, Triplets};

pub fn read_matrix(source: impl Read + Send) -> Result<Csr> {
    let (header, batches) = entries::read(source)?;
    if header.layout != Layout::Array {
        return sparse(&header, &batches);
    }
    to_sparse(&dense(&header, batches)?)
}

pub fn read_array(source: impl Read + Send) -> Result<ArrayD<f64>> {
    let (header, batches) = entries::read(source)?;
    let array = dense(&header, batches)?;
    Ok(if header.ncols == 1 { array.remove_axis(Axis(1)) } else { array })
}

fn dense(header: &Header, batches: Vec<Batch>) -> Result<ArrayD<f64>> {
    let Header { nrows, ncols, symmetry, .. } = *header;
    let mut array = zeros(&[nrows, ncols])?;
    let cells = values_mut(&mut array);
    if header.layout != Layout::Array {
        for (row, column, value) in sparse(header, &batches)?.entries() {
            cells[row * ncols + column] = value;
        }
        return Ok(array);
    }
    let first_row = |column| match symmetry {
        Symmetry::General => 0,
        Symmetry::Symmetric => column,
        Symmetry::Skew => column + 1,
    };
    let places =
        (0..ncols).flat_map(|column| (first_row(column)..nrows).map(move |row| (row, column)));
    for (value, (row, column)) in
        batches.into_iter().flat_map(|batch| batch.main.values).zip(places)
    {
        cells[row * ncols + column] = value;
        match symmetry {
            Symmetry::General => {}
            Symmetry::Symmetric => cells[column * ncols + row] = value,
            Symmetry::Skew => cells[column * ncols + row] = -value,
        }
    }
    Ok(array)
}

fn sparse(header: &Header, batches: &[Batch]) -> Result<Csr> {
    let stored: Vec<_> = batches.iter().map(|batch| batch.main.triplets()).collect();
    if header.symmetry == Symmetry::General {
        return Csr::from_triplets(header.nrows, header.ncols, &stored);
    }
    check_pairs_are_stored_once(header.nrows, &stored)?;
    let mirrored_values: Vec<Cow<[f64]>> = (stored.iter())
        .map(|part| match header.symmetry {
            Symmetry::Skew => part.values.iter().map(|value| -value).collect(),
            _ => part.values.into(),
        })
        .collect();
    let mirrored = (stored.iter().zip(&mirrored_values)).map(|(part, values)| Triplets {
        rows: part.columns,
        columns: part.rows,
        values,
    });
    let diagonal = batches.iter().map(|batch| batch.diagonal.triplets());
    // In this order a sorted lower triangle gives sorted rows.
    let all: Vec<_> = stored.iter().copied().chain(diagonal).chain(mirrored).collect();
    Csr::from_triplets(header.nrows, header.ncols, &all)
}

/// Mirroring a matrix that is already whole would double it off the diagonal.
fn check_pairs_are_stored_once(order: usize, stored: &[Triplets]) -> Result<()> {
    let places = || stored.iter().flat_map(|part| part.rows.iter().zip(part.columns));
    if places().all(|(row, column)| row > column) || places().all(|(row, column)| row < column) {
        return Ok(());
    }
    let matrix = Csr::from_triplets(order, order, stored)?;
    for (row, column, value) in matrix.entries() {
        if value != 0.0 && matrix.get(column, row) != 0.0 {
            let (row, column) = (row + 1, column + 1);
            refuse!(
                "entries ({row}, {column}) and ({column}, {row}) are both stored, but the banner says that one stands for both; write `general` there, or keep one triangle"
            );
        }
    }
    Ok(())
}
