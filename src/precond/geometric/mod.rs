//! Geometric multigrid for 5- and 7-point matrices, in 2D and 3D and at any size.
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
//! | `coarse_solver` | the algebraic multigrid that takes over in rough media |
//! | `level`, `schedule` | each stage's terms, and the order of the stages in a pass |
//! | `wavefront` | the few layers that a thread holds at a time, and each stage's arithmetic |
//! | `cycle` | the V-cycle, shared among threads and ranks by layers |

mod coarse_solver;
mod cycle;
mod galerkin;
mod interpolation;
mod layout;
mod level;
mod matrix;
mod planes;
mod schedule;
mod terms;
mod wavefront;

use std::sync::Arc;

use self::coarse_solver::CoarseSolver;
use self::cycle::Cycle;
use self::interpolation::Interpolation;
use self::level::Level;
use self::matrix::Matrix;
use super::{LevelSize, NullSpace, Prepared};
use crate::Result;
use crate::grid::Slab;
use crate::kernel::{Real, normaliser};
use crate::krylov::Preconditioner;
use crate::sparse::Stencil;
use crate::sparse::analysis::MatrixStatistics;

/// A level this small costs less to solve on every process than to exchange halos for.
const GATHERED_CELLS: usize = 20_000;
/// The same for one that a [`CoarseSolver`] starts from, which saves most of the steps.
const GATHERED_COARSE_SOLVER: usize = 300_000;

/// On levels this many times smaller than the finest, a second sweep is nearly free. It keeps the
/// V-cycle from losing a little of the smoothest errors on each, which saves a step or two.
const DEEP: usize = 100;

pub(super) struct Hierarchy<T> {
    levels: Vec<Level<T>>,
    coarse_solver: Option<CoarseSolver>,
    /// What the matrix was multiplied by to bring it into the range of `T`.
    gain: f64,
}

impl<T: Real> Hierarchy<T> {
    pub fn new(stencil: &Stencil, statistics: &MatrixStatistics, null: NullSpace) -> Result<Self> {
        let gain = normaliser(statistics.diagonal.max.max(f64::MIN_POSITIVE));
        let (mut levels, mut matrix) = (Vec::new(), Matrix::finest(stencil, gain));
        loop {
            let halved = matrix.strong_axes();
            // On the finest level a second sweep saves a quarter of the steps, and costs little
            // while the coefficients stay in cache and the coarser levels are few.
            let is_fully_halved = halved == stencil.lattice().size.map(|size| size > 1);
            let is_cheap = levels.is_empty() && stencil.is_compact() && is_fully_halved;
            let is_deep = matrix.shape.lattice().len() * DEEP <= stencil.lattice().len();
            let sweeps = 1 + usize::from(is_cheap || is_deep);
            if halved == [false; 3] {
                levels.push(Level::new(matrix.narrow(), None, sweeps));
                return Ok(Self { levels, coarse_solver: None, gain });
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
            let is_last = CoarseSolver::is_due(&matrix, stencil.lattice().len(), statistics, seams);
            let is_small = matrix.shape.lattice().len()
                <= if is_last { GATHERED_COARSE_SOLVER } else { GATHERED_CELLS };
            if is_small && !matrix.shape.slab.comm.is_alone() {
                matrix = matrix.gathered();
            }
            if is_last && matrix.shape.slab.comm.is_alone() {
                return Ok(Self {
                    levels,
                    coarse_solver: Some(CoarseSolver::new::<T>(&matrix, null)?),
                    gain,
                });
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
