//! One plane of a field, sampled down to what its place on the page can show.

use ndarray::{Array2, ArrayView2};
use plotters::prelude::DrawingBackend;

use super::colour_bar::{ColourBar, ink_over};
use super::frame::Frame;
use super::outline::{Fill, Outlines};
use super::{contour, field_lines, isolines};
use crate::Result;
use crate::plot::render::{Align, Bitmap, Canvas, Font, Pen, Point};
use crate::plot::view::Plane;

/// Contours are traced through nodes about this many pixels apart, or through every cell.
const NODE_SPACING: usize = 3;
/// With more crossings a node than this, a fine field is noise, and contours would bury it.
const MOST_CROSSINGS: f64 = 0.5;
/// Fewer crossings than this are always drawn.
const FEW_CROSSINGS: f64 = 5000.0;

#[derive(Clone, Debug)]
pub struct Slice {
    pub frame: Frame,
    axis_names: [&'static str; 2],
    caption: String,
    /// A value a pixel, from the top row.
    pixels: Array2<f64>,
    nodes: Array2<f64>,
    /// The fractions of the frame at which the rows and columns of nodes lie.
    node_rows: Vec<f64>,
    node_columns: Vec<f64>,
    outlines: Outlines,
    /// In place of contours, in pixels from the frame's corner.
    field_lines: Option<Vec<Vec<Point>>>,
}

impl Slice {
    pub(in crate::plot) fn new(plane: ArrayView2<f64>, frame: Frame, place: Plane) -> Self {
        let (height, width) = (frame.rect.height as usize, frame.rect.width as usize);
        let sample = |rows: &[usize], columns: &[usize]| {
            Array2::from_shape_fn((rows.len(), columns.len()), |(i, j)| {
                plane[(rows[i], columns[j])]
            })
        };
        let rows_from_top: Vec<_> = spread(plane.nrows(), height).rev().collect();
        let pixels = sample(&rows_from_top, &spread(plane.ncols(), width).collect::<Vec<_>>());

        let lattice = |cells: usize, pixels: usize| -> (Vec<usize>, Vec<f64>) {
            let picked = spread(cells, cells.min(pixels / NODE_SPACING));
            picked.map(|cell| (cell, (cell as f64 + 0.5) / cells as f64)).unzip()
        };
        let (rows, node_rows) = lattice(plane.nrows(), height);
        let (columns, node_columns) = lattice(plane.ncols(), width);
        let nodes = sample(&rows, &columns);
        let (axis_names, caption) = (place.axes.map(|axis| ["x", "y", "z"][axis]), place.caption());
        let (outlines, field_lines) = Default::default();
        Self {
            frame,
            axis_names,
            caption,
            pixels,
            nodes,
            node_rows,
            node_columns,
            outlines,
            field_lines,
        }
    }

    pub fn with(self, outlines: Outlines, field_lines: Option<Vec<Vec<Point>>>) -> Self {
        Self { outlines, field_lines, ..self }
    }

    /// Raises the values to `least`, unless they are negative.
    pub fn raise_to(&mut self, least: f64) {
        for all in [&mut self.pixels, &mut self.nodes] {
            all.mapv_inplace(|value| if (0.0..least).contains(&value) { least } else { value });
        }
    }

    pub fn values(&self) -> impl Iterator<Item = f64> {
        self.pixels.iter().copied()
    }

    pub fn bitmap(&self, colours: &ColourBar) -> Bitmap {
        let ((height, width), colour) = (self.pixels.dim(), colours.palette());
        let paint = |(pixel, &value)| {
            self.outlines.fill(pixel).colour(pixel, colours.axis.fraction(value).map(&colour))
        };
        Bitmap { width, height, pixels: self.pixels.indexed_iter().map(paint).collect() }
    }

    /// Draws the field lines, if there are any, or else the contours.
    pub fn draw_lines(
        &self,
        canvas: &Canvas<impl DrawingBackend>,
        colours: &ColourBar,
    ) -> Result<()> {
        let rect = self.frame.rect;
        let shade = |value: f64| colours.axis.fraction(value).unwrap_or(f64::NAN);
        if let Some(lines) = &self.field_lines {
            let ink = |&(x, y): &Point| {
                let value = self.pixels.get(((y - rect.top) as usize, (x - rect.left) as usize));
                // Lines that changed colour as soon as contours do would flicker in most fields.
                ink_over(value.map_or(0.0, |&own| shade(own)) - 0.15)
            };
            return lines.iter().try_for_each(|line| {
                let line: Vec<_> =
                    line.iter().map(|(x, y)| (rect.left + x, rect.top + y)).collect();
                let mut start = 0;
                for stretch in line.chunk_by(|a, b| ink(a) == ink(b)) {
                    let end = start + stretch.len();
                    canvas.line(
                        &line[start..line.len().min(end + 1)],
                        Pen::solid(ink(&stretch[0]), 1.125),
                    )?;
                    start = end;
                }
                canvas.polygon(&field_lines::arrow(&line), ink(&line[line.len() / 2]))
            });
        }
        let shades = self.nodes.mapv(shade);
        if is_noise(&shades, colours.levels().count()) {
            return Ok(());
        }
        let place =
            |(row, column): (usize, usize)| rect.at(self.node_columns[column], self.node_rows[row]);
        let free =
            Array2::from_shape_fn(self.pixels.dim(), |pixel| match self.outlines.fill(pixel) {
                Fill::Field => shade(self.pixels[pixel]),
                _ => f64::NAN,
            });
        let is_covered = |&(x, y): &Point| {
            self.outlines.fill(((y - rect.top) as usize, (x - rect.left) as usize)) != Fill::Field
        };
        isolines::draw(canvas, (rect, &free), colours, |level| {
            // A plateau at the level must lie wholly on one side of it, rounding errors and all.
            let lines = contour::trace(shades.view(), level.fraction - 1e-9, place);
            lines.iter().flat_map(|line| line.split(is_covered)).map(<[_]>::to_vec).collect()
        })
    }

    pub fn draw_outlines(&self, canvas: &Canvas<impl DrawingBackend>) -> Result<()> {
        self.outlines.draw(canvas, self.frame.rect.at(0.0, 1.0))
    }

    pub fn draw_axes(&self, canvas: &Canvas<impl DrawingBackend>) -> Result<()> {
        let (x, top) = self.frame.rect.at(0.5, 1.0);
        canvas.text(&self.caption, (x, top - 20.0), Font::LABEL, Align::Centre)?;
        self.frame.draw(canvas, self.axis_names, false)
    }
}

/// The cells under the centres of `count` equal parts of an axis.
fn spread(cells: usize, count: usize) -> impl DoubleEndedIterator<Item = usize> {
    (0..count).map(move |part| (2 * part + 1) * cells / (2 * count))
}

/// Estimates the crossings from the total variation, which is far quicker than tracing them.
fn is_noise(shades: &Array2<f64>, levels: usize) -> bool {
    let neighbours = shades.windows((1, 2)).into_iter().chain(shades.windows((2, 1)));
    let steps = neighbours.map(|pair| (pair[(0, 0)] - pair.last().unwrap_or(&0.0)).abs());
    let crossings = levels as f64 * steps.filter(|step| !step.is_nan()).sum::<f64>();
    crossings > FEW_CROSSINGS.max(MOST_CROSSINGS * shades.len() as f64)
}
