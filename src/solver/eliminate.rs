//! Takes out of a system what needs no iteration: Dirichlet rows, the sign, net sources, and
//! components that nothing drives.

use super::Options;
use super::equations::Equations;
use super::net_source::{check_net_sources, check_null_vectors};
use super::null_space::NullSpace;
use crate::Result;
use crate::error::refuse;
use crate::kernel::vector::{TILE, fill, tiles, update, update_tile};
use crate::kernel::{norm, sum_of_magnitudes};
use crate::krylov::System;
use crate::sparse::analysis::Support;

/// What a grid problem knows better than its matrix and right-hand side do.
pub(crate) trait Discretisation: Sync {
    /// Adds `b - A x` to `r`, with no cancellation error.
    fn add_residual(&self, x: &[f64], r: &mut [f64], scratch: &mut [f64]);

    /// The flow that passes through the free cells, for the solution `x + low`.
    fn throughput(&self, x: &[f64], low: Option<&[f64]>) -> f64;

    /// Writes, for each cell, the most that sampling the source can have added to it.
    fn write_sampling_error(&self, out: &mut [f64]);

    /// Whether something flows into a cell that is marked in `is_decoupled`.
    fn feeds_any(&self, is_decoupled: &[u8]) -> bool;
}

/// What was found in a right-hand side.
#[derive(Default)]
pub(super) struct Elimination {
    /// The density of each floating component's net source, and scratch vectors of that length.
    pub nets: Vec<f64>,
    pub sizes: Vec<f64>,
    parts: Vec<f64>,
    /// Whether anything is left of the right-hand side on each component.
    pub is_driven: Vec<bool>,
    /// The sizes of the net sources that were removed, beyond the tolerance.
    pub removed: f64,
    /// The norm that residuals are measured against.
    pub reference: f64,
}

impl Elimination {
    /// Solves the decoupled rows of `x`, and leaves the right-hand side of the others in `reduced`.
    /// Returns `false`, and writes neither, if that is `b` itself.
    pub fn reduce(
        &mut self,
        (equations, null, grid): (&Equations, &NullSpace, Option<&dyn Discretisation>),
        options: &Options,
        (b, x): (&[f64], &mut [f64]),
        [reduced, scratch]: [&mut [f64]; 2],
    ) -> Result<bool> {
        let components = &*equations.components;
        (self.removed, self.reference) = (0.0, finite_norm(equations, b, "right-hand side")?);
        let is_changed = equations.is_decoupled.is_some()
            || equations.original.is_some()
            || components.has(Support::Floating)
            || !null.0.is_empty();
        if is_changed {
            write_reduced(equations, b, [reduced, scratch]);
            check_net_sources(self, (equations, grid), options, [b, reduced], scratch)?;
            if components.has(Support::Floating) {
                // Twice, or what rounding leaves of a large mean would drive the little that remains.
                equations.remove_net_sources(reduced, &mut self.nets);
                equations.remove_net_sources(reduced, &mut self.sizes);
                self.nets.iter_mut().zip(&self.sizes).for_each(|(net, rest)| *net += rest);
            }
            if !null.0.is_empty() {
                self.removed += check_null_vectors(
                    equations,
                    null,
                    options,
                    (b, reduced),
                    [&mut self.parts, &mut self.sizes],
                )?;
                null.project(components, reduced, &mut self.sizes);
            }
            self.reference = self.reference.min(equations.residual_norm(reduced));
            if let Some(mask) = equations.is_decoupled.as_deref() {
                write_decoupled(equations, b, scratch);
                tiles(x.len()).each(x, |rows, x| {
                    let known = mask[rows.clone()].iter().zip(&scratch[rows]);
                    x.iter_mut()
                        .zip(known)
                        .for_each(|(x, (&mask, &known))| *x = if mask == 1 { known } else { *x });
                });
            }
        }
        self.is_driven.clear();
        self.is_driven.resize(components.count(), self.reference > 0.0);
        if components.count() > 1 {
            let rhs = if is_changed { reduced } else { b };
            components.totals(None, &mut self.sizes, |run| sum_of_magnitudes(&rhs[run]));
            self.is_driven.iter_mut().zip(&self.sizes).for_each(|(flag, &size)| *flag = size > 0.0);
        }
        Ok(is_changed)
    }
}

/// Writes `b - A x`, scaled, on the coupled rows, for the `x` that is zero on them.
fn write_reduced(equations: &Equations, b: &[f64], [reduced, scratch]: [&mut [f64]; 2]) {
    match equations.original.as_ref().filter(|_| equations.is_decoupled.is_some()) {
        Some(original) => {
            write_decoupled(equations, b, scratch);
            original.multiply(scratch, reduced);
            update(reduced, b, |fixed, b| b - fixed);
        }
        None => update(reduced, b, |_, b| b),
    }
    equations.scale_rows(reduced);
    clear_decoupled(equations, reduced);
}

/// Writes the solution on the decoupled rows, and zero on the others.
pub(super) fn write_decoupled(equations: &Equations, b: &[f64], x: &mut [f64]) {
    fill(x, 0.0);
    relax_decoupled(equations, b, x);
    let (Some(original), Some(mask)) = (&equations.original, &equations.is_decoupled) else {
        return;
    };
    // A row whose neighbours are all fixed is decoupled too, and feels their values.
    let matrix = original.rows();
    for row in (0..x.len()).filter(|&row| mask[row] == 1 && matrix.span(row).len() > 1) {
        let product: f64 = matrix.entries(row).map(|(column, value)| value * x[column]).sum();
        x[row] += over_diagonal(b[row] - product, original.get(row, row));
    }
}

/// Adds to each decoupled row of `x` what clears its `residual`.
pub(super) fn relax_decoupled(equations: &Equations, residual: &[f64], x: &mut [f64]) {
    let Some(mask) = equations.is_decoupled.as_deref() else { return };
    tiles(x.len()).each(x, |rows, x| {
        let (diagonal, mask) = (&mut [0.0; TILE][..x.len()], &mask[rows.clone()]);
        match &equations.original {
            Some(original) => (diagonal.iter_mut().zip(rows.clone()).zip(mask))
                .filter(|(_, mask)| **mask == 1)
                .for_each(|((entry, row), _)| *entry = original.get(row, row)),
            None => equations.coefficients.write_diagonal(rows.clone(), diagonal),
        }
        update_tile(diagonal, &residual[rows], |entry, residual| over_diagonal(residual, entry));
        update_tile(diagonal, mask, |step, mask| if mask == 1 { step } else { 0.0 });
        update_tile(x, diagonal, |x, step| x + step);
    });
}

#[inline(always)]
fn over_diagonal(value: f64, diagonal: f64) -> f64 {
    if diagonal == 0.0 { 0.0 } else { value / diagonal }
}

pub(super) fn clear_decoupled(equations: &Equations, values: &mut [f64]) {
    let Some(mask) = equations.is_decoupled.as_deref() else { return };
    tiles(values.len()).each(values, |rows, values| {
        update_tile(values, &mask[rows], |value, mask| if mask == 1 { 0.0 } else { value });
    });
}

pub(super) fn clear_empty_rows(equations: &Equations, values: &mut [f64]) {
    let Some(mask) = equations.is_decoupled.as_deref() else { return };
    tiles(values.len()).each(values, |rows, values| {
        let diagonal = &mut [0.0; TILE][..values.len()];
        equations.coefficients.write_diagonal(rows.clone(), diagonal);
        update_tile(diagonal, &mask[rows], |entry, mask| if mask == 1 { entry } else { 1.0 });
        update_tile(values, diagonal, |value, entry| if entry == 0.0 { 0.0 } else { value });
    });
}

/// The norm of a vector, which is refused if it holds a NaN or an infinity.
pub(super) fn finite_norm(equations: &Equations, values: &[f64], name: &str) -> Result<f64> {
    let norm = equations.comm().norm(norm(values));
    if norm.is_finite() {
        return Ok(norm);
    }
    let culprit = || match values.iter().position(|value| !value.is_finite()) {
        Some(row) => refuse!(
            "the {name} is {} at {}; it must be finite",
            values[row],
            equations.describe(equations.coefficients.first_row() + row)
        ),
        None => Ok(()),
    };
    equations.comm().agree(culprit())?;
    refuse!("the norm of the {name} overflows; scale the problem down")
}
