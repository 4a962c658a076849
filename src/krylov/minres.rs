//! Preconditioned MINRES (Paige and Saunders, Solution of sparse indefinite systems of linear
//! equations, SIAM J. Numer. Anal. 12, 1975), for a positive definite preconditioner.

use std::mem::swap;
use std::ops::ControlFlow;

use super::{Basis, Failure, Lanczos, Monitor, Operator, Preconditioner, Step, precondition};
use crate::kernel::dot;
use crate::kernel::vector::{fill, tiles, update, update_tile};

/// With `|A r|` under this part of `|A| |r|`, the residual is all but a null vector.
const LEAST_SQUARES: f64 = 1e-10;

/// Adds `A^-1 r / scale` to `x`, until `monitor` ends the run.
pub(crate) fn minres<R>(
    matrix: &dyn Operator,
    mut inverse: Option<&mut dyn Preconditioner>,
    (x, scale): (&mut [f64], f64),
    (r, basis): (&mut [f64], &mut Basis),
    monitor: &mut Monitor<R>,
) -> Result<R, Failure> {
    // The Lanczos vectors `v` and `z = M v` are `beta` times too long. The `w` are the directions.
    let [v_old, v, z, q, w_old, w] = basis.first(6, r.len()) else { unreachable!() };
    [&mut *v_old, w_old, w].into_iter().for_each(|vector| fill(vector, 0.0));
    update(v, r, |_, r| r);
    precondition(&mut inverse, v, z);
    let (mut beta, lanczos) = (dot(v, z).sqrt(), &Lanczos::default());
    let (mut beta_old, mut eta, mut largest) = (beta, beta, 0.0_f64);
    let [mut c_old, mut s_old, mut c, mut s] = [1.0, 0.0, 1.0, 0.0];
    loop {
        matrix.apply(z, q);
        let alpha = dot(z, q) / beta / beta;
        tiles(r.len()).each(&mut **v_old, |rows, next| {
            update_tile(next, &q[rows.clone()], move |old, q| q / beta - beta / beta_old * old);
            update_tile(next, &v[rows], move |next, v| next - alpha / beta * v);
        });
        swap(v_old, v);
        precondition(&mut inverse, v, q);
        let beta_next = dot(v, q).sqrt();

        // The last two rotations act on the tridiagonal's new column, and a third clears its foot.
        let (epsilon, delta) = (s_old * beta, s * alpha + c_old * c * beta);
        let pivot = c * alpha - c_old * s * beta;
        let gamma = pivot.hypot(beta_next);
        if !(gamma > 0.0 && gamma.is_finite()) {
            return Err(Failure::Breakdown);
        }
        largest = largest.max(alpha.hypot(beta_next));
        if pivot.hypot(c * beta_next) <= LEAST_SQUARES * largest {
            return Err(Failure::Stagnation);
        }
        (c_old, s_old, c, s) = (c, s, pivot / gamma, beta_next / gamma);
        let (along_w, along_v) = (c * eta / scale, -c * eta / gamma);
        let rho = tiles(r.len()).sum((&mut **w_old, (&mut *x, &mut *r)), |rows, (next, (x, r))| {
            update_tile(next, &z[rows.clone()], move |old, z| z / beta - epsilon * old);
            update_tile(next, &w[rows.clone()], move |next, w| (next - delta * w) / gamma);
            update_tile(x, next, move |x, w| x + along_w * w);
            update_tile(r, &v[rows], move |r, v| s * s * r + along_v * v);
            dot(r, r)
        });
        swap(w_old, w);
        swap(z, q);
        (beta_old, beta, eta) = (beta, beta_next, -s * eta);
        if let ControlFlow::Break(reason) =
            monitor(Step { x, residuals: &mut &r[..], r_norm: rho.sqrt(), rho, lanczos })
        {
            return Ok(reason);
        }
    }
}
