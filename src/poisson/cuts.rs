//! All the cut cells of this process and of the layers next to it.

use std::ops::Range;

use super::cut::{Content, CutCell, Fault, Survey};
use super::medium::{Conductivity, FREE, Samples};
use super::mesh::{Cell, Mesh};
use super::problem::Role;
use super::scene::{Matter, Scene, find_cut};
use crate::error::refuse;
use crate::grid::{Interval, Place, Segment, TooFine, Xyz, within};
use crate::kernel::blocks::Blocks;
use crate::{Error, Result};

/// How many cells from a tip its body is looked for. That takes in cones down to 7 degrees.
const TIP: isize = 12;

pub(super) struct Cuts {
    pub scene: Scene,
    /// Where each layer starts in `lines`, if it was searched; none if nothing is cut.
    starts: Vec<Option<usize>>,
    /// The cut cells of each line of those layers.
    lines: Vec<Vec<CutCell>>,
}

impl Cuts {
    /// `sampled` has the labels of the regions with one value a cell, and `labels` of them all.
    pub fn find(
        mesh: &Mesh,
        scene: Scene,
        k: &Conductivity,
        [sampled, labels]: [&Samples<u16>; 2],
    ) -> Result<Self> {
        let (owned, ny, surfaces) = (&mesh.slab.owned, mesh.lattice().size[1], scene.surfaces());
        let mut layers: Vec<usize> = Vec::new();
        if !surfaces.is_empty() && !owned.is_empty() {
            let near = owned.start as isize - 1..=owned.end as isize;
            layers.extend(near.filter_map(|layer| mesh.lattice().wrap(2, layer)));
            layers.sort_unstable();
            layers.dedup();
        }
        let mut lines: Vec<Vec<CutCell>> = (0..layers.len() * ny).map(|_| Vec::new()).collect();
        let search = |numbers: Range<usize>, lines: &mut [Vec<CutCell>]| -> Result<()> {
            let mut found = Vec::new();
            for (number, line) in numbers.zip(lines) {
                let place = Place { y: number % ny, z: layers[number / ny] };
                find_cut(mesh, (place, 0..mesh.nx()), &surfaces, &mut found);
                line.reserve_exact(found.len());
                for (x, surfaces) in found.drain(..) {
                    if scene.role(labels.line(mesh, place)[x]) == Some(Role::Pin) {
                        continue;
                    }
                    let cell = [x, place.y, place.z];
                    let background =
                        Matter { label: sampled.line(mesh, place)[x], k: k.at(mesh, cell) };
                    let survey = Survey::new(mesh, &scene, (cell, background), surfaces);
                    line.extend(survey.cut().map_err(|fault| survey.explain(fault))?);
                    survey.check_electrodes()?;
                }
            }
            Ok(())
        };
        Blocks::new(lines.len(), 8, 1000).try_each(&mut lines[..], search)?;
        let mut starts = Vec::new();
        if !lines.iter().all(Vec::is_empty) {
            starts.resize(mesh.lattice().size[2], None);
            layers.iter().enumerate().for_each(|(at, &layer)| starts[layer] = Some(at * ny));
        }
        drop(surfaces);
        Ok(Self { scene, starts, lines })
    }

    pub fn is_empty(&self) -> bool {
        self.starts.is_empty()
    }

    pub fn all(&self) -> impl Iterator<Item = &CutCell> {
        self.lines.iter().flatten()
    }

    #[inline]
    pub fn of_line(&self, Place { y, z }: Place) -> &[CutCell] {
        self.starts.get(z).copied().flatten().map_or(&[], |start| &self.lines[start + y])
    }

    /// The places in a line of the cells whose half on that side is their own.
    pub fn with_half(
        &self,
        place: Place,
        axis: usize,
        is_upper: bool,
    ) -> impl Iterator<Item = usize> {
        let own = self.of_line(place).iter().filter(move |cut| cut.halves.has(axis, is_upper));
        own.map(|cut| cut.cell[0])
    }

    /// Whether two lines are cut alike. A cell that a thin wall divides is like no other.
    pub fn lines_match(&self, places: [Place; 2]) -> bool {
        let [a, b] = places.map(|place| self.of_line(place));
        let is_same = |(a, b): (&CutCell, &CutCell)| {
            a.cell[0] == b.cell[0] && a.node.or(b.node).is_none() && a.halves.is_like(&b.halves)
        };
        a.len() == b.len() && a.iter().zip(b).all(is_same)
    }

    pub fn get(&self, [x, y, z]: Cell) -> Option<&CutCell> {
        let line = self.of_line(Place { y, z });
        line.binary_search_by_key(&x, |cut| cut.cell[0]).ok().map(|at| &line[at])
    }

    pub fn content(&self, mesh: &Mesh, cut: &CutCell) -> Result<Content> {
        if let Some(content) = cut.content.get() {
            return Ok(*content);
        }
        let survey = Survey::of(mesh, &self.scene, cut);
        let content = survey.content(drop).map_err(|fault| survey.explain(fault.into()))?;
        Ok(*cut.content.get_or_init(|| content))
    }
}

impl Survey<'_> {
    fn explain(&self, fault: Fault) -> Error {
        let place = self.mesh.describe(self.cell);
        match fault {
            Fault::TooFine => self.mesh.too_fine("a shape", self.cell),
            Fault::Conductivity(k) => Error::Invalid(format!(
                "k is {k} in a part of {place}; it must be finite and not negative"
            )),
            Fault::Sandwich => Error::Invalid(format!(
                "a thin layer of high k and one of low k slant through {place}, and one cell \
                 cannot hold both; use cells thinner than one of the layers, or lay them along an axis"
            )),
        }
    }

    /// Refuses an electrode so small that the links miss it, or so few meet it that its size does
    /// not show: the flow from a point or a wire would be set by the grid.
    fn check_electrodes(&self) -> Result<()> {
        if self.is_uniform || self.is_half_space() {
            return Ok(());
        }
        let mut labels: Vec<u16> = self.surfaces.iter().map(|surface| surface.tag as u16).collect();
        labels.dedup();
        for label in labels.into_iter().filter(|&label| self.scene.is_held(label)) {
            let own = || self.surfaces.iter().filter(|surface| surface.tag == usize::from(label));
            let axes = (0..3).filter(|&axis| own().any(|one| one.varies(&self.block, axis)));
            let is_half_space = own().count() == 1 && own().all(|one| one.is_flat(&self.block));
            let axes: Vec<usize> = axes.collect();
            if is_half_space || axes.len() < 2 {
                continue;
            }
            let fault = |_: TooFine| self.explain(Fault::TooFine);
            // As many cells as a wire can pass through, among those near.
            let enough = if axes.len() == 2 { 2 } else { 8 };
            if self.cells_meeting(label, &axes, enough).map_err(fault)? > enough {
                continue;
            }
            if axes.len() == 3 && self.is_tip(label) {
                continue;
            }
            let (mut inside, mut all) = (0.0, 0.0);
            let add = |_, weight, matter: Matter| {
                all += weight;
                inside += if matter.label == label { weight } else { 0.0 };
            };
            self.sample(self.block, add).map_err(fault)?;
            if inside > 0.0 && self.cells_meeting(label, &axes, 0).map_err(fault)? == 0
                || inside > 0.0 && inside < all / 4.0 && self.is_clear_of_walls(&axes)
            {
                let factor = (3.0 * (all / inside).powf(1.0 / axes.len() as f64)).ceil();
                let finer = self.mesh.grid.cells().iter().map(|&n| (n as f64 * factor).to_string());
                refuse!(
                    "{} is too small for the grid at {}; it needs about {} cells, or cells graded to \
                     1/{factor} of the width there; a wire of known flow can be a point source",
                    self.scene.name(label),
                    self.mesh.describe(self.cell),
                    finer.collect::<Vec<_>>().join("x")
                );
            }
        }
        Ok(())
    }

    /// Whether the region thickens nearby, as a cone does from its tip, which no grid resolves.
    fn is_tip(&self, label: u16) -> bool {
        let along = |axis| {
            (-TIP..=TIP)
                .filter_map(move |step| self.mesh.step(self.cell, axis, step))
                .map(move |cell| cell[axis])
        };
        let near =
            along(0).flat_map(|x| along(1).flat_map(move |y| along(2).map(move |z| [x, y, z])));
        // A wire holds one centre in each layer at most.
        near.filter(|&cell| self.holds(label, self.mesh.centre(cell)))
            .nth(2 * TIP as usize + 1)
            .is_some()
    }

    fn holds(&self, label: u16, at: Xyz) -> bool {
        let background = Matter { label: FREE, ..self.background };
        self.scene.matter_among(&background, at, |one| one == label).label == label
    }

    /// Whether the grid is wide enough along `axes` for a count of cells to mean anything.
    fn is_clear_of_walls(&self, axes: &[usize]) -> bool {
        axes.iter().all(|&axis| self.mesh.lattice().size[axis] > 2)
    }

    /// How many cells within two steps along `axes` have the region on their links, or some number
    /// above `enough`.
    fn cells_meeting(&self, label: u16, axes: &[usize], enough: usize) -> Result<usize, TooFine> {
        let mesh = self.mesh;
        let near = (0..5usize.pow(axes.len() as u32)).filter_map(|code| {
            let step = |cell, (place, &axis): (u32, &usize)| {
                mesh.step(cell, axis, [0, 1, -1, 2, -2][code / 5usize.pow(place) % 5])
            };
            (0..).zip(axes).try_fold(self.cell, step)
        });
        let holds = |at| self.holds(label, at);
        let mut count =
            near.clone().filter(|&cell| holds(mesh.centre(cell))).take(enough + 1).count();
        if count > enough {
            return Ok(count);
        }
        let mut all = self.scene.surfaces();
        all.retain(|surface| surface.tag == usize::from(label));
        for cell in near.filter(|&cell| !holds(mesh.centre(cell))) {
            let block: [Interval; 3] = mesh.block(cell);
            let surfaces = within(&all, &block);
            for &axis in mesh.axes() {
                let line = Segment::along(mesh.centre(cell), axis, block[axis]);
                if line.pieces(&surfaces)?.iter().any(|piece| holds(line.at(piece.span.middle()))) {
                    count += 1;
                    break;
                }
            }
            if count > enough {
                break;
            }
        }
        Ok(count)
    }
}
