//! NumPy's `.npz`, a zip archive of `.npy` files, and SciPy's sparse matrices in one.
//!
//! The `npz` feature of `npyz` is not used. It builds an old `zip` with the C libraries of bzip2
//! and zstd, takes one type of value a call, and holds each index in 64 bits.

mod archive;
mod sparse;
mod write;

use std::path::Path;

use ndarray::ArrayD;

use self::archive::Archive;
pub(super) use self::write::{write_arrays, write_matrix};
use super::{dense, text};
use crate::Result;
use crate::error::refuse;
use crate::sparse::Csr;

/// Reads SciPy's sparse matrix, or else a dense one as [`read_array`] does.
pub(super) fn read_matrix(path: &Path, name: Option<&str>) -> Result<Csr> {
    let mut archive = Archive::open(path)?;
    match name {
        None if archive.is_sparse() => sparse::read(path, archive),
        _ => dense::to_sparse(&named(&mut archive, name)?),
    }
}

/// Reads the array of this `name`, or the only one.
pub(super) fn read_array(path: &Path, name: Option<&str>) -> Result<ArrayD<f64>> {
    let mut archive = Archive::open(path)?;
    if name.is_none() && archive.is_sparse() {
        refuse!("the file holds a sparse matrix; save a vector or a field with numpy.save");
    }
    named(&mut archive, name)
}

fn named(archive: &mut Archive, name: Option<&str>) -> Result<ArrayD<f64>> {
    let names = archive.names();
    match (name, &names[..]) {
        (_, []) => refuse!("the archive holds no arrays; write it with numpy.savez"),
        (None, [only]) => archive.array(only),
        (Some(name), _) if names.iter().any(|known| known == name) => archive.array(name),
        _ => refuse!(
            "the archive holds the arrays {}; choose one by adding :NAME to the file's name",
            text::listed(&names)
        ),
    }
}
