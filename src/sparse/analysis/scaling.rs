//! Finds the scaling of its rows that makes a matrix symmetric.
//!
//! Mirrored ghost points, differences on an uneven grid and rows divided by their volumes all have
//! one. A spanning tree of the matrix's graph sets it, since `s_i a_ij = s_j a_ji`, and the other
//! entries test it.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use super::ASYMMETRY;
use crate::kernel::blocks::Ragged;
use crate::kernel::vector::{Extremes, tiles};
use crate::kernel::{Buffer, normaliser};
use crate::sparse::Csr;

/// An entry under this part of its diagonal may be what cancellation left. The tree takes it last.
const WEAK: f64 = 1e-4;
/// The roundings in an entry, and those that add up along a path of the tree.
const ROUNDINGS: f64 = 8.0;
pub(crate) const ROUNDINGS_ON_A_PATH: f64 = 256.0;
/// One row in so many is tested as the tree grows, so that convection is soon seen.
const SAMPLED: usize = 64;
/// A cycle in `f32` has the range for scales this far apart.
const WIDEST: f64 = 1e20;
/// Convection down a gradient has a scaling too, but an exponential one. It is of no use if it
/// spreads the diagonal entries by more than this.
pub(crate) const ADDED_CONTRAST: f64 = 1e10;

/// `S A`, made symmetric to the last bit with its row sums kept.
pub(crate) struct Symmetrised {
    pub matrix: Csr,
    /// None is larger than 1. Empty if the matrix was symmetric but for its rounding to `f32`.
    pub scales: Buffer<f64>,
    /// The most that this changed a row of `S A`, over its diagonal entry.
    pub change: f64,
}

/// The symmetric form with a positive diagonal, if there is one.
pub(crate) fn symmetrised(matrix: &Csr) -> Option<Symmetrised> {
    let is_f32 = matrix.values().iter().all(|&value| f64::from(value as f32) == value);
    let unit = if is_f32 { f32::EPSILON.into() } else { f64::EPSILON };
    let test = Test {
        matrix,
        diagonal: &matrix.diagonal(),
        of_link: ASYMMETRY.max(ROUNDINGS_ON_A_PATH * unit),
        of_diagonal: ROUNDINGS * unit,
    };
    let is_rounded = is_f32 && unsymmetric_entry(matrix, test.of_diagonal).is_none();
    let unscaled = is_rounded.then(|| test.symmetrise(Buffer::default())).flatten();
    unscaled.or_else(|| test.symmetrise(test.tree_scales()?))
}

/// A quick guess at the scales of a matrix in natural order, whose first or last row is not
/// symmetric: the tree links each row to its first column. The caller must test them.
pub(crate) fn natural_scales(matrix: &Csr) -> Option<Buffer<f64>> {
    let (rows, last) = (matrix.rows(), matrix.nrows().checked_sub(1)?);
    let differs = |scales: [f64; 2], row: usize, (column, value): (usize, f64)| {
        let gap = scales[0] * value - scales[1] * matrix.get(column, row);
        gap.abs() > ASYMMETRY * (scales[0] * value).abs()
    };
    [0, last].into_iter().find(|&row| rows.entries(row).any(|it| differs([1.0; 2], row, it)))?;
    let (mut parents, mut all) = (Buffer::<u32>::zeros(last + 1), Buffer::zeros(last + 1));
    rows.blocks().each((&mut *parents, &mut *all), |own, (parents, ratios)| {
        for ((row, parent), ratio) in own.zip(parents).zip(ratios) {
            let first = rows.stream(row).find(|entry| entry.1 != 0.0).filter(|it| it.0 < row);
            (*parent, *ratio) = first.map_or((row as u32, 1.0), |(column, value)| {
                let mirror = rows.entries(column).find(|entry| entry.0 == row);
                (column as u32, mirror.map_or(0.0, |mirror| mirror.1 / value))
            });
        }
    });
    let scales = &mut *all;
    parents.iter().enumerate().for_each(|(row, &parent)| scales[row] *= scales[parent as usize]);
    let range = Extremes::of(scales);
    let fits =
        |row: usize| !rows.entries(row).any(|it| differs([scales[row], scales[it.0]], row, it));
    let is_likely = range.min > 0.0 && range.max <= WIDEST * range.min && range.max.is_finite();
    if !(is_likely && (0..=last).step_by(1 + last / SAMPLED).all(fits)) {
        return None;
    }
    let unit = normaliser(range.max) / 2.0;
    tiles(last + 1).each(scales, |_, scales| scales.iter_mut().for_each(|scale| *scale *= unit));
    Some(all)
}

/// The first entry that differs from its mirror image by over that part of the diagonal, and by
/// more than the rounding of its own digits.
pub(crate) fn unsymmetric_entry(matrix: &Csr, tolerance: f64) -> Option<(usize, usize)> {
    let rows = matrix.rows();
    // In a short row, counting the columns before one takes no branch, and a search takes several.
    let get = |row: usize, column: usize| {
        let (span, column) = (rows.span(row), column as u32);
        let columns = &rows.columns[span.clone()];
        let at = match columns.len() {
            ..=32 => columns.iter().filter(|&&other| other < column).count(),
            _ => columns.partition_point(|&other| other < column),
        };
        if columns.get(at) == Some(&column) { rows.values[span.start + at] } else { 0.0 }
    };
    let differs = |row: usize, (column, value): (usize, f64)| {
        let (gap, root) =
            ((value - get(column, row)).abs(), |row: usize| get(row, row).abs().sqrt());
        gap > ASYMMETRY * value.abs() && gap > tolerance * root(row) * root(column)
    };
    let earliest = AtomicUsize::new(usize::MAX);
    let first = |own: Range<usize>, ()| {
        let mut open = own.take_while(|&row| row < earliest.load(Relaxed));
        open.find_map(|row| {
            rows.stream(row).find(|&entry| differs(row, entry)).map(|it| (row, it.0))
        })
        .inspect(|entry| _ = earliest.fetch_min(entry.0, Relaxed))
    };
    rows.blocks().reduce((), first, Option::or)
}

struct Test<'a> {
    matrix: &'a Csr,
    diagonal: &'a [f64],
    /// What a scaled entry and its mirror image may differ by.
    of_link: f64,
    of_diagonal: f64,
}

impl Test<'_> {
    /// The entry of the symmetric form, unless the two that it comes from disagree.
    fn mean(&self, scales: [f64; 2], row: usize, (column, value): (usize, f64)) -> Option<f64> {
        let (own, mirror) = (scales[0] * value, scales[1] * self.matrix.get(column, row));
        let diagonal = (scales[0] * self.diagonal[row]).min(scales[1] * self.diagonal[column]);
        let allowed = self.of_link * own.abs().min(mirror.abs()) + self.of_diagonal * diagonal;
        let mean = if own == 0.0 || mirror == 0.0 { 0.0 } else { own / 2.0 + mirror / 2.0 };
        ((own - mirror).abs() <= allowed).then_some(mean)
    }

    /// Breadth first, which keeps the paths short.
    fn tree_scales(&self) -> Option<Buffer<f64>> {
        let (rows, diagonal) = (self.matrix.rows(), self.diagonal);
        let (mut all, mut queue, mut weak) =
            (Buffer::zeros(rows.len()), VecDeque::new(), Vec::new());
        let (scales, mut visited): (&mut [f64], usize) = (&mut all, 0);
        for root in 0..rows.len() {
            if scales[root] == 0.0 {
                scales[root] = diagonal[root].signum();
                queue.push_back(root);
            }
            let join = |scales: &mut [f64], row: usize, (column, value): (usize, f64)| {
                let ratio = value / self.matrix.get(column, row);
                scales[column] = if ratio.is_finite() { scales[row] * ratio } else { 0.0 };
                (scales[column] != 0.0).then_some(column)
            };
            loop {
                while let Some(row) = queue.pop_front() {
                    visited += 1;
                    for entry in rows.entries(row).filter(|entry| entry.1 != 0.0) {
                        let share = (entry.1 / diagonal[row]).abs();
                        if scales[entry.0] != 0.0 {
                            if visited % SAMPLED == 0 {
                                self.mean([scales[row], scales[entry.0]], row, entry)?;
                            }
                        } else if share > WEAK {
                            queue.push_back(join(scales, row, entry)?);
                        } else {
                            weak.push((row, entry));
                        }
                    }
                }
                let Some((row, entry)) = weak.pop() else { break };
                let least = diagonal[row].abs().min(diagonal[entry.0].abs());
                if scales[entry.0] == 0.0 && entry.1.abs() > self.of_diagonal * least {
                    queue.extend(join(scales, row, entry));
                }
            }
        }
        let range = |value: &dyn Fn(usize) -> f64| {
            let sizes = (0..rows.len()).map(|row| value(row).abs()).filter(|&size| size != 0.0);
            sizes.fold(Extremes::NONE, Extremes::with)
        };
        let [own, before, after] = [
            range(&|row| scales[row]),
            range(&|row| diagonal[row]),
            range(&|row| scales[row] * diagonal[row]),
        ];
        let spread = |range: Extremes| range.max / range.min;
        let unit = normaliser(own.max) / 2.0;
        scales.iter_mut().for_each(|scale| *scale *= unit);
        (spread(own) <= WIDEST && spread(after) <= ADDED_CONTRAST * spread(before)).then_some(all)
    }

    fn symmetrise(&self, scales: Buffer<f64>) -> Option<Symmetrised> {
        let (rows, mut values) = (self.matrix.rows(), Buffer::zeros(self.matrix.nnz()));
        let scale = |row: usize| scales.get(row).copied().unwrap_or(1.0);
        let write = |own: Range<usize>, Ragged(values, starts): Ragged<f64>| {
            let mut change = 0.0_f64;
            for (row, start) in own.zip(starts) {
                let values = &mut values[(start - starts[0]) as usize..];
                let (mut centre, mut moved, mut size, mut is_empty) = (None, 0.0, 0.0, true);
                for (at, entry) in rows.entries(row).enumerate() {
                    is_empty &= entry.1 == 0.0;
                    if entry.0 == row {
                        centre = Some(at);
                        continue;
                    }
                    values[at] = self.mean([scale(row), scale(entry.0)], row, entry)?;
                    let gap = scale(row) * entry.1 - values[at];
                    (moved, size) = (moved + gap, size + gap.abs());
                }
                if !is_empty {
                    let diagonal = Some(scale(row) * self.diagonal[row]).filter(|&it| it > 0.0)?;
                    (values[centre?], change) = (diagonal + moved, change.max(size / diagonal));
                }
            }
            Some(change)
        };
        let output = Ragged(&mut values, self.matrix.offsets());
        let change = rows.blocks().reduce(output, write, |a, b| Some(a?.max(b?)))?;
        Some(Symmetrised { matrix: self.matrix.with_values(values), scales, change })
    }
}
