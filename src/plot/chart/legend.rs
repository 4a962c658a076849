//! The key under a chart, which also deals out the styles: one name, one style.
//!
//! plotters draws the samples and the names, but the layout is here: its own legend is one column
//! over the data of one chart, and this one is shared by panels and wraps to the page.

use plotters::prelude::DrawingBackend;

use super::series::Series;
use super::style::Style;
use crate::Result;
use crate::plot::render::{Align, Canvas, Font};

const SAMPLE_LENGTH: f64 = 48.0;
const NAME_OFFSET: f64 = SAMPLE_LENGTH + 16.0;
const COLUMN_GAP: f64 = 40.0;
const ROW_HEIGHT: f64 = 32.0;

pub struct Legend<'a> {
    /// The first series of each name.
    entries: Vec<&'a Series>,
    page_width: f64,
}

impl<'a> Legend<'a> {
    pub fn new(series: impl Iterator<Item = &'a Series>, page_width: f64) -> Self {
        let mut entries: Vec<&Series> = Vec::new();
        for series in series {
            if entries.iter().all(|entry| entry.name != series.name) {
                entries.push(series);
            }
        }
        Self { entries, page_width }
    }

    pub fn style(&self, series: &Series) -> Style {
        let solid = self.entries.iter().filter(|entry| entry.dashed_like.is_none());
        let model = series.dashed_like.as_ref().unwrap_or(&series.name);
        let found = solid.clone().enumerate().find(|(_, entry)| &entry.name == model);
        let index = found.map(|(place, entry)| entry.style.unwrap_or(place));
        let style = Style::nth(index.unwrap_or_else(|| solid.count()));
        if series.dashed_like.is_some() { style.dashed() } else { style }
    }

    pub fn height(&self) -> f64 {
        self.rows() as f64 * ROW_HEIGHT + 12.0
    }

    pub fn draw(&self, canvas: &Canvas<impl DrawingBackend>, top: f64) -> Result<()> {
        let columns: Vec<_> = self.entries.chunks(self.rows().max(1)).collect();
        let width: f64 = columns.iter().map(|column| self.column_width(column)).sum();
        let mut left = (self.page_width - width + COLUMN_GAP) / 2.0;
        for column in columns {
            for (row, series) in column.iter().enumerate() {
                let (style, y) = (self.style(series), top + (row as f64 + 0.5) * ROW_HEIGHT);
                canvas.line(&[(left, y), (left + SAMPLE_LENGTH, y)], style.pen)?;
                if series.has_markers {
                    style.mark(canvas, (left + SAMPLE_LENGTH / 2.0, y))?;
                }
                if series.is_cut_short {
                    style.cross(canvas, (left + SAMPLE_LENGTH, y))?;
                }
                let at = (left + NAME_OFFSET, y);
                canvas.text_within(self.name_room(), &series.name, at, Font::TICK, Align::Left)?;
            }
            left += self.column_width(column);
        }
        Ok(())
    }

    /// The fewest rows with which the columns fit across the page.
    fn rows(&self) -> usize {
        let fits = |&rows: &usize| {
            let widths = self.entries.chunks(rows).map(|column| self.column_width(column));
            widths.sum::<f64>() <= self.page_width - COLUMN_GAP
        };
        (1..self.entries.len()).find(fits).unwrap_or(self.entries.len())
    }

    fn column_width(&self, column: &[&Series]) -> f64 {
        let names = Font::TICK.widest(column.iter().map(|series| &series.name));
        NAME_OFFSET + names.min(self.name_room()) + COLUMN_GAP
    }

    fn name_room(&self) -> f64 {
        0.75 * self.page_width
    }
}
