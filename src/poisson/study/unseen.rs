//! What the changes from grid to grid do not show of a problem's error.

use super::extrapolation::FORMAL_ORDER;
use crate::kernel::vector::Extremes;
use crate::poisson::field::Kind;
use crate::poisson::medium::FREE;
use crate::poisson::problem::Role;
use crate::poisson::{Assembly, Field, Problem};

/// The cells beyond open walls end somewhere. These are the relative errors of that for a
/// conductor that fills the box: in the plane, and in space.
const OPEN_WALLS: [f64; 2] = [2e-4, 1e-4];
/// The same where the medium's own length scale, which is only estimated, says where they end.
const STRETCHED_OPEN_WALLS: f64 = 1e-3;
/// Surfaces are placed to 1e-9 of a cell, which is a larger part of a thin layer.
const SURFACES: f64 = 1e-8;
/// The relative error of the quadrature over a source that lies in one cell.
const QUADRATURE: f64 = 1e-4;

#[derive(Clone, Copy)]
pub(super) struct Unseen {
    /// A relative error that stays on every grid, and what to call its cause.
    pub bias: (f64, &'static str),
    /// One that stays until the cells are smaller than the source.
    pub quadrature: f64,
    /// The order to assume where none can be observed.
    pub order: f64,
}

impl Unseen {
    pub fn of(problem: &Problem, assembly: &Assembly) -> Self {
        let (model, grid) = (&assembly.model, &problem.grid);
        let is_plane = grid.dimensions() == 2 && !grid.is_axisymmetric();
        let bias = match model.mesh.limits {
            Some(_) if model.mesh.is_stretched => (STRETCHED_OPEN_WALLS, "the open walls"),
            Some(_) => (OPEN_WALLS[usize::from(!is_plane)], "the open walls; enlarge the box"),
            None if model.cells.cuts.is_empty() => (0.0, "nothing"),
            None => (SURFACES, "the placing of surfaces in the cells"),
        };
        let share = if has_jumps(&problem.source) { largest_share(assembly) } else { 0.0 };
        Self { bias, quadrature: QUADRATURE * share, order: assumed_order(problem, assembly) }
    }
}

fn has_jumps(field: &Field) -> bool {
    matches!(&field.0, Kind::Function(_, Some(shape)) if shape.levels() > 0)
}

/// The largest part of the source that lies in one cell, apart from point sources.
fn largest_share(Assembly { model, rhs, loads, forcing, .. }: &Assembly) -> f64 {
    let (mesh, mut largest) = (&model.mesh, 0.0_f64);
    for line in 0..mesh.slab.lines() {
        let (rows, faces) = (mesh.rows(line), model.boundary.of_line(line));
        let mut sources = rhs[rows.clone()].to_vec();
        for (face, &load) in faces.iter().zip(&loads[model.boundary.span(line)]) {
            sources[face.x as usize] = load;
        }
        for (row, amount) in model.points.iter().filter(|point| rows.contains(&point.0)) {
            sources[row - rows.start] -= amount;
        }
        let cells = sources.iter().zip(model.cells.labels.line(mesh, mesh.slab.place(line)));
        largest =
            cells.filter(|own| *own.1 == FREE).fold(largest, |most, own| own.0.abs().max(most));
    }
    if largest > 0.0 { largest / forcing.source_size } else { 0.0 }
}

/// 1 where a field may be a staircase, or `k` jumps between materials inside the cells; else 2.
fn assumed_order(problem: &Problem, Assembly { model, .. }: &Assembly) -> f64 {
    // One conductor among insulating solids keeps the second order.
    let is_porous = |&axis: &usize| {
        model.cells.k.along(axis).values().is_none_or(|k| {
            let positive = Extremes::of_positive(k);
            positive.min == positive.max && k.contains(&0.0)
        })
    };
    let along = problem.conductivity_along.iter().flatten();
    let has_interfaces = along.chain([&problem.conductivity]).any(has_jumps)
        && !model.mesh.axes().iter().all(is_porous);
    let is_sampled =
        |field: &Field| !matches!(field.0, Kind::Constant(_) | Kind::Function(_, Some(_)));
    let has_staircase = problem.regions.iter().any(|region| region.role == Role::Pin)
        || problem.clone().fields_mut().iter().any(|own| is_sampled(own.0));
    if has_interfaces || has_staircase { 1.0 } else { FORMAL_ORDER }
}
