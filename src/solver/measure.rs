//! Measures the least eigenvalue of `M A`, by a solve that cannot end until it has found every mode.

use std::ops::ControlFlow::{Break, Continue};
use std::ops::Range;

use super::correction::{End, Pause};
use super::deflation::Deflated;
use super::equations::{Accurate, Equations};
use super::null_space::NullSpace;
use super::refine::IsTooSlow;
use super::workspace::Workspace;
use super::{Sample, Status};
use crate::kernel::vector::{Extremes, TILE, fill, tiles, update_tile};
use crate::kernel::{Buffer, dot, norm, normaliser, sum};
use crate::krylov::{Double, Failure, Lanczos, Operator, Preconditioner, Step, System, cg};
use crate::sparse::analysis::Support;

/// A measurement ends when `A w = d` holds to this part of `d` in every row. A hidden region would
/// keep all of its `d`.
pub(super) const PART_OF_DIAGONAL: f64 = 0.25;
/// The same for the 2-norm, from unit noise. It misses a mode about this often.
pub(super) const PART_OF_NOISE: f64 = 1e-3;
/// Below this Rayleigh quotient over the diagonal, a plain product has under three digits left.
pub(super) const PLAIN_PRODUCT: f64 = 1e3 * f64::EPSILON;
/// Below this one, the rounding of the entries could make the matrix singular.
const SINGULAR: f64 = 4.0 * f64::EPSILON;
/// Links within this ratio cannot explain such a quotient in under 1e8 rows.
const MILD_LINKS: f64 = 1e8;

/// One step of inverse iteration finds the condition number to within about this.
const SAFETY: f64 = 8.0;

pub(super) struct Measurement {
    pub least: f64,
    /// About the condition number of the matrix with a unit diagonal.
    pub condition: f64,
}

/// Measures the least eigenvalue. It overwrites the workspace's vectors.
///
/// Where constants are the smooth errors, the right-hand side is the diagonal. Elsewhere a hidden
/// mode can have any shape, and it is noise.
pub(super) fn measure(
    (equations, null): (&Equations, &NullSpace),
    mut inverse: Option<&mut dyn Preconditioner>,
    work: &mut Workspace,
    (limit, is_too_slow): (usize, &IsTooSlow),
) -> Result<Measurement, End> {
    let may_be_singular = !equations.statistics.is_diagonally_dominant()
        && equations.components.link_ratio <= MILD_LINKS;
    let test = Test {
        equations,
        seed: null.0.len() * equations.len(),
        scale: normaliser(equations.statistics.diagonal.max),
    };
    let (mut w, mut lanczos, mut history) =
        (Buffer::zeros(equations.len()), Lanczos::default(), Vec::new());
    let attempts: [(&dyn System, f64); 2] = [
        (equations, PLAIN_PRODUCT),
        (&Accurate(equations), if may_be_singular { SINGULAR } else { 0.0 }),
    ];
    // Its residual can stand still for about as long as the solve took.
    let patience = work.iterations();
    let mut status = Status::IllConditioned;
    for (system, least_quotient) in attempts {
        fill(&mut w, 0.0);
        lanczos.clear();
        history.clear();
        let inverse = inverse.as_mut().map(|inverse| &mut **inverse as _);
        let mut m = Deflated::new(Some((equations, null)), inverse, &mut work.sums);
        let vectors = &mut work.vectors;
        test.write_rhs(&mut vectors.r);
        history.push(Sample { seconds: 0.0, relative_residual: test.excess(&vectors.r) });
        let rho = m.apply(&mut vectors.r, &mut vectors.z);
        // Ends with whether every mode was found before the matrix looked singular.
        let mut monitor = |step: Step| {
            let excess = test.excess(step.residuals.r());
            history.push(Sample { seconds: 0.0, relative_residual: excess });
            if (excess <= 1.0 || history.len() % 8 == 0)
                && test.quotient_of_solution(step.x) < least_quotient
            {
                Break(Ok(false))
            } else if excess <= 1.0 {
                Break(Ok(true))
            } else if history.len() > limit || !step.r_norm.is_finite() {
                Break(Err(End::Cut(Status::MaxIterations)))
            } else if let Some(left) =
                is_too_slow(&history, 1.0).filter(|_| history.len() > patience)
            {
                Break(Err(End::Paused(Pause::TooSlow(left))))
            } else {
                Continue(())
            }
        };
        let precondition = &mut |r: &mut [f64], z: &mut [f64]| m.apply(r, z);
        let recurrence = &mut Double::new(system, Some(precondition), vectors);
        let end = cg((recurrence, rho), (&mut w, 1.0), &mut lanczos, &mut monitor);
        status = match end {
            Ok(Ok(true)) => {
                // Noise finds the error in the norm of the diagonal, whose rows may be far apart.
                let imbalance = if equations.is_like_a_laplacian() {
                    1.0
                } else {
                    equations.statistics.contrast().sqrt()
                };
                let condition = SAFETY * imbalance / test.quotient_of_solution(&w);
                return Ok(Measurement { least: lanczos.least().unwrap_or(1.0), condition });
            }
            Ok(Err(cause)) => return Err(cause),
            Ok(Ok(false)) => Status::IllConditioned,
            Err(Failure::Breakdown | Failure::Stagnation) => Status::Breakdown,
            Err(Failure::Indefinite) => {
                Accurate(equations).apply(&vectors.p, &mut vectors.q);
                let energy = equations.comm().sum(dot(&vectors.p, &vectors.q));
                if energy < -SINGULAR * test.diagonal_energy(&vectors.p, 1.0) {
                    return Err(End::Cut(Status::Indefinite));
                }
                w.copy_from_slice(&vectors.p);
                Status::IllConditioned
            }
        };
    }
    match status {
        Status::IllConditioned if may_be_singular => {
            work.vectors.z.copy_from_slice(&w);
            Err(End::Paused(Pause::Singular))
        }
        _ => Err(End::Cut(status)),
    }
}

/// The right-hand side of a measurement, for the matrix times `scale`.
struct Test<'a> {
    equations: &'a Equations,
    scale: f64,
    /// Each null vector is found from other noise.
    seed: usize,
}

impl Test<'_> {
    /// Writes the size of the right-hand side on `rows`: `d` or `sqrt(d)`.
    fn write_sizes(&self, rows: Range<usize>, out: &mut [f64]) {
        self.equations.coefficients.write_diagonal(rows.clone(), out);
        let (scale, is_diagonal) = (self.scale, self.equations.is_like_a_laplacian());
        out.iter_mut()
            .for_each(|d| *d = if is_diagonal { scale * *d } else { (scale * *d).sqrt() });
        if let Some(mask) = &self.equations.is_decoupled {
            update_tile(out, &mask[rows], |size, mask| if mask == 1 { 0.0 } else { size });
        }
    }

    fn write_tile(&self, rows: Range<usize>, out: &mut [f64]) {
        self.write_sizes(rows.clone(), out);
        if !self.equations.is_like_a_laplacian() {
            out.iter_mut().zip(rows).for_each(|(size, row)| *size *= noise(self.seed + row));
        }
    }

    /// On a deflated component the first row takes all that the others give, as if it were grounded.
    fn write_rhs(&self, out: &mut [f64]) {
        tiles(out.len()).each(&mut *out, |rows, out| self.write_tile(rows, out));
        let (components, mut totals) = (&self.equations.components, Vec::new());
        components.totals(None, &mut totals, |run| sum(&out[run]));
        for (at, &row) in components.first_rows.iter().enumerate() {
            let own = row
                .checked_sub(self.equations.coefficients.first_row())
                .and_then(|row| out.get_mut(row));
            if let Some(value) = own.filter(|_| components.supports[at] != Support::Firm) {
                *value -= totals[at];
            }
        }
    }

    /// The residual over what ends the measurement.
    fn excess(&self, r: &[f64]) -> f64 {
        let of_tile = |rows: Range<usize>, ()| {
            let parts = &mut [0.0; TILE][..rows.len()];
            self.write_sizes(rows.clone(), parts);
            update_tile(parts, &r[rows], |size, r| if size > 0.0 { r / size } else { 0.0 });
            (Extremes::of_tile(parts), dot(parts, parts))
        };
        let (range, squares) =
            tiles(r.len()).reduce((), of_tile, |a, b| (a.0.merge(b.0), a.1 + b.1));
        match self.equations.is_like_a_laplacian() {
            true => self.equations.comm().extremes(range).largest_magnitude() / PART_OF_DIAGONAL,
            false => squares.sqrt() / PART_OF_NOISE,
        }
    }

    /// `w'A w / w'D w`. CG's iterates have `w'A w = w'f`, for the right-hand side `f`.
    fn quotient_of_solution(&self, w: &[f64]) -> f64 {
        let (comm, unit) = (self.equations.comm(), 1.0 / self.equations.comm().norm(norm(w)));
        let work = tiles(w.len()).sum((), |rows, ()| {
            let f = &mut [0.0; TILE][..rows.len()];
            self.write_tile(rows.clone(), f);
            update_tile(f, &w[rows], move |f, w| (f * w * unit).abs());
            sum(f)
        });
        comm.sum(work) * unit / self.diagonal_energy(w, unit)
    }

    /// `v'D v`, for `v` times `unit`.
    fn diagonal_energy(&self, v: &[f64], unit: f64) -> f64 {
        self.equations.comm().sum(tiles(v.len()).sum((), |rows, ()| {
            let terms = &mut [0.0; TILE][..rows.len()];
            self.equations.coefficients.write_diagonal(rows.clone(), terms);
            update_tile(terms, &v[rows], move |d, v| d * (v * unit) * (v * unit));
            sum(terms)
        }))
    }
}

/// A value of either sign with a size in `1..2`, which depends on `row` alone.
pub(super) fn noise(row: usize) -> f64 {
    let mixed = (row as u64 + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    let mixed = (mixed ^ mixed >> 29).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    f64::from_bits(mixed & 1 << 63 | 1f64.to_bits() | mixed >> 11 & ((1 << 52) - 1))
}
