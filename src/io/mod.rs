//! Matrices, vectors and fields in files, and fields as expressions.
//!
//! A file's format follows from its extension, in any letter case. Every error names the file.
//! A part of a file is named after a colon: `fields.npz:k`, `table.csv:porosity`, `system.petsc:2`.
//! So are a raw volume's shape and type: `rock.raw:256x256x128:u8`.
//!
//! ```no_run
//! use poisson_solve::io::{Content, Output, read_matrix};
//!
//! let output = Output::create("A.npz".as_ref(), Content::Matrix)?;
//! output.write_matrix(&read_matrix("A.mtx.gz".as_ref())?)?;
//! # Ok::<(), poisson_solve::Error>(())
//! ```

mod dense;
mod destination;
mod dtype;
mod entries;
mod expression;
mod field_file;
mod format;
mod hypre;
mod input;
mod matrix_market;
mod npy;
mod npz;
mod output;
mod petsc;
mod picture;
mod png;
mod raw;
mod table;
mod text;
mod tiff;
mod vtk;

use std::fs::File;
use std::ops::Range;
use std::path::Path;

use flate2::read::MultiGzDecoder;
use ndarray::{ArrayD, ArrayViewD};

#[cfg(feature = "mpi")]
pub(crate) use destination::Destination;
pub use expression::Expression;
pub use field_file::FieldFile;
use format::Format;
use input::Input;
pub use npy::npy_header;
pub use output::{Content, Output};

use crate::error::refuse;
use crate::kernel::ensure_room;
use crate::sparse::Csr;
use crate::{Error, Result};

/// Deflate cannot shrink anything by more than this factor.
const BEST_COMPRESSION: u64 = 1032;

/// Reads a matrix of any shape.
///
/// The file is `.mtx`, `.mtx.gz`, SciPy's sparse `.npz`, a dense `.npy`, PETSc's binary format,
/// hypre's IJ text, or a text table of `i j value` triplets or of all the entries.
pub fn read_matrix(path: &Path) -> Result<Csr> {
    naming(path, || {
        let Input { ref file, format, part } = Input::of(path).checked()?;
        match format {
            Some(Format::Mtx) => matrix_market::read_matrix(open(file)?),
            Some(Format::MtxGz) => matrix_market::read_matrix(MultiGzDecoder::new(open(file)?)),
            Some(Format::Npz) => npz::read_matrix(file, part),
            Some(Format::Npy) => dense::to_sparse(&read_npy(file, None)?),
            Some(Format::Petsc) => petsc::read_matrix(file, part),
            Some(Format::Hypre) => hypre::read_matrix(file),
            Some(Format::Csv | Format::Text) if part.is_none() => table::read_matrix(open(file)?),
            _ => refuse_format(
                file,
                "a matrix is read from .mtx, .mtx.gz, .npz, .npy, triplets in .txt or .csv",
            ),
        }
    })
}

/// Reads a vector, or a field indexed `[y, x]` or `[z, y, x]`, in standard layout.
///
/// The file is `.npy`, `.npz`, `.mtx`, `.mtx.gz`, a text table (`.csv`, `.tsv`, `.txt`, `.dat`), a
/// raw volume, a vector of PETSc's or hypre's, or a picture (`.png`, `.tif`, `.tiff`), whose top
/// row is the highest y. One column of text, or a table of one row, gives one dimension. NaN and
/// infinity are passed on.
pub fn read_array(path: &Path) -> Result<ArrayD<f64>> {
    Ok(read(path, false)?.values)
}

/// Reads what [`read_array`] does, with the cell size and the corner that the file states.
///
/// The two differ on a table that may be a list of points. If its only columns are `x,y,z`, the
/// last is here the value. If its first columns run over a grid and have no names, it is refused.
pub fn read_field(path: &Path) -> Result<FieldFile> {
    read(path, true)
}

fn read(path: &Path, is_field: bool) -> Result<FieldFile> {
    naming(path, || {
        let Input { ref file, format, part } = Input::of(path).checked()?;
        let values = match format {
            Some(Format::Csv | Format::Text) => return table::read(open(file)?, part, is_field),
            Some(Format::Png) => return png::read(open(file)?),
            Some(Format::Tiff) => return tiff::read(open(file)?),
            Some(Format::Npy) => read_npy(file, None),
            Some(Format::Npz) => npz::read_array(file, part),
            Some(Format::Mtx) => matrix_market::read_array(open(file)?),
            Some(Format::MtxGz) => matrix_market::read_array(MultiGzDecoder::new(open(file)?)),
            Some(Format::Raw) => raw::read(file, part),
            Some(Format::Petsc) => petsc::read_array(file, part),
            Some(Format::Hypre) => hypre::read_vector(file),
            Some(Format::Vti | Format::Vtr) | None => refuse_format(
                file,
                "an array is read from .npy, .npz, .mtx, .mtx.gz, .csv, .tsv, .txt, .dat, .png, .tif, .raw",
            ),
        };
        values.map(FieldFile::from)
    })
}

fn read_npy(path: &Path, layers: Option<Range<usize>>) -> Result<ArrayD<f64>> {
    npy::Header::of_file(path)?.read_values(path, layers)
}

fn refuse_format<T>(path: &Path, formats: &str) -> Result<T> {
    // PETSc's files may have any name, so a missing file is the likelier fault.
    path.metadata()?;
    refuse!("{formats}, PETSc's binary format or hypre's IJ text; save it as one of those")
}

/// Reads only these `layers` of the first axis of a `.npy` file.
pub fn read_npy_layers(path: &Path, layers: Range<usize>) -> Result<ArrayD<f64>> {
    naming(path, || read_npy(path, Some(layers)))
}

/// The shape of the array in a `.npy` file, from its header alone.
pub fn npy_shape(path: &Path) -> Result<Vec<usize>> {
    naming(path, || Ok(npy::Header::of_file(path)?.shape))
}

/// Whether the extension is that of a picture.
pub fn is_picture(path: &Path) -> bool {
    matches!(Format::of(path), Some(Format::Png | Format::Tiff))
}

/// Whether `path` is of a format that [`read_array`] takes: by its extension, by a raw volume's
/// shape after it, or because PETSc or hypre wrote the file.
pub fn is_array_file(path: &Path) -> bool {
    !matches!(Input::of(path).format, None | Some(Format::Vti | Format::Vtr))
}

/// Names the file in any error that `work` meets.
fn naming<T>(path: &Path, work: impl FnOnce() -> Result<T>) -> Result<T> {
    work().map_err(|error| error.in_file(path))
}

/// Names the `place` in the file where its content was found wrong.
fn within<T>(place: impl std::fmt::Display, result: Result<T>) -> Result<T> {
    result.map_err(|error| match error {
        Error::Invalid(cause) => Error::Invalid(format!("{place}: {cause}")),
        other => other,
    })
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
