//! A grid laid on the solver's lattice: the lengths, areas and volumes of its cells.

use std::array::from_fn;
use std::ops::Range;

use super::open::Exterior;
use super::ruler::Ruler;
use crate::grid::{
    Axis, Block, Communicator, Grid, Interval, Lattice, Place, Slab, Wall, Xyz, moved,
};
use crate::kernel::blocks::Blocks;
use crate::{Error, Result};

/// From here on, an axis is the lattice's: in 2D, y is axis 2 and axis 1 has one cell.
pub(super) struct Mesh {
    pub grid: Grid,
    /// Periodic as the problem says, however short the axis.
    pub slab: Slab,
    pub rulers: [Ruler; 3],
    /// If a wall is open, where fields are read: up to just inside such walls.
    pub limits: Option<Block>,
    /// Whether the cells beyond open walls reach further than a uniform medium needs.
    pub is_stretched: bool,
}

/// A cell, by its place along each axis of the lattice.
pub(super) type Cell = [usize; 3];

impl Mesh {
    pub fn new(grid: Grid, periodic: [bool; 3], exterior: &Exterior, comm: Communicator) -> Self {
        let order = Self::order(&grid);
        let rulers =
            order.map(|axis| Ruler::new(&grid, [Axis::X, Axis::Y, Axis::Z][axis], exterior));
        let size = rulers.each_ref().map(Ruler::len);
        let lattice = Lattice { size, periodic: order.map(|axis| periodic[axis]) };
        let limit = |ruler: &Ruler| Interval {
            low: if ruler.inner.start > 0 { ruler.points[0] } else { f64::NEG_INFINITY },
            high: if ruler.inner.end < ruler.len() {
                ruler.points[ruler.inner.end]
            } else {
                f64::INFINITY
            },
        };
        let limits = exterior.is_open.contains(&true).then(|| rulers.each_ref().map(limit));
        Self {
            slab: Slab::around(lattice, comm, rulers[2].inner.clone()),
            rulers,
            limits,
            grid,
            is_stretched: exterior.scale > 1.0,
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

    /// From the lattice's order of axes to the grid's, or back.
    pub fn for_grid<T: Copy>(&self, all: [T; 3]) -> [T; 3] {
        Self::order(&self.grid).map(|axis| all[axis])
    }

    /// Whether all the cells are alike.
    pub fn is_even(&self) -> bool {
        self.rulers.iter().all(|ruler| ruler.is_even)
    }

    pub fn width(&self, cell: Cell, axis: usize) -> f64 {
        self.rulers[axis].widths[cell[axis]]
    }

    /// The product of a cell's measures along the other two axes.
    #[inline]
    pub fn section(&self, cell: Cell, axis: usize) -> f64 {
        let measure = |axis: usize| self.rulers[axis % 3].measures[cell[axis % 3]];
        measure(axis + 1) * measure(axis + 2)
    }

    #[inline]
    pub fn area(&self, cell: Cell, axis: usize, is_upper: bool) -> f64 {
        let ruler = &self.rulers[axis];
        self.section(cell, axis)
            * ruler.circumference(ruler.faces[cell[axis] + usize::from(is_upper)])
    }

    pub fn volume(&self, cell: Cell) -> f64 {
        self.rulers[0].measures[cell[0]] * self.section(cell, 0)
    }

    /// What a point's weight is multiplied by, for the whole revolution.
    pub fn circumference(&self, at: Xyz) -> f64 {
        self.rulers[0].circumference(at[0])
    }

    pub fn centre(&self, cell: Cell) -> Xyz {
        from_fn(|axis| self.rulers[axis].centre(cell[axis]))
    }

    pub fn face_centre(&self, cell: Cell, axis: usize, is_upper: bool) -> Xyz {
        moved(self.centre(cell), axis, self.rulers[axis].faces[cell[axis] + usize::from(is_upper)])
    }

    /// A cell without its faces.
    pub fn block(&self, cell: Cell) -> Block {
        from_fn(|axis| self.rulers[axis].interior(cell[axis]..cell[axis] + 1))
    }

    /// The cell that holds a point given as `[x, y]` or `[x, y, z]`, and the point itself.
    pub fn locate(&self, point: &[f64]) -> Result<(Cell, Xyz)> {
        self.grid.check_point(point)?;
        let at = self.for_grid(from_fn(|axis| point.get(axis).copied().unwrap_or(0.0)));
        Ok((from_fn(|axis| self.rulers[axis].cell_at(at[axis])), at))
    }

    /// The cells of a line that lie on `wall`.
    pub fn cells_on(
        &self,
        wall: Wall,
        Place { y, z }: Place,
    ) -> impl Iterator<Item = Cell> + use<> {
        let axis = self.grid_axis(wall.axis());
        let last = if wall.is_upper() { self.lattice().size[axis] - 1 } else { 0 };
        let count = if [0, y, z][axis] == last { self.nx() } else { 0 };
        if axis == 0 { last..last + 1 } else { 0..count }.map(move |x| [x, y, z])
    }

    pub fn is_open(&self, wall: Wall) -> bool {
        let ruler = &self.rulers[self.grid_axis(wall.axis())];
        if wall.is_upper() { ruler.inner.end < ruler.len() } else { ruler.inner.start > 0 }
    }

    /// The nearest point at which fields are read.
    pub fn in_box(&self, at: Xyz) -> Xyz {
        self.limits.map_or(at, |limits| from_fn(|a| at[a].clamp(limits[a].low, limits[a].high)))
    }

    /// The cells of a line that lie in the box, rather than beyond an open wall.
    pub fn in_box_of(&self, Place { y, z }: Place) -> Range<usize> {
        let is_inside = self.rulers[1].inner.contains(&y) && self.rulers[2].inner.contains(&z);
        if is_inside { self.rulers[0].inner.clone() } else { 0..0 }
    }

    pub fn clear_beyond_box(&self, place: Place, line: &mut [f64]) {
        let inner = self.in_box_of(place);
        line[..inner.start].fill(0.0);
        line[inner.end..].fill(0.0);
    }

    /// Blocks of this process's lines.
    pub fn lines(&self) -> Blocks {
        self.slab.blocks()
    }

    /// The rows of this process's line number `line`.
    pub fn rows(&self, line: usize) -> Range<usize> {
        line * self.nx()..(line + 1) * self.nx()
    }

    /// The line next to `place` along axis 1 or 2, unless a wall is there.
    #[inline]
    pub fn beside(&self, place: Place, axis: usize, step: isize) -> Option<Place> {
        self.step([0, place.y, place.z], axis, step).map(|[_, y, z]| Place { y, z })
    }

    #[inline]
    pub fn step(&self, mut cell: Cell, axis: usize, step: isize) -> Option<Cell> {
        cell[axis] = self.lattice().wrap(axis, cell[axis] as isize + step)?;
        Some(cell)
    }

    /// The row of a cell, if this process owns it.
    pub fn row(&self, [x, y, z]: Cell) -> Option<usize> {
        self.slab.owned.contains(&z).then(|| self.slab.line(Place { y, z }) * self.nx() + x)
    }

    /// What the process that owns `cell` reads from its row.
    pub fn at_owner<const N: usize>(
        &self,
        cell: Cell,
        read: impl Fn(usize) -> [f64; N],
    ) -> [f64; N] {
        self.comm().sums(self.row(cell).map_or([0.0; N], read))
    }

    /// Names a cell by its index in an array and by its centre.
    pub fn describe(&self, cell: Cell) -> String {
        let cell: Cell = from_fn(|axis| self.rulers[axis].nearest(cell[axis]));
        let index = |&axis: &usize| cell[axis] - self.rulers[axis].inner.start;
        let index: Vec<_> = self.axes().iter().rev().map(index).collect();
        let centre = |&axis: &usize| (self.centre(cell)[axis] as f32).to_string();
        let centre: Vec<_> = self.axes().iter().map(centre).collect();
        format!("cell {index:?}, centred at ({})", centre.join(", "))
    }

    pub fn too_fine(&self, name: &str, cell: Cell) -> Error {
        Error::Invalid(format!(
            "{name} has finer detail than can be followed in {}; use cells a tenth as wide there, or \
             give it as an array",
            self.describe(cell)
        ))
    }
}
