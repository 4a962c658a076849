//! The contours of a plane, each with its value written in a gap.

use ndarray::{Array2, s};
use plotters::prelude::DrawingBackend;

use super::colour_bar::{ColourBar, Level};
use crate::Result;
use crate::plot::render::{Align, Canvas, Font, Point, Rect, pieces};

const LABEL_HEIGHT: f64 = 17.0;
/// Labels stay this far from the frame.
const MARGIN: f64 = 14.0;
/// Lines are cut into pieces of at most this many pixels, so that gaps fit their labels.
const PIECE: f64 = 3.0;
/// A line has a label only if it is this many times as long.
const LINE_OVER_LABEL: f64 = 1.8;
/// No label is nearer than this to another of its level.
const REPEAT_DISTANCE: f64 = 220.0;

/// Draws each level's lines. `shades` is each pixel's place on the colour scale, NaN where a label
/// must not be.
pub fn draw(
    canvas: &Canvas<impl DrawingBackend>,
    (rect, shades): (Rect, &Array2<f64>),
    colours: &ColourBar,
    lines: impl Fn(&Level) -> Vec<Vec<Point>>,
) -> Result<()> {
    let levels: Vec<Level> = colours.levels().collect();
    let lines: Vec<Vec<Vec<Point>>> = levels
        .iter()
        .map(|level| lines(level).iter().map(|line| divided(line)).collect())
        .collect();
    let mut labels: Vec<(usize, Rect)> = Vec::new();
    for (number, (level, lines)) in levels.iter().zip(&lines).enumerate() {
        let width = Font::CONTOUR.width(level.label) + 6.0;
        let others = levels.iter().map(|other| (other.fraction - level.fraction).abs());
        let room = others.filter(|&gap| gap > 0.0).fold(1.0, f64::min);
        for line in lines.iter().filter(|line| length(line) > LINE_OVER_LABEL * width) {
            // The best place is where the field changes least across the label, and is well inside.
            let cost = |&(x, y): &Point| {
                let height = LABEL_HEIGHT;
                let spot = Rect { left: x - width / 2.0, top: y - height / 2.0, width, height };
                let is_near = |&(own, other): &(usize, Rect)| {
                    let (across, down) = (other.at(0.5, 0.5).0 - x, other.at(0.5, 0.5).1 - y);
                    across.abs() < other.width.midpoint(width) && down.abs() < height
                        || own == number && across.hypot(down) < REPEAT_DISTANCE
                };
                let change = change_within(spot, rect, shades, level.fraction)?;
                let from_middle = (x - rect.at(0.5, 0.5).0).hypot(y - rect.at(0.5, 0.5).1);
                (change < room && !labels.iter().any(is_near)).then_some((
                    change / room + 0.5 * from_middle / rect.width.max(rect.height),
                    spot,
                ))
            };
            let best = line.iter().step_by(2).filter_map(cost).min_by(|a, b| a.0.total_cmp(&b.0));
            labels.extend(best.map(|(_, spot)| (number, spot)));
        }
    }
    for (level, lines) in levels.iter().zip(&lines) {
        let is_hidden = |&at: &Point| labels.iter().any(|label| label.1.contains(at));
        let stretches = lines.iter().flat_map(|line| line.split(is_hidden));
        stretches.filter(|own| own.len() > 1).try_for_each(|own| canvas.line(own, level.pen))?;
    }
    labels.iter().try_for_each(|&(number, spot)| {
        let Level { label, pen, .. } = levels[number];
        canvas.text(label, spot.at(0.5, 0.5), Font::CONTOUR.in_grey(pen.colour.0), Align::Centre)
    })
}

/// How far the shades under `spot` lie from `level`, if it is inside `rect` and they all are known.
fn change_within(spot: Rect, rect: Rect, shades: &Array2<f64>, level: f64) -> Option<f64> {
    let (left, top) = (spot.left - rect.left, spot.top - rect.top);
    let (right, bottom) = (left + spot.width, top + spot.height);
    if left.min(top).min(rect.width - right).min(rect.height - bottom) < MARGIN {
        return None;
    }
    let under =
        shades.slice(s![top as usize..=bottom as usize; 4, left as usize..=right as usize; 3]);
    under.iter().try_fold(0.0, |most, own| (!own.is_nan()).then(|| (own - level).abs().max(most)))
}

fn divided(line: &[Point]) -> Vec<Point> {
    let starts = line.windows(2).flat_map(|ends| pieces(ends[0], ends[1], PIECE)).map(|own| own.0);
    starts.chain(line.last().copied()).collect()
}

fn length(line: &[Point]) -> f64 {
    line.windows(2).map(|ends| (ends[1].0 - ends[0].0).hypot(ends[1].1 - ends[0].1)).sum()
}
