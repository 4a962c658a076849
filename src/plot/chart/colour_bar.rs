//! The colours of a heat map, and the bar that explains them.

use plotters::prelude::{DrawingBackend, RGBColor, WHITE};

use super::axis::Axis;
use super::frame::TICK_LENGTH;
use super::style::AXIS;
use crate::Result;
use crate::plot::render::{Align, Bitmap, Canvas, Font, Pen, Rect};

const SHADES: usize = 256;

#[derive(Clone, Debug)]
pub struct ColourBar {
    pub name: String,
    pub rect: Rect,
    pub axis: Axis,
    pub is_grey: bool,
}

impl ColourBar {
    /// Colours rows of values, given from the top. What has no value stays white.
    pub fn paint(&self, rect: Rect, values: impl Iterator<Item = f64>) -> Bitmap {
        self.shade(rect, values.map(|value| self.axis.fraction(value)))
    }

    pub fn gradient(&self) -> Bitmap {
        let Rect { width, height, .. } = self.rect;
        let row = |row| std::iter::repeat_n(Some((row as f64 + 0.5) / height), width as usize);
        self.shade(self.rect, (0..height as usize).rev().flat_map(row))
    }

    fn shade(&self, rect: Rect, fractions: impl Iterator<Item = Option<f64>>) -> Bitmap {
        let palette: [[u8; 3]; SHADES] = std::array::from_fn(|shade| match self.is_grey {
            true => [shade as u8; 3],
            false => colorous::VIRIDIS.eval_rational(shade, SHADES).into_array(),
        });
        let colour = |fraction: f64| palette[((fraction * SHADES as f64) as usize).min(SHADES - 1)];
        let pixels = fractions.map(|fraction| fraction.map_or([u8::MAX; 3], colour)).collect();
        Bitmap { width: rect.width as usize, height: rect.height as usize, pixels }
    }

    /// A contour at each tick clear of the ends: its fraction of the scale, and a pen that shows
    /// against its colour.
    pub fn levels(&self) -> impl Iterator<Item = (f64, Pen)> {
        let fractions = self.axis.ticks.iter().map(|tick| tick.0);
        fractions.filter(|fraction| (0.01..0.999).contains(fraction)).map(|fraction| {
            let colour = if fraction < 0.6 { WHITE } else { RGBColor(0x22, 0x33, 0x33) };
            (fraction, Pen::solid(colour, 1.25))
        })
    }

    /// Draws the outline, the ticks and the name.
    pub fn draw(&self, canvas: &Canvas<impl DrawingBackend>) -> Result<()> {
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
