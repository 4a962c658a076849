//! What flows in through each wall and region.

use super::Solution;
use super::boundary::BoundaryFace;
use super::medium::FREE;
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
        let (owners, u) = (Wall::ALL.len() + model.regions.len(), self.parts());
        let add_line = |totals: &mut [f64], inflows: &mut [f64], line: usize| {
            let (place, values) = (mesh.slab.place(line), &self.values[mesh.rows(line)]);
            for face in model.boundary.of_line(line) {
                totals[face.owner as usize] += self.flow_through(line, face);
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
            let shift = model.cells.shift.line(mesh, place);
            if model.cells.shift.values().is_some() || shift[0] != 0.0 {
                let free = shift
                    .iter()
                    .zip(values)
                    .zip(model.cells.labels.line(mesh, place))
                    .filter(|cell| *cell.1 == FREE);
                totals[owners] += free.map(|((shift, u), _)| shift * u).sum::<f64>();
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
        mesh.comm().combine(&mut totals, |a, b| a + b);
        let walls = mesh.grid.walls().iter().map(|&wall| (wall.to_string(), totals[wall as usize]));
        let regions = model
            .regions
            .iter()
            .zip(&totals[Wall::ALL.len()..])
            .map(|(region, &flow)| (region.0.clone(), flow));
        Flows {
            through: walls.chain(regions).collect(),
            source: self.source,
            absorbed: totals[owners] * mesh.grid.cell_volume(),
        }
    }

    pub(super) fn parts(&self) -> Parts<'_> {
        [Some(&self.values), self.remainders.as_ref()]
            .map(|part| Some(self.model.mesh.slab.layers(part?, 1)))
    }

    /// What flows in through one of the boundary faces of `line`.
    #[inline]
    pub(super) fn flow_through(&self, line: usize, face: &BoundaryFace) -> f64 {
        let row = self.model.mesh.rows(line).start + face.x as usize;
        let remainder = self.remainders.as_ref().map_or(0.0, |remainders| remainders[row]);
        face.flow(self.values[row]) - face.conductance * remainder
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
