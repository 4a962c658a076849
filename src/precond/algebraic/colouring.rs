//! Renumbers the unknowns by colour, so that Gauss-Seidel can relax a whole colour at once.

use std::ops::{Range, RangeInclusive};
use std::sync::atomic::{AtomicU16, Ordering::Relaxed};

use super::sweep::{Sweep, shared_zeros};
use crate::kernel::Buffer;
use crate::kernel::blocks::{Blocks, Ragged};
use crate::sparse::{LONG_ROW, Rows, SLICE, accumulate, sort_by_counting};

/// The rows that are sorted and packed together, while they are in cache. A small level takes
/// shorter blocks, so that threads can share it.
const BLOCK: RangeInclusive<usize> = 2048..=8192;
const BLOCKS: usize = 16;

/// The row at a position that only fills up a slice.
pub(super) const PADDING: u32 = u32::MAX;

/// The unknowns in order of colour, then of block, and then of their rows' lengths.
pub(super) struct Colouring {
    /// The row at each position, and the position of each row.
    pub rows: Buffer<u32>,
    pub positions: Buffer<u32>,
    /// The first slice of each colour, and the end of the last.
    pub starts: Vec<u32>,
}

/// What else packing needs to know of a colouring.
pub(super) struct Plan {
    pub colour_of: Buffer<u16>,
    /// The slices of each colour in each block, block by block.
    pub windows: Vec<Range<usize>>,
    /// The most entries that a row of each slice has in earlier colours, and in later ones.
    pub steps: Buffer<[u32; 2]>,
}

/// One block's slices, colour by colour, and where each colour starts.
struct Block {
    slices: Vec<([u32; SLICE], [u32; 2])>,
    starts: Vec<usize>,
}

impl Block {
    fn new(matrix: Rows, (colour_of, colours): (&[u16], usize), own: Range<usize>) -> Self {
        let count = |row: usize| {
            let (colour, mut counts) = (colour_of[row], [0_u32; 2]);
            for (column, value) in matrix.stream(row) {
                counts[0] += u32::from((colour_of[column] < colour) & (value != 0.0));
                counts[1] += u32::from((colour_of[column] > colour) & (value != 0.0));
            }
            counts
        };
        let (counts, colour_of) = (Vec::from_iter(own.clone().map(count)), &colour_of[own.clone()]);
        let length = |at: u16, side: usize| LONG_ROW.min(counts[usize::from(at)][side] as usize);
        let (keys, [mut by_earlier, mut sorted]) =
            (LONG_ROW + 1, [(); 2].map(|()| vec![0; own.len()]));
        sort_by_counting(0..own.len() as u16, (keys, |at| length(at, 0)), &mut by_earlier);
        let key = |at| usize::from(colour_of[usize::from(at)]) * keys + length(at, 1);
        let ends = sort_by_counting(by_earlier.iter().copied(), (colours * keys, key), &mut sorted);
        let (mut slices, mut starts, mut start) = (Vec::new(), vec![0], 0);
        for &end in ends[keys - 1..].iter().step_by(keys) {
            slices.extend(sorted[start..end as usize].chunks(SLICE).map(|slice| {
                let (mut rows, mut steps) = ([PADDING; SLICE], [0; 2]);
                for (row, at) in rows.iter_mut().zip(slice.iter().map(|&at| usize::from(at))) {
                    *row = (own.start + at) as u32;
                    steps = [0, 1].map(|side| steps[side].max(counts[at][side]));
                }
                (rows, steps)
            }));
            starts.push(slices.len());
            start = end as usize;
        }
        Self { slices, starts }
    }

    fn window(&self, colour: usize) -> &[([u32; SLICE], [u32; 2])] {
        &self.slices[self.starts[colour]..self.starts[colour + 1]]
    }
}

impl Colouring {
    /// For `matrix`, whose pattern is within that of `symmetric`.
    pub fn new([matrix, symmetric]: [Rows; 2], sweep: Sweep) -> (Self, Plan) {
        let (len, (colour_of, colours)) = (matrix.len(), greedy(symmetric, sweep));
        let block_len = len.div_ceil(BLOCKS).clamp(*BLOCK.start(), *BLOCK.end());
        let by_block = Blocks::new(len, block_len, 4 * matrix.width());
        let blocks = by_block.map((), |own, ()| Block::new(matrix, (&colour_of, colours), own));
        let window = |at: usize| blocks[at % blocks.len()].window(at / blocks.len());
        let lens = (0..colours * blocks.len()).map(|at| window(at).len() as u32);
        let mut starts = Vec::from_iter([0].into_iter().chain(lens));
        accumulate(&mut starts);
        let slices = starts[starts.len() - 1] as usize;
        let (mut rows, mut steps) = (Buffer::zeros(slices * SLICE), Buffer::zeros(slices));
        Blocks::new(starts.len() - 1, 1, block_len / colours).each(
            (Ragged(rows.as_chunks_mut().0, &starts), Ragged(&mut steps, &starts)),
            |own, (Ragged(rows, _), Ragged(steps, _))| {
                for ((rows, steps), slice) in rows.iter_mut().zip(steps).zip(window(own.start)) {
                    (*rows, *steps) = *slice;
                }
            },
        );
        let windows_of = |block: usize| {
            let bounds = starts[block..].windows(2).step_by(blocks.len());
            bounds.map(|bounds| bounds[0] as usize..bounds[1] as usize)
        };
        let mut positions = Buffer::zeros(len);
        Blocks::new(len, block_len, 4).each(&mut *positions, |own, positions| {
            for window in windows_of(own.start / block_len) {
                let window = window.start * SLICE..window.end * SLICE;
                for (position, &row) in window.clone().zip(&rows[window]) {
                    if row != PADDING {
                        positions[row as usize - own.start] = position as u32;
                    }
                }
            }
        });
        let windows = (0..blocks.len()).flat_map(windows_of).collect();
        let starts = starts.iter().copied().step_by(blocks.len()).collect();
        (Self { rows, positions, starts }, Plan { colour_of, windows, steps })
    }

    pub fn colours(&self) -> usize {
        self.starts.len() - 1
    }

    /// The number of positions.
    pub fn len(&self) -> usize {
        self.starts[self.colours()] as usize * SLICE
    }

    #[inline(always)]
    pub fn slices_of(&self, colour: usize) -> Range<usize> {
        self.starts[colour] as usize..self.starts[colour + 1] as usize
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
