//! Where values lie along an axis.

use std::ops::Range;

use plotters::coord::ranged1d::{DefaultFormatting, KeyPointHint, Ranged};

use super::ticks::{self, Tick};
use crate::plot::render::Font;

/// How values are spaced and labelled along an axis.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Scale {
    /// Evenly.
    #[default]
    Linear,
    /// Evenly, with ticks only at whole numbers: for iterations or threads.
    Integer,
    /// By powers of ten. Zeros get a row of their own, past a break in the axis, and negative
    /// values are left out.
    Log,
}

impl Scale {
    /// The quantity that is evenly spaced, where the value has one.
    fn coordinate(self, value: f64) -> Option<f64> {
        let coordinate = match self {
            // Subnormal numbers are too coarse to put ticks between.
            Self::Log if value > 0.0 => value.max(f64::MIN_POSITIVE).log10(),
            Self::Log => return None,
            Self::Linear | Self::Integer => value,
        };
        coordinate.is_finite().then_some(coordinate)
    }

    /// A range of coordinates that holds the values, and is wide enough to divide.
    fn span(self, values: impl Iterator<Item = f64>) -> (f64, f64) {
        let coordinates = values.filter_map(|value| self.coordinate(value));
        let extremes = coordinates.map(|c| (c, c)).reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)));
        let (low, high) = extremes.unwrap_or((0.0, 1.0));
        let size = low.abs().max(high.abs());
        let margin = match self {
            Self::Log if high - low < 1e-6 => 1.0,
            // A history of one point should not suggest an iteration before the first.
            Self::Integer if size == 0.0 => return (0.0, 1.0),
            Self::Integer if high - low < 1.0 => (0.1 * size).max(1.0),
            _ if size < 1e-305 => 1.0,
            _ if high - low <= 1e-13 * size => 0.1 * size,
            _ => 0.0,
        };
        self.widen((low, high), margin)
    }

    fn widen(self, (low, high): (f64, f64), margin: f64) -> (f64, f64) {
        let limit = if self == Self::Log { f64::MAX.log10() } else { f64::MAX };
        ((low - margin).max(-limit), (high + margin).min(limit))
    }
}

/// The share of an axis left empty at each end, so that markers clear the frame.
const MARGIN: f64 = 0.04;
/// The share of a logarithmic axis that is set aside for zeros, if there are any.
const ZERO_ROW: f64 = 0.09;
const MOST_TICKS: usize = 10;

/// Maps values to fractions of an axis's length, and knows its ticks.
///
/// plotters' own axes lose their ticks at very small and very large values.
#[derive(Clone, Debug)]
pub struct Axis {
    scale: Scale,
    low: f64,
    high: f64,
    has_zero_row: bool,
    /// Fractions of the length, with their labels.
    pub ticks: Vec<(f64, String)>,
}

impl Axis {
    /// An axis around the values, with a margin.
    pub fn around(scale: Scale, values: impl Iterator<Item = f64> + Clone) -> Self {
        let has_zero_row = scale == Scale::Log && values.clone().any(|value| value == 0.0);
        let (low, high) = scale.span(values);
        let (low, high) = scale.widen((low, high), MARGIN * high - MARGIN * low);
        Self { scale, low, high, has_zero_row, ticks: Vec::new() }
    }

    /// A linear axis from the least of the values to the greatest.
    pub fn spanning(values: impl IntoIterator<Item = f64>) -> Self {
        Self::spanning_on(Scale::Linear, values)
    }

    pub fn spanning_on(scale: Scale, values: impl IntoIterator<Item = f64>) -> Self {
        let (low, high) = scale.span(values.into_iter());
        Self { scale, low, high, has_zero_row: false, ticks: Vec::new() }
    }

    /// Adds as many ticks as read well up the side of a chart this tall.
    pub fn vertical(self, height: f64) -> Self {
        self.with_ticks(((height / 45.0) as usize).clamp(3, MOST_TICKS))
    }

    /// Adds as many ticks as have room for their labels under a chart this wide.
    pub fn horizontal(self, width: f64) -> Self {
        let has_room = |axis: &Self| {
            let room = axis.label_width() + 24.0;
            // The row for zero has a fixed place, which no choice of ticks can change.
            axis.ticks
                .windows(2)
                .skip(axis.has_zero_row.into())
                .all(|pair| (pair[1].0 - pair[0].0) * width >= room)
        };
        let mut choices = (2..=MOST_TICKS).rev().map(|most| self.clone().with_ticks(most));
        choices.find(has_room).unwrap_or_else(|| {
            let mut sparsest = self.with_ticks(3);
            sparsest.ticks.truncate(1);
            sparsest
        })
    }

    fn with_ticks(mut self, most: usize) -> Self {
        let mut ticks = match self.scale {
            Scale::Linear => ticks::linear(self.low, self.high, most, 0.0),
            Scale::Integer => ticks::linear(self.low, self.high, most, 1.0),
            Scale::Log => ticks::logarithmic(self.low, self.high, most.max(4)),
        };
        if self.has_zero_row {
            ticks.retain(|tick| tick.value > 0.0);
            ticks.insert(0, Tick { value: 0.0, label: "0".to_owned() });
        }
        let place = |tick: Tick| Some((self.fraction(tick.value)?.clamp(0.0, 1.0), tick.label));
        self.ticks = ticks.into_iter().filter_map(place).collect();
        self
    }

    /// How far along the axis a value lies, if it can be shown.
    pub fn fraction(&self, value: f64) -> Option<f64> {
        if self.has_zero_row && value == 0.0 {
            return Some(ZERO_ROW / 3.0);
        }
        // Halving first keeps the differences finite.
        let offset = self.scale.coordinate(value)? / 2.0 - self.low / 2.0;
        let fraction = offset / (self.high / 2.0 - self.low / 2.0);
        Some(if self.has_zero_row { ZERO_ROW + (1.0 - ZERO_ROW) * fraction } else { fraction })
    }

    /// Where the axis jumps from zero to its logarithmic part.
    pub fn break_fraction(&self) -> Option<f64> {
        self.has_zero_row.then_some(0.75 * ZERO_ROW)
    }

    pub fn label_width(&self) -> f64 {
        Font::TICK.widest(self.ticks.iter().map(|(_, label)| label))
    }

    pub fn label_at(&self, fraction: f64) -> &str {
        let tick = self.ticks.iter().find(|tick| tick.0 == fraction);
        tick.map_or("", |(_, label)| label)
    }

    /// The faint lines that show a logarithmic axis for what it is, while they stay apart.
    fn minor_fractions(&self) -> Vec<f64> {
        if self.scale != Scale::Log || self.high - self.low > 6.0 {
            return Vec::new();
        }
        ticks::within_decades(self.low, self.high, &[1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0, 8.0, 9.0])
            .filter_map(|value| self.fraction(value))
            .collect()
    }
}

/// plotters sees only the fractions.
impl Ranged for &Axis {
    type FormatOption = DefaultFormatting;
    type ValueType = f64;

    fn map(&self, fraction: &f64, (start, end): (i32, i32)) -> i32 {
        start + (fraction * f64::from(end - start)).round() as i32
    }

    fn key_points<Hint: KeyPointHint>(&self, hint: Hint) -> Vec<f64> {
        if hint.weight().allow_light_points() {
            self.minor_fractions()
        } else {
            self.ticks.iter().map(|tick| tick.0).collect()
        }
    }

    fn range(&self) -> Range<f64> {
        0.0..1.0
    }
}
