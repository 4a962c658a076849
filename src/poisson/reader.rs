//! The reading of fields on a mesh.

use std::borrow::Cow;

use super::field::{Field, Kind, fits, in_order};
use super::mesh::{Cell, Mesh};
use super::scene::Placed;
use crate::Result;
use crate::error::refuse;
use crate::grid::{Interval, Lattice, Place, Quadrature, Xyz, moved};
use crate::kernel::sum;
use crate::kernel::vector::Extremes;

impl Mesh {
    /// Checks a field's shape, and loads this process's part of it. `wall` is the axis that a
    /// wall's field lies across.
    pub fn reader<'f>(
        &'f self,
        name: impl Into<Cow<'f, str>>,
        field: &'f Field,
        wall: Option<usize>,
    ) -> Result<Reader<'f>> {
        let (name, size) = (name.into(), self.rulers.each_ref().map(|ruler| ruler.inner.len()));
        let strides_of = |size| Lattice { size, periodic: [false; 3] }.strides();
        let mut strides = strides_of(size);
        if let Some(shape) = field.shape() {
            match wall {
                _ if fits(shape, size) => {}
                Some(axis) if fits(shape, moved(size, axis, 1)) => {
                    strides = moved(strides_of(moved(size, axis, 1)), axis, 0);
                }
                _ => refuse!(
                    "{name} has the shape {shape:?}, but the {} grid needs {:?}{}; arrays are indexed [y, x] or [z, y, x]",
                    self.grid,
                    self.grid.shape(),
                    if wall.is_some() { ", or the shape of that wall" } else { "" }
                ),
            }
        }
        let (values, first) = match &field.0 {
            Kind::Array(_, values) => (Cow::Borrowed(&values[..]), 0),
            Kind::Layered(shape, load) => {
                let (ruler, owned) = (&self.rulers[2], &self.slab.owned);
                let [first, last] = [owned.start, owned.end.saturating_sub(1).max(owned.start)]
                    .map(|layer| ruler.nearest(layer) - ruler.inner.start);
                let is_sliced = strides[2] > 0 && shape[0] == size[2];
                let array = load(if is_sliced { first..last + 1 } else { 0..shape[0] })?;
                (in_order(array).into(), if is_sliced { first * strides[2] } else { 0 })
            }
            Kind::Constant(_) | Kind::Function(..) => Default::default(),
        };
        let shape = Placed::of(self, field);
        Ok(Reader { mesh: self, name, kind: &field.0, values, first, strides, shape })
    }
}

/// A field, ready to be read on a mesh. Beyond an open wall it has the values found at that wall.
pub(super) struct Reader<'f> {
    mesh: &'f Mesh,
    pub name: Cow<'f, str>,
    kind: &'f Kind<'f>,
    values: Cow<'f, [f64]>,
    first: usize,
    strides: [usize; 3],
    /// The same field, if it is resolved inside the cells.
    pub shape: Option<Placed>,
}

impl Reader<'_> {
    pub fn constant(&self) -> Option<f64> {
        if let Kind::Constant(value) = self.kind { Some(*value) } else { None }
    }

    pub fn is_array(&self) -> bool {
        matches!(self.kind, Kind::Array(..) | Kind::Layered(..))
    }

    fn index(&self, cell: Cell) -> usize {
        let along = |axis: usize| {
            let ruler = &self.mesh.rulers[axis];
            (ruler.nearest(cell[axis]) - ruler.inner.start) * self.strides[axis]
        };
        (0..3).map(along).sum::<usize>() - self.first
    }

    /// Writes the values at the centres of a line's cells.
    pub fn line(&self, Place { y, z }: Place, out: &mut [f64]) {
        let rulers = &self.mesh.rulers;
        match self.kind {
            Kind::Constant(value) => out.fill(*value),
            Kind::Function(fill, _) => {
                let [_, y, z] = self.mesh.for_grid([0.0, rulers[1].points[y], rulers[2].points[z]]);
                fill(&rulers[0].points, y, z, out);
            }
            Kind::Array(..) | Kind::Layered(..) => {
                let inner = rulers[0].inner.clone();
                let values = &self.values[self.index([0, y, z])..][..inner.len()];
                out[..inner.start].fill(values[0]);
                out[inner.end..].fill(values[values.len() - 1]);
                out[inner].copy_from_slice(values);
            }
        }
    }

    /// A function's value at `point`, or an array's in `cell`, which this process must own.
    pub fn at(&self, cell: Cell, point: Xyz) -> f64 {
        match self.kind {
            Kind::Constant(value) => *value,
            Kind::Function(fill, shape) => {
                let point = self.mesh.in_box(point);
                let ([x, y, z], mut value) = (self.mesh.for_grid(point), [0.0]);
                match shape {
                    Some(shape) => value[0] = shape.value([x, y, z]),
                    None => fill(&[x], y, z, &mut value),
                }
                value[0]
            }
            Kind::Array(..) | Kind::Layered(..) => self.values[self.index(cell)],
        }
    }

    /// [`Reader::at`], refusing a value that is not finite or is below `least`.
    pub fn checked(&self, cell: Cell, point: Xyz, least: f64) -> Result<f64> {
        let value = self.at(cell, point);
        self.check(cell, &[value], least).map(|()| value)
    }

    /// What is given on a wall's face. An inflow ends with the box.
    pub fn on_wall(
        &self,
        cell: Cell,
        (axis, is_upper): (usize, bool),
        is_inflow: bool,
    ) -> Result<f64> {
        let is_beyond = || (0..3).any(|axis| !self.mesh.rulers[axis].inner.contains(&cell[axis]));
        if is_inflow && is_beyond() {
            Ok(0.0)
        } else {
            self.on_face(cell, axis, is_upper, f64::MIN)
        }
    }

    /// The value in the middle of a cell's face, or the mean over it if the field jumps there.
    pub fn on_face(&self, cell: Cell, axis: usize, is_upper: bool, least: f64) -> Result<f64> {
        let (mesh, middle) = (self.mesh, self.mesh.face_centre(cell, axis, is_upper));
        if let Some(shape) = &self.shape {
            let face = moved(mesh.block(cell), axis, Interval::point(middle[axis]));
            let surfaces = shape.surfaces_in(&face);
            if !surfaces.is_empty() {
                let (mut total, mut area) = (0.0, 0.0);
                let summed = Quadrature::new(face, surfaces).points(|at, weight| {
                    let weight = if axis == 0 { weight } else { weight * mesh.circumference(at) };
                    (total, area) = (total + weight * self.at(cell, at), area + weight);
                });
                summed.map_err(|_| mesh.too_fine(&self.name, cell))?;
                return self.check(cell, &[total / area], least).map(|()| total / area);
            }
        }
        self.checked(cell, middle, least)
    }

    /// Refuses a value that is not finite, or is below `least`. `cell` is where `values` start.
    pub fn check(&self, mut cell: Cell, values: &[f64], least: f64) -> Result<()> {
        let is_bad = |value: &f64| !(least..=f64::MAX).contains(value);
        if values.len() > 1
            && sum(values).is_finite()
            && (least == f64::MIN || Extremes::of_tile(values).min >= least)
        {
            return Ok(());
        }
        let Some(at) = values.iter().position(is_bad) else { return Ok(()) };
        cell[0] += at;
        let rule = if least == 0.0 { "finite and not negative" } else { "finite" };
        refuse!(
            "{} is {} at {}; it must be {rule}",
            self.name,
            values[at],
            self.mesh.describe(cell)
        )
    }
}
