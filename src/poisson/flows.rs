//! What flows in through each wall and region.

use super::Solution;
use super::anchors::Anchor;
use super::medium::FREE;
use crate::grid::{Layers, Place, Wall};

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
        let add_line = |totals: &mut [f64], line: usize| {
            let (place, values) = (mesh.slab.place(line), &self.values[mesh.rows(line)]);
            for anchor in model.anchors.of_line(line) {
                totals[anchor.owner as usize] += self.flow_through(line, anchor);
            }
            for &axis in mesh.axes().iter().filter(|&&axis| mesh.lattice().periodic[axis]) {
                let cells = if axis == 0 {
                    0..1
                } else {
                    0..mesh.nx() * usize::from([0, place.y, place.z][axis] == 0)
                };
                let inflow: f64 =
                    cells.map(|x| self.flow_from_below(&u, [x, place.y, place.z], axis)).sum();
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
                let mut totals = vec![0.0; owners + 1];
                lines.for_each(|line| add_line(&mut totals, line));
                totals
            },
            |a, b| a.iter().zip(b).map(|(a, b)| a + b).collect(),
        );
        mesh.team().combine(&mut totals, |a, b| a + b);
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

    /// What flows in through one of the anchors of `line`.
    #[inline]
    pub(super) fn flow_through(&self, line: usize, anchor: &Anchor) -> f64 {
        let row = self.model.mesh.rows(line).start + anchor.x as usize;
        let remainder = self.remainders.as_ref().map_or(0.0, |remainders| remainders[row]);
        anchor.flow(self.values[row]) - anchor.conductance * remainder
    }

    /// What flows into a cell from the free cell before it along `axis`.
    #[inline]
    pub(super) fn flow_from_below(&self, u: &Parts, cell: [usize; 3], axis: usize) -> f64 {
        let (mesh, stencil, [x, y, z]) = (&self.model.mesh, &self.model.stencil, cell);
        let Some(below) = mesh.step(cell, axis, -1) else { return 0.0 };
        let line = stencil.line(Place { y, z });
        // An axis of two cells keeps both of its faces as one.
        let conductance = match mesh.lattice().periodic[axis] && mesh.lattice().size[axis] == 2 {
            true => (line.lower(x)[axis] + line.upper[axis][x]) / 2.0,
            false => line.lower(x)[axis],
        };
        let drop = |part: &Layers<f64>| {
            let value = |[x, y, z]: [usize; 3]| part.get(z)[y * mesh.nx() + x];
            value(below) - value(cell)
        };
        if conductance == 0.0 {
            0.0
        } else {
            conductance * u.iter().flatten().map(drop).sum::<f64>()
        }
    }
}
