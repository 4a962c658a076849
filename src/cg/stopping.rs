//! When a solve is done: the residual, the estimated error, and the floor that rounding sets.

use std::ops::Range;

use super::System;
use crate::Result;
use crate::error::refuse;
use crate::kernel::vector::{Extremes, TILE, tiles, update_tile};
use crate::kernel::{norm, sum};

/// When to stop.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Tolerance {
    /// Converged when `|r| <= rtol |b|` and the estimated error is within `100 rtol` of the
    /// solution's spread. The default is 1e-8.
    pub rtol: f64,
    /// Also converged when `|r| <= atol`. The default is 0.
    pub atol: f64,
    /// The most steps to take. The default is ten for each unknown.
    pub max_iterations: Option<usize>,
    #[doc(hidden)]
    pub non_exhaustive: crate::solver::NonExhaustive,
}

impl Default for Tolerance {
    fn default() -> Self {
        Self {
            rtol: 1e-8,
            atol: 0.0,
            max_iterations: None,
            non_exhaustive: crate::solver::NonExhaustive(()),
        }
    }
}

impl Tolerance {
    /// Refuses a tolerance that is negative or not finite.
    pub fn check(&self) -> Result<()> {
        for (name, value) in [("rtol", self.rtol), ("atol", self.atol)] {
            if !(0.0..f64::INFINITY).contains(&value) {
                refuse!("{name} must be zero or a positive number, but is {value}");
            }
        }
        Ok(())
    }
}

/// How far the preconditioned residual `z` can be trusted as the error.
#[derive(Clone, Copy)]
pub(crate) enum ErrorCheck {
    /// The residual alone decides: the preconditioner is exact, or nothing is known about it.
    None,
    /// `z` is taken for the error. A small residual is all that a general matrix is promised.
    Plain,
    /// The error is `z` times the condition estimate, kept within `amplification`. Before the
    /// first step there is no estimate, and the lower bound times `unseen` serves.
    Amplified { amplification: [f64; 2], unseen: f64, flows: bool },
}

/// What one solve aims for.
#[derive(Clone, Copy)]
pub(crate) struct Goal {
    pub rtol: f64,
    pub atol: f64,
    pub max_iterations: usize,
    /// The norm of `b` that residuals are measured against.
    pub reference: f64,
    pub check: ErrorCheck,
    /// Whether the preconditioner is the matrix's inverse, but for rounding.
    pub is_exact: bool,
    /// Whether null vectors are taken out at every step. Rounding puts them into `r`, and once
    /// they are most of it CG diverges. A run turns this on by itself as it nears that depth.
    pub deflates: bool,
    /// Whether the caller checks and refines a result at the floor, so that a stall need not be
    /// shown to be one.
    pub is_refined: bool,
}

/// The vectors that a test looks at. `z` and `r` are `scale` times their true size.
#[derive(Clone, Copy)]
pub(super) struct State<'a> {
    pub b: &'a [f64],
    pub x: &'a [f64],
    pub r: &'a [f64],
    /// `None` stands for `r` over the diagonal.
    pub z: Option<&'a [f64]>,
    pub scale: f64,
}

/// The estimated error, over what the tolerance `rtol` allows. At most 1 passes.
pub(super) fn error_ratio(
    system: &impl System,
    state: State,
    check: ErrorCheck,
    rtol: f64,
    condition: Option<f64>,
) -> f64 {
    let (amplification, flows) = match check {
        ErrorCheck::None => return 0.0,
        ErrorCheck::Plain => (1.0, false),
        ErrorCheck::Amplified { amplification: [least, most], unseen, flows } => {
            (condition.unwrap_or(least * unseen).min(most).max(least), flows)
        }
    };
    let (z, x, sums) = tiles(state.x.len()).reduce(
        (),
        |rows, ()| {
            let (mut scaled, mut free) = ([0.0; TILE], [0.0; TILE]);
            let (b, mut x) = (&state.b[rows.clone()], &state.x[rows.clone()]);
            let z = state.z.map(|z| &z[rows.clone()]).unwrap_or_else(|| {
                let scaled = &mut scaled[..rows.len()];
                system.write_diagonal(rows.clone(), scaled);
                update_tile(scaled, &state.r[rows.clone()], over_diagonal);
                scaled
            });
            let sums = if flows { flow_sums(system, rows.clone(), b, x, z) } else { [0.0; 3] };
            if let Some(lone) = system.lone_diagonal() {
                let free = &mut free[..rows.len()];
                free.copy_from_slice(x);
                update_tile(free, &lone[rows], |x, lone| if lone.is_nan() { x } else { f64::NAN });
                x = free;
            }
            (Extremes::of_tile(z), Extremes::of_tile(x), sums)
        },
        |a, b| (a.0.merge(b.0), a.1.merge(b.1), [0, 1, 2].map(|at| a.2[at] + b.2[at])),
    );
    let team = system.team();
    let (z, x, [flow_error, flow, leak]) = (team.extremes(z), team.extremes(x), team.sums(sums));
    let ratio = |error: f64, spread: f64, size: f64| {
        if error == 0.0 {
            0.0
        } else {
            error * amplification
                / state.scale
                / (100.0 * rtol * spread + 32.0 * f64::EPSILON * size)
        }
    };
    ratio(z.largest_magnitude(), (x.max - x.min).max(0.0), x.largest_magnitude())
        .max(ratio(flow_error, flow, leak))
}

/// Beside a good conductor, an error too small to see in the field can swamp the flow through a
/// wall. These are the sums of that error, of the flows, and of the terms that they cancel from.
fn flow_sums(
    system: &impl System,
    rows: Range<usize>,
    b: &[f64],
    x: &[f64],
    z: &[f64],
) -> [f64; 3] {
    let (mut error, mut flow) = ([0.0; TILE], [0.0; TILE]);
    let (error, flow) = (&mut error[..rows.len()], &mut flow[..rows.len()]);
    system.write_leak(rows, error);
    flow.copy_from_slice(error);
    update_tile(error, z, |leak, z| (leak * z).abs());
    update_tile(flow, x, |leak, x| leak * x);
    let error_sum = sum(error);
    update_tile(error, flow, |_, leak| leak.abs());
    update_tile(flow, b, |leak, b| (b - leak).abs());
    [error_sum, sum(flow), sum(error)]
}

#[inline(always)]
fn over_diagonal(diagonal: f64, value: f64) -> f64 {
    if diagonal == 0.0 { 0.0 } else { value / diagonal }
}

/// Whether `|r / d| <= 100 eps |(|A| |x| + |b|) / d|`, which rounding alone can leave.
///
/// `A` times `x` with scrambled signs stands in for `|A| |x|`. It is never larger, is of the same
/// size in a sparse matrix, and needs nothing but the operator.
pub(super) fn is_at_floor(
    system: &impl System,
    state: State,
    [first, second]: [&mut [f64]; 2],
) -> bool {
    tiles(first.len()).each(&mut *first, |rows, scrambled| {
        for (out, row) in scrambled.iter_mut().zip(rows) {
            let flips = (row as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15).count_ones() % 2 == 1;
            *out = if flips { -state.x[row] } else { state.x[row] };
        }
    });
    system.apply(first, second);
    tiles(first.len()).each((&mut *first, &mut *second), |rows, (residual, bound)| {
        system.write_diagonal(rows.clone(), residual);
        update_tile(bound, &state.b[rows.clone()], |product, b| product.abs() + b.abs());
        update_tile(bound, residual, |bound, diagonal| over_diagonal(diagonal, bound));
        update_tile(residual, &state.r[rows], over_diagonal);
    });
    let team = system.team();
    team.norm(norm(first)) / state.scale <= 100.0 * f64::EPSILON * team.norm(norm(second))
}
