//! Several right-hand sides, which go through the matrix and the multigrid together.
//!
//! A block of them is one system `I (x) A`, whose vectors are interleaved and share one CG (Jbilou's
//! global CG). That gives each column its start; refinement then judges each by itself.

use std::ops::ControlFlow::{self, Break, Continue};
use std::time::Instant;

use super::choice::too_many_steps_left;
use super::cost::Cost;
use super::{Precond, Progress, Report, Sample, Solver, Status};
use crate::error::refuse;
use crate::kernel::blocks::{Wide, in_pool};
use crate::kernel::vector::{fill, tiles};
use crate::kernel::{Buffer, ensure_room, norm};
use crate::krylov::{Double, Lanczos, Operator, Precondition, Step, System, Vectors, cg};
use crate::precond::BLOCK;
use crate::sparse::Csr;
use crate::{Error, Result};

/// A step for a whole block costs about as much as this many for one column.
const BLOCK_STEP: usize = 3;

struct Interleaved<'a>(&'a Csr);

impl Operator for Interleaved<'_> {
    fn apply(&self, x: &[f64], y: &mut [f64]) {
        self.0.multiply_block::<BLOCK>(x.as_chunks().0, y.as_chunks_mut().0);
    }
}

impl System for Interleaved<'_> {}

impl Solver {
    /// Solves for several right-hand sides, which lie one after another in `b`, as their guesses do
    /// in `x`. It is quicker than a solve for each, though the bits differ from those.
    ///
    /// `watch` is called after each step. While columns go together, it sees the first one's guess.
    ///
    /// # Errors
    /// As for [`Solver::solve`], naming the column.
    pub fn solve_columns(
        &mut self,
        b: &[f64],
        x: &mut [f64],
        mut watch: impl FnMut(&Progress) -> ControlFlow<()> + Send,
    ) -> Result<Vec<Report>> {
        let rows = self.size();
        if b.len() != x.len() || !b.len().is_multiple_of(rows) {
            refuse!(
                "{} values and {} guesses are not whole columns of the matrix's {rows} rows",
                b.len(),
                x.len()
            );
        }
        let count = b.len().checked_div(rows).unwrap_or(1);
        let (mut reports, mut steps, mut vectors) = (Vec::with_capacity(count), 0, None);
        let (mut removed, mut seconds) = (0.0, 0.0);
        for column in 0..count {
            if column % BLOCK == 0 {
                let (began, group) =
                    (Instant::now(), column * rows..b.len().min((column + BLOCK) * rows));
                in_pool(self.equations.packed.cost(), || self.expect_columns(count - column));
                seconds += began.elapsed().as_secs_f64();
                let start =
                    || self.start_block(&b[group.clone()], &mut x[group], &mut vectors, &mut watch);
                let Continue(taken) = in_pool(BLOCK * rows, start) else {
                    reports.resize(count, Report::UNSOLVED);
                    break;
                };
                steps = taken;
            }
            let span = column * rows..(column + 1) * rows;
            let in_column = |error: Error| {
                if count == 1 { error } else { Error::InColumn { column, cause: Box::new(error) } }
            };
            let report = self
                .run((&b[span.clone()], None), &mut x[span], false, &mut watch)
                .map_err(in_column)?;
            (removed, seconds) =
                (removed + self.elimination.removed, seconds + self.work.setup_seconds);
            reports.push(Report { iterations: report.iterations + steps, ..report });
            if report.status == Status::Stopped {
                reports.resize(count, Report::UNSOLVED);
                break;
            }
        }
        (self.elimination.removed, self.work.setup_seconds) = (removed, seconds);
        Ok(reports)
    }

    /// Changes to the factor if that many more columns would earn it.
    fn expect_columns(&mut self, count: usize) {
        let cost = Cost::of(&self.equations, self.method.kind, None);
        let blocked = if self.method.kind == Precond::Amg {
            (count.div_ceil(BLOCK) * (BLOCK_STEP + 1)).min(count)
        } else {
            count
        };
        if count > 1 {
            self.earn_factor(
                blocked as f64 * self.usage.steps.unwrap_or(cost.steps) * cost.step,
                count as f64,
            );
        }
    }

    /// Brings columns that start from zero to the tolerance together, where that pays. Returns the
    /// steps, unless `watch` stopped it.
    fn start_block(
        &mut self,
        b: &[f64],
        x: &mut [f64],
        vectors: &mut Option<(Vectors, Buffer<f64>)>,
        watch: &mut (dyn FnMut(&Progress) -> ControlFlow<()> + Send),
    ) -> ControlFlow<(), usize> {
        let (equations, tolerance, rows) =
            (&*self.equations.clone(), self.options.tolerance, self.size());
        let is_plain = !equations.is_deflated()
            && equations.general.is_none()
            && self.null_space.0.is_empty()
            && tolerance.max_iterations.is_none();
        let has_room =
            || vectors.is_some() || ensure_room((64 * BLOCK * rows) as f64, "a block").is_ok();
        let is_apt = b.len() > BLOCK_STEP * rows && is_plain && norm(x) == 0.0 && has_room();
        let block = self
            .method
            .prepared
            .clone()
            .filter(|_| is_apt)
            .and_then(|prepared| prepared.block_instance());
        let (Some(mut inverse), Some(matrix)) = (block, &equations.matrix) else {
            return Continue(0);
        };
        let (vectors, solution) = vectors
            .get_or_insert_with(|| (Vectors::zeros(BLOCK * rows), Buffer::zeros(BLOCK * rows)));
        // Each column gets a residual of norm 1. One that is refused is left to its own solve.
        let mut norms = [0.0; BLOCK];
        fill(&mut vectors.r, 0.0);
        for (lane, b) in b.chunks(rows).enumerate() {
            let Vectors { r, z, p, .. } = &mut self.work.vectors;
            let Ok(is_changed) = self.elimination.reduce(
                (equations, &self.null_space, None),
                &self.options,
                (b, p),
                [r, z],
            ) else {
                continue;
            };
            let reduced = if is_changed { &**r } else { b };
            norms[lane] = norm(reduced);
            let unit = if norms[lane].is_normal() { 1.0 / norms[lane] } else { 0.0 };
            tiles(rows).each(Wide(&mut vectors.r, BLOCK), |rows, Wide(out, _)| {
                out.as_chunks_mut::<BLOCK>()
                    .0
                    .iter_mut()
                    .zip(&reduced[rows])
                    .for_each(|(out, b)| out[lane] = unit * b);
            });
        }
        let worth = self
            .choice
            .as_ref()
            .map_or(1e3, |choice| choice.steps_worth_a_change(equations, Precond::Amg));
        let (mut history, began) =
            (vec![Sample { seconds: 0.0, relative_residual: 1.0 }], Instant::now());
        let target = tolerance.rtol.max(1e-13);
        let mut monitor = |step: Step| {
            history.push(Sample {
                seconds: began.elapsed().as_secs_f64(),
                relative_residual: step.r_norm,
            });
            watch(&Progress::of(&history, &x[..rows])).map_break(|()| true)?;
            let goes_on =
                step.r_norm > target && too_many_steps_left(&history, target, worth).is_none();
            if goes_on { Continue(()) } else { Break(false) }
        };
        fill(solution, 0.0);
        let rho = inverse.apply_and_dot(&vectors.r, &mut vectors.z);
        let precondition: &mut Precondition = &mut |r, z| inverse.apply_and_dot(r, z);
        let matrix = Interleaved(matrix);
        let recurrence = &mut Double::new(&matrix, Some(precondition), vectors);
        match cg((recurrence, rho), (solution, 1.0), &mut Lanczos::default(), &mut monitor) {
            Ok(true) => return Break(()),
            Ok(false) => {}
            Err(_) => return Continue(0),
        }
        let solution = solution.as_chunks::<BLOCK>().0;
        for (lane, x) in x.chunks_mut(rows).enumerate() {
            tiles(rows).each(x, |rows, x| {
                x.iter_mut().zip(&solution[rows]).for_each(|(x, all)| *x = norms[lane] * all[lane])
            });
        }
        self.usage.steps = Some((history.len() - 1) as f64);
        Continue(history.len() - 1)
    }
}
