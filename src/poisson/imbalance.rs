//! Each cell's residual as a sum of flows, in which no large terms cancel.

use std::ops::Range;

use super::anchors::Anchor;
use super::medium::FREE;
use super::{Assembly, Solution};
use crate::grid::{Layers, Place};
use crate::kernel::blocks::Wide;

impl Solution {
    /// What a residual of that `norm`, and some tens of roundings of `u`, can do to the flows at
    /// the anchors, relative to them. Only values that are not zero can make them cancel.
    pub(super) fn doubt_in_flows(&self, norm: f64) -> f64 {
        let (mesh, anchors) = (&self.model.mesh, &self.model.anchors);
        let total = |size: &(dyn Fn(usize, &Anchor) -> f64 + Sync)| {
            let of_line =
                |line| anchors.of_line(line).iter().map(|at| size(line, at).abs()).sum::<f64>();
            mesh.team().sum(mesh.lines().sum((), |lines, ()| lines.map(of_line).sum()))
        };
        let terms = total(&|_, anchor| anchor.conductance * anchor.value);
        if terms == 0.0 {
            return 0.0;
        }
        let residuals = norm * (mesh.lattice().len() as f64).sqrt();
        (100.0 * f64::EPSILON * terms + residuals)
            / total(&|line, anchor| self.flow_through(line, anchor))
    }

    /// Writes `b - A u`, and returns the flow that passes through the free cells.
    pub(super) fn write_imbalance(&self, assembly: &Assembly, residual: &mut [f64]) -> f64 {
        let (mesh, parts) = (&self.model.mesh, self.parts());
        let of_line = |(line, residual): (usize, &mut [f64])| {
            let traffic = self.write_inflows(assembly, line, residual);
            parts
                .iter()
                .flatten()
                .for_each(|part| self.add_exchange(part, mesh.slab.place(line), residual));
            traffic
        };
        let add = |a: [f64; 2], b: [f64; 2]| [a[0] + b[0], a[1] + b[1]];
        let of_lines = |lines: Range<usize>, Wide(residual, nx)| {
            lines.zip(<[f64]>::chunks_mut(residual, nx)).map(of_line).fold([0.0; 2], add)
        };
        let [loads, exits] =
            mesh.team().sums(mesh.lines().reduce(Wide(residual, mesh.nx()), of_lines, add));
        // What comes in also goes out. Where sources mostly cancel, the little that is left sets
        // the flows and the level, and so is what an error must be small beside.
        let traffic = (loads + exits) / 2.0;
        if exits > 0.0 { exits.max(1e-3 * traffic).min(traffic) } else { traffic }
    }

    /// Writes what enters each free cell of a line from outside. Returns the total size of the
    /// sources, and that of what leaves through anchors or is absorbed.
    fn write_inflows(&self, assembly: &Assembly, line: usize, out: &mut [f64]) -> [f64; 2] {
        let (model, mesh) = (&*self.model, &self.model.mesh);
        let (rows, place, anchors) =
            (mesh.rows(line), mesh.slab.place(line), model.anchors.of_line(line));
        out.copy_from_slice(&assembly.rhs[rows.clone()]);
        let loads = &assembly.loads[model.anchors.starts[line] as usize..];
        anchors.iter().zip(loads).rev().for_each(|(anchor, &load)| out[anchor.x as usize] = load);

        let (volume, mut sources, mut exits) = (mesh.grid.cell_volume(), 0.0, 0.0);
        let cells =
            model.cells.labels.line(mesh, place).iter().zip(model.cells.shift.line(mesh, place));
        for ((out, u), (&label, shift)) in out.iter_mut().zip(&self.values[rows]).zip(cells) {
            let [load, absorbed] =
                if label == FREE { [*out, volume * shift * u] } else { [0.0; 2] };
            (*out, sources, exits) =
                (load - absorbed, sources + load.abs(), exits + absorbed.abs());
        }
        for anchor in anchors {
            let flow = self.flow_through(line, anchor);
            out[anchor.x as usize] += flow;
            exits += flow.abs();
        }
        [sources, exits]
    }

    /// Adds what `u` drives into each cell of a line from its neighbours.
    fn add_exchange(&self, u: &Layers<f64>, place: Place, out: &mut [f64]) {
        let (mesh, line, nx) = (&self.model.mesh, self.model.stencil.line(place), out.len());
        let values = |place: Place| &u.get(place.z)[mesh.rows(place.y)];
        let own = values(place);
        let mut add = |first: usize, faces: &[f64], others: &[f64]| {
            let cells = out[first..].iter_mut().zip(&own[first..]);
            for ((out, own), (face, other)) in cells.zip(faces.iter().zip(others)) {
                *out += face * (other - own);
            }
        };
        let (east, seam) = line.upper[0].split_at(nx - 1);
        add(0, east, &own[1..]);
        add(1, east, own);
        add(0, seam, &own[nx - 1..]);
        add(nx - 1, seam, own);
        for (axis, step, faces) in
            [(1, -1, line.south), (1, 1, line.upper[1]), (2, -1, line.down), (2, 1, line.upper[2])]
        {
            mesh.beside(place, axis, step).into_iter().for_each(|next| add(0, faces, values(next)));
        }
    }
}
