//! A solved field, and what can be read off it.

use std::ops::Range;
use std::sync::Arc;

use ndarray::ArrayViewD;

use super::assembly::Model;
use super::medium::each_line;
use super::{Assembly, Field};
use crate::grid::Grid;
use crate::kernel::vector::{Extremes, TILE, tiles, update, update_tile};
use crate::kernel::{Buffer, norm, sum};
use crate::sparse::analysis::Components;
use crate::{Report, Result};

/// The solution of a [`Problem`](super::Problem).
pub struct Solution {
    pub(super) values: Buffer<f64>,
    /// What rounding leaves out of the values, if they were refined. Flows in a good conductor are
    /// driven by differences that only show here.
    pub(super) remainders: Option<Buffer<f64>>,
    pub(super) model: Arc<Model>,
    pub(super) components: Arc<Components>,
    pub(super) source: f64,
    pub(super) report: Report,
}

/// Figures over the free and fixed cells. The extremes are NaN if every cell is solid.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Statistics {
    /// The least value.
    pub min: f64,
    /// The greatest value.
    pub max: f64,
    /// The integral of `u`.
    pub integral: f64,
}

/// The distance from a known solution, over the free and fixed cells.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Deviation {
    /// The largest difference.
    pub max: f64,
    /// The root mean square difference.
    pub rms: f64,
}

impl Solution {
    pub(super) fn zeros(assembly: &Assembly, components: Arc<Components>) -> Self {
        Self {
            values: Buffer::zeros(assembly.rhs.len()),
            remainders: None,
            model: assembly.model.clone(),
            components,
            source: 0.0,
            report: Report::UNSOLVED,
        }
    }

    /// `u` at the cells' centres, indexed `[y, x]` or `[z, y, x]`. Solid cells are NaN. When ranks
    /// share the problem, this is only [`Solution::layers`] of the first axis.
    pub fn values(&self) -> ArrayViewD<'_, f64> {
        let mut shape = self.grid().shape();
        shape[0] = self.layers().len();
        ArrayViewD::from_shape(shape, &self.values).expect("there is a value for each cell")
    }

    /// The part of the arrays' first axis that this process holds: usually all of it.
    pub fn layers(&self) -> Range<usize> {
        self.model.mesh.slab.owned.clone()
    }

    /// The values with x fastest, without a copy.
    pub fn into_values(self) -> Buffer<f64> {
        self.values
    }

    /// The grid.
    pub fn grid(&self) -> &Grid {
        &self.model.mesh.grid
    }

    /// How the solve ended.
    pub fn report(&self) -> Report {
        self.report
    }

    /// The extremes and the integral.
    pub fn statistics(&self) -> Statistics {
        let comm = self.model.mesh.comm();
        let of_tile = |rows: Range<usize>, ()| {
            let values = &self.values[rows];
            let known = &mut [0.0; TILE][..values.len()];
            update_tile(known, values, |_, u| if u.is_nan() { 0.0 } else { u });
            (Extremes::of_tile(values), sum(known))
        };
        let (range, total) =
            tiles(self.values.len()).reduce((), of_tile, |a, b| (a.0.merge(b.0), a.1 + b.1));
        let Extremes { min, max } = comm.extremes(range);
        let [min, max] = if min <= max { [min, max] } else { [f64::NAN; 2] };
        Statistics { min, max, integral: comm.sum(total) * self.grid().cell_volume() }
    }

    /// The distance from `exact`, up to a constant on each floating component.
    pub fn error<'a>(&self, exact: impl Into<Field<'a>>) -> Result<Deviation> {
        let (exact, mesh) = (exact.into(), &self.model.mesh);
        let (comm, mut difference) = (mesh.comm(), Buffer::zeros(self.values.len()));
        let exact = comm.agree(mesh.reader("the exact solution", &exact, None))?;
        comm.agree(each_line(mesh, &mut difference, |place, line| {
            exact.line(place, line);
            let values = &self.values[mesh.rows(mesh.slab.line(place))];
            update_tile(line, values, |exact, u| if u.is_nan() { 0.0 } else { exact - u });
            exact.check([0, place.y, place.z], line, f64::MIN)
        }))?;
        self.components.remove_means(&mut difference, &mut Vec::new());
        let (max, size) = (
            comm.extremes(Extremes::of(&difference)).largest_magnitude(),
            comm.norm(norm(&difference)),
        );
        update(&mut difference, &self.values, |_, u| f64::from(!u.is_nan()));
        Ok(Deviation { max, rms: size / comm.sum(sum(&difference)).max(1.0).sqrt() })
    }
}
