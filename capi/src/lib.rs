//! poisson-solve for C, C++ and Fortran. The comments on the exported items are the header's.

#![allow(non_camel_case_types, reason = "the types have their C names")]

mod arrays;
mod call;
mod csr;
mod fields;
mod grid;
mod options;
mod problem;
mod ranks;
mod report;
mod solver;
mod stencil;
mod threads;

// Only the header has a use for these.
pub use problem::{
    POISSON_X, POISSON_XMAX, POISSON_XMIN, POISSON_Y, POISSON_YMAX, POISSON_YMIN, POISSON_Z,
    POISSON_ZMAX, POISSON_ZMIN,
};

macro_rules! refuse {
    ($($message:tt)*) => {
        return Err(poisson_solve::Error::Invalid(format!($($message)*)))
    };
}
use refuse;
