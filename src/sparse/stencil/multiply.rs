//! The product of a stencil and a vector.

use std::array::from_fn;
use std::ops::Range;

use super::{Line, Stencil};
use crate::grid::Layers;
use crate::grid::Place;
use crate::kernel::simd::vectorised;

const LANES: usize = 8;

impl Stencil {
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
                        let values = |y: usize, z| &x.get(z)[y * nx..][..nx];
                        // Past a wall the conductance is zero, so any finite values will do.
                        let step = |axis, from: usize, by| {
                            lattice.wrap(axis, from as isize + by).unwrap_or(from)
                        };
                        let down = (line.down, values(y, step(2, z, -1)));
                        let up = (line.upper[2], values(y, step(2, z, 1)));
                        if ny == 1 {
                            multiply_line(line, values(y, z), [down, up], cells, out);
                        } else {
                            let south = (line.south, values(step(1, y, -1), z));
                            let north = (line.upper[1], values(step(1, y, 1), z));
                            multiply_line(line, values(y, z), [down, south, north, up], cells, out);
                        }
                    },
                );
            },
        );
    }
}

/// `across` holds the conductances to each neighbouring line, and its values.
#[inline(always)]
fn multiply_line<const N: usize>(
    line: Line,
    x: &[f64],
    across: [(&[f64], &[f64]); N],
    cells: Range<usize>,
    out: &mut [f64],
) {
    let (nx, faces) = (x.len(), line.upper[0]);
    let one = |cell: usize| {
        let (west, east) =
            (if cell == 0 { nx - 1 } else { cell - 1 }, if cell + 1 == nx { 0 } else { cell + 1 });
        flows::<1, N>(line.leak, faces, x, &across, [west, cell, east])[0]
    };
    let inner = cells.start.max(1)..cells.end.min(nx - 1);
    if inner.len() < LANES {
        return cells.zip(out).for_each(|(cell, out)| *out = one(cell));
    }
    // The last vector overlaps the one before it, which spares a scalar tail.
    for vector in 0..inner.len().div_ceil(LANES) {
        let cell = (inner.start + vector * LANES).min(inner.end - LANES);
        let sums = flows::<LANES, N>(line.leak, faces, x, &across, [cell - 1, cell, cell + 1]);
        out[cell - cells.start..][..LANES].copy_from_slice(&sums);
    }
    if cells.start == 0 {
        out[0] = one(0);
    }
    if cells.end == nx {
        out[cells.len() - 1] = one(nx - 1);
    }
}

/// The net flow out of each of `W` cells in a row.
#[inline(always)]
fn flows<const W: usize, const N: usize>(
    leak: &[f64],
    faces: &[f64],
    x: &[f64],
    across: &[(&[f64], &[f64]); N],
    [west, cell, east]: [usize; 3],
) -> [f64; W] {
    let load = |values: &[f64], at: usize| -> [f64; W] {
        values[..x.len()][at..at + W].try_into().unwrap()
    };
    let (centre, leak) = (load(x, cell), load(leak, cell));
    let mut sums: [f64; W] = from_fn(|lane| leak[lane] * centre[lane]);
    let mut add = |conductance: [f64; W], neighbour: [f64; W]| {
        sums = from_fn(|lane| sums[lane] + conductance[lane] * (centre[lane] - neighbour[lane]));
    };
    add(load(faces, west), load(x, west));
    add(load(faces, cell), load(x, east));
    for (conductance, neighbour) in across {
        add(load(conductance, cell), load(neighbour, cell));
    }
    sums
}
