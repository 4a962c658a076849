//! Finds a grid's diffusion stencil in a bare CSR matrix.

use std::ops::Range;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

use super::directions::Directions;
use super::{NewLine, Stencil};
use crate::grid::{Lattice, Slab};
use crate::kernel::blocks::Blocks;
use crate::kernel::simd::vectorised;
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
        let mut stencil = Self::build(slab, duplicate_of, || {
            let (reader, mut entries) = (&reader, Directions::new(size));
            move |line, out: NewLine| reader.read_upper(line, &mut entries, out)
        });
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

/// Whether the conductances below the diagonal are the `mirrors` of those above it.
#[inline(always)]
fn are_mirrored(mirrors: &[f64], own: &[f64]) -> bool {
    let is_near = |(mirror, own): (&f64, &f64)| (mirror - own).abs() <= ASYMMETRY * mirror;
    mirrors.iter().zip(own).fold(true, |all, pair| all & is_near(pair))
}

struct Reader<'a> {
    matrix: &'a Csr,
    size: [usize; 3],
    misfit: AtomicBool,
    wraps: [AtomicBool; 3],
    /// A hash of each line's entries towards earlier lines, which usually spares a second reading.
    lower_hashes: Vec<AtomicU64>,
    hasher: EntryHasher,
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

    /// The hash of a line's conductances to the lines before it, in y and in z.
    fn hash(&self, faces: [&[f64]; 2]) -> u64 {
        let faces = faces.into_iter().zip(0..).skip(usize::from(self.size[1] == 1));
        let of_axis = |(faces, axis): (&[f64], u64)| {
            let hashes =
                faces.iter().zip(0..).map(|(&face, x)| self.hasher.hash(2 * x + axis, face));
            hashes.fold(0, u64::wrapping_add)
        };
        faces.map(of_axis).fold(0, u64::wrapping_add)
    }

    fn read_upper(&self, line: usize, entries: &mut Directions, mut out: NewLine) {
        if self.misfit.load(Relaxed) {
            return;
        }
        let (nx, mut fits) = (self.size[0], entries.read(self.matrix.rows(), line));
        let [west, south, down, east, north, up, centre] = entries.conductances();
        vectorised(
            #[inline(always)]
            || {
                let [west, south, down, east, north, up, centre] = [
                    &west[..nx],
                    &south[..nx],
                    &down[..nx],
                    &east[..nx],
                    &north[..nx],
                    &up[..nx],
                    &centre[..nx],
                ];
                let (row_sums, mut all_fit) = (&mut out.row_sum[..nx], true);
                for x in 0..nx {
                    let coupling = (west[x] + east[x]) + (south[x] + north[x]) + (down[x] + up[x]);
                    let sum = row_sum_or_zero(-centre[x] - coupling, coupling - centre[x]);
                    all_fit &= (sum >= 0.0) & (east[x] >= 0.0) & (north[x] >= 0.0) & (up[x] >= 0.0);
                    row_sums[x] = sum;
                }
                fits &=
                    all_fit & are_mirrored(east, &west[1..]) & are_mirrored(&east[nx - 1..], west);
            },
        );
        for (out, faces) in out.upper.iter_mut().zip([east, north, up]) {
            out.copy_from_slice(&faces[..out.len()]);
        }
        self.lower_hashes[line].store(self.hash([south, down]), Relaxed);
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
            let mut entries = None;
            lines.all(|number| {
                let earlier =
                    [1, self.size[1]].into_iter().filter_map(|back| number.checked_sub(back));
                if earlier.into_iter().any(|earlier| stencil.are_duplicates(earlier, number)) {
                    return true;
                }
                let line = stencil.line(stencil.slab.place(number));
                let hash = self.hash([line.south, line.down]);
                if hash == self.lower_hashes[number].load(Relaxed) && hash != 0 {
                    return true;
                }
                let entries = entries.get_or_insert_with(|| Directions::new(self.size));
                entries.read(self.matrix.rows(), number);
                let [_, south, down, ..] = entries.conductances();
                are_mirrored(line.south, south) && are_mirrored(line.down, down)
            })
        };
        Blocks::new(stencil.slab.lines(), 16, 4 * self.size[0]).reduce((), check, |a, b| a && b)
    }
}
