//! The solution at a point in or beside a cut cell.

use super::Solution;
use super::assembly::Model;
use super::cut::CutGeometry;
use super::medium::FREE;
use super::mesh::Cell;
use crate::grid::{Interval, Segment, Xyz, moved};

/// A point within this part of a cell from a solid's surface is on it.
const ON_SURFACE: f64 = 1e-3;

impl Solution {
    /// The nearest free node's value, less the flux times the resistance along each axis from
    /// there. `None` if no cell that a plain interpolation would use is cut.
    pub(super) fn probe_near_surface(&self, home: Cell, at: Xyz) -> Option<f64> {
        let Model { mesh, cells, .. } = &*self.model;
        let mut near = vec![home];
        for &axis in mesh.axes() {
            let step = if at[axis] < mesh.centre(home)[axis] { -1 } else { 1 };
            near.extend(near.clone().into_iter().filter_map(|cell| mesh.step(cell, axis, step)));
        }
        let is_cut = |&cell: &Cell| {
            mesh.at_owner(cell, |_| [cells.cuts.get(cell).is_some().into()])[0] > 0.0
        };
        if !near.iter().any(is_cut) {
            return None;
        }
        let [label, is_behind_wall] = mesh.at_owner(home, |_| {
            let Some(cut) = cells.cuts.get(home) else {
                return [cells.labels.at(mesh, home).into(), 0.0];
            };
            let geometry = CutGeometry::of(mesh, &cells.cuts.scene, cut);
            let beside = mesh.axes().iter().flat_map(|&axis| {
                [-ON_SURFACE, ON_SURFACE]
                    .map(|step| moved(at, axis, at[axis] + step * mesh.width(home, axis)))
            });
            let own = geometry.matter(at).label;
            let inside =
                [at].into_iter().chain(beside).find(|&at| geometry.matter(at).label == FREE);
            match inside.filter(|_| !cells.cuts.scene.is_held(own)) {
                Some(at) => {
                    [0.0, cut.node.is_some_and(|node| !geometry.are_joined(node, at)).into()]
                }
                None => [own.into(), 0.0],
            }
        });
        let label = label as u16;
        if cells.is_solid(label) {
            return is_cut(&home).then_some(f64::NAN);
        }
        let distance = |cell: &Cell| {
            let offset =
                |&axis: &usize| (at[axis] - mesh.centre(*cell)[axis]) / mesh.width(home, axis);
            mesh.axes().iter().map(|axis| offset(axis).powi(2)).sum::<f64>()
        };
        near.sort_by(|a, b| distance(a).total_cmp(&distance(b)));
        near.retain(|&cell| self.label(cell) == label);
        if is_behind_wall > 0.0 {
            near.retain(|cell| !is_cut(cell));
        }
        Some(match near.first() {
            Some(&cell) if label == FREE => {
                self.value(cell)
                    + mesh.axes().iter().map(|&axis| self.rise(cell, axis, at)).sum::<f64>()
            }
            Some(&cell) => self.value(cell),
            None => self.nearest_given(home, label),
        })
    }

    /// The value of an electrode that passes between the centres, or else the cell's own.
    fn nearest_given(&self, cell: Cell, label: u16) -> f64 {
        let Model { mesh, boundary, .. } = &*self.model;
        mesh.at_owner(cell, |row| {
            let faces = boundary.with_given(&self.forcing, row / mesh.nx());
            let own = faces.filter(|(face, _)| {
                label != FREE && face.owner == super::boundary::owner_of(label)
            });
            let nearest = own.min_by_key(|(face, _)| (face.x as usize).abs_diff(cell[0]));
            [nearest.map_or(self.values[row], |(_, given)| given)]
        })[0]
    }

    /// How much `u` rises from the centre of a free cell to the coordinate of `at` along `axis`.
    fn rise(&self, cell: Cell, axis: usize, at: Xyz) -> f64 {
        let Model { mesh, cells, .. } = &*self.model;
        let (centre, own) = (mesh.centre(cell)[axis], self.value(cell));
        // The inflow for each unit of area on one side, and whether that side is open.
        let inflow = |is_upper: bool| {
            let next = mesh.step(cell, axis, if is_upper { 1 } else { -1 });
            let rise = next.map_or(0.0, |next| self.value(next) - own);
            let flux = || self.flux_into(cell, (axis, is_upper), rise);
            mesh.at_owner(cell, |_| flux().map_or([0.0; 2], |flux| [flux, 1.0]))
        };
        let ([ahead, is_open], [behind, _]) =
            (inflow(at[axis] > centre), inflow(at[axis] <= centre));
        let [resistance] = mesh.at_owner(cell, |_| {
            let (length, k) = ((at[axis] - centre).abs(), cells.k.along(axis).at(mesh, cell));
            let Some(cut) = cells.cuts.get(cell) else { return [length / k] };
            let geometry = CutGeometry::of(mesh, &cells.cuts.scene, cut);
            let inner = cut.content.get().map_or(k, |content| geometry.matter(content.at).k[axis]);
            let line = Segment(moved(at, axis, centre), at);
            let block = std::array::from_fn(|axis| Interval::between(line.0[axis], line.1[axis]));
            let surfaces = crate::grid::within(&cells.cuts.scene.surfaces(), &block);
            let pieces = line.pieces(&surfaces).unwrap_or_default();
            let resistivity = pieces.iter().map(|piece| {
                let matter = geometry.matter(line.at(piece.span.middle()));
                piece.span.width() / if matter.label == FREE { matter.k[axis] } else { inner }
            });
            [length * resistivity.sum::<f64>()]
        });
        let flux = if is_open > 0.0 { ahead } else { -behind };
        if flux == 0.0 { 0.0 } else { flux * resistance }
    }
}
