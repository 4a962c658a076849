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
