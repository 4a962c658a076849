//! A file to write: checked before the work starts, and filled after it.

use std::io::Write;
use std::path::{Path, PathBuf};

use flate2::Compression;
use flate2::write::GzEncoder;
use ndarray::{Array1, ArrayViewD, CowArray, Ix2};

use super::destination::{Destination, Sink};
use super::format::Format;
use super::vtk::{Data, Geometry};
use super::{matrix_market, naming, npy, npz, png, table, vtk};
use crate::error::refuse;
use crate::sparse::Csr;
use crate::{Axis, Error, Grid, Result, Solution};

/// What an [`Output`] will hold, which decides the extensions that it may have.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Content {
    /// A sparse matrix: `.mtx`, `.mtx.gz` or `.npz`.
    Matrix,
    /// A vector, or several as columns: `.npy`, `.csv`, `.mtx` or `.mtx.gz`.
    Vector,
    /// A value for each cell of a grid: as a vector, or `.vti` or `.vtr`, or in two dimensions `.png`.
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
            Self::Field { dimensions: 2 } => ("a field", &[Npy, Csv, Mtx, MtxGz, Vti, Vtr, Png]),
            Self::Field { dimensions: 3 } => ("a 3D field", &[Npy, Csv, Mtx, MtxGz, Vti, Vtr]),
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

    /// [`Output::create`] for [`Output::write_solution`] on this `grid`.
    pub fn for_solution(path: &Path, grid: &Grid) -> Result<Self> {
        let output = Self::create(path, Content::Field { dimensions: grid.dimensions() })?;
        output.check_cells(grid).map(|()| output)
    }

    fn check_cells(&self, grid: &Grid) -> Result<()> {
        if self.format == Some(Format::Vti) && grid.axes().iter().any(|&own| grid.is_graded(own)) {
            let cause = "a .vti file has equal cells, but this grid is graded; write .vtr";
            return Err(Error::Invalid(cause.into()).in_file(&self.path));
        }
        Ok(())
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
            Some(Format::Vti | Format::Vtr) => {
                let cells: Vec<usize> = field.shape().iter().rev().copied().collect();
                let faces = std::array::from_fn(|axis| {
                    let numbers = 0..=cells.get(axis).copied().unwrap_or(0);
                    numbers.map(|face| origin[axis] + face as f64 * spacing[axis]).collect()
                });
                let (geometry, u) = (self.geometry(origin, spacing, faces), field.view().into());
                let data = [("u", Data::Scalars(u))];
                self.write(content, |sink| vtk::write(sink, field.shape(), &geometry, &data))
            }
            Some(Format::Png) => self
                .write(content, |sink| png::write(sink, as_rows(&field)?.view(), self.brightest)),
            Some(Format::Mtx | Format::MtxGz) => {
                self.write_array(field.flatten().view().into_dyn())
            }
            _ => self.write_array(field),
        }
    }

    /// [`Output::write_field`] for a solution. A `.vti` or `.vtr` file also gets the cell data
    /// `gradient`, `flux`, `k` and `region`.
    pub fn write_solution(&self, solution: &Solution) -> Result<()> {
        let grid = solution.grid();
        if !matches!(self.format, Some(Format::Vti | Format::Vtr)) {
            return self.write_field(solution.values(), grid.origin(), grid.spacing());
        }
        self.check_cells(grid)?;
        let faces = [Axis::X, Axis::Y, Axis::Z].map(|axis| grid.faces(axis));
        let faces = faces.map(|own| if own.is_empty() { vec![0.0] } else { own });
        let geometry = self.geometry(grid.origin(), grid.spacing(), faces);
        self.write(Content::Any, |sink| {
            vtk::write(sink, &grid.shape(), &geometry, &vtk::cell_data(solution)?)
        })
    }

    fn geometry(&self, origin: [f64; 3], spacing: [f64; 3], faces: [Vec<f64>; 3]) -> Geometry {
        match self.format {
            Some(Format::Vti) => Geometry::Image { origin, spacing },
            _ => Geometry::Rectilinear(faces),
        }
    }

    /// Writes [`Solution::flux`] across each axis as the arrays `x`, `y` and `z`, with the
    /// coordinates `x_faces`, `x_centres` and so on.
    pub fn write_fluxes(&self, solution: &Solution) -> Result<()> {
        let (grid, mut arrays) = (solution.grid(), Vec::new());
        for &axis in grid.axes() {
            arrays.push((axis.to_string(), solution.flux(axis)?));
            for (name, own) in [("faces", grid.faces(axis)), ("centres", grid.centres(axis))] {
                arrays.push((format!("{axis}_{name}"), Array1::from(own).into_dyn()));
            }
        }
        let views: Vec<_> = arrays.iter().map(|(name, own)| (name.as_str(), own.view())).collect();
        self.write_arrays(&views)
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
