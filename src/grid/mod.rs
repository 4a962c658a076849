//! Boxes of cells: their geometry, their numbering, and the slab that this process owns.

mod communicator;
mod geometry;
mod grading;
mod interpolant;
mod interval;
mod lattice;
mod quadrature;
mod shape;
mod slab;

pub(crate) use communicator::Communicator;
#[cfg(feature = "mpi")]
pub(crate) use communicator::Transport;
pub use geometry::{Axis, Grid, Point, Wall};
pub(crate) use interpolant::Interpolant;
pub(crate) use interval::Interval;
pub(crate) use lattice::Lattice;
pub(crate) use quadrature::{Patch, Quadrature, edges};
pub(crate) use shape::{
    Block, Piece, SAMPLES, SNAP, Segment, Shape, Surface, TooFine, Xyz, moved, within,
};
pub(crate) use slab::{Ghosts, Layers, Place, Slab};
