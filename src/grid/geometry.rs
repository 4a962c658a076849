//! The box, its cells and its walls.

use std::fmt;
use std::ops::Range;

use super::grading::check_faces;
use crate::error::refuse;
use crate::{Error, Result};

/// A direction of the grid.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Axis {
    /// The axis along which cell numbers run fastest.
    X,
    /// The second axis.
    Y,
    /// The third axis, which only 3D grids have.
    Z,
}

impl Axis {
    /// The two walls that this axis crosses, the lower first.
    pub fn walls(self) -> [Wall; 2] {
        [Wall::ALL[2 * self as usize], Wall::ALL[2 * self as usize + 1]]
    }
}

impl fmt::Display for Axis {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.pad(["x", "y", "z"][*self as usize])
    }
}

/// A side of the box.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Wall {
    /// The left wall.
    XMin,
    /// The right wall.
    XMax,
    /// The bottom wall.
    YMin,
    /// The top wall.
    YMax,
    /// The wall at the lowest z.
    ZMin,
    /// The wall at the highest z.
    ZMax,
}

impl Wall {
    pub(crate) const ALL: [Self; 6] =
        [Self::XMin, Self::XMax, Self::YMin, Self::YMax, Self::ZMin, Self::ZMax];

    /// The walls in a comma list of `xmin xmax ymin ymax zmin zmax`, `left right bottom top` for
    /// the first four, and `x y z` for both ends of an axis.
    pub fn parse_list(names: &str) -> Result<Vec<Self>> {
        let is_called = |wall: Self, name: &str| {
            let (own, side) =
                (wall.to_string(), ["left", "right", "bottom", "top"].get(wall as usize));
            own == name || own[..1] == *name || side == Some(&name)
        };
        let mut walls = Vec::new();
        for name in names.split(',').map(str::trim) {
            if !Self::ALL.iter().any(|&wall| is_called(wall, name)) {
                refuse!(
                    "`{name}` is no wall; use xmin xmax ymin ymax zmin zmax, left right bottom top, x y z, or all by itself"
                );
            }
            walls.extend(Self::ALL.into_iter().filter(|&wall| is_called(wall, name)));
        }
        Ok(walls)
    }

    pub(crate) fn axis(self) -> usize {
        self as usize / 2
    }

    pub(crate) fn is_upper(self) -> bool {
        self as usize % 2 == 1
    }
}

impl fmt::Display for Wall {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.pad(["xmin", "xmax", "ymin", "ymax", "zmin", "zmax"][*self as usize])
    }
}

/// A place in the box.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Point {
    /// The first coordinate.
    pub x: f64,
    /// The second coordinate.
    pub y: f64,
    /// The third coordinate, which is zero in 2D.
    pub z: f64,
}

/// A 2D or 3D box cut into cells, numbered with x fastest. They are equal unless it is graded.
#[derive(Clone, Debug, PartialEq)]
pub struct Grid {
    cells: Vec<usize>,
    domain: Vec<Range<f64>>,
    /// The coordinates of the faces along each graded axis.
    faces: [Option<Vec<f64>>; 3],
    is_axisymmetric: bool,
}

impl Grid {
    /// The most cells along one axis.
    pub const LONGEST_AXIS: usize = 1 << 30;

    /// `[nx, ny]` or `[nx, ny, nz]` square cells, with x in `0..1`.
    pub fn new(cells: impl Into<Vec<usize>>) -> Self {
        let cells = cells.into();
        let domain = cells.iter().map(|&count| 0.0..count as f64 / cells[0] as f64).collect();
        Self { cells, domain, faces: Default::default(), is_axisymmetric: false }
    }

    /// The unit square with `n` cells a side.
    pub fn square(n: usize) -> Self {
        Self::new([n; 2])
    }

    /// The unit cube with `n` cells a side.
    pub fn cube(n: usize) -> Self {
        Self::new([n; 3])
    }

    /// Stretches the cells over another box, given as one range for each axis.
    pub fn over(mut self, domain: impl Into<Vec<Range<f64>>>) -> Self {
        let domain = domain.into();
        for ((faces, old), new) in self.faces.iter_mut().zip(&self.domain).zip(&domain) {
            let scale = (new.end - new.start) / (old.end - old.start);
            for face in faces.iter_mut().flatten().filter(|_| old != new) {
                *face = new.start + (*face - old.start) * scale;
            }
        }
        Self { domain, ..self }
    }

    /// Puts the faces along `axis` at these rising coordinates. That sets the number of cells and
    /// the box along it too.
    pub fn with_faces(mut self, axis: Axis, faces: impl Into<Vec<f64>>) -> Result<Self> {
        let faces = faces.into();
        self.check_axis(axis)?;
        check_faces(axis, &faces)?;
        self.cells[axis as usize] = faces.len() - 1;
        self.domain[axis as usize] = faces[0]..faces[faces.len() - 1];
        self.faces[axis as usize] = Some(faces);
        Ok(self)
    }

    /// Revolves a 2D grid about its y axis, so that x is the radius. Flows and integrals are then
    /// over the whole revolution.
    pub fn axisymmetric(self) -> Self {
        Self { is_axisymmetric: true, ..self }
    }

    /// Whether x is a radius.
    pub fn is_axisymmetric(&self) -> bool {
        self.is_axisymmetric
    }

    /// Whether the cells along `axis` were given their own widths.
    pub fn is_graded(&self, axis: Axis) -> bool {
        self.faces[axis as usize].is_some()
    }

    /// The coordinates of the faces along `axis`: one more than its cells, or none if the grid has
    /// no such axis.
    pub fn faces(&self, axis: Axis) -> Vec<f64> {
        self.faces[axis as usize].clone().unwrap_or_else(|| self.even(axis, 0.0, 1))
    }

    /// The coordinates of the cells' centres along `axis`.
    pub fn centres(&self, axis: Axis) -> Vec<f64> {
        match &self.faces[axis as usize] {
            Some(faces) => faces.windows(2).map(|ends| ends[0].midpoint(ends[1])).collect(),
            None => self.even(axis, 0.5, 0),
        }
    }

    fn even(&self, axis: Axis, offset: f64, extra: usize) -> Vec<f64> {
        let count = self.cells.get(axis as usize).map_or(0, |count| count + extra);
        let (origin, spacing) = (self.origin()[axis as usize], self.spacing()[axis as usize]);
        (0..count).map(|cell| origin + (cell as f64 + offset) * spacing).collect()
    }

    /// The number of cells along each axis, x first.
    pub fn cells(&self) -> &[usize] {
        &self.cells
    }

    /// The box's range along each axis, x first.
    pub fn domain(&self) -> &[Range<f64>] {
        &self.domain
    }

    /// The shape of an array on this grid: `[ny, nx]` or `[nz, ny, nx]`.
    pub fn shape(&self) -> Vec<usize> {
        self.cells.iter().rev().copied().collect()
    }

    /// The grid's two or three axes.
    pub fn axes(&self) -> &'static [Axis] {
        &[Axis::X, Axis::Y, Axis::Z][..self.dimensions().min(3)]
    }

    /// The grid's four or six walls.
    pub fn walls(&self) -> &'static [Wall] {
        &Wall::ALL[..2 * self.axes().len()]
    }

    /// The lowest corner, with 0 for z in 2D.
    pub fn origin(&self) -> [f64; 3] {
        std::array::from_fn(|axis| self.domain.get(axis).map_or(0.0, |range| range.start))
    }

    /// A cell's width along each axis, with 1 for z in 2D. On a graded axis it is the mean.
    pub fn spacing(&self) -> [f64; 3] {
        let mut spacing = [1.0; 3];
        for (width, (range, &count)) in spacing.iter_mut().zip(self.domain.iter().zip(&self.cells))
        {
            *width = (range.end - range.start) / count as f64;
        }
        spacing
    }

    pub(crate) fn dimensions(&self) -> usize {
        self.cells.len()
    }

    /// Refuses a point that is outside the box, or has the wrong number of coordinates.
    pub fn check_point(&self, point: &[f64]) -> Result<()> {
        if point.len() != self.dimensions() {
            refuse!(
                "the point {point:?} has {} coordinates, but the {self} grid needs {}",
                point.len(),
                self.dimensions()
            );
        }
        for ((axis, range), coordinate) in self.axes().iter().zip(self.domain()).zip(point) {
            let slack = 1e-12 * (range.end - range.start);
            if !(range.start - slack..=range.end + slack).contains(coordinate) {
                refuse!(
                    "the point {point:?} is outside the box, where {axis} runs over {}:{}",
                    range.start,
                    range.end
                );
            }
        }
        Ok(())
    }

    /// Refuses a grid that has no cells, too many, or a box that does not match them.
    pub fn check(&self) -> Result<()> {
        let dimensions = self.dimensions();
        if !(2..=3).contains(&dimensions) {
            refuse!("a grid has 2 or 3 axes, but {self} has {dimensions}");
        }
        if self.cells.contains(&0) {
            refuse!("a grid needs at least one cell along each axis, but this one is {self}");
        }
        let count: f64 = self.cells.iter().map(|&count| count as f64).product();
        if self.cells.iter().any(|&count| count > Self::LONGEST_AXIS) || count > 1e15 {
            let limit = Self::LONGEST_AXIS;
            return Err(Error::TooLarge(format!(
                "a {self} grid is past the limit of {limit} cells a side, 1e15 in all"
            )));
        }
        if self.domain.len() != dimensions {
            refuse!(
                "the domain has {} ranges, but the {self} grid needs {dimensions}",
                self.domain.len()
            );
        }
        for ((axis, range), width) in self.axes().iter().zip(&self.domain).zip(self.spacing()) {
            if !(1e-75..=1e75).contains(&width) {
                let Range { start, end } = range;
                refuse!(
                    "{axis} runs over {start:?}:{end:?}; it must rise, with cells between 1e-75 and 1e75 wide"
                );
            }
            self.faces[*axis as usize].iter().try_for_each(|faces| check_faces(*axis, faces))?;
        }
        if self.is_axisymmetric && dimensions == 3 {
            refuse!(
                "an axisymmetric grid is 2D, with the radius x and the axis y, but {self} is 3D"
            );
        }
        if self.is_axisymmetric && self.domain[0].start < 0.0 {
            refuse!(
                "x is the radius of an axisymmetric grid, but starts at {}; start it at 0 or beyond",
                self.domain[0].start
            );
        }
        Ok(())
    }
}

impl fmt::Display for Grid {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.pad(&self.cells.iter().map(usize::to_string).collect::<Vec<_>>().join("x"))
    }
}
