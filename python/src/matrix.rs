//! SciPy's CSR arrays as the solver's matrix.

use numpy::PyReadonlyArray1;
use poisson_solve::Csr;
use poisson_solve::kernel::{Buffer, ensure_room};
use pyo3::prelude::*;

use crate::caller::run;
use crate::error::Result;

#[derive(FromPyObject)]
pub struct Matrix<'py> {
    shape: (usize, usize),
    offsets: Indices<'py>,
    columns: Indices<'py>,
    values: PyReadonlyArray1<'py, f64>,
}

#[derive(FromPyObject)]
enum Indices<'py> {
    Narrow(PyReadonlyArray1<'py, u32>),
    Wide(PyReadonlyArray1<'py, i64>),
}

impl Matrix<'_> {
    /// A checked copy, so that neither side can change the other's.
    pub fn to_csr(&self, py: Python, threads: Option<usize>) -> Result<Csr> {
        let ((nrows, ncols), values) = (self.shape, self.values.as_slice()?);
        Csr::check_size(nrows, ncols, values.len())?;
        ensure_room(4.0 * nrows as f64 + 12.0 * values.len() as f64, "a copy of the matrix")?;
        let (offsets, columns) = (self.offsets.as_slice()?, self.columns.as_slice()?);
        run(py, threads, values.len(), |_| Ok(Csr::new(ncols, offsets, columns, values)?))
    }
}

/// The form of [`Indices`] that can leave the GIL behind.
enum IndexSlice<'a> {
    Narrow(&'a [u32]),
    Wide(&'a [i64]),
}

impl Indices<'_> {
    fn as_slice(&self) -> Result<IndexSlice<'_>> {
        Ok(match self {
            Self::Narrow(indices) => IndexSlice::Narrow(indices.as_slice()?),
            Self::Wide(indices) => IndexSlice::Wide(indices.as_slice()?),
        })
    }
}

impl From<IndexSlice<'_>> for Buffer<u32> {
    fn from(indices: IndexSlice) -> Self {
        match indices {
            IndexSlice::Narrow(indices) => indices.into(),
            // An index that does not fit stays out of range, to be refused.
            IndexSlice::Wide(indices) => {
                Self::from_fn(indices.len(), |at| indices[at].try_into().unwrap_or(u32::MAX))
            }
        }
    }
}
