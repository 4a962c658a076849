//! What conjugate gradients need from a matrix and from a preconditioner.

use std::ops::Range;

use crate::grid::Team;
use crate::kernel::dot;
use crate::kernel::vector::{add_scaled_pair, tiles, update, update_tile};
use crate::sparse::{Csr, Packed};

/// A symmetric positive definite matrix, known by its product with a vector.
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

/// A symmetric positive definite approximation `M` to a matrix's inverse.
pub trait Preconditioner: Send {
    /// `z = M r`.
    fn apply(&mut self, r: &[f64], z: &mut [f64]);

    /// `z = M r`, returning `r . z`. Override it to take the product while both are in cache.
    fn apply_and_dot(&mut self, r: &[f64], z: &mut [f64]) -> f64 {
        self.apply(r, z);
        dot(r, z)
    }
}

impl<F: FnMut(&[f64], &mut [f64]) + Send> Preconditioner for F {
    fn apply(&mut self, r: &[f64], z: &mut [f64]) {
        self(r, z);
    }
}

/// An operator with the steps that it can fuse and the facts that it knows. Sums are over this
/// process's rows.
pub(crate) trait System: Operator {
    fn team(&self) -> &Team {
        static ALONE: Team = Team::ALONE;
        &ALONE
    }

    /// `p = z + beta p`. Returns `p . A p`, and may leave `A p` in `q` for [`System::descend`].
    fn turn(&self, z: &[f64], beta: f64, p: &mut [f64], q: &mut [f64]) -> f64 {
        update(p, z, turned(beta));
        self.apply(p, q);
        dot(p, q)
    }

    /// `x += steps[0] p` and `r -= steps[1] A p`. Returns `r . r`.
    fn descend(&self, steps: [f64; 2], p: &[f64], q: &[f64], x: &mut [f64], r: &mut [f64]) -> f64 {
        descend(steps, p, q, x, r)
    }

    /// `r = scale (b - A x)`. Returns `r . r`.
    fn residual(&self, b: &[f64], x: &[f64], scale: f64, r: &mut [f64]) -> f64 {
        self.apply(x, r);
        tiles(b.len()).sum(r, |rows, r| {
            update_tile(r, &b[rows], |product, b| scale * (b - product));
            dot(r, r)
        })
    }

    fn write_diagonal(&self, _rows: Range<usize>, out: &mut [f64]) {
        out.fill(1.0);
    }

    /// Writes the rows' sums.
    fn write_leak(&self, _rows: Range<usize>, out: &mut [f64]) {
        out.fill(0.0);
    }

    fn is_singular(&self) -> bool {
        false
    }

    /// Takes the known null vectors out of `x`, with `sums` as scratch.
    fn deflate(&self, _x: &mut [f64], _sums: &mut Vec<f64>) {}

    /// NaN for each row that is solved for, if there are others.
    fn lone_diagonal(&self) -> Option<&[f64]> {
        None
    }
}

/// An entry of the next direction. A `beta` of zero forgets `p`, whatever it holds.
pub(crate) fn turned(beta: f64) -> impl Fn(f64, f64) -> f64 + Copy {
    move |p, z| if beta == 0.0 { z } else { z + beta * p }
}

pub(crate) fn descend(steps: [f64; 2], p: &[f64], q: &[f64], x: &mut [f64], r: &mut [f64]) -> f64 {
    tiles(p.len()).sum((x, r), |rows, (x, r)| descend_tile(steps, &p[rows.clone()], &q[rows], x, r))
}

pub(crate) fn descend_tile(
    [along, alpha]: [f64; 2],
    p: &[f64],
    q: &[f64],
    x: &mut [f64],
    r: &mut [f64],
) -> f64 {
    add_scaled_pair((x, along, p), (r, -alpha, q))
}
