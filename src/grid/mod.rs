//! Boxes of cells: their geometry, their numbering, and the slab that this process owns.

mod communicator;
mod geometry;
mod lattice;
mod slab;

pub(crate) use communicator::Communicator;
#[cfg(feature = "mpi")]
pub(crate) use communicator::Transport;
pub use geometry::{Axis, Grid, Point, Wall};
pub(crate) use lattice::Lattice;
pub(crate) use slab::{Ghosts, Layers, Place, Slab};
