//! Preconditioned conjugate gradients, over any operator and preconditioner.

pub use crate::krylov::{Operator, Preconditioner};
pub use crate::solver::{Cg, Progress, Report, Sample, Status, Tolerance};
