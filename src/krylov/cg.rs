//! Preconditioned conjugate gradients (Saad, Iterative Methods for Sparse Linear Systems,
//! algorithm 9.1).

use std::ops::ControlFlow;

use super::{Failure, Lanczos, Monitor, Precondition, Step, System, Vectors};

/// Adds `A^-1 r / scale` to `x`, from `z = M r` and `rho = r . z`, until `monitor` ends the run.
/// With no `precondition`, `z` is not used.
pub(crate) fn cg<R>(
    system: &dyn System,
    mut precondition: Option<&mut Precondition>,
    (x, scale): (&mut [f64], f64),
    (Vectors { r, z, p, q }, mut rho): (&mut Vectors, f64),
    lanczos: &mut Lanczos,
    monitor: &mut Monitor<R>,
) -> Result<R, Failure> {
    let (comm, has_z, mut beta) = (system.comm(), precondition.is_some(), 0.0);
    loop {
        let p_ap = comm.sum(system.update_direction(if has_z { z } else { r }, beta, p, q));
        let alpha = rho / p_ap;
        if p_ap <= 0.0 && rho > 0.0 {
            return Err(Failure::Indefinite);
        }
        if !(p_ap > 0.0 && alpha > 0.0 && alpha.is_finite()) {
            return Err(Failure::Breakdown);
        }
        lanczos.push(alpha, beta);
        let r_r = comm.sum(system.update_solution([alpha / scale, alpha], p, q, x, r));
        let step = Step { x, r, r_norm: r_r.sqrt(), z: if has_z { z } else { r }, rho, lanczos };
        if let ControlFlow::Break(reason) = monitor(step) {
            return Ok(reason);
        }
        let next_rho = precondition.as_mut().map_or(r_r, |precondition| precondition(r, z));
        (beta, rho) = (next_rho / rho, next_rho);
    }
}
