//! Time by phase, as bars.

use plotters::prelude::DrawingBackend;

use super::chart::axis::Axis;
use super::chart::frame::{self, FOOT, Frame};
use super::chart::heading::Heading;
use super::chart::style::PALETTE;
use super::render::{Align, Canvas, Drawing, Font, Rect};
use crate::Result;

const WIDTH: f64 = 1100.0;
const ROW_HEIGHT: f64 = 56.0;
const BAR_HEIGHT: f64 = 34.0;
const NAME_ROOM: f64 = 280.0;
/// The axis runs this far past the longest bar, to hold that bar's label.
const HEADROOM: f64 = 1.33;

/// A horizontal bar for each phase of a run, labelled with its time and its share of the total.
#[derive(Clone, Debug)]
pub struct Timing {
    heading: Heading,
    phases: Vec<(String, f64)>,
}

impl Timing {
    /// Takes each phase's name and seconds, from top to bottom. A time that is negative or not
    /// finite counts as zero.
    pub fn new(title: impl Into<String>, phases: &[(&str, f64)]) -> Self {
        let valid = |seconds: f64| if seconds.is_finite() && seconds > 0.0 { seconds } else { 0.0 };
        let phases = phases.iter().map(|&(name, seconds)| (name.to_owned(), valid(seconds)));
        Self { heading: Heading::new(title), phases: phases.collect() }
    }

    /// Adds a smaller line under the title.
    pub fn subtitle(mut self, subtitle: impl Into<String>) -> Self {
        self.heading.subtitle = Some(subtitle.into());
        self
    }

    fn bars_height(&self) -> f64 {
        ROW_HEIGHT * self.phases.len().max(1) as f64
    }

    /// Axes with a tick for each phase, and time from zero to `end`.
    fn frame(&self, end: f64) -> Frame {
        let mut y = Axis::spanning([0.0, 1.0]);
        for (row, (name, _)) in self.phases.iter().enumerate() {
            let up = 1.0 - (row as f64 + 0.5) / self.phases.len() as f64;
            y.ticks.push((up, Font::TICK.shorten(name, NAME_ROOM)));
        }
        let (left, top) = (frame::side(&y), self.heading.height());
        let rect = Rect { left, top, width: WIDTH - left - 50.0, height: self.bars_height() };
        Frame { rect, x: Axis::spanning([0.0, end]).horizontal(rect.width), y }
    }
}

impl Drawing for Timing {
    fn size(&self) -> (usize, usize) {
        (WIDTH as usize, (self.heading.height() + self.bars_height() + FOOT + 8.0) as usize)
    }

    fn draw(&self, canvas: &Canvas<impl DrawingBackend>) -> Result<()> {
        let times = self.phases.iter().map(|&(_, seconds)| seconds);
        let (total, longest) = (times.clone().sum::<f64>(), times.clone().fold(0.0, f64::max));
        let (unit, symbol) = unit_for(longest);
        let frame = self.frame(if longest > 0.0 { HEADROOM * longest / unit } else { 1.0 });
        self.heading.draw(canvas, WIDTH)?;
        frame.draw(canvas, [&format!("time ({symbol}); {} in all", duration(total)), ""], false)?;
        for (seconds, &(up, _)) in times.zip(&frame.y.ticks) {
            let across = frame.x.fraction(seconds / unit).unwrap_or(0.0).min(1.0);
            let ((end, middle), left) = (frame.rect.at(across, up), frame.rect.left);
            let top = middle - BAR_HEIGHT / 2.0;
            let bar = Rect { left, top, width: end - left, height: BAR_HEIGHT };
            canvas.polygon(&bar.corners(), PALETTE[0])?;
            canvas.text(
                &bar_label(seconds, total),
                (end + 10.0, middle),
                Font::TICK,
                Align::Left,
            )?;
        }
        Ok(())
    }
}

fn bar_label(seconds: f64, total: f64) -> String {
    match 100.0 * (seconds / total) {
        _ if seconds == 0.0 => duration(seconds),
        percent if percent < 1.0 => format!("{} (<1%)", duration(seconds)),
        percent => format!("{} ({percent:.0}%)", duration(seconds)),
    }
}

/// The largest unit that a time, once rounded, holds one of: its seconds and its symbol.
fn unit_for(seconds: f64) -> (f64, &'static str) {
    let units = [(1.0, "s"), (1e-3, "ms"), (1e-6, "µs")];
    let suits = |&(unit, _): &(f64, &str)| seconds >= 0.9995 * unit || seconds == 0.0;
    units.into_iter().find(suits).unwrap_or((1e-9, "ns"))
}

fn duration(seconds: f64) -> String {
    let (unit, symbol) = unit_for(seconds);
    let count = seconds / unit;
    let decimals = match count {
        0.0 | 99.95.. => 0,
        9.995.. => 1,
        _ => 2,
    };
    format!("{count:.decimals$} {symbol}")
}
