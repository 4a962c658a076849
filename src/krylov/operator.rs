//! What a Krylov method needs from a matrix and from a preconditioner.

use crate::grid::Communicator;
use crate::kernel::dot;
use crate::kernel::vector::{add_scaled_pair, tiles, update};
use crate::sparse::{Csr, Packed};

/// A matrix, known by its product with a vector.
pub trait Operator: Sync {
    /// `y = A x`.
    fn apply(&self, x: &[f64], y: &mut [f64]);
}

impl<F: Fn(&[f64], &mut [f64]) + Sync> Operator for F {
    fn apply(&self, x: &[f64], y: &mut [f64]) {
        self(x, y);
    }
}

impl Operator for Csr {
    fn apply(&self, x: &[f64], y: &mut [f64]) {
        self.multiply(x, y);
    }
}

impl Operator for Packed {
    fn apply(&self, x: &[f64], y: &mut [f64]) {
        self.multiply(x, y);
    }
}

/// An approximation `M` to a matrix's inverse. CG and MINRES need it symmetric and definite.
pub trait Preconditioner: Send {
    /// `z = M r`.
    fn apply(&mut self, r: &[f64], z: &mut [f64]);

    /// `z = M r`, returning `r . z`. Override it to take the product while both are in cache.
    fn apply_and_dot(&mut self, r: &[f64], z: &mut [f64]) -> f64 {
        self.apply(r, z);
        dot(r, z)
    }

    #[doc(hidden)]
    fn single_precision(&mut self) -> Option<&mut dyn SinglePrecision> {
        None
    }
}

/// A multigrid cycle and the matrix that it was set up for, on `f32` vectors in the cycle's own
/// order. The matrix is `gain` times the caller's. Sums are over this process's rows.
pub trait SinglePrecision {
    /// The length of a vector, padding included.
    fn vector_len(&mut self) -> usize;

    fn gain(&mut self) -> f64;

    /// `out = factor values`, from the caller's order.
    fn load(&mut self, factor: f64, values: &[f64], out: &mut [f32]);

    /// `out += factor values`, into the caller's order.
    fn add(&mut self, factor: f64, values: &[f32], out: &mut [f64]);

    /// `z = M r`. Returns `r . z`.
    fn precondition(&mut self, r: &[f32], z: &mut [f32]) -> f64;

    /// `q = A p`, as a sum of flows, so that a smooth `p` keeps its digits. Returns `p . q`.
    fn multiply(&mut self, p: &[f32], q: &mut [f32]) -> f64;
}

impl<F: FnMut(&[f64], &mut [f64]) + Send> Preconditioner for F {
    fn apply(&mut self, r: &[f64], z: &mut [f64]) {
        self(r, z);
    }
}

/// An operator with the passes of CG that it can fuse. Sums are over this process's rows.
pub(crate) trait System: Operator {
    fn comm(&self) -> &Communicator {
        static ALONE: Communicator = Communicator::ALONE;
        &ALONE
    }

    /// `p = z + beta p`. Returns `p . A p`, and may leave `A p` in `q` for the next pass.
    fn update_direction(&self, z: &[f64], beta: f64, p: &mut [f64], q: &mut [f64]) -> f64 {
        update(p, z, next_direction(beta));
        self.apply(p, q);
        dot(p, q)
    }

    /// `x += steps[0] p` and `r -= steps[1] A p`. Returns `r . r`.
    fn update_solution(
        &self,
        steps: [f64; 2],
        p: &[f64],
        q: &[f64],
        x: &mut [f64],
        r: &mut [f64],
    ) -> f64 {
        update_solution(steps, p, q, x, r)
    }
}

/// An entry of `z + beta p`. A `beta` of zero forgets `p`, whatever it holds.
pub(crate) fn next_direction(beta: f64) -> impl Fn(f64, f64) -> f64 + Copy {
    move |p, z| if beta == 0.0 { z } else { z + beta * p }
}

/// [`System::update_solution`], with `A p` in `q`.
pub(crate) fn update_solution(
    steps: [f64; 2],
    p: &[f64],
    q: &[f64],
    x: &mut [f64],
    r: &mut [f64],
) -> f64 {
    tiles(p.len()).sum((x, r), |rows, (x, r)| {
        add_scaled_pair((x, steps[0], &p[rows.clone()]), (r, -steps[1], &q[rows]))
    })
}
