//! Geometric multigrid for matrices of 5 to 27 points on a lattice, in 2D and 3D and at any size.
//!
//! Coarsening halves the strongly coupled axes, interpolation follows the matrix, coarse matrices
//! are Galerkin products, and the smoother is coloured Gauss-Seidel. Set-up is always in `f64`.
//!
//! | File | Job |
//! | --- | --- |
//! | `layout` | where a layer's cells lie in memory: one padded array for each parity of x and y |
//! | `terms` | the one kernel, a sum of products of such arrays |
//! | `planes` | coefficients by layer, with repeated layers stored once |
//! | `matrix`, `interpolation`, `galerkin` | the set-up: `A`, `P` and `P' A P` of each level |
//! | `given` | the lattice and the finest level of a 9- or 27-point CSR matrix |
//! | `grading`, `semicoarsening` | the levels that make a graded grid uniform, which come first |
//! | `transposed` | reorders the axes of a thin grid |
//! | `coarse_solver` | the algebraic multigrid that takes over in rough media |
//! | `level`, `schedule` | each stage's terms, and the order of the stages in a pass |
//! | `wavefront` | the few layers that a thread holds at a time, and each stage's arithmetic |
//! | `cycle`, `order` | the V-cycle, shared among threads and ranks by layers, and its vectors |
//! | `product` | the finest matrix's product, for CG in `f32` |

mod coarse_solver;
mod cycle;
mod galerkin;
mod given;
mod grading;
mod interpolation;
mod layout;
mod level;
mod matrix;
mod order;
mod planes;
mod product;
mod schedule;
mod semicoarsening;
mod terms;
mod transposed;
mod wavefront;

use std::sync::Arc;

use self::coarse_solver::CoarseSolver;
use self::cycle::Cycle;
pub(crate) use self::given::{lattice_of, uniform_lattice_of};
pub(crate) use self::grading::is_graded;
use self::grading::{GRADED, Grading, NEARLY_UNIFORM};
use self::interpolation::Interpolation;
use self::layout::ALL_CELLS;
use self::level::Level;
use self::matrix::Matrix;
use self::planes::Planes;
use self::semicoarsening::Semicoarsening;
use self::transposed::Transposed;
use super::{LevelSize, Prepared, Singularity, suits_f32};
use crate::Result;
use crate::grid::{Lattice, Slab};
use crate::kernel::{Real, ensure_room, normaliser};
use crate::krylov::Preconditioner;
use crate::sparse::analysis::MatrixStatistics;
use crate::sparse::{Csr, Stencil};

/// A level this small costs less to solve on every process than to exchange halos for.
const GATHERED_CELLS: usize = 20_000;
/// The same for one that a [`CoarseSolver`] starts from, which saves most of the steps.
const GATHERED_COARSE_SOLVER: usize = 300_000;

/// On levels this many times smaller than the finest, a second sweep is nearly free. It keeps the
/// V-cycle from losing a little of the smoothest errors on each, which saves a step or two.
const DEEP: usize = 100;

/// A graded level's time goes to memory traffic, and a second sweep saves a quarter of the steps.
const GRADED_SWEEPS: usize = 2;

/// The finest level.
#[derive(Clone, Copy)]
pub(crate) enum Finest<'a> {
    Stencil(&'a Stencil),
    /// See [`lattice_of`].
    Csr(&'a Csr, Lattice),
}

pub(crate) fn geometric(
    finest: Finest,
    statistics: &MatrixStatistics,
    is_singular: bool,
) -> Result<Arc<dyn Prepared>> {
    let null = Singularity::of(statistics, is_singular);
    let prepare = |finest: Finest| -> Result<Arc<dyn Prepared>> {
        Ok(match suits_f32(statistics, is_singular) {
            true => Arc::new(Hierarchy::<f32>::new(finest, statistics, null)?),
            false => Arc::new(Hierarchy::<f64>::new(finest, statistics, null)?),
        })
    };
    if let Finest::Stencil(stencil) = finest
        && let Some(order) = Transposed::better_order(&stencil.slab)
    {
        let inner = prepare(Finest::Stencil(&stencil.transposed(order)))?;
        return Ok(Arc::new(Transposed { lattice: *stencil.lattice(), order, inner }));
    }
    prepare(finest)
}

struct Hierarchy<T> {
    levels: Vec<Level<T>>,
    coarse_solver: Option<CoarseSolver>,
    /// Those of the finest level, if CG can run on it in `f32`.
    row_sums: Option<Planes<f32>>,
    /// What the matrix was multiplied by to bring it into the range of `T`.
    gain: f64,
}

impl<T: Real> Hierarchy<T> {
    fn new(finest: Finest, statistics: &MatrixStatistics, mut null: Singularity) -> Result<Self> {
        let gain = normaliser(statistics.diagonal.max.max(f64::MIN_POSITIVE));
        let mut hierarchy = Self { levels: Vec::new(), coarse_solver: None, row_sums: None, gain };
        let matrix = match finest {
            Finest::Csr(matrix, lattice) => Matrix::of_csr(matrix, lattice, gain),
            Finest::Stencil(stencil) => {
                let mut coarse = None;
                while let Some(next) =
                    hierarchy.add_graded_level(coarse.as_ref().unwrap_or(stencil))?
                {
                    coarse = Some(next);
                }
                // Links that keep to 5 or 7 points can cut a winding pore off from what holds it.
                if coarse.is_some() && !statistics.is_open_box {
                    null = Singularity::Known;
                }
                Matrix::of_stencil(coarse.as_ref().unwrap_or(stencil), gain)
            }
        };
        hierarchy = hierarchy.with_uniform_levels(matrix, statistics, null)?;
        if let Finest::Stencil(stencil) = finest {
            hierarchy.row_sums = product::row_sums(&hierarchy.levels[0].matrix, stencil, gain);
        }
        Ok(hierarchy)
    }

    /// If `stencil` is graded, makes it a level and returns the next, in which its thinnest cells
    /// have been merged.
    fn add_graded_level(&mut self, stencil: &Stencil) -> Result<Option<Stencil>> {
        let (slab, spread) =
            (&stencil.slab, if self.levels.is_empty() { GRADED } else { NEARLY_UNIFORM });
        let Some(grading) = Grading::of_stencil(stencil, spread) else { return Ok(None) };
        slab.comm.agree(ensure_room(160.0 * slab.len() as f64, "geometric multigrid"))?;
        let (mut semicoarsenings, mut coarse) = (Vec::new(), None);
        // Along x the transfers are not vectorised, so that axis comes when the fewest cells are left.
        for (axis, is_fine) in grading.fine_planes(slab).iter().enumerate().rev() {
            if is_fine.contains(&true) {
                let (step, next) =
                    Semicoarsening::new(coarse.as_ref().unwrap_or(stencil), axis, is_fine);
                semicoarsenings.push(step);
                coarse = Some(next);
            }
        }
        let Some(coarse) = coarse else { return Ok(None) };
        let matrix = Matrix::of_stencil(stencil, self.gain);
        let identity = Interpolation::new(&matrix, ALL_CELLS).narrow(&matrix.shape);
        self.levels.push(Level {
            semicoarsenings,
            ..Level::new(matrix.narrow(), Some(identity), GRADED_SWEEPS)
        });
        let is_gathered = coarse.lattice().len() <= GATHERED_CELLS && !slab.comm.is_alone();
        Ok(Some(if is_gathered { coarse.gathered() } else { coarse }))
    }

    /// Halves the strong axes of `matrix`, level after level.
    fn with_uniform_levels(
        mut self,
        mut matrix: Matrix<f64>,
        statistics: &MatrixStatistics,
        null: Singularity,
    ) -> Result<Self> {
        let levels = &mut self.levels;
        let finest = *levels.first().map_or(&matrix.shape, |level| &level.matrix.shape).lattice();
        loop {
            let halved = matrix.strong_axes();
            // On the finest level a second sweep saves a quarter of the steps, and costs little
            // while the coefficients stay in cache and the coarser levels are few.
            let is_fully_halved = halved == finest.size.map(|size| size > 1);
            let is_cheap = levels.is_empty() && matrix.shape.is_compact && is_fully_halved;
            let is_deep = matrix.shape.lattice().len() * DEEP <= finest.len();
            let sweeps = 1 + usize::from(is_cheap || is_deep);
            if halved == [false; 3] {
                levels.push(Level::new(matrix.narrow(), None, sweeps));
                return Ok(self);
            }
            let interpolation = Interpolation::new(&matrix, halved);
            let coarse = galerkin::coarse_matrix(&matrix, &interpolation, null);
            let interpolation = interpolation.narrow(&matrix.shape);
            levels.push(Level::new(
                std::mem::replace(&mut matrix, coarse).narrow(),
                Some(interpolation),
                sweeps,
            ));
            let seams = levels.iter().filter(|level| !level.is_proper).count();
            let is_last = CoarseSolver::is_due(&matrix, finest.len(), statistics, seams);
            let is_small = matrix.shape.lattice().len()
                <= if is_last { GATHERED_COARSE_SOLVER } else { GATHERED_CELLS };
            if is_small && !matrix.shape.slab.comm.is_alone() {
                matrix = matrix.gathered();
            }
            if is_last && matrix.shape.slab.comm.is_alone() {
                self.coarse_solver = Some(CoarseSolver::new::<T>(&matrix, null)?);
                return Ok(self);
            }
        }
    }

    /// The cells of the level below the one at `depth`.
    fn below(&self, depth: usize) -> Option<&Slab> {
        let level = self.levels.get(depth + 1).map(|level| &level.matrix.shape.slab);
        level.or(self.coarse_solver.as_ref().map(|coarse_solver| &coarse_solver.slab))
    }
}

impl<T: Real> Prepared for Hierarchy<T> {
    fn instance(self: Arc<Self>) -> Box<dyn Preconditioner> {
        Box::new(Cycle::new(self))
    }

    fn levels(&self) -> Vec<LevelSize> {
        let size = |level: &Level<T>| {
            let (lattice, width) = (level.matrix.shape.lattice(), level.matrix.shape.offsets.len());
            LevelSize {
                unknowns: lattice.len(),
                entries: lattice.len() * width,
                grid: Some(lattice.to_string()),
            }
        };
        let coarse_solver =
            self.coarse_solver.iter().flat_map(|coarse_solver| coarse_solver.inverse.levels());
        self.levels.iter().map(size).chain(coarse_solver).collect()
    }

    fn precision(&self) -> &'static str {
        T::NAME
    }
}
