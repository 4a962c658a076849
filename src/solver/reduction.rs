//! Takes out of a right-hand side what CG should not see, and puts it back into the solution.

use std::ops::Range;

use super::Options;
use super::equations::Equations;
use crate::cg::System;
use crate::error::refuse;
use crate::kernel::vector::{tiles, update, update_tile};
use crate::kernel::{Buffer, norm, sum};
use crate::{Error, Result};

/// A grid's source that misses balance by less than this part of its size was merely sampled.
const SAMPLING_ERROR: f64 = 0.01;

/// The right-hand side that is left for the iteration.
#[derive(Default)]
pub(super) struct Reduction {
    rhs: Buffer<f64>,
    /// For each unanchored region, the sum of its values and of their sizes.
    sums: Vec<f64>,
    sizes: Vec<f64>,
    /// The sizes of the regions' net sources that were removed, beyond the tolerance.
    pub removed: f64,
    /// The norm that residuals are measured against.
    pub reference: f64,
}

impl Reduction {
    /// Returns the right-hand side to solve for, and the norm that residuals are measured against.
    pub fn reduce<'a>(
        &'a mut self,
        equations: &Equations,
        options: &Options,
        b: &'a [f64],
        scratch: &mut [f64],
    ) -> Result<(&'a [f64], f64)> {
        let (team, regions) = (equations.team(), &equations.regions);
        let whole = finite_norm(equations, b, "right-hand side")?;
        (self.removed, self.reference) = (0.0, whole);
        if equations.lone.is_none() && regions.count() == 0 && equations.sign > 0.0 {
            // One left by an earlier matrix would be taken for this one's.
            self.rhs.truncate(0);
            return Ok((b, whole));
        }
        if self.rhs.len() != b.len() {
            self.rhs = Buffer::zeros(b.len());
        }
        let (rhs, sign) = (&mut *self.rhs, equations.sign);
        match (&equations.original, &equations.lone) {
            (Some(original), Some(lone)) => {
                update(scratch, b, |_, b| b);
                update(
                    scratch,
                    lone,
                    |b, diagonal| if diagonal.abs() > 0.0 { b / diagonal } else { 0.0 },
                );
                original.multiply(scratch, rhs);
                update(rhs, b, move |fixed, b| sign * (b - fixed));
            }
            _ => update(rhs, b, move |_, b| sign * b),
        }
        clear_lone_rows(equations, rhs);
        let drive = team.norm(norm(away_from_anchors(equations, rhs, scratch))).min(whole);
        let negligible = options.tolerance.rtol.max(1e-13) * drive + options.tolerance.atol;
        self.check_empty_rows(equations, options, b, negligible)?;
        if regions.count() > 0 {
            self.remove_net_sources(equations, options, negligible)?;
        }
        self.reference = team.norm(norm(&self.rhs)).min(whole);
        Ok((&self.rhs, self.reference))
    }

    fn check_empty_rows(
        &mut self,
        equations: &Equations,
        options: &Options,
        b: &[f64],
        negligible: f64,
    ) -> Result<()> {
        let Some(lone) = equations.lone.as_deref() else { return Ok(()) };
        let is_driven = |row: &usize| (lone[*row] == 0.0) & (b[*row].abs() > negligible);
        let total =
            tiles(b.len()).sum((), |rows, ()| rows.filter(is_driven).map(|row| b[row].abs()).sum());
        self.removed += equations.team().sum(total);
        if self.removed == 0.0 || options.balance {
            return Ok(());
        }
        let refusal = (0..b.len())
            .find(is_driven)
            .map(|row| unbalanced(equations, equations.first_row() + row, 1.0, b[row]));
        equations.team().agree(refusal.map_or(Ok(()), Err))
    }

    fn remove_net_sources(
        &mut self,
        equations: &Equations,
        options: &Options,
        negligible: f64,
    ) -> Result<()> {
        let regions = &equations.regions;
        self.sums.resize(regions.count(), 0.0);
        self.sizes.resize(regions.count(), 0.0);
        let sampled = if equations.is_field { SAMPLING_ERROR } else { 0.0 };
        if equations.is_field {
            let sizes = |run: Range<usize>| {
                let run: &[f64] = &self.rhs[run];
                tiles(run.len()).sum((), |rows, ()| run[rows].iter().map(|value| value.abs()).sum())
            };
            regions.totals(&mut self.sizes, sizes);
        }
        regions.remove_means(&mut self.rhs, &mut self.sums);
        let share = negligible / (regions.count() as f64).sqrt();
        for (region, &net) in self.sums.iter().enumerate() {
            let rows = regions.sizes[region];
            if net.abs() <= share * rows.sqrt() {
                continue;
            }
            if !options.balance && net.abs() >= sampled * self.sizes[region] {
                return Err(unbalanced(
                    equations,
                    regions.first_rows[region],
                    rows,
                    equations.sign * net,
                ));
            }
            self.removed += net.abs();
        }
        // What rounding leaves of a large mean would be out of range for the little that remains.
        if self.removed > 0.0 {
            regions.remove_means(&mut self.rhs, &mut self.sums);
        }
        Ok(())
    }

    /// The right-hand side that [`Reduction::reduce`] last returned for `b`.
    pub fn rhs<'a>(&'a self, b: &'a [f64]) -> &'a [f64] {
        if self.rhs.is_empty() { b } else { &self.rhs }
    }
}

/// What a net source is compared with. High values on a grid's walls, or the penalties in a matrix,
/// would dwarf any source.
fn away_from_anchors<'a>(
    equations: &Equations,
    rhs: &'a [f64],
    scratch: &'a mut [f64],
) -> &'a [f64] {
    let survey = &equations.survey;
    if survey.leak == 0.0 || !(equations.is_field || survey.has_stiff_rows()) {
        return rhs;
    }
    let usual = if equations.is_field { 0.0 } else { survey.usual_diagonal };
    tiles(rhs.len()).each(&mut *scratch, |rows, out| {
        equations.write_leak(rows.clone(), out);
        update_tile(out, &rhs[rows], move |leak, b| if leak <= usual { b } else { 0.0 });
    });
    scratch
}

fn unbalanced(equations: &Equations, row: usize, size: f64, net: f64) -> Error {
    let cell = equations.is_field.then(|| equations.describe(row));
    Error::NoSolution(crate::NetSource { row, size: size as usize, net, cell })
}

/// The norm of a vector, which is refused if it holds a NaN or an infinity.
pub(super) fn finite_norm(equations: &Equations, values: &[f64], name: &str) -> Result<f64> {
    let norm = equations.team().norm(norm(values));
    if norm.is_finite() {
        return Ok(norm);
    }
    let culprit = || match values.iter().position(|value| !value.is_finite()) {
        Some(row) => refuse!(
            "the {name} is {} at {}; it must be finite",
            values[row],
            equations.describe(equations.first_row() + row)
        ),
        None => Ok(()),
    };
    equations.team().agree(culprit())?;
    refuse!("the norm of the {name} overflows; scale the problem down")
}

/// Takes the net source out of each unanchored region and empty row, with `sums` as scratch.
pub(super) fn balance(equations: &Equations, b: &mut [f64], sums: &mut Vec<f64>) {
    equations.deflate(b, sums);
    if let Some(lone) = &equations.lone {
        update(b, lone, |b, diagonal| if diagonal == 0.0 { 0.0 } else { b });
    }
}

pub(super) fn clear_lone_rows(equations: &Equations, values: &mut [f64]) {
    if let Some(lone) = &equations.lone {
        update(values, lone, |value, diagonal| if diagonal.is_nan() { value } else { 0.0 });
    }
}

/// Solves the rows that have nothing off the diagonal, or nothing that matters. They are zero in
/// `x`.
pub(super) fn solve_lone_rows(
    equations: &Equations,
    b: &[f64],
    x: &mut [f64],
    scratch: &mut [f64],
) {
    let Some(original) = &equations.original else { return relax_lone_rows(equations, b, x) };
    // A row whose neighbours are all fixed is lone too, and needs their values first.
    for _ in 0..2 {
        original.multiply(x, scratch);
        update(scratch, b, |product, b| b - product);
        relax_lone_rows(equations, scratch, x);
    }
}

/// Adds to each lone row of `x` what clears its `residual`.
pub(super) fn relax_lone_rows(equations: &Equations, residual: &[f64], x: &mut [f64]) {
    let Some(lone) = equations.lone.as_deref() else { return };
    tiles(x.len()).each(x, |rows, x| {
        for ((x, residual), diagonal) in x.iter_mut().zip(&residual[rows.clone()]).zip(&lone[rows])
        {
            *x += if diagonal.abs() > 0.0 { residual / diagonal } else { 0.0 };
        }
    });
}

/// Starts from the constant of least energy, if that explains most of `b`. Walls far from zero
/// would otherwise use up the tolerance. Returns whether it did.
pub(super) fn start_from_constant(
    equations: &Equations,
    b: &[f64],
    reference: f64,
    x: &mut [f64],
) -> bool {
    let survey = &equations.survey;
    let constant = equations.team().sum(sum(b)) / survey.leak;
    let is_apt =
        survey.leak > 0.0 && (0.7..1.4).contains(&(constant.abs() * survey.leak_norm / reference));
    if is_apt {
        tiles(x.len()).each(&mut *x, |rows, x| update_tile(x, &b[rows], move |_, _| constant));
        clear_lone_rows(equations, x);
    }
    is_apt
}
