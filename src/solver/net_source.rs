//! Whether the sources of each floating component and empty row add up to zero, as far as
//! rounding and sampling let them.

use std::ops::Range;

use super::Options;
use super::eliminate::{Discretisation, Elimination};
use super::equations::Equations;
use super::null_space::NullSpace;
use crate::kernel::vector::{Extremes, TILE, tiles, update_tile};
use crate::kernel::{dot, norm, sum, sum_of_magnitudes};
use crate::krylov::System;
use crate::sparse::analysis::{Precision, Support};
use crate::{Error, NetSource, Result};

const FLOATING: Option<Support> = Some(Support::Floating);
/// What a few tens of operations in `f64` leave in a value that should be zero.
const ROUNDING: f64 = 32.0 * f64::EPSILON;
/// A right-hand side with fewer digits than this holds round numbers, which are exact.
const FEWEST_DIGITS: i32 = 5;
/// A grid's source that misses by more than this part of its size is not merely badly sampled.
const MOST_SAMPLING_ERROR: f64 = 0.01;

/// Refuses the net sources that nothing explains, unless they are to be removed. `reduced` is what
/// is left of `b` on the coupled rows.
pub(super) fn check_net_sources(
    found: &mut Elimination,
    (equations, grid): (&Equations, Option<&dyn Discretisation>),
    options: &Options,
    [b, reduced]: [&[f64]; 2],
    scratch: &mut [f64],
) -> Result<()> {
    let (components, tolerance) = (&*equations.components, options.tolerance);
    let mut largest = None;
    // What rounding elsewhere in the system can leave in a row that has no source of its own.
    let mut noise =
        || *largest.get_or_insert_with(|| ROUNDING * largest_source(equations, reduced));

    if let Some((row, total)) = driven_empty_rows(equations, b, 0.0)
        .and_then(|_| driven_empty_rows(equations, b, noise() + tolerance.atol))
    {
        if !options.balance {
            return Err(no_solution(equations, row.0, 1.0, row.1));
        }
        found.removed += total;
    }
    if !components.has(Support::Floating) {
        return Ok(());
    }
    components.totals(FLOATING, &mut found.nets, |run| sum(&reduced[run]));
    components.totals(FLOATING, &mut found.sizes, |run| sum_of_magnitudes(&reduced[run]));
    // No scale is over 1, so what they leave of `atol` is at least this.
    let least_scale = || equations.scales.iter().fold(1.0, |least: f64, it| least.min(it.abs()));
    let atol = if tolerance.atol > 0.0 { tolerance.atol * least_scale() } else { 0.0 };
    let share = atol / (components.count() as f64).sqrt();
    // Leaves in `sizes` what is beyond the tolerance, as a size to measure sampling against.
    for (at, (net, size)) in found.nets.iter().zip(&mut found.sizes).enumerate() {
        let rows = components.sizes[at];
        let allowed = tolerance.rtol.max(ROUNDING) * *size + share * rows.sqrt();
        if net.abs() <= allowed || net.abs() <= noise() * rows {
            *size = 0.0;
        } else {
            found.removed += net.abs();
        }
    }
    if options.balance || found.sizes.iter().all(|&size| size == 0.0) {
        return Ok(());
    }
    match grid {
        Some(grid) => grid.write_sampling_error(scratch),
        None => {
            // A product with a rounded matrix adds up to `sum s_i x_i`, where each row sum `s_i` is
            // noise, and `|b|` adds up to at least `d x` for one row.
            let of_matrix = equations.rounding.max(equations.asymmetry) * (b.len() as f64).sqrt();
            let precision = Precision::of(b, FEWEST_DIGITS);
            tiles(b.len()).each(&mut *scratch, |rows, errors| {
                update_tile(errors, &b[rows.clone()], |_, b| {
                    precision.error(b) + of_matrix * b.abs()
                });
                let scales = equations.scales.get(rows).unwrap_or_default();
                update_tile(errors, scales, |error, scale| error * scale.abs());
            });
        }
    }
    for (at, &size) in found.sizes.iter().enumerate().filter(|(_, size)| **size > 0.0) {
        let own =
            components.runs(FLOATING).filter(|run| run.1 == at).map(|run| sum(&scratch[run.0]));
        let explained = equations.comm().sum(own.sum()).min(MOST_SAMPLING_ERROR * size);
        if found.nets[at].abs() > explained {
            let net = equations.sign * found.nets[at];
            return Err(no_solution(
                equations,
                components.first_rows[at],
                components.sizes[at],
                net,
            ));
        }
    }
    Ok(())
}

/// The same for the other null vectors. Returns the size of what is to be removed.
pub(super) fn check_null_vectors(
    equations: &Equations,
    null: &NullSpace,
    options: &Options,
    (b, reduced): (&[f64], &[f64]),
    [parts, sizes]: [&mut Vec<f64>; 2],
) -> Result<f64> {
    let (components, tolerance, mut removed) = (&*equations.components, options.tolerance, 0.0);
    components.totals(None, sizes, |run| norm(&reduced[run]));
    for vector in &null.0 {
        components.totals(None, parts, |run| dot(&vector[run.clone()], &reduced[run]));
        // A null vector that was computed has some twelve digits.
        let is_beyond =
            |&at: &usize| parts[at].abs() > tolerance.rtol.max(1e-12) * sizes[at] + tolerance.atol;
        for at in (0..components.count()).filter(is_beyond) {
            let rounding = Precision::of(b, FEWEST_DIGITS).error(sizes[at]);
            if !options.balance && parts[at].abs() > rounding {
                let (row, size) = (components.first_rows[at], components.sizes[at] as usize);
                let net = equations.sign * parts[at];
                return Err(Error::NoSolution(NetSource {
                    row,
                    size,
                    net,
                    cell: None,
                    is_constant: false,
                }));
            }
            removed += parts[at].abs();
        }
    }
    Ok(removed)
}

/// The largest entry of `b`, away from the rows that a wall's value or a penalty swells.
fn largest_source(equations: &Equations, b: &[f64]) -> f64 {
    let of_tile = |rows: Range<usize>, ()| {
        let [mut sums, mut diagonal] = [[0.0; TILE]; 2];
        let (sums, diagonal) = (&mut sums[..rows.len()], &mut diagonal[..rows.len()]);
        equations.coefficients.write_row_sums(rows.clone(), sums);
        equations.coefficients.write_diagonal(rows.clone(), diagonal);
        update_tile(sums, diagonal, |sum, diagonal| sum / diagonal);
        update_tile(sums, &b[rows], |share, b| if share < 0.125 { b } else { 0.0 });
        Extremes::of_tile(sums)
    };
    equations
        .comm()
        .extremes(tiles(b.len()).reduce((), of_tile, Extremes::merge))
        .largest_magnitude()
}

/// The first empty row where `b` is over `allowed`, with that value, and the total size of all such.
fn driven_empty_rows(
    equations: &Equations,
    b: &[f64],
    allowed: f64,
) -> Option<((usize, f64), f64)> {
    let (mask, comm) = (equations.is_decoupled.as_deref()?, equations.comm());
    let of_tile = |rows: Range<usize>, ()| {
        let sources = &mut [0.0; TILE][..rows.len()];
        equations.coefficients.write_diagonal(rows.clone(), sources);
        update_tile(sources, &b[rows.clone()], move |entry, b| {
            if entry == 0.0 && b.abs() > allowed { b } else { 0.0 }
        });
        update_tile(sources, &mask[rows.clone()], |b, mask| if mask == 1 { b } else { 0.0 });
        let total = sum_of_magnitudes(sources);
        let first = (total > 0.0).then(|| rows.zip(sources).find(|source| *source.1 != 0.0));
        (first.flatten().map(|(row, b)| (row, *b)), total)
    };
    let (first, total) = tiles(b.len()).reduce((), of_tile, |a, b| (a.0.or(b.0), a.1 + b.1));
    let mut first =
        first.map_or([0.0; 2], |(row, b)| [(equations.coefficients.first_row() + row) as f64, b]);
    if !comm.is_alone() {
        first =
            comm.gather(&[first]).concat().into_iter().find(|row| row[1] != 0.0).unwrap_or(first);
    }
    let total = comm.sum(total);
    (total > 0.0).then_some(((first[0] as usize, first[1]), total))
}

fn no_solution(equations: &Equations, row: usize, size: f64, net: f64) -> Error {
    let cell = equations.is_grid.then(|| equations.describe(row));
    Error::NoSolution(NetSource { row, size: size as usize, net, cell, is_constant: true })
}
