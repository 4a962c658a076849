//! Systems that CG cannot solve, and the bound on their error.
//!
//! No Ritz value bounds the error of such a system, so its inverse is measured: once for a set-up,
//! by a solve `A w = f`. With `s` the rows' 1-norms, the error is `A^-1 r`, and
//!
//! - if `A` has no positive entry off the diagonal, `f = s` and `w` is positive, then `A^-1` is
//!   too, and the error is at most `max(w) max|r / s|`;
//! - otherwise `f` is `s` times noise. Each `w_i` is then about the length of its row of `A^-1 s`,
//!   which times the length of `r / s` bounds the error.

use std::ops::ControlFlow::{Break, Continue};
use std::ops::Range;

use super::correction::{End, Pause};
use super::equations::{Accurate, Equations};
use super::measure::{PART_OF_DIAGONAL, PART_OF_NOISE, PLAIN_PRODUCT, noise};
use super::refine::IsTooSlow;
use super::spectrum::USEFUL_BOUND;
use super::{Krylov, Sample, Status};
use crate::kernel::vector::{Extremes, TILE, fill, tiles, update_tile};
use crate::kernel::{Buffer, dot};
use crate::krylov::{Basis, Failure, Monitor, Operator, Preconditioner, Step, gmres, minres};
use crate::sparse::analysis::{Ground, MatrixStatistics};

/// Noise understates a lone mode by more than this about once in 40 times, and by ten times as much
/// once in 400.
const SAFETY: f64 = 32.0;

pub(crate) struct General {
    pub is_symmetric: bool,
    /// `least_size / s`, which GMRES also weighs the residual by.
    pub weights: Buffer<f64>,
    pub least_size: f64,
    pub grounds: Vec<Ground>,
}

/// The error is at most `gain` times a norm of the weighted residual.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Bound {
    gain: f64,
    is_max_norm: bool,
}

impl Bound {
    pub const NONE: Self = Self { gain: f64::INFINITY, is_max_norm: true };
}

impl General {
    /// What needs no measuring, where the diagonal dominates (Varah's bound).
    pub fn known_bound(&self, statistics: &MatrixStatistics) -> Option<Bound> {
        let margin = 1.0 - statistics.coupling.max.max(0.0);
        (margin * USEFUL_BOUND >= 1.0)
            .then(|| Bound { gain: 2.0 / margin / self.least_size, is_max_norm: true })
    }

    pub fn error(&self, bound: Bound, r: &[f64]) -> f64 {
        bound.gain * self.weighted_norm(r, bound.is_max_norm)
    }

    fn weighted_norm(&self, r: &[f64], is_max_norm: bool) -> f64 {
        let of_tile = |rows: Range<usize>, ()| {
            let parts = &mut [0.0; TILE][..rows.len()];
            parts.copy_from_slice(&r[rows.clone()]);
            update_tile(parts, &self.weights[rows], |r, weight| r * weight);
            (Extremes::of_tile(parts), dot(parts, parts))
        };
        let (range, squares) =
            tiles(r.len()).reduce((), of_tile, |a, b| (a.0.merge(b.0), a.1 + b.1));
        if is_max_norm && !squares.is_nan() { range.largest_magnitude() } else { squares.sqrt() }
    }

    /// Gives each constant null vector's rows a mean of zero.
    pub fn remove_means(&self, x: &mut [f64]) {
        for Ground { constant_on: rows, .. } in &self.grounds {
            let mean = rows.iter().map(|&row| x[row]).sum::<f64>() / rows.len() as f64;
            rows.iter().for_each(|&row| x[row] -= mean);
        }
    }

    /// Gives [`Bound::NONE`] if the solve fails, as it does on a singular matrix.
    pub(super) fn measure(
        &self,
        (equations, method): (&Equations, Krylov),
        mut inverse: Option<&mut dyn Preconditioner>,
        basis: &mut Basis,
        (limit, is_too_slow): (usize, &IsTooSlow),
    ) -> Result<Bound, End> {
        let is_z_matrix = !self.is_symmetric
            && equations.matrix.as_ref().is_some_and(|it| it.has_no_positive_link());
        let (mut w, mut r) = (Buffer::zeros(equations.len()), Buffer::zeros(equations.len()));
        let attempts: [(&dyn Operator, f64); 2] =
            [(equations, PLAIN_PRODUCT), (&Accurate(equations), PLAIN_PRODUCT * f64::EPSILON)];
        for is_max_norm in [true, false].into_iter().skip(usize::from(!is_z_matrix)) {
            let part = if is_max_norm { PART_OF_DIAGONAL } else { PART_OF_NOISE };
            for (matrix, rounding) in attempts {
                fill(&mut w, 0.0);
                tiles(r.len()).each(&mut *r, |rows, r| {
                    for (row, r) in rows.zip(r) {
                        let size = if is_max_norm { 1.0 } else { noise(row) };
                        let is_decoupled = equations.is_decoupled.as_ref().map_or(0, |it| it[row]);
                        *r = if is_decoupled == 1 { 0.0 } else { size / self.weights[row] };
                    }
                });
                let sample = |r: &[f64]| Sample {
                    seconds: 0.0,
                    relative_residual: self.weighted_norm(r, is_max_norm) / part,
                };
                let mut history = vec![sample(&r)];
                let mut monitor = |step: Step| {
                    history.push(sample(step.residuals.r()));
                    if history[history.len() - 1].relative_residual <= 1.0 {
                        Break(Ok(()))
                    } else if history.len() > limit {
                        Break(Err(End::Cut(Status::MaxIterations)))
                    } else if let Some(left) = is_too_slow(&history, 1.0) {
                        Break(Err(End::Paused(Pause::TooSlow(left))))
                    } else {
                        Continue(())
                    }
                };
                let inverse = inverse.as_mut().map(|inverse| &mut **inverse as _);
                let (matrix, unknown) = ((matrix, &*self.weights), (&mut *w, 1.0));
                let Ok(end) =
                    minimise(method, matrix, inverse, unknown, (&mut r, basis), &mut monitor)
                else {
                    continue;
                };
                end?;
                let range = Extremes::of(&w);
                let largest = range.largest_magnitude();
                if largest * self.least_size * rounding > 1.0 {
                    continue;
                }
                // `A w` is positive, so a `w` that is not shows an inverse of both signs.
                if is_max_norm && range.min < -f64::EPSILON * largest {
                    break;
                }
                let safety = if is_max_norm { 1.0 / (1.0 - part) } else { SAFETY };
                return Ok(Bound { gain: safety * largest, is_max_norm });
            }
        }
        Ok(Bound::NONE)
    }
}

/// Runs MINRES, or else GMRES.
pub(super) fn minimise<R>(
    method: Krylov,
    (matrix, weights): (&dyn Operator, &[f64]),
    inverse: Option<&mut dyn Preconditioner>,
    unknown: (&mut [f64], f64),
    vectors: (&mut [f64], &mut Basis),
    monitor: &mut Monitor<R>,
) -> Result<R, Failure> {
    match method {
        Krylov::Minres => minres(matrix, inverse, unknown, vectors, monitor),
        _ => gmres((matrix, weights), inverse, unknown, vectors, monitor),
    }
}
