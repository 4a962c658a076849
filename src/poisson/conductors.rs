//! The conductance matrix, and the floating conductors whose values follow from it.

use std::ops::ControlFlow;

use nalgebra::{DMatrix, DVector};
use ndarray::Array2;

use super::boundary::{Forcing, owner_of};
use super::problem::Role;
use super::solver::Watcher;
use super::{Assembly, GridSolver, Solution};
use crate::error::refuse;
use crate::grid::Wall;
use crate::{Report, Result};

/// The flows between regions: for electrostatics, Maxwell's capacitance matrix.
#[derive(Clone, Debug, PartialEq)]
pub struct Conductances {
    /// The regions: `fix1`, `fix2` and so on.
    pub names: Vec<String>,
    /// Entry `[i, j]` flows from region `i` when region `j` is at 1, all else that is given is 0,
    /// and there is no source.
    pub matrix: Array2<f64>,
}

/// The floating regions' conductance matrix, and which of them are references, held at 0.
pub(super) struct Response {
    matrix: DMatrix<f64>,
    is_reference: Vec<bool>,
}

impl Assembly {
    fn labels(&self, is_wanted: impl Fn(Role) -> bool) -> Vec<u16> {
        let all = (1..).zip(self.model.regions());
        all.filter(|(_, region)| is_wanted(region.1)).map(|(label, _)| label).collect()
    }

    /// Gives each of these regions one value throughout.
    fn hold(&mut self, labels: &[u16], values: &[f64]) {
        let (boundary, forcing) = (&self.model.boundary, &mut self.forcing);
        let mut wanted = vec![None; Wall::ALL.len() + self.model.regions().len()];
        labels
            .iter()
            .zip(values)
            .for_each(|(&label, &value)| wanted[owner_of(label) as usize] = Some(value));
        let set = |owner: u32, given: &mut f64| *given = wanted[owner as usize].unwrap_or(*given);
        for (face, given) in boundary.faces.iter().zip(&mut forcing.given) {
            if !face.is_inflow {
                set(face.owner, given);
            }
        }
        for (bridge, ends) in boundary.bridges.iter().zip(&mut forcing.bridged) {
            bridge.owners.into_iter().zip(ends).for_each(|(owner, given)| set(owner, given));
        }
        let cells = &self.model.cells;
        for (b, &label) in self.rhs.iter_mut().zip(cells.labels.values().unwrap_or_default()) {
            if cells.cuts.scene.is_held(label) {
                set(owner_of(label), b);
            }
        }
        self.refresh_boundary();
    }
}

impl Solution {
    /// The value of each floating region.
    pub fn floating(&self) -> Vec<(String, f64)> {
        let floating = self.model.regions().iter().filter(|one| matches!(one.1, Role::Floating(_)));
        floating.map(|region| region.0.clone()).zip(self.floating_values.iter().copied()).collect()
    }

    fn flows_from(&self, labels: &[u16]) -> DVector<f64> {
        let (flows, walls) = (self.flows().through, self.grid().walls().len());
        DVector::from_iterator(
            labels.len(),
            labels.iter().map(|&label| flows[walls + usize::from(label) - 1].1),
        )
    }
}

impl GridSolver {
    /// The conductance matrix of the regions that are not pins, by one solve for each with the
    /// same set-up. Floating regions are held like the others, and a Robin region at its ambient
    /// value. The solution stays as it is, but not the history.
    ///
    /// # Errors
    /// If there is no such region, two of them touch, or a solve fails.
    pub fn conductances(&mut self) -> Result<Conductances> {
        let labels = self.assembly.labels(|role| role != Role::Pin);
        if labels.is_empty() {
            refuse!("a conductance matrix needs a fixed region, and there is none");
        }
        let model = self.assembly.model.clone();
        let touching =
            model.boundary.bridges.iter().find(|bridge| bridge.conductance.is_infinite());
        model.mesh.comm().agree(touching.map_or(Ok(()), |bridge| {
            let [a, b] = bridge.owners.map(|owner| &model.regions()[owner as usize - Wall::ALL.len()].0);
            let place = model.mesh.describe(bridge.cell);
            refuse!("{a} and {b} touch at {place}, so their conductance has no limit; make them one region")
        }))?;
        let matrix = self.unit_flows(&labels, &mut |_| ControlFlow::Continue(()))?;
        Ok(Conductances {
            names: labels.iter().map(|&label| model.cells.cuts.scene.name(label).into()).collect(),
            matrix: Array2::from_shape_fn(matrix.shape(), |entry| matrix[entry]),
        })
    }

    fn unit_flows(&mut self, labels: &[u16], watch: &mut Watcher) -> Result<DMatrix<f64>> {
        let own = &self.assembly.forcing;
        let forcing = Forcing {
            given: vec![0.0; own.given.len()],
            bridged: vec![[0.0; 2]; own.bridged.len()],
            bypassed: vec![0.0; own.bypassed.len()],
            ..Forcing::default()
        };
        let assembly =
            Assembly::without_source(self.assembly.model.clone(), forcing, self.assembly.options);
        let solution = Solution::zeros(&assembly, self.solution.components.clone());
        let kept = (
            std::mem::replace(&mut self.assembly, assembly),
            std::mem::replace(&mut self.solution, solution),
        );
        // The solver lends its one buffer of remainders to the solution that it last refined.
        kept.1.remainders.clone().into_iter().for_each(|low| self.solver.return_low(low));
        let columns = (0..labels.len()).map(|unit| {
            let values: Vec<f64> = (0..labels.len()).map(|at| f64::from(at == unit)).collect();
            self.assembly.hold(labels, &values);
            self.solution.values.fill(0.0);
            self.solve_once(watch)?.solved()?;
            Ok(self.solution.flows_from(labels))
        });
        let columns = columns.collect::<Result<Vec<_>>>();
        self.reclaim_remainders();
        (self.assembly, self.solution) = kept;
        let matrix = DMatrix::from_columns(&columns?);
        Ok((matrix.transpose() + matrix) / 2.0)
    }

    /// Flows are linear in the regions' values. So one solve with the last values shows the flows
    /// that are missing, the conductance matrix the change that gives them, and another solve the field.
    pub(super) fn solve_with_floating(&mut self, watch: &mut Watcher) -> Result<Report> {
        let flow = |region: &(String, Role)| {
            if let Role::Floating(flow) = region.1 { Some(flow) } else { None }
        };
        let wanted: Vec<f64> = self.assembly.model.regions().iter().filter_map(flow).collect();
        if wanted.is_empty() {
            return self.solve_once(watch).map_err(|error| self.solution.within_box(error));
        }
        let labels = self.assembly.labels(|role| matches!(role, Role::Floating(_)));
        self.solution.floating_values.resize(labels.len(), 0.0);
        self.assembly.hold(&labels, &self.solution.floating_values);
        let first = self.solve_once(watch).map_err(|error| self.solution.within_box(error))?;
        if !first.status.is_solved() {
            return Ok(first);
        }
        let (flows, found) = (self.solution.flows(), self.solution.flows_from(&labels));
        let size = flows.through.iter().map(|flow| flow.1).chain(wanted.iter().copied());
        let size = size.map(f64::abs).sum::<f64>() + self.assembly.forcing.source_size;
        let missing = DVector::from_vec(wanted) - found;
        let response = match self.response.take() {
            Some(response) => response,
            None => Response {
                matrix: self.unit_flows(&labels, watch)?,
                is_reference: self.references(&labels),
            },
        };
        let change = response.change_for(&missing);
        let unmet = &missing - &response.matrix * &change;
        let response = self.response.insert(response);
        // Sampling a source leaves up to this much, as in any floating component.
        let is_unmet = |&at: &usize| {
            response.is_reference[at] && unmet[at].abs() > 1e-3 * size || !change[at].is_finite()
        };
        if let Some(at) = (0..labels.len()).find(is_unmet) {
            refuse!(
                "no solution exists: no fixed value is linked to the floating region {}, and its flow and the sources \
                 round it add up to {:.6e} instead of 0; fix a value there",
                self.assembly.model.cells.cuts.scene.name(labels[at]),
                unmet[at]
            );
        }
        self.solution
            .floating_values
            .iter_mut()
            .zip(&change)
            .for_each(|(value, change)| *value += change);
        self.assembly.hold(&labels, &self.solution.floating_values);
        self.solve_once(watch)
    }

    /// Marks one of each group of floating regions that is linked to no given value and no shift.
    fn references(&self, labels: &[u16]) -> Vec<bool> {
        let (model, components) = (&*self.assembly.model, &self.solution.components);
        let (mesh, count) = (&model.mesh, labels.len());
        // The nodes are the floating regions, then the ground (given values and shifts), then the components.
        let node =
            |owner: u32| labels.iter().position(|&label| owner_of(label) == owner).unwrap_or(count);
        let mut runs: Vec<_> = components.runs(None).collect();
        runs.sort_by_key(|run| run.0.start);
        let component = |row: usize| {
            let run = runs.get(runs.partition_point(|run| run.0.end <= row))?;
            run.0.contains(&row).then_some(count + 1 + run.1)
        };
        let mut edges: Vec<[usize; 2]> = Vec::new();
        for line in 0..mesh.slab.lines() {
            let (first, absorption) =
                (mesh.rows(line).start, model.cells.absorption.line(mesh, mesh.slab.place(line)));
            let faces = model.boundary.of_line(line);
            for face in faces.iter().filter(|face| face.conductance > 0.0) {
                // A cell with no neighbours is in no component, and joins its faces to each other.
                let alone = || {
                    faces
                        .iter()
                        .find(|one| one.x == face.x && one.conductance > 0.0)
                        .map(|one| node(one.owner))
                };
                edges.extend(
                    component(first + face.x as usize)
                        .or_else(alone)
                        .map(|to| [node(face.owner), to]),
                );
            }
            let absorbing = (0..mesh.nx()).filter(|&x| absorption[x] > 0.0);
            edges.extend(absorbing.filter_map(|x| Some([count, component(first + x)?])));
            edges.dedup();
        }
        let bridges = model.boundary.bridges.iter().filter(|bridge| bridge.conductance > 0.0);
        edges.extend(bridges.map(|bridge| bridge.owners.map(node)));
        edges.sort_unstable();
        edges.dedup();
        let mut parents: Vec<usize> = (0..count + 1 + components.count()).collect();
        let root = |parents: &[usize], from| {
            std::iter::successors(Some(from), |&at| (parents[at] != at).then(|| parents[at]))
                .last()
                .unwrap_or(from)
        };
        for ends in mesh.comm().gather(&edges).concat() {
            let [a, b] = ends.map(|end| root(&parents, end));
            parents[a.max(b)] = a.min(b);
        }
        (0..count).map(|at| parents[at] == at && root(&parents, count) != at).collect()
    }
}

impl Response {
    /// The change in the values that adds these flows, with the references left as they are.
    fn change_for(&self, flows: &DVector<f64>) -> DVector<f64> {
        let is_kept = |at: usize| self.is_reference[at];
        let entry = |i, j, entry| if is_kept(i) || is_kept(j) { f64::from(i == j) } else { entry };
        let flows = flows.map_with_location(|at, _, flow| if is_kept(at) { 0.0 } else { flow });
        let solved = self.matrix.map_with_location(entry).lu().solve(&flows);
        solved.unwrap_or_else(|| flows.map(|_| f64::NAN))
    }
}
