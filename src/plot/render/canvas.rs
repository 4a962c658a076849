//! Drawing on any plotters back end, in fractions of a pixel.

use std::fmt::Display;

use plotters::coord::Shift;
use plotters::element::DashedPathElement;
use plotters::prelude::*;

use super::text::printable;
use super::{Align, Font, Point, Rect, subpixel, subpixels};
use crate::{Error, Result};

#[derive(Clone, Copy)]
pub struct Pen {
    pub colour: RGBColor,
    pub width: f64,
    /// The lengths of a dash and of the gap after it.
    pub dashes: Option<(f64, f64)>,
}

impl Pen {
    pub const fn solid(colour: RGBColor, width: f64) -> Self {
        Self { colour, width, dashes: None }
    }

    pub const fn dashed(self, dash: f64, gap: f64) -> Self {
        Self { dashes: Some((dash, gap)), ..self }
    }

    pub fn style(self) -> ShapeStyle {
        self.colour.stroke_width(subpixels(self.width) as u32)
    }
}

pub struct Canvas<B: DrawingBackend>(DrawingArea<B, Shift>);

impl<B: DrawingBackend> Canvas<B> {
    pub fn new(backend: B) -> Self {
        Self(backend.into_drawing_area())
    }

    /// A part of the page, for plotters to build a chart on.
    pub fn area(&self, rect: Rect) -> DrawingArea<B, Shift> {
        self.0.clone().shrink(subpixel((rect.left, rect.top)), subpixel((rect.width, rect.height)))
    }

    pub fn line(&self, points: &[Point], pen: Pen) -> Result<()> {
        let path = in_subpixels(points);
        match pen.dashes.map(subpixel) {
            Some((dash, gap)) => self.0.draw(&DashedPathElement::new(path, dash, gap, pen.style())),
            None => self.0.draw(&PathElement::new(path, pen.style())),
        }
        .map_err(failure)
    }

    pub fn outline(&self, rect: Rect, pen: Pen) -> Result<()> {
        let corners = rect.corners();
        (0..4).try_for_each(|side| self.line(&[corners[side], corners[(side + 1) % 4]], pen))
    }

    pub fn polygon(&self, corners: &[Point], colour: RGBColor) -> Result<()> {
        self.0.draw(&Polygon::new(in_subpixels(corners), colour)).map_err(failure)
    }

    pub fn text(&self, text: &str, at: Point, font: Font, align: Align) -> Result<()> {
        let align = match (align, text.chars().count()) {
            (_, 0) => return Ok(()),
            // On its side, a lone u reads as an n.
            (Align::Upward, 1) => Align::Centre,
            _ => align,
        };
        self.0.draw_text(&printable(text), &font.style(align), subpixel(at)).map_err(failure)
    }

    /// Draws text that is shortened, if need be, to fit in `room`.
    pub fn text_within(
        &self,
        room: f64,
        text: &str,
        at: Point,
        font: Font,
        align: Align,
    ) -> Result<()> {
        self.text(&font.shorten(text, room), at, font, align)
    }
}

fn in_subpixels(points: &[Point]) -> Vec<(i32, i32)> {
    points.iter().copied().map(subpixel).collect()
}

/// Reports an error from a back end or an encoder.
pub fn failure(cause: impl Display) -> Error {
    std::io::Error::other(format!("cannot draw the figure: {cause}")).into()
}
