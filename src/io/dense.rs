//! A matrix that its file holds in full.

use ndarray::ArrayD;

use crate::Result;
use crate::error::refuse;
use crate::kernel::{Buffer, ensure_room};
use crate::sparse::Csr;

/// The entries of `array` that are not zero.
pub(super) fn to_sparse(array: &ArrayD<f64>) -> Result<Csr> {
    let &[nrows, ncols] = array.shape() else {
        refuse!("the array has the shape {:?}; a matrix has two axes", array.shape());
    };
    let entries = array.iter().filter(|&&value| value != 0.0).count();
    Csr::check_size(nrows, ncols, entries)?;
    ensure_room(4.0 * nrows as f64 + 12.0 * entries as f64, "the matrix")?;
    let mut offsets = Buffer::zeros(nrows + 1);
    let (mut columns, mut values) = (Vec::with_capacity(entries), Vec::with_capacity(entries));
    for (row, end) in array.outer_iter().zip(&mut offsets[1..]) {
        for (column, &value) in row.iter().enumerate().filter(|entry| *entry.1 != 0.0) {
            columns.push(column as u32);
            values.push(value);
        }
        *end = values.len() as u32;
    }
    Csr::new(ncols, offsets, columns, values)
}
