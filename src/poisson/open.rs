//! Open walls.

use super::{Boundary, Problem, Solution};
use crate::error::refuse;
use crate::{Error, Result};

/// The axis itself is no wall, so nothing lies beyond it.
pub(super) fn open_walls(problem: &Problem) -> Result<[bool; 6]> {
    let mut is_open = problem.walls.each_ref().map(|wall| matches!(wall, Some(Boundary::Open)));
    if problem.grid.is_axisymmetric()
        && std::mem::take(&mut is_open[0])
        && problem.grid.origin()[0] > 0.0
    {
        refuse!(
            "xmin faces the axis, so it cannot be open; start x at 0, or give xmin another condition"
        );
    }
    Ok(is_open)
}

impl Solution {
    /// Describes a component with a net source by its cells in the box, since those beyond an open
    /// wall are not the user's.
    pub(super) fn within_box(&self, mut error: Error) -> Error {
        let (mesh, components) = (&self.model.mesh, &self.components);
        if let Error::NoSolution(net) = &mut error
            && let Some(own) = components.first_rows.iter().position(|&row| row == net.row)
            && mesh.limits.is_some()
        {
            let rows = components.runs(None).filter(|run| run.1 == own).flat_map(|run| run.0);
            let is_inside = |row: &usize| {
                mesh.in_box_of(mesh.slab.place(row / mesh.nx())).contains(&(row % mesh.nx()))
            };
            let inside = rows.filter(is_inside).map(|row| (mesh.slab.first_cell() + row) as f64);
            let (count, first) =
                inside.fold((0.0, [f64::MAX]), |(n, [first]), row| (n + 1.0, [row.min(first)]));
            let (mut first, [nx, ny, _]) = (first, mesh.lattice().size);
            mesh.comm().combine(&mut first, f64::min);
            let first = first[0] as usize;
            net.size = mesh.comm().sum(count) as usize;
            net.cell = Some(mesh.describe([first % nx, first / nx % ny, first / (nx * ny)]));
        }
        error
    }
}
