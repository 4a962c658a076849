//! A solver for Poisson problems and sparse linear systems: conjugate gradients, MINRES or GMRES
//! with geometric or algebraic multigrid, chosen from the matrix.
//!
//! ```
//! use poisson_solve::{Grid, Point, Problem, Solver};
//!
//! let problem = Problem::new(Grid::square(100)).source(|p: Point| p.x * p.y);
//! let solution = problem.solve()?;
//! assert_eq!(solution.values().shape(), [100, 100]);
//! # let assembly = problem.assemble()?;
//! # let (matrix, b, mut x) = (assembly.matrix()?, assembly.rhs(), vec![0.0; 10_000]);
//!
//! let mut solver = Solver::new(&matrix)?;
//! let report = solver.solve(b, &mut x)?;
//! assert!(report.status.is_solved());
//! # Ok::<(), poisson_solve::Error>(())
//! ```
//!
//! [`Problem`] describes `-div(k grad u) + c u = f` on a box, and [`GridSolver`] solves it again
//! and again. [`Solver`] takes any matrix. [`cg::Cg`] takes any operator and preconditioner.
//! Results have the same bits on any number of threads.

#![cfg_attr(algebraic_gate, feature(float_algebraic))]

pub mod cg;
#[cfg(feature = "mpi")]
pub mod distributed;
mod error;
#[doc(hidden)]
pub mod frontend;
mod grid;
#[cfg(feature = "io")]
pub mod io;
pub mod kernel;
mod krylov;
#[cfg(feature = "plot")]
pub mod plot;
pub mod poisson;
mod precond;
mod solver;
pub mod sparse;

pub use error::{Error, MatrixFault, NetSource, Result, Unsupported};
pub use grid::{Axis, Grid, Point, Wall};
pub use poisson::{Boundary, Field, GridSolver, Problem, Solution};
pub use precond::LevelSize;
pub use solver::{
    Krylov, Matrix, NearNull, Options, Precond, Progress, Report, Solver, Status, Storage, Summary,
    Tolerance, Vector, VectorMut,
};
pub use sparse::Csr;
