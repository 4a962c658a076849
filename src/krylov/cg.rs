//! Preconditioned conjugate gradients (Saad, Iterative Methods for Sparse Linear Systems,
//! algorithm 9.1).

use std::ops::ControlFlow;

use super::{Failure, Lanczos, Monitor, Precondition, Residuals, Step, System, Vectors};

/// CG's vectors, in whatever form they are kept, and the passes over them. Sums are global.
pub(crate) trait Recurrence: Residuals {
    /// `p = z + beta p`. Returns `p . A p`.
    fn update_direction(&mut self, beta: f64) -> f64;

    /// `x += steps[0] p` and `r -= steps[1] A p`. Returns `r . r`.
    fn update_solution(&mut self, steps: [f64; 2], x: &mut [f64]) -> f64;

    /// `z = M r`, for the residual of `x`. Returns `r . z`.
    fn precondition(&mut self, x: &mut [f64]) -> f64;

    /// Whether the next direction would be conjugate to the last, whose step was `alpha`.
    fn is_conjugate(&mut self, _rho: f64, _alpha: f64) -> bool {
        true
    }
}

/// Adds `A^-1 r / scale` to `x`, from `z = M r` and `rho = r . z`, until `monitor` ends the run.
pub(crate) fn cg<R>(
    (vectors, mut rho): (&mut dyn Recurrence, f64),
    (x, scale): (&mut [f64], f64),
    lanczos: &mut Lanczos,
    monitor: &mut Monitor<R>,
) -> Result<R, Failure> {
    let mut beta = 0.0;
    loop {
        let p_ap = vectors.update_direction(beta);
        let alpha = rho / p_ap;
        if p_ap <= 0.0 && rho > 0.0 {
            return Err(Failure::Indefinite);
        }
        if !(p_ap > 0.0 && alpha > 0.0 && alpha.is_finite()) {
            return Err(Failure::Breakdown);
        }
        lanczos.push(alpha, beta);
        let r_norm = vectors.update_solution([alpha / scale, alpha], x).sqrt();
        let step = Step { x, residuals: vectors, r_norm, rho, lanczos };
        if let ControlFlow::Break(reason) = monitor(step) {
            return Ok(reason);
        }
        let next_rho = vectors.precondition(x);
        beta = if vectors.is_conjugate(next_rho, alpha) { next_rho / rho } else { 0.0 };
        rho = next_rho;
    }
}

/// The recurrence in `f64`. With no `precondition`, `z` is not used.
pub(crate) struct Double<'a> {
    system: &'a dyn System,
    precondition: Option<&'a mut Precondition<'a>>,
    vectors: &'a mut Vectors,
    r_r: f64,
}

impl<'a> Double<'a> {
    pub fn new(
        system: &'a dyn System,
        precondition: Option<&'a mut Precondition<'a>>,
        vectors: &'a mut Vectors,
    ) -> Self {
        Self { system, precondition, vectors, r_r: 0.0 }
    }
}

impl Residuals for Double<'_> {
    fn r(&mut self) -> &[f64] {
        &self.vectors.r
    }

    fn z(&mut self) -> &[f64] {
        if self.precondition.is_some() { &self.vectors.z } else { &self.vectors.r }
    }
}

impl Recurrence for Double<'_> {
    fn update_direction(&mut self, beta: f64) -> f64 {
        let Vectors { r, z, p, q } = self.vectors;
        let z = if self.precondition.is_some() { z } else { r };
        self.system.comm().sum(self.system.update_direction(z, beta, p, q))
    }

    fn update_solution(&mut self, steps: [f64; 2], x: &mut [f64]) -> f64 {
        let Vectors { r, p, q, .. } = self.vectors;
        self.r_r = self.system.comm().sum(self.system.update_solution(steps, p, q, x, r));
        self.r_r
    }

    fn precondition(&mut self, _: &mut [f64]) -> f64 {
        let Vectors { r, z, .. } = self.vectors;
        self.precondition.as_mut().map_or(self.r_r, |precondition| precondition(r, z))
    }
}
