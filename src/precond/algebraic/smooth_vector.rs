//! Finds the smooth error where it is not a constant, by relaxing `A v = 0` (Brezina et al.,
//! Adaptive algebraic multigrid, SIAM J. Sci. Comput. 27, 2006).

use std::sync::Arc;

use super::interpolation::{Entry, WIDTH, column, weight};
use super::unknowns::Unknowns;
use crate::kernel::Buffer;
use crate::kernel::vector::{Extremes, tiles};
use crate::precond::Prepared;
use crate::sparse::Rows;

/// The damping of Jacobi's sweeps, in turn. None is over 1, so the vector stays positive.
const DAMPING: [f64; 2] = [1.0, 0.6];

/// The sweeps on the finest level, and on the others, which cost less.
const SWEEPS: [usize; 2] = [6, 12];
/// A ratio of neighbours that is off by more than this spoils a row's interpolation.
const MISFIT: f64 = 1.3;

/// The least factor that one level may apply. Near a fixed boundary, relaxation tends to zero.
const LEAST_FACTOR: f64 = 1e-6;

/// A level's interpolation, and the vector that it was made for.
pub(super) struct Prolongation {
    pub weights: Buffer<[Entry; WIDTH]>,
    pub smooth: Buffer<f64>,
}

/// The first near-null vector if it has one sign. Otherwise `d^-1/2`, which scales as the smooth
/// error does, so that the result does not depend on a scaling.
pub(super) fn start(diagonal: &[f64], unknowns: &Unknowns) -> Buffer<f64> {
    let (given, largest) = (
        |row: usize| unknowns.modes[row * unknowns.width] / unknowns.modes[0],
        Extremes::of(diagonal).max,
    );
    if unknowns.width > 0 && (0..diagonal.len()).all(|row| given(row) > 0.0) {
        return Buffer::from_fn(diagonal.len(), given);
    }
    Buffer::from_fn(diagonal.len(), |row| {
        if diagonal[row] > 0.0 { (largest / diagonal[row]).sqrt() } else { 1.0 }
    })
}

/// The finest level's vector times what all the coarser ones found, and the share of rows whose
/// neighbours that would change much.
pub(super) fn improved(
    levels: &[Prolongation],
    coarsest: Option<&(Arc<dyn Prepared>, Buffer<f64>)>,
) -> Option<(Buffer<f64>, f64)> {
    let (finest, mut coarse, mut misfits) = (levels.first()?, Buffer::default(), 0.0);
    if let Some((factor, diagonal)) = coarsest {
        // One step of inverse iteration.
        coarse = Buffer::zeros(diagonal.len());
        factor.clone().instance().apply(diagonal, &mut coarse);
    }
    for Prolongation { weights, smooth } in levels.iter().rev() {
        let largest = Extremes::of(&coarse).largest_magnitude();
        coarse.iter_mut().for_each(|value| *value = (value.abs() / largest).max(LEAST_FACTOR));
        // A row that interpolates nothing is set by its neighbours, in the next sweeps.
        let (mut fine, least) = (Buffer::zeros(smooth.len()), Extremes::of(&coarse).min.min(1.0));
        misfits = tiles(fine.len()).sum(&mut *fine, |rows, fine| {
            let mut misfits = 0.0;
            for (row, fine) in rows.zip(fine) {
                let sources = weights[row].iter().filter_map(|&entry| {
                    Some((f64::from(weight(entry).abs()), *coarse.get(column(entry))?))
                });
                let (mut total, mut sum, mut range) = (0.0, 0.0, Extremes::NONE);
                for (weight, value) in sources {
                    (total, sum, range) = (total + weight, sum + weight * value, range.with(value));
                }
                *fine = smooth[row] * if total > 0.0 { sum / total } else { least };
                misfits += f64::from(range.max > MISFIT * range.min);
            }
            misfits
        });
        coarse = fine;
    }
    Some((coarse, misfits / finest.smooth.len() as f64))
}

/// Only a row's entries in its own field count. Positive ones are lumped into the diagonal.
pub(super) fn relaxed(
    matrix: Rows,
    fields: &[u8],
    mut vector: Buffer<f64>,
    depth: usize,
) -> Buffer<f64> {
    let mut next = Buffer::zeros(vector.len());
    for damping in
        DAMPING.into_iter().cycle().take(if vector.is_empty() { 0 } else { SWEEPS[depth.min(1)] })
    {
        let old = &*vector;
        matrix.blocks().each(&mut *next, |rows, next| {
            for (row, next) in rows.zip(next) {
                let (mut sum, mut magnitude) = (0.0, 0.0);
                for (column, value) in matrix.stream(row) {
                    let term = if fields.get(row) == fields.get(column) {
                        value * old[column]
                    } else {
                        0.0
                    };
                    (sum, magnitude) = (sum + term, magnitude + term.abs());
                }
                // The negative terms over the positive ones; 1 where the row adds up to zero. A coarse
                // row of an indefinite matrix may have no positive term.
                let ratio = if magnitude > sum.abs() {
                    ((magnitude - sum) / (magnitude + sum)).max(0.25)
                } else {
                    1.0
                };
                *next = old[row] * (1.0 + damping * (ratio - 1.0));
            }
        });
        std::mem::swap(&mut vector, &mut next);
    }
    vector
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::sparse::Csr;

    #[test]
    fn a_row_with_no_positive_entry_keeps_its_value() {
        let values = vec![-1.0, -2.0, -2.0, 2.0];
        let matrix = Csr::new(2, vec![0, 2, 4], vec![0, 1, 0, 1], values).unwrap();
        assert_eq!(*relaxed(matrix.rows(), &[], vec![1.0; 2].into(), 0), [1.0; 2]);
    }
}
