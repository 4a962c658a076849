//! Algebraic multigrid, for any matrix with a positive diagonal.
//!
//! Coarse matrices are Galerkin products and the smoother is Gauss-Seidel, so the cycle is
//! positive definite whenever the matrix is symmetric, however far that is from a Laplacian.
//!
//! | File | Job |
//! | --- | --- |
//! | `coupled` | leaves out the decoupled rows |
//! | `unknowns`, `smooth_vector` | the fields of a system, and its smooth errors |
//! | `upwind` | makes a level of an unsymmetric matrix fit to smooth and to coarsen |
//! | `strength`, `coarsening`, `interpolation` | strong connections, the C/F splitting, and `P` |
//! | `sweep` | shares the greedy sweeps of the splitting and the colouring among threads |
//! | `galerkin` | `P'`, `A P` and `P' A P` |
//! | `colouring`, `level` | the smoother's order, and a level's matrices packed in that order |
//! | `setup` | those steps, level after level, down to a factor |
//! | `cycle` | the V-cycle, or the W-cycle of an unsymmetric matrix |
//! | `product` | the finest matrix's product, for CG in `f32` |

mod coarsening;
mod colouring;
mod coupled;
mod cycle;
mod galerkin;
mod interpolation;
mod level;
mod product;
mod setup;
mod smooth_vector;
mod strength;
mod sweep;
mod unknowns;
mod upwind;

use std::mem::take;
use std::sync::Arc;

use bytemuck::Pod;

use self::colouring::PADDING;
use self::coupled::Coupled;
use self::cycle::Cycle;
use self::level::{Level, inverse_diagonal};
use self::product::RowFactors;
use self::setup::Levels;
use self::unknowns::Unknowns;
use super::{Input, LevelSize, Prepared, Singularity};
use crate::kernel::{Buffer, Real, normaliser};
use crate::krylov::Preconditioner;

#[derive(Clone, Copy)]
pub(super) struct Settings {
    pub null: Singularity,
    pub is_f32: bool,
    /// Whether CG may run on the finest level in `f32`.
    pub has_product: bool,
    /// The levels that are always coarsened aggressively, as they hold most of the cost.
    pub aggressive_levels: usize,
    /// Whether the smooth error must be found, not being a constant.
    pub is_adaptive: bool,
    /// If not, the pattern must still be.
    pub is_symmetric: bool,
    /// See [`Structure::is_transposed`](super::Structure::is_transposed).
    pub is_transposed: bool,
}

pub(super) fn prepare(input: Input, settings: Settings) -> Arc<dyn Prepared> {
    match settings.is_f32 {
        true => Arc::new(Hierarchy::<f32>::new(input, settings)),
        false => Arc::new(Hierarchy::<f64>::new(input, settings)),
    }
}

struct Hierarchy<T> {
    levels: Vec<Level<T>>,
    /// The factor and the diagonal of the level below those, unless the smoother serves alone.
    coarsest: Option<(Arc<dyn Prepared>, Buffer<f64>)>,
    /// The caller's row at each position of the finest level, and `gain` over its diagonal entry.
    rows: Buffer<u32>,
    inverse_diagonal: Buffer<T>,
    /// The position of each of the caller's rows, or the one past the last if it has none.
    positions: Buffer<u32>,
    row_factors: Option<RowFactors>,
    gain: f64,
}

impl<T: Real> Hierarchy<T> {
    fn new(input: Input, settings: Settings) -> Self {
        let Input { matrix, statistics, structure, .. } = input;
        let gain = 1.0 / normaliser(statistics.diagonal.max.max(f64::MIN_POSITIVE));
        let is_worthwhile =
            (matrix.nrows() / 5..matrix.nrows()).contains(&statistics.decoupled_rows);
        let coupled = input
            .is_decoupled
            .filter(|_| is_worthwhile)
            .and_then(|mask| Coupled::new(matrix.rows(), mask));
        let (mut diagonal, mut unknowns) =
            (input.coefficients.diagonal(), Unknowns::new(structure, matrix.nrows()));
        if let Some(coupled) = &coupled {
            (diagonal, unknowns) =
                (pick(&diagonal, &coupled.rows, 0.0), unknowns.of_rows(&coupled.rows));
        }
        let matrix = coupled.as_ref().map_or(matrix.rows(), |coupled| coupled.matrix.rows());
        let Levels { mut levels, coarsest, diagonal: upwinded } =
            setup::levels(matrix, &diagonal, &unknowns, settings);
        let diagonal = upwinded.unwrap_or(diagonal);
        let finest = &mut levels[0].colouring;
        let inverse_diagonal = inverse_diagonal(&diagonal, finest, gain);
        let (mut rows, mut positions) = (take(&mut finest.rows), take(&mut finest.positions));
        let scaled = |values: &[f64], rows: &[u32]| {
            let value = |position: usize| values.get(rows[position] as usize).unwrap_or(&0.0);
            Buffer::from_fn(rows.len(), |position| (value(position) / gain) as f32)
        };
        let diagonal = settings.has_product.then(|| scaled(&diagonal, &rows));
        if let Some(coupled) = coupled {
            positions = pick(&positions, &coupled.numbers, rows.len() as u32);
            rows = pick(&coupled.rows, &rows, PADDING);
        }
        let row_factors = diagonal.map(|diagonal| RowFactors {
            diagonal,
            row_sums: scaled(&input.coefficients.row_sums(), &rows),
        });
        Self { levels, coarsest, rows, inverse_diagonal, positions, row_factors, gain }
    }
}

fn pick<T: Pod + Send + Sync>(values: &[T], indices: &[u32], past_the_end: T) -> Buffer<T> {
    Buffer::from_fn(indices.len(), |at| {
        values.get(indices[at] as usize).copied().unwrap_or(past_the_end)
    })
}

impl<T: Real> Prepared for Hierarchy<T> {
    fn instance(self: Arc<Self>) -> Box<dyn Preconditioner> {
        Box::new(Cycle::<T, T>::new(self))
    }

    fn block_instance(self: Arc<Self>) -> Option<Box<dyn Preconditioner>> {
        Some(Box::new(Cycle::<T, [T; super::BLOCK]>::new(self)))
    }

    fn levels(&self) -> Vec<LevelSize> {
        let size = |level: &Level<T>| LevelSize {
            unknowns: level.unknowns,
            entries: level.entries,
            grid: None,
        };
        let last = self.coarsest.iter().flat_map(|(factor, _)| factor.levels());
        self.levels.iter().map(size).chain(last).collect()
    }

    fn precision(&self) -> &'static str {
        T::NAME
    }
}
