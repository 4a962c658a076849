//! Restarted GMRES, in the form that updates `x` and `r` at each step and lets the preconditioner
//! vary (Jiránek and Rozložník, Adaptive version of Simpler GMRES). While the residual falls, it
//! is the generalised conjugate residual method.

use std::ops::{ControlFlow, Range};

use super::{Basis, Failure, Lanczos, Monitor, Operator, Preconditioner, Step, precondition};
use crate::kernel::blocks::Blocks;
use crate::kernel::dot;
use crate::kernel::vector::{TILE, add_scaled_pair, tiles, update, update_tile};

/// The most steps between restarts, and the fewest. Between them the basis takes 2 GiB.
const LONGEST: usize = 60;
const SHORTEST: usize = 15;
/// A cycle that has cut `|r|^2` by this within so many steps ends there. The preconditioner is then
/// doing the work, and a longer basis would cost passes over memory and save no step.
const QUICK: (f64, usize) = (1e-6, 8);
/// After a step that leaves more than this of `|r|^2`, the next direction comes from the last `q`.
/// The residual would give the same one again.
const SLOW: f64 = 0.8;
/// A whole cycle that leaves this much of `|r|^2` would be followed by others like it.
const STAGNANT: f64 = 0.98;
/// Gram-Schmidt is repeated if it leaves less than the first part of `|q|^2`. With the second, all
/// that is left is rounding.
const CANCELLED: f64 = 1e-4;
const DEPENDENT: f64 = 1e-30;

/// The steps between restarts, each of which keeps two vectors of that `len`.
pub(crate) fn restart_length(len: usize) -> usize {
    ((1 << 27) / len.max(1)).clamp(SHORTEST, LONGEST)
}

/// Adds `A^-1 r / scale` to `x`, until `monitor` ends the run. It minimises the norm of `r` times
/// the `weights`, which are 1 if there are none.
pub(crate) fn gmres<R>(
    (matrix, weights): (&dyn Operator, &[f64]),
    mut inverse: Option<&mut dyn Preconditioner>,
    (x, scale): (&mut [f64], f64),
    (r, basis): (&mut [f64], &mut Basis),
    monitor: &mut Monitor<R>,
) -> Result<R, Failure> {
    let (len, lanczos, mut q_q) = (r.len(), &Lanczos::default(), [0.0_f64; LONGEST]);
    let weighted = |rows: Range<usize>, v: &[f64], out: &mut [f64]| {
        out.copy_from_slice(v);
        update_tile(out, weights.get(rows).unwrap_or_default(), |v, weight| v * weight * weight);
    };
    loop {
        let first = tiles(len).sum((), |rows, ()| {
            let scratch = &mut [0.0; TILE][..rows.len()];
            weighted(rows.clone(), &r[rows.clone()], scratch);
            dot(&r[rows], scratch)
        });
        let (mut r_r, mut is_slow) = (first, false);
        for k in 0..restart_length(len) {
            // Each direction `z` is kept with `q = A z`, and the `q` are orthogonal.
            let (pairs, _) = basis.first(2 * k + 2, len).as_chunks_mut::<2>();
            let ([z, q], earlier) = pairs.split_last_mut().expect("there are k + 1");
            let (z, q, earlier) = (&mut **z, &mut **q, &*earlier);
            if is_slow {
                let unit = (r_r / q_q[k - 1]).sqrt();
                update(q, &earlier[k - 1][1], move |_, last| unit * last);
            }
            precondition(&mut inverse, if is_slow { q } else { r }, z);
            matrix.apply(z, q);
            let (blocks, mut whole) = (Blocks::new(len, TILE, 2 + 2 * k), None);
            let mut sums = [0.0; 2];
            for _ in 0..2 {
                let products = |rows: Range<usize>, ()| {
                    let (scratch, mut h) = (&mut [0.0; TILE][..rows.len()], [0.0; LONGEST]);
                    weighted(rows.clone(), &q[rows.clone()], scratch);
                    let all = earlier.iter().map(|pair| &*pair[1]).chain([&*q]);
                    h.iter_mut().zip(all).for_each(|(h, q)| *h = dot(&q[rows.clone()], scratch));
                    h
                };
                let h = blocks.reduce((), products, added);
                let subtract = |rows: Range<usize>, (z, q): (&mut [f64], &mut [f64])| {
                    for (j, [z_j, q_j]) in earlier.iter().enumerate() {
                        let part = -h[j] / q_q[j];
                        add_scaled_pair(
                            (z, part, &z_j[rows.clone()]),
                            (q, part, &q_j[rows.clone()]),
                        );
                    }
                    let scratch = &mut [0.0; TILE][..rows.len()];
                    weighted(rows.clone(), q, scratch);
                    [dot(q, scratch), dot(&r[rows], scratch)]
                };
                sums = blocks.reduce((&mut *z, &mut *q), subtract, added);
                if sums[0] > CANCELLED * *whole.get_or_insert(h[k]) {
                    break;
                }
            }
            let alpha = sums[1] / sums[0];
            if !(sums[0] > DEPENDENT * whole.unwrap_or(0.0) && alpha.is_finite()) {
                if k == 0 {
                    return Err(Failure::Breakdown);
                }
                break;
            }
            let advance = |rows: Range<usize>, (x, r): (&mut [f64], &mut [f64])| {
                let (z, q) = (&z[rows.clone()], &q[rows.clone()]);
                let plain = add_scaled_pair((x, alpha / scale, z), (r, -alpha, q));
                let scratch = &mut [0.0; TILE][..rows.len()];
                weighted(rows, r, scratch);
                [plain, dot(r, scratch)]
            };
            let [rho, next] = tiles(len).reduce((&mut *x, &mut *r), advance, added);
            (q_q[k], is_slow, r_r) = (sums[0], next > SLOW * r_r, next);
            if let ControlFlow::Break(reason) =
                monitor(Step { x, residuals: &mut &r[..], r_norm: rho.sqrt(), rho, lanczos })
            {
                return Ok(reason);
            }
            if r_r < QUICK.0 * first && k < QUICK.1 {
                break;
            }
        }
        if r_r >= STAGNANT * first {
            return Err(Failure::Stagnation);
        }
    }
}

fn added<const N: usize>(a: [f64; N], b: [f64; N]) -> [f64; N] {
    std::array::from_fn(|at| a[at] + b[at])
}
