//! A field as a heat map.

use std::ops::Range;

use ndarray::ArrayViewD;
use plotters::prelude::DrawingBackend;

use super::Scale;
use super::chart::axis::Axis;
use super::chart::colour_bar::ColourBar;
use super::chart::frame::{self, FOOT, Frame};
use super::chart::heading::Heading;
use super::chart::slice::Slice;
use super::render::{Bitmap, Canvas, Drawing, Point, Rect};
use super::view::{Plane, View};
use crate::Result;
use crate::error::refuse;

/// The flux has no bound at corners, so its scale leaves out this part of the pixels at each end.
const OUTLIERS: f64 = 0.003;
/// A logarithmic scale ends at this part of its top, under which the solver's tolerance shows.
const FAINTEST: f64 = 1e-8;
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
/// and the colour scale spans the values shown. Labelled contours follow the colour bar's ticks, unless
/// the field is so rough that they would hide it.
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
        let (title, label) = (Some(title.into()), Some(quantity.into()));
        Self::of_array(field, domain, &View { title, label, ..View::default() })
    }

    fn of_array(field: ArrayViewD<f64>, domain: &[Range<f64>], view: &View) -> Result<Self> {
        check(field.shape(), domain)?;
        Ok(Self::compose(view, domain, |mut plane, frame| {
            let mut values = field.view();
            // The nearest layer of cells stands for the plane.
            if let Some((normal, at)) = &mut plane.cut {
                let (index, range) =
                    (ndarray::Axis(2 - *normal as usize), &domain[*normal as usize]);
                let cells = field.len_of(index) as f64;
                let layer = ((*at - range.start) / length(range) * cells).floor().min(cells - 1.0);
                *at = range.start + length(range) * ((layer + 0.5) / cells);
                values = values.index_axis_move(index, layer as usize);
            }
            Slice::new(values.into_dimensionality().expect("a plane has two axes"), frame, plane)
        }))
    }

    /// Lays out the planes of `view`, each of which `slice` fills.
    pub(super) fn compose(
        view: &View,
        domain: &[Range<f64>],
        slice: impl Fn(Plane, Frame) -> Slice,
    ) -> Self {
        let planes = view.planes(domain);
        let longest_side = [660.0, 520.0].get(planes.len() - 1).unwrap_or(&400.0);
        let shown = || planes.iter().flat_map(|plane| plane.axes).map(|axis| length(&domain[axis]));
        let longest = shown().fold(0.0, f64::max);
        let side =
            |axis: usize| ((length(&domain[axis]) / longest).max(THINNEST) * longest_side).round();
        let mut heading = Heading::new(view.title.clone().unwrap_or_default());
        let notes = [
            shown().any(|own| own / longest < THINNEST).then_some("not to scale"),
            (view.flux && domain.len() == 3)
                .then_some("lines follow the flux's part in each plane"),
        ];
        let mut notes: Vec<_> = notes.into_iter().flatten().collect();
        // The room is set aside now, though one note depends on the values.
        heading.subtitle = (view.log || !notes.is_empty()).then(String::new);

        let tallest =
            planes.iter().map(|plane| side(plane.axes[1])).fold(LEAST_BAR_HEIGHT, f64::max);
        let top = heading.height() + if domain.len() == 2 { 8.0 } else { 40.0 };
        let (mut left, mut slices) = (8.0, Vec::new());
        for plane in planes {
            let [width, height] = plane.axes.map(side);
            let [x, y] =
                plane.axes.map(|axis| Axis::spanning([domain[axis].start, domain[axis].end]));
            let (x, y) = (x.horizontal(width), y.vertical(0.7 * height));
            left += frame::side(&y);
            let rect = Rect { left, top: top + ((tallest - height) / 2.0).floor(), width, height };
            slices.push(slice(plane, Frame { rect, x, y }));
            left += width + GAP;
        }
        if view.log && slices.iter().flat_map(Slice::values).any(|value| value < 0.0) {
            notes.push("negative values are blank");
        }
        heading.subtitle = heading.subtitle.map(|_| notes.join("; "));
        let (ends, is_exceeded) = colour_range(&slices, view);
        if let Some([least, _]) = ends.filter(|_| view.log) {
            slices.iter_mut().for_each(|slice| slice.raise_to(least));
        }
        let scale = if view.log { Scale::Log } else { Scale::Linear };
        let colours = ColourBar {
            name: view.label.clone().unwrap_or_default(),
            rect: Rect { left, top, width: BAR_WIDTH, height: tallest },
            axis: Axis::spanning_on(scale, ends.into_iter().flatten()).vertical(1.5 * tallest),
            is_grey: false,
            is_exceeded,
        };
        Self { heading, slices, colours, has_contours: true }.centred()
    }

    /// [`FieldMap::new`] for a field on `grid`, or for evenly picked cells of it, with the title,
    /// label, scale and slices of a `view`. Graded cells are drawn at their true places.
    ///
    /// # Errors
    /// Also as [`View::check`], or if the view asks for the flux.
    pub fn of_values(field: ArrayViewD<f64>, grid: &crate::Grid, view: &View) -> Result<Self> {
        check(field.shape(), grid.domain())?;
        view.check(grid)?;
        if view.flux {
            refuse!("values alone have no flux to show; plot a solution");
        }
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
        Self::of_array(field.view(), grid.domain(), view)
    }

    /// Leaves out the contours or field lines.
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
                slice.draw_lines(canvas, &self.colours)?;
            }
            slice.draw_outlines(canvas)?;
            slice.draw_axes(canvas)?;
        }
        self.colours.draw(canvas)
    }
}

/// The ends of the colour scale, if anything can be shown, and whether values go past each.
fn colour_range(slices: &[Slice], view: &View) -> (Option<[f64; 2]>, [bool; 2]) {
    let all = || slices.iter().flat_map(Slice::values).filter(|value| value.is_finite());
    if !view.flux && !view.log {
        let ends = all().map(|own| [own; 2]).reduce(|a, b| [a[0].min(b[0]), a[1].max(b[1])]);
        return (ends, [false; 2]);
    }
    let mut values: Vec<f64> = all().filter(|&value| !view.log || value > 0.0).collect();
    let Some(last) = values.len().checked_sub(1) else { return (None, [false; 2]) };
    let outliers = if view.flux { (OUTLIERS * last as f64) as usize } else { 0 };
    let mut rank = |place: usize| *values.select_nth_unstable_by(place, f64::total_cmp).1;
    let most = rank(last - outliers);
    let least = if view.log { rank(outliers).max(FAINTEST * most) } else { 0.0 };
    let is_under = all().any(|value| (0.0..least).contains(&value));
    (Some([least, most]), [is_under, all().any(|value| value > most * (1.0 + 1e-3) && view.flux)])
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
