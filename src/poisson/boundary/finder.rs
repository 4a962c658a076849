//! Lists the boundary faces line by line: those on the walls here, and the regions' in `regions`.

use super::{BoundaryFace, BoundaryFaces, Bridge, Condition, Forcing, owner_of};
use crate::Result;
use crate::grid::Wall;
use crate::poisson::medium::{Cells, FREE};
use crate::poisson::mesh::{Cell, Mesh};
use crate::poisson::open::FarField;
use crate::poisson::{Boundary, Problem};
use crate::sparse::accumulate;

/// What a block of lines has.
#[derive(Default)]
pub(super) struct Found {
    faces: Vec<BoundaryFace>,
    given: Vec<f64>,
    pub bridges: Vec<(Bridge, [f64; 2])>,
}

/// Where a cell meets a surface.
#[derive(Clone, Copy)]
pub(super) struct FaceGeometry {
    pub cell: Cell,
    pub owner: u32,
    pub side: (usize, bool),
    pub area: f64,
    pub cosine: f32,
    /// From the node to the surface; negative if the node lies beyond it.
    pub resistance: f64,
}

impl Found {
    /// `transfer` is the coefficient of a Robin condition.
    pub fn push(
        &mut self,
        at: FaceGeometry,
        given: f64,
        transfer: Option<f64>,
        is_inflow: bool,
    ) -> &mut BoundaryFace {
        let FaceGeometry { cell, owner, side: (axis, is_upper), area, cosine, resistance } = at;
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
            bending: 0.0,
            length: 0.0,
            area,
            conductance,
            half_cell,
        });
        self.given.push(given);
        self.faces.last_mut().expect("it was just added")
    }
}

pub(in crate::poisson) struct Finder<'a> {
    pub mesh: &'a Mesh,
    pub cells: &'a Cells,
    /// The regions' conditions.
    pub regions: &'a [Option<Condition<'a>>],
    pub far_field: Option<FarField>,
}

impl Finder<'_> {
    pub fn find(&self, problem: &Problem) -> Result<(BoundaryFaces, Forcing)> {
        let (mesh, zero, mut walls) = (self.mesh, Boundary::value(0.0), Vec::new());
        for &wall in mesh.grid.walls() {
            let is_far = mesh.is_open(wall) && self.far_field.is_some();
            let own = problem.walls[wall as usize].as_ref().filter(|_| !is_far);
            let (axis, name) =
                (mesh.grid_axis(wall.axis()), |what: &str| format!("the {what} on {wall}"));
            let condition = Condition::new(mesh, own.unwrap_or(&zero), Some(axis), name)?;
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
        let mut forcing = Forcing::default();
        let faces = Vec::with_capacity(starts[starts.len() - 1] as usize);
        let walls = walls.iter().map(|own| own.0).collect();
        let mut all = BoundaryFaces { faces, starts, bridges: Vec::new(), walls };
        for found in blocks {
            let found = found?;
            all.faces.extend(found.faces);
            forcing.given.extend(found.given);
            all.bridges.extend(found.bridges.iter().map(|bridge| bridge.0));
            forcing.bridged.extend(found.bridges.iter().map(|bridge| bridge.1));
        }
        Ok((all, forcing))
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
        let transfer = match (&self.far_field, &condition.transfer) {
            (Some(far), _) if mesh.is_open(wall) => {
                Some(far.transfer(mesh, cell, wall, self.cells.k.at(mesh, cell)))
            }
            (_, Some(transfer)) => Some(transfer.on_face(cell, axis, is_upper, 0.0)?),
            _ => None,
        };
        let (area, resistance) = (half.open, half.resistance);
        let geometry =
            FaceGeometry { cell, owner, side: (axis, is_upper), area, cosine: 1.0, resistance };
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
                found.push(geometry, given, transfer, condition.is_inflow);
            }
            _ => {}
        }
        Ok(())
    }
}
