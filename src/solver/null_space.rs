//! Null vectors other than constants, as in a normalised Laplacian or a free elastic body.

use std::ops::ControlFlow::{Break, Continue};
use std::sync::Arc;

use super::deflation::Deflated;
use super::equations::{Accurate, Equations};
use super::workspace::Workspace;
use crate::kernel::vector::{fill, update, update_tile};
use crate::kernel::{Buffer, blocks, dot, norm, normaliser};
use crate::krylov::{Double, Lanczos, Operator, Preconditioner, Step, cg};
use crate::sparse::analysis::Components;

/// A vector is null on a component where its Rayleigh quotient over the diagonal is below this:
/// the rounding of a plain product, or of coordinates that were stored in `f32`.
const NULL: f64 = 64.0 * f64::EPSILON;
/// One that Gram-Schmidt shrinks by this was known already.
const DEPENDENT: f64 = 1e-6;

/// Each vector is, on each component, either zero or a null vector of unit length that is
/// orthogonal to the others and to any constant one.
#[derive(Clone, Default)]
pub(crate) struct NullSpace(pub Vec<Arc<Buffer<f64>>>);

impl NullSpace {
    /// The null vectors among the near-null ones that the caller gave.
    pub fn of_near_null(equations: &Equations) -> Self {
        let (mut null, structure) = (Self::default(), &equations.structure);
        for mode in 0..if equations.general.is_none() { structure.width } else { 0 } {
            let vector = Buffer::from_fn(equations.len(), |row| {
                structure.near_null[row * structure.width + mode]
            });
            null.add(equations, vector, equations);
        }
        null
    }

    /// Takes the null vectors out of `x`, with `sums` as scratch.
    pub fn project(&self, components: &Components, x: &mut [f64], sums: &mut Vec<f64>) {
        for vector in &self.0 {
            components.totals(None, sums, |run| dot(&vector[run.clone()], &x[run]));
            for (run, component) in components.runs(None) {
                let (part, vector) = (sums[component], &vector[run.clone()]);
                blocks::each(run.len(), &mut x[run], |rows, x| {
                    update_tile(x, &vector[rows], move |x, null| x - part * null)
                });
            }
        }
    }

    /// Keeps `vector` on the components where it is null and new. Returns whether there are any.
    fn add(
        &mut self,
        equations: &Equations,
        mut vector: Buffer<f64>,
        matrix: &dyn Operator,
    ) -> bool {
        let (components, mut product) = (&*equations.components, Buffer::zeros(vector.len()));
        let [mut before, mut after, mut energies, mut sizes] = [(); 4].map(|()| Vec::new());
        let scale = normaliser(norm(&vector));
        update(&mut vector, &product, move |value, _| scale * value);
        components.totals(None, &mut before, |run| dot(&vector[run.clone()], &vector[run]));
        for _ in 0..2 {
            components.remove_means(&mut vector, &mut after);
            self.project(components, &mut vector, &mut after);
        }
        components.totals(None, &mut after, |run| dot(&vector[run.clone()], &vector[run]));
        matrix.apply(&vector, &mut product);
        components.totals(None, &mut energies, |run| dot(&vector[run.clone()], &product[run]));
        product = equations.coefficients.diagonal();
        update(&mut product, &vector, |entry, value| entry * value);
        components.totals(None, &mut sizes, |run| dot(&vector[run.clone()], &product[run]));
        let is_null = |at: usize| {
            after[at] > DEPENDENT.powi(2) * before[at] && energies[at].abs() <= NULL * sizes[at]
        };
        fill(&mut product, 0.0);
        for (run, at) in components.runs(None).filter(|run| is_null(run.1)) {
            let unit = 1.0 / after[at].sqrt();
            update(&mut product[run.clone()], &vector[run], move |_, value| unit * value);
        }
        let is_new = (0..components.count()).any(is_null);
        self.0.extend(is_new.then(|| Arc::new(product)));
        is_new
    }

    /// Adds a vector that inverse iteration has made nearly null, and improves it by one step of
    /// Jacobi-Davidson: `v -= d`, where `A d = A v` in the space orthogonal to `v`.
    pub fn add_found(
        &mut self,
        equations: &Equations,
        vector: Buffer<f64>,
        (inverse, limit): (Option<&mut dyn Preconditioner>, usize),
        work: &mut Workspace,
    ) -> bool {
        if !self.add(equations, vector, &Accurate(equations)) {
            return false;
        }
        let (mut vector, vectors) = (Buffer::from(&**self.0[self.0.len() - 1]), &mut work.vectors);
        Accurate(equations).apply(&vector, &mut vectors.r);
        let scale = -normaliser(norm(&vectors.r));
        update(&mut vectors.r, &vector, move |r, _| scale * r);
        let mut m = Deflated::new(Some((equations, self)), inverse, &mut work.sums);
        let (rho, mut steps) = (m.apply(&mut vectors.r, &mut vectors.z), 0);
        let mut has_gained = false;
        // The vector has half of its digits, and gets the other half.
        let mut monitor = |step: Step| {
            steps += 1;
            has_gained = step.r_norm < 1.0;
            if step.r_norm <= f64::EPSILON.sqrt() || steps > limit {
                Break(())
            } else {
                Continue(())
            }
        };
        let precondition = &mut |r: &mut [f64], z: &mut [f64]| m.apply(r, z);
        let recurrence = &mut Double::new(equations, Some(precondition), vectors);
        let end =
            cg((recurrence, rho), (&mut vector, -scale), &mut Lanczos::default(), &mut monitor);
        let rough = self.0.pop();
        if end.is_err() || !has_gained || !self.add(equations, vector, &Accurate(equations)) {
            self.0.extend(rough);
        }
        true
    }
}
