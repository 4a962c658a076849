//! Finds a grid's diffusion stencil in a bare CSR matrix.

use std::ops::Range;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

use super::{NewLine, Stencil};
use crate::grid::{Lattice, Slab};
use crate::kernel::blocks::Blocks;
use crate::kernel::prefetch;
use crate::kernel::simd::lanes;
use crate::sparse::Csr;
use crate::sparse::analysis::{ASYMMETRY, EntryHasher, row_sum_or_zero};

/// The distinct distances above the diagonal of a periodic 7-point matrix.
const MOST_BANDS: usize = 6;
/// Shorter lines cost more to visit than the general packed form does.
const SHORTEST_LINE: usize = 3;

impl Stencil {
    /// The stencil of a symmetric 3-, 5- or 7-point matrix in natural order, with no positive
    /// entry off the diagonal and no negative row sum.
    pub fn recognise(matrix: &Csr) -> Option<Self> {
        let (rows, bands) = (matrix.nrows(), sample_bands(matrix)?);
        let strides = || {
            bands.iter().copied().filter(|&band| band >= SHORTEST_LINE && rows.is_multiple_of(band))
        };
        let planes = strides().flat_map(|nx| {
            strides()
                .filter(move |plane| plane.is_multiple_of(nx))
                .map(move |plane| [nx, plane / nx, rows / plane])
        });
        let explains_bands = |size: &[usize; 3]| {
            let strides = Lattice { size: *size, periodic: [false; 3] }.strides();
            bands.iter().all(|&band| {
                (0..3).any(|axis| {
                    [1, size[axis] - 1].map(|cells| cells * strides[axis]).contains(&band)
                })
            })
        };
        planes
            .chain([[rows, 1, 1]])
            .filter(explains_bands)
            .find_map(|size| Self::from_csr(matrix, size))
    }

    fn from_csr(matrix: &Csr, size: [usize; 3]) -> Option<Self> {
        let reader = Reader {
            matrix,
            size,
            misfit: AtomicBool::new(false),
            wraps: Default::default(),
            hasher: EntryHasher::new(),
            lower_hashes: (0..size[1] * size[2]).map(|_| AtomicU64::new(0)).collect(),
        };
        let duplicate_of = |line: usize| {
            let earlier = [1, size[1]].into_iter().filter_map(|back| line.checked_sub(back));
            earlier.into_iter().find(|&earlier| reader.is_shifted_copy(earlier, line))
        };
        let slab = Slab::whole(Lattice { size, periodic: [false; 3] });
        let mut stencil =
            Self::build(slab, duplicate_of, || |line, out: NewLine| reader.read_upper(line, out));
        stencil.slab.lattice.periodic = reader.wraps.each_ref().map(|wraps| wraps.load(Relaxed));
        (!reader.misfit.load(Relaxed) && reader.lower_half_matches(&stencil)).then_some(stencil)
    }
}

/// The distances of entries above the diagonal in some of the rows, unless there are too many.
fn sample_bands(matrix: &Csr) -> Option<Vec<usize>> {
    let mut bands = Vec::new();
    for row in matrix.rows().sample(1024) {
        for (column, value) in matrix.rows().entries(row) {
            if column > row && value != 0.0 && !bands.contains(&(column - row)) {
                bands.push(column - row);
            }
            if bands.len() > MOST_BANDS {
                return None;
            }
        }
    }
    bands.sort_unstable();
    (!bands.is_empty()).then_some(bands)
}

/// The hash of a cell's lower faces.
#[inline(always)]
fn hash_of(hasher: EntryHasher, x: usize, faces: [f64; 3]) -> u64 {
    let of_axis = |axis: usize| hasher.hash((4 * x + axis) as u64, faces[axis]);
    of_axis(0).wrapping_add(of_axis(1)).wrapping_add(of_axis(2))
}

struct Reader<'a> {
    matrix: &'a Csr,
    size: [usize; 3],
    misfit: AtomicBool,
    wraps: [AtomicBool; 3],
    /// A hash of each line's entries below the diagonal, which usually spares a second reading.
    lower_hashes: Vec<AtomicU64>,
    hasher: EntryHasher,
}

/// A row's entries by direction, as conductances, and whether it has any elsewhere.
struct Row {
    diagonal: f64,
    lower: [f64; 3],
    upper: [f64; 3],
    is_stray: bool,
}

impl Row {
    #[inline(always)]
    fn of(by_direction: [f64; 7], is_stray: bool) -> Self {
        let faces = |first: usize| lanes(|axis| 0.0 - by_direction[first + axis]);
        Self { diagonal: by_direction[6], lower: faces(0), upper: faces(3), is_stray }
    }
}

/// A cell's neighbours, in the order of their columns: the distance to each, and its direction.
/// Directions count the lower neighbours by axis, then the upper ones, then the cell itself.
struct Neighbours {
    sorted: [(u32, usize); 7],
    count: usize,
}

impl Neighbours {
    /// `wraps` says whether to look round the back of the box too.
    fn of(position: [usize; 3], size: [usize; 3], wraps: bool) -> Self {
        // An axis of two cells has one face, not a second one round the back.
        let lattice = Lattice { size, periodic: size.map(|size| wraps && size > 2) };
        let (mut distances, mut count) = ([(0, 6); 7], 1);
        for (direction, axis) in (0..6).map(|direction| (direction, direction % 3)) {
            if let Some(next) =
                lattice.wrap(axis, position[axis] as isize + if direction < 3 { -1 } else { 1 })
            {
                distances[count] = (
                    (next as isize - position[axis] as isize) * lattice.strides()[axis] as isize,
                    direction,
                );
                count += 1;
            }
        }
        distances[..count].sort_unstable();
        Self { sorted: distances.map(|(distance, direction)| (distance as u32, direction)), count }
    }

    /// Whether there are `N`, and they are just the `columns` of `cell`.
    #[inline(always)]
    fn are<const N: usize>(&self, cell: usize, columns: &[u32]) -> bool {
        let is_at = |at: usize| columns[at].wrapping_sub(cell as u32) == self.sorted[at].0;
        (0..N).fold(self.count == N, |all, at| all & is_at(at))
    }

    /// Finds the direction of each entry of `cell`.
    fn sort_out(&self, cell: usize, columns: &[u32], values: &[f64]) -> Row {
        let (mut found, mut is_stray) = ([0.0; 7], false);
        for (&column, &value) in columns.iter().zip(values) {
            let distance = column.wrapping_sub(cell as u32);
            match self.sorted[..self.count].iter().find(|neighbour| neighbour.0 == distance) {
                Some(&(_, direction)) => found[direction] = value,
                None => is_stray |= value != 0.0,
            }
        }
        Row::of(found, is_stray)
    }
}

impl Reader<'_> {
    fn position(&self, line: usize) -> [usize; 3] {
        [0, line % self.size[1], line / self.size[1]]
    }

    /// Whether `line`'s rows are those of `earlier`, moved along. Lines at a wall never are, so
    /// that a copy cannot reach across it.
    fn is_shifted_copy(&self, earlier: usize, line: usize) -> bool {
        let (from, to) = (self.position(earlier), self.position(line));
        let is_inner = |axis: usize| {
            from[axis] == to[axis]
                || from[axis] > 0 && from[axis] < to[axis] && to[axis] + 1 < self.size[axis]
        };
        let nx = self.size[0];
        is_inner(1)
            && is_inner(2)
            && self.matrix.repeats(line * nx..(line + 1) * nx, (line - earlier) * nx)
    }

    /// Calls `visit(x, row)` for each cell of `line`.
    #[inline(always)]
    fn read(&self, line: usize, mut visit: impl FnMut(usize, Row)) {
        let (rows, nx, [_, y, z]) = (self.matrix.rows(), self.size[0], self.position(line));
        let usual = Neighbours::of([1, y, z], self.size, false);
        let [first, inner, last] =
            [0, 1, nx - 1].map(|x| Neighbours::of([x, y, z], self.size, true));
        let is_flat = self.size[1] == 1;
        for x in 0..nx {
            let (cell, is_inner) = (line * nx + x, x > 0 && x + 1 < nx);
            let (columns, values) = (&rows.columns[rows.span(cell)], &rows.values[rows.span(cell)]);
            prefetch::ahead_of(columns);
            prefetch::ahead_of(values);
            let row = match *values {
                [down, west, diagonal, east, up]
                    if is_inner && is_flat && usual.are::<5>(cell, columns) =>
                {
                    Row::of([west, 0.0, down, east, 0.0, up, diagonal], false)
                }
                [down, south, west, diagonal, east, north, up]
                    if is_inner && usual.are::<7>(cell, columns) =>
                {
                    Row::of([west, south, down, east, north, up, diagonal], false)
                }
                _ if is_inner => inner.sort_out(cell, columns, values),
                _ => if x == 0 { &first } else { &last }.sort_out(cell, columns, values),
            };
            visit(x, row);
        }
    }

    fn read_upper(&self, line: usize, mut out: NewLine) {
        if self.misfit.load(Relaxed) {
            return;
        }
        let (mut fits, mut hash) = (true, 0u64);
        self.read(
            line,
            #[inline(always)]
            |x, row| {
                hash = hash.wrapping_add(hash_of(self.hasher, x, row.lower));
                let across = |axis: usize| row.lower[axis] + row.upper[axis];
                let coupling = across(0) + across(1) + across(2);
                out.row_sum[x] = row_sum_or_zero(row.diagonal - coupling, row.diagonal + coupling);
                fits &= !row.is_stray & (out.row_sum[x] >= 0.0);
                for axis in 0..3 {
                    fits &= row.upper[axis] >= 0.0;
                    if let Some(face) = out.upper[axis].get_mut(x) {
                        *face = row.upper[axis];
                    }
                }
            },
        );
        self.lower_hashes[line].store(hash, Relaxed);
        if !fits {
            self.misfit.store(true, Relaxed);
        }
        let position = self.position(line);
        for (axis, faces) in out.upper.iter().enumerate() {
            let at_wall = if axis == 0 { &faces[faces.len() - 1..] } else { faces };
            if (axis == 0 || position[axis] + 1 == self.size[axis])
                && at_wall.iter().any(|&face| face != 0.0)
            {
                self.wraps[axis].store(true, Relaxed);
            }
        }
    }

    /// Whether the entries below the diagonal mirror those that were packed.
    fn lower_half_matches(&self, stencil: &Stencil) -> bool {
        let check = |mut lines: Range<usize>, ()| {
            lines.all(|number| {
                let earlier =
                    [1, self.size[1]].into_iter().filter_map(|back| number.checked_sub(back));
                if earlier.into_iter().any(|earlier| stencil.are_duplicates(earlier, number)) {
                    return true;
                }
                let (line, mut matches) = (stencil.line(stencil.slab.place(number)), true);
                let hash = (0..self.size[0]).fold(0u64, |hash, x| {
                    hash.wrapping_add(hash_of(self.hasher, x, line.lower(x)))
                });
                if hash == self.lower_hashes[number].load(Relaxed) && hash != 0 {
                    return true;
                }
                self.read(number, |x, row| {
                    let pairs = line.lower(x).into_iter().zip(row.lower);
                    matches &= pairs.fold(true, |all, (mirror, own)| {
                        all & ((mirror - own).abs() <= ASYMMETRY * mirror)
                    });
                });
                matches
            })
        };
        Blocks::new(stencil.slab.lines(), 16, 4 * self.size[0]).reduce((), check, |a, b| a && b)
    }
}
