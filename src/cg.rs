//! Preconditioned conjugate gradients, MINRES and GMRES, over any operator and preconditioner.

pub use crate::krylov::{Operator, Preconditioner};
pub use crate::solver::{Cg, Progress, Report, Sample, Status, Tolerance};
