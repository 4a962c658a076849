//! Algebraic multigrid, for any symmetric matrix with a positive diagonal.
//!
//! Coarse matrices are Galerkin products and the smoother is Gauss-Seidel, so the cycle is
//! positive definite whenever the matrix is, however far that is from a Laplacian.
//!
//! | File | Job |
//! | --- | --- |
//! | `coupled` | leaves out the decoupled rows |
//! | `strength`, `coarsening`, `interpolation` | strong connections, the C/F splitting, and `P` |
//! | `galerkin` | `P'`, `A P` and `P' A P` |
//! | `colouring`, `level` | the smoother's order, and a level's matrices packed in that order |
//! | `cycle` | the V-cycle |

mod coarsening;
mod colouring;
mod coupled;
mod cycle;
mod galerkin;
mod interpolation;
mod level;
mod strength;

use std::mem::take;
use std::sync::Arc;

use bytemuck::Pod;

use self::colouring::Colouring;
use self::coupled::Coupled;
use self::cycle::Cycle;
use self::interpolation::{Entry, WIDTH};
use self::level::{Level, Transfer, inverse_diagonal};
use super::envelope::Envelope;
use super::{LevelSize, NullSpace, Prepared};
use crate::kernel::blocks::{WORTH_SHARING, join};
use crate::kernel::{Buffer, Real, normaliser};
use crate::krylov::Preconditioner;
use crate::sparse::analysis::{Coefficients, MatrixStatistics};
use crate::sparse::{Csr, LooseCsr, Rows};

#[derive(Clone, Copy)]
pub(super) struct Settings {
    pub null: NullSpace,
    /// Whether one factored level stands in for the hierarchy.
    pub is_factored: bool,
    pub is_f32: bool,
    /// The levels that hold so much of the cost that they are coarsened aggressively.
    pub aggressive_levels: usize,
}

pub(super) fn prepare(
    matrix: &Csr,
    coefficients: &Coefficients,
    is_decoupled: Option<&[u8]>,
    statistics: &MatrixStatistics,
    settings: Settings,
) -> Arc<dyn Prepared> {
    if settings.is_factored {
        return Arc::new(Envelope::new(matrix.rows(), settings.null));
    }
    let diagonal = coefficients.diagonal();
    match settings.is_f32 {
        true => {
            Arc::new(Hierarchy::<f32>::new(matrix, diagonal, is_decoupled, statistics, settings))
        }
        false => {
            Arc::new(Hierarchy::<f64>::new(matrix, diagonal, is_decoupled, statistics, settings))
        }
    }
}

struct Hierarchy<T> {
    levels: Vec<Level<T>>,
    /// The caller's row at each position of the finest level, and `gain` over its diagonal entry.
    rows: Buffer<u32>,
    inverse_diagonal: Buffer<T>,
    /// The position of each of the caller's rows, or the one past the last if it has none.
    positions: Buffer<u32>,
    gain: f64,
}

/// A coarse level before it is packed.
struct Coarse {
    matrix: LooseCsr,
    diagonal: Buffer<f64>,
}

impl<T: Real> Hierarchy<T> {
    fn new(
        matrix: &Csr,
        mut diagonal: Buffer<f64>,
        is_decoupled: Option<&[u8]>,
        statistics: &MatrixStatistics,
        settings: Settings,
    ) -> Self {
        let gain = 1.0 / normaliser(statistics.diagonal.max.max(f64::MIN_POSITIVE));
        let is_worthwhile =
            (matrix.nrows() / 5..matrix.nrows()).contains(&statistics.decoupled_rows);
        let coupled = is_decoupled
            .filter(|_| is_worthwhile)
            .and_then(|mask| Coupled::new(matrix.rows(), mask));
        if let Some(coupled) = &coupled {
            diagonal = pick(&diagonal, &coupled.rows, 0.0);
        }
        let matrix = coupled.as_ref().map_or(matrix.rows(), |coupled| coupled.matrix.rows());
        let (mut finest, mut coarse) = level(matrix, &diagonal, (0, matrix.nnz), settings);
        let inverse_diagonal = inverse_diagonal(&diagonal, &finest.colouring, gain);
        drop(diagonal);
        let (mut rows, mut positions) =
            (take(&mut finest.colouring.rows), take(&mut finest.colouring.positions));
        if let Some(coupled) = coupled {
            positions = pick(&positions, &coupled.numbers, rows.len() as u32);
            rows = pick(&coupled.rows, &rows, 0);
        }
        let mut levels = vec![finest];
        while let Some(Coarse { matrix, diagonal }) = coarse {
            let packed;
            (packed, coarse) =
                level(matrix.rows(), &diagonal, (levels.len(), levels[0].entries), settings);
            levels.push(packed);
        }
        Self { levels, rows, inverse_diagonal, positions, gain }
    }
}

fn pick<T: Pod + Send + Sync>(values: &[T], indices: &[u32], past_the_end: T) -> Buffer<T> {
    Buffer::from_fn(indices.len(), |at| {
        values.get(indices[at] as usize).copied().unwrap_or(past_the_end)
    })
}

/// Packs one level and makes the next, unless the smoother has to serve alone.
fn level<T: Real>(
    matrix: Rows,
    diagonal: &[f64],
    (depth, finest_entries): (usize, usize),
    Settings { null, aggressive_levels, .. }: Settings,
) -> (Level<T>, Option<Coarse>) {
    let strong = strength::strong_neighbours(matrix, diagonal);
    // Each begins with a serial sweep, which the other's hides.
    let (colouring, chosen) = join(
        matrix.nnz > 4 * WORTH_SHARING,
        || Colouring::new(matrix),
        move || choose_interpolation(strong?.rows(), depth, depth < aggressive_levels),
    );
    let coarsened = chosen.and_then(|(weights, points)| {
        let a_p = galerkin::a_p(matrix, &weights, points.len())?;
        let transposed = galerkin::Transposed::new(&weights, points.len());
        let coarse = galerkin::pt_a_p(&transposed, a_p.rows())?;
        drop(a_p);
        // A graph with no small cuts fills in as it shrinks, and the smoother does well on it
        // anyway. A level of good conductors does so too, but needs the next and is small.
        if coarse.rows().nnz > (2 * matrix.nnz).max(finest_entries / 8) {
            return None;
        }
        let mut coarse_diagonal = strength::diagonal(coarse.rows());
        coarse_diagonal
            .iter_mut()
            .zip(points)
            .for_each(|(entry, row)| *entry = null.guard(*entry, diagonal[row as usize]));
        let transfer =
            Transfer::new(&colouring, &weights, &transposed, [diagonal, &coarse_diagonal]);
        Some((transfer, Coarse { matrix: coarse, diagonal: coarse_diagonal }))
    });
    let (transfer, coarse) = coarsened.unzip();
    (Level::new(matrix, diagonal, colouring, transfer), coarse)
}

/// The interpolation, and the unknown that each coarse one is. `None` where coarsening stalls.
fn choose_interpolation(
    strong: Rows,
    depth: usize,
    aggressive: bool,
) -> Option<(Buffer<[Entry; WIDTH]>, Vec<u32>)> {
    let splitting = coarsening::split(strong, aggressive);
    if splitting.coarse.is_empty() || splitting.coarse.len() * 10 > strong.len() * 8 {
        return None;
    }
    let passes = if depth == 0 { 1 } else { 2 };
    Some((interpolation::interpolation(strong, &splitting, passes), splitting.coarse))
}

impl<T: Real> Prepared for Hierarchy<T> {
    fn instance(self: Arc<Self>) -> Box<dyn Preconditioner> {
        Box::new(Cycle::new(self))
    }

    fn levels(&self) -> Vec<LevelSize> {
        let size = |level: &Level<T>| LevelSize {
            unknowns: level.colouring.len(),
            entries: level.entries,
            grid: None,
        };
        self.levels.iter().map(size).collect()
    }

    fn precision(&self) -> &'static str {
        T::NAME
    }
}
