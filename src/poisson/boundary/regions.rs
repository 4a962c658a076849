//! The boundary faces on the regions' surfaces, and the gaps between electrodes.

use super::finder::{FaceGeometry, Finder, Found};
use super::{Bridge, NO_AXIS, owner_of};
use crate::Result;
use crate::error::refuse;
use crate::grid::{Place, Xyz, moved};
use crate::poisson::cut::{Contact, Facet};
use crate::poisson::medium::FREE;
use crate::poisson::mesh::Cell;
use crate::poisson::problem::Role;

/// Open areas that differ by less than this part differ by their quadrature.
const SAME_AREA: f64 = 1e-4;
/// A surface inside a cell is taken to be at least this part of the cell's width from its node.
const NEAREST_FACET: f64 = 0.01;

impl Finder<'_> {
    pub(super) fn at_regions(&self, place: Place, found: &mut Found) -> Result<()> {
        let (mesh, cuts) = (self.mesh, &self.cells.cuts);
        let (labels, own, mut near) =
            (self.cells.labels.line(mesh, place), cuts.of_line(place), Vec::new());
        for cut in own {
            for gap in &cut.gaps {
                self.bridge(gap.ends, [cut.cell; 2], (gap.axis, gap.area), found)?;
            }
            for facet in &cut.facets {
                let host = facet
                    .host
                    .and_then(|(axis, up)| mesh.step(cut.cell, axis, if up { 1 } else { -1 }));
                if host.is_none_or(|host| self.cells.labels.at(mesh, host) != FREE) {
                    self.at_facet(cut.cell, facet, found)?;
                }
            }
        }
        for (&axis, step) in mesh.axes().iter().flat_map(|axis| [(axis, -1), (axis, 1)]) {
            near.clear();
            near.extend(cuts.with_half(place, axis, step > 0));
            if let Some(line) = if axis == 0 { Some(place) } else { mesh.beside(place, axis, step) }
            {
                let (others, shift) =
                    (self.cells.labels.line(mesh, line), if axis == 0 { step } else { 0 });
                let moved_by = |x: usize, shift| mesh.lattice().wrap(0, x as isize + shift);
                near.extend(
                    cuts.with_half(line, axis, step < 0).filter_map(|x| moved_by(x, -shift)),
                );
                let is_uniform = if axis == 0 {
                    labels[1..] == labels[..labels.len() - 1]
                } else {
                    others == labels
                };
                if !is_uniform {
                    let differs =
                        |&x: &usize| moved_by(x, shift).is_some_and(|to| others[to] != labels[x]);
                    near.extend((0..labels.len()).filter(differs));
                }
                near.sort_unstable();
                near.dedup();
            }
            near.iter()
                .try_for_each(|&x| self.at_link([x, place.y, place.z], axis, step, found))?;
        }
        Ok(())
    }

    /// What `cell` meets on the way to its neighbour.
    fn at_link(&self, cell: Cell, axis: usize, step: isize, found: &mut Found) -> Result<()> {
        let (mesh, cells, side) = (self.mesh, self.cells, (axis, step > 0));
        let own = cells.half(mesh, cell, axis, step > 0);
        // `holder` has the contact, on its half of the link.
        let mut end_at = |contact: Contact, before: f64, [holder, next]: [Cell; 2], is_upper| {
            let face = mesh.face_centre(holder, axis, is_upper)[axis] - contact.position;
            let node = face - step as f64 * mesh.width(cell, axis) / 2.0;
            let (factor, cosine) =
                contact.flux_on_face([node, face].map(|at| at / mesh.width(holder, axis)));
            let (owner, resistance) =
                (owner_of(contact.label), (before + contact.resistance) / factor);
            let geometry = FaceGeometry { cell, owner, side, area: own.open, cosine, resistance };
            let value = self.value(&contact, axis, [cell, next])?;
            let face = found.push(geometry, value, None, false);
            face.bending = contact.curvature.map_or(0.0, |curvature| curvature.bending);
            face.length = (node / mesh.width(cell, axis)).abs() as f32;
            Ok::<(), crate::Error>(())
        };
        if let Some(contact) = own.outward {
            end_at(contact, 0.0, [cell, mesh.step(cell, axis, step).unwrap_or(cell)], step > 0)?;
        }
        let Some(next) = mesh.step(cell, axis, step) else { return Ok(()) };
        let other = cells.half(mesh, next, axis, step < 0);
        match (own.inward, other.inward) {
            (Some(near), Some(far)) if step > 0 && near.label != far.label => {
                return self.bridge([near, far], [cell, next], (axis, own.open), found);
            }
            (Some(_), _) => return Ok(()),
            _ if cells.labels.at(mesh, cell) != FREE => return Ok(()),
            (None, Some(contact)) if own.open > 0.0 => {
                end_at(contact, own.resistance, [next; 2], step < 0)?
            }
            _ => {}
        }
        // A region's surface that lies on the face itself.
        let area = own.open - other.open;
        if area > SAME_AREA * own.open && cells.cuts.scene.role(other.cover).is_some() {
            let (owner, resistance) = (owner_of(other.cover), own.resistance * (own.open / area));
            let geometry = FaceGeometry { cell, owner, side, area, cosine: 1.0, resistance };
            self.at_surface(geometry, other.cover, mesh.face_centre(cell, axis, step > 0), found)?;
        }
        let facets = cells.cuts.get(next).into_iter().flat_map(|cut| &cut.facets);
        facets.filter(|facet| facet.host == Some((axis, step < 0))).try_for_each(|facet| {
            let at = facet.at[axis] - mesh.face_centre(next, axis, step < 0)[axis];
            let at = moved(facet.at, axis, at + mesh.face_centre(cell, axis, step > 0)[axis]);
            self.at_facet(cell, &Facet { at, ..*facet }, found)
        })
    }

    fn at_facet(&self, cell: Cell, facet: &Facet, found: &mut Found) -> Result<()> {
        let (mesh, centre) = (self.mesh, self.mesh.centre(cell));
        let along = |length: &dyn Fn(usize) -> f64| {
            (0..3).map(|a| facet.normal[a] * length(a)).sum::<f64>()
        };
        let mut distance = along(&|axis| centre[axis] - facet.at[axis]);
        if self.cells.cuts.scene.is_held(facet.label) {
            distance =
                distance.max(NEAREST_FACET * along(&|a| facet.normal[a] * mesh.width(cell, a)));
        }
        let (owner, area, side) = (owner_of(facet.label), facet.area, (NO_AXIS.into(), false));
        let resistance = distance / (facet.k * area);
        let geometry = FaceGeometry { cell, owner, side, area, cosine: 1.0, resistance };
        if facet.k > 0.0 { self.at_surface(geometry, facet.label, facet.at, found) } else { Ok(()) }
    }

    fn at_surface(
        &self,
        geometry: FaceGeometry,
        label: u16,
        at: Xyz,
        found: &mut Found,
    ) -> Result<()> {
        let Some(condition) = &self.regions[usize::from(label) - 1] else { return Ok(()) };
        let transfer = condition.transfer.as_ref().map(|h| h.checked(geometry.cell, at, 0.0));
        let given = condition.given.checked(geometry.cell, at, f64::MIN)?;
        found.push(geometry, given, transfer.transpose()?, condition.is_inflow);
        Ok(())
    }

    /// An electrode's value at a contact between `own` and `next`, which may be one cell.
    pub(super) fn value(
        &self,
        contact: &Contact,
        axis: usize,
        [own, next]: [Cell; 2],
    ) -> Result<f64> {
        let (mesh, label) = (self.mesh, contact.label);
        let given = &self.regions[usize::from(label) - 1].as_ref().expect("it has a value").given;
        let is_pin = self.cells.cuts.scene.role(label) == Some(Role::Pin);
        let held = [own, next].into_iter().find(|&cell| self.cells.labels.at(mesh, cell) == label);
        match held {
            Some(cell) if is_pin || given.is_array() => Ok(self.cells.held.at(mesh, cell)),
            _ => given.checked(
                held.unwrap_or(own),
                moved(mesh.centre(own), axis, contact.position),
                f64::MIN,
            ),
        }
    }

    fn bridge(
        &self,
        ends: [Contact; 2],
        cells: [Cell; 2],
        (axis, area): (usize, f64),
        found: &mut Found,
    ) -> Result<()> {
        let (scene, cell) = (&self.cells.cuts.scene, cells[0]);
        let labels = ends.map(|end| end.label);
        // Cells of arrays, pictures and pins lie side by side with no flow between them.
        let is_pin = |&label: &u16| scene.role(label) == Some(Role::Pin);
        if labels.iter().any(is_pin) || !labels.iter().any(|&label| scene.is_resolved(label)) {
            return Ok(());
        }
        let values = [self.value(&ends[0], axis, cells)?, self.value(&ends[1], axis, cells)?];
        let (resistance, owners) = (ends[0].resistance + ends[1].resistance, labels.map(owner_of));
        let is_floating = |&label: &u16| matches!(scene.role(label), Some(Role::Floating(_)));
        let is_insulated =
            cells.iter().all(|&cell| self.cells.k.along(axis).at(self.mesh, cell) == 0.0);
        let (conductance, cosine) = (1.0 / resistance, ends[0].cosine.min(ends[1].cosine));
        let size = values[0].abs().max(values[1].abs());
        let are_equal = (values[0] - values[1]).abs() <= 1e-6 * size.max(1e-9)
            && !labels.iter().any(is_floating);
        if resistance > 0.0 || are_equal && !is_insulated {
            found.bridges.push((Bridge { owners, cell, conductance, area, cosine }, values));
        } else if !is_insulated {
            let [first, second] = labels.map(|label| scene.name(label));
            refuse!(
                "{first} and {second} touch at {}, and their values differ or may differ, so the flow \
                 between them has no limit; leave a gap, however thin, or make them one region",
                self.mesh.describe(cell)
            );
        }
        Ok(())
    }
}
