//! What a picture of a solution shows, and where it cuts the box.

use std::ops::Range;

use super::chart::ticks::number;
use crate::error::refuse;
use crate::{Axis, Grid, Result};

/// More planes than this would not fit a page.
const MOST_SLICES: usize = 4;

/// How [`FieldMap::of_solution`](super::FieldMap::of_solution) draws a solution.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct View {
    /// By default, it says what is shown and on how many cells.
    pub title: Option<String>,
    /// The quantity's name, for the colour bar.
    pub label: Option<String>,
    /// Shows `|k grad u|` with field lines, instead of `u` with contours.
    pub flux: bool,
    /// Puts the colours on a logarithmic scale.
    pub log: bool,
    /// The planes of a 3D box to show: each is an axis and a coordinate along it. By default, they
    /// are the three through the middle.
    pub slices: Vec<(Axis, f64)>,
}

impl View {
    /// Refuses slices that `grid` does not have.
    pub fn check(&self, grid: &Grid) -> Result<()> {
        if !self.slices.is_empty() && grid.axes().len() < 3 {
            refuse!("the {grid} grid is 2D, so it is drawn whole and has no slices");
        }
        if self.slices.len() > MOST_SLICES {
            refuse!("a picture holds up to {MOST_SLICES} slices, not {}", self.slices.len());
        }
        for &(axis, at) in &self.slices {
            let Range { start, end } = grid.domain()[axis as usize];
            if !(start..=end).contains(&at) {
                refuse!(
                    "the slice at {axis} = {at} is outside the box, where {axis} runs over {start}:{end}"
                );
            }
        }
        Ok(())
    }

    /// The box itself in 2D, or else its slices.
    pub(super) fn planes(&self, domain: &[Range<f64>]) -> Vec<Plane> {
        let across = |(normal, at): (Axis, f64)| Plane {
            axes: [[1, 2], [0, 2], [0, 1]][normal as usize],
            cut: Some((normal, at)),
        };
        let middle =
            |axis: Axis| (axis, domain[axis as usize].start.midpoint(domain[axis as usize].end));
        match self.slices.len() {
            _ if domain.len() == 2 => vec![Plane { axes: [0, 1], cut: None }],
            0 => [Axis::Z, Axis::Y, Axis::X].map(middle).map(across).into(),
            _ => self.slices.iter().copied().map(across).collect(),
        }
    }
}

#[derive(Clone, Copy)]
pub(super) struct Plane {
    /// Which axes of the box run across the page and up it.
    pub axes: [usize; 2],
    /// In 3D, the third axis and the place along it.
    pub cut: Option<(Axis, f64)>,
}

impl Plane {
    pub fn caption(&self) -> String {
        self.cut.map_or(String::new(), |(normal, at)| format!("{normal} = {}", number(at)))
    }
}
