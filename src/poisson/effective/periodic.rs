//! The conductivity tensor of a periodic medium.
//!
//! For each axis, `u` falls by 1 from one period to the next along it, and repeats along the others.
//! That drop is a source on the links through the walls, so one matrix serves every axis. Then
//! `K_ij = L_i L_j / V` times the sum over the links of conductance, drop `i` and drop `j`.

use std::sync::Arc;

use ndarray::Array2;

use super::percolation::{Clusters, Seam};
use super::{Effective, Homogenisation, Homogenised, length};
use crate::grid::{Axis, Wall, moved};
use crate::kernel::vector::fill;
use crate::poisson::assembly::Model;
use crate::poisson::boundary::Bridge;
use crate::poisson::mesh::Cell;
use crate::poisson::solver::Watcher;
use crate::poisson::{Boundary, GridSolver, Problem, Solution};
use crate::{Options, Report, Result, Storage};

impl Homogenisation {
    pub(super) fn solve_periodic(
        &self,
        sealed: Problem,
        axes: &[Axis],
        watch: &mut Watcher,
    ) -> Result<Homogenised> {
        let unstored = Options { storage: Storage::MatrixFree, ..sealed.options };
        let model = sealed.clone().options(unstored).assemble()?.model;
        let (clusters, (seams, bridges)) = (Clusters::of(&model), seams(&model));
        let winds = clusters.winding(&seams);
        let mut assembly = sealed.clone().all_walls(Boundary::Periodic).assemble()?;
        assembly.forcing.bridged = vec![[0.0; 2]; bridges.len()];
        Arc::get_mut(&mut assembly.model).expect("nothing shares it yet").boundary.bridges =
            bridges;
        let mut solver = assembly.set_up()?;

        let product = |u: &Solution, v: &Solution| {
            let drop = |own: &Solution, at: usize| {
                let [last, first] = seams[at].rows.map(|row| own.values[row]);
                last - first + own.forcing.bridged[at][0]
            };
            let at_seams =
                (0..seams.len()).map(|at| seams[at].conductance * drop(u, at) * drop(v, at));
            model.energy(&u.values, &v.values) + at_seams.sum::<f64>()
        };
        let mut fields = Vec::new();
        for &axis in axes {
            // In a cluster that ends within some periods `u` is constant, and is left at zero.
            let along = model.mesh.grid_axis(axis as usize);
            let is_driven =
                |own: &Seam| own.axis == along && winds[along][clusters.of_row(own.rows[0])];
            solver.drive_seams(&seams, is_driven);
            solver.solve_against(|u| product(u, u), watch)?;
            fields.push(solver.solution().clone());
        }
        drop(solver);

        let mut tensor = Array2::zeros((axes.len(), axes.len()));
        for (i, j) in (0..axes.len()).flat_map(|i| (0..=i).map(move |j| (i, j))) {
            let [a, b] = [i, j].map(|at| length(&sealed.grid, axes[at]));
            tensor[(i, j)] = product(&fields[i], &fields[j]) * a * b / model.box_volume();
            tensor[(j, i)] = tensor[(i, j)];
        }
        let mean_k = model.mean(&sealed.conductivity)?;
        let figures = |(at, &axis): (usize, &Axis)| {
            let winds = &winds[model.mesh.grid_axis(axis as usize)];
            let unsolved = Effective::unsolved(&model, &clusters, |cluster| winds[cluster])?;
            Ok((axis, unsolved.solved(tensor[(at, at)], mean_k, fields[at].report)))
        };
        let along = axes.iter().enumerate().map(figures).collect::<Result<_>>()?;
        fields.retain(|_| self.fields);
        Ok(Homogenised { along, tensor: Some(tensor), fields })
    }
}

/// The links that periodic walls add to a sealed box. Each is also a bridge from the lower wall to
/// the upper, which adds the flow that its drop drives to the solution's flows and fluxes.
fn seams(model: &Model) -> (Vec<Seam>, Vec<Bridge>) {
    let Model { mesh, cells, .. } = model;
    let of_wall = |wall: Wall| {
        let (axis, lines) = (mesh.grid_axis(wall.axis()), 0..mesh.slab.lines());
        let link = move |cell: Cell| {
            let pair = [moved(cell, axis, mesh.lattice().size[axis] - 1), cell];
            let conductance = Some(cells.link(mesh, pair, axis)).filter(|&own| own > 0.0)?;
            let (owners, area) = ([wall as u32, wall as u32 + 1], mesh.area(cell, axis, false));
            let seam = Seam { axis, rows: [mesh.row(pair[0])?, mesh.row(cell)?], conductance };
            Some((seam, Bridge { owners, cell, conductance, area, cosine: 1.0 }))
        };
        lines.flat_map(move |line| mesh.cells_on(wall, mesh.slab.place(line))).filter_map(link)
    };
    mesh.grid.axes().iter().flat_map(|axis| of_wall(axis.walls()[0])).unzip()
}

impl GridSolver {
    /// Puts a unit drop on some of the `seams`, and none on the others.
    fn drive_seams(&mut self, seams: &[Seam], is_driven: impl Fn(&Seam) -> bool) {
        let (rhs, forcing) = (&mut self.assembly.rhs, &mut self.assembly.forcing);
        fill(rhs, 0.0);
        fill(&mut self.solution.values, 0.0);
        forcing.source_size = 0.0;
        for (seam, ends) in seams.iter().zip(&mut forcing.bridged) {
            ends[0] = f64::from(is_driven(seam));
            rhs[seam.rows[0]] -= ends[0] * seam.conductance;
            rhs[seam.rows[1]] += ends[0] * seam.conductance;
            forcing.source_size += 2.0 * ends[0] * seam.conductance;
        }
    }

    /// The solver measures its residual against the sources, but most of these only short their own
    /// links. So it solves again, against the `flow` that it found, until that has settled.
    fn solve_against(
        &mut self,
        flow: impl Fn(&Solution) -> f64,
        watch: &mut Watcher,
    ) -> Result<()> {
        let mut iterations = 0;
        loop {
            let report = self.solve_watched(&mut *watch)?;
            iterations += report.iterations;
            self.solution.report = Report { iterations, ..report };
            let (size, found) =
                (&mut self.assembly.forcing.source_size, 2.0 * flow(&self.solution));
            if !(report.status.is_solved() && found < *size / 2.0) {
                return Ok(());
            }
            *size = found;
        }
    }
}
