//! Boxes of cells: their geometry, their numbering, and the slab that this process owns.

mod geometry;
mod lattice;
mod slab;
mod team;

pub use geometry::{Axis, Grid, Point, Wall};
pub(crate) use lattice::Lattice;
pub(crate) use slab::{Ghosts, Layers, Place, Slab};
#[cfg(feature = "mpi")]
pub(crate) use team::Link;
pub(crate) use team::Team;
