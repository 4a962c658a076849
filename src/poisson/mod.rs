//! `-div(k grad u) + c u = f` on a 2D or 3D box, by cell-centred finite volumes.

mod assembly;
mod boundary;
mod cases;
mod conductors;
mod cut;
mod cuts;
mod effective;
mod field;
mod finder;
mod flows;
mod fluxes;
mod half;
mod level_set;
mod links;
mod medium;
mod mesh;
mod near_surface;
mod probe;
mod problem;
mod reader;
mod residual;
mod rows;
mod ruler;
mod scene;
mod solution;
mod solver;
mod source;

pub use assembly::Assembly;
pub use cases::Case;
pub use conductors::Conductances;
pub use effective::{Effective, assign_phases, effective};
pub use field::Field;
pub use flows::Flows;
pub use problem::{Boundary, Problem};
pub use solution::{Deviation, Solution, Statistics};
pub use solver::GridSolver;
