//! Dashed lines to judge data by, each labelled where the label hides least.

use plotters::prelude::DrawingBackend;

use super::style::GUIDE;
use crate::Result;
use crate::plot::render::{Align, Canvas, Font, Point, Rect, between, pieces};

const LABEL_HEIGHT: f64 = 28.0;
/// Where along a guide its label may go, best first.
const STATIONS: [f64; 7] = [0.5, 0.0, 1.0, 0.25, 0.75, 0.12, 0.88];

pub struct Guide<'a> {
    pub label: &'a str,
    pub ends: [Point; 2],
}

/// Draws the guides inside `bounds`, keeping their labels off `paths` and off each other.
pub fn draw(
    canvas: &Canvas<impl DrawingBackend>,
    guides: &[Guide],
    bounds: Rect,
    paths: &[Vec<Point>],
) -> Result<()> {
    let lines = paths.iter().map(Vec::as_slice).chain(guides.iter().map(|guide| &guide.ends[..]));
    let mut ink: Vec<Point> = lines.flat_map(dots).collect();
    for guide in guides {
        canvas.line(&guide.ends, GUIDE)?;
        let label = Font::NOTE.shorten(guide.label, bounds.width / 2.0);
        let cost = |spot: &Rect| {
            let sticks_out = !spot.corners().into_iter().all(|corner| bounds.contains(corner));
            (sticks_out, ink.iter().filter(|&&dot| spot.contains(dot)).count())
        };
        if let Some(spot) = guide.spots(Font::NOTE.width(&label) + 24.0).min_by_key(cost) {
            canvas.text(&label, spot.at(0.5, 0.5), Font::NOTE, Align::Centre)?;
            ink.extend(dots(&spot.corners()));
        }
    }
    Ok(())
}

impl Guide<'_> {
    /// Boxes of this width that just clear the line, under it and over it.
    fn spots(&self, width: f64) -> impl Iterator<Item = Rect> {
        let [a, b] = self.ends;
        let (run, rise) = ((b.0 - a.0).abs().max(1.0), (b.1 - a.1).abs());
        let inset = ((width / 2.0 + 1.0) / run).min(0.5);
        let clearance = (LABEL_HEIGHT + width * rise / run) / 2.0 + 2.0;
        STATIONS.into_iter().flat_map(move |station| {
            let (x, y) = between(a, b, station.clamp(inset, 1.0 - inset));
            [y + clearance, y - clearance].map(|middle| Rect {
                left: x - width / 2.0,
                top: middle - LABEL_HEIGHT / 2.0,
                width,
                height: LABEL_HEIGHT,
            })
        })
    }
}

/// Points along a path, too close for a label to fit between.
fn dots(path: &[Point]) -> impl Iterator<Item = Point> {
    let cuts = path.windows(2).flat_map(|ends| pieces(ends[0], ends[1], LABEL_HEIGHT / 3.0));
    cuts.map(|(start, _)| start).chain(path.last().copied())
}
