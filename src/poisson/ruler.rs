//! The cells along one axis, with those that an open wall adds beyond the box.

use std::f64::consts::TAU;
use std::ops::Range;

use super::open::Exterior;
use crate::grid::{Axis, Grid, Interval, SNAP};

pub(super) struct Ruler {
    pub faces: Vec<f64>,
    pub widths: Vec<f64>,
    /// Each cell's factor of a volume: its width, or for a radius the area of its ring.
    pub measures: Vec<f64>,
    /// Where functions are read for each cell: its centre, or the nearest point of the box.
    pub points: Vec<f64>,
    /// The cells of the box.
    pub inner: Range<usize>,
    pub is_radius: bool,
    /// Whether all the cells have the same width and measure.
    pub is_even: bool,
}

impl Ruler {
    pub fn new(grid: &Grid, axis: Axis, exterior: &Exterior) -> Self {
        let is_open = axis.walls().map(|wall| exterior.is_open[wall as usize]);
        let (mut faces, mut points) = (grid.faces(axis), grid.centres(axis));
        if faces.is_empty() {
            (faces, points) = (vec![0.0; 2], vec![0.0]);
        }
        let count = points.len();
        let mut widths = match grid.is_graded(axis) {
            true => faces.windows(2).map(|ends| ends[1] - ends[0]).collect(),
            false => vec![grid.spacing()[axis as usize]; count],
        };
        let mut inner = 0..count;
        for is_upper in [true, false].into_iter().filter(|&upper| is_open[usize::from(upper)]) {
            let (sign, wall, cell) = if is_upper { (1.0, count, count - 1) } else { (-1.0, 0, 0) };
            let added = exterior.widths(grid, widths[cell]);
            let edge = faces[wall] - sign * margin(faces[wall], widths[cell]);
            let far = added.iter().scan(faces[wall], |face, width| {
                *face += sign * width;
                Some(*face)
            });
            let (far, edges) = (far.collect::<Vec<_>>(), vec![edge; added.len()]);
            if !is_upper {
                inner = added.len()..added.len() + count;
            }
            for (all, more) in [(&mut faces, far), (&mut widths, added), (&mut points, edges)] {
                match is_upper {
                    true => all.extend(more),
                    false => drop(all.splice(..0, more.into_iter().rev())),
                }
            }
        }
        let is_radius = axis == Axis::X && grid.is_axisymmetric();
        let ring = |(width, start): (&f64, &f64)| TAU * (start + width / 2.0) * width;
        let measures =
            if is_radius { widths.iter().zip(&faces).map(ring).collect() } else { widths.clone() };
        let is_even = !is_radius && widths.iter().all(|&width| width == widths[0]);
        Self { faces, widths, measures, points, inner, is_radius, is_even }
    }

    pub fn len(&self) -> usize {
        self.widths.len()
    }

    pub fn centre(&self, cell: usize) -> f64 {
        if self.inner.contains(&cell) { self.points[cell] } else { self.span(cell).middle() }
    }

    pub fn span(&self, cell: usize) -> Interval {
        Interval::between(self.faces[cell], self.faces[cell + 1])
    }

    /// The span of `cells`, less a margin, so that a surface on their outer faces is not in it.
    pub fn interior(&self, cells: Range<usize>) -> Interval {
        let (low, high) = (self.faces[cells.start], self.faces[cells.end]);
        if low == high {
            return Interval::point(low);
        }
        let (first, last) = (self.widths[cells.start], self.widths[cells.end - 1]);
        Interval::between(low + margin(low, first), high - margin(high, last))
    }

    /// The factor of an area or volume at this coordinate: the circumference, or else 1.
    #[inline]
    pub fn circumference(&self, at: f64) -> f64 {
        if self.is_radius { TAU * at } else { 1.0 }
    }

    /// The cell of the box that holds this coordinate, or is nearest to it.
    pub fn cell_at(&self, at: f64) -> usize {
        let after = self.faces.partition_point(|&face| face <= at);
        self.nearest(after.saturating_sub(1))
    }

    /// The cell of the box that is nearest to `cell`.
    pub fn nearest(&self, cell: usize) -> usize {
        cell.clamp(self.inner.start, self.inner.end - 1)
    }
}

/// How near to a face a surface counts as lying on it.
fn margin(face: f64, width: f64) -> f64 {
    (SNAP * width).max(16.0 * f64::EPSILON * face.abs()).min(width / 4.0)
}
