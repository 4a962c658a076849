//! The matrices and vectors that a solver takes.

use std::borrow::Cow;

use nalgebra::DVector;
use nalgebra_sparse::{CooMatrix, CscMatrix, CsrMatrix};
use ndarray::{ArrayBase, Data, DataMut, Ix1};

use crate::Result;
use crate::kernel::Buffer;
use crate::sparse::Csr;

/// A [`Csr`], or one of nalgebra-sparse's matrices.
pub trait Matrix {
    /// The same entries as a [`Csr`].
    fn to_csr(&self) -> Result<Csr>;
}

impl Matrix for Csr {
    fn to_csr(&self) -> Result<Csr> {
        Ok(self.clone())
    }
}

macro_rules! converted {
    ($($matrix:ty),*) => {$(
        impl Matrix for $matrix {
            fn to_csr(&self) -> Result<Csr> {
                self.try_into()
            }
        }
    )*};
}

converted!(CsrMatrix<f64>, CscMatrix<f64>, CooMatrix<f64>);

/// A slice, array, `Vec`, `DVector` or 1D ndarray to read. Only a strided view is copied.
pub trait Vector {
    /// The values in order.
    fn values(&self) -> Cow<'_, [f64]>;
}

/// A [`Vector`] to write.
pub trait VectorMut {
    /// Runs `change` on the values in order.
    fn with_values<R>(&mut self, change: impl FnOnce(&mut [f64]) -> R) -> R;
}

macro_rules! contiguous {
    ($([$($generics:tt)*] $vector:ty: $read:ident, $write:ident;)*) => {$(
        impl<$($generics)*> Vector for $vector {
            fn values(&self) -> Cow<'_, [f64]> {
                Cow::Borrowed(self.$read())
            }
        }

        impl<$($generics)*> VectorMut for $vector {
            fn with_values<R>(&mut self, change: impl FnOnce(&mut [f64]) -> R) -> R {
                change(self.$write())
            }
        }
    )*};
}

contiguous! {
    [] [f64]: as_ref, as_mut;
    [const N: usize] [f64; N]: as_slice, as_mut_slice;
    [] Vec<f64>: as_slice, as_mut_slice;
    [] Buffer<f64>: as_ref, as_mut;
    [] DVector<f64>: as_slice, as_mut_slice;
}

impl<S: Data<Elem = f64>> Vector for ArrayBase<S, Ix1> {
    fn values(&self) -> Cow<'_, [f64]> {
        self.as_slice().map_or_else(|| self.to_vec().into(), Cow::Borrowed)
    }
}

impl<S: DataMut<Elem = f64>> VectorMut for ArrayBase<S, Ix1> {
    fn with_values<R>(&mut self, change: impl FnOnce(&mut [f64]) -> R) -> R {
        if let Some(values) = self.as_slice_mut() {
            return change(values);
        }
        let mut copy = self.to_vec();
        let result = change(&mut copy);
        self.iter_mut().zip(copy).for_each(|(out, value)| *out = value);
        result
    }
}
