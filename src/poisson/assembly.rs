//! The discretisation: each row is a cell's balance of flows, in 2D and 3D alike.

use std::sync::Arc;

use super::boundary::BoundaryFaces;
use super::medium::{Cells, Conductivity, FREE, harmonic_mean};
use super::mesh::Mesh;
use super::{Boundary, Field, GridSolver, Problem};
use crate::error::refuse;
use crate::grid::{Axis, Place, Wall};
use crate::kernel::blocks::{Ragged, Wide, in_pool};
use crate::kernel::simd::vectorised;
use crate::kernel::vector::update_tile;
use crate::kernel::{Buffer, ensure_room, sum, sum_of_magnitudes};
use crate::solver::Equations;
use crate::sparse::stencil::NewLine;
use crate::sparse::{Csr, Stencil};
use crate::{Error, Options, Result, Storage, Unsupported};

/// A problem's linear system.
pub struct Assembly {
    pub(super) model: Arc<Model>,
    pub(super) matrix: Option<Csr>,
    pub(super) rhs: Buffer<f64>,
    /// For each boundary face, its cell's source and given inflows. In `rhs`, a wall's value times a great
    /// conductance can round them away.
    pub(super) loads: Buffer<f64>,
    /// The source's integral over the free cells.
    pub(super) source: f64,
    /// The integral of its magnitude.
    pub(super) source_size: f64,
    pub(super) options: Options,
}

/// The discrete problem, less its source.
pub(super) struct Model {
    pub mesh: Mesh,
    pub cells: Cells,
    pub boundary: BoundaryFaces,
    pub stencil: Arc<Stencil>,
    /// Each region's name, and whether it is a pin.
    pub regions: Vec<(String, bool)>,
}

impl Assembly {
    pub(super) fn new(problem: &Problem) -> Result<Self> {
        problem.grid.check()?;
        problem.options.tolerance.check()?;
        let stores_csr = problem.options.storage != Storage::MatrixFree && problem.comm.is_alone();
        if problem.options.storage == Storage::Csr && !stores_csr {
            let reason = "does not run on several ranks";
            return Err(Unsupported::Storage { name: "csr", reason }.into());
        }
        problem.comm.agree(check_size(problem, stores_csr))?;
        let mesh = Mesh::new(problem.grid.clone(), periodic_axes(problem)?, problem.comm.clone());
        in_pool(4 * mesh.slab.len(), || {
            let mut rhs = Buffer::zeros(mesh.slab.len());
            let model = Model::new(mesh, problem)?;
            let mut loads = Buffer::zeros(model.boundary.count());
            let (source, source_size) = model.write_rhs(&problem.source, &mut rhs, &mut loads)?;
            let matrix = stores_csr.then(|| model.stencil.to_csr()).transpose()?;
            Ok(Self {
                model: Arc::new(model),
                matrix,
                rhs,
                loads,
                source,
                source_size,
                options: problem.options,
            })
        })
    }

    /// The matrix. A fixed or solid cell has an identity row. Under [`Storage::MatrixFree`] it is
    /// built on each call.
    pub fn matrix(&self) -> Result<Csr> {
        if !self.model.mesh.comm().is_alone() {
            refuse!("no rank holds the whole matrix; export it from one process");
        }
        self.matrix.clone().map_or_else(|| self.model.stencil.to_csr(), Ok)
    }

    /// The right-hand side, with x fastest.
    pub fn rhs(&self) -> &[f64] {
        &self.rhs
    }

    /// The number of entries in the matrix.
    pub fn nonzeros(&self) -> usize {
        let count = || {
            self.model
                .mesh
                .comm()
                .sum(self.model.stencil.entries_by_line().iter().sum::<usize>() as f64)
                as usize
        };
        self.matrix.as_ref().map_or_else(count, Csr::nnz)
    }

    /// Analyses the system and sets up its preconditioner.
    pub fn set_up(self) -> Result<GridSolver> {
        in_pool(4 * self.rhs.len(), || GridSolver::new(self))
    }

    pub(super) fn equations(&self) -> Equations {
        Equations::of_grid(self.model.stencil.clone(), self.matrix.clone())
    }
}

fn periodic_axes(problem: &Problem) -> Result<[bool; 3]> {
    let grid = &problem.grid;
    if grid.dimensions() == 2
        && (problem.walls[4..].iter().any(Option::is_some)
            || problem.conductivity_along[2].is_some())
    {
        refuse!(
            "the {grid} grid is 2D, so it has no z walls and no kz; give it a third size, or leave them out"
        );
    }
    let is_periodic = |wall: Wall| matches!(problem.walls[wall as usize], Some(Boundary::Periodic));
    let ends = [Axis::X, Axis::Y, Axis::Z].map(|axis| (axis, axis.walls().map(is_periodic)));
    if let Some((axis, _)) = ends.iter().find(|(_, [lower, upper])| lower != upper) {
        refuse!(
            "only one of {axis}min and {axis}max is periodic; they are joined, so write {axis}=periodic"
        );
    }
    Ok(ends.map(|(_, [lower, _])| lower))
}

fn check_size(problem: &Problem, stores_csr: bool) -> Result<()> {
    let (grid, shape) = (&problem.grid, problem.grid.shape());
    let cells =
        (shape[0].div_ceil(problem.comm.ranks()) * shape[1..].iter().product::<usize>()) as f64;
    let width = 2.0 * grid.dimensions() as f64 + 1.0;
    let fields =
        problem.conductivity_along.iter().flatten().chain([&problem.conductivity, &problem.shift]);
    let varying = fields.filter(|field| field.constant().is_none()).count() as f64
        + problem.regions.len().min(1) as f64;
    let csr = if stores_csr { 12.0 * width + 4.0 } else { 0.0 };
    // The multigrid works in some 20 layers of its own, and each line has its own few words.
    let by_layer = 800.0 / (shape[0] as f64).max(4.0) + 150.0 / grid.cells()[0] as f64;
    let bytes = 52.0 + csr + by_layer + if varying > 0.0 { 8.0 * (varying + 7.0) } else { 0.0 };
    let advice = if stores_csr { " (matrix-free storage needs about half)" } else { "" };
    ensure_room(cells * bytes, format_args!("the {grid} grid{advice}"))?;
    if cells * if stores_csr { width } else { 1.0 } > Csr::LIMIT as f64 {
        return Err(Error::TooLarge(format!(
            "the {grid} grid is past the limit of {} entries with CSR storage, or as many cells with matrix-free storage, \
             in one process",
            Csr::LIMIT
        )));
    }
    Ok(())
}

impl Model {
    fn new(mesh: Mesh, problem: &Problem) -> Result<Self> {
        let (k, comm) = (Conductivity::read(&mesh, problem)?, mesh.comm());
        let values = problem.regions.iter().map(|region| {
            mesh.reader(format!("the value of {}", region.name), &region.value, None)
        });
        let values = comm.agree(values.collect::<Result<Vec<_>>>())?;
        let cells = Cells::read(&mesh, problem, &k, &values)?;
        let boundary = comm.agree(BoundaryFaces::find(&mesh, problem, &k, &cells, &values))?;
        drop(values);

        let rows = RowWriter { mesh: &mesh, k: &k, cells: &cells, boundary: &boundary };
        let mut slab = mesh.slab.clone();
        // Two cells that touch twice touch once with twice the conductance.
        slab.lattice.periodic =
            [0, 1, 2].map(|axis| slab.lattice.periodic[axis] && slab.lattice.size[axis] > 2);
        let stencil = Stencil::build(
            slab,
            |line| rows.duplicate_of(line),
            || |line, out: NewLine| rows.write(line, out),
        );
        let regions =
            problem.regions.iter().map(|region| (region.name.clone(), region.is_pin)).collect();
        Ok(Self { mesh, cells, boundary, stencil: Arc::new(stencil), regions })
    }

    /// Writes the right-hand side and the loads, and returns the integrals of the source and of its
    /// magnitude over the free cells.
    pub fn write_rhs(
        &self,
        source: &Field,
        rhs: &mut [f64],
        loads: &mut [f64],
    ) -> Result<(f64, f64)> {
        let (mesh, volume) = (&self.mesh, self.mesh.grid.cell_volume());
        let source = mesh.comm().agree(mesh.reader("the source", source, None))?;
        let write_line = |line: usize, rhs: &mut [f64], loads: &mut [f64]| {
            let place = mesh.slab.place(line);
            let labels = self.cells.labels.values().map(|labels| &labels[mesh.rows(line)]);
            source.line(place, rhs);
            labels.into_iter().for_each(|labels| {
                update_tile(rhs, labels, |f, label| if label == FREE { f } else { 0.0 })
            });
            let (total, size) = (sum(rhs), sum_of_magnitudes(rhs));
            if !size.is_finite() {
                source.check([0, place.y, place.z], rhs, f64::MIN)?;
            }
            update_tile(rhs, self.cells.held.line(mesh, place), move |f, held| volume * f + held);
            let outer_faces = self.boundary.of_line(line);
            outer_faces.iter().for_each(|face| rhs[face.x as usize] += face.inflow);
            outer_faces.iter().zip(loads).for_each(|(face, load)| *load = rhs[face.x as usize]);
            outer_faces
                .iter()
                .for_each(|face| rhs[face.x as usize] += face.conductance * face.value);
            Ok([volume * total, volume * size])
        };
        fn add(a: Result<[f64; 2]>, b: Result<[f64; 2]>) -> Result<[f64; 2]> {
            let (a, b) = (a?, b?);
            Ok([a[0] + b[0], a[1] + b[1]])
        }
        let total = mesh.lines().reduce(
            (Wide(rhs, mesh.nx()), Ragged(loads, &self.boundary.starts)),
            |lines, (Wide(rhs, nx), Ragged(loads, starts))| {
                let parts = lines.zip(rhs.chunks_mut(nx)).zip(starts);
                parts
                    .map(|((line, rhs), start)| {
                        write_line(line, rhs, &mut loads[(start - starts[0]) as usize..])
                    })
                    .fold(Ok([0.0; 2]), add)
            },
            add,
        );
        Ok(mesh.comm().sums(mesh.comm().agree(total)?).into())
    }
}

struct RowWriter<'a> {
    mesh: &'a Mesh,
    k: &'a Conductivity,
    cells: &'a Cells,
    boundary: &'a BoundaryFaces,
}

impl RowWriter<'_> {
    fn write(&self, line: usize, NewLine { row_sum, upper }: NewLine) {
        let (mesh, place) = (self.mesh, self.mesh.slab.place(line));
        let (labels, volume) = (self.cells.labels.line(mesh, place), mesh.grid.cell_volume());
        for ((row_sum, &label), &shift) in
            row_sum.iter_mut().zip(labels).zip(self.cells.shift.line(mesh, place))
        {
            *row_sum = if label == FREE { volume * shift } else { 1.0 };
        }
        self.boundary
            .of_line(line)
            .iter()
            .for_each(|face| row_sum[face.x as usize] += face.conductance);

        for (axis, faces) in
            upper.into_iter().enumerate().filter(|&(axis, _)| mesh.lattice().size[axis] > 1)
        {
            let side = |place, from: usize| {
                (
                    &self.k.along(axis).line(mesh, place)[from..],
                    &self.cells.labels.line(mesh, place)[from..],
                )
            };
            let (size, is_periodic) = (mesh.lattice().size[axis], mesh.lattice().periodic[axis]);
            let unit =
                mesh.unit_conductance(axis) * if is_periodic && size == 2 { 2.0 } else { 1.0 };
            if axis == 0 {
                write_faces(unit, side(place, 0), side(place, 1), faces);
                if is_periodic && size > 2 {
                    write_faces(
                        unit,
                        side(place, size - 1),
                        side(place, 0),
                        &mut faces[size - 1..],
                    );
                }
            } else if let Some(next) = self.next(place, axis) {
                write_faces(unit, side(place, 0), side(next, 0), faces);
            }
        }
    }

    /// The line across the upper faces along `axis`, if they are stored.
    fn next(&self, place: Place, axis: usize) -> Option<Place> {
        let (size, position) = (self.mesh.lattice().size[axis], [0, place.y, place.z][axis]);
        self.mesh.beside(place, axis, 1).filter(|_| position + 1 < size || size > 2)
    }

    /// A line just before this one, in y or in z, whose rows come from the same inputs.
    fn duplicate_of(&self, line: usize) -> Option<usize> {
        let mesh = self.mesh;
        let links =
            |line| self.boundary.of_line(line).iter().map(|face| (face.x, face.conductance));
        let same_cells = |places| {
            self.k.lines_match(mesh, places) && self.cells.labels.lines_match(mesh, places)
        };
        [1, mesh.lattice().size[1]].into_iter().filter_map(|back| line.checked_sub(back)).find(
            |&earlier| {
                let places = [earlier, line].map(|line| mesh.slab.place(line));
                let same_next = |axis| match places.map(|place| self.next(place, axis)) {
                    [Some(a), Some(b)] => same_cells([a, b]),
                    [a, b] => a.is_none() && b.is_none(),
                };
                same_cells(places)
                    && self.cells.shift.lines_match(mesh, places)
                    && same_next(1)
                    && same_next(2)
                    && links(earlier).eq(links(line))
            },
        )
    }
}

/// The conductances between free cells, from each side's conductivities and labels.
fn write_faces(unit: f64, near: (&[f64], &[u16]), far: (&[f64], &[u16]), faces: &mut [f64]) {
    vectorised(
        #[inline(always)]
        move || {
            let (k, labels) = (near.0.iter().zip(far.0), near.1.iter().zip(far.1));
            for (face, ((&near, &far), (near_label, far_label))) in
                faces.iter_mut().zip(k.zip(labels))
            {
                *face = if near_label | far_label == FREE {
                    unit * harmonic_mean(near, far)
                } else {
                    0.0
                };
            }
        },
    );
}
