//! The parts of cells' sources and sinks that go straight to an electrode.
//!
//! Beside a smooth conductor they make a cell's row exact for a quadratic `u`, while the flows still
//! add up to the source's true integral.

use crate::grid::{Place, Wall};
use crate::poisson::boundary::{BoundaryFaces, owner_of};
use crate::poisson::medium::{Cells, FREE};
use crate::poisson::mesh::Mesh;

#[derive(Clone, Copy)]
enum Kind {
    /// The cell's centre is in the electrode, which takes all of its source.
    Held,
    /// The cell's faces count in full, and so its row needs the source of a full cell. The part
    /// that the conductor covers is taken back from the conductor.
    Covered,
    /// A link's drop gives the flux halfway to the conductor. The row needs that on the cell's face,
    /// which differs by the source between the two.
    Link,
}

pub(in crate::poisson) struct Bypass {
    /// The cell's place in its line.
    pub x: usize,
    /// Counted from 0.
    pub region: usize,
    /// How much of [`Bypass::amount`] goes to the region.
    pub share: f64,
    /// That amount for the shift.
    pub absorption: f64,
    kind: Kind,
}

impl Bypass {
    /// What its share is of, given a field's `integral` over the part of its cell that conducts.
    pub fn amount(&self, mesh: &Mesh, cells: &Cells, Place { y, z }: Place, integral: f64) -> f64 {
        let full_over_conducting = || {
            let cut = cells.cuts.get([self.x, y, z]).filter(|cut| cut.conductor.is_some())?;
            // The volume is known once anything but zero has been integrated.
            let volume =
                cut.content.get().map(|content| content.volume).filter(|&own| own > 0.0)?;
            Some(mesh.volume(cut.cell) / volume)
        };
        match self.kind {
            Kind::Held => integral,
            Kind::Covered => integral * (1.0 - full_over_conducting().unwrap_or(1.0)),
            Kind::Link => integral * full_over_conducting().unwrap_or(1.0),
        }
    }
}

pub(in crate::poisson) struct Bypasses {
    /// In each line, those of the boundary faces come first, in their order.
    pub all: Vec<Bypass>,
    /// How many come before each line, and then how many there are.
    pub starts: Vec<u32>,
}

impl Bypasses {
    /// Also takes their shares out of the cells' absorption.
    pub fn new(mesh: &Mesh, cells: &mut Cells, boundary: &BoundaryFaces) -> Self {
        let (mut all, mut starts, mut taken) = (Vec::new(), vec![0], vec![0.0; mesh.nx()]);
        for line in 0..mesh.slab.lines() {
            let place = mesh.slab.place(line);
            let mut add = |x: usize, owner: u32, share: f64, kind: Kind| {
                let region = owner as usize - Wall::ALL.len();
                let own = Bypass { x, region, share, absorption: 0.0, kind };
                let integral = cells.absorption.line(mesh, place)[x];
                all.push(Bypass { absorption: own.amount(mesh, cells, place, integral), ..own });
            };
            for face in boundary.of_line(line).iter().filter(|face| face.bending > 0.0) {
                // In a pocket of one cell, the links' shares could add up to more than all.
                let (x, share) = (face.x as usize, face.bending * (1.0 - face.length) / 2.0);
                let share = f64::from(share).min(1.0 - taken[x]);
                add(x, face.owner, share, Kind::Link);
                taken[x] += share;
            }
            for cut in cells.cuts.of_line(place) {
                match cut.conductor {
                    Some(label) if cut.label == FREE => {
                        add(cut.cell[0], owner_of(label), 1.0, Kind::Covered)
                    }
                    _ if cells.cuts.scene.is_held(cut.label) => {
                        add(cut.cell[0], owner_of(cut.label), 1.0, Kind::Held)
                    }
                    _ => {}
                }
            }
            all[starts[line] as usize..].iter().for_each(|one| taken[one.x] = 0.0);
            starts.push(all.len() as u32);
        }
        let bypasses = Self { all, starts };
        if cells.has_shift() && mesh.comm().any(!bypasses.all.is_empty()) {
            cells.absorption.edit(mesh, |absorption| {
                for (line, absorption) in absorption.chunks_mut(mesh.nx()).enumerate() {
                    // The covered part is added first, so that only rounding can leave less than 0.
                    for one in bypasses.of_line(line).iter().rev() {
                        let left = absorption[one.x] - one.share * one.absorption;
                        absorption[one.x] = left.max(0.0);
                    }
                }
            });
        }
        bypasses
    }

    pub fn of_line(&self, line: usize) -> &[Bypass] {
        &self.all[self.starts[line] as usize..self.starts[line + 1] as usize]
    }
}
