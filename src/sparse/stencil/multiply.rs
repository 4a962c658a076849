//! The product of a stencil and a vector.

use std::ops::Range;

use super::{Line, Stencil};
use crate::grid::{Layers, Place};
use crate::kernel::prefetch;
use crate::kernel::simd::{lanes, vectorised};

pub(super) const LANES: usize = 8;

/// The conductances to some neighbours, and their values.
pub(super) type Link<'a> = (&'a [f64], &'a [f64]);

impl Stencil {
    /// Whether a line's inner cells fill a vector. Shorter ones multiply sooner as CSR.
    pub fn fills_vectors(&self) -> bool {
        self.lattice().line_len() >= LANES + 2
    }

    /// Writes `rows` of `A x`. Traffic: 8 bytes a row each for `x` and `out`, and 24 (2D) or 32
    /// (3D) more where the lines differ.
    pub fn multiply_rows(&self, x: &Layers<f64>, rows: Range<usize>, out: &mut [f64]) {
        let lattice = self.lattice();
        let [nx, ny, _] = lattice.size;
        vectorised(
            #[inline(always)]
            move || {
                self.segments(
                    rows,
                    #[inline(always)]
                    |place @ Place { y, z }, cells, at| {
                        let (line, out) = (self.line(place), &mut out[at..at + cells.len()]);
                        let (own, cells_of) = (x.get(z), |y: usize| y * nx..(y + 1) * nx);
                        // Past a wall the conductance is zero, so any finite values will do.
                        let step = |axis, from: usize, by| {
                            lattice.wrap(axis, from as isize + by).unwrap_or(from)
                        };
                        let down = (line.down, &x.get(step(2, z, -1))[cells_of(y)]);
                        let up = (line.upper[2], &x.get(step(2, z, 1))[cells_of(y)]);
                        if ny == 1 {
                            multiply_line(line, &own[cells_of(y)], [down, up], cells, out);
                        } else {
                            let south = (line.south, &own[cells_of(step(1, y, -1))]);
                            let north = (line.upper[1], &own[cells_of(step(1, y, 1))]);
                            multiply_line(
                                line,
                                &own[cells_of(y)],
                                [down, south, north, up],
                                cells,
                                out,
                            );
                        }
                    },
                );
            },
        );
    }
}

#[inline(always)]
fn multiply_line<const N: usize>(
    line: Line,
    x: &[f64],
    mut across: [Link; N],
    cells: Range<usize>,
    out: &mut [f64],
) {
    // All cut to one length, so that one bounds check serves them.
    let (nx, first) = (x.len(), cells.start);
    let (row_sum, faces) = (&line.row_sum[..nx], &line.upper[0][..nx]);
    for link in &mut across {
        *link = (&link.0[..nx], &link.1[..nx]);
    }
    let inner = first.max(1)..cells.end.min(nx - 1);
    let is_long = inner.len() >= LANES;
    let mut cell = first;
    while cell < cells.end {
        if is_long && cell == inner.start {
            let out = &mut out[cell - first..inner.end - first];
            match line.is_uniform {
                true => multiply_run::<N, true>(line, x, across, cell, out),
                false => multiply_run::<N, false>(line, x, across, cell, out),
            }
            cell = inner.end;
            continue;
        }
        let (west, east) =
            (if cell == 0 { nx - 1 } else { cell - 1 }, if cell + 1 == nx { 0 } else { cell + 1 });
        let mut sum = add_flow([row_sum[cell] * x[cell]], [faces[west]], [x[cell]], [x[west]]);
        sum = add_flow(sum, [faces[cell]], [x[cell]], [x[east]]);
        for link in across {
            sum = add_flow(sum, [link.0[cell]], [x[cell]], [link.1[cell]]);
        }
        out[cell - first] = sum[0];
        cell += 1;
    }
}

/// Writes the net flow out of each inner cell from `first` on, a vector at a time.
#[inline(always)]
fn multiply_run<const N: usize, const IS_UNIFORM: bool>(
    line: Line,
    x: &[f64],
    mut across: [Link; N],
    first: usize,
    out: &mut [f64],
) {
    let (len, faces) = (out.len(), line.upper[0]);
    let (row_sum, centre) = (&line.row_sum[first..][..len], &x[first..][..len]);
    let (west, east) = (
        (&faces[first - 1..][..len], shifted(x, first - 1, len)),
        (shifted(faces, first, len), shifted(x, first + 1, len)),
    );
    for link in &mut across {
        *link = (&link.0[first..][..len], &link.1[first..][..len]);
    }
    // A uniform line's coefficients are read once, and stay in registers.
    let (own, others): ([f64; 3], [f64; N]) =
        ([row_sum[0], west.0[0], east.0[0]], lanes(|link| across[link].0[0]));
    // The first and last vectors overlap their neighbours, so that the rest lie on cache lines.
    let skew = centre.as_ptr().addr() / size_of::<f64>() % LANES;
    for vector in 0..(len + skew).div_ceil(LANES) {
        let at = (vector * LANES).saturating_sub(skew).min(len - LANES);
        // The layer above is the one that comes from memory, with the coefficients if they vary.
        prefetch::ahead_of(&across[N - 1].1[at]);
        if !IS_UNIFORM {
            for stream in [row_sum, east.0, across[N - 1].0, across[N / 2].0] {
                prefetch::ahead_of(&stream[at]);
            }
        }
        let coefficients =
            |values, uniform| if IS_UNIFORM { [uniform; LANES] } else { load(values, at) };
        let (centre, row_sum): ([f64; LANES], _) =
            (load(centre, at), coefficients(row_sum, own[0]));
        let mut sums = lanes(|lane| row_sum[lane] * centre[lane]);
        sums = add_flow(sums, coefficients(west.0, own[1]), centre, load(west.1, at));
        sums = add_flow(sums, coefficients(east.0, own[2]), centre, load(east.1, at));
        for (link, &uniform) in across.iter().zip(&others) {
            sums = add_flow(sums, coefficients(link.0, uniform), centre, load(link.1, at));
        }
        out[at..at + LANES].copy_from_slice(&sums);
    }
}

/// `len` values from `first` on. If the compiler saw that they overlap another run, it would build
/// vectors out of single values to save loads.
#[inline(always)]
pub(super) fn shifted(values: &[f64], first: usize, len: usize) -> &[f64] {
    &std::hint::black_box(&values[first..])[..len]
}

#[inline(always)]
fn add_flow<const W: usize>(
    sums: [f64; W],
    conductance: [f64; W],
    centre: [f64; W],
    neighbour: [f64; W],
) -> [f64; W] {
    lanes(|lane| sums[lane] + conductance[lane] * (centre[lane] - neighbour[lane]))
}

#[inline(always)]
pub(super) fn load<const W: usize>(values: &[f64], at: usize) -> [f64; W] {
    let values = &values[at..at + W];
    lanes(|lane| values[lane])
}
