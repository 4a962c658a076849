//! Sets the level of each barely anchored region from its balance as a whole.
//!
//! A wrong level leaves next to no residual, and rounding can hide it from a preconditioner. But a
//! region's rows add up to `leak . x = sum(b)`, in which all the couplings have cancelled.

use std::ops::Range;

use super::equations::Equations;
use crate::cg::System;
use crate::kernel::sum;
use crate::kernel::vector::{Extremes, TILE, tiles, update_tile};

/// Adds to `x` the constants that balance `b`, if `rtol` asks for any. Returns whether it did.
pub(super) fn settle(
    equations: &Equations,
    (b, x): (&[f64], &mut [f64]),
    rtol: f64,
    scratch: &mut Vec<f64>,
) -> bool {
    let (regions, count) = (&equations.loose, equations.loose.count());
    if count == 0 {
        return false;
    }
    scratch.resize(4 * count, 0.0);
    let (sources, leaks) = scratch.split_at_mut(2 * count);
    let ((nets, sizes), (outflows, leaks)) =
        (sources.split_at_mut(count), leaks.split_at_mut(count));
    regions.totals(nets, |run| sum(&b[run]));
    regions.totals(sizes, |run| sum_with_leaks(equations, run, b, |_, b| b.abs()));
    regions.totals(outflows, |run| sum_with_leaks(equations, run, x, |leak, x| leak * x));
    regions.totals(leaks, |run| sum_with_leaks(equations, run, x, |leak, _| leak));
    for region in 0..count {
        let [net, size, outflow, leak] = [0, 1, 2, 3].map(|term| scratch[term * count + region]);
        // Sources that cancel but for rounding were meant to, and must not set the level.
        let net = if net.abs() > f64::EPSILON * size { net } else { 0.0 };
        scratch[region] =
            Some((net - outflow) / leak).filter(|shift| shift.is_finite()).unwrap_or(0.0);
    }
    let (shifts, range) = (&scratch[..count], equations.team().extremes(Extremes::of(x)));
    let allowed = rtol * (range.max - range.min) + f64::EPSILON * range.largest_magnitude();
    let is_off = shifts.iter().any(|shift| shift.abs() > 100.0 * allowed);
    if is_off {
        regions.add(x, |region| shifts[region]);
    }
    is_off
}

/// The sum of `term(leak, value)` over a `run` of rows.
fn sum_with_leaks(
    equations: &Equations,
    run: Range<usize>,
    values: &[f64],
    term: impl Fn(f64, f64) -> f64 + Copy + Sync,
) -> f64 {
    tiles(run.len()).sum((), |tile, ()| {
        let (rows, terms) =
            (run.start + tile.start..run.start + tile.end, &mut [0.0; TILE][..tile.len()]);
        equations.write_leak(rows.clone(), terms);
        update_tile(terms, &values[rows], term);
        sum(terms)
    })
}
