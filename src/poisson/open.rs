//! Open walls: cells that grow outwards beyond the box, and the condition where those end.

use std::array::from_fn;

use super::mesh::{Cell, Mesh};
use super::{Boundary, Field, Problem, Solution};
use crate::error::refuse;
use crate::grid::{Axis, Grid, Wall, Xyz};
use crate::kernel::vector::Extremes;
use crate::{Error, Result};

/// No cell is more than this much wider than the one before.
const GROWTH: f64 = 1.3;
/// At the distance `r` from the middle of a box of radius `L`, cells are `(r / L)^1.5` times as
/// wide as this many of the box's. Their error in a field like `1 / r` is then of second order.
const COARSENING: f64 = 2.5;
/// From this many radii out to the medium's longest length scale, the field may fall only like a
/// logarithm, so cells widen in proportion to `r` there.
const NEAR: f64 = 10.0;
/// The cells reach out to this many times the box's radius, or the medium's longest length scale.
/// A dipole's image there is 1e-4 of it in the plane.
const REACH_IN_A_PLANE: f64 = 100.0;
/// The same in space, where the image falls with the cube.
const REACH_IN_SPACE: f64 = 12.0;
/// The longest length scale that counts, in radii of the box.
const LONGEST_SCALE: f64 = 1e5;

/// What lies beyond the box.
#[derive(Default)]
pub(super) struct Exterior {
    /// For each wall.
    pub is_open: [bool; 6],
    /// The medium's longest length scale, in radii of the box; at least 1.
    pub scale: f64,
}

impl Exterior {
    pub fn of(problem: &Problem) -> Result<Self> {
        let is_open = open_walls(problem)?;
        if !is_open.contains(&true) {
            return Ok(Self::default());
        }
        // A power of two, so that a small change in the medium keeps the same cells.
        let scale = length_scale(problem, is_open).clamp(1.0, LONGEST_SCALE).log2().round().exp2();
        Ok(Self { is_open, scale })
    }

    /// The widths of the cells beyond an open wall, where the last in the box is `last` wide.
    pub fn widths(&self, grid: &Grid, last: f64) -> Vec<f64> {
        let is_plane = grid.dimensions() == 2 && !grid.is_axisymmetric();
        let reach = self.scale * if is_plane { REACH_IN_A_PLANE } else { REACH_IN_SPACE };
        let typical = grid.spacing()[..grid.dimensions()].iter().copied().fold(0.0, f64::max);
        let (mut widths, mut distance, mut width) = (Vec::new(), 1.0_f64, last);
        while distance < reach {
            widths.push(width);
            distance += width / radius(grid);
            let decayed = distance.min(NEAR * (distance / self.scale).max(1.0));
            let wanted = COARSENING * typical * distance * decayed.sqrt();
            width = wanted.clamp(width, GROWTH * width);
        }
        widths
    }
}

/// The axis itself is no wall, so nothing lies beyond it.
fn open_walls(problem: &Problem) -> Result<[bool; 6]> {
    let mut is_open = problem.walls.each_ref().map(|wall| matches!(wall, Some(Boundary::Open)));
    if problem.grid.is_axisymmetric()
        && std::mem::take(&mut is_open[0])
        && problem.grid.origin()[0] > 0.0
    {
        refuse!(
            "xmin faces the axis, so it cannot be open; start x at 0, or give xmin another condition"
        );
    }
    Ok(is_open)
}

fn radius(grid: &Grid) -> f64 {
    let half_side = grid.domain().iter().map(|side| (side.end - side.start) / 2.0);
    half_side.fold(if grid.is_axisymmetric() { grid.domain()[0].end } else { 0.0 }, f64::max)
}

/// The distance, in radii of the box, beyond which the field has its final form. It is the longest
/// of these, for the medium that continues from the open walls:
///
/// - A layer carries the flow along it for its conductance over the `k` of the space around it.
/// - Behind a barrier, it does so for the root of its conductance times the barrier's resistance.
/// - Anisotropy stretches the field by the root of the ratio of `k`.
/// - A shift damps it over `sqrt(k / c)`, and a Robin wall over `k / H`.
fn length_scale(problem: &Problem, is_open: [bool; 6]) -> f64 {
    let (grid, comm) = (&problem.grid, problem.comm.clone());
    let mesh = Mesh::new(grid.clone(), [false; 3], &Exterior::default(), comm);
    let (open, closed): (Vec<_>, Vec<_>) =
        grid.walls().iter().partition(|&&wall| is_open[wall as usize]);
    let (mut layers, mut least, mut greatest) = (1.0_f64, f64::INFINITY, 0.0_f64);
    for along in &problem.conductivity_along[..grid.dimensions()] {
        let field = along.as_ref().unwrap_or(&problem.conductivity);
        if let Some(k) = OnWalls::read(&mesh, field, &open, None) {
            layers = layers.max(k.mean / k.corner.max(k.least)).max((k.mean / k.least).sqrt());
            (least, greatest) = (least.min(k.mean), greatest.max(k.mean));
        }
    }
    let robin = closed.into_iter().filter_map(|wall: Wall| {
        let Some(Boundary::Robin { transfer, .. }) = &problem.walls[wall as usize] else {
            return None;
        };
        let across = Some(mesh.grid_axis(wall.axis()));
        Some(greatest / OnWalls::read(&mesh, transfer, &[wall], across)?.mean)
    });
    let shift = OnWalls::read(&mesh, &problem.shift, &open, None);
    let damping = robin.chain(shift.map(|c| (greatest / c.mean).sqrt())).fold(0.0, f64::max);
    (layers * (greatest / least).sqrt()).max(damping / radius(grid))
}

/// A field along some walls.
struct OnWalls {
    /// The greatest of its means over each wall. A layer thinner than a cell counts.
    mean: f64,
    /// Its least value that is not zero.
    least: f64,
    /// Its greatest value where walls across all their axes meet. Such cells fill the far space.
    corner: f64,
}

impl OnWalls {
    /// `None` if it is zero there, or has a fault, which the assembly will name. `across` is as in
    /// [`Mesh::reader`].
    fn read(mesh: &Mesh, field: &Field, walls: &[Wall], across: Option<usize>) -> Option<Self> {
        let reader = mesh.comm().agree(mesh.reader("", field, across)).ok()?;
        let (mut mean, mut least, mut corner) = (0.0_f64, f64::INFINITY, 0.0_f64);
        let is_corner = |cell: Cell| {
            let is_on = |wall: &Wall| {
                let axis = mesh.grid_axis(wall.axis());
                cell[axis] == if wall.is_upper() { mesh.lattice().size[axis] - 1 } else { 0 }
            };
            walls.chunk_by(|a, b| a.axis() == b.axis()).all(|ends| ends.iter().any(is_on))
        };
        for &wall in walls {
            let (axis, mut total, mut area) = (mesh.grid_axis(wall.axis()), 0.0, 0.0);
            let lines = (0..mesh.slab.lines()).map(|line| mesh.slab.place(line));
            for cell in lines.flat_map(|place| mesh.cells_on(wall, place)) {
                let value = reader.on_face(cell, axis, wall.is_upper(), 0.0).unwrap_or(0.0);
                total += value * mesh.section(cell, axis);
                area += mesh.section(cell, axis);
                let own = reader.at(cell, mesh.face_centre(cell, axis, wall.is_upper()));
                least = if own > 0.0 { own.min(least) } else { least };
                corner = if is_corner(cell) { own.max(corner) } else { corner };
            }
            let [total, area] = mesh.comm().sums([total, area]);
            mean = mean.max(total / area);
        }
        let Extremes { min, max } = mesh.comm().extremes(Extremes { min: least, max: corner });
        (mean > 0.0).then_some(Self { mean, least: min.min(mean), corner: max })
    }
}

/// The condition where the added cells end, if space is open in all three directions. There `u`
/// falls like `1 / s`, with `s^2` the sum of `r^2 / k` over the axes. Elsewhere those ends are sealed.
pub(super) struct FarField {
    origin: Xyz,
}

impl FarField {
    pub fn of(mesh: &Mesh) -> Option<Self> {
        let ends =
            [Axis::X, Axis::Y, Axis::Z].map(|axis| axis.walls().map(|wall| mesh.is_open(wall)));
        let directions = ends.iter().filter(|ends| ends.contains(&true)).count();
        // A wall that is not open is a mirror, so the field spreads from a point on it.
        let origin = from_fn(|axis| match (mesh.grid.domain().get(axis), ends[axis]) {
            _ if axis == 0 && mesh.grid.is_axisymmetric() => 0.0,
            (Some(range), [true, true]) => range.start.midpoint(range.end),
            (Some(range), [true, false]) => range.end,
            (range, _) => range.map_or(0.0, |range| range.start),
        });
        (directions + usize::from(mesh.grid.is_axisymmetric()) == 3)
            .then(|| Self { origin: mesh.for_grid(origin) })
    }

    /// The Robin coefficient `|r . n| / s^2` on the face of `cell` at the end of `wall`'s cells.
    pub fn transfer(&self, mesh: &Mesh, cell: Cell, wall: Wall, k: Xyz) -> f64 {
        let axis = mesh.grid_axis(wall.axis());
        let at = mesh.face_centre(cell, axis, wall.is_upper());
        let r: Xyz = from_fn(|axis| at[axis] - self.origin[axis]);
        let square: f64 = (0..3).filter(|&a| r[a] != 0.0).map(|a| r[a] * r[a] / k[a]).sum();
        r[axis].abs() / square
    }
}

impl Solution {
    /// Describes a component with a net source by its cells in the box, since those beyond an open
    /// wall are not the user's.
    pub(super) fn within_box(&self, mut error: Error) -> Error {
        let (mesh, components) = (&self.model.mesh, &self.components);
        if let Error::NoSolution(net) = &mut error
            && let Some(own) = components.first_rows.iter().position(|&row| row == net.row)
            && mesh.limits.is_some()
        {
            let rows = components.runs(None).filter(|run| run.1 == own).flat_map(|run| run.0);
            let is_inside = |row: &usize| {
                mesh.in_box_of(mesh.slab.place(row / mesh.nx())).contains(&(row % mesh.nx()))
            };
            let inside = rows.filter(is_inside).map(|row| (mesh.slab.first_cell() + row) as f64);
            let (count, first) =
                inside.fold((0.0, [f64::MAX]), |(n, [first]), row| (n + 1.0, [row.min(first)]));
            let (mut first, [nx, ny, _]) = (first, mesh.lattice().size);
            mesh.comm().combine(&mut first, f64::min);
            let first = first[0] as usize;
            net.size = mesh.comm().sum(count) as usize;
            net.cell = Some(mesh.describe([first % nx, first / nx % ny, first / (nx * ny)]));
        }
        error
    }
}
