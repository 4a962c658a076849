//! `-div(k grad u) + c u = f` on a 2D or 3D box, by cell-centred finite volumes.

mod assembly;
mod boundary;
mod cases;
mod effective;
mod field;
mod flows;
mod fluxes;
mod medium;
mod mesh;
mod probe;
mod problem;
mod residual;
mod solution;
mod solver;

pub use assembly::Assembly;
pub use cases::Case;
pub use effective::{Effective, assign_phases, effective};
pub use field::Field;
pub use flows::Flows;
pub use problem::{Boundary, Problem};
pub use solution::{Deviation, Solution, Statistics};
pub use solver::GridSolver;
