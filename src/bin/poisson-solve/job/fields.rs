//! Turns each `F` of the command line into a field.

use std::path::Path;

use ndarray::ArrayD;
use poisson_solve::io::{is_picture, npy_shape, read_field, read_npy_layers};
use poisson_solve::{Error, Field, Grid, Result};

use super::extent::{Extent, grid_of};
use crate::args::FieldText;

#[derive(Default)]
pub struct FieldReader {
    /// Whether other ranks share the problem, so that none may read a whole file.
    pub is_shared: bool,
    /// The grid, once a flag or a file has given it.
    pub grid: Option<Grid>,
    /// What the files have stated about the box.
    pub extent: Extent,
    /// The brightest level that a picture can have, if one was read as a field of values.
    pub grey_levels: Option<f64>,
    /// An expression in `z`, which a 2D grid must refuse.
    pub in_z: Option<String>,
}

impl FieldReader {
    pub fn field(&mut self, text: &FieldText) -> Result<Field<'static>> {
        match text {
            FieldText::File(path) => self.file(path, false),
            FieldText::Expression(text, expression) => {
                if expression.uses_z() {
                    self.in_z = Some(text.clone());
                }
                let arrays = expression.arrays().iter().map(|name| self.file(name.as_ref(), false));
                let arrays = arrays.collect::<Result<Vec<_>>>()?;
                match &self.grid {
                    Some(grid) => expression.clone().with_arrays(grid, arrays),
                    None => Ok(expression.clone().into()),
                }
            }
        }
    }

    /// Reads the files in an expression, for what they say of the grid.
    pub fn inspect(&mut self, text: &FieldText) -> Result<()> {
        let FieldText::Expression(_, expression) = text else { return Ok(()) };
        expression.arrays().iter().try_for_each(|name| self.file(name.as_ref(), false).map(drop))
    }

    pub fn file(&mut self, path: &Path, is_region: bool) -> Result<Field<'static>> {
        if self.is_shared {
            if !path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("npy")) {
                return Err(Error::Invalid(
                    "several ranks read only .npy files, each its own part; convert it".into(),
                )
                .in_file(path));
            }
            let (shape, path) = (npy_shape(path)?, path.to_owned());
            self.learn_shape(&shape, &path)?;
            return Ok(Field::from_layers(shape, move |layers| read_npy_layers(&path, layers)));
        }
        let file = read_field(path)?;
        self.extent.note(&file, path);
        let mut values = file.values;
        self.learn_shape(values.shape(), path)?;
        if is_picture(path) {
            let brightest = values.fold(0.0, |brightest, &level| level.max(brightest));
            match is_region {
                true => values.mapv_inplace(|level| (level > brightest / 2.0).into()),
                false => self.grey_levels = Some(if brightest > 255.0 { 65535.0 } else { 255.0 }),
            }
        }
        Ok(self.reshaped(values).into())
    }

    fn learn_shape(&mut self, shape: &[usize], path: &Path) -> Result<()> {
        if self.grid.is_none() {
            self.grid = Some(grid_of(shape, path)?);
        }
        Ok(())
    }

    /// A flat list of one value for each cell, as `-o u.mtx` writes, takes the grid's shape.
    fn reshaped(&self, values: ArrayD<f64>) -> ArrayD<f64> {
        match self.grid.as_ref().map(Grid::shape) {
            Some(shape)
                if values.ndim() == 1
                    && Some(values.len())
                        == shape.iter().try_fold(1usize, |all, &size| all.checked_mul(size)) =>
            {
                values.into_shape_with_order(shape).expect("the lengths match")
            }
            _ => values,
        }
    }
}
