//! Refuses electrodes that are too small for the grid.

use super::{CutGeometry, Fault};
use crate::Result;
use crate::error::refuse;
use crate::grid::{Interval, Segment, TooFine, Xyz, within};
use crate::poisson::medium::FREE;
use crate::poisson::scene::Matter;

/// How many cells from a tip its body is looked for. That takes in cones down to 7 degrees.
const TIP: isize = 12;

impl CutGeometry<'_> {
    /// Refuses an electrode so small that the links miss it, or so few meet it that its size does
    /// not show: the flow from a point or a wire would be set by the grid.
    pub(super) fn check_electrodes(&self) -> Result<()> {
        if self.is_uniform || self.is_half_space() {
            return Ok(());
        }
        let mut labels: Vec<u16> = self.surfaces.iter().map(|surface| surface.tag as u16).collect();
        labels.dedup();
        for label in labels.into_iter().filter(|&label| self.scene.is_held(label)) {
            let own = || self.surfaces.iter().filter(|surface| surface.tag == usize::from(label));
            let axes = (0..3).filter(|&axis| own().any(|one| one.varies(&self.block, axis)));
            let is_half_space = own().count() == 1 && own().all(|one| one.is_flat(&self.block));
            let axes: Vec<usize> = axes.collect();
            if is_half_space || axes.len() < 2 {
                continue;
            }
            let fault = |_: TooFine| self.explain(Fault::TooFine);
            // As many cells as a wire can pass through, among those near.
            let enough = if axes.len() == 2 { 2 } else { 8 };
            if self.cells_meeting(label, &axes, enough).map_err(fault)? > enough {
                continue;
            }
            if axes.len() == 3 && self.is_tip(label) {
                continue;
            }
            let (mut inside, mut all) = (0.0, 0.0);
            let add = |_, weight, matter: Matter| {
                all += weight;
                inside += if matter.label == label { weight } else { 0.0 };
            };
            self.sample(self.block, add).map_err(fault)?;
            if inside > 0.0 && self.cells_meeting(label, &axes, 0).map_err(fault)? == 0
                || inside > 0.0 && inside < all / 4.0 && self.is_clear_of_walls(&axes)
            {
                let factor = (3.0 * (all / inside).powf(1.0 / axes.len() as f64)).ceil();
                let finer = self.mesh.grid.cells().iter().map(|&n| (n as f64 * factor).to_string());
                refuse!(
                    "{} is too small for the grid at {}; it needs about {} cells, or cells graded to \
                     1/{factor} of the width there; a wire of known flow can be a point source",
                    self.scene.name(label),
                    self.mesh.describe(self.cell),
                    finer.collect::<Vec<_>>().join("x")
                );
            }
        }
        Ok(())
    }

    /// Whether the region thickens nearby, as a cone does from its tip, which no grid resolves.
    fn is_tip(&self, label: u16) -> bool {
        let along = |axis| {
            (-TIP..=TIP)
                .filter_map(move |step| self.mesh.step(self.cell, axis, step))
                .map(move |cell| cell[axis])
        };
        let near =
            along(0).flat_map(|x| along(1).flat_map(move |y| along(2).map(move |z| [x, y, z])));
        // A wire holds one centre in each layer at most.
        near.filter(|&cell| self.holds(label, self.mesh.centre(cell)))
            .nth(2 * TIP as usize + 1)
            .is_some()
    }

    fn holds(&self, label: u16, at: Xyz) -> bool {
        let background = Matter { label: FREE, ..self.background };
        self.scene.matter_among(&background, at, |one| one == label).label == label
    }

    /// Whether the grid is wide enough along `axes` for a count of cells to mean anything.
    fn is_clear_of_walls(&self, axes: &[usize]) -> bool {
        axes.iter().all(|&axis| self.mesh.lattice().size[axis] > 2)
    }

    /// How many cells within two steps along `axes` have the region on their links, or some number
    /// above `enough`.
    fn cells_meeting(&self, label: u16, axes: &[usize], enough: usize) -> Result<usize, TooFine> {
        let mesh = self.mesh;
        let near = (0..5usize.pow(axes.len() as u32)).filter_map(|code| {
            let step = |cell, (place, &axis): (u32, &usize)| {
                mesh.step(cell, axis, [0, 1, -1, 2, -2][code / 5usize.pow(place) % 5])
            };
            (0..).zip(axes).try_fold(self.cell, step)
        });
        let holds = |at| self.holds(label, at);
        let mut count =
            near.clone().filter(|&cell| holds(mesh.centre(cell))).take(enough + 1).count();
        if count > enough {
            return Ok(count);
        }
        let mut all = self.scene.surfaces();
        all.retain(|surface| surface.tag == usize::from(label));
        for cell in near.filter(|&cell| !holds(mesh.centre(cell))) {
            let block: [Interval; 3] = mesh.block(cell);
            let surfaces = within(&all, &block);
            for &axis in mesh.axes() {
                let line = Segment::along(mesh.centre(cell), axis, block[axis]);
                if line.pieces(&surfaces)?.iter().any(|piece| holds(line.at(piece.span.middle()))) {
                    count += 1;
                    break;
                }
            }
            if count > enough {
                break;
            }
        }
        Ok(count)
    }
}
