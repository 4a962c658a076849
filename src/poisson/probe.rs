//! The solution between the cells' centres.

use super::Solution;
use super::assembly::Model;
use super::medium::{FREE, SOLID};
use super::mesh::Cell;
use super::problem::Role;
use crate::Result;

/// What lies from a cell's centre towards the point along one axis.
#[derive(Clone, Copy)]
struct Reach {
    axis: usize,
    side: isize,
    /// Whether the next node is another centre, rather than the cell's own face.
    is_open: bool,
    weight: f64,
}

impl Solution {
    /// `u` at `[x, y]` or `[x, y, z]`, interpolated linearly in the resistance. Within half a cell of a wall, an
    /// electrode or a solid, the condition there gives the value on the face. Inside a solid it is
    /// NaN.
    pub fn probe(&self, point: &[f64]) -> Result<f64> {
        let (mesh, mut offsets) = (&self.model.mesh, [0.0; 3]);
        let (mut cell, at) = mesh.locate(point)?;
        for &axis in mesh.axes() {
            offsets[axis] = (at[axis] - mesh.centre(cell)[axis]) / mesh.width(cell, axis);
        }
        if let Some(value) = self.probe_near_surface(cell, at) {
            return Ok(value);
        }
        // A point on a solid's surface belongs to the cell outside it.
        for &axis in mesh.axes() {
            let outside = mesh
                .step(cell, axis, -1)
                .filter(|_| offsets[axis] < -0.5 + 1e-9 && self.label(cell) == SOLID);
            if let Some(outside) = outside.filter(|&outside| self.label(outside) != SOLID) {
                (cell, offsets[axis]) = (outside, 0.5);
            }
        }
        if !self.is_node(cell) {
            return Ok(self.value(cell));
        }
        let reach = |&axis: &usize| {
            let side = if offsets[axis] < 0.0 { -1 } else { 1 };
            let next = mesh.step(cell, axis, side).filter(|&next| self.is_node(next));
            // The flux is the same on both sides of a face, so each half takes its resistance's share.
            let resistance = |cell| {
                mesh.at_owner(cell, |_| {
                    [mesh.width(cell, axis) / self.model.cells.k.along(axis).at(mesh, cell)]
                })[0]
            };
            let share = next.map_or(1.0, |next| 1.0 / (1.0 + resistance(next) / resistance(cell)));
            let weight = 2.0 * offsets[axis].abs() * if share.is_nan() { 0.5 } else { share };
            Reach { axis, side, is_open: next.is_some(), weight }
        };
        let reaches: Vec<Reach> = mesh.axes().iter().map(reach).collect();
        let corner = |taken: usize| {
            let is_taken = |at: usize| taken >> at & 1 == 1;
            let weights = reaches
                .iter()
                .enumerate()
                .map(|(at, reach)| if is_taken(at) { reach.weight } else { 1.0 - reach.weight });
            let steps: Vec<Reach> =
                (0..reaches.len()).filter(|&at| is_taken(at)).map(|at| reaches[at]).collect();
            weights.product::<f64>() * self.node(cell, &steps)
        };
        Ok((0..1 << reaches.len()).map(corner).sum())
    }

    /// The value at the centre or on the faces that `steps` lead to from `start`.
    fn node(&self, start: Cell, steps: &[Reach]) -> f64 {
        let advance = |cell, reach: &Reach| {
            self.model
                .mesh
                .step(cell, reach.axis, reach.side)
                .filter(|&next| self.is_node(next))
                .unwrap_or(cell)
        };
        let cell = steps.iter().filter(|reach| reach.is_open).fold(start, advance);
        let closed = || steps.iter().filter(|reach| !reach.is_open);
        // Where faces meet, a given value outranks an extrapolated one, and is continued to the
        // edge.
        let at_edge = |reach: &Reach| {
            let here = self.given_on_face(cell, reach)?;
            let rise = |along: &Reach| {
                let before = self.model.mesh.step(cell, along.axis, -along.side)?;
                Some((here - self.given_on_face(before, reach)?) / 2.0)
            };
            Some(
                here + closed()
                    .filter(|along| along.axis != reach.axis)
                    .filter_map(rise)
                    .sum::<f64>(),
            )
        };
        let given: Vec<f64> = closed().filter_map(at_edge).collect();
        if given.is_empty() {
            return self.value(cell) + closed().map(|reach| self.face(cell, reach)[0]).sum::<f64>();
        }
        given.iter().sum::<f64>() / given.len() as f64
    }

    fn given_on_face(&self, cell: Cell, reach: &Reach) -> Option<f64> {
        let [rise, is_given] = self.face(cell, reach);
        (is_given > 0.0).then(|| self.value(cell) + rise)
    }

    /// How much higher `u` is on a cell's face than at its centre, and 1 if it is given there.
    fn face(&self, cell: Cell, reach: &Reach) -> [f64; 2] {
        self.model.mesh.at_owner(cell, |row| {
            let key = (cell[0], reach.axis, reach.side > 0);
            let mut found =
                (self.boundary_flows(row / self.model.mesh.nx())).filter(|(face, _)| {
                    (face.x as usize, usize::from(face.axis), face.is_upper) == key
                });
            found.find(|(face, _)| face.half_cell > 0.0).map_or([0.0; 2], |(face, flow)| {
                [flow / face.half_cell, f64::from(face.conductance == face.half_cell)]
            })
        })
    }

    /// Whether a cell's value belongs to its centre: it is free or pinned.
    fn is_node(&self, cell: Cell) -> bool {
        let label = self.label(cell);
        label == FREE || self.model.cells.cuts.scene.role(label) == Some(Role::Pin)
    }

    /// With [`SOLID`] for any cell that has no value.
    pub(super) fn label(&self, cell: Cell) -> u16 {
        let Model { mesh, cells, .. } = &*self.model;
        let label = mesh.at_owner(cell, |_| [cells.labels.at(mesh, cell).into()])[0] as u16;
        if cells.is_solid(label) { SOLID } else { label }
    }

    pub(super) fn value(&self, cell: Cell) -> f64 {
        self.model.mesh.at_owner(cell, |row| [self.values[row]])[0]
    }
}
