//! What refinement needs from a system.

use super::equations::Equations;
use super::general::General;
use super::null_space::NullSpace;
use crate::krylov::{Residuals, System};

/// A system and its right-hand side. The defaults are for an operator of which nothing is known.
pub(crate) trait Refinable: Sync {
    fn operator(&self, is_accurate: bool) -> &dyn System;

    /// Writes `scale (b - A x)` from a plain product, and returns its norm in the caller's rows.
    fn plain_residual(&self, x: &mut [f64], scale: f64, r: &mut [f64]) -> f64;

    /// That norm alone.
    fn plain_residual_norm(&self, x: &mut [f64], scale: f64, scratch: &mut [f64]) -> f64 {
        self.plain_residual(x, scale, scratch)
    }

    /// The residual from the form that the iteration multiplies by, which is quicker and checks less.
    fn packed_residual(&self, x: &mut [f64], scale: f64, r: &mut [f64]) -> f64 {
        self.plain_residual(x, scale, r)
    }

    /// Writes `b - A x` as accurately as it can be known. It may solve eliminated rows again.
    fn residual(&self, x: &mut [f64], r: &mut [f64], _scratch: &mut [f64]) {
        self.plain_residual(x, 1.0, r);
    }

    /// Sets the rows that are iterated on to zero.
    fn clear(&self, x: &mut [f64]);

    /// The matrix and its null vectors.
    fn known(&self) -> Option<(&Equations, &NullSpace)> {
        None
    }

    fn equations(&self) -> Option<&Equations> {
        self.known().map(|known| known.0)
    }

    fn general(&self) -> Option<&General> {
        self.equations()?.general.as_ref()
    }

    /// The norm that the caller's rows give `r`, whose own is `norm`.
    fn callers_norm(&self, r: &mut dyn Residuals, norm: f64) -> f64 {
        let scaled = self.equations().filter(|equations| !equations.scales.is_empty());
        scaled.map_or(norm, |equations| equations.residual_norm(r.r()))
    }

    /// Whether each component has a right-hand side.
    fn is_driven(&self) -> &[bool] {
        &[]
    }

    /// What an error in the flows of `x + low` is measured against.
    fn throughput(&self, _x: &[f64], _low: Option<&[f64]>) -> f64 {
        f64::INFINITY
    }
}
