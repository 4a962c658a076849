//! Built-in problems with known smooth solutions.

use super::{Boundary, Field, Problem};
use crate::grid::Grid;
use crate::kernel::vector::update_tile;

/// A problem on any grid whose solution is a product of one polynomial along each axis. Its source
/// holds modes of every frequency, so plain CG has to do its real work.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Case {
    /// `u = 0` on every wall, and `3 t (1 - t) (1 + t^2)` along each axis, for `t` in `0..1`.
    #[default]
    Dirichlet,
    /// Sealed walls, so that the matrix is singular, and `t^2 (6 - 2 t - 9 t^2 + 6 t^3)` along each
    /// axis.
    Neumann,
}

impl Case {
    fn profile(self, t: f64) -> f64 {
        match self {
            Self::Dirichlet => 3.0 * t * (1.0 - t) * (1.0 + t * t),
            Self::Neumann => t * t * (6.0 + t * (-2.0 + t * (-9.0 + 6.0 * t))),
        }
    }

    /// The mean of the profile's second derivative over a cell of `width` at `t`. Means, unlike
    /// samples, give a sealed box a source that adds up to zero.
    fn second_derivative(self, t: f64, width: f64) -> f64 {
        let square = t * t + width * width / 12.0;
        match self {
            Self::Dirichlet => -6.0 + 18.0 * t - 36.0 * square,
            Self::Neumann => {
                12.0 - 12.0 * t - 108.0 * square + 120.0 * t * (t * t + width * width / 4.0)
            }
        }
    }

    /// The problem on `grid`.
    pub fn problem(self, grid: Grid) -> Problem<'static> {
        let boundary =
            if self == Self::Dirichlet { Boundary::value(0.0) } else { Boundary::sealed() };
        let (x, across) = (self.along(&grid, 0), self.across(&grid));
        let source = Field::from_lines(move |xs, y, z, out| {
            let [product, second_derivative] = across(y, z);
            update_tile(out, xs, move |_, at| -x(at)[1] * product - x(at)[0] * second_derivative);
        });
        Problem::new(grid).all_walls(boundary).source(source)
    }

    /// Its solution on `grid`; for [`Case::Neumann`], up to a constant.
    pub fn exact(self, grid: &Grid) -> Field<'static> {
        let (x, across) = (self.along(grid, 0), self.across(grid));
        Field::from_lines(move |xs, y, z, out| {
            let [product, _] = across(y, z);
            update_tile(out, xs, move |_, at| x(at)[0] * product);
        })
    }

    /// The factor for one axis and its second derivative; 1 and 0 if the grid has no such axis.
    fn along(self, grid: &Grid, axis: usize) -> impl Fn(f64) -> [f64; 2] + Copy + use<> {
        let extent = grid.domain().get(axis).zip(grid.cells().get(axis));
        let scale = extent.map(|(range, &cells)| {
            (range.start, 1.0 / (range.end - range.start), 1.0 / cells as f64)
        });
        #[inline(always)]
        move |at| {
            let Some((start, slope, width)) = scale else { return [1.0, 0.0] };
            let t = (at - start) * slope;
            [self.profile(t), self.second_derivative(t, width) * slope * slope]
        }
    }

    /// The product of the factors for y and z, and its Laplacian.
    fn across(self, grid: &Grid) -> impl Fn(f64, f64) -> [f64; 2] + use<> {
        let (y, z) = (self.along(grid, 1), self.along(grid, 2));
        move |at_y, at_z| {
            let (y, z) = (y(at_y), z(at_z));
            [y[0] * z[0], y[1] * z[0] + y[0] * z[1]]
        }
    }
}
