//! Line charts side by side.

use plotters::prelude::DrawingBackend;

use super::Lines;
use super::chart::heading::Heading;
use super::chart::legend::Legend;
use super::render::{Align, Canvas, Drawing, Font, Rect};
use crate::Result;

const PANEL_WIDTH: f64 = 680.0;
const PANEL_HEIGHT: f64 = 540.0;
const CAPTION_HEIGHT: f64 = 36.0;

/// A few [`Lines`] in a row, with one legend: a series has the same style wherever its name
/// appears. Each chart's title and subtitle become its caption.
#[derive(Clone, Debug)]
pub struct Panels {
    heading: Heading,
    charts: Vec<Lines>,
}

impl Panels {
    /// Sets the charts from left to right. Two or three suit a page.
    pub fn new(title: impl Into<String>, charts: impl IntoIterator<Item = Lines>) -> Self {
        Self { heading: Heading::new(title), charts: charts.into_iter().collect() }
    }

    /// Adds a smaller line under the title.
    pub fn subtitle(mut self, subtitle: impl Into<String>) -> Self {
        self.heading.subtitle = Some(subtitle.into());
        self
    }

    fn width(&self) -> f64 {
        PANEL_WIDTH * self.charts.len().max(1) as f64
    }

    fn charts_top(&self) -> f64 {
        self.heading.height() + CAPTION_HEIGHT
    }

    fn legend(&self) -> Legend<'_> {
        Legend::new(self.charts.iter().flat_map(|chart| &chart.series), self.width())
    }
}

impl Drawing for Panels {
    fn size(&self) -> (usize, usize) {
        let height = self.charts_top() + PANEL_HEIGHT + self.legend().height();
        (self.width() as usize, height as usize)
    }

    fn draw(&self, canvas: &Canvas<impl DrawingBackend>) -> Result<()> {
        let (top, legend) = (self.charts_top(), self.legend());
        self.heading.draw(canvas, self.width())?;
        for (index, chart) in self.charts.iter().enumerate() {
            let left = index as f64 * PANEL_WIDTH;
            let cell = Rect { left, top, width: PANEL_WIDTH, height: PANEL_HEIGHT };
            let axes = chart.draw_chart(canvas, cell, &legend)?;
            let caption = match &chart.heading {
                Heading { title, subtitle: Some(subtitle) } => format!("{title}, {subtitle}"),
                Heading { title, subtitle: None } => title.clone(),
            };
            let at = (axes.left + axes.width / 2.0, top - CAPTION_HEIGHT / 2.0);
            canvas.text_within(axes.width, &caption, at, Font::LABEL, Align::Centre)?;
        }
        legend.draw(canvas, top + PANEL_HEIGHT)
    }
}
