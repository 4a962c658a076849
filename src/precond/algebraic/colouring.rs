//! Renumbers the unknowns by colour, so that Gauss-Seidel can relax a whole colour at once.

use std::ops::Range;

use crate::kernel::Buffer;
use crate::sparse::{Rows, accumulate};

/// The rows that are packed together while they are in cache.
pub(super) const BLOCK: usize = 8192;

/// The unknowns in order of colour. Those of one colour from one block of rows are a *window*.
pub(super) struct Colouring {
    /// Each row's colour, until the level is packed.
    pub colour_of: Buffer<u32>,
    /// The row at each position, and the position of each row.
    pub rows: Buffer<u32>,
    pub positions: Buffer<u32>,
    /// The first position of each window, colour by colour.
    pub starts: Vec<u32>,
    pub colours: usize,
    pub blocks: usize,
}

impl Colouring {
    /// Gives each row in turn the first colour that none of its neighbours has.
    pub fn new(matrix: Rows) -> Self {
        // Colours count from 1 here, so that rows still to come hold one that is never given.
        let mut colour_of = Buffer::<u32>::zeros(matrix.len());
        let (all, mut taken_by) = (&mut *colour_of, vec![usize::MAX; 2]);
        for row in 0..matrix.len() {
            for (column, value) in matrix.stream(row) {
                taken_by[all[column] as usize * usize::from(value != 0.0)] = row;
            }
            let colour = 1 + taken_by[1..].iter().take_while(|&&taker| taker == row).count();
            all[row] = colour as u32;
            if colour + 1 == taken_by.len() {
                taken_by.push(usize::MAX);
            }
        }
        let (colours, blocks) = (taken_by.len() - 2, matrix.len().div_ceil(BLOCK));
        let window = |row: usize, colour: u32| (colour as usize - 1) * blocks + row / BLOCK;
        let mut starts = vec![0; colours * blocks + 1];
        all.iter().enumerate().for_each(|(row, &colour)| starts[window(row, colour) + 1] += 1);
        accumulate(&mut starts);
        let (mut next, mut rows, mut positions) =
            (starts.clone(), Buffer::zeros(matrix.len()), Buffer::zeros(matrix.len()));
        let by_position = &mut *rows;
        for (row, (colour, position)) in all.iter_mut().zip(&mut *positions).enumerate() {
            let next = &mut next[window(row, *colour)];
            (by_position[*next as usize], *position) = (row as u32, *next);
            *next += 1;
            *colour -= 1;
        }
        Self { colour_of, rows, positions, starts, colours, blocks }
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
