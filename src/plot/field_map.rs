//! A field as a heat map.

use std::ops::Range;

use ndarray::{ArrayView2, ArrayViewD};
use plotters::prelude::DrawingBackend;

use super::chart::axis::Axis;
use super::chart::colour_bar::ColourBar;
use super::chart::frame::{self, FOOT, Frame};
use super::chart::heading::Heading;
use super::chart::slice::Slice;
use super::chart::ticks::number;
use super::render::{Bitmap, Canvas, Drawing, Point, Rect, failure};
use crate::Result;
use crate::error::refuse;

const AXIS_NAMES: [&str; 3] = ["x", "y", "z"];
/// A side of the box is drawn at least this fraction as long as the longest.
const THINNEST: f64 = 0.25;
/// Narrower figures are padded to this width, to leave room for the title.
const LEAST_WIDTH: f64 = 860.0;
const GAP: f64 = 30.0;
const BAR_WIDTH: f64 = 26.0;
const LEAST_BAR_HEIGHT: f64 = 280.0;

/// A heat map of a 2D field, or of the three mid-planes of a 3D one on a shared colour scale.
///
/// Cells that are NaN or infinite are blank. The box keeps its proportions up to 4 to 1; past that
/// its short sides are stretched, and the figure says so. A large field is sampled at the pixels,
/// and the colour scale spans the values shown. Contours follow the colour bar's ticks, unless the
/// field is so rough that they would hide it.
///
/// ```
/// use ndarray::Array2;
/// use poisson_solve::plot::{FieldMap, Figure};
///
/// let u = Array2::from_shape_fn((30, 60), |(y, x)| (x * y) as f64);
/// let png = FieldMap::new("Solution", "u", u.view().into_dyn(), &[0.0..2.0, 0.0..1.0])?.png()?;
/// # Ok::<(), poisson_solve::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct FieldMap {
    heading: Heading,
    slices: Vec<Slice>,
    colours: ColourBar,
    has_contours: bool,
}

impl FieldMap {
    /// Samples `field`, which is indexed `[y, x]` or `[z, y, x]` from the lowest coordinates, and
    /// fills the box `domain`, given as `[x, y]` or `[x, y, z]`. `quantity` names the colour bar.
    ///
    /// # Errors
    ///
    /// If the field is empty or not 2D or 3D, or if the box lacks a finite, increasing range for
    /// each of its axes.
    pub fn new(
        title: impl Into<String>,
        quantity: impl Into<String>,
        field: ArrayViewD<f64>,
        domain: &[Range<f64>],
    ) -> Result<Self> {
        check(field.shape(), domain)?;
        let (longest_side, caption_height) =
            if domain.len() == 2 { (660.0, 8.0) } else { (400.0, 40.0) };
        let longest = domain.iter().map(length).fold(0.0, f64::max);
        let shares: Vec<f64> = domain.iter().map(|range| length(range) / longest).collect();
        let side = |axis: usize| (shares[axis].max(THINNEST) * longest_side).round();
        let mut heading = Heading::new(title);
        if shares.iter().any(|&share| share < THINNEST) {
            heading.subtitle = Some("not to scale".to_owned());
        }

        let planes = planes(field, domain)?;
        let tallest =
            planes.iter().map(|plane| side(plane.axes[1])).fold(LEAST_BAR_HEIGHT, f64::max);
        let top = heading.height() + caption_height;
        let mut left = 8.0;
        let mut slices = Vec::new();
        for Plane { values, axes, caption } in planes {
            let [width, height] = axes.map(side);
            let [x, y] = axes.map(|axis| Axis::spanning([domain[axis].start, domain[axis].end]));
            let (x, y) = (x.horizontal(width), y.vertical(0.7 * height));
            left += frame::side(&y);
            let rect = Rect { left, top: top + ((tallest - height) / 2.0).floor(), width, height };
            let names = axes.map(|axis| AXIS_NAMES[axis]);
            slices.push(Slice::new(values, Frame { rect, x, y }, names, caption));
            left += width + GAP;
        }
        let colours = ColourBar {
            name: quantity.into(),
            rect: Rect { left, top, width: BAR_WIDTH, height: tallest },
            axis: Axis::spanning(slices.iter().flat_map(Slice::values)).vertical(1.5 * tallest),
            is_grey: false,
        };
        Ok(Self { heading, slices, colours, has_contours: true }.centred())
    }

    /// [`FieldMap::new`] for a field on `grid`, or for evenly picked cells of it. Graded cells are
    /// drawn at their true places.
    pub fn on_grid(
        title: impl Into<String>,
        quantity: impl Into<String>,
        field: ArrayViewD<f64>,
        grid: &crate::Grid,
    ) -> Result<Self> {
        check(field.shape(), grid.domain())?;
        let (mut field, pixels) =
            (ndarray::CowArray::from(field), if grid.axes().len() == 2 { 660 } else { 200 });
        for (&axis, range) in
            grid.axes().iter().zip(grid.domain()).filter(|one| grid.is_graded(*one.0))
        {
            let (along, faces) =
                (ndarray::Axis(field.ndim() - 1 - axis as usize), grid.faces(axis));
            let pick = |pixel: u32| {
                let at = range.start + length(range) * (f64::from(pixel) + 0.5) / f64::from(pixels);
                let cell = faces.partition_point(|&face| face <= at).clamp(1, faces.len() - 1) - 1;
                cell * field.len_of(along) / (faces.len() - 1)
            };
            field = field.select(along, &(0..pixels).map(pick).collect::<Vec<_>>()).into();
        }
        Self::new(title, quantity, field.view(), grid.domain())
    }

    /// Leaves out the contour lines.
    pub fn without_contours(self) -> Self {
        Self { has_contours: false, ..self }
    }

    /// Shades from black to white instead of in viridis, as for a photograph.
    pub fn grey(mut self) -> Self {
        self.colours.is_grey = true;
        self
    }

    fn right_edge(&self) -> f64 {
        self.colours.rect.left + BAR_WIDTH + frame::side(&self.colours.axis) + 8.0
    }

    fn width(&self) -> f64 {
        self.right_edge().max(LEAST_WIDTH)
    }

    fn centred(mut self) -> Self {
        let shift = ((self.width() - self.right_edge()) / 2.0).floor();
        self.slices.iter_mut().for_each(|slice| slice.frame.rect.left += shift);
        self.colours.rect.left += shift;
        self
    }
}

impl Drawing for FieldMap {
    fn size(&self) -> (usize, usize) {
        let bar = self.colours.rect;
        (self.width() as usize, (bar.top + bar.height + FOOT + 4.0) as usize)
    }

    fn underlay(&self) -> Vec<(Point, Bitmap)> {
        let maps = self.slices.iter().map(|slice| (slice.frame.rect, slice.bitmap(&self.colours)));
        let bar = (self.colours.rect, self.colours.gradient());
        maps.chain([bar]).map(|(rect, bitmap)| ((rect.left, rect.top), bitmap)).collect()
    }

    fn draw(&self, canvas: &Canvas<impl DrawingBackend>) -> Result<()> {
        self.heading.draw(canvas, self.width())?;
        for slice in &self.slices {
            if self.has_contours {
                slice.draw_contours(canvas, &self.colours)?;
            }
            slice.draw_axes(canvas)?;
        }
        self.colours.draw(canvas)
    }
}

struct Plane<'a> {
    values: ArrayView2<'a, f64>,
    /// Which axes of the box run across the page and up it.
    axes: [usize; 2],
    caption: String,
}

/// A 2D field itself, or the middle layer of cells along each axis of a 3D one.
fn planes<'a>(field: ArrayViewD<'a, f64>, domain: &[Range<f64>]) -> Result<Vec<Plane<'a>>> {
    if let Ok(values) = field.clone().into_dimensionality() {
        return Ok(vec![Plane { values, axes: [0, 1], caption: String::new() }]);
    }
    let mid_plane = |(normal, axes): (usize, [usize; 2])| {
        let index = ndarray::Axis(2 - normal);
        let (cells, range) = (field.len_of(index), &domain[normal]);
        let layer = cells / 2;
        let at = range.start + length(range) * ((layer as f64 + 0.5) / cells as f64);
        let values = field.clone().index_axis_move(index, layer);
        let caption = format!("{} = {}", AXIS_NAMES[normal], number(at));
        Ok(Plane { values: values.into_dimensionality().map_err(failure)?, axes, caption })
    };
    [(2, [0, 1]), (1, [0, 2]), (0, [1, 2])].into_iter().map(mid_plane).collect()
}

fn check(shape: &[usize], domain: &[Range<f64>]) -> Result<()> {
    if !matches!(shape.len(), 2 | 3) || shape.contains(&0) {
        refuse!("cannot plot a field of shape {shape:?}: give it 2 or 3 axes, none of them empty");
    }
    let is_valid = |range| length(range).is_finite() && length(range) > 0.0;
    if domain.len() != shape.len() || !domain.iter().all(is_valid) {
        refuse!(
            "cannot plot a {}D field in the box {domain:?}: give each axis one finite, increasing \
             range",
            shape.len()
        );
    }
    Ok(())
}

fn length(range: &Range<f64>) -> f64 {
    range.end - range.start
}
