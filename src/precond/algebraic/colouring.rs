//! Renumbers the unknowns by colour, so that Gauss-Seidel can relax a whole colour at once.

use std::ops::{Range, RangeInclusive};
use std::sync::atomic::{AtomicU16, Ordering::Relaxed};

use super::sweep::{Sweep, shared_zeros};
use crate::kernel::Buffer;
use crate::kernel::blocks::{Blocks, Ragged};
use crate::sparse::{Rows, accumulate};

/// The rows that are packed together while they are in cache. A small level takes shorter blocks,
/// so that threads can share it.
const BLOCK: RangeInclusive<usize> = 1024..=8192;
const BLOCKS: usize = 16;

/// The unknowns in order of colour. Those of one colour from one block of rows are a *window*.
pub(super) struct Colouring {
    /// Each row's colour, until the level is packed.
    pub colour_of: Buffer<u16>,
    /// The row at each position, and the position of each row.
    pub rows: Buffer<u32>,
    pub positions: Buffer<u32>,
    /// The first position of each window, colour by colour.
    pub starts: Vec<u32>,
    pub colours: usize,
    pub blocks: usize,
    pub block_len: usize,
}

impl Colouring {
    pub fn new(matrix: Rows, sweep: Sweep) -> Self {
        let (len, (colour_of, colours)) = (matrix.len(), greedy(matrix, sweep));
        let block_len = len.div_ceil(BLOCKS).clamp(*BLOCK.start(), *BLOCK.end());
        let (blocks, by_block) = (len.div_ceil(block_len).max(1), Blocks::new(len, block_len, 4));
        // Each block's rows by colour, and each row's place in its window.
        let (mut sorted, mut positions) = (Buffer::<u32>::zeros(len), Buffer::<u32>::zeros(len));
        let bounds = by_block.map((&mut *sorted, &mut *positions), |own, (sorted, places)| {
            let mut bounds = vec![0; colours + 1];
            for (&colour, place) in colour_of[own.clone()].iter().zip(&mut *places) {
                *place = bounds[usize::from(colour) + 1];
                bounds[usize::from(colour) + 1] += 1;
            }
            accumulate(&mut bounds);
            for (row, place) in own.zip(places) {
                sorted[(bounds[usize::from(colour_of[row])] + *place) as usize] = row as u32;
            }
            bounds
        });
        let window = |at: usize| {
            let (bounds, sorted) =
                (&bounds[at % blocks][at / blocks..], &sorted[at % blocks * block_len..]);
            &sorted[bounds[0] as usize..bounds[1] as usize]
        };
        let lens = (0..colours * blocks).map(|at| window(at).len() as u32);
        let (mut starts, mut rows): (Vec<_>, _) =
            ([0].into_iter().chain(lens).collect(), Buffer::zeros(len));
        accumulate(&mut starts);
        Blocks::new(colours * blocks, 1, block_len / colours)
            .each(Ragged(&mut rows, &starts), |own, Ragged(rows, _)| {
                rows.copy_from_slice(window(own.start))
            });
        by_block.each(&mut *positions, |own, positions| {
            for (position, &colour) in positions.iter_mut().zip(&colour_of[own.clone()]) {
                *position += starts[usize::from(colour) * blocks + own.start / block_len];
            }
        });
        Self { colour_of, rows, positions, starts, colours, blocks, block_len }
    }

    pub fn len(&self) -> usize {
        self.starts[self.colours * self.blocks] as usize
    }

    /// The windows block by block, which is the order that reads the matrix only once.
    pub fn windows(&self) -> Vec<Range<usize>> {
        let windows = (0..self.blocks)
            .flat_map(|block| (0..self.colours).map(move |colour| colour * self.blocks + block));
        windows
            .map(|window| self.starts[window] as usize..self.starts[window + 1] as usize)
            .collect()
    }

    /// Where a window stands in [`Colouring::windows`].
    pub fn window(&self, colour: usize, block: usize) -> usize {
        block * self.colours + colour
    }

    /// The first position of each of a colour's windows, and the end of the last.
    pub fn starts_of(&self, colour: usize) -> &[u32] {
        &self.starts[colour * self.blocks..=(colour + 1) * self.blocks]
    }

    pub fn positions_of(&self, colour: usize) -> Range<usize> {
        self.starts[colour * self.blocks] as usize..self.starts[(colour + 1) * self.blocks] as usize
    }
}

/// Gives each row in turn the first colour that none of its neighbours has. Returns the number of
/// colours too. Needing 2^16 of them would take more entries than can be indexed.
fn greedy(matrix: Rows, sweep: Sweep) -> (Buffer<u16>, usize) {
    // Colours count from 1 here, so that rows still to come hold one that is never given.
    let colours: Vec<AtomicU16> = shared_zeros(matrix.len());
    let counts = sweep.run(|rows| {
        let (colours, mut count) = (&colours[..], 0);
        for row in rows {
            // The neighbours' colours are gathered as bits, a word at a time.
            let free_from = |first: u32| {
                let bit = |(column, value): (usize, f64)| {
                    let place = u32::from(colours[column].load(Relaxed)).wrapping_sub(first);
                    u64::from((place < u64::BITS) & (value != 0.0)) << (place % u64::BITS)
                };
                let taken = matrix.stream(row).fold(0, |taken, entry| taken | bit(entry));
                (taken != u64::MAX).then(|| first + taken.trailing_ones())
            };
            let colour = (1..).step_by(u64::BITS as usize).find_map(free_from).unwrap_or(1);
            colours[row].store(colour as u16, Relaxed);
            count = count.max(colour as usize);
        }
        count
    });
    let colour_of = Buffer::from_fn(colours.len(), |row| colours[row].load(Relaxed) - 1);
    (colour_of, counts.into_iter().fold(1, usize::max))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::sparse::Csr;

    #[test]
    fn a_dense_matrix_takes_a_colour_for_each_row() {
        let offsets: Vec<u32> = (0..=150).map(|row| 150 * row).collect();
        let columns: Vec<u32> = (0..150 * 150).map(|at| at % 150).collect();
        let matrix = Csr::new(150, offsets, columns, vec![1.0; 150 * 150]).unwrap();
        let (colour_of, colours) = greedy(matrix.rows(), Sweep::new(matrix.rows()));
        assert!(colours == 150 && colour_of.iter().copied().eq(0..150));
    }
}
