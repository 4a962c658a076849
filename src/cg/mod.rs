//! Preconditioned conjugate gradients, over any operator and preconditioner.

mod custom;
mod iteration;
mod lanczos;
mod operator;
mod penalties;
mod report;
mod stopping;

pub use custom::Cg;
pub(crate) use iteration::{Run, Watcher, Workspace};
pub use operator::{Operator, Preconditioner};
pub(crate) use operator::{System, descend, descend_tile, turned};
pub use report::{Progress, Report, Sample, Status};
pub use stopping::Tolerance;
pub(crate) use stopping::{ErrorCheck, Goal};
