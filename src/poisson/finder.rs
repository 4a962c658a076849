//! Finds the boundary faces.

use super::boundary::{BoundaryFace, BoundaryFaces, Bridge, Drive, NO_AXIS, owner_of};
use super::cut::{Contact, Skin};
use super::medium::{Cells, FREE};
use super::mesh::{Cell, Mesh};
use super::problem::Role;
use super::reader::Reader;
use super::{Boundary, Problem};
use crate::Result;
use crate::error::refuse;
use crate::grid::{Place, Wall, Xyz, moved};
use crate::sparse::accumulate;

/// Open areas that differ by less than this part differ by their quadrature.
const SAME_AREA: f64 = 1e-4;
/// A surface inside a cell is taken to be at least this part of the cell's width from its node.
const NEAREST_SKIN: f64 = 0.01;

/// A wall's or a region's condition, ready to be read.
pub(super) struct Condition<'a> {
    /// The value, the inflow or the ambient value.
    pub given: Reader<'a>,
    transfer: Option<Reader<'a>>,
    is_inflow: bool,
}

impl<'a> Condition<'a> {
    /// `None` for a surface that nothing crosses. `name` names each of its fields.
    pub fn new(
        mesh: &'a Mesh,
        boundary: &'a Boundary,
        wall: Option<usize>,
        name: impl Fn(&str) -> String,
    ) -> Result<Option<Self>> {
        let read = |what, field| mesh.reader(name(what), field, wall);
        let (given, transfer) = match boundary {
            Boundary::Periodic | Boundary::Open => return Ok(None),
            Boundary::Inflow(inflow) if inflow.constant() == Some(0.0) => return Ok(None),
            Boundary::Inflow(inflow) => (read("inflow", inflow)?, None),
            Boundary::Value(value) => (read("value", value)?, None),
            Boundary::Robin { transfer, ambient } => {
                (read("ambient value", ambient)?, Some(read("coefficient of transfer", transfer)?))
            }
        };
        Ok(Some(Self { given, transfer, is_inflow: matches!(boundary, Boundary::Inflow(_)) }))
    }
}

/// What a block of lines has.
#[derive(Default)]
struct Found {
    faces: Vec<BoundaryFace>,
    given: Vec<f64>,
    bridges: Vec<(Bridge, [f64; 2])>,
}

/// Where a cell meets a surface.
#[derive(Clone, Copy)]
struct Meeting {
    cell: Cell,
    owner: u32,
    side: (usize, bool),
    area: f64,
    cosine: f32,
    /// From the node to the surface; negative if the node lies beyond it.
    resistance: f64,
}

impl Found {
    /// `transfer` is the coefficient of a Robin condition.
    fn push(
        &mut self,
        at: Meeting,
        given: f64,
        transfer: Option<f64>,
        is_inflow: bool,
    ) -> &mut BoundaryFace {
        let Meeting { cell, owner, side: (axis, is_upper), area, cosine, resistance } = at;
        let film = transfer.map_or(0.0, |transfer| 1.0 / (transfer * area));
        let conductance = if is_inflow { 0.0 } else { 1.0 / (film + resistance).max(film / 10.0) };
        let (x, axis, half_cell) = (cell[0] as u32, axis as u8, 1.0 / resistance);
        self.faces.push(BoundaryFace {
            x,
            owner,
            axis,
            is_upper,
            is_inflow,
            cosine,
            bypass: 0.0,
            area,
            conductance,
            half_cell,
        });
        self.given.push(given);
        self.faces.last_mut().expect("it was just added")
    }
}

pub(super) struct Finder<'a> {
    pub mesh: &'a Mesh,
    pub cells: &'a Cells,
    /// The regions' conditions.
    pub regions: &'a [Option<Condition<'a>>],
}

impl Finder<'_> {
    pub fn find(&self, problem: &Problem) -> Result<(BoundaryFaces, Drive)> {
        let (mesh, zero, mut walls) = (self.mesh, Boundary::value(0.0), Vec::new());
        let far = mesh.far_conditions();
        for &wall in mesh.grid.walls() {
            let own = far[wall as usize].as_ref().or(problem.walls[wall as usize].as_ref());
            let (axis, name) =
                (mesh.grid_axis(wall.axis()), |what: &str| format!("the {what} on {wall}"));
            let mut condition = Condition::new(mesh, own.unwrap_or(&zero), Some(axis), name)?;
            let transfer = condition.as_mut().and_then(|condition| condition.transfer.as_mut());
            transfer.into_iter().for_each(|transfer| transfer.is_unbounded = mesh.is_open(wall));
            walls.extend(condition.map(|condition| (wall, condition)));
        }
        let mut starts = vec![0; mesh.slab.lines() + 1];
        let blocks = mesh.lines().map(&mut starts[1..], |lines, counts| -> Result<Found> {
            // Most lines have a face at each end.
            let faces = Vec::with_capacity(2 * mesh.lines().block_len());
            let mut found = Found { faces, ..Found::default() };
            for (line, count) in lines.zip(counts) {
                let (place, start) = (mesh.slab.place(line), found.faces.len());
                for (wall, condition) in &walls {
                    for cell in mesh.cells_on(*wall, place) {
                        self.at_wall(cell, *wall, condition, &mut found)?;
                    }
                }
                if !self.regions.is_empty() {
                    self.at_regions(place, &mut found)?;
                }
                *count = (found.faces.len() - start) as u32;
            }
            Ok(found)
        });
        accumulate(&mut starts);
        let mut drive = Drive::default();
        let faces = Vec::with_capacity(starts[starts.len() - 1] as usize);
        let mut all = BoundaryFaces { faces, starts, bridges: Vec::new() };
        for found in blocks {
            let found = found?;
            all.faces.extend(found.faces);
            drive.given.extend(found.given);
            all.bridges.extend(found.bridges.iter().map(|bridge| bridge.0));
            drive.bridged.extend(found.bridges.iter().map(|bridge| bridge.1));
        }
        Ok((all, drive))
    }

    fn at_wall(
        &self,
        cell: Cell,
        wall: Wall,
        condition: &Condition,
        found: &mut Found,
    ) -> Result<()> {
        let (mesh, is_upper) = (self.mesh, wall.is_upper());
        let axis = mesh.grid_axis(wall.axis());
        if mesh.area(cell, axis, is_upper) == 0.0 {
            return Ok(());
        }
        let (half, owner) = (self.cells.half(mesh, cell, axis, is_upper), wall as u32);
        let given = condition.given.on_wall(cell, (axis, is_upper), condition.is_inflow)?;
        let transfer = condition.transfer.as_ref().map(|h| h.on_face(cell, axis, is_upper, 0.0));
        let mut transfer = transfer.transpose()?;
        if mesh.is_open(wall) {
            transfer = transfer.map(|decay| decay * self.cells.k.along(axis).at(mesh, cell));
        }
        let (area, resistance) = (half.open, half.resistance);
        let meeting =
            Meeting { cell, owner, side: (axis, is_upper), area, cosine: 1.0, resistance };
        let is_free = self.cells.labels.at(mesh, cell) == FREE;
        let gap = half
            .inward
            .filter(|contact| contact.resistance > 0.0 && self.cells.cuts.get(cell).is_some());
        match gap {
            Some(contact) if !condition.is_inflow => {
                let film = transfer.map_or(0.0, |transfer| 1.0 / (transfer * area));
                let (owners, cosine) = ([owner, owner_of(contact.label)], contact.cosine);
                let conductance = 1.0 / (film + contact.resistance);
                let values = [given, self.value(&contact, axis, [cell; 2])?];
                found.bridges.push((Bridge { owners, cell, conductance, area, cosine }, values));
            }
            _ if is_free && area > 0.0 && half.inward.is_none() => {
                found.push(meeting, given, transfer, condition.is_inflow);
            }
            _ => {}
        }
        Ok(())
    }

    fn at_regions(&self, place: Place, found: &mut Found) -> Result<()> {
        let (mesh, cuts) = (self.mesh, &self.cells.cuts);
        let (labels, own, mut near) =
            (self.cells.labels.line(mesh, place), cuts.of_line(place), Vec::new());
        for cut in own {
            for gap in &cut.gaps {
                self.bridge(gap.ends, [cut.cell; 2], (gap.axis, gap.area), found)?;
            }
            for skin in &cut.skins {
                let host = skin
                    .host
                    .and_then(|(axis, up)| mesh.step(cut.cell, axis, if up { 1 } else { -1 }));
                if host.is_none_or(|host| self.cells.labels.at(mesh, host) != FREE) {
                    self.at_skin(cut.cell, skin, found)?;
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
                if if axis == 0 {
                    labels[1..] != labels[..labels.len() - 1]
                } else {
                    others != labels
                } {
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
            let meeting = Meeting { cell, owner, side, area: own.open, cosine, resistance };
            let value = self.value(&contact, axis, [cell, next])?;
            found.push(meeting, value, None, false).bypass =
                contact.bypass(node / mesh.width(cell, axis));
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
            let meeting = Meeting { cell, owner, side, area, cosine: 1.0, resistance };
            self.at_surface(meeting, other.cover, mesh.face_centre(cell, axis, step > 0), found)?;
        }
        let skins = cells.cuts.get(next).into_iter().flat_map(|cut| &cut.skins);
        skins.filter(|skin| skin.host == Some((axis, step < 0))).try_for_each(|skin| {
            let at = skin.at[axis] - mesh.face_centre(next, axis, step < 0)[axis];
            let at = moved(skin.at, axis, at + mesh.face_centre(cell, axis, step > 0)[axis]);
            self.at_skin(cell, &Skin { at, ..*skin }, found)
        })
    }

    fn at_skin(&self, cell: Cell, skin: &Skin, found: &mut Found) -> Result<()> {
        let (mesh, centre) = (self.mesh, self.mesh.centre(cell));
        let along =
            |length: &dyn Fn(usize) -> f64| (0..3).map(|a| skin.normal[a] * length(a)).sum::<f64>();
        let mut distance = along(&|axis| centre[axis] - skin.at[axis]);
        if self.cells.cuts.scene.is_held(skin.label) {
            distance =
                distance.max(NEAREST_SKIN * along(&|a| skin.normal[a] * mesh.width(cell, a)));
        }
        let (owner, area, side) = (owner_of(skin.label), skin.area, (NO_AXIS.into(), false));
        let resistance = distance / (skin.k * area);
        let meeting = Meeting { cell, owner, side, area, cosine: 1.0, resistance };
        if skin.k > 0.0 { self.at_surface(meeting, skin.label, skin.at, found) } else { Ok(()) }
    }

    fn at_surface(&self, meeting: Meeting, label: u16, at: Xyz, found: &mut Found) -> Result<()> {
        let Some(condition) = &self.regions[usize::from(label) - 1] else { return Ok(()) };
        let transfer = condition.transfer.as_ref().map(|h| h.checked(meeting.cell, at, 0.0));
        let given = condition.given.checked(meeting.cell, at, f64::MIN)?;
        found.push(meeting, given, transfer.transpose()?, condition.is_inflow);
        Ok(())
    }

    /// An electrode's value at a contact between `own` and `next`, which may be one cell.
    fn value(&self, contact: &Contact, axis: usize, [own, next]: [Cell; 2]) -> Result<f64> {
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
        let is_level = (values[0] - values[1]).abs() <= 1e-6 * size.max(1e-9)
            && !labels.iter().any(is_floating);
        if resistance > 0.0 || is_level && !is_insulated {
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
