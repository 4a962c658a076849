//! Finds how a grid is graded, from its matrix alone.
//!
//! Between cells of widths `h`, the conductance along an axis is `k V / h^2`. The ratio of a cell's
//! conductances along two axes is thus free of `k`, and a few lines give `1 / h^2` for every plane.

use std::array::from_fn;

use crate::grid::{Place, Slab};
use crate::kernel::blocks::{Blocks, Wide};
use crate::sparse::Stencil;

/// Spreads of `log2(1 / h^2)` along an axis. Past the first, halving whole axes leaves errors that
/// neither the smoother nor the coarse level reduces; under the second it does as well as ever.
pub(super) const GRADED: f64 = 3.5;
pub(super) const NEARLY_UNIFORM: f64 = 2.0;
/// A plane is coarsened if its `log2(1 / h^2)` is within this of the greatest.
const STRONG: f64 = 2.5;
/// Fewer planes in a row than this are a layer in `k` or a cut cell, and not a grading.
const RUN: usize = 3;
/// Each sweep of the fit shrinks the axes' errors against each other some eightfold.
const SWEEPS: usize = 4;

/// `log2(1 / h^2)` for each plane across each axis, up to one constant. Empty for an axis of one
/// cell.
pub(super) struct Grading([Vec<f64>; 3]);

/// Some lines along one axis, with `log2` of the conductances of each of their cells.
struct Sample {
    starts: Vec<[usize; 3]>,
    /// Plane by plane; infinite for a cell that has no link along some axis.
    cells: Vec<[f64; 3]>,
}

/// Whether the strong direction changes across the grid.
pub(crate) fn is_graded(stencil: &Stencil) -> bool {
    Grading::of_stencil(stencil, GRADED).is_some()
}

impl Grading {
    pub fn of_stencil(stencil: &Stencil, spread: f64) -> Option<Self> {
        Self::find(&stencil.slab, spread, |[x, y, z]| {
            let line = stencil.line(Place { y, z });
            from_fn(|axis| line.lower(x)[axis].max(line.upper[axis][x]))
        })
    }

    /// `None` unless the widths along some axis `spread` further than that. `links` gives the
    /// greater of a cell's two conductances along each axis.
    pub fn find(
        slab: &Slab,
        spread: f64,
        links: impl Fn([usize; 3]) -> [f64; 3] + Sync,
    ) -> Option<Self> {
        let size = slab.lattice.size;
        let axes: Vec<usize> = (0..3).filter(|&axis| size[axis] > 1).collect();
        if axes.len() < 2 {
            return None;
        }
        let count = if axes.len() == 2 { 7 } else { 3 };
        let samples: Vec<_> =
            axes.iter().map(|&axis| Sample::new(slab, axis, count, &links)).collect();
        let mut grading = Self(size.map(|len| vec![0.0; if len > 1 { len } else { 0 }]));
        for _ in 0..SWEEPS {
            for (&axis, sample) in axes.iter().zip(&samples) {
                grading.0[axis] = grading.fitted(axis, &axes, sample);
            }
            if grading.0.iter().all(|planes| top(planes, 1.0) + top(planes, -1.0) <= spread) {
                return None;
            }
        }
        Some(grading)
    }

    /// The planes across `axis` that best explain its `sample`, given the other axes. Medians pass
    /// over the jumps in `k`.
    fn fitted(&self, axis: usize, axes: &[usize], sample: &Sample) -> Vec<f64> {
        let (mut estimates, mut latest) = (Vec::new(), f64::NAN);
        let of_plane = |cells: &[[f64; 3]]| {
            let estimate = |(cell, start): (&[f64; 3], &[usize; 3])| {
                let others = axes.iter().filter(|&&other| other != axis);
                let volume: f64 = others.map(|&at| cell[at] - self.0[at][start[at]]).sum();
                cell[axis] - volume / (axes.len() - 1) as f64
            };
            estimates.clear();
            estimates.extend(cells.iter().zip(&sample.starts).map(estimate));
            estimates.retain(|estimate| estimate.is_finite());
            estimates.sort_unstable_by(f64::total_cmp);
            latest = estimates.get(estimates.len() / 2).copied().unwrap_or(latest);
            latest
        };
        // A plane of solid takes the width of the one before it, or else of the first that has one.
        let planes: Vec<f64> = sample.cells.chunks(sample.starts.len()).map(of_plane).collect();
        let first = planes.iter().copied().find(|plane| plane.is_finite()).unwrap_or(0.0);
        planes.into_iter().map(|plane| if plane.is_finite() { plane } else { first }).collect()
    }

    /// The planes across each axis that the next level leaves out: every other one of the thinnest.
    /// None lies at a periodic wall or at the edge of a process's layers.
    pub fn fine_planes(&self, slab: &Slab) -> [Vec<bool>; 3] {
        let least = self.0.iter().map(|planes| top(planes, 1.0)).fold(f64::MIN, f64::max) - STRONG;
        from_fn(|axis| {
            let (planes, mut was_fine) = (&self.0[axis], false);
            let is_cut = |face: usize| match face == 0 || face == planes.len() {
                true => slab.lattice.periodic[axis],
                false => axis == 2 && slab.bounds().contains(&face),
            };
            let is_fine = |(at, &plane): (usize, &f64)| {
                was_fine = !was_fine && plane >= least && !is_cut(at) && !is_cut(at + 1);
                was_fine
            };
            planes.iter().enumerate().map(is_fine).collect()
        })
    }
}

/// The most that a run of planes all reach, once multiplied by `sign`.
fn top(planes: &[f64], sign: f64) -> f64 {
    let least =
        |run: &[f64]| run.iter().fold(f64::INFINITY, |least, plane| least.min(sign * plane));
    planes.windows(planes.len().clamp(1, RUN)).map(least).fold(f64::NEG_INFINITY, f64::max)
}

impl Sample {
    /// Lines at up to `count` evenly spaced places along each other axis.
    fn new(
        slab: &Slab,
        axis: usize,
        count: usize,
        links: impl Fn([usize; 3]) -> [f64; 3] + Sync,
    ) -> Self {
        let size = slab.lattice.size;
        let mut starts = vec![[0; 3]];
        for other in (0..3).filter(|&other| other != axis) {
            let count = count.min(size[other]);
            let moved = |start: &[usize; 3], line: usize| {
                from_fn(|at| {
                    if at == other { (2 * line + 1) * size[at] / (2 * count) } else { start[at] }
                })
            };
            starts =
                starts.iter().flat_map(|start| (0..count).map(|line| moved(start, line))).collect();
        }
        let mut cells = vec![[0.0; 3]; size[axis] * starts.len()];
        Blocks::new(size[axis], 64, 50 * starts.len()).each(
            Wide(&mut cells, starts.len()),
            |planes, Wide(out, len)| {
                for (plane, out) in planes.zip(out.chunks_mut(len)) {
                    for (mut cell, out) in starts.iter().copied().zip(out) {
                        cell[axis] = plane;
                        if slab.owned.contains(&cell[2]) {
                            *out = links(cell).map(rough_log2);
                        }
                    }
                }
            },
        );
        slab.comm.combine(cells.as_flattened_mut(), |a, b| a + b);
        Self { starts, cells }
    }
}

/// `log2` up to a constant, and to within 0.09: a float's bits are its exponent, then its fraction.
fn rough_log2(value: f64) -> f64 {
    if value > 0.0 { value.to_bits() as f64 / (1u64 << 52) as f64 } else { f64::INFINITY }
}
