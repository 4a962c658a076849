//! The link between two cells, from the half that each gives it.

use super::cut::{Contact, CutGeometry, Half};
use super::medium::{Cells, FREE};
use super::mesh::{Cell, Mesh};
use super::problem::Role;
use crate::grid::moved;

impl Cells {
    #[inline]
    pub fn half(&self, mesh: &Mesh, cell: Cell, axis: usize, is_upper: bool) -> Half {
        if let Some(half) = self.cuts.get(cell).and_then(|cut| cut.halves.get(axis, is_upper)) {
            return half;
        }
        let (label, open) = (self.labels.at(mesh, cell), mesh.area(cell, axis, is_upper));
        let resistance = mesh.width(cell, axis) / (2.0 * open * self.k.along(axis).at(mesh, cell));
        let (position, resistance_to_value) = match self.cuts.scene.role(label) {
            _ if label == FREE => return Half { open, resistance, ..Half::CLOSED },
            None | Some(Role::Surface) => return Half { cover: label, ..Half::CLOSED },
            Some(Role::Pin) => (mesh.centre(cell)[axis], resistance),
            Some(_) => (mesh.face_centre(cell, axis, is_upper)[axis], 0.0),
        };
        let contact = Contact {
            label,
            cosine: 1.0,
            curvature: None,
            position,
            resistance: resistance_to_value,
        };
        Half { open, inward: Some(contact), ..Half::CLOSED }
    }

    /// The conductance from `lower` to `upper`, the next cell along `axis`.
    pub fn link(&self, mesh: &Mesh, [lower, upper]: [Cell; 2], axis: usize) -> f64 {
        let halves = [self.half(mesh, lower, axis, true), self.half(mesh, upper, axis, false)];
        if halves.iter().any(|half| half.resistance.is_infinite()) {
            return 0.0;
        }
        let shared = halves[0].open.min(halves[1].open);
        let resistance: f64 =
            halves.iter().map(|half| half.resistance * (half.open / shared)).sum();
        if shared > 0.0 { self.share_reached([lower, upper], mesh, axis) / resistance } else { 0.0 }
    }

    /// Where a thin wall divides both cells, their nodes may lie on its two sides. This is the
    /// share of what the lower node reaches of the face that the upper one reaches too.
    fn share_reached(&self, cells: [Cell; 2], mesh: &Mesh, axis: usize) -> f64 {
        let divided = cells.map(|cell| self.cuts.get(cell).and_then(|cut| Some((cut, cut.node?))));
        let [Some((lower, from)), Some((upper, to))] = divided else { return 1.0 };
        let [lower, upper] = [lower, upper].map(|cut| CutGeometry::of(mesh, &self.cuts.scene, cut));
        let (mut reached, mut shared) = (0.0, 0.0);
        let summed = lower.sample(lower.face(axis, true), |at, weight, matter| {
            if matter.label == FREE && lower.are_joined(from, at) {
                let across = moved(at, axis, upper.block[axis].low);
                reached += weight;
                if upper.matter(across).label == FREE && upper.are_joined(to, across) {
                    shared += weight;
                }
            }
        });
        if summed.is_ok() && reached > 0.0 { shared / reached } else { 0.0 }
    }
}
