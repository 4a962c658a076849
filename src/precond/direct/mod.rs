//! A supernodal Cholesky factor, on `faer`'s order, symbolic analysis and dense kernels.
//!
//! `faer`'s own sparse factor does not promise the same bits on several threads. Here threads
//! share the branches of the elimination tree, and each panel's arithmetic is fixed.
//!
//! | File | Job |
//! | --- | --- |
//! | `ordering` | the approximate minimum degree order, and the cost that it predicts |
//! | `panels` | the factor's pattern, as dense panels, and which of them update which |
//! | `tasks` | the panels that can be worked on side by side |
//! | `numeric`, `solve` | the left-looking factorisation, and the two triangular solves |

mod numeric;
mod ordering;
mod panels;
mod solve;
mod tasks;

use std::sync::Arc;

pub(crate) use self::ordering::Ordering;
use self::panels::Panels;
use self::tasks::Tasks;
use super::{LevelSize, Prepared};
use crate::kernel::{Buffer, ensure_room};
use crate::krylov::Preconditioner;
use crate::{Error, Result};

/// What is added to the unit diagonal, in turn, until the factor exists. A singular matrix needs
/// the first; CG then makes up for it. The last is for an indefinite one, which CG will expose.
const SHIFTS: [f64; 4] = [1e-10, 1e-5, 1.0, 1e10];

fn too_large(cause: impl std::fmt::Debug) -> Error {
    Error::TooLarge(format!(
        "the sparse factor is past the memory or the 32-bit indices at hand ({cause:?})"
    ))
}

/// `S A S + shift I = L L'`, where `S` makes the diagonal 1.
pub(super) struct Factor {
    panels: Panels,
    /// Each panel by columns, with reciprocals on the diagonal.
    values: Buffer<f64>,
    scales: Buffer<f64>,
    solve_tasks: Tasks,
    is_exact: bool,
    entries: usize,
}

impl Factor {
    /// The diagonal entry of each `grounded` row is doubled. That makes a floating component
    /// definite, and changes its solutions only by a constant.
    pub fn new(ordering: &Ordering, grounded: &[usize], least_shift: f64) -> Result<Self> {
        let matrix = &ordering.matrix;
        ensure_room(12.0 * ordering.entries + 200.0 * matrix.nrows() as f64, "the sparse factor")?;
        let panels = Panels::new(ordering)?;
        let scales = Buffer::from_fn(matrix.nrows(), |row| {
            Some(matrix.get(row, row)).filter(|&it| it > 0.0).map_or(0.0, |it| 1.0 / it.sqrt())
        });
        let mut values = Buffer::zeros(panels.all[panels.len()].values);
        let larger = SHIFTS.into_iter().filter(|&shift| shift > least_shift);
        let shift = [least_shift].into_iter().chain(larger).find(|&shift| {
            let mut diagonal = Buffer::from_fn(matrix.nrows(), |_| 1.0 + shift);
            grounded.iter().for_each(|&row| diagonal[row] += 1.0);
            numeric::factor(&panels, (matrix.rows(), &scales, &diagonal), &mut values)
        });
        let Some(shift) = shift else {
            let cause = "the matrix is too far from positive definite to be factored";
            return Err(Error::Invalid(cause.into()));
        };
        let (solve_tasks, is_exact) = (solve::tasks(&panels), shift == 0.0);
        Ok(Self { panels, values, scales, solve_tasks, is_exact, entries: matrix.nnz() })
    }
}

impl Prepared for Factor {
    fn instance(self: Arc<Self>) -> Box<dyn Preconditioner> {
        let mut slots = Buffer::zeros(self.panels.all[self.panels.len()].slots);
        Box::new(move |r: &[f64], z: &mut [f64]| self.solve(r, z, &mut slots))
    }

    fn levels(&self) -> Vec<LevelSize> {
        vec![LevelSize { unknowns: self.scales.len(), entries: self.entries, grid: None }]
    }

    fn is_exact(&self) -> bool {
        self.is_exact
    }
}

#[cfg(test)]
mod tests {
    use nalgebra::{DMatrix, DVector};
    use nalgebra_sparse::CooMatrix;

    use super::*;
    use crate::kernel::simd::at_each_level;
    use crate::solver::Matrix;

    /// Dense blocks between each node and the `reach` before it, with a zero stored on one side.
    fn blocks(sizes: impl Iterator<Item = usize>, reach: &[usize]) -> CooMatrix<f64> {
        let mut random = fastrand::Rng::with_seed(1);
        let ends = sizes.scan(0, |end, size| Some(std::mem::replace(end, *end + size)..*end));
        let nodes: Vec<_> = ends.collect();
        let len = nodes[nodes.len() - 1].end;
        let mut matrix = CooMatrix::new(len, len);
        for (at, node) in nodes.iter().enumerate() {
            let others = reach.iter().filter_map(|&back| at.checked_sub(back)).chain([at]);
            for column in others.flat_map(|other| nodes[other].clone()) {
                for row in node.clone().filter(|&row| row > column) {
                    let value = random.f64() - 0.5;
                    for (own, other) in [(row, column), (column, row)] {
                        matrix.push(own, other, value);
                        matrix.push(own, own, value.abs());
                    }
                }
            }
        }
        (0..len).for_each(|row| matrix.push(row, row, 1e-2));
        matrix.push(0, len - 1, 0.0);
        matrix
    }

    #[test]
    fn one_solve_is_the_dense_solution() {
        let matrices = [
            blocks([1].into_iter(), &[]),
            blocks([1; 50].into_iter(), &[]),
            blocks([1; 300].into_iter(), &[1]),
            blocks([450].into_iter(), &[]),
            blocks((0..343).map(|node| 1 + node % 4), &[1, 7, 49]),
        ];
        for matrix in matrices {
            let b = DVector::from_fn(matrix.nrows(), |row, _| (row as f64).cos());
            let expected = DMatrix::from(&matrix).cholesky().unwrap().solve(&b);
            at_each_level(|| {
                let ordering = Ordering::new(&matrix.to_csr().unwrap()).unwrap();
                let (factor, mut x) = (Factor::new(&ordering, &[], 0.0).unwrap(), b.clone());
                assert!(factor.is_exact);
                Arc::new(factor).instance().apply(b.as_slice(), x.as_mut_slice());
                assert!((x - &expected).amax() < 1e-12 * expected.amax());
            });
        }
    }
}
