//! The size of a voxel and the corner of the box, where a file states them.

use ndarray::ArrayD;

use super::description::Description;
use super::directory::{Directory, Tag};
use crate::Result;
use crate::error::refuse;
use crate::io::FieldFile;
use crate::io::picture::pixel_size;

type Xy = [f64; 2];

pub(super) fn placed(
    values: ArrayD<f64>,
    directory: &Directory,
    description: &Description,
) -> Result<FieldFile> {
    let (axes, height) = (values.ndim(), values.shape()[values.ndim() - 2]);
    let (pixel, corner) = match (on_map(directory, height)?, description.voxel) {
        (Some((pixel, corner)), _) => (Some(pixel), corner),
        (None, [Some(x), y, _]) => (Some([x, y.unwrap_or(x)]), None),
        (None, _) => (from_resolution(directory, description)?, None),
    };
    let z = description.voxel[2].map(|z| z.abs() * description.units[1].unwrap_or(1.0));
    // With no distance between its slices, a stack is taken to have that between its columns.
    let spacing = pixel.map(|[x, y]| [x, y, z.unwrap_or(x)][..axes].to_vec());
    let spacing = spacing.filter(|sides| sides.iter().all(|&side| side.is_normal() && side > 0.0));
    let origin = corner.map(|[x, y]| [x, y, 0.0][..axes].to_vec());
    let origin =
        origin.filter(|corner| spacing.is_some() && corner.iter().all(|at| at.is_finite()));
    Ok(FieldFile { values, spacing, origin })
}

fn from_resolution(directory: &Directory, description: &Description) -> Result<Option<Xy>> {
    let density = |tag| directory.numbers(tag).ok().and_then(|numbers| numbers.first().copied());
    let density = density(Tag::XResolution).zip(density(Tag::YResolution)).map(Xy::from);
    let inch = match directory.integer(Tag::ResolutionUnit, 2)? {
        2 => Some(1.0),
        3 => Some(2.54),
        _ => None,
    };
    if !description.has_unit {
        return Ok(density.and_then(|density| pixel_size(density, inch)));
    }
    let [x, y] = density.unwrap_or([1.0; 2]);
    // ImageJ takes a print resolution that it is given for a calibration in inches.
    let is_for_print = inch == Some(1.0) && x >= 72.0 && pixel_size([x, y], inch).is_none();
    Ok((!is_for_print).then_some([1.0 / x, description.units[0].unwrap_or(1.0) / y]))
}

/// A GeoTIFF's pixel size and lower left corner, if they are lengths and not degrees.
fn on_map(directory: &Directory, height: usize) -> Result<Option<(Xy, Option<Xy>)>> {
    const MODEL_IS_GEOGRAPHIC: [f64; 4] = [1024.0, 0.0, 1.0, 2.0];
    const PIXEL_IS_POINT: [f64; 4] = [1025.0, 0.0, 1.0, 2.0];
    let scale = directory.numbers(Tag::ModelPixelScale)?;
    let (tie, matrix) =
        (directory.numbers(Tag::ModelTiepoint)?, directory.numbers(Tag::ModelTransformation)?);
    let (dx, dy, top_left) = match (&scale[..], &tie[..], &matrix[..]) {
        (&[dx, dy, ..], &[column, row, _, x, y, _], _) => {
            (dx, dy, Some([x - column * dx, y + row * dy]))
        }
        (&[dx, dy, ..], ..) => (dx, dy, None),
        (_, _, &[dx, 0.0, _, x, 0.0, dy, _, y, ..]) => (dx, -dy, Some([x, y])),
        (_, _, []) => return Ok(None),
        _ => refuse!("the map is turned; warp it so that north is up"),
    };
    if dx < 0.0 || dy < 0.0 {
        refuse!("the map is mirrored; warp it so that north is up");
    }
    let keys = directory.numbers(Tag::GeoKeyDirectory)?;
    let (keys, _) = keys.as_chunks();
    // Such a pixel's coordinates are those of its centre.
    let inset = if keys.contains(&PIXEL_IS_POINT) { 0.5 } else { 0.0 };
    let corner = top_left.map(|[x, y]| [x - inset * dx, y + (inset - height as f64) * dy]);
    Ok((!keys.contains(&MODEL_IS_GEOGRAPHIC)).then_some(([dx, dy], corner)))
}
