//! The faces through which free cells meet the walls and the regions, and what is given on them.
//!
//! The matrix's row sums, the right-hand side, the flows, the fluxes and the probes all come from
//! this one list.

mod condition;
mod finder;
mod regions;

use std::ops::Range;

pub(super) use self::condition::Condition;
pub(super) use self::finder::Finder;
use super::mesh::Cell;
use crate::grid::Wall;

/// The axis of a piece of surface inside a cell.
pub(super) const NO_AXIS: u8 = 3;

/// The owner of a region's faces; a wall's is its own number.
pub(super) fn owner_of(label: u16) -> u32 {
    Wall::ALL.len() as u32 + u32::from(label) - 1
}

/// One face of a free cell, or a piece of surface in it.
#[derive(Clone, Copy)]
pub(super) struct BoundaryFace {
    /// The cell's place in its line.
    pub x: u32,
    /// A wall's number, or 6 plus a region's.
    pub owner: u32,
    pub axis: u8,
    pub is_upper: bool,
    /// Whether what is given is the inflow for each unit of area, rather than a value.
    pub is_inflow: bool,
    /// The flux through it, as a share of that through the surface. For a flat surface, that is
    /// the cosine of the angle between the axis and the normal.
    pub cosine: f32,
    /// On a link to a smooth conductor, [`Curvature::bending`](super::cut::Curvature); else 0.
    pub bending: f32,
    /// That link's length, in widths of the cell.
    pub length: f32,
    pub area: f64,
    /// From the cell's centre to the given value; 0 for an inflow.
    pub conductance: f64,
    /// From the cell's centre to the surface.
    pub half_cell: f64,
}

impl BoundaryFace {
    /// What comes in when the cell's value is `u + low`.
    #[inline]
    pub fn flow(&self, given: f64, u: f64, low: f64) -> f64 {
        if self.is_inflow { given * self.area } else { self.conductance * (given - u - low) }
    }
}

/// A gap between two given values, with no cell's centre in it. Its flow needs no solve.
#[derive(Clone, Copy)]
pub(super) struct Bridge {
    pub owners: [u32; 2],
    pub cell: Cell,
    pub conductance: f64,
    pub area: f64,
    pub cosine: f32,
}

#[derive(Default)]
pub(super) struct BoundaryFaces {
    pub faces: Vec<BoundaryFace>,
    /// How many come before each line, and then how many there are.
    pub starts: Vec<u32>,
    pub bridges: Vec<Bridge>,
    /// The walls that have a condition, though a region may cover one, or it may have no area.
    pub walls: Vec<Wall>,
}

impl BoundaryFaces {
    pub fn span(&self, line: usize) -> Range<usize> {
        self.starts[line] as usize..self.starts[line + 1] as usize
    }

    pub fn of_line(&self, line: usize) -> &[BoundaryFace] {
        &self.faces[self.span(line)]
    }

    /// A line's faces, each with what is given on it.
    pub fn with_given<'a>(
        &'a self,
        forcing: &'a Forcing,
        line: usize,
    ) -> impl Iterator<Item = (&'a BoundaryFace, f64)> {
        self.of_line(line).iter().zip(forcing.given[self.span(line)].iter().copied())
    }
}

/// The boundary data and the source's totals: all that can change without a new matrix.
#[derive(Clone, Default)]
pub(super) struct Forcing {
    /// The value or the inflow on each boundary face.
    pub given: Vec<f64>,
    /// The values at the ends of each bridge.
    pub bridged: Vec<[f64; 2]>,
    /// Each bypass's amount of the source.
    pub bypassed: Vec<f64>,
    /// The source's integral.
    pub source: f64,
    /// The integral of its magnitude.
    pub source_size: f64,
}

impl Forcing {
    /// Allocates nothing once it has held as much.
    pub fn copy_from(&mut self, other: &Self) {
        self.given.clone_from(&other.given);
        self.bridged.clone_from(&other.bridged);
        self.bypassed.clone_from(&other.bypassed);
        (self.source, self.source_size) = (other.source, other.source_size);
    }
}
