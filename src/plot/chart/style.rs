//! Colours, pens and markers.

use std::f64::consts::TAU;

use plotters::prelude::{DrawingBackend, RGBColor, WHITE};

use crate::Result;
use crate::plot::render::{Canvas, Pen, Point};

pub const AXIS: Pen = Pen::solid(RGBColor(0x44, 0x44, 0x44), 1.0);
pub const GRID: Pen = Pen::solid(RGBColor(0xdd, 0xdd, 0xdd), 1.0);
pub const MINOR_GRID: Pen = Pen::solid(RGBColor(0xf2, 0xf2, 0xf2), 1.0);
pub const GUIDE: Pen = Pen::solid(RGBColor(0x55, 0x55, 0x55), 1.75).dashed(5.0, 7.0);

/// Okabe and Ito's colours for colour-blind readers, with grey for their yellow, which is faint
/// on white.
pub const PALETTE: [RGBColor; 8] = [
    RGBColor(0x00, 0x72, 0xb2),
    RGBColor(0xd5, 0x5e, 0x00),
    RGBColor(0x00, 0x9e, 0x73),
    RGBColor(0xcc, 0x79, 0xa7),
    RGBColor(0xe6, 0x9f, 0x00),
    RGBColor(0x56, 0xb4, 0xe9),
    RGBColor(0x00, 0x00, 0x00),
    RGBColor(0x99, 0x99, 0x99),
];

/// A polygon around a point.
#[derive(Clone, Copy)]
pub struct Marker {
    corners: usize,
    /// The distances of even and odd corners from the point; a star's differ.
    radii: [f64; 2],
    /// The direction of the first corner, in turns clockwise from straight up.
    turn: f64,
}

const MARKERS: [Marker; 8] = [
    Marker { corners: 16, radii: [5.75; 2], turn: 0.0 },
    Marker { corners: 4, radii: [7.25; 2], turn: 0.125 },
    Marker { corners: 3, radii: [8.0; 2], turn: 0.0 },
    Marker { corners: 4, radii: [7.5; 2], turn: 0.0 },
    Marker { corners: 3, radii: [8.0; 2], turn: 0.5 },
    Marker { corners: 10, radii: [9.0, 4.25], turn: 0.0 },
    Marker { corners: 8, radii: [9.0, 3.25], turn: 0.125 },
    Marker { corners: 3, radii: [8.0; 2], turn: 0.25 },
];

/// How one series is drawn.
#[derive(Clone, Copy)]
pub struct Style {
    pub pen: Pen,
    marker: Marker,
}

impl Style {
    /// Past the end of the palette, colours return with other markers.
    pub fn nth(index: usize) -> Self {
        Self {
            pen: Pen::solid(PALETTE[index % PALETTE.len()], 2.75),
            marker: MARKERS[(index + index / PALETTE.len()) % MARKERS.len()],
        }
    }

    pub fn dashed(self) -> Self {
        Self { pen: Pen::solid(self.pen.colour, 2.25).dashed(10.0, 9.0), ..self }
    }

    /// Wide enough to show round this many lines that lie on top of it.
    pub fn under(mut self, lines: usize) -> Self {
        self.pen.width += 5.0 * lines as f64;
        self.marker.radii = self.marker.radii.map(|radius| radius + 3.0 * lines as f64);
        self
    }

    pub fn cross(&self, canvas: &Canvas<impl DrawingBackend>, (x, y): Point) -> Result<()> {
        let arms = [8.0, -8.0].map(|reach| [(x - 8.0, y - reach), (x + 8.0, y + reach)]);
        let pens = [Pen::solid(WHITE, 7.0), Pen::solid(self.pen.colour, 3.5)];
        pens.into_iter().try_for_each(|pen| arms.iter().try_for_each(|arm| canvas.line(arm, pen)))
    }

    pub fn mark(&self, canvas: &Canvas<impl DrawingBackend>, (x, y): Point) -> Result<()> {
        let Marker { corners, radii, turn } = self.marker;
        let corner = |index: usize| {
            let (sin, cos) = (TAU * (turn + index as f64 / corners as f64)).sin_cos();
            (x + radii[index % 2] * sin, y - radii[index % 2] * cos)
        };
        canvas.polygon(&(0..corners).map(corner).collect::<Vec<_>>(), self.pen.colour)
    }
}
