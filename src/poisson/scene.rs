//! What lies at each point inside the cells, as far as the problem's shapes say.

use std::array::from_fn;
use std::ops::Range;
use std::sync::Arc;

use super::field::{Field, Kind};
use super::medium::{FREE, SOLID};
use super::mesh::Mesh;
use super::problem::{Boundary, Problem, Region, Role};
use crate::grid::{Block, Interval, Place, SAMPLES, Shape, Surface, Xyz, moved};

/// A field's shape on the lattice's axes, and continued unchanged beyond the box.
pub(super) struct Placed {
    shape: Arc<dyn Shape>,
    order: [usize; 3],
    limits: Option<Block>,
}

impl Placed {
    /// `None` unless `field` is known to jump somewhere.
    pub fn of(mesh: &Mesh, field: &Field) -> Option<Self> {
        let Kind::Function(_, Some(shape)) = &field.0 else { return None };
        let order = mesh.for_grid([0, 1, 2]);
        (shape.levels() > 0).then(|| Self { shape: shape.clone(), order, limits: mesh.limits })
    }

    #[inline]
    fn point(&self, at: Xyz) -> Xyz {
        let along = |axis: usize| match &self.limits {
            Some(limits) => at[axis].clamp(limits[axis].low, limits[axis].high),
            None => at[axis],
        };
        from_fn(|axis| along(self.order[axis]))
    }

    #[inline]
    fn block(&self, block: &Block) -> Block {
        let low = self.point(from_fn(|axis| block[axis].low));
        let high = self.point(from_fn(|axis| block[axis].high));
        from_fn(|axis| Interval { low: low[axis], high: high[axis] })
    }

    pub fn surfaces_in(&self, block: &Block) -> Vec<Surface<'_>> {
        Surface::all_of(self, 0).filter_map(|surface| surface.within(block)).collect()
    }
}

impl Shape for Placed {
    fn value(&self, at: Xyz) -> f64 {
        self.shape.value(self.point(at))
    }

    fn is_constant(&self, block: &Block) -> bool {
        self.shape.is_constant(&self.block(block))
    }

    fn levels(&self) -> usize {
        self.shape.levels()
    }

    fn level(&self, index: usize, at: Xyz) -> f64 {
        self.shape.level(index, self.point(at))
    }

    fn smooth_levels(&self, index: usize, at: &[[f64; SAMPLES]; 3]) -> Option<[f64; SAMPLES]> {
        let along = |axis: usize| match &self.limits {
            Some(limits) => at[axis].map(|at| at.clamp(limits[axis].low, limits[axis].high)),
            None => at[axis],
        };
        self.shape.smooth_levels(index, &self.order.map(along))
    }

    fn may_vanish(&self, index: usize, block: &Block) -> bool {
        self.shape.may_vanish(index, &self.block(block))
    }

    fn slopes(&self, index: usize, block: &Block) -> Option<Block> {
        let inside = self.block(block);
        let slopes = self.shape.slopes(index, &inside)?;
        let along =
            |axis: usize| if inside[axis].width() > 0.0 { slopes[axis] } else { Interval::ZERO };
        Some(self.order.map(along))
    }
}

/// What is at a point.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Matter {
    pub label: u16,
    pub k: Xyz,
}

/// The problem's shapes. A surface's tag is its region's label, or [`FREE`] for a jump in `k`.
pub(super) struct Scene {
    k: Vec<Placed>,
    /// Which of those gives `k` along each axis, if one does.
    along: [Option<usize>; 3],
    regions: Vec<(u16, Placed)>,
    /// Whether each region has one value all over.
    is_conductor: Vec<bool>,
    /// Each region's name and role.
    pub roles: Vec<(String, Role)>,
}

impl Scene {
    pub fn new(mesh: &Mesh, problem: &Problem) -> Self {
        let (mut k, mut along, mut shared) = (Vec::new(), [None; 3], None);
        let mut place = |field| {
            k.push(Placed::of(mesh, field)?);
            Some(k.len() - 1)
        };
        for &axis in mesh.axes() {
            along[axis] = match &problem.conductivity_along[mesh.grid_axis(axis)] {
                Some(own) => place(own),
                None => *shared.get_or_insert_with(|| place(&problem.conductivity)),
            };
        }
        let regions = (1..SOLID).zip(&problem.regions).filter(|(_, one)| one.role != Role::Pin);
        let regions =
            regions.filter_map(|(label, one)| Some((label, Placed::of(mesh, &one.cells)?)));
        let roles = problem.regions.iter().map(|one| (one.name.clone(), one.role)).collect();
        let is_constant_value = |one: &Region| matches!(&one.condition, Boundary::Value(value) if value.constant().is_some());
        let is_conductor = problem.regions.iter().map(is_constant_value).collect();
        Self { k, along, regions: regions.collect(), is_conductor, roles }
    }

    pub fn role(&self, label: u16) -> Option<Role> {
        Some(self.roles.get(usize::from(label).checked_sub(1)?)?.1)
    }

    pub fn name(&self, label: u16) -> &str {
        &self.roles[usize::from(label) - 1].0
    }

    /// Whether `label` is that of a region with a value.
    pub fn is_held(&self, label: u16) -> bool {
        self.role(label).is_some_and(|role| role != Role::Surface)
    }

    /// Whether the region with this label has the same value all over.
    pub fn is_conductor(&self, label: u16) -> bool {
        self.is_conductor[usize::from(label) - 1]
    }

    pub fn is_resolved(&self, label: u16) -> bool {
        self.regions.iter().any(|region| region.0 == label)
    }

    pub fn surfaces(&self) -> Vec<Surface<'_>> {
        let regions = self.regions.iter().map(|(label, shape)| (*label, shape));
        let shapes = self.k.iter().map(|shape| (FREE, shape)).chain(regions);
        shapes.flat_map(|(tag, shape)| Surface::all_of(shape, tag.into())).collect()
    }

    /// `background` is what the fields with one value a cell put in that cell.
    pub fn matter(&self, background: &Matter, at: Xyz) -> Matter {
        self.matter_among(background, at, |_| true)
    }

    /// What would be there with only the `included` of the resolved regions.
    pub fn matter_among(
        &self,
        background: &Matter,
        at: Xyz,
        included: impl Fn(u16) -> bool,
    ) -> Matter {
        let later = self.regions.iter().rev().take_while(|region| region.0 > background.label);
        let mut inside = later.filter(|(label, shape)| included(*label) && shape.value(at) != 0.0);
        let label = inside.next().map_or(background.label, |region| region.0);
        let k = self.conductivity(background, at);
        Matter { label: if label == FREE && k == [0.0; 3] { SOLID } else { label }, k }
    }

    pub fn conductivity(&self, background: &Matter, at: Xyz) -> Xyz {
        let mut k = background.k;
        for (index, shape) in self.k.iter().enumerate() {
            let value = shape.value(at);
            (0..3).filter(|&axis| self.along[axis] == Some(index)).for_each(|axis| k[axis] = value);
        }
        k
    }
}

/// The cells among `cells` of a line that any of `surfaces` may pass through, in order, with those
/// surfaces. Bisection with bounds finds them, so the other cells cost next to nothing.
pub(super) fn find_cut<'a>(
    mesh: &Mesh,
    (place, cells): (Place, Range<usize>),
    surfaces: &[Surface<'a>],
    found: &mut Vec<(usize, Vec<Surface<'a>>)>,
) {
    if surfaces.is_empty() {
        return;
    }
    let block = mesh.block([cells.start, place.y, place.z]);
    let block = moved(block, 0, mesh.rulers[0].interior(cells.clone()));
    let near = |surface: &Surface<'a>| match cells.len() {
        1 => surface.within(&block),
        _ => surface.shape.may_vanish(surface.index, &block).then_some(*surface),
    };
    let mut near: Vec<_> = surfaces.iter().filter_map(near).collect();
    // A level function goes on where its comparison no longer counts, as past a plate's end.
    let mut last: Option<(&dyn Shape, bool)> = None;
    near.retain(|surface| {
        let known = last.filter(|last| std::ptr::addr_eq(last.0, surface.shape));
        let is_constant = || surface.shape.levels() > 1 && surface.shape.is_constant(&block);
        !last.insert(known.unwrap_or_else(|| (surface.shape, is_constant()))).1
    });
    if cells.len() > 1 {
        let middle = cells.start + cells.len() / 2;
        find_cut(mesh, (place, cells.start..middle), &near, found);
        find_cut(mesh, (place, middle..cells.end), &near, found);
    } else if !near.is_empty() {
        found.push((cells.start, near));
    }
}
