//! A shape given by the sign of a smooth field.

use std::array::from_fn;
use std::sync::Arc;

use super::Field;
use super::medium::each_line;
use super::mesh::Mesh;
use super::open::Exterior;
use crate::Result;
use crate::grid::{Block, Communicator, Grid, Interval, Shape, Xyz};
use crate::kernel::{Buffer, ensure_room};

impl Field<'_> {
    /// `inside` where `level` is negative and `outside` elsewhere, resolved inside the cells. With
    /// 1 and 0 it is a region.
    ///
    /// `level` is read at the centres of `grid` and interpolated linearly, so it should be smooth,
    /// like a distance, and its shapes a few cells wide. Every process holds all of it.
    ///
    /// ```
    /// use poisson_solve::{Field, Grid, Point, Problem};
    ///
    /// let grid = Grid::square(64).over([-1.0..1.0, -1.0..1.0]);
    /// let outside = Field::level_set(&grid, |p: Point| 0.9 - p.x.hypot(p.y), 1.0, 0.0)?;
    /// let solution = Problem::new(grid).source(4.0).fix(outside, 0.0).solve()?;
    /// assert!((solution.probe(&[0.0, 0.0])? - 0.81).abs() < 1e-3);
    /// # Ok::<(), poisson_solve::Error>(())
    /// ```
    pub fn level_set<'b>(
        grid: &Grid,
        level: impl Into<Field<'b>>,
        inside: f64,
        outside: f64,
    ) -> Result<Self> {
        grid.check()?;
        ensure_room(8.0 * grid.cells().iter().product::<usize>() as f64, "the level set")?;
        let (mesh, level) = (
            Mesh::new(grid.clone(), [false; 3], &Exterior::default(), Communicator::ALONE),
            level.into(),
        );
        let (reader, mut values) =
            (mesh.reader("the level set", &level, None)?, Buffer::zeros(mesh.slab.len()));
        each_line(&mesh, &mut values, |place, line| {
            reader.line(place, line);
            reader.check([0, place.y, place.z], line, f64::MIN)
        })?;
        let centres = mesh.for_grid([0, 1, 2]).map(|axis| mesh.rulers[axis].points.clone());
        let shape = Arc::new(LevelSet { centres, values, inside, outside });
        Ok(Self::from_shape(shape.clone(), move |xs, y, z, out| {
            out.iter_mut().zip(xs).for_each(|(out, &x)| *out = shape.value([x, y, z]));
        }))
    }
}

struct LevelSet {
    centres: [Vec<f64>; 3],
    values: Buffer<f64>,
    inside: f64,
    outside: f64,
}

impl LevelSet {
    /// The interpolant is linear along each axis between the centres. So it and its slopes have
    /// their extremes among the points of these coordinates.
    fn knots(&self, block: &Block) -> [Vec<f64>; 3] {
        from_fn(|axis| {
            let (Interval { low, high }, all) = (block[axis], &self.centres[axis]);
            let after = all[all.partition_point(|&at| at <= low)..].iter().copied();
            let end = (high > low).then_some(high);
            [low].into_iter().chain(after.take_while(|&at| at < high)).chain(end).collect()
        })
    }

    fn at_knots(&self, [xs, ys, zs]: &[Vec<f64>; 3]) -> Vec<f64> {
        let line = |y, z| xs.iter().map(move |&x| self.level(0, [x, y, z]));
        zs.iter().flat_map(|&z| ys.iter().flat_map(move |&y| line(y, z))).collect()
    }
}

fn changes_sign(values: &[f64]) -> bool {
    values.iter().any(|&value| (value < 0.0) != (values[0] < 0.0))
}

impl Shape for LevelSet {
    fn value(&self, at: Xyz) -> f64 {
        if self.level(0, at) < 0.0 { self.inside } else { self.outside }
    }

    fn is_constant(&self, _: &Block) -> bool {
        self.inside == self.outside
    }

    fn levels(&self) -> usize {
        1
    }

    fn level(&self, _: usize, at: Xyz) -> f64 {
        let (mut first, mut stride, mut steps) = (0, 1, [(0, 0.0); 3]);
        for (axis, all) in self.centres.iter().enumerate().filter(|(_, all)| all.len() > 1) {
            let before =
                all.partition_point(|&centre| centre <= at[axis]).clamp(1, all.len() - 1) - 1;
            steps[axis] = (stride, (at[axis] - all[before]) / (all[before + 1] - all[before]));
            (first, stride) = (first + before * stride, stride * all.len());
        }
        let mix = |axis: usize, from: usize, value: &dyn Fn(usize) -> f64| {
            let near = value(from);
            if steps[axis].0 == 0 {
                near
            } else {
                near + steps[axis].1 * (value(from + steps[axis].0) - near)
            }
        };
        mix(2, first, &|layer| mix(1, layer, &|line| mix(0, line, &|cell| self.values[cell])))
    }

    fn may_vanish(&self, _: usize, block: &Block) -> bool {
        // The values at the centres round the block bound it, except where it is extrapolated.
        let spans: [_; 3] = from_fn(|axis| {
            let (all, Interval { low, high }) = (&self.centres[axis], block[axis]);
            let is_inner = all.len() == 1 || all[0] <= low && high <= all[all.len() - 1];
            let start = all.partition_point(|&at| at <= low).saturating_sub(1);
            is_inner.then(|| {
                start..(all.partition_point(|&at| at < high) + 1).min(all.len()).max(start + 1)
            })
        });
        let [Some(xs), Some(ys), Some(zs)] = spans else {
            return changes_sign(&self.at_knots(&self.knots(block)));
        };
        let [nx, ny] = [0, 1].map(|axis| self.centres[axis].len());
        let lines = zs.flat_map(|z| ys.clone().map(move |y| nx * (y + ny * z)));
        let mut signs =
            lines.flat_map(|line| &self.values[line..][xs.clone()]).map(|&value| value < 0.0);
        signs.next().is_some_and(|first| signs.any(|sign| sign != first))
    }

    fn slopes(&self, _: usize, block: &Block) -> Option<Block> {
        let knots = self.knots(block);
        let (values, mut stride) = (self.at_knots(&knots), 1);
        changes_sign(&values).then(|| {
            knots.map(|along| {
                let step = stride;
                stride = step * along.len();
                let slopes = (0..values.len()).filter_map(|at| {
                    let knot = at / step % along.len();
                    let run = along.get(knot + 1)? - along[knot];
                    Some(Interval::point((values[at + step] - values[at]) / run))
                });
                slopes.reduce(Interval::hull).unwrap_or(Interval::ZERO)
            })
        })
    }
}
