//! The packed form of a 5- or 7-point diffusion matrix.

mod curvature;
mod directions;
mod expand;
mod multiply;
mod rearrange;
mod recognise;

use std::ops::Range;

use crate::grid::{Ghosts, Lattice, Place, Slab};
use crate::kernel::Deduplicated;
use crate::kernel::simd::vectorised;
use crate::kernel::vector::update_tile;

/// A matrix whose row `i` is `row_sum[i] x[i] + sum of conductance[i, j] (x[i] - x[j])` over the
/// cell's neighbours on a lattice.
///
/// Each face is stored once, with the cell below it, and each distinct line of cells once. The
/// diagonal is never formed, so a weak link beside strong ones is not rounded away.
pub(crate) struct Stencil {
    pub slab: Slab,
    lines: Deduplicated<f64>,
    /// For each stored line, whether its cells are all alike but for the two at its ends.
    is_uniform: Vec<bool>,
    /// The upper faces of the ghost layers.
    ghost_faces: Ghosts<f64>,
    zeros: Vec<f64>,
    is_compact: bool,
}

/// A line to be written. It starts as zeros.
pub(crate) struct NewLine<'a> {
    /// The row sums: each cell's conductance to fixed values.
    pub row_sum: &'a mut [f64],
    /// The conductance to the next cell along each axis; the last cell's wraps round. The second
    /// is empty in 2D.
    pub upper: [&'a mut [f64]; 3],
}

/// The coefficients of one line of cells.
#[derive(Clone, Copy)]
pub(crate) struct Line<'a> {
    pub row_sum: &'a [f64],
    /// The conductance to the next cell along each axis.
    pub upper: [&'a [f64]; 3],
    /// The conductance to the line before this one in its layer.
    pub south: &'a [f64],
    /// The conductance to the layer below.
    pub down: &'a [f64],
    /// Whether all the cells but the two at its ends are known to have the same coefficients.
    pub is_uniform: bool,
}

impl Stencil {
    /// Packs the lines of `slab`, numbered from its first. See [`Deduplicated::build`] for the closures.
    pub fn build<W: FnMut(usize, NewLine)>(
        slab: Slab,
        duplicate_of: impl Fn(usize) -> Option<usize> + Sync,
        writer: impl Fn() -> W + Sync,
    ) -> Self {
        let [nx, ny, _] = slab.lattice.size;
        let lines = Deduplicated::build(
            slab.lines(),
            nx * if ny > 1 { 4 } else { 3 },
            duplicate_of,
            || {
                let mut write = writer();
                move |line, record: &mut [f64]| {
                    let (row_sum, record) = record.split_at_mut(nx);
                    let (east, record) = record.split_at_mut(nx);
                    let (up, north) = record.split_at_mut(nx);
                    write(line, NewLine { row_sum, upper: [east, north, up] });
                }
            },
        );
        let edge_faces = |z: usize| -> Vec<f64> {
            let first = (z - slab.owned.start) * ny;
            (first..first + ny).flat_map(|line| &lines.get(line)[2 * nx..3 * nx]).copied().collect()
        };
        let shared = !slab.comm.is_alone() && !slab.owned.is_empty();
        let edges = if shared {
            [slab.owned.start, slab.owned.end - 1].map(edge_faces)
        } else {
            Default::default()
        };
        let ghost_faces =
            slab.ghosts(1, |_| nx * ny, |z| &edges[usize::from(z != slab.owned.start)]);
        let is_constant = |values: &[f64]| values.iter().all(|value| *value == values[0]);
        let is_uniform = |record: &[f64]| {
            record.chunks(nx).enumerate().all(|(array, values)| {
                is_constant(&values[usize::from(array != 1).min(nx - 1)..nx - 1])
            })
        };
        let is_compact = !slab.comm.any(2 * lines.stored() > slab.len());
        Self {
            is_compact,
            is_uniform: lines.each_distinct(is_uniform),
            slab,
            lines,
            ghost_faces,
            zeros: vec![0.0; nx],
        }
    }

    pub fn lattice(&self) -> &Lattice {
        &self.slab.lattice
    }

    /// Whether so many lines repeat, in every process, that the coefficients stay in cache.
    pub fn is_compact(&self) -> bool {
        self.is_compact
    }

    /// The number of coefficients stored.
    pub fn stored(&self) -> usize {
        self.lines.stored()
    }

    #[inline(always)]
    pub fn line(&self, place: Place) -> Line<'_> {
        let ([nx, ny, _], Place { y, z }) = (self.lattice().size, place);
        let (own, mut is_uniform) = self.record(place);
        let (mut north, mut south, mut down) = (&self.zeros[..], &self.zeros[..], &self.zeros[..]);
        if ny > 1 {
            let before = self.record(Place { y: if y == 0 { ny - 1 } else { y - 1 }, z });
            (north, south, is_uniform) =
                (&own[3 * nx..], &before.0[3 * nx..], is_uniform & before.1);
        }
        match self.lattice().wrap(2, z as isize - 1) {
            Some(z) if self.slab.owned.contains(&z) => {
                let below = self.record(Place { y, z });
                (down, is_uniform) = (&below.0[2 * nx..3 * nx], is_uniform & below.1);
            }
            Some(z) => (down, is_uniform) = (&self.ghost_faces.get(z)[y * nx..][..nx], false),
            None => {}
        }
        Line {
            row_sum: &own[..nx],
            upper: [&own[nx..2 * nx], north, &own[2 * nx..3 * nx]],
            south,
            down,
            is_uniform,
        }
    }

    #[inline(always)]
    fn record(&self, place: Place) -> (&[f64], bool) {
        let line = self.slab.line(place);
        (self.lines.get(line), self.is_uniform[self.lines.slot(line)])
    }

    /// Whether two lines are known to have the same coefficients.
    pub fn are_duplicates(&self, first: usize, second: usize) -> bool {
        let ([_, ny, _], slab) = (self.lattice().size, &self.slab);
        let records = |line: usize| {
            let Place { y, z } = slab.place(line);
            let slot = |y, z| self.lines.slot(slab.line(Place { y, z }));
            // A ghost line is like no other.
            let down = |z| if slab.owned.contains(&z) { slot(y, z) } else { !line };
            let below = self.lattice().wrap(2, z as isize - 1);
            (slot(if y == 0 { ny - 1 } else { y - 1 }, z), below.map(down))
        };
        self.lines.slot(first) == self.lines.slot(second) && records(first) == records(second)
    }

    /// Calls `visit(line, cells, at)` for each line's `cells` among `rows`, which start `at` rows
    /// in.
    #[inline(always)]
    pub fn segments(&self, rows: Range<usize>, mut visit: impl FnMut(Place, Range<usize>, usize)) {
        let nx = self.lattice().line_len();
        let (mut place, mut start, mut at) = (self.slab.place(rows.start / nx), rows.start % nx, 0);
        while at < rows.len() {
            let end = nx.min(start + rows.len() - at);
            visit(place, start..end, at);
            (at, start) = (at + end - start, 0);
            place = self.slab.after(place);
        }
    }
}

impl Line<'_> {
    #[inline(always)]
    pub fn west(&self, cell: usize) -> f64 {
        self.upper[0][if cell == 0 { self.row_sum.len() - 1 } else { cell - 1 }]
    }

    /// The conductances to the previous cell along each axis.
    #[inline(always)]
    pub fn lower(&self, cell: usize) -> [f64; 3] {
        [self.west(cell), self.south[cell], self.down[cell]]
    }

    /// Writes the total conductance to its neighbours of each cell from `first` on.
    pub fn coupling(&self, first: usize, out: &mut [f64]) {
        let len = out.len();
        let [east, north, up, south, down] =
            [self.upper[0], self.upper[1], self.upper[2], self.south, self.down]
                .map(|faces| &faces[first..][..len]);
        out[0] = self.west(first) + east[0] + south[0] + north[0] + down[0] + up[0];
        let west = multiply::shifted(east, 0, len - 1);
        let [east, north, up, south, down] =
            [east, north, up, south, down].map(|faces| &faces[1..]);
        vectorised(
            #[inline(always)]
            move || {
                let across = south.iter().zip(north).zip(down.iter().zip(up));
                for ((out, (west, east)), ((south, north), (down, up))) in
                    out[1..].iter_mut().zip(west.iter().zip(east)).zip(across)
                {
                    *out = west + east + south + north + down + up;
                }
            },
        );
    }

    /// Writes the diagonal entry of each cell from `first` on.
    pub fn diagonal(&self, first: usize, out: &mut [f64]) {
        self.coupling(first, out);
        update_tile(out, &self.row_sum[first..], |sum, row_sum| sum + row_sum);
    }
}
