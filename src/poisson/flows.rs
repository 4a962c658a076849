//! What flows in through each wall and region.

use super::Solution;
use super::boundary::{BoundaryFace, Bridge};
use super::cut::Bypass;
use crate::grid::{Layers, Place, Wall};
use crate::kernel::sum;
use crate::kernel::vector::update_tile;

/// The values and any remainders, each with the layers next to this process's.
pub(super) type Parts<'a> = [Option<Layers<'a, f64>>; 2];

/// The flows into the free cells, each `k du/dn` over a surface, and their balance.
#[derive(Clone, Debug, PartialEq)]
pub struct Flows {
    /// Each wall (`xmin`, `xmax`, ...) and then each region (`fix1`, `pin1`, ...), with its flow.
    pub through: Vec<(String, f64)>,
    /// The integral of `f` over the free cells.
    pub source: f64,
    /// The integral of `c u` over the free cells.
    pub absorbed: f64,
}

impl Flows {
    /// The flow through the wall or region called `name`.
    pub fn get(&self, name: &str) -> Option<f64> {
        self.through.iter().find(|flow| flow.0 == name).map(|flow| flow.1)
    }

    /// The flows and the source, less what is absorbed. It is zero but for the tolerance and any
    /// net source that was removed.
    pub fn imbalance(&self) -> f64 {
        self.through.iter().map(|flow| flow.1).sum::<f64>() + self.source - self.absorbed
    }
}

/// Along a link that meets a surface more obliquely than this, the flux shows little of the normal
/// one. Each normal has a component above it.
const LEAST_COSINE: f32 = 0.5;

impl Solution {
    /// The flows through the walls and the regions.
    pub fn flows(&self) -> Flows {
        let (model, mesh) = (&*self.model, &self.model.mesh);
        let (owners, u) = (Wall::ALL.len() + model.regions().len(), self.parts());
        let add_line = |totals: &mut [f64], inflows: &mut [f64], line: usize| {
            let (place, values) = (mesh.slab.place(line), &self.values[mesh.rows(line)]);
            for (face, flow) in self.boundary_flows(line) {
                totals[face.owner as usize] += flow;
            }
            let is_at_seam =
                |&&axis: &&usize| mesh.lattice().periodic[axis] && [0, place.y, place.z][axis] == 0;
            for &axis in mesh.axes().iter().filter(is_at_seam) {
                let inflows = &mut inflows[..if axis == 0 { 1 } else { mesh.nx() }];
                self.write_flows_from_below(&u, place, axis, inflows);
                let inflow = sum(inflows);
                totals[2 * mesh.grid_axis(axis)] += inflow;
                totals[2 * mesh.grid_axis(axis) + 1] -= inflow;
            }
            if model.cells.has_shift() {
                let absorption = model.cells.absorption.line(mesh, place);
                let absorbed =
                    |x: usize| if absorption[x] > 0.0 { absorption[x] * values[x] } else { 0.0 };
                totals[owners] += (0..values.len()).map(absorbed).sum::<f64>();
            }
            for (bypass, flow) in self.bypass_flows(line) {
                totals[owners] += bypass.absorption * values[bypass.x];
                totals[Wall::ALL.len() + bypass.region] += flow;
            }
        };
        let mut totals = mesh.lines().reduce(
            (),
            |lines, ()| {
                let (mut totals, mut inflows) = (vec![0.0; owners + 1], vec![0.0; mesh.nx()]);
                lines.for_each(|line| add_line(&mut totals, &mut inflows, line));
                totals
            },
            |a, b| a.iter().zip(b).map(|(a, b)| a + b).collect(),
        );
        for (bridge, flow) in self.bridge_flows() {
            totals[bridge.owners[0] as usize] += flow;
            totals[bridge.owners[1] as usize] -= flow;
        }
        mesh.comm().combine(&mut totals, |a, b| a + b);
        let walls = mesh.grid.walls().iter().map(|&wall| (wall.to_string(), totals[wall as usize]));
        let regions = model
            .regions()
            .iter()
            .zip(&totals[Wall::ALL.len()..])
            .map(|(region, &flow)| (region.0.clone(), flow));
        Flows {
            through: walls.chain(regions).collect(),
            source: self.forcing.source,
            absorbed: totals[owners],
        }
    }

    /// The largest `|k grad u|` on each region's surface. At a sharp corner it has no limit, and
    /// grows as the grid is refined.
    pub fn peak_flux(&self) -> Vec<(String, f64)> {
        let (mesh, regions) = (&self.model.mesh, self.model.regions());
        let mut peaks = vec![0.0; regions.len()];
        let mut note = |owner: u32, flow: f64, area: f64, cosine: f32| {
            let region = (owner as usize).checked_sub(Wall::ALL.len());
            if let Some(region) = region.filter(|_| cosine > LEAST_COSINE) {
                peaks[region] = (flow.abs() / (area * f64::from(cosine))).max(peaks[region]);
            }
        };
        for line in 0..mesh.slab.lines() {
            let mut bypassed = self.bypass_flows(line).map(|bypass| bypass.1);
            for (face, flow) in self.boundary_flows(line) {
                let more = if face.bypass == 0.0 { None } else { bypassed.next() };
                note(face.owner, flow + more.unwrap_or(0.0), face.area, face.cosine);
            }
        }
        for (bridge, flow) in self.bridge_flows() {
            bridge
                .owners
                .into_iter()
                .for_each(|owner| note(owner, flow, bridge.area, bridge.cosine));
        }
        mesh.comm().combine(&mut peaks, f64::max);
        regions.iter().map(|region| region.0.clone()).zip(peaks).collect()
    }

    /// The bypasses of `line`, each with what flows in by it.
    fn bypass_flows(&self, line: usize) -> impl Iterator<Item = (&Bypass, f64)> {
        let (bypasses, values) = (&self.model.bypasses, &self.values[self.model.mesh.rows(line)]);
        let sources = &self.forcing.bypassed[bypasses.starts[line] as usize..];
        let all = bypasses.of_line(line).iter().zip(sources);
        all.map(|(bypass, source)| (bypass, bypass.absorption * values[bypass.x] - source))
    }

    /// Each bridge, with what flows from its first owner to its second. Electrodes that touch have
    /// the same value, and exchange nothing.
    fn bridge_flows(&self) -> impl Iterator<Item = (&Bridge, f64)> {
        let all = self.model.boundary.bridges.iter().zip(&self.forcing.bridged);
        let gaps = all.filter(|(bridge, _)| bridge.conductance.is_finite());
        gaps.map(|(bridge, [from, to])| (bridge, bridge.conductance * (from - to)))
    }

    pub(super) fn parts(&self) -> Parts<'_> {
        [Some(&self.values), self.remainders.as_ref()]
            .map(|part| Some(self.model.mesh.slab.layers(part?, 1)))
    }

    /// The boundary faces of `line`, each with what flows in through it.
    pub(super) fn boundary_flows(&self, line: usize) -> impl Iterator<Item = (&BoundaryFace, f64)> {
        let first = self.model.mesh.rows(line).start;
        self.model.boundary.with_given(&self.forcing, line).map(move |(face, given)| {
            let row = first + face.x as usize;
            let remainder = self.remainders.as_ref().map_or(0.0, |remainders| remainders[row]);
            (face, face.flow(given, self.values[row], remainder))
        })
    }

    /// Writes what flows into each of a line's first cells from the free cell before it along
    /// `axis`.
    pub(super) fn write_flows_from_below(
        &self,
        u: &Parts,
        place: Place,
        axis: usize,
        out: &mut [f64],
    ) {
        let (mesh, line, nx) =
            (&self.model.mesh, self.model.stencil.line(place), self.model.mesh.nx());
        out.fill(0.0);
        let before = mesh.step([0, place.y, place.z], axis, -1);
        for part in u.iter().flatten() {
            let values = |y: usize, z: usize| &part.get(z)[y * nx..][..nx];
            let own = values(place.y, place.z);
            match before {
                _ if axis == 0 => {
                    out[0] += own[nx - 1] - own[0];
                    add_drops(&mut out[1..], own, &own[1..]);
                }
                Some([_, y, z]) => add_drops(out, values(y, z), own),
                None => {}
            }
        }
        // A closed face carries nothing, though the solid beside it is NaN.
        let flow =
            |drop: f64, conductance: f64| if conductance == 0.0 { 0.0 } else { conductance * drop };
        if mesh.lattice().periodic[axis] && mesh.lattice().size[axis] == 2 {
            // An axis of two cells keeps both of its faces as one.
            for (x, out) in out.iter_mut().enumerate() {
                *out = flow(*out, (line.lower(x)[axis] + line.upper[axis][x]) / 2.0);
            }
        } else if axis == 0 {
            out[0] = flow(out[0], line.west(0));
            update_tile(&mut out[1..], line.upper[0], flow);
        } else {
            update_tile(out, [line.south, line.down][axis - 1], flow);
        }
    }
}

fn add_drops(out: &mut [f64], from: &[f64], to: &[f64]) {
    out.iter_mut().zip(from).zip(to).for_each(|((out, from), to)| *out += from - to);
}
