//! Keeps the constant modes of floating and weakly held components out of the iteration.
//!
//! With `1` a component's indicator and `s = A 1`, its constant mode is solved for by itself, as
//! `1'r / 1's`. The iteration then works with `P' M P`, where `P = I - s 1' / 1's` (Nicolaides,
//! Deflation of conjugate gradients, SIAM J. Numer. Anal. 24, 1987). Where `s` is zero, `P` removes
//! the mean.

use super::equations::Equations;
use super::null_space::NullSpace;
use crate::kernel::vector::{update, update_tile};
use crate::kernel::{Buffer, Compensated, blocks, dot, sum};
use crate::krylov::{Operator, Preconditioner, System};
use crate::sparse::analysis::{Components, Support};

const WEAK: Option<Support> = Some(Support::Weak);

#[derive(Default)]
pub(crate) struct Deflation {
    /// `s / 1's` on the weakly held components; empty if there are none.
    weights: Buffer<f64>,
    /// `1 / 1's` for each of them. It is zero, like the weights, if the matrix is not definite there.
    resistances: Vec<f64>,
}

impl Deflation {
    pub fn new(components: &Components, matrix: &dyn Operator, len: usize) -> Self {
        if !components.has(Support::Weak) {
            return Self::default();
        }
        let (mut weights, mut resistances) = (Buffer::zeros(len), Vec::new());
        matrix.apply(&Buffer::from_fn(len, |_| 1.0), &mut weights);
        components.totals(WEAK, &mut resistances, |run| sum(&weights[run]));
        resistances.iter_mut().for_each(|sum| *sum = if *sum > 0.0 { 1.0 / *sum } else { 0.0 });
        for (rows, component) in components.runs(WEAK) {
            weights[rows].iter_mut().for_each(|weight| *weight *= resistances[component]);
        }
        Self { weights, resistances }
    }

    /// `r = P r`. Leaves in `modes` the constant that balances what it took from each component.
    pub fn project_residual(&self, components: &Components, r: &mut [f64], modes: &mut Vec<f64>) {
        components.remove_means(r, modes);
        modes.clear();
        if self.weights.is_empty() {
            return;
        }
        // The sum is divided by next to nothing, so its rounding would be taken for a mode.
        let exact_sum = |r: &[f64]| r.iter().fold(Compensated::default(), |sum, &r| sum.plus(r));
        components.totals(WEAK, modes, |run| {
            let (r, blocks) = (&r[run.clone()], blocks::Blocks::new(run.len(), 4096, 8));
            let merge = |a: Compensated, b: Compensated| a.plus(b.sum).plus(b.error);
            blocks.reduce((), |rows, ()| exact_sum(&r[rows]), merge).value()
        });
        for (run, component) in components.runs(WEAK) {
            let (net, weights) = (modes[component], &self.weights[run.clone()]);
            blocks::each(run.len(), &mut r[run], |rows, r| {
                update_tile(r, &weights[rows], move |r, weight| r - net * weight);
            });
        }
        modes.iter_mut().zip(&self.resistances).for_each(|(net, resistance)| *net *= resistance);
    }

    /// `z = P' z`, with `sums` as scratch.
    pub fn project_correction(&self, components: &Components, z: &mut [f64], sums: &mut Vec<f64>) {
        components.remove_means(z, sums);
        if !self.weights.is_empty() {
            components.totals(WEAK, sums, |run| dot(&self.weights[run.clone()], &z[run]));
            components.add(WEAK, z, |component| -sums[component]);
        }
    }
}

/// A preconditioner with the constant modes and any other null vectors projected out.
pub(super) struct Deflated<'a> {
    known: Option<(&'a Equations, &'a NullSpace)>,
    inverse: Option<&'a mut dyn Preconditioner>,
    sums: &'a mut Vec<f64>,
}

impl<'a> Deflated<'a> {
    pub fn new<'b: 'a>(
        known: Option<(&'a Equations, &'a NullSpace)>,
        inverse: Option<&'a mut (dyn Preconditioner + 'b)>,
        sums: &'a mut Vec<f64>,
    ) -> Self {
        Self { known, inverse: inverse.map(|inverse| inverse as _), sums }
    }

    pub fn is_identity(&self) -> bool {
        self.inverse.is_none()
            && self
                .known
                .is_none_or(|(equations, null)| !equations.is_deflated() && null.0.is_empty())
    }

    /// `r = P r` and `z = P' M r`. Returns `r . z`.
    pub fn apply(&mut self, r: &mut [f64], z: &mut [f64]) -> f64 {
        if let Some((equations, null)) = self.known {
            equations.deflation.project_residual(&equations.components, r, self.sums);
            null.project(&equations.components, r, self.sums);
        }
        let rho = match &mut self.inverse {
            Some(inverse) => inverse.apply_and_dot(r, z),
            None => {
                update(z, r, |_, r| r);
                dot(r, r)
            }
        };
        let Some((equations, null)) = self.known else { return rho };
        equations.deflation.project_correction(&equations.components, z, self.sums);
        null.project(&equations.components, z, self.sums);
        equations.comm().sum(rho)
    }
}
