//! What the solver found in a matrix, and what it chose.

use super::{Krylov, Precond, Solver};
use crate::precond::LevelSize;
use crate::sparse::analysis::Support;

/// What a [`Solver`] found and chose.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Summary {
    /// The preconditioner now in use; never [`Precond::Auto`].
    pub precond: Precond,
    /// The Krylov method now in use; never [`Krylov::Auto`].
    pub method: Krylov,
    /// The type that the preconditioner computes in, `f32` or `f64`. The solution and the residual
    /// that judges it are always in `f64`.
    pub precision: &'static str,
    /// Its levels, the finest first, if it is a multigrid.
    pub levels: Vec<LevelSize>,
    /// The form of the matrix in the iteration: `stencil`, `sliced` or `csr`.
    pub storage: &'static str,
    /// The grid that the rows lie on, such as `1000x1000`, if they do.
    pub grid: Option<String>,
    /// Whether the matrix is negative definite or semidefinite.
    pub is_negative: bool,
    /// The rows that are solved directly: fixed values, solids and empty rows.
    pub fixed_rows: usize,
    /// The floating components, on which a constant is a null vector, and the solution's mean is zero.
    pub unanchored_regions: usize,
    /// The total size of the net sources that the last solve took out of those regions.
    pub removed_source: f64,
    /// The time that the last solve spent on what later ones need not do again: measuring the
    /// preconditioner, or setting up another.
    pub late_setup_seconds: f64,
}

impl Summary {
    /// The entries of all the levels over those of the finest.
    pub fn operator_complexity(&self) -> f64 {
        let total: usize = self.levels.iter().map(|level| level.entries).sum();
        self.levels.first().map_or(1.0, |finest| total as f64 / finest.entries.max(1) as f64)
    }
}

impl Solver {
    /// What was found in the matrix, and what was chosen for it.
    pub fn summary(&self) -> Summary {
        let (equations, prepared) = (&self.equations, self.method.prepared.as_ref());
        Summary {
            precond: self.method.kind,
            method: self.krylov(false),
            precision: prepared.map_or("f64", |prepared| prepared.precision()),
            levels: prepared.map(|prepared| prepared.levels()).unwrap_or_default(),
            storage: equations.packed.form(),
            grid: equations.stencil().map(|stencil| stencil.lattice().to_string()),
            is_negative: equations.sign < 0.0,
            fixed_rows: equations.statistics.decoupled_rows,
            unanchored_regions: equations
                .components
                .supports
                .iter()
                .filter(|&&support| support == Support::Floating)
                .count()
                + equations.general.as_ref().map_or(0, |general| general.grounds.len()),
            removed_source: self.elimination.removed,
            late_setup_seconds: self.work.setup_seconds,
        }
    }
}
