//! A grid laid on the solver's lattice, and the reading of fields on it.

use std::borrow::Cow;
use std::ops::Range;

use super::field::{Field, Kind, in_order};
use crate::Result;
use crate::error::refuse;
use crate::grid::{Communicator, Grid, Lattice, Place, Slab};
use crate::kernel::blocks::Blocks;
use crate::kernel::sum;
use crate::kernel::vector::Extremes;

/// From here on, an axis is the lattice's: in 2D, y is axis 2 and axis 1 has one cell.
pub(super) struct Mesh {
    pub grid: Grid,
    /// Periodic as the problem says, however short the axis.
    pub slab: Slab,
    centres: [Vec<f64>; 3],
    spacing: [f64; 3],
}

/// A cell, by its place along each axis of the lattice.
pub(super) type Cell = [usize; 3];

impl Mesh {
    pub fn new(grid: Grid, periodic: [bool; 3], comm: Communicator) -> Self {
        let order = Self::order(&grid);
        let centres = order.map(|axis| grid.centres(axis));
        let lattice = Lattice {
            size: centres.each_ref().map(Vec::len),
            periodic: order.map(|axis| periodic[axis]),
        };
        Self {
            slab: Slab::shared(lattice, comm),
            centres,
            spacing: order.map(|axis| grid.spacing()[axis]),
            grid,
        }
    }

    /// The grid's axis for each of the lattice's, and so also the converse.
    fn order(grid: &Grid) -> [usize; 3] {
        if grid.dimensions() == 2 { [0, 2, 1] } else { [0, 1, 2] }
    }

    pub fn grid_axis(&self, axis: usize) -> usize {
        Self::order(&self.grid)[axis]
    }

    /// The lattice's axes that the grid has, in the grid's order.
    pub fn axes(&self) -> &'static [usize] {
        if self.grid.dimensions() == 2 { &[0, 2] } else { &[0, 1, 2] }
    }

    pub fn lattice(&self) -> &Lattice {
        &self.slab.lattice
    }

    pub fn comm(&self) -> &Communicator {
        &self.slab.comm
    }

    pub fn nx(&self) -> usize {
        self.lattice().line_len()
    }

    /// The area of a face across `axis`.
    pub fn area(&self, axis: usize) -> f64 {
        self.spacing[(axis + 1) % 3] * self.spacing[(axis + 2) % 3]
    }

    /// The conductance between two centres along `axis`, where `k` is 1.
    pub fn unit_conductance(&self, axis: usize) -> f64 {
        self.area(axis) / self.spacing[axis]
    }

    /// Blocks of this process's lines.
    pub fn lines(&self) -> Blocks {
        Blocks::new(self.slab.lines(), 8192 / self.nx(), 2 * self.nx())
    }

    /// The rows of this process's line number `line`.
    pub fn rows(&self, line: usize) -> Range<usize> {
        line * self.nx()..(line + 1) * self.nx()
    }

    /// The line next to `place` along axis 1 or 2, unless a wall is there.
    pub fn beside(&self, place: Place, axis: usize, step: isize) -> Option<Place> {
        self.step([0, place.y, place.z], axis, step).map(|[_, y, z]| Place { y, z })
    }

    pub fn step(&self, mut cell: Cell, axis: usize, step: isize) -> Option<Cell> {
        cell[axis] = self.lattice().wrap(axis, cell[axis] as isize + step)?;
        Some(cell)
    }

    /// The row of a cell, if this process owns it.
    pub fn row(&self, [x, y, z]: Cell) -> Option<usize> {
        self.slab.owned.contains(&z).then(|| self.slab.line(Place { y, z }) * self.nx() + x)
    }

    /// Names a cell by its index in an array and by its centre.
    pub fn describe(&self, cell: Cell) -> String {
        let index: Vec<_> = self.axes().iter().rev().map(|&axis| cell[axis]).collect();
        let centre: Vec<_> = self
            .axes()
            .iter()
            .map(|&axis| (self.centres[axis][cell[axis]] as f32).to_string())
            .collect();
        format!("cell {index:?}, centred at ({})", centre.join(", "))
    }

    /// Checks a field's shape, and loads this process's part of it. `wall` is the axis that a
    /// wall's field lies across.
    pub fn reader<'f>(
        &'f self,
        name: impl Into<Cow<'f, str>>,
        field: &'f Field,
        wall: Option<usize>,
    ) -> Result<Reader<'f>> {
        let (name, size, owned) = (name.into(), self.lattice().size, self.slab.owned.clone());
        let mut strides = self.lattice().strides();
        if let Some(shape) = field.shape() {
            // Axes of one cell may be left out, as they are from a table of one row.
            let long = |extent: &usize| *extent != 1;
            let fits = |size: [usize; 3]| {
                shape.iter().copied().filter(long).eq(size.into_iter().rev().filter(long))
            };
            let face = wall.map(|axis| {
                std::array::from_fn(|other| if other == axis { 1 } else { size[other] })
            });
            match face.zip(wall) {
                _ if fits(size) => {}
                Some((face, axis)) if fits(face) => {
                    strides = Lattice { size: face, periodic: [false; 3] }.strides();
                    strides[axis] = 0;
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
                let is_sliced = strides[2] > 0 && shape[0] == size[2];
                let array = load(if is_sliced { owned.clone() } else { 0..shape[0] })?;
                (in_order(array).into(), if is_sliced { owned.start * strides[2] } else { 0 })
            }
            Kind::Constant(_) | Kind::Function(_) => Default::default(),
        };
        Ok(Reader { mesh: self, name, kind: &field.0, values, first, strides })
    }
}

/// A field, ready to be read on a mesh.
pub(super) struct Reader<'f> {
    mesh: &'f Mesh,
    name: Cow<'f, str>,
    kind: &'f Kind<'f>,
    values: Cow<'f, [f64]>,
    first: usize,
    strides: [usize; 3],
}

impl Reader<'_> {
    pub fn constant(&self) -> Option<f64> {
        if let Kind::Constant(value) = self.kind { Some(*value) } else { None }
    }

    pub fn is_function(&self) -> bool {
        matches!(self.kind, Kind::Function(_))
    }

    fn index(&self, cell: Cell) -> usize {
        (0..3).map(|axis| cell[axis] * self.strides[axis]).sum::<usize>() - self.first
    }

    /// Writes the values at the centres of a line's cells.
    pub fn line(&self, Place { y, z }: Place, out: &mut [f64]) {
        self.values_from([0, y, z], [0.0; 3], out);
    }

    /// Writes the values for the cells from `cell` on. A function is read on their faces that are
    /// `side` half cells along `axis`; along x, that is for one cell only.
    pub fn faces(&self, cell: Cell, axis: usize, side: isize, out: &mut [f64]) {
        let mut shift = [0.0; 3];
        shift[axis] = side as f64 * self.mesh.spacing[axis] / 2.0;
        self.values_from(cell, shift, out);
    }

    fn values_from(&self, cell: Cell, shift: [f64; 3], out: &mut [f64]) {
        match self.kind {
            Kind::Constant(value) => out.fill(*value),
            Kind::Function(fill) => {
                let point: [f64; 3] =
                    std::array::from_fn(|axis| self.mesh.centres[axis][cell[axis]] + shift[axis]);
                let xs = if out.len() == 1 {
                    &point[..1]
                } else {
                    &self.mesh.centres[0][cell[0]..][..out.len()]
                };
                fill(xs, point[self.mesh.grid_axis(1)], point[self.mesh.grid_axis(2)], out);
            }
            Kind::Array(..) | Kind::Layered(..) => {
                out.copy_from_slice(&self.values[self.index(cell)..][..out.len()])
            }
        }
    }

    /// Refuses a value that is not finite, or is below `least`. `cell` is where `values` start.
    pub fn check(&self, mut cell: Cell, values: &[f64], least: f64) -> Result<()> {
        let is_bad = |value: &f64| !(least..=f64::MAX).contains(value);
        if sum(values).is_finite() && (least == f64::MIN || Extremes::of_tile(values).min >= least)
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
