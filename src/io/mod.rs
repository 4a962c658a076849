//! Matrices, vectors and fields in files, and fields as expressions.
//!
//! A file's format follows from its extension, in any letter case. Every error names the file.
//!
//! ```no_run
//! use poisson_solve::io::{Content, Output, read_matrix};
//!
//! let output = Output::create("A.npz".as_ref(), Content::Matrix)?;
//! output.write_matrix(&read_matrix("A.mtx.gz".as_ref())?)?;
//! # Ok::<(), poisson_solve::Error>(())
//! ```

mod destination;
mod expression;
mod field_file;
mod format;
mod matrix_market;
mod npy;
mod npz;
mod output;
mod picture;
mod png;
mod table;
mod text;
mod tiff;
mod vti;

use std::fs::File;
use std::ops::Range;
use std::path::Path;

use flate2::read::MultiGzDecoder;
use ndarray::{ArrayD, ArrayViewD};

pub use expression::Expression;
pub use field_file::FieldFile;
use format::Format;
pub use npy::npy_header;
pub use output::{Content, Output};

use crate::error::refuse;
use crate::kernel::ensure_room;
use crate::sparse::Csr;
use crate::{Error, Result};

/// Reads a matrix of any shape from `.mtx`, `.mtx.gz` or SciPy's sparse `.npz`.
pub fn read_matrix(path: &Path) -> Result<Csr> {
    naming(path, || match Format::of(path) {
        Some(Format::Mtx) => matrix_market::read_matrix(open(path)?),
        Some(Format::MtxGz) => matrix_market::read_matrix(MultiGzDecoder::new(open(path)?)),
        Some(Format::Npz) => npz::read_matrix(path),
        _ => refuse!("a matrix is read from .mtx, .mtx.gz or .npz; save it as one of those"),
    })
}

/// Reads a vector, or a field indexed `[y, x]` or `[z, y, x]`, in standard layout.
///
/// The file is `.npy`, `.mtx`, `.mtx.gz`, a text table (`.csv`, `.tsv`, `.txt`, `.dat`) or a
/// picture (`.png`, `.tif`, `.tiff`), whose top row is the highest y. One column of text, or a
/// table of one row, gives one dimension. NaN and infinity are passed on.
pub fn read_array(path: &Path) -> Result<ArrayD<f64>> {
    naming(path, || match Format::of(path) {
        Some(Format::Npy) => npy::read(path, None),
        Some(Format::Mtx) => matrix_market::read_array(open(path)?),
        Some(Format::MtxGz) => matrix_market::read_array(MultiGzDecoder::new(open(path)?)),
        Some(Format::Csv | Format::Text) => table::read(open(path)?),
        Some(Format::Png) => png::read(open(path)?),
        Some(Format::Tiff) => tiff::read(open(path)?),
        _ => refuse!(
            "an array is read from .npy, .mtx, .mtx.gz, .csv, .tsv, .txt, .dat, .png or .tif; save it as one of those"
        ),
    })
}

/// Reads what [`read_array`] does, with the cell size and the corner that the file states.
pub fn read_field(path: &Path) -> Result<FieldFile> {
    read_array(path).map(FieldFile::from)
}

/// Reads only these `layers` of the first axis of a `.npy` file.
pub fn read_npy_layers(path: &Path, layers: Range<usize>) -> Result<ArrayD<f64>> {
    naming(path, || npy::read(path, Some(layers)))
}

/// The shape of the array in a `.npy` file, from its header alone.
pub fn npy_shape(path: &Path) -> Result<Vec<usize>> {
    naming(path, || Ok(npy::Header::of_file(path)?.shape))
}

/// Whether the extension is that of a picture.
pub fn is_picture(path: &Path) -> bool {
    matches!(Format::of(path), Some(Format::Png | Format::Tiff))
}

/// Whether the extension is one that [`read_array`] takes.
pub fn is_array_file(path: &Path) -> bool {
    !matches!(Format::of(path), None | Some(Format::Npz | Format::Vti))
}

/// Names the file in any error that `work` meets.
fn naming<T>(path: &Path, work: impl FnOnce() -> Result<T>) -> Result<T> {
    work().map_err(|error| error.in_file(path))
}

fn open(path: &Path) -> Result<File> {
    if path.is_dir() {
        refuse!("this is a folder; name a file");
    }
    Ok(File::open(path)?)
}

/// Words a decoding library's complaint.
fn damaged(cause: impl std::fmt::Display) -> Error {
    Error::Invalid(format!(
        "the file is damaged, cut short or not what its extension says ({cause}); copy or save it again"
    ))
}

/// An array of zeros, if there is room for it.
fn zeros(shape: &[usize]) -> Result<ArrayD<f64>> {
    let len: f64 = shape.iter().map(|&len| len.max(1) as f64).product();
    ensure_room(8.0 * len, format_args!("an array of shape {shape:?}"))?;
    Ok(ArrayD::zeros(shape))
}

/// The values of an array that is known to be in standard layout.
fn values_mut(array: &mut ArrayD<f64>) -> &mut [f64] {
    array.as_slice_mut().expect("a new array is in standard layout")
}

/// The array with its axes reversed, in standard layout.
fn transposed(array: ArrayViewD<f64>) -> Result<ArrayD<f64>> {
    let mut transposed = zeros(array.t().shape())?;
    transposed.assign(&array.t());
    Ok(transposed)
}
