//! All the cut cells of this process and of the layers next to it.

use std::ops::Range;

use super::{Content, CutCell, CutGeometry, Fault};
use crate::grid::Place;
use crate::kernel::blocks::Blocks;
use crate::poisson::medium::{Conductivity, Samples};
use crate::poisson::mesh::{Cell, Mesh};
use crate::poisson::problem::Role;
use crate::poisson::scene::{Matter, Scene, find_cut};
use crate::{Error, Result};

pub(in crate::poisson) struct Cuts {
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
                    let geometry = CutGeometry::new(mesh, &scene, (cell, background), surfaces);
                    line.extend(geometry.cut().map_err(|fault| geometry.explain(fault))?);
                    geometry.check_electrodes()?;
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
        let (a, b) = (self.of_line(places[0]), self.of_line(places[1]));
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
        let geometry = CutGeometry::of(mesh, &self.scene, cut);
        let content = geometry.content(drop).map_err(|fault| geometry.explain(fault.into()))?;
        Ok(*cut.content.get_or_init(|| content))
    }
}

impl CutGeometry<'_> {
    pub(super) fn explain(&self, fault: Fault) -> Error {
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
}
