//! Interpolation by passes: in each, a fine unknown takes the mean of its strong neighbours' rows.
//!
//! The first pass is direct interpolation. The second reaches the coarse unknowns two steps away,
//! as extended interpolation does, and a third smooths what aggressive coarsening leaves rough.

use super::coarsening::{FINE, Splitting};
use crate::sparse::{Accumulator, LooseCsr, RowWriter, Rows};

pub(super) fn interpolation(
    strong: Rows,
    splitting: &Splitting,
    passes: usize,
) -> Option<LooseCsr> {
    let mut weights = direct(strong, &splitting.numbers)?;
    for _ in 1..passes {
        weights = smoothed(strong, splitting, weights.rows())?;
    }
    Some(weights)
}

fn direct(strong: Rows, numbers: &[u32]) -> Option<LooseCsr> {
    let write = |row: usize, out: &mut RowWriter| {
        if numbers[row] != FINE {
            return out.push(numbers[row] as usize, 1.0);
        }
        let (mut total, mut reached) = (0.0, 0.0);
        for (column, share) in strong.entries(row) {
            total += share;
            reached += share * f64::from(u8::from(numbers[column] != FINE));
        }
        let scale = total / reached;
        strong.entries(row).for_each(|(column, share)| {
            out.push_if(numbers[column] != FINE, numbers[column] as usize, scale * share)
        });
    };
    LooseCsr::build(strong.len(), strong.width().min(8) + 1, || write)
}

fn smoothed(strong: Rows, splitting: &Splitting, weights: Rows) -> Option<LooseCsr> {
    let (most, small, keep) =
        (crate::tune("PMAX", 4.0) as usize, crate::tune("TRUNC", 0.1), crate::tune("KEEP", 0.0));
    let numbers = &*splitting.numbers;
    LooseCsr::build(strong.len(), most, || {
        let (mut accumulator, mut entries) = (Accumulator::new(splitting.coarse.len()), Vec::new());
        move |row: usize, out: &mut RowWriter| {
            if numbers[row] != FINE {
                return out.push(numbers[row] as usize, 1.0);
            }
            let (mut sum, mut total, mut reached) = (accumulator.row(), 0.0, 0.0);
            for (neighbour, share) in strong.entries(row) {
                total += share;
                reached += share * f64::from(u8::from(!weights.span(neighbour).is_empty()));
                sum.add_row(share, weights, neighbour);
            }
            let mut scale = total / reached;
            if keep > 0.0 && !weights.span(row).is_empty() {
                sum.add_row(keep / scale, weights, row);
                scale /= 1.0 + keep;
            }
            entries.clear();
            sum.drain(|column, weight| entries.push((column, weight)));
            write_largest(&mut entries, scale, most, small, out);
        }
    })
}

/// Writes the largest few `entries`, scaled to add up to `scale` times what all of them did.
#[inline(always)]
fn write_largest(
    entries: &mut Vec<(usize, f64)>,
    scale: f64,
    most: usize,
    small: f64,
    out: &mut RowWriter,
) {
    let (total, largest) = entries
        .iter()
        .fold((0.0, 0.0), |(total, largest), entry| (total + entry.1, entry.1.max(largest)));
    entries.retain(|entry| entry.1 > small * largest);
    if entries.len() > most {
        entries.sort_by(|a, b| b.1.total_cmp(&a.1));
        entries.truncate(most);
    }
    let scale = scale * total / entries.iter().map(|entry| entry.1).sum::<f64>();
    entries.iter().for_each(|&(column, weight)| out.push(column, scale * weight));
}
