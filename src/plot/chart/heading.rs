//! The title at the top of a figure.

use plotters::prelude::DrawingBackend;

use crate::Result;
use crate::plot::render::{Align, Canvas, Font};

#[derive(Clone, Debug, Default)]
pub struct Heading {
    pub title: String,
    pub subtitle: Option<String>,
}

impl Heading {
    pub fn new(title: impl Into<String>) -> Self {
        Self { title: title.into(), subtitle: None }
    }

    pub fn height(&self) -> f64 {
        if self.subtitle.is_some() { 100.0 } else { 72.0 }
    }

    pub fn draw(&self, canvas: &Canvas<impl DrawingBackend>, page_width: f64) -> Result<()> {
        // The slack lets a wider substitute typeface fit too.
        let (room, middle) = (0.9 * page_width, page_width / 2.0);
        canvas.text_within(room, &self.title, (middle, 38.0), Font::TITLE, Align::Centre)?;
        let Some(subtitle) = &self.subtitle else { return Ok(()) };
        canvas.text_within(room, subtitle, (middle, 72.0), Font::NOTE, Align::Centre)
    }
}
