//! A Krylov method on the caller's own operator and preconditioner.

use std::ops::ControlFlow;

use super::measure::noise;
use super::refinable::Refinable;
use super::refine::{Refinement, Start};
use super::spectrum::Least;
use super::workspace::Workspace;
use super::{Krylov, Progress, Report, Sample, Tolerance};
use crate::Result;
use crate::error::refuse;
use crate::kernel::blocks::in_pool;
use crate::kernel::norm;
use crate::kernel::vector::{Extremes, fill, tiles, update};
use crate::krylov::{Operator, Preconditioner, System, Vectors};

/// A penalty is at least this many times the size of a usual row.
const PENALTY: f64 = 1e6;
/// The rows that tell what is usual.
const SAMPLES: usize = 255;

/// The solver's loop, with nothing chosen. As little is known of the operator, a fresh residual
/// decides convergence. One extra product looks for rows that a huge diagonal entry fixes; the
/// others are then solved to the tolerance on their own.
///
/// ```
/// use poisson_solve::cg::{Cg, Tolerance};
///
/// let double = |x: &[f64], y: &mut [f64]| y.iter_mut().zip(x).for_each(|(y, x)| *y = 2.0 * x);
/// let mut x = [0.0; 3];
/// Cg::new(3, Tolerance::default()).solve(&double, None, &[2.0, 4.0, 6.0], &mut x)?.solved()?;
/// assert_eq!(x, [1.0, 2.0, 3.0]);
/// # Ok::<(), poisson_solve::Error>(())
/// ```
pub struct Cg {
    method: Krylov,
    tolerance: Tolerance,
    work: Workspace,
}

impl Cg {
    /// Makes room for solves with `size` unknowns.
    pub fn new(size: usize, tolerance: Tolerance) -> Self {
        Self { method: Krylov::Cg, tolerance, work: Workspace::new(size) }
    }

    /// Runs MINRES or GMRES in place of CG. As nothing is known of the operator, `Auto` is CG.
    pub fn with_method(self, method: Krylov) -> Self {
        Self { method: if method == Krylov::Auto { Krylov::Cg } else { method }, ..self }
    }

    /// Solves `A x = b`, starting from what `x` holds.
    ///
    /// # Errors
    /// If a length is wrong or a value is not finite.
    pub fn solve(
        &mut self,
        operator: &dyn Operator,
        preconditioner: Option<&mut dyn Preconditioner>,
        b: &[f64],
        x: &mut [f64],
    ) -> Result<Report> {
        self.solve_watched(operator, preconditioner, b, x, |_| ControlFlow::Continue(()))
    }

    /// [`Cg::solve`], calling `watch` after each step. It stops the run by returning `Break`.
    pub fn solve_watched(
        &mut self,
        operator: &dyn Operator,
        preconditioner: Option<&mut dyn Preconditioner>,
        b: &[f64],
        x: &mut [f64],
        mut watch: impl FnMut(&Progress) -> ControlFlow<()> + Send,
    ) -> Result<Report> {
        let size = self.work.vectors.r.len();
        self.tolerance.check()?;
        for (name, values) in [("right-hand side", b), ("guess", x)] {
            if values.len() != size {
                refuse!("the {name} has {} values, but the operator has {size} rows", values.len());
            }
            if let Some(row) = values.iter().position(|value| !value.is_finite()) {
                refuse!("the {name} is {} at row {row} (from 0); it must be finite", values[row]);
            }
        }
        self.work.begin();
        let (method, tolerance, work) = (self.method, self.tolerance, &mut self.work);
        Ok(in_pool(size, || {
            let Vectors { r, z, .. } = &mut work.vectors;
            let system = Opaque { operator, b, penalties: find_penalties(operator, [r, z]) };
            let mut reference = norm(b);
            if !system.penalties.is_empty() {
                fill(z, 0.0);
                reference = reference.min(system.plain_residual(z, 1.0, r));
                system.penalties.iter().for_each(|&(row, _)| x[row] = z[row]);
            }
            if reference == 0.0 {
                system.clear(x);
                return work.nothing_to_solve();
            }
            let start = if system.penalties.is_empty() && norm(x) == 0.0 {
                Start::Zero(Some(b))
            } else {
                Start::Guess
            };
            let mut inverse = preconditioner.map(|inverse| {
                |r: &[f64], z: &mut [f64]| {
                    inverse.apply(r, z);
                    system.clear_penalised(z);
                }
            });
            let refinement = Refinement {
                system: &system,
                method,
                inverse: inverse.as_mut().map(|inverse| inverse as _),
                is_exact: false,
                may_mix: false,
                known: &mut Least::Unknown,
                least: Least::Unknown,
                resistance: 0.0,
                condition: f64::INFINITY,
                tolerance,
                reference,
                x,
                work,
                watch: &mut watch,
                is_too_slow: &|_, _| None,
            };
            refinement.run(start).unwrap_or(Report::UNSOLVED)
        }))
    }

    /// The residuals of the last solve.
    pub fn history(&self) -> &[Sample] {
        &self.work.history
    }
}

/// An operator with its penalised rows eliminated. They would swell `b` until a small residual said
/// nothing of the others.
struct Opaque<'a> {
    operator: &'a dyn Operator,
    b: &'a [f64],
    /// Each row that a huge diagonal entry fixes, with that entry.
    penalties: Vec<(usize, f64)>,
}

impl Opaque<'_> {
    fn clear_penalised(&self, values: &mut [f64]) {
        self.penalties.iter().for_each(|&(row, _)| values[row] = 0.0);
    }
}

impl Operator for Opaque<'_> {
    fn apply(&self, x: &[f64], y: &mut [f64]) {
        self.operator.apply(x, y);
        self.clear_penalised(y);
    }
}

impl System for Opaque<'_> {}

impl Refinable for Opaque<'_> {
    fn operator(&self, _: bool) -> &dyn System {
        self
    }

    fn plain_residual(&self, x: &mut [f64], scale: f64, r: &mut [f64]) -> f64 {
        // Each sweep of Jacobi gains six digits or more on the penalised rows.
        for _ in 0..if self.penalties.is_empty() { 0 } else { 2 } {
            self.operator.apply(x, r);
            self.penalties
                .iter()
                .for_each(|&(row, entry)| x[row] += (self.b[row] - r[row]) / entry);
        }
        self.operator.apply(x, r);
        update(r, self.b, move |product, b| scale * (b - product));
        self.clear_penalised(r);
        norm(r)
    }

    fn clear(&self, x: &mut [f64]) {
        let mut start = 0;
        for end in self.penalties.iter().map(|penalty| penalty.0).chain([x.len()]) {
            fill(&mut x[start..end], 0.0);
            start = end + 1;
        }
    }
}

/// Takes one product with noise, or two if some rows are large. Both vectors are scratch.
fn find_penalties(operator: &dyn Operator, [probe, product]: [&mut [f64]; 2]) -> Vec<(usize, f64)> {
    let len = product.len();
    if len == 0 {
        return Vec::new();
    }
    let mut multiply = |seed: usize, product: &mut [f64]| {
        tiles(len).each(&mut *probe, |rows, probe| {
            rows.zip(probe).for_each(|(row, value)| *value = noise(seed + row));
        });
        operator.apply(probe, product);
    };
    multiply(0, product);
    let mut sizes: [f64; SAMPLES] = std::array::from_fn(|at| product[at * len / SAMPLES].abs());
    let large = PENALTY * *sizes.select_nth_unstable_by(SAMPLES / 8, f64::total_cmp).1;
    if Extremes::of(product).largest_magnitude() <= large {
        return Vec::new();
    }
    let large_rows = (0..len).filter(|&row| product[row].abs() > large);
    let mut rows: Vec<_> = large_rows.map(|row| (row, product[row] / noise(row))).collect();
    // A good conductor's rows are large too, but depend on their neighbours.
    multiply(len, product);
    rows.retain(|&(row, entry)| {
        (product[row] / noise(len + row) / entry - 1.0).abs() < 10.0 / PENALTY
    });
    rows
}
