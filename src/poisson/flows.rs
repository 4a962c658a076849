//! What flows in through each wall and region.

use super::Solution;
use super::assembly::Model;
use super::boundary::{BoundaryFace, Bridge};
use super::cut::Bypass;
use super::mesh::Cell;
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
                totals[owners] += bypass.share * bypass.absorption * values[bypass.x];
                totals[Wall::ALL.len() + bypass.region] += bypass.share * flow;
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

    /// The bypasses of `line`, each with what would flow in by it for a share of 1.
    pub(super) fn bypass_flows(&self, line: usize) -> impl Iterator<Item = (&Bypass, f64)> {
        let (bypasses, values) = (&self.model.bypasses, &self.values[self.model.mesh.rows(line)]);
        let sources = &self.forcing.bypassed[bypasses.starts[line] as usize..];
        let all = bypasses.of_line(line).iter().zip(sources);
        all.map(|(bypass, source)| (bypass, bypass.absorption * values[bypass.x] - source))
    }

    /// Each bridge, with what flows from its first owner to its second. Electrodes that touch have
    /// the same value, and exchange nothing.
    pub(super) fn bridge_flows(&self) -> impl Iterator<Item = (&Bridge, f64)> {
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

    /// What flows into one of this process's free cells on one side, for each unit of open area.
    /// `rise` is that of `u` to the next cell. `None` if that side is closed.
    pub(super) fn flux_into(
        &self,
        cell @ [x, y, z]: Cell,
        (axis, is_upper): (usize, bool),
        rise: f64,
    ) -> Option<f64> {
        let Model { mesh, cells, .. } = &*self.model;
        let next = mesh.step(cell, axis, if is_upper { 1 } else { -1 });
        let pair = next.map(|next| if is_upper { [cell, next] } else { [next, cell] });
        let link = pair.map_or(0.0, |pair| cells.link(mesh, pair, axis));
        let faces = self.boundary_flows(mesh.slab.line(Place { y, z })).filter(|(face, _)| {
            (face.x as usize, usize::from(face.axis), face.is_upper) == (x, axis, is_upper)
        });
        let flow =
            faces.map(|face| face.1).sum::<f64>() + if link > 0.0 { link * rise } else { 0.0 };
        let open = cells.half(mesh, cell, axis, is_upper).open;
        (open > 0.0).then(|| flow / open)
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
