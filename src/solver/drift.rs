//! How far new coefficients are from the old, in the sense that matters to a preconditioner.

use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use super::equations::Equations;
use crate::kernel::blocks::Blocks;
use crate::kernel::vector::{Extremes, TILE, tiles, update_tile};
use crate::krylov::System;

/// The greatest ratio of a new link or row sum to the old one, over the least. Between diffusion
/// matrices this bounds the ratio of their energies, and so what an old preconditioner can lose.
/// Infinite where there is no such bound, and as soon as it is seen to pass `limit`.
pub(super) fn drift(old: &Equations, new: &Equations, limit: f64) -> f64 {
    let is_past = AtomicBool::new(false);
    let unless_past = |ratios: &dyn Fn() -> Extremes| {
        if is_past.load(Relaxed) {
            return Extremes::NONE.with(f64::INFINITY);
        }
        let found = ratios();
        if spread(found) > limit {
            is_past.store(true, Relaxed);
        }
        found
    };
    let links = match ((old.stencil(), new.stencil()), (&old.matrix, &new.matrix)) {
        ((Some(old), Some(new)), _) if old.lattice() == new.lattice() => {
            let of_lines = |lines: Range<usize>, ()| {
                let is_new = |&line: &usize| {
                    line == 0
                        || !(old.are_duplicates(line - 1, line)
                            && new.are_duplicates(line - 1, line))
                };
                let faces = lines.filter(is_new).flat_map(|line| {
                    let [old, new] =
                        [old, new].map(|stencil| stencil.line(stencil.slab.place(line)).upper);
                    old.into_iter().zip(new)
                });
                faces
                    .map(|(old, new)| unless_past(&|| ratios(old, new)))
                    .fold(Extremes::NONE, Extremes::merge)
            };
            Blocks::new(old.slab.lines(), 16, 4 * old.lattice().line_len()).reduce(
                (),
                of_lines,
                Extremes::merge,
            )
        }
        (_, (Some(old), Some(new)))
            if old.offsets() == new.offsets() && old.columns() == new.columns() =>
        {
            let of_tile = |entries: Range<usize>, ()| {
                unless_past(&|| {
                    ratios(&old.values()[entries.clone()], &new.values()[entries.clone()])
                })
            };
            tiles(old.nnz()).reduce((), of_tile, Extremes::merge)
        }
        _ => return f64::INFINITY,
    };
    let of_row_sums = |rows: Range<usize>, ()| {
        unless_past(&|| {
            let mut row_sums = [[0.0; TILE]; 2];
            old.coefficients.write_row_sums(rows.clone(), &mut row_sums[0][..rows.len()]);
            new.coefficients.write_row_sums(rows.clone(), &mut row_sums[1][..rows.len()]);
            ratios(&row_sums[0], &row_sums[1])
        })
    };
    let all = links.merge(tiles(old.len()).reduce((), of_row_sums, Extremes::merge));
    Some(spread(old.comm().extremes(all))).filter(|&drift| drift <= limit).unwrap_or(f64::INFINITY)
}

fn spread(ratios: Extremes) -> f64 {
    let Extremes { min, max } = ratios.with(1.0);
    if min > 0.0 { max / min } else { f64::INFINITY }
}

/// Two zeros give NaN, which counts for nothing.
fn ratios(old: &[f64], new: &[f64]) -> Extremes {
    let of_tile = |(old, new): (&[f64], &[f64])| {
        let ratios = &mut [0.0; TILE][..old.len()];
        ratios.copy_from_slice(new);
        update_tile(ratios, old, |new, old| new / old);
        Extremes::of_tile(ratios)
    };
    old.chunks(TILE).zip(new.chunks(TILE)).map(of_tile).fold(Extremes::NONE, Extremes::merge)
}
