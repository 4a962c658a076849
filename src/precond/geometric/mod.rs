//! Geometric multigrid for 5- and 7-point matrices, in 2D and 3D and at any size.
//!
//! Coarsening halves the strongly coupled axes, interpolation follows the matrix, coarse matrices
//! are Galerkin products, and the smoother is coloured Gauss-Seidel. Set-up is always in `f64`.

mod cycle;
mod galerkin;
mod interpolation;
mod layout;
mod level;
mod matrix;
mod schedule;
mod stack;
mod tail;
mod terms;
mod window;

use std::sync::Arc;

use self::cycle::Cycle;
use self::interpolation::Interpolation;
use self::level::Level;
use self::matrix::Matrix;
use self::tail::Tail;
use super::{LevelSize, NullSpace, Prepared};
use crate::Result;
use crate::cg::Preconditioner;
use crate::grid::Slab;
use crate::kernel::{Real, normaliser};
use crate::sparse::Stencil;
use crate::sparse::analysis::Survey;

/// A level this small costs less to solve on every process than to exchange halos for.
const GATHERED_CELLS: usize = 20_000;
/// The same for one that a [`Tail`] starts from, which saves most of the steps.
const GATHERED_TAIL: usize = 300_000;

/// On levels this many times smaller than the finest, a second sweep is nearly free. It keeps the
/// V-cycle from losing a little of the smoothest errors on each, which saves a step or two.
const DEEP: usize = 100;

pub(super) struct Hierarchy<T> {
    levels: Vec<Level<T>>,
    tail: Option<Tail>,
    /// What the matrix was multiplied by to bring it into the range of `T`.
    gain: f64,
}

impl<T: Real> Hierarchy<T> {
    pub fn new(stencil: &Stencil, survey: &Survey, null: NullSpace) -> Result<Self> {
        let gain = normaliser(survey.diagonal.max.max(f64::MIN_POSITIVE));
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
                return Ok(Self { levels, tail: None, gain });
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
            let is_tail_due = Tail::is_due(&matrix, stencil.lattice().len(), survey, seams);
            let is_small = matrix.shape.lattice().len()
                <= if is_tail_due { GATHERED_TAIL } else { GATHERED_CELLS };
            if is_small && !matrix.shape.slab.team.is_alone() {
                matrix = matrix.gathered();
            }
            if is_tail_due && matrix.shape.slab.team.is_alone() {
                return Ok(Self { levels, tail: Some(Tail::new::<T>(&matrix, null)?), gain });
            }
        }
    }

    /// The cells of the level below the one at `depth`.
    fn below(&self, depth: usize) -> Option<&Slab> {
        let level = self.levels.get(depth + 1).map(|level| &level.matrix.shape.slab);
        level.or(self.tail.as_ref().map(|tail| &tail.slab))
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
        let tail = self.tail.iter().flat_map(|tail| tail.inverse.levels());
        self.levels.iter().map(size).chain(tail).collect()
    }

    fn precision(&self) -> &'static str {
        T::NAME
    }
}
