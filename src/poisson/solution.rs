//! A solved field, and what can be read off it.

use std::ops::Range;
use std::sync::Arc;

use ndarray::{ArrayViewD, Slice};

use super::assembly::Model;
use super::boundary::Forcing;
use super::medium::each_line;
use super::{Assembly, Field};
use crate::error::refuse;
use crate::grid::{Grid, Place};
use crate::kernel::blocks::{Blocks, Wide};
use crate::kernel::vector::{Extremes, update_tile};
use crate::kernel::{Buffer, dot, norm, sum};
use crate::sparse::analysis::{Components, Support};
use crate::{Report, Result};

/// The solution of a [`Problem`](super::Problem).
#[derive(Clone)]
pub struct Solution {
    pub(super) values: Buffer<f64>,
    /// What rounding leaves out of the values, if they were refined. Flows in a good conductor are
    /// driven by differences that only show here.
    pub(super) remainders: Option<Buffer<f64>>,
    pub(super) model: Arc<Model>,
    pub(super) components: Arc<Components>,
    pub(super) forcing: Forcing,
    /// The value of each floating region.
    pub(super) floating_values: Vec<f64>,
    pub(super) report: Report,
}

/// Figures over the free and fixed cells. The extremes are NaN if every cell is solid.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Statistics {
    /// The least value.
    pub min: f64,
    /// The greatest value.
    pub max: f64,
    /// The integral of `u`.
    pub integral: f64,
}

/// The distance from a known solution, over the free and fixed cells.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Deviation {
    /// The largest difference.
    pub max: f64,
    /// The root mean square difference.
    pub rms: f64,
}

impl Solution {
    pub(super) fn zeros(assembly: &Assembly, components: Arc<Components>) -> Self {
        Self {
            values: Buffer::zeros(assembly.rhs.len()),
            remainders: None,
            model: assembly.model.clone(),
            components,
            forcing: assembly.forcing.clone(),
            floating_values: Vec::new(),
            report: Report::UNSOLVED,
        }
    }

    /// `u` at the cells' centres, indexed `[y, x]` or `[z, y, x]`. Solid cells are NaN. When ranks
    /// share the problem, this is only [`Solution::layers`] of the first axis.
    pub fn values(&self) -> ArrayViewD<'_, f64> {
        let (mesh, layers) = (&self.model.mesh, self.layers());
        let axes = mesh.axes().iter().rev();
        let mut shape: Vec<_> = axes.clone().map(|&axis| mesh.lattice().size[axis]).collect();
        shape[0] = mesh.slab.owned.len();
        let mut all =
            ArrayViewD::from_shape(shape, &self.values).expect("there is a value for each cell");
        let mut ranges: Vec<_> = axes.map(|&axis| mesh.rulers[axis].inner.clone()).collect();
        let first = if layers.is_empty() {
            0
        } else {
            layers.start + ranges[0].start - mesh.slab.owned.start
        };
        ranges[0] = first..first + layers.len();
        all.slice_each_axis_inplace(|axis| Slice::from(ranges[axis.axis.index()].clone()));
        all
    }

    /// Copies [`Solution::values`] to `out`, with x fastest. It allocates nothing.
    pub fn write_values(&self, out: &mut [f64]) -> Result<()> {
        let (mesh, layers) = (&self.model.mesh, self.layers());
        let [xs, ys, zs] = mesh.rulers.each_ref().map(|ruler| ruler.inner.clone());
        let lines = layers.len() * ys.len();
        if out.len() != lines * xs.len() {
            refuse!("there are {} values, but room for {}", lines * xs.len(), out.len());
        }
        Blocks::per_thread(lines, xs.len()).each(Wide(out, xs.len()), |lines, Wide(out, nx)| {
            for (line, out) in lines.zip(out.chunks_mut(nx)) {
                let (y, z) =
                    (ys.start + line % ys.len(), zs.start + layers.start + line / ys.len());
                let first = mesh.row([xs.start, y, z]).expect("this process owns its layers");
                out.copy_from_slice(&self.values[first..][..nx]);
            }
        });
        Ok(())
    }

    /// The part of the arrays' first axis that this process holds: usually all of it.
    pub fn layers(&self) -> Range<usize> {
        let (owned, inner) = (&self.model.mesh.slab.owned, &self.model.mesh.rulers[2].inner);
        let in_box = |layer: usize| layer.clamp(inner.start, inner.end) - inner.start;
        in_box(owned.start)..in_box(owned.end)
    }

    /// The values with x fastest, without a copy unless a wall is open.
    pub fn into_values(self) -> Buffer<f64> {
        match self.model.mesh.limits {
            Some(_) => self.values().iter().copied().collect::<Vec<_>>().into(),
            None => self.values,
        }
    }

    /// The grid.
    pub fn grid(&self) -> &Grid {
        &self.model.mesh.grid
    }

    /// How the solve ended.
    pub fn report(&self) -> Report {
        self.report
    }

    /// The extremes and the integral.
    pub fn statistics(&self) -> Statistics {
        let (mesh, comm) = (&self.model.mesh, self.model.mesh.comm());
        let of_line = |line: usize| {
            let (place, all) = (mesh.slab.place(line), &self.values[mesh.rows(line)]);
            let inner = mesh.in_box_of(place);
            let (values, measures) = (&all[inner.clone()], &mesh.rulers[0].measures[inner.clone()]);
            let mut total = dot(values, measures);
            if total.is_nan() {
                let known = values.iter().zip(measures).filter(|(u, _)| !u.is_nan());
                total = known.map(|(u, measure)| u * measure).sum();
            }
            total *= mesh.section([0, place.y, place.z], 0);
            for cut in self.model.cells.cuts.of_line(place).iter().filter(|cut| cut.has_insulator) {
                let (x, volume) = (cut.cell[0], cut.content.get().map_or(0.0, |own| own.volume));
                if inner.contains(&x) && volume > 0.0 {
                    total -= all[x] * (mesh.volume(cut.cell) - volume);
                }
            }
            (Extremes::of_tile(values), total)
        };
        let merge = |a: (Extremes, f64), b: (Extremes, f64)| (a.0.merge(b.0), a.1 + b.1);
        let none = (Extremes::of_tile(&[]), 0.0);
        let (range, total) =
            mesh.lines().reduce((), |lines, ()| lines.map(of_line).fold(none, merge), merge);
        let Extremes { min, max } = comm.extremes(range);
        let [min, max] = if min <= max { [min, max] } else { [f64::NAN; 2] };
        Statistics { min, max, integral: comm.sum(total) }
    }

    /// The distance from `exact`, up to a constant on each floating component.
    pub fn error<'a>(&self, exact: impl Into<Field<'a>>) -> Result<Deviation> {
        let (exact, mesh, comm) = (exact.into(), &self.model.mesh, self.model.mesh.comm());
        let exact = comm.agree(mesh.reader("the exact solution", &exact, None))?;
        // Writes `exact - u` where that counts, and else 0. Returns in how many cells it does.
        let subtract = |place: Place, line: &mut [f64]| {
            exact.line(place, line);
            let values = &self.values[mesh.rows(mesh.slab.line(place))];
            update_tile(line, values, |exact, u| if u.is_nan() { 0.0 } else { exact - u });
            mesh.clear_beyond_box(place, line);
            exact.check([0, place.y, place.z], line, f64::MIN)
        };
        let counts = |place: Place, line: &mut [f64]| {
            let values = &self.values[mesh.rows(mesh.slab.line(place))];
            update_tile(line, values, |_, u| f64::from(!u.is_nan()));
            mesh.clear_beyond_box(place, line);
        };
        let mut means = Buffer::default();
        if self.components.has(Support::Floating) {
            let [mut totals, mut sizes] = [Vec::new(), Vec::new()];
            let floating = Some(Support::Floating);
            means = Buffer::zeros(self.values.len());
            comm.agree(each_line(mesh, &mut means, subtract))?;
            self.components.totals(floating, &mut totals, |run| sum(&means[run]));
            each_line(mesh, &mut means, |place, line| {
                counts(place, line);
                Ok(())
            })?;
            self.components.totals(floating, &mut sizes, |run| sum(&means[run]));
            means.fill(0.0);
            self.components.add(floating, &mut means, |at| totals[at] / sizes[at].max(1.0));
        }
        let merge = |a: [f64; 3], b: [f64; 3]| [a[0].max(b[0]), a[1].hypot(b[1]), a[2] + b[2]];
        let is_whole = mesh.limits.is_none() && self.model.cells.labels.values().is_none();
        let of_lines = |mut lines: Range<usize>, ()| {
            let mut line = vec![0.0; mesh.nx()];
            lines.try_fold([0.0; 3], |all, number| {
                let place = mesh.slab.place(number);
                subtract(place, &mut line)?;
                if !means.is_empty() {
                    update_tile(&mut line, &means[mesh.rows(number)], |error, mean| error - mean);
                    mesh.clear_beyond_box(place, &mut line);
                }
                let (max, size) = (Extremes::of_tile(&line).largest_magnitude(), norm(&line));
                if !is_whole {
                    counts(place, &mut line);
                }
                Ok(merge(all, [max, size, if is_whole { line.len() as f64 } else { sum(&line) }]))
            })
        };
        let all = mesh.lines().reduce((), of_lines, |a: Result<_>, b| Ok(merge(a?, b?)));
        let [max, size, count] = comm.agree(all)?;
        let mut max = [max];
        comm.combine(&mut max, f64::max);
        Ok(Deviation { max: max[0], rms: comm.norm(size) / comm.sum(count).max(1.0).sqrt() })
    }
}
