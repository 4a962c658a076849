//! Division by the diagonal.

use std::sync::Arc;

use super::Prepared;
use crate::kernel::vector::{tiles, update_tile};
use crate::kernel::{Buffer, dot};
use crate::krylov::Preconditioner;
use crate::sparse::analysis::Coefficients;

pub(super) struct Jacobi {
    inverse: Buffer<f64>,
}

impl Jacobi {
    pub fn new(coefficients: &Coefficients) -> Self {
        let mut inverse = coefficients.diagonal();
        tiles(inverse.len()).each(&mut *inverse, |_, entries| {
            entries
                .iter_mut()
                .for_each(|entry| *entry = if *entry > 0.0 { 1.0 / *entry } else { 0.0 });
        });
        Self { inverse }
    }
}

impl Prepared for Jacobi {
    fn instance(self: Arc<Self>) -> Box<dyn Preconditioner> {
        Box::new(self)
    }
}

impl Preconditioner for Arc<Jacobi> {
    fn apply(&mut self, r: &[f64], z: &mut [f64]) {
        self.apply_and_dot(r, z);
    }

    fn apply_and_dot(&mut self, r: &[f64], z: &mut [f64]) -> f64 {
        tiles(r.len()).sum(z, |rows, z| {
            z.copy_from_slice(&r[rows.clone()]);
            update_tile(z, &self.inverse[rows.clone()], |r, inverse| r * inverse);
            dot(&r[rows], z)
        })
    }
}
