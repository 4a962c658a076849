//! A solver for Poisson problems and sparse symmetric positive definite systems.

#![cfg_attr(algebraic_gate, feature(float_algebraic))]

mod error;
#[cfg(feature = "io")]
pub mod io;
pub mod kernel;
#[cfg(feature = "plot")]
pub mod plot;
pub mod sparse;

pub use error::{Error, Result};
