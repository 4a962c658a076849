//! From a problem to its linear system.

use std::sync::Arc;

use super::boundary::{BoundaryFaces, Condition, Finder, Forcing};
use super::cut::Bypasses;
use super::medium::Cells;
use super::mesh::Mesh;
use super::open::{Exterior, FarField};
use super::problem::{Region, Role};
use super::rows::RowWriter;
use super::{Boundary, GridSolver, Problem};
use crate::error::refuse;
use crate::grid::{Axis, Wall};
use crate::kernel::blocks::in_pool;
use crate::kernel::{Buffer, ensure_room};
use crate::solver::Equations;
use crate::sparse::stencil::NewLine;
use crate::sparse::{Csr, Stencil};
use crate::{Error, Options, Result, Storage, Unsupported};

/// A problem's linear system.
pub struct Assembly {
    pub(super) model: Arc<Model>,
    pub(super) matrix: Option<Csr>,
    pub(super) rhs: Buffer<f64>,
    /// For each boundary face, its cell's source. In `rhs`, a wall's value times a great conductance
    /// can round that away.
    pub(super) loads: Buffer<f64>,
    pub(super) forcing: Forcing,
    pub(super) options: Options,
}

/// The discrete problem, less its source.
pub(super) struct Model {
    pub mesh: Mesh,
    pub cells: Cells,
    pub boundary: BoundaryFaces,
    pub stencil: Arc<Stencil>,
    /// The rows that the point sources go to, in order, with their amounts.
    pub points: Vec<(usize, f64)>,
    pub bypasses: Bypasses,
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
        let size = std::array::from_fn(|axis| problem.grid.cells().get(axis).copied().unwrap_or(1));
        problem.comm.check_layers(size[problem.grid.dimensions() - 1])?;
        problem.comm.agree(check_size(problem, size, stores_csr))?;
        let (periodic, exterior) = (periodic_axes(problem)?, Exterior::of(problem)?);
        let mesh = Mesh::new(problem.grid.clone(), periodic, &exterior, problem.comm.clone());
        if mesh.limits.is_some() {
            problem.comm.agree(check_size(
                problem,
                mesh.for_grid(mesh.lattice().size),
                stores_csr,
            ))?;
        }
        in_pool(4 * mesh.slab.len(), || {
            let (model, forcing) = Model::new(mesh, problem)?;
            let mut assembly = Self::without_source(Arc::new(model), forcing, problem.options);
            assembly.write_rhs(&problem.source)?;
            assembly.matrix = stores_csr.then(|| assembly.model.stencil.to_csr()).transpose()?;
            Ok(assembly)
        })
    }

    /// With a right-hand side of zeros, and no CSR matrix.
    pub(super) fn without_source(model: Arc<Model>, forcing: Forcing, options: Options) -> Self {
        let [rhs, loads] = [model.mesh.slab.len(), forcing.given.len()].map(Buffer::zeros);
        Self { model, matrix: None, rhs, loads, forcing, options }
    }

    /// The matrix. A fixed or solid cell has an identity row, and the cells beyond an open wall
    /// have rows too. Under [`Storage::MatrixFree`] it is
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

    /// The number of rows in the matrix: the cells of the box, and those beyond its open walls.
    pub fn unknowns(&self) -> usize {
        self.model.mesh.lattice().len()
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
    if grid.is_axisymmetric() && ends[0].1[0] {
        refuse!("x is the radius of an axisymmetric grid, and cannot be periodic");
    }
    Ok(ends.map(|(_, [lower, _])| lower))
}

/// `size` is the number of cells along x, y and z.
fn check_size(problem: &Problem, size: [usize; 3], stores_csr: bool) -> Result<()> {
    let grid = &problem.grid;
    let shape: Vec<usize> = size[..grid.dimensions()].iter().rev().copied().collect();
    let comm = &problem.comm;
    let own = comm.bounds().map(|bounds| bounds[comm.rank() + 1] - bounds[comm.rank()]);
    let layers = own.unwrap_or(shape[0].div_ceil(comm.ranks()));
    let cells = (layers * shape[1..].iter().product::<usize>()) as f64;
    let width = 2.0 * grid.dimensions() as f64 + 1.0;
    let fields =
        problem.conductivity_along.iter().flatten().chain([&problem.conductivity, &problem.shift]);
    let varying = fields.filter(|field| field.constant().is_none()).count() as f64
        + problem.regions.len().min(1) as f64
        + f64::from(
            size[..grid.dimensions()] != *grid.cells()
                || grid.axes().iter().any(|&axis| grid.is_graded(axis)),
        );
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

fn condition_of<'a>(mesh: &'a Mesh, region: &'a Region) -> Result<Option<Condition<'a>>> {
    let name = &region.name;
    if matches!(region.condition, Boundary::Periodic | Boundary::Open) {
        refuse!("{name} is periodic or open, which only a wall can be");
    }
    if matches!(region.role, Role::Floating(flow) if !flow.is_finite()) {
        refuse!("the flow of {name} must be finite");
    }
    Condition::new(mesh, &region.condition, None, |what| format!("the {what} of {name}"))
}

impl Model {
    fn new(mesh: Mesh, problem: &Problem) -> Result<(Self, Forcing)> {
        let regions = problem.regions.iter().map(|region| condition_of(&mesh, region));
        let regions = mesh.comm().agree(regions.collect::<Result<Vec<_>>>())?;
        let mut cells = Cells::read(&mesh, problem, &regions)?;
        let finder = Finder {
            mesh: &mesh,
            cells: &cells,
            regions: &regions,
            far_field: FarField::of(&mesh),
        };
        let (boundary, mut forcing) = mesh.comm().agree(finder.find(problem))?;
        drop(regions);
        let bypasses = Bypasses::new(&mesh, &mut cells, &boundary);
        forcing.bypassed = vec![0.0; bypasses.all.len()];
        let points = cells.place_points(&mesh, &problem.points)?;

        let rows = RowWriter { mesh: &mesh, cells: &cells, boundary: &boundary };
        let stencil = Stencil::build(
            mesh.slab.with_merged_faces(),
            |line| rows.duplicate_of(line),
            || |line, out: NewLine| rows.write(line, out),
        );
        Ok((Self { mesh, cells, boundary, stencil: Arc::new(stencil), points, bypasses }, forcing))
    }

    /// Each region's name and role.
    pub fn regions(&self) -> &[(String, Role)] {
        &self.cells.cuts.scene.roles
    }
}
