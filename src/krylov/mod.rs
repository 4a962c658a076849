//! Krylov methods, each as its textbook recurrence. When to stop is the caller's business.

mod cg;
mod gmres;
mod lanczos;
mod minres;
mod operator;

use std::ops::ControlFlow;

pub(crate) use self::cg::{Double, Recurrence, cg};
pub(crate) use self::gmres::{gmres, restart_length};
pub(crate) use self::lanczos::Lanczos;
pub(crate) use self::minres::minres;
pub use self::operator::{Operator, Preconditioner};
pub(crate) use self::operator::{SinglePrecision, System, next_direction, update_solution};
use crate::kernel::Buffer;
use crate::kernel::vector::update;

/// The residual, the preconditioned residual, the direction and its product with the matrix.
pub(crate) struct Vectors {
    pub r: Buffer<f64>,
    pub z: Buffer<f64>,
    pub p: Buffer<f64>,
    pub q: Buffer<f64>,
}

impl Vectors {
    pub fn zeros(len: usize) -> Self {
        let [r, z, p, q] = [len; 4].map(Buffer::zeros);
        Self { r, z, p, q }
    }
}

/// The further vectors of GMRES and MINRES, which are made when they are first needed.
#[derive(Default)]
pub(crate) struct Basis(Vec<Buffer<f64>>);

impl Basis {
    fn first(&mut self, count: usize, len: usize) -> &mut [Buffer<f64>] {
        self.0.resize_with(count.max(self.0.len()), || Buffer::zeros(len));
        &mut self.0[..count]
    }
}

/// `z = M r`, where no `inverse` is the identity.
fn precondition(inverse: &mut Option<&mut dyn Preconditioner>, r: &[f64], z: &mut [f64]) {
    match inverse {
        Some(inverse) => inverse.apply(r, z),
        None => update(z, r, |_, r| r),
    }
}

/// Writes `z = M r` and returns `r . z`. It may project `r`.
pub(crate) type Precondition<'a> = dyn FnMut(&mut [f64], &mut [f64]) -> f64 + 'a;

/// Looks at each step, and ends the run with a reason of its own.
pub(crate) type Monitor<'a, R> = dyn FnMut(Step) -> ControlFlow<R> + 'a;

/// The state after a step.
pub(crate) struct Step<'a> {
    pub x: &'a [f64],
    pub residuals: &'a mut dyn Residuals,
    pub r_norm: f64,
    /// `r . z` from before the step. The methods that minimise the residual give `r . r`.
    pub rho: f64,
    pub lanczos: &'a Lanczos,
}

/// A step's vectors, which may have to be converted, and so are given only on request.
pub(crate) trait Residuals {
    fn r(&mut self) -> &[f64];

    /// `M r` from before the step, which spares the preconditioner a last run.
    fn z(&mut self) -> &[f64] {
        self.r()
    }

    /// The largest size in `z`, if that is quicker to find than `z` is.
    fn largest_z(&mut self) -> Option<f64> {
        None
    }
}

impl Residuals for &[f64] {
    fn r(&mut self) -> &[f64] {
        self
    }
}

/// `r` and `z`.
impl Residuals for [&[f64]; 2] {
    fn r(&mut self) -> &[f64] {
        self[0]
    }

    fn z(&mut self) -> &[f64] {
        self[1]
    }
}

/// Why a recurrence cannot go on.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Failure {
    /// `p . A p <= 0` for the direction that is left in [`Vectors`].
    Indefinite,
    /// A NaN, or a preconditioner that is not positive definite.
    Breakdown,
    /// The least residual has stopped falling.
    Stagnation,
}
