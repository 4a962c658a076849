//! The coarse matrix `P' A P`. Each function gives `None` if its result is too large to index.

use std::ops::Range;

use super::interpolation::{Entry, WIDTH, add_row, column, weight};
use crate::kernel::blocks::{Blocks, Ragged};
use crate::kernel::{Buffer, prefetch};
use crate::sparse::{Accumulator, LooseCsr, RowWriter, Rows, accumulate};

/// `P'`, with each entry's column a fine row.
pub(super) struct Transposed {
    offsets: Buffer<u32>,
    entries: Buffer<Entry>,
}

impl Transposed {
    pub fn new(weights: &[[Entry; WIDTH]], ncols: usize) -> Self {
        let reach = |rows: Range<usize>, ()| {
            let columns = weights[rows.clone()].as_flattened().iter().map(|&entry| entry as u32);
            let real =
                |column: u32, otherwise| if column < ncols as u32 { column } else { otherwise };
            let (min, max) = columns.fold((u32::MAX, 0), |(min, max), column| {
                (min.min(column), max.max(real(column, 0)))
            });
            (rows, min as usize..max as usize + 1)
        };
        let reaches = Blocks::new(weights.len(), 4096, WIDTH).map((), reach);
        // Each thread reads the blocks that reach its columns, so no two write one place. What is
        // not its own goes to a spare place at the end, which costs less than a branch.
        let touching = |own: Range<usize>| {
            let blocks = reaches
                .iter()
                .filter(move |(_, reach)| reach.start < own.end && reach.end > own.start);
            blocks.map(|(rows, _)| rows.clone())
        };
        let shares = Blocks::per_thread(ncols, 2 * WIDTH * weights.len() / ncols);
        let mut offsets = Buffer::<u32>::zeros(ncols + 1);
        shares.each(&mut offsets[1..], |own, out| {
            let mut counts = vec![0; own.len() + 1];
            for rows in touching(own.clone()) {
                for &entry in weights[rows].as_flattened() {
                    counts[column(entry).wrapping_sub(own.start).min(own.len())] += 1;
                }
            }
            out.copy_from_slice(&counts[..own.len()]);
        });
        accumulate(&mut offsets);
        let mut entries = Buffer::zeros(offsets[ncols] as usize);
        shares.each(Ragged(&mut entries, &offsets), |own, Ragged(entries, starts)| {
            let (mut next, mut spare): (Vec<u32>, _) =
                (starts.iter().map(|start| start - starts[0]).collect(), 0);
            for row in touching(own.clone()).flatten() {
                for entry in weights[row] {
                    let place = column(entry).wrapping_sub(own.start).min(own.len());
                    *entries.get_mut(next[place] as usize).unwrap_or(&mut spare) =
                        entry >> 32 << 32 | row as u64;
                    next[place] += u32::from(place < own.len());
                }
            }
        });
        Self { offsets, entries }
    }

    pub fn len(&self) -> usize {
        self.offsets.len() - 1
    }

    pub fn nnz(&self) -> usize {
        self.entries.len()
    }

    /// A closure that gives each row's entries.
    #[inline(always)]
    pub fn rows<'a>(&'a self) -> impl Fn(usize) -> &'a [Entry] + Copy {
        let (offsets, entries) = (&*self.offsets, &*self.entries);
        move |row| &entries[offsets[row] as usize..offsets[row + 1] as usize]
    }
}

/// `A P`
pub(super) fn a_p(matrix: Rows, weights: &[[Entry; WIDTH]], ncols: usize) -> Option<LooseCsr> {
    LooseCsr::build(matrix.len(), (2 * matrix.width() + 2 * WIDTH).min(ncols), || {
        let mut accumulator = Accumulator::new(ncols);
        #[inline(always)]
        move |row, out: &mut RowWriter| {
            let mut sum = accumulator.row();
            for (middle, value) in matrix.stream(row) {
                add_row(&mut sum, value, weights[middle]);
            }
            sum.drain(|column, value| out.push(column, value));
        }
    })
}

/// `P' (A P)`
pub(super) fn pt_a_p(transposed: &Transposed, a_p: Rows) -> Option<LooseCsr> {
    let (size, rows) = (transposed.len(), transposed.rows());
    LooseCsr::build(size, (10 * a_p.width() + 16).min(size), || {
        let mut accumulator = Accumulator::new(size);
        #[inline(always)]
        move |row, out: &mut RowWriter| {
            let mut sum = accumulator.row();
            for &entry in rows((row + 1).min(size - 1)) {
                let span = a_p.span(column(entry));
                prefetch::start_of(&a_p.columns[span.clone()]);
                prefetch::start_of(&a_p.values[span]);
            }
            for &entry in rows(row) {
                let factor = f64::from(weight(entry));
                for (column, value) in a_p.entries(column(entry)) {
                    sum.add(column, factor * value);
                }
            }
            sum.drain(|column, value| out.push(column, value));
        }
    })
}

#[cfg(test)]
mod tests {
    use nalgebra::DMatrix;

    use super::super::setup::choose_interpolation;
    use super::super::strength::{diagonal, strong_neighbours};
    use super::super::sweep::Sweep;
    use super::*;
    use crate::{Grid, Point, Problem};

    fn dense(matrix: Rows, ncols: usize) -> DMatrix<f64> {
        let mut dense = DMatrix::zeros(matrix.len(), ncols);
        for row in 0..matrix.len() {
            matrix.entries(row).for_each(|(column, value)| dense[(row, column)] += value);
        }
        dense
    }

    #[test]
    fn the_coarse_matrix_is_the_plain_triple_product() {
        let k = |p: Point| (3.0 * (17.0 * p.x * p.y + 5.0 * p.z).sin()).exp();
        let grid = Problem::new(Grid::new([9, 7, 5])).conductivity(k);
        let matrix = grid.assemble().unwrap().matrix().unwrap();
        let (matrix, len) = (matrix.rows(), matrix.nrows());
        let diagonal = Buffer::from_fn(len, |row| diagonal(matrix, row));
        let strong = strong_neighbours(matrix, &diagonal, &[], &[], 0).unwrap();
        for (is_aggressive, passes) in [(true, 1), (false, 2)] {
            let (weights, points) =
                choose_interpolation(strong.rows(), Sweep::new(matrix), is_aggressive, passes)
                    .unwrap();
            let p = DMatrix::from_fn(len, points.len(), |row, at| {
                let entries = weights[row].iter().filter(|&&entry| column(entry) == at);
                entries.map(|&entry| f64::from(weight(entry))).sum::<f64>()
            });
            let product = a_p(matrix, &weights, points.len()).unwrap();
            let coarse = pt_a_p(&Transposed::new(&weights, points.len()), product.rows()).unwrap();
            let expected = p.transpose() * dense(matrix, len) * &p;
            assert!(
                (dense(coarse.rows(), points.len()) - &expected).amax() < 1e-14 * expected.amax()
            );
        }
    }
}
