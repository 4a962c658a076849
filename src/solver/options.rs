//! What a caller can choose. The defaults suit every system.

use std::fmt;
use std::str::FromStr;

use crate::error::refuse;
use crate::{Error, Result};

/// How to solve. Write `Options { balance: true, ..Options::default() }` to change one.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Options {
    /// The preconditioner.
    pub precond: Precond,
    /// The Krylov method for a given matrix.
    pub method: Krylov,
    /// The form of the matrix in the iteration.
    pub storage: Storage,
    /// When to stop.
    pub tolerance: Tolerance,
    /// Subtracts each floating component's net source instead of refusing it.
    pub balance: bool,
    /// The unknowns of each node of a given matrix, which are adjacent. By default it is found from
    /// the matrix.
    pub block_size: Option<usize>,
    #[doc(hidden)]
    pub non_exhaustive: NonExhaustive,
}

/// A field that callers cannot name a value for, so that they end a struct with
/// `..Default::default()` and new fields break nothing. `#[non_exhaustive]` would forbid that too.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct NonExhaustive(());

impl Default for Options {
    fn default() -> Self {
        Self {
            precond: Precond::Auto,
            method: Krylov::Auto,
            storage: Storage::Auto,
            tolerance: Tolerance::default(),
            balance: false,
            block_size: None,
            non_exhaustive: NonExhaustive(()),
        }
    }
}

/// When to stop. Write `Tolerance { rtol: 1e-10, ..Tolerance::default() }` to change one.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Tolerance {
    /// Converged when `|r| <= rtol |b|` and the estimated error is within `100 rtol` of the
    /// solution's spread. The default is 1e-8.
    pub rtol: f64,
    /// Also converged when `|r| <= atol`, whatever the error. The default is 0.
    pub atol: f64,
    /// The most steps to take. The default is ten for each unknown, and at least 1000.
    pub max_iterations: Option<usize>,
    #[doc(hidden)]
    pub non_exhaustive: NonExhaustive,
}

impl Default for Tolerance {
    fn default() -> Self {
        Self { rtol: 1e-8, atol: 0.0, max_iterations: None, non_exhaustive: NonExhaustive(()) }
    }
}

impl Tolerance {
    /// Refuses a tolerance that is negative or not finite.
    pub fn check(&self) -> Result<()> {
        for (name, value) in [("rtol", self.rtol), ("atol", self.atol)] {
            if !(0.0..f64::INFINITY).contains(&value) {
                refuse!("{name} must be zero or a positive number, but is {value}");
            }
        }
        Ok(())
    }
}

/// A kind of preconditioner.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Precond {
    /// Chosen from the matrix, and changed if it converges slowly.
    #[default]
    Auto,
    /// The Krylov method alone.
    None,
    /// The diagonal.
    Jacobi,
    /// Geometric multigrid, for matrices of 5 to 27 points on a grid, in natural order.
    Mg,
    /// Algebraic multigrid, for any matrix.
    Amg,
    /// An exact solve by transforms, for a box whose stencil separates along the axes.
    Fft,
    /// A sparse Cholesky or LU factor, for any matrix.
    Direct,
}

/// A Krylov method.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Krylov {
    /// CG wherever it can serve, and otherwise the one that suits the matrix.
    #[default]
    Auto,
    /// Conjugate gradients, for a definite matrix that is symmetric once its rows are scaled.
    Cg,
    /// MINRES, for any symmetric matrix.
    Minres,
    /// Restarted GMRES, for any matrix.
    Gmres,
}

/// The form of the matrix in the iteration.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Storage {
    /// Repacked for speed; the last residual still comes from the CSR matrix.
    #[default]
    Auto,
    /// The CSR matrix as it is.
    Csr,
    /// A grid's rows packed as they are assembled, with no CSR matrix.
    MatrixFree,
}

impl Precond {
    /// Each kind's name, as [`FromStr`] reads it and [`fmt::Display`] writes it.
    pub const NAMES: &[&str] = &["auto", "none", "jacobi", "mg", "amg", "fft", "direct"];
    const ALL: &[Self] =
        &[Self::Auto, Self::None, Self::Jacobi, Self::Mg, Self::Amg, Self::Fft, Self::Direct];
}

impl Krylov {
    /// Each method's name, as [`FromStr`] reads it and [`fmt::Display`] writes it.
    pub const NAMES: &[&str] = &["auto", "cg", "minres", "gmres"];
    const ALL: &[Self] = &[Self::Auto, Self::Cg, Self::Minres, Self::Gmres];
}

impl Storage {
    /// Each kind's name, as [`FromStr`] reads it and [`fmt::Display`] writes it.
    pub const NAMES: &[&str] = &["auto", "csr", "matrix-free"];
    const ALL: &[Self] = &[Self::Auto, Self::Csr, Self::MatrixFree];
}

macro_rules! named {
    ($kind:ty, $what:literal) => {
        impl fmt::Display for $kind {
            fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
                formatter.pad(Self::NAMES[*self as usize])
            }
        }

        impl FromStr for $kind {
            type Err = Error;

            fn from_str(name: &str) -> Result<Self> {
                let unknown = || {
                    Error::Invalid(format!(
                        "`{name}` is no {}; use one of {}",
                        $what,
                        Self::NAMES.join(", ")
                    ))
                };
                Self::NAMES
                    .iter()
                    .position(|&known| known == name)
                    .map(|at| Self::ALL[at])
                    .ok_or_else(unknown)
            }
        }
    };
}

named!(Precond, "preconditioner");
named!(Krylov, "Krylov method");
named!(Storage, "kind of storage");
