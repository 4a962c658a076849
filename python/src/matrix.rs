//! SciPy's CSR arrays as the solver's matrix.

use numpy::PyReadonlyArray1;
use poisson_solve::Csr;
use poisson_solve::kernel::{Buffer, ensure_room};
use pyo3::prelude::*;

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
    pub fn arrays(&self) -> Result<Arrays<'_>> {
        let (shape, values) = (self.shape, self.values.as_slice()?);
        Csr::check_size(shape.0, shape.1, values.len())?;
        Ok(Arrays {
            shape,
            offsets: self.offsets.as_slice()?,
            columns: self.columns.as_slice()?,
            values,
        })
    }
}

/// The form of a [`Matrix`] that can leave the GIL behind.
pub struct Arrays<'a> {
    shape: (usize, usize),
    offsets: IndexSlice<'a>,
    columns: IndexSlice<'a>,
    values: &'a [f64],
}

impl Arrays<'_> {
    pub fn nnz(&self) -> usize {
        self.values.len()
    }

    /// A checked copy, so that neither side can change the other's.
    pub fn to_csr(&self) -> Result<Csr> {
        let bytes = 4.0 * self.shape.0 as f64 + 12.0 * self.values.len() as f64;
        ensure_room(bytes, "a copy of the matrix")?;
        Ok(Csr::new(self.shape.1, self.offsets, self.columns, self.values)?)
    }
}

#[derive(Clone, Copy)]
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
