//! Cells of unequal width.

use super::{Axis, Grid};
use crate::Result;
use crate::error::refuse;

/// The widths are sampled this many times in each cell.
const SAMPLES: usize = 8;
/// Each round samples the last one's cells, and so finds narrower ones.
const ROUNDS: usize = 12;

impl Grid {
    /// Gives the cells along `axis` widths in proportion to `width`, a function of that coordinate.
    ///
    /// ```
    /// use poisson_solve::{Axis, Grid};
    ///
    /// let grid = Grid::square(3).over([1.0..8.0, 0.0..1.0]).graded(Axis::X, |x| x)?;
    /// assert!((grid.faces(Axis::X)[1] - 2.0).abs() < 0.01);
    /// # Ok::<(), poisson_solve::Error>(())
    /// ```
    pub fn graded(self, axis: Axis, width: impl Fn(f64) -> f64) -> Result<Self> {
        self.check()?;
        self.check_axis(axis)?;
        let count = self.cells()[axis as usize];
        crate::kernel::ensure_room(160.0 * count as f64, format_args!("grading {axis}"))?;
        let mut faces = self.faces(axis);
        for _ in 0..ROUNDS {
            // The faces share out the integral of 1 / width equally.
            let mut integral = vec![(faces[0], 0.0)];
            for cell in faces.windows(2) {
                let step = (cell[1] - cell[0]) / SAMPLES as f64;
                for sample in 0..SAMPLES {
                    let at = cell[0] + (sample as f64 + 0.5) * step;
                    let here = width(at);
                    if !(here > 0.0 && here.is_finite()) {
                        refuse!(
                            "the spacing is {here} at {axis} = {at}; it must be positive and finite"
                        );
                    }
                    integral.push((at + step / 2.0, integral[integral.len() - 1].1 + step / here));
                }
            }
            let total = integral[integral.len() - 1].1;
            for (number, face) in faces.iter_mut().enumerate().take(count).skip(1) {
                let wanted = total * number as f64 / count as f64;
                let after = integral.partition_point(|point| point.1 < wanted);
                let after = after.clamp(1, integral.len() - 1);
                let (from, to) = (integral[after - 1], integral[after]);
                *face = from.0 + (to.0 - from.0) * (wanted - from.1) / (to.1 - from.1);
            }
        }
        self.with_faces(axis, faces)
    }

    pub(super) fn check_axis(&self, axis: Axis) -> Result<()> {
        if axis as usize >= self.dimensions().min(self.domain().len()) {
            refuse!("the {self} grid has no axis {axis}");
        }
        Ok(())
    }
}

/// Refuses faces that do not rise, or that `f64` can hardly tell apart.
pub(super) fn check_faces(axis: Axis, faces: &[f64]) -> Result<()> {
    if faces.len() < 2 {
        refuse!("{axis} needs at least two faces, but has {}", faces.len());
    }
    let is_cell = |ends: &[f64]| {
        let width = ends[1] - ends[0];
        (1e-75..=1e75).contains(&width) && width > 1e-13 * ends[0].abs()
    };
    if let Some(at) = faces.windows(2).position(|ends| !is_cell(ends)) {
        refuse!(
            "along {axis}, face {at} is at {:?} and the next at {:?}; they must rise, by between \
             1e-75 and 1e75 and by more than their rounding",
            faces[at],
            faces[at + 1]
        );
    }
    Ok(())
}
