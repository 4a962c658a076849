//! The Matrix Market exchange format (Boisvert, Pozo and Remington, 1996).

mod entries;
mod header;
mod read;
mod write;

pub(super) use read::{read_array, read_matrix};
pub(super) use write::{write_array, write_matrix};
