//! One plane of a field, sampled down to what its place on the page can show.

use ndarray::{Array2, ArrayView2};
use plotters::prelude::DrawingBackend;

use super::colour_bar::ColourBar;
use super::contour;
use super::frame::Frame;
use crate::Result;
use crate::plot::render::{Align, Bitmap, Canvas, Font};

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
}

impl Slice {
    pub fn new(
        plane: ArrayView2<f64>,
        frame: Frame,
        axis_names: [&'static str; 2],
        caption: String,
    ) -> Self {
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
        Self { frame, axis_names, caption, pixels, nodes, node_rows, node_columns }
    }

    pub fn values(&self) -> impl Iterator<Item = f64> {
        self.pixels.iter().copied()
    }

    pub fn bitmap(&self, colours: &ColourBar) -> Bitmap {
        colours.paint(self.frame.rect, self.values())
    }

    pub fn draw_contours(
        &self,
        canvas: &Canvas<impl DrawingBackend>,
        colours: &ColourBar,
    ) -> Result<()> {
        let shades = self.nodes.mapv(|value| colours.axis.fraction(value).unwrap_or(f64::NAN));
        if is_noise(&shades, colours.levels().count()) {
            return Ok(());
        }
        let place = |(row, column): (usize, usize)| {
            self.frame.rect.at(self.node_columns[column], self.node_rows[row])
        };
        for (level, pen) in colours.levels() {
            // A plateau at the level must lie wholly on one side of it, rounding errors and all.
            for line in contour::trace(shades.view(), level - 1e-9, place) {
                canvas.line(&line, pen)?;
            }
        }
        Ok(())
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
