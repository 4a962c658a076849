//! One named line of a chart.

use std::collections::BTreeSet;

use plotters::prelude::DrawingBackend;

use super::frame::Frame;
use super::style::Style;
use crate::Result;
use crate::plot::render::{Canvas, Pen, Point, pieces};

/// A series with more points than this has markers only every [`MARKER_SPACING`] pixels.
const MOST_MARKERS: usize = 40;
const MARKER_SPACING: f64 = 70.0;
/// How far a slope guide stays under its series, in decades.
const GUIDE_GAP: f64 = 0.3;

/// A named line through points, for [`Lines`](crate::plot::Lines).
///
/// A point that is NaN or infinite leaves a gap. A long series is thinned to what the pixels can
/// show, keeping its peaks.
#[derive(Clone, Debug)]
pub struct Series {
    pub(super) name: String,
    pub(super) has_markers: bool,
    pub(super) dashed_like: Option<String>,
    pub(super) style: Option<usize>,
    pub(super) is_cut_short: bool,
    points: Vec<(f64, f64)>,
    spreads: Vec<(f64, f64)>,
    slope: Option<(String, f64)>,
}

impl Series {
    /// A solid line with markers through `(x, y)` points. Series of one name share a style and an
    /// entry in the legend.
    pub fn new(name: impl Into<String>, points: impl IntoIterator<Item = (f64, f64)>) -> Self {
        Self {
            name: name.into(),
            has_markers: true,
            dashed_like: None,
            style: None,
            is_cut_short: false,
            points: points.into_iter().collect(),
            spreads: Vec::new(),
            slope: None,
        }
    }

    /// Draws the line alone.
    pub fn without_markers(self) -> Self {
        Self { has_markers: false, ..self }
    }

    /// Draws a dashed line in the colour of the series named `other`, as for a bound on it.
    pub fn dashed_like(self, other: impl Into<String>) -> Self {
        Self { dashed_like: Some(other.into()), ..self.without_markers() }
    }

    /// Takes the colour and marker of the series at this `place` in a chart, whichever others there are.
    pub fn styled_as(self, place: usize) -> Self {
        Self { style: Some(place), ..self }
    }

    /// Puts a cross on the last point, as for a run that was stopped.
    pub fn cut_short(self) -> Self {
        Self { is_cut_short: true, ..self }
    }

    /// Whether it would hardly show under `other`.
    pub(in crate::plot) fn lies_under(&self, other: &Self, frame: &Frame) -> bool {
        let [own, other] = [self, other].map(|series| {
            let points: Vec<_> =
                series.points.iter().filter_map(|&own| frame.locate(own)).collect();
            let points = thin(&points);
            let dots = points.windows(2).flat_map(|ends| pieces(ends[0], ends[1], 1.0));
            dots.map(|dot| dot.0)
                .chain(points.last().copied())
                .map(|(x, y)| (x as i32, y as i32))
                .collect::<BTreeSet<_>>()
        });
        let is_covered = |&&(x, y): &&(i32, i32)| {
            (x - 2..=x + 2).any(|x| other.range((x, y - 2)..=(x, y + 2)).next().is_some())
        };
        2 * own.iter().filter(is_covered).count() > own.len()
    }

    /// Gives each point, in order, a bar from a low `y` to a high one.
    pub fn spread(self, ranges: impl IntoIterator<Item = (f64, f64)>) -> Self {
        Self { spreads: ranges.into_iter().collect(), ..self }
    }

    /// Adds a labelled guide, proportional to `x^exponent`, just under this series. It is drawn
    /// only where both axes are logarithmic.
    pub fn slope_guide(self, label: impl Into<String>, exponent: f64) -> Self {
        Self { slope: Some((label.into(), exponent)), ..self }
    }

    /// Every point that the axes must hold.
    pub(in crate::plot) fn extent(&self) -> impl Iterator<Item = (f64, f64)> + Clone {
        self.points.iter().copied().chain(self.bars().flatten())
    }

    fn bars(&self) -> impl Iterator<Item = [(f64, f64); 2]> + Clone {
        self.points.iter().zip(&self.spreads).map(|(&(x, _), &(low, high))| [(x, low), (x, high)])
    }

    /// The label and ends of the slope guide, which runs along the upper half of the range of `x`.
    pub(in crate::plot) fn guide(&self) -> Option<(&str, [(f64, f64); 2])> {
        let (label, exponent) = self.slope.as_ref()?;
        let logs = self.points.iter().map(|(x, y)| (x.log10(), y.log10()));
        let logs = logs.filter(|(x, y)| x.is_finite() && y.is_finite());
        let end = logs.clone().map(|(x, _)| x).reduce(f64::max)?;
        let start = logs.clone().map(|(x, _)| x).reduce(f64::min)?.midpoint(end);
        let intercepts = logs.filter(|&(x, _)| x >= start).map(|(x, y)| y - exponent * x);
        let intercept = intercepts.reduce(f64::min)? - GUIDE_GAP;
        let on_guide = |x: f64| (10f64.powf(x), 10f64.powf(intercept + exponent * x));
        (start < end).then(|| (label.as_str(), [start, end].map(on_guide)))
    }

    /// Draws the series, and returns its unbroken stretches, for labels to keep clear of.
    pub(in crate::plot) fn draw(
        &self,
        canvas: &Canvas<impl DrawingBackend>,
        frame: &Frame,
        style: Style,
    ) -> Result<Vec<Vec<Point>>> {
        let places: Vec<_> = self.points.iter().map(|&point| frame.locate(point)).collect();
        let stretches: Vec<Vec<Point>> = places
            .split(Option::is_none)
            .map(|stretch| thin(&stretch.iter().flatten().copied().collect::<Vec<_>>()))
            .collect();
        for stretch in &stretches {
            match stretch[..] {
                [] => {}
                [alone] => style.mark(canvas, alone)?,
                _ => canvas.line(stretch, style.pen)?,
            }
        }
        for index in self.marked(&places) {
            if let Some(bar) = self.bars().nth(index) {
                draw_bar(canvas, frame, bar, Pen::solid(style.pen.colour, 1.5))?;
            }
            if let Some(place) = places[index].filter(|_| self.has_markers) {
                style.mark(canvas, place)?;
            }
        }
        if let Some(&end) = places.iter().flatten().next_back().filter(|_| self.is_cut_short) {
            style.cross(canvas, end)?;
        }
        Ok(stretches)
    }

    /// The indices of the points that get a marker and a bar.
    fn marked(&self, places: &[Option<Point>]) -> impl Iterator<Item = usize> {
        let spacing = if self.points.len() > MOST_MARKERS { MARKER_SPACING } else { 0.0 };
        let mut last = (f64::INFINITY, f64::INFINITY);
        places.iter().enumerate().filter_map(move |(index, &place)| {
            let (x, y) = place?;
            // Counting height for less marks a steep line, without crowding a noisy one.
            let is_clear = (x - last.0).abs().max((y - last.1).abs() / 8.0) >= spacing;
            is_clear.then(|| {
                last = (x, y);
                index
            })
        })
    }
}

fn draw_bar(
    canvas: &Canvas<impl DrawingBackend>,
    frame: &Frame,
    ends: [(f64, f64); 2],
    pen: Pen,
) -> Result<()> {
    let [Some((x, low)), Some((_, high))] = ends.map(|end| frame.locate(end)) else {
        return Ok(());
    };
    canvas.line(&[(x, low), (x, high)], pen)?;
    [low, high].into_iter().try_for_each(|y| canvas.line(&[(x - 9.0, y), (x + 9.0, y)], pen))
}

/// Keeps the ends of a path, and its highest and lowest points in each column of pixels.
fn thin(path: &[Point]) -> Vec<Point> {
    let extremes = path.chunk_by(|a, b| a.0 as i32 == b.0 as i32).flat_map(|column| {
        let by_height = |a: &usize, b: &usize| column[*a].1.total_cmp(&column[*b].1);
        let top = (0..column.len()).min_by(by_height).unwrap_or(0);
        let bottom = (0..column.len()).max_by(by_height).unwrap_or(0);
        [&column[top.min(bottom)], &column[top.max(bottom)]]
    });
    let mut kept: Vec<_> =
        path.first().into_iter().chain(extremes).chain(path.last()).copied().collect();
    kept.dedup();
    kept
}
