//! `k` along each axis, at the cells' centres.

use super::Samples;
use crate::Result;
use crate::error::refuse;
use crate::grid::Place;
use crate::kernel::vector::Extremes;
use crate::poisson::Problem;
use crate::poisson::mesh::{Cell, Mesh};

/// Past this ratio, the weakest links are lost in the rounding of the strongest.
const GREATEST_CONTRAST: f64 = 1e14;

pub(in crate::poisson) struct Conductivity {
    /// Axes that share a field share its samples.
    pub(super) distinct: Vec<Samples<f64>>,
    /// Which of those each axis has.
    along: [usize; 3],
    /// Whether each of them has a zero, so that some cell may be solid.
    pub(super) has_zeros: bool,
}

impl Conductivity {
    pub fn read(mesh: &Mesh, problem: &Problem) -> Result<Self> {
        let (mut distinct, mut along, mut shared, mut has_zeros) = (Vec::new(), [0; 3], None, true);
        for &axis in mesh.axes() {
            let own = problem.conductivity_along[mesh.grid_axis(axis)].as_ref();
            along[axis] =
                if own.is_some() { distinct.len() } else { *shared.get_or_insert(distinct.len()) };
            if along[axis] < distinct.len() {
                continue;
            }
            let name = if own.is_some() { ["kx", "ky", "kz"][mesh.grid_axis(axis)] } else { "k" };
            let samples = Samples::read(mesh, name, own.unwrap_or(&problem.conductivity))?;
            let (Extremes { min, max }, any_zero) = samples.range(mesh);
            if max > GREATEST_CONTRAST * min {
                refuse!(
                    "{name} runs from {min:e} to {max:e}, a contrast past the limit of {GREATEST_CONTRAST:e}; use 0 for an \
                     insulator, and a fixed region or a smaller value for a perfect conductor"
                );
            }
            let middle = mesh.lattice().size.map(|size| size / 2);
            let unit = mesh.area(middle, axis, true) / mesh.width(middle, axis);
            if min * unit < 1e-280 || max * unit > 1e280 {
                refuse!(
                    "{name} runs from {min:e} to {max:e}, which f64 cannot compute with on these cells; change the units"
                );
            }
            has_zeros &= any_zero;
            distinct.push(samples);
        }
        Ok(Self { distinct, along, has_zeros })
    }

    /// `k` along each axis, with 0 for an axis that the grid does not have.
    pub fn at(&self, mesh: &Mesh, cell: Cell) -> [f64; 3] {
        let along = |axis| mesh.axes().contains(&axis).then(|| self.along(axis).at(mesh, cell));
        [0, 1, 2].map(|axis| along(axis).unwrap_or(0.0))
    }

    pub fn along(&self, axis: usize) -> &Samples<f64> {
        &self.distinct[self.along[axis]]
    }

    pub fn lines_match(&self, mesh: &Mesh, places: [Place; 2]) -> bool {
        self.distinct.iter().all(|samples| samples.lines_match(mesh, places))
    }
}
