//! Sparse matrices: CSR, its conversions, and the packed forms that multiply faster.

mod convert;
mod csr;

pub use convert::Triplets;
pub use csr::Csr;
