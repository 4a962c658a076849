//! The colours of a heat map, and the bar that explains them.

use plotters::prelude::{DrawingBackend, RGBColor, WHITE};

use super::axis::Axis;
use super::frame::TICK_LENGTH;
use super::style::AXIS;
use crate::Result;
use crate::plot::render::{Align, Bitmap, Canvas, Font, Pen, Rect};

const SHADES: usize = 256;
/// The length of the point at an end of the bar that values go past.
const TIP: f64 = 16.0;

#[derive(Clone, Debug)]
pub struct ColourBar {
    pub name: String,
    pub rect: Rect,
    pub axis: Axis,
    pub is_grey: bool,
    /// Whether some values lie under the scale, and over it.
    pub is_exceeded: [bool; 2],
}

/// A contour's place on the scale, its label, and a pen that shows against its colour.
#[derive(Clone, Copy)]
pub struct Level<'a> {
    pub fraction: f64,
    pub label: &'a str,
    pub pen: Pen,
}

/// A colour for lines that shows against this fraction of the scale.
pub fn ink_over(fraction: f64) -> RGBColor {
    if fraction >= 0.6 { RGBColor(0x22, 0x33, 0x33) } else { WHITE }
}

impl ColourBar {
    /// The colour at each fraction of the scale.
    pub fn palette(&self) -> impl Fn(f64) -> [u8; 3] {
        let palette: [[u8; 3]; SHADES] = std::array::from_fn(|shade| match self.is_grey {
            true => [shade as u8; 3],
            false => colorous::VIRIDIS.eval_rational(shade, SHADES).into_array(),
        });
        move |fraction| palette[((fraction * SHADES as f64) as usize).min(SHADES - 1)]
    }

    pub fn gradient(&self) -> Bitmap {
        let (width, height, colour) =
            (self.rect.width as usize, self.rect.height as usize, self.palette());
        let row = |row| std::iter::repeat_n(colour((row as f64 + 0.5) / height as f64), width);
        Bitmap { width, height, pixels: (0..height).rev().flat_map(row).collect() }
    }

    /// A contour at each tick clear of the ends.
    pub fn levels(&self) -> impl Iterator<Item = Level<'_>> {
        let ticks = self.axis.ticks.iter().filter(|tick| (0.01..0.999).contains(&tick.0));
        ticks.map(|(fraction, label)| {
            let colour = ink_over(*fraction);
            Level { fraction: *fraction, label, pen: Pen::solid(colour, 1.25) }
        })
    }

    /// Draws the outline, the ticks and the name.
    pub fn draw(&self, canvas: &Canvas<impl DrawingBackend>) -> Result<()> {
        for (end, outwards) in [(0.0, TIP), (1.0, -TIP)]
            .into_iter()
            .zip(self.is_exceeded)
            .filter_map(|(own, is)| is.then_some(own))
        {
            let ((x, y), [r, g, b]) = (self.rect.at(0.5, end), self.palette()(end));
            let tip = [self.rect.at(0.0, end), (x, y + outwards), self.rect.at(1.0, end)];
            canvas.polygon(&tip, RGBColor(r, g, b))?;
            canvas.line(&tip, AXIS)?;
        }
        canvas.outline(self.rect, AXIS)?;
        for (fraction, label) in &self.axis.ticks {
            let (x, y) = self.rect.at(1.0, *fraction);
            canvas.line(&[(x, y), (x + TICK_LENGTH, y)], AXIS)?;
            canvas.text(label, (x + 2.0 * TICK_LENGTH, y), Font::TICK, Align::Left)?;
        }
        let (x, y) = self.rect.at(1.0, 0.5);
        let at = (x + self.axis.label_width() + 44.0, y);
        canvas.text_within(self.rect.height, &self.name, at, Font::LABEL, Align::Upward)
    }
}
