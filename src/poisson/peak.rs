//! The largest flux on each region's surface.

use super::Solution;
use super::assembly::Model;
use super::boundary::{BoundaryFace, NO_AXIS};
use super::mesh::Cell;
use crate::grid::{Layers, Place, Wall};

/// Along a link that meets a surface more obliquely than this, the flux shows little of the normal
/// one. Each normal has a component above it.
const LEAST_COSINE: f32 = 0.5;

impl Solution {
    /// The largest `|k grad u|` on each electrode's surface. For a region that is a mask, a pin, or
    /// has a Neumann or Robin condition, it is the largest flux through its surface. At a sharp
    /// corner it has no limit, and grows as the grid is refined.
    pub fn peak_flux(&self) -> Vec<(String, f64)> {
        let (mesh, regions) = (&self.model.mesh, self.model.regions());
        let (u, mut peaks) = (mesh.slab.layers(&self.values, 1), vec![0.0; regions.len()]);
        let region_of = |owner: u32| (owner as usize).checked_sub(Wall::ALL.len());
        for line in 0..mesh.slab.lines() {
            let (Place { y, z }, mut bypasses) = (mesh.slab.place(line), self.bypass_flows(line));
            for (face, flow) in self.boundary_flows(line) {
                let Some(region) = region_of(face.owner) else { continue };
                // The link's flow is that halfway along it. The source adds to it from there on.
                let bypass = (face.bending > 0.0).then(|| bypasses.next()).flatten();
                let share = f64::from(face.bending * face.length) / 2.0;
                let flux = (flow + bypass.map_or(0.0, |own| share * own.1)).abs() / face.area;
                let cell = [face.x as usize, y, z];
                let whole = match self.is_oblique(face, cell, region as u16 + 1) {
                    true => flux.hypot(self.flux_across(&u, cell, face.axis.into())),
                    false => through_surface(flux, face.cosine),
                };
                peaks[region] = whole.max(peaks[region]);
            }
        }
        for (bridge, flow) in self.bridge_flows() {
            let flux = through_surface(flow.abs() / bridge.area, bridge.cosine);
            for region in bridge.owners.into_iter().filter_map(region_of) {
                peaks[region] = flux.max(peaks[region]);
            }
        }
        mesh.comm().combine(&mut peaks, f64::max);
        regions.iter().map(|region| region.0.clone()).zip(peaks).collect()
    }

    /// Whether `face` ends on a resolved electrode along which there may be a flux too, because its
    /// value varies or `k` is anisotropic.
    fn is_oblique(&self, face: &BoundaryFace, cell: Cell, label: u16) -> bool {
        let Model { mesh, cells, .. } = &*self.model;
        let (scene, k) = (&cells.cuts.scene, cells.k.at(mesh, cell));
        face.axis != NO_AXIS
            && scene.is_held(label)
            && (!scene.is_conductor(label) || mesh.axes().iter().any(|&axis| k[axis] != k[0]))
            && scene.is_resolved(label)
    }

    /// The magnitude of a cell's flux along the axes other than `axis`.
    fn flux_across(&self, u: &Layers<f64>, cell: Cell, axis: usize) -> f64 {
        let mesh = &self.model.mesh;
        let value = |[x, y, z]: Cell| u.get(z)[y * mesh.nx() + x];
        let along = |&other: &usize| {
            let [lower, upper] = [-1, 1].map(|step| {
                let rise = mesh.step(cell, other, step).map_or(0.0, |to| value(to) - value(cell));
                self.flux_into(cell, (other, step > 0), rise).unwrap_or(0.0)
            });
            (lower - upper) / 2.0
        };
        mesh.axes().iter().filter(|&&other| other != axis).map(along).fold(0.0, f64::hypot)
    }
}

/// A flux along the normal, from its part along a link. It is 0 if that cannot show it.
fn through_surface(along_link: f64, cosine: f32) -> f64 {
    if cosine > LEAST_COSINE { along_link / f64::from(cosine) } else { 0.0 }
}
