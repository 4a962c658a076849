//! The parts of cells' sources and sinks that go straight to an electrode.
//!
//! All does in a cut cell whose centre is held. In a free cell, some does for each link that ends
//! on a conductor, since a source bends `u` along that link.

use crate::grid::Wall;
use crate::poisson::boundary::{BoundaryFaces, owner_of};
use crate::poisson::medium::Cells;
use crate::poisson::mesh::Mesh;

pub(in crate::poisson) struct Bypass {
    /// The cell's place in its line.
    pub x: usize,
    /// Counted from 0.
    pub region: usize,
    pub share: f64,
    /// That share of the integral of the shift.
    pub absorption: f64,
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
            let held =
                cells.cuts.of_line(place).iter().filter(|cut| cells.cuts.scene.is_held(cut.label));
            let held = held.map(|cut| (cut.cell[0], owner_of(cut.label), 1.0));
            let faces = boundary.of_line(line).iter().filter(|face| face.bypass != 0.0);
            let faces = faces.map(|face| (face.x as usize, face.owner, face.bypass.into()));
            for (x, owner, share) in faces.chain(held) {
                // In a pocket of one cell, the links' shares could add up to more than all.
                let share = f64::min(share, 1.0 - taken[x]);
                let absorption = share * cells.absorption.line(mesh, place)[x];
                all.push(Bypass { x, region: owner as usize - Wall::ALL.len(), share, absorption });
                taken[x] += share;
            }
            all[starts[line] as usize..].iter().for_each(|one| taken[one.x] = 0.0);
            starts.push(all.len() as u32);
        }
        let bypasses = Self { all, starts };
        if cells.has_shift() && mesh.comm().any(!bypasses.all.is_empty()) {
            cells.absorption.edit(mesh, |absorption| {
                for (line, absorption) in absorption.chunks_mut(mesh.nx()).enumerate() {
                    for one in bypasses.of_line(line) {
                        absorption[one.x] = (absorption[one.x] - one.absorption).max(0.0);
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
