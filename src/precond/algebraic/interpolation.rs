//! Interpolation from the few coarse unknowns that each fine one depends on most.
//!
//! Each fine unknown first follows its strongest neighbours to one coarse unknown. Passes of
//! Jacobi over the strong neighbours then blend those rows, which reaches coarse unknowns several
//! steps away and keeps the energy low across jumps. The coarse unknowns keep their own values.

use super::coarsening::{FINE, Splitting};
use crate::kernel::Buffer;
use crate::kernel::blocks::Blocks;
use crate::kernel::simd::lanes;
use crate::sparse::{Accumulator, RowSum, Rows};

/// The weights in a row. A fixed number keeps unpredictable branches out of every product.
pub(super) const WIDTH: usize = 4;

/// How far a pass of Jacobi moves a row towards the mean of its neighbours'.
const DAMPING: f64 = 0.75;
/// A weight below this part of its row's largest is dropped.
const SMALL: f32 = 0.08;

/// A weight in the upper half and its column in the lower, so that the greater entry is the
/// greater number. Padding has no weight, and one of the [`Accumulator`]'s spare columns.
pub(super) type Entry = u64;

#[inline(always)]
pub(super) fn entry(column: usize, weight: f32) -> Entry {
    u64::from(weight.to_bits()) << 32 | column as u64
}

#[inline(always)]
pub(super) fn column(entry: Entry) -> usize {
    entry as u32 as usize
}

#[inline(always)]
pub(super) fn weight(entry: Entry) -> f32 {
    f32::from_bits((entry >> 32) as u32)
}

#[inline(always)]
pub(super) fn add_row<const N: usize>(sum: &mut RowSum, factor: f64, row: [Entry; N]) {
    for entry in row {
        sum.add(column(entry), factor * f64::from(weight(entry)));
    }
}

/// The rows of the interpolation, each with its largest weight first.
pub(super) fn interpolation(
    strong: Rows,
    splitting: &Splitting,
    passes: usize,
) -> Buffer<[Entry; WIDTH]> {
    let (numbers, ncols) = (&*splitting.numbers, splitting.coarse.len());
    let parents = follow(strong, &follow(strong, numbers));
    let parents = &*parents;
    let own_parent = |row: usize| {
        [if parents[row] == FINE {
            padding(ncols, row, 0)
        } else {
            entry(parents[row] as usize, 1.0)
        }]
    };
    let mut weights = blend(strong, splitting, own_parent);
    for _ in 1..passes {
        let rows = &*weights;
        weights = blend(strong, splitting, |row| rows[row]);
    }
    weights
}

/// Multiplies each row by its entry of `scales`, if there are any.
pub(super) fn scale_rows(weights: &mut [[Entry; WIDTH]], scales: &[f64]) {
    crate::kernel::blocks::each(scales.len(), &mut weights[..scales.len()], |rows, weights| {
        for (row, &scale) in weights.iter_mut().zip(&scales[rows]) {
            *row = row.map(|old| entry(column(old), weight(old) * scale as f32));
        }
    });
}

#[inline(always)]
fn padding(ncols: usize, row: usize, slot: usize) -> Entry {
    entry(ncols + (row * WIDTH + slot) % Accumulator::SPARE, 0.0)
}

/// Gives each unknown that has no parent that of its strongest neighbour that has one.
fn follow(strong: Rows, parents: &[u32]) -> Buffer<u32> {
    strong.map(|row| {
        if parents[row] != FINE {
            return parents[row];
        }
        let mut best = entry(FINE as usize, 0.0);
        for (neighbour, share) in strong.stream(row) {
            let has_parent = Entry::from(parents[neighbour] != FINE);
            best = best.max(has_parent * entry(parents[neighbour] as usize, share as f32));
        }
        column(best) as u32
    })
}

/// One pass of damped Jacobi on the fine unknowns' rows.
fn blend<const N: usize>(
    strong: Rows,
    splitting: &Splitting,
    old: impl Fn(usize) -> [Entry; N] + Sync,
) -> Buffer<[Entry; WIDTH]> {
    let (numbers, ncols) = (&*splitting.numbers, splitting.coarse.len());
    let mut weights = Buffer::zeros(strong.len());
    Blocks::per_thread(strong.len(), 8 * strong.width()).each(&mut *weights, |rows, weights| {
        let mut accumulator = Accumulator::new(ncols);
        for (row, out) in rows.zip(weights) {
            let (mut largest, mut total) = ([0; WIDTH], 0.0);
            if numbers[row] != FINE {
                (largest[0], total) = (entry(numbers[row] as usize, 1.0), 1.0);
            } else if !strong.span(row).is_empty() {
                let mut sum = accumulator.row();
                add_row(&mut sum, 1.0 - DAMPING, old(row));
                for (neighbour, share) in strong.stream(row) {
                    add_row(&mut sum, DAMPING * share, old(neighbour));
                }
                sum.drain(|column, value| {
                    let mut passed_on = entry(column, value as f32);
                    total += value;
                    for kept in &mut largest {
                        (*kept, passed_on) = (passed_on.max(*kept), passed_on.min(*kept));
                    }
                });
            }
            let weights = truncated(lanes(|slot| weight(largest[slot])), total);
            *out = lanes(|slot| {
                if weights[slot] > 0.0 {
                    entry(column(largest[slot]), weights[slot])
                } else {
                    padding(ncols, row, slot)
                }
            });
        }
    });
    weights
}

/// Drops the small ones of some falling weights, and scales the rest to add up to `total`.
///
/// They are rounded to a fixed point, so that a total of 1 is exact and constants stay null
/// vectors.
#[inline(always)]
fn truncated(weights: [f32; WIDTH], total: f64) -> [f32; WIDTH] {
    let fixed = |weight: f32| (weight + 1.0) - 1.0;
    let kept: [f32; WIDTH] =
        lanes(|slot| if weights[slot] > SMALL * weights[0] { weights[slot] } else { 0.0 });
    let scale = total as f32 / kept.iter().sum::<f32>().max(f32::MIN_POSITIVE);
    let mut weights: [f32; WIDTH] = lanes(|slot| fixed(scale * kept[slot]));
    weights[0] = fixed(total as f32) - weights[1..].iter().sum::<f32>();
    if weights[0] > 0.0 { weights } else { [0.0; WIDTH] }
}
