//! A file to write: checked before the work starts, and filled after it.

use std::io::Write;
use std::path::{Path, PathBuf};

use flate2::Compression;
use flate2::write::GzEncoder;
use ndarray::{ArrayViewD, CowArray, Ix2};

use super::destination::{Destination, Sink};
use super::format::Format;
use super::{matrix_market, naming, npy, npz, png, table, vti};
use crate::error::refuse;
use crate::sparse::Csr;
use crate::{Error, Result};

/// What an [`Output`] will hold, which decides the extensions that it may have.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Content {
    /// A sparse matrix: `.mtx`, `.mtx.gz` or `.npz`.
    Matrix,
    /// A vector, or several as columns: `.npy`, `.csv`, `.mtx` or `.mtx.gz`.
    Vector,
    /// A value for each cell of a grid: as a vector, or `.vti`, or in two dimensions `.png`.
    Field {
        /// How many axes the grid has.
        dimensions: usize,
    },
    /// Named arrays: `.npz`.
    Fluxes,
    /// A table that the caller formats: `.csv`.
    History,
    /// Bytes, under any name.
    Any,
}

impl Content {
    fn check(self, format: Option<Format>) -> Result<()> {
        use Format::*;
        let (what, formats): (_, &[_]) = match self {
            Self::Matrix => ("a matrix", &[Mtx, MtxGz, Npz]),
            Self::Vector => ("a vector", &[Npy, Csv, Mtx, MtxGz]),
            Self::Field { dimensions: 2 } => ("a field", &[Npy, Csv, Mtx, MtxGz, Vti, Png]),
            Self::Field { dimensions: 3 } => ("a 3D field", &[Npy, Csv, Mtx, MtxGz, Vti]),
            Self::Field { dimensions } => refuse!("a field has 2 or 3 axes, not {dimensions}"),
            Self::Fluxes => ("a set of arrays", &[Npz]),
            Self::History => ("a history", &[Csv]),
            Self::Any => return Ok(()),
        };
        if !format.is_some_and(|format| formats.contains(&format)) {
            refuse!("{what} is written as {}; change the extension", Format::list(formats));
        }
        Ok(())
    }
}

/// A file that will appear whole or not at all. An earlier file of its name stays as it is until a
/// write has succeeded.
#[derive(Debug)]
pub struct Output {
    path: PathBuf,
    format: Option<Format>,
    destination: Destination,
    brightest: Option<f64>,
}

impl Output {
    /// Checks that the extension suits the `content` and that the place can be written. Nothing is
    /// left on disk.
    pub fn create(path: &Path, content: Content) -> Result<Self> {
        naming(path, || {
            let format = Format::of(path);
            content.check(format)?;
            let destination = Destination::check(path)?;
            Ok(Self { path: path.to_owned(), format, destination, brightest: None })
        })
    }

    /// The path as it was given.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Makes a `.png` hold a field's values as grey levels, rounded and clamped, where otherwise
    /// their range is stretched from black to white. It has 8 bits if the `brightest` level of the
    /// picture that the field came from fits in them, and else 16.
    pub fn with_grey_levels(self, brightest: f64) -> Self {
        Self { brightest: Some(brightest), ..self }
    }

    /// Writes a sparse matrix, which reads back bit for bit.
    pub fn write_matrix(&self, matrix: &Csr) -> Result<()> {
        self.write(Content::Matrix, |sink| match self.format {
            Some(Format::Npz) => npz::write_matrix(sink, matrix),
            _ => self.write_text(sink, |mut text| matrix_market::write_matrix(&mut text, matrix)),
        })
    }

    /// Writes an array, which reads back bit for bit. `.mtx` takes one or two dimensions.
    pub fn write_array(&self, array: ArrayViewD<f64>) -> Result<()> {
        self.write(Content::Vector, |sink| match (self.format, array.ndim()) {
            (Some(Format::Npy), _) => npy::write(sink, array),
            (Some(Format::Csv), _) => table::write(sink, array.shape(), as_rows(&array)?.view()),
            (_, ..=2) => {
                let rows = as_rows(&array)?;
                self.write_text(sink, |mut text| matrix_market::write_array(&mut text, rows.view()))
            }
            _ => refuse!("a .mtx file holds two dimensions at most; write .npy"),
        })
    }

    /// Writes the cells of a grid, indexed `[y, x]` or `[z, y, x]`, with NaN in solids. `origin` is
    /// the box's lowest corner and `spacing` a cell's size, both as x, y, z. In `.mtx` the field
    /// is one column, in the order of the matrix's rows.
    pub fn write_field(
        &self,
        field: ArrayViewD<f64>,
        origin: [f64; 3],
        spacing: [f64; 3],
    ) -> Result<()> {
        let content = Content::Field { dimensions: field.ndim() };
        naming(&self.path, || content.check(self.format))?;
        match self.format {
            Some(Format::Vti) => {
                self.write(content, |sink| vti::write(sink, field, origin, spacing))
            }
            Some(Format::Png) => self
                .write(content, |sink| png::write(sink, as_rows(&field)?.view(), self.brightest)),
            Some(Format::Mtx | Format::MtxGz) => {
                self.write_array(field.flatten().view().into_dyn())
            }
            _ => self.write_array(field),
        }
    }

    /// Writes named arrays, as `numpy.savez` does.
    pub fn write_arrays(&self, arrays: &[(&str, ArrayViewD<f64>)]) -> Result<()> {
        self.write(Content::Fluxes, |sink| npz::write_arrays(sink, arrays))
    }

    /// Writes these bytes as they are.
    pub fn write_bytes(&self, bytes: &[u8]) -> Result<()> {
        self.write(Content::Any, |sink| Ok(sink.write_all(bytes)?))
    }

    fn write(&self, content: Content, fill: impl FnOnce(&mut Sink) -> Result<()>) -> Result<()> {
        naming(&self.path, || {
            content.check(self.format)?;
            self.destination.write(fill)
        })
    }

    /// Compresses what `fill` writes, if the extension asks for that.
    fn write_text(
        &self,
        sink: &mut Sink,
        fill: impl FnOnce(&mut (dyn Write + Send)) -> Result<()>,
    ) -> Result<()> {
        if self.format != Some(Format::MtxGz) {
            return fill(sink);
        }
        let mut encoder = GzEncoder::new(sink, Compression::new(2));
        fill(&mut encoder)?;
        Ok(encoder.try_finish()?)
    }
}

/// A vector as one column, and any other array as the rows along its last axis.
fn as_rows<'a>(array: &'a ArrayViewD<f64>) -> Result<CowArray<'a, f64, Ix2>> {
    let shape = match array.shape() {
        [] | [_] => (array.len(), 1),
        [outer @ .., last] => (outer.iter().product(), *last),
    };
    array.to_shape(shape).map_err(|error| Error::Invalid(error.to_string()))
}
