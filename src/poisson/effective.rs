//! The effective conductivity of a medium.

use std::collections::BTreeSet;
use std::ops::{ControlFlow, RangeInclusive};

use super::assembly::Model;
use super::{Boundary, Field, Problem, Solution};
use crate::grid::{Axis, Grid};
use crate::kernel::sum;
use crate::kernel::vector::tiles;
use crate::sparse::analysis::{Coefficients, roots};
use crate::{Options, Progress, Report, Result};

/// How a medium conducts along one axis.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Effective {
    /// The uniform `k` that would carry the same flow; 0 if no path joins the two walls.
    pub conductivity: f64,
    /// The part of the box that is not solid.
    pub porosity: f64,
    /// The mean of `k` over the whole box, divided by `conductivity`: 1 for straight channels, and
    /// infinite with no path. For pores of one `k`, this is the tortuosity factor.
    pub tortuosity: f64,
    /// How the solve ended, if there was a path to solve for. Check it with [`Report::solved`].
    pub report: Option<Report>,
}

/// Drops `u` by 1 along `axis` of a medium with conductivity `k`, with the other walls sealed.
/// `watch` is called after each step of the solve.
///
/// ```
/// use poisson_solve::poisson::effective;
/// use poisson_solve::{Axis, Grid, Options, Point};
///
/// let layers = |p: Point| if p.x < 0.5 { 1.0 } else { 3.0 };
/// let across = effective(&Grid::square(32), layers, Axis::X, Options::default(), |_| std::ops::ControlFlow::Continue(()))?;
/// assert!((across.conductivity - 1.5).abs() < 1e-9);
/// # Ok::<(), poisson_solve::Error>(())
/// ```
pub fn effective<'a>(
    grid: &Grid,
    k: impl Into<Field<'a>>,
    axis: Axis,
    options: Options,
    watch: impl FnMut(&Progress) -> ControlFlow<()> + Send,
) -> Result<Effective> {
    if grid.is_axisymmetric() && axis == Axis::X {
        crate::error::refuse!("an axisymmetric medium has an effective conductivity along y only");
    }
    let (k, [inlet, outlet]) = (k.into(), axis.walls());
    let problem = Problem::new(grid.clone())
        .conductivity(k.clone())
        .all_walls(Boundary::sealed())
        .options(options);
    let assembly = problem
        .walls([inlet], Boundary::value(1.0))
        .walls([outlet], Boundary::value(0.0))
        .assemble()?;
    let model = assembly.model.clone();
    let length = |range: &std::ops::Range<f64>| range.end - range.start;
    let volume: f64 = model.mesh.rulers.iter().map(|ruler| sum(&ruler.measures)).product();
    let has_solids = model.cells.labels.values().is_some() || !model.cells.cuts.is_empty();
    let porosity = if has_solids { total(&model, &1.0.into())? / volume } else { 1.0 };
    let porosity = if porosity > 1.0 - 1e-12 { 1.0 } else { porosity };
    let mut result =
        Effective { conductivity: 0.0, porosity, tortuosity: f64::INFINITY, report: None };
    if !has_solids || has_path(&model) {
        let mut solver = assembly.set_up()?;
        result.report = Some(solver.solve_watched(watch)?);
        let length = length(&grid.domain()[axis as usize]);
        result.conductivity = solver.solution().dissipation() * length * length / volume;
        result.tortuosity = total(&model, &k)? / volume / result.conductivity;
    }
    Ok(result)
}

/// The labels of one phase: an `f64`, or a range `first..=last`.
pub trait Labels: Sync {
    /// Whether `label` is one of them.
    fn include(&self, label: f64) -> bool;
}

impl Labels for f64 {
    fn include(&self, label: f64) -> bool {
        *self == label
    }
}

impl Labels for RangeInclusive<f64> {
    fn include(&self, label: f64) -> bool {
        self.contains(&label)
    }
}

/// Replaces each of `labels` by its conductivity among `phases`, where a later one overrides. A
/// phase is a label or a range of them, with its `k`.
///
/// ```
/// use poisson_solve::poisson::assign_phases;
///
/// let mut cells = [0.0, 89.0, 90.0, 255.0];
/// assert_eq!(assign_phases(&mut cells, &[(0.0..=89.0, 1.0), (90.0..=255.0, 4.0)]), Ok(()));
/// assert_eq!(cells, [1.0, 1.0, 4.0, 4.0]);
/// assert_eq!(assign_phases(&mut cells, &[(1.0, 0.5)]), Err(4.0));
/// ```
///
/// # Errors
/// The first label that no phase has.
pub fn assign_phases(labels: &mut [f64], phases: &[(impl Labels, f64)]) -> Result<(), f64> {
    let assign = |cell: &mut f64| {
        phases
            .iter()
            .rfind(|phase| phase.0.include(*cell))
            .map(|phase| *cell = phase.1)
            .ok_or(*cell)
    };
    tiles(labels.len()).try_each(labels, |_, cells| cells.iter_mut().try_for_each(assign))
}

/// Whether one connected region touches both of the walls that have boundary faces.
fn has_path(model: &Model) -> bool {
    let (mesh, roots) = (&model.mesh, roots(&Coefficients::Stencil(model.stencil.clone()), 0.0));
    let mut touching = [BTreeSet::new(), BTreeSet::new()];
    for line in 0..mesh.slab.lines() {
        for face in model.boundary.of_line(line) {
            touching[usize::from(face.is_upper)].insert(roots[mesh.rows(line)][face.x as usize]);
        }
    }
    !touching[0].is_disjoint(&touching[1])
}

fn total(model: &Model, field: &Field) -> Result<f64> {
    let (mesh, reader) = (&model.mesh, model.mesh.reader("k", field, None)?);
    let of_lines = |mut lines: std::ops::Range<usize>, ()| {
        let mut values = vec![0.0; mesh.nx()];
        lines.try_fold(0.0, |total, line| {
            model.cells.integrate(mesh, &reader, mesh.slab.place(line), 0.0, &mut values)?;
            Ok(total + sum(&values))
        })
    };
    mesh.lines().reduce((), of_lines, |a, b| Ok(a? + b?))
}

impl Solution {
    /// The sum over the faces of flow times drop. Under a unit drop this is the flow itself, but
    /// its error is the square of the field's, and nothing cancels in it at any contrast.
    fn dissipation(&self) -> f64 {
        let (mesh, u) = (&self.model.mesh, &*self.values);
        let of_line = |line: usize| {
            let (rows, faces) =
                (mesh.rows(line), self.model.stencil.line(mesh.slab.place(line)).upper);
            let along = |(faces, stride): (&[f64], usize)| {
                let pairs = faces
                    .iter()
                    .zip(&u[rows.clone()])
                    .zip(u.get(rows.start + stride..).unwrap_or_default());
                pairs
                    .map(
                        |((&face, near), far)| {
                            if face > 0.0 { face * (near - far).powi(2) } else { 0.0 }
                        },
                    )
                    .sum::<f64>()
            };
            let outer_faces = self.model.boundary.driven(&self.drive, line);
            let at_walls = outer_faces.map(|(face, value)| {
                face.conductance * (value - u[rows.start + face.x as usize]).powi(2)
            });
            faces.into_iter().zip(mesh.lattice().strides()).map(along).sum::<f64>()
                + at_walls.sum::<f64>()
        };
        mesh.lines().sum((), |lines, ()| lines.map(of_line).sum())
    }
}
