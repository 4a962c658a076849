//! What each preconditioner is predicted to cost, from counts alone.
//!
//! The unit is about a nanosecond on two cores. Only ratios matter, and no clock or number of
//! threads enters, so the same system always gets the same choice.

use super::Precond;
use super::equations::Equations;
use crate::precond::Ordering;
use crate::sparse::Stencil;

/// A factor's solves for each right-hand side, its checks included.
const DIRECT_STEPS: f64 = 1.2;

/// The units of the unknowns can make a matrix look as hard as any, and multigrid sees through them.
const MOST_AMG_STEPS: f64 = 150.0;

/// An LU factor's entries and set-up, over those of a Cholesky factor of its pattern. It
/// has two triangles, and an order that leaves room for any pivot.
pub(super) const LU_ENTRIES: f64 = 4.0;
const LU_SETUP: f64 = 7.0;

/// The rows that are linked to others, and their entries. Solids and pins cost next to nothing.
pub(super) fn coupled_size(equations: &Equations) -> (f64, f64) {
    let decoupled = equations.statistics.decoupled_rows;
    let rows = (equations.unknowns() - decoupled).max(1) as f64;
    let entries = equations.matrix.as_ref().map(|matrix| matrix.nnz().saturating_sub(decoupled));
    (rows, entries.map_or(6.0 * rows, |entries| entries as f64))
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Cost {
    pub setup: f64,
    pub step: f64,
    pub steps: f64,
}

impl Cost {
    /// Without an `ordering`, a factor's cost is that of a 2D mesh with as many entries.
    pub fn of(equations: &Equations, kind: Precond, ordering: Option<&Ordering>) -> Self {
        let Self { setup, step, steps } = Self::under_cg(equations, kind, ordering);
        let Some(general) = &equations.general else { return Self { setup, step, steps } };
        // The steps include those that measure the inverse.
        match kind {
            Precond::Direct => {
                Self { setup: LU_SETUP * setup, step: LU_ENTRIES * step, steps: 2.0 }
            }
            Precond::Amg if general.is_symmetric => Self { setup, step, steps: 60.0 },
            Precond::Amg => Self { setup: 2.0 * setup, step: 2.5 * step, steps: 25.0 },
            _ if equations.statistics.coupling.max < 1.0 => Self { setup, step: 3.0 * step, steps },
            _ => Self { setup, step, steps: f64::INFINITY },
        }
    }

    fn under_cg(equations: &Equations, kind: Precond, ordering: Option<&Ordering>) -> Self {
        let statistics = &equations.statistics;
        let (rows, entries) = coupled_size(equations);
        let product =
            if equations.stencil().is_some() { 2.0 * rows } else { 0.7 * entries + 2.0 * rows };
        // Positive entries off the diagonal slow every iteration. Where constants are not the
        // smooth errors, the least eigenvalue must be measured too.
        let hardness = (statistics.total_coupling / rows).max(1.0).powf(1.5)
            * if equations.is_like_a_laplacian() { 1.0 } else { 1.7 };
        match kind {
            Precond::Mg => {
                // Coefficients that repeat stay in cache, and need next to no set-up.
                let is_compact = equations.stencil().is_some_and(Stencil::is_compact);
                if is_compact {
                    Self { setup: 4.0 * rows, step: 4.0 * rows, steps: 7.0 }
                } else if equations.stencil().is_none() {
                    Self { setup: 10.0 * entries, step: product + 0.7 * entries, steps: 10.0 }
                } else {
                    Self { setup: 30.0 * rows, step: 6.0 * rows, steps: 10.0 }
                }
            }
            Precond::Fft => Self { setup: 0.0, step: 8.0 * rows, steps: 1.0 },
            Precond::Amg => Self {
                setup: 1e5 + 35.0 * entries + 100.0 * rows,
                step: 3e3 + product + 1.2 * entries + 8.0 * rows,
                steps: (15.0 * hardness).min(MOST_AMG_STEPS),
            },
            Precond::Direct => {
                let guess = 17.0 * (entries / 7.0).powf(1.5);
                let (multiplications, factor) = ordering
                    .map_or((guess, 5.0 * guess.powf(2.0 / 3.0)), |order| {
                        (order.multiplications, order.entries)
                    });
                let to_order = if ordering.is_some() { 0.0 } else { Self::of_ordering(equations) };
                let step = product + 1.1 * factor + 20.0 * rows;
                Self {
                    setup: to_order
                        + 0.07 * multiplications
                        + 10.0 * factor
                        + 10.0 * entries
                        + 2.0 * step,
                    step,
                    steps: DIRECT_STEPS,
                }
            }
            _ => {
                // CG takes `9 sqrt(kappa)` steps. The constant's Rayleigh quotient gives `kappa` if
                // every row is shifted, and the width of a 2D mesh does if few are.
                let is_shifted = 2 * statistics.zero_sum_rows < rows as usize;
                let quotient = (statistics.total_relative_row_sum / rows).max(1.0 / rows);
                let steps = if is_shifted {
                    13.0 / quotient.sqrt()
                } else {
                    4.0 * rows.sqrt() * statistics.contrast().powf(0.1)
                };
                Self { setup: 8.0 * entries, step: product + 2.0 * rows, steps: steps * hardness }
            }
        }
    }

    /// Finding the minimum degree order of the nodes. Each costs more as they outgrow the caches.
    pub fn of_ordering(equations: &Equations) -> f64 {
        let (rows, size) =
            (equations.unknowns() as f64, equations.structure.block_size.max(1) as f64);
        let entries = equations.matrix.as_ref().map_or(6.0 * rows, |matrix| matrix.nnz() as f64);
        (10.0 * entries + 20.0 * rows * (rows / size).cbrt()) / size
    }

    /// The set-up and that many solves.
    pub fn total(self, solves: f64) -> f64 {
        self.setup + solves * self.steps * self.step
    }
}
