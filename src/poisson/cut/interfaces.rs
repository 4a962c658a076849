//! How far the materials in a cut cell lie in series along each axis.

use std::array::from_fn;
use std::cell::OnceCell;

use super::{CutGeometry, Fault};
use crate::grid::{Interval, Xyz, moved};
use crate::poisson::medium::FREE;

/// A layer stands out from both its sides by this factor of `k` or more.
const DISTINCT: f64 = 2.0;
/// Far above this ratio of `k`, the better conductor is nearly an electrode, at which a link ends.
const GREAT_CONTRAST: f64 = 30.0;

/// For each axis, `k` a cell's width before a point and after it. It is infinite in an electrode.
type Surroundings = [[Xyz; 2]; 3];

/// The jumps in `k` in one cell.
pub(super) struct Interfaces<'a> {
    geometry: &'a CutGeometry<'a>,
    /// For each axis, the range of `k` in the cell.
    k: [Interval; 3],
    /// For each axis, the range of the square of that component of the interfaces' normals.
    squares: OnceCell<[Interval; 3]>,
    /// Of each side, if there is one smooth surface. All the cell's links then share them.
    sides: [OnceCell<Surroundings>; 2],
}

impl<'a> Interfaces<'a> {
    pub fn new(geometry: &'a CutGeometry<'a>, k: [Interval; 3]) -> Self {
        Self { geometry, k, squares: OnceCell::new(), sides: Default::default() }
    }

    /// How far the materials count as in series along `axis`: the square of that component of the
    /// normal. But a thin barrier, at the `dip` on the link, must be crossed in full, and a thin
    /// conductor, at the `peak` on the face, must carry in full. Each is a `k` and its place.
    pub fn share_in_series(
        &self,
        axis: usize,
        dip: (f64, Xyz),
        peak: (f64, Xyz),
    ) -> Result<f64, Fault> {
        let contrast = (self.k[axis].high / self.k[axis].low).clamp(1.0, 1e14);
        if contrast == 1.0 || contrast.is_nan() {
            return Ok(1.0);
        }
        let squares = self.squares.get_or_init(|| self.normals())[axis];
        if squares.width() < 0.0 {
            return Ok(1.0);
        }
        let barrier = self.around(axis, dip).find(|k| k.low > DISTINCT * dip.0);
        let is_conductor =
            squares.low < 1.0 && self.around(axis, peak).any(|k| DISTINCT * k.high < peak.0);
        let is_slanting = 0.0 < squares.low && squares.high < 1.0;
        Ok(match barrier.filter(|_| squares.high > 0.0) {
            Some(k) if is_conductor && is_slanting && peak.0 > DISTINCT * k.high => {
                return Err(Fault::Sandwich);
            }
            Some(_) => 1.0,
            None if is_conductor => 0.0,
            None => squares.middle().powf(1.0 / (1.0 + contrast / GREAT_CONTRAST)),
        })
    }

    fn normals(&self) -> [Interval; 3] {
        let CutGeometry { mesh, cell, block, surfaces, .. } = self.geometry;
        let mut squares = [Interval { low: 1.0, high: 0.0 }; 3];
        for (number, jump) in
            surfaces.iter().enumerate().filter(|one| one.1.tag == usize::from(FREE))
        {
            let normal = self.geometry.normal(number, mesh.centre(*cell)).0;
            for (axis, squares) in squares.iter_mut().enumerate() {
                let is_along = (0..3).all(|other| other == axis || !jump.varies(block, other));
                let square = if is_along { 1.0 } else { normal[axis].powi(2) };
                *squares = squares.hull(Interval::point(square));
            }
        }
        squares
    }

    /// Along each axis in turn, the range of `k` for `axis` on the two sides of a material.
    fn around(&self, axis: usize, (k, at): (f64, Xyz)) -> impl Iterator<Item = Interval> {
        let all = match self.geometry.side_with(axis, k) {
            Some((side, at)) => *self.sides[side].get_or_init(|| self.surroundings(at)),
            None => self.surroundings(at),
        };
        let range =
            move |&other: &usize| Interval::between(all[other][0][axis], all[other][1][axis]);
        self.geometry.mesh.axes().iter().map(range)
    }

    fn surroundings(&self, at: Xyz) -> Surroundings {
        let CutGeometry { mesh, scene, cell, .. } = self.geometry;
        let k_at = |at: Xyz| match self.geometry.matter(at) {
            matter if scene.is_held(matter.label) => [f64::INFINITY; 3],
            matter => matter.k,
        };
        from_fn(|axis| match mesh.width(*cell, axis) {
            _ if !mesh.axes().contains(&axis) => Default::default(),
            width => [-width, width].map(|step| k_at(moved(at, axis, at[axis] + step))),
        })
    }
}
