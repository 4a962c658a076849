//! What a solve's own steps cannot show of the error.
//!
//! A preconditioner can be blind to a mode, such as the level of a region that hangs on by weak
//! links. If `b` hardly excites that mode, neither `z` nor the Ritz values show it. Its error is
//! then bounded from the residual and the weakest link. Where that bound is too poor to be worth
//! meeting, the least eigenvalue of `M A` is [measured](super::measure), once for a set-up.

use super::Precond;
use super::accuracy::Gain;
use super::equations::Equations;
use super::general::Bound;
use super::refinable::Refinable;
use crate::krylov::{Lanczos, Residuals};

/// A measurement takes as many steps as about three more digits in a solve. A bound that asks for
/// more than this does not pay.
pub(super) const USEFUL_BOUND: f64 = 1e3;
/// What is known of the least eigenvalue of `M A`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Least {
    Unknown,
    Bounded(f64),
    Measured(f64),
    /// The matrix has more null vectors than are worth finding, so the residual alone decides.
    Singular,
    /// What stands in for it where CG does not apply.
    Inverse(Bound),
}

impl Least {
    pub fn bound(equations: &Equations, kind: Precond) -> Self {
        let statistics = &equations.statistics;
        if let Some(general) = &equations.general {
            return general.known_bound(statistics).map_or(Self::Unknown, Self::Inverse);
        }
        // Gershgorin's bound holds for Jacobi, and for all that smooths at least as well.
        match (kind, 1.0 - statistics.coupling.max.max(0.0)) {
            (Precond::Fft, _) => Self::Bounded(1.0),
            (Precond::Direct, _) => Self::Unknown,
            (_, bound) if bound * USEFUL_BOUND < 1.0 => Self::Unknown,
            (Precond::None, bound) => Self::Bounded(bound * statistics.diagonal.min),
            (_, bound) => Self::Bounded(bound),
        }
    }

    /// For a matrix whose energies have changed by up to this `factor`.
    pub fn after(self, factor: f64) -> Self {
        match self {
            Self::Bounded(least) => Self::Bounded(least / factor),
            Self::Measured(least) => Self::Measured(least / factor),
            Self::Unknown | Self::Singular => self,
            Self::Inverse(_) => Self::Unknown,
        }
    }

    /// How the error follows from `z` and `r`, given a solve's own steps and the [`resistance`].
    pub fn gain(
        self,
        (system, r): (&dyn Refinable, &mut dyn Residuals),
        lanczos: &Lanczos,
        resistance: f64,
    ) -> Gain<'static> {
        if let Some(general) = system.general() {
            let bound = if let Self::Inverse(bound) = self { bound } else { Bound::NONE };
            return Gain { bound: general.error(bound, r.r()), ..Gain::NONE };
        }
        let (ritz, gain) = (lanczos.least(), |least: f64| Gain { of_z: 1.0 / least, ..Gain::NONE });
        match self {
            Self::Bounded(least) | Self::Measured(least) => gain(least.min(ritz.unwrap_or(least))),
            Self::Unknown => Gain { of_r: resistance, ..gain(ritz.unwrap_or(1.0)) },
            Self::Singular | Self::Inverse(_) => Gain::NONE,
        }
    }
}

/// The most error that a mode hidden from `kind` can have, for a residual of unit 2-norm; infinite
/// if no bound is known.
///
/// Such a mode is nearly constant on some set `S` of rows, and its error is `sum of r over S`
/// divided by the conductance of the cut around `S`. The sum is at most `sqrt(|S|)`. In a mesh the
/// cut has at least `2 sqrt(|S|)` links, unless it crosses a thin domain; through a mask or a weak
/// bridge it may have one.
pub(super) fn resistance(equations: &Equations, kind: Precond) -> f64 {
    let (statistics, components) = (&equations.statistics, &equations.components);
    let root = (equations.unknowns() as f64).sqrt();
    let longest = equations
        .stencil()
        .map(|stencil| stencil.lattice().size.into_iter().fold(0, usize::max) as f64);
    let slenderness = longest.map_or(1.0, |longest| (longest / root).max(1.0));
    let over_link = match kind {
        _ if !equations.is_like_a_laplacian() => f64::INFINITY,
        // Algebraic coarsening follows the links, so no mask hides anything from it.
        Precond::Amg if !components.has_weak_bridge => slenderness / 2.0,
        Precond::Mg if statistics.is_open_box => slenderness / 2.0,
        Precond::Mg | Precond::Amg => root,
        // With no coarse levels the smooth modes are hidden too.
        _ if statistics.is_open_box => {
            let to_ground = components.weakest_link / statistics.row_sum;
            root * (slenderness.powi(2) + if to_ground.is_finite() { to_ground } else { 0.0 })
        }
        _ => f64::INFINITY,
    };
    over_link / components.weakest_link
}

/// A bound on `max(A^-1 d)`, by which the rounding of a plain product can grow in the solution. It
/// is known only for a box in one piece.
pub(super) fn condition_bound(equations: &Equations) -> f64 {
    let (statistics, links) = (&equations.statistics, equations.components.link_ratio);
    let Some(stencil) =
        equations.stencil().filter(|_| statistics.is_open_box && statistics.decoupled_rows == 0)
    else {
        return f64::INFINITY;
    };
    let (longest, rows) =
        (stencil.lattice().size.into_iter().fold(0, usize::max), equations.unknowns());
    let to_ground = statistics.diagonal.max * rows as f64 / statistics.row_sum;
    links * (longest as f64).powi(2) + if statistics.row_sum > 0.0 { to_ground } else { 0.0 }
}
