//! Sums, dot products and norms that give the same bits on any number of threads.
//!
//! Each is a pairwise tree in strict arithmetic, whose shape depends on the length alone, over
//! vectorised leaves.

mod allocator;
pub(crate) mod blocks;
mod buffer;
mod compensated;
mod deduplicated;
mod memory;
#[cfg(feature = "mpi")]
pub(crate) mod mpi;
pub(crate) mod prefetch;
mod real;
mod reduce;
pub(crate) mod simd;
pub(crate) mod vector;

pub use allocator::{Allocator, share_machine};
pub use buffer::Buffer;
pub use memory::{available_memory, ensure_room};
pub use reduce::{ALGEBRAIC, dot, norm, sum, sum_squared_differences};
pub use simd::instruction_set;

pub(crate) use compensated::{Compensated, two_sum};
pub(crate) use deduplicated::Deduplicated;
pub(crate) use real::{Lanes, Real, normaliser};
pub(crate) use reduce::{dot_f32, dot_tile_f32, sum_of_magnitudes};
