//! Sorts the entries of one line of a CSR matrix by the neighbour that each leads to.
//!
//! Directions count the lower neighbours by axis, then the upper ones, then the cell itself.

use std::ops::Range;

use crate::grid::Lattice;
use crate::kernel::prefetch;
use crate::kernel::simd::{lanes, vectorised};
use crate::sparse::Rows;

const DIRECTIONS: usize = 7;

/// The distance to a cell's neighbour in each direction. One that it lacks has that of the cell.
#[derive(Clone, Copy, Default)]
struct Distances([u32; DIRECTIONS]);

impl Distances {
    fn of(position: [usize; 3], size: [usize; 3]) -> Self {
        // An axis of two cells has one face, not a second one round the back.
        let lattice = Lattice { size, periodic: size.map(|size| size > 2) };
        Self(lanes(|direction| {
            let (axis, step) = (direction % 3, [-1, 1, 0][direction / 3]);
            let next = lattice.wrap(axis, position[axis] as isize + step).unwrap_or(position[axis]);
            next.wrapping_sub(position[axis]).wrapping_mul(lattice.strides()[axis]) as u32
        }))
    }

    /// [`DIRECTIONS`] if `column` is no neighbour of `cell`.
    #[inline(always)]
    fn direction(self, cell: usize, column: u32) -> usize {
        let distance = column.wrapping_sub(cell as u32);
        (0..DIRECTIONS)
            .fold(DIRECTIONS, |found, at| if self.0[at] == distance { at } else { found })
    }
}

/// One thread's room for a line.
pub(super) struct Directions {
    size: [usize; 3],
    /// For each direction, and then for all that leads elsewhere, each cell's entry negated.
    negated: Vec<f64>,
    /// Which walls the last line lay at, and the distances of its first, inner and last cells.
    walls: Option<[bool; 4]>,
    distances: [Distances; 3],
}

impl Directions {
    pub fn new(size: [usize; 3]) -> Self {
        let negated = vec![0.0; (DIRECTIONS + 1) * size[0]];
        Self { size, negated, walls: None, distances: Default::default() }
    }

    pub fn conductances(&self) -> [&[f64]; DIRECTIONS] {
        std::array::from_fn(|at| &self.negated[at * self.size[0]..][..self.size[0]])
    }

    /// Returns whether all the entries lead to neighbours.
    pub fn read(&mut self, matrix: Rows, line: usize) -> bool {
        let [nx, ny, nz] = self.size;
        let (y, z, first) = (line % ny, line / ny, line * nx);
        let walls = Some([y == 0, y + 1 == ny, z == 0, z + 1 == nz]);
        if std::mem::replace(&mut self.walls, walls) != walls {
            self.distances = [0, 1, nx - 1].map(|x| Distances::of([x, y, z], self.size));
        }
        self.negated[..DIRECTIONS * nx].fill(0.0);
        let is_regular = nx > 2 && self.read_alike(matrix, first + 1..first + nx - 1);
        let mut fits = true;
        for x in (0..nx).step_by(if is_regular { nx - 1 } else { 1 }) {
            let distances = self.distances[if x == 0 { 0 } else { 1 + usize::from(x + 1 == nx) }];
            for (column, value) in matrix.stream(first + x) {
                let direction = distances.direction(first + x, column as u32);
                self.negated[direction * nx + x] = 0.0 - value;
                fits &= (direction < DIRECTIONS) | (value == 0.0);
            }
        }
        fits
    }

    /// Reads a line's inner `cells`, if their rows all have one pattern that leads to neighbours.
    fn read_alike(&mut self, matrix: Rows, cells: Range<usize>) -> bool {
        let (nx, first) = (self.size[0], matrix.span(cells.start));
        let (width, entries) = (first.len(), first.start..matrix.span(cells.end - 1).end);
        let (columns, values) = (&matrix.columns[entries.clone()], &matrix.values[entries]);
        let directions = matrix.columns[first].iter();
        let directions = directions.map(|&column| self.distances[1].direction(cells.start, column));
        if width == 0
            || values.len() != width * cells.len()
            || directions.clone().any(|it| it == DIRECTIONS)
        {
            return false;
        }
        let rise_by = |step: u32, before: &[u32], after: &[u32]| {
            vectorised(
                #[inline(always)]
                || {
                    before
                        .iter()
                        .zip(after)
                        .fold(true, |all, (a, b)| all & (b.wrapping_sub(*a) == step))
                },
            )
        };
        if !rise_by(width as u32, &matrix.starts[cells.clone()], &matrix.ends[cells.clone()])
            || !rise_by(1, columns, &columns[width..])
        {
            return false;
        }
        let mut places = [0; DIRECTIONS];
        places.iter_mut().zip(directions).for_each(|(place, it)| *place = it * nx + 1);
        for (x, row) in values.chunks_exact(width).enumerate() {
            prefetch::ahead_of(row);
            for (place, value) in places.iter().zip(row) {
                self.negated[place + x] = 0.0 - value;
            }
        }
        true
    }
}
