//! A line chart.

use plotters::prelude::DrawingBackend;

use super::chart::axis::Axis;
use super::chart::frame::{self, FOOT, Frame};
use super::chart::guide::{self, Guide};
use super::chart::heading::Heading;
use super::chart::legend::Legend;
use super::render::{Canvas, Drawing, Rect};
use super::{Scale, Series};
use crate::Result;

const WIDTH: f64 = 1100.0;
/// The height of the axes with the labels under them.
const CHART_HEIGHT: f64 = 620.0;

/// A chart of [`Series`] on linear or logarithmic axes, with a legend underneath.
///
/// The [module's page](super) has an example.
#[derive(Clone, Debug, Default)]
pub struct Lines {
    pub(super) heading: Heading,
    pub(super) series: Vec<Series>,
    x_name: String,
    y_name: String,
    x_scale: Scale,
    y_scale: Scale,
    references: Vec<(String, f64)>,
    is_zoomed: bool,
}

impl Lines {
    /// An empty chart with linear axes.
    pub fn new(title: impl Into<String>) -> Self {
        Self { heading: Heading::new(title), ..Self::default() }
    }

    /// Adds a smaller line under the title.
    pub fn subtitle(mut self, subtitle: impl Into<String>) -> Self {
        self.heading.subtitle = Some(subtitle.into());
        self
    }

    /// Names and scales the horizontal axis.
    pub fn x_axis(self, name: impl Into<String>, scale: Scale) -> Self {
        Self { x_name: name.into(), x_scale: scale, ..self }
    }

    /// Names and scales the vertical axis. Unless logarithmic, it includes zero.
    pub fn y_axis(self, name: impl Into<String>, scale: Scale) -> Self {
        Self { y_name: name.into(), y_scale: scale, ..self }
    }

    /// Fits a linear vertical axis to the data, with or without zero.
    pub fn zoomed(self) -> Self {
        Self { is_zoomed: true, ..self }
    }

    /// Adds a series. The first eight have colours and markers of their own. One that would be
    /// hidden under earlier ones is drawn wider.
    pub fn series(mut self, series: Series) -> Self {
        self.series.push(series);
        self
    }

    /// Adds a labelled horizontal line at `y`, such as a tolerance.
    pub fn reference(mut self, label: impl Into<String>, y: f64) -> Self {
        self.references.push((label.into(), y));
        self
    }

    /// Draws the axes, their labels and the data inside `cell`, and returns the box of the axes.
    pub(super) fn draw_chart(
        &self,
        canvas: &Canvas<impl DrawingBackend>,
        cell: Rect,
        legend: &Legend,
    ) -> Result<Rect> {
        let frame = self.frame(cell);
        frame.draw(canvas, [&self.x_name, &self.y_name], true)?;
        let mut paths = Vec::new();
        // The first series matters most, so it goes on top.
        for (place, series) in self.series.iter().enumerate().rev() {
            let over = self.series[..place].iter().filter(|other| series.lies_under(other, &frame));
            paths.extend(series.draw(canvas, &frame, legend.style(series).under(over.count()))?);
        }
        let references = self.references.iter().filter_map(|(label, y)| {
            let up = frame.y.fraction(*y)?;
            Some(Guide { label, ends: [frame.rect.at(0.0, up), frame.rect.at(1.0, up)] })
        });
        let slopes = self.slopes().filter_map(|(label, [start, end])| {
            Some(Guide { label, ends: [frame.locate(start)?, frame.locate(end)?] })
        });
        guide::draw(canvas, &references.chain(slopes).collect::<Vec<_>>(), frame.rect, &paths)?;
        Ok(frame.rect)
    }

    fn frame(&self, cell: Rect) -> Frame {
        let data = self.series.iter().flat_map(Series::extent);
        let points: Vec<_> = data.chain(self.slopes().flat_map(|(_, ends)| ends)).collect();
        let baseline = (self.y_scale != Scale::Log && !self.is_zoomed).then_some(0.0);
        let levels = self.references.iter().map(|&(_, y)| y).chain(baseline);

        let height = cell.height - FOOT;
        let y = Axis::around(self.y_scale, points.iter().map(|point| point.1).chain(levels));
        let y = y.vertical(height);
        let side = frame::side(&y);
        let width = cell.width - side - 40.0;
        let x = Axis::around(self.x_scale, points.iter().map(|point| point.0)).horizontal(width);
        Frame { rect: Rect { left: cell.left + side, top: cell.top, width, height }, x, y }
    }

    fn slopes(&self) -> impl Iterator<Item = (&str, [(f64, f64); 2])> {
        let is_log_log = self.x_scale == Scale::Log && self.y_scale == Scale::Log;
        self.series.iter().filter(move |_| is_log_log).filter_map(Series::guide)
    }

    fn legend(&self) -> Legend<'_> {
        Legend::new(self.series.iter(), WIDTH)
    }
}

impl Drawing for Lines {
    fn size(&self) -> (usize, usize) {
        (WIDTH as usize, (self.heading.height() + CHART_HEIGHT + self.legend().height()) as usize)
    }

    fn draw(&self, canvas: &Canvas<impl DrawingBackend>) -> Result<()> {
        let (top, legend) = (self.heading.height(), self.legend());
        self.heading.draw(canvas, WIDTH)?;
        let cell = Rect { left: 8.0, top, width: WIDTH - 8.0, height: CHART_HEIGHT };
        self.draw_chart(canvas, cell, &legend)?;
        legend.draw(canvas, top + CHART_HEIGHT)
    }
}
