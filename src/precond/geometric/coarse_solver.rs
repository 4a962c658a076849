//! The algebraic multigrid that goes on from a level too coarse to tell the medium's features apart.
//!
//! The fine levels hold nearly all the cost and the coarse ones nearly all the difficulty, so each
//! kind of multigrid gets the part that it is good at.

use std::ops::Range;
use std::sync::Arc;

use super::matrix::Matrix;
use crate::Result;
use crate::grid::Slab;
use crate::kernel::blocks::Blocks;
use crate::kernel::vector::update_tile;
use crate::kernel::{Buffer, Real};
use crate::krylov::Preconditioner;
use crate::precond::algebraic::{Settings, prepare};
use crate::precond::{Input, Prepared, Singularity, Structure};
use crate::sparse::analysis::{Coefficients, MatrixStatistics};
use crate::sparse::{Csr, Triplets};

pub(super) struct CoarseSolver {
    pub slab: Slab,
    pub inverse: Arc<dyn Prepared>,
}

impl CoarseSolver {
    /// Whether the cells of `matrix` may have outgrown the islands and solids of a finest level of
    /// `cells`, or the levels above it have had too many odd periodic `seams`.
    pub fn is_due(
        matrix: &Matrix<f64>,
        cells: usize,
        statistics: &MatrixStatistics,
        seams: usize,
    ) -> bool {
        // The closer the features lie, the sooner: after about two, three or four halvings in 2D.
        let shrinkage = match (statistics.jumps + statistics.edges) as f64 / cells as f64 {
            0.045.. => 15,
            0.015.. => 60,
            _ if seams >= 3 => 240,
            _ => return false,
        };
        matrix.shape.lattice().len() * shrinkage <= cells
    }

    pub fn new<T: Real>(matrix: &Matrix<f64>, null: Singularity) -> Result<Self> {
        let csr = to_csr(matrix)?;
        let (coefficients, statistics, _) = Coefficients::of_csr(&csr);
        let is_decoupled = coefficients.decoupled_rows(&statistics);
        let (is_decoupled, structure) = (is_decoupled.as_deref(), &Structure::default());
        let input = Input {
            matrix: &csr,
            coefficients: &coefficients,
            statistics: &statistics,
            is_decoupled,
            structure,
            has_smooth_constants: true,
        };
        let inverse = prepare(
            input,
            Settings {
                null,
                is_f32: size_of::<T>() == 4,
                has_product: false,
                aggressive_levels: 0,
                is_adaptive: false,
                is_symmetric: true,
                is_transposed: false,
            },
        );
        Ok(Self { slab: matrix.shape.slab.clone(), inverse })
    }
}

/// The workspace of a coarse solver.
pub(super) struct CoarseCycle {
    inverse: Box<dyn Preconditioner>,
    b: Buffer<f64>,
    x: Buffer<f64>,
}

impl CoarseCycle {
    pub fn new(coarse_solver: &CoarseSolver) -> Self {
        let [b, x] = [coarse_solver.slab.len(); 2].map(Buffer::zeros);
        Self { inverse: coarse_solver.inverse.clone().instance(), b, x }
    }

    pub fn apply<T: Real>(&mut self, b: &[T], x: &mut [T]) {
        update_tile(&mut self.b, b, |_, b| b.widen());
        self.inverse.apply(&self.b, &mut self.x);
        update_tile(x, &self.x, |_, x| T::narrow(x));
    }
}

pub(super) fn to_csr(matrix: &Matrix<f64>) -> Result<Csr> {
    let (shape, lattice) = (&matrix.shape, matrix.shape.lattice());
    let [nx, ny, nz] = lattice.size;
    // In the order of their columns, so that only rows at a periodic wall need sorting.
    let mut neighbours: Vec<_> = shape.offsets.iter().copied().enumerate().collect();
    neighbours.sort_by_key(|&(_, [x, y, z])| [z, y, x]);
    let of_layers = |layers: Range<usize>, ()| {
        let (mut rows, mut columns, mut values) = (Vec::new(), Vec::new(), Vec::new());
        for (z, &(neighbour, offset)) in
            layers.flat_map(|z| neighbours.iter().map(move |one| (z, one)))
        {
            let arrays: Vec<_> = (0..shape.layout.classes)
                .map(|class| shape.coefficients(matrix.around(z), class, neighbour))
                .collect();
            for (x, y) in (0..ny).flat_map(|y| (0..nx).map(move |x| (x, y))) {
                let slot = shape.layout.slot([x as isize, y as isize]);
                let value = arrays[slot.class].get(slot.at as usize).filter(|&&value| value != 0.0);
                if let (Some(&value), Some(column)) = (value, lattice.cell_at([x, y, z], offset)) {
                    rows.push((x + nx * (y + ny * z)) as u32);
                    columns.push(column as u32);
                    values.push(value);
                }
            }
        }
        (rows, columns, values)
    };
    let parts = Blocks::per_thread(nz, 4 * shape.record_len()).map((), of_layers);
    let batches: Vec<_> =
        parts.iter().map(|(rows, columns, values)| Triplets { rows, columns, values }).collect();
    Csr::from_triplets(lattice.len(), lattice.len(), &batches)
}
