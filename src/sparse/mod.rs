//! Sparse matrices: CSR, its conversions, and the packed forms that multiply faster.

pub(crate) mod analysis;
mod compensated;
mod convert;
mod csr;
mod multiply;
mod packed;
mod product;
mod rows;
mod sliced;
pub(crate) mod stencil;

pub use convert::Triplets;
pub use csr::Csr;
pub use packed::Packed;

pub(crate) use convert::{accumulate, sort_row};
pub(crate) use product::{Accumulator, RowSum};
pub(crate) use rows::{LooseCsr, RowWriter, Rows};
pub(crate) use sliced::{LONG_ROW, SLICE, Sliced, Sorted, sort_by_counting};
pub(crate) use stencil::Stencil;
