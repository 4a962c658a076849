//! One cell that surfaces pass through, as the resistances from its centre to its faces.
//!
//! - A link ends where it meets an electrode (Gibou, Fedkiw, Cheng and Kang 2002).
//! - Beside an insulator, a face counts by its open area (Ng, Min and Gibou 2009).
//! - At a jump in `k`, the materials are in series along the normal and in parallel across it.

mod bypass;
mod geometry;
mod halves;
mod interfaces;
mod list;
mod resistance;
mod small_electrodes;

use std::sync::OnceLock;

pub(super) use self::bypass::{Bypass, Bypasses};
pub(super) use self::geometry::CutGeometry;
use self::halves::Halves;
pub(super) use self::halves::{Contact, Curvature, Half, is_alike};
use self::interfaces::Interfaces;
pub(super) use self::list::Cuts;
use super::medium::FREE;
use super::mesh::Cell;
use super::scene::Matter;
use crate::grid::{Interval, Segment, TooFine, Xyz, edges};

/// Two electrodes on one half of a link, with no centre between them.
pub(super) struct Gap {
    pub axis: usize,
    pub area: f64,
    pub ends: [Contact; 2],
}

/// A part of a region's surface that no link ends on.
pub(super) struct Facet {
    pub label: u16,
    pub at: Xyz,
    pub area: f64,
    /// Points into the conductor.
    pub normal: Xyz,
    /// `k` along the normal.
    pub k: f64,
    /// The axis and side of the neighbour that it belongs to, if a wall parts it from the node.
    pub host: Option<(usize, bool)>,
}

/// The part of a cell that conducts.
#[derive(Clone, Copy)]
pub(super) struct Content {
    pub volume: f64,
    /// A point in it: the centroid, if that is.
    pub at: Xyz,
}

pub(super) struct CutCell {
    pub cell: Cell,
    pub label: u16,
    pub background: Matter,
    /// See [`CutGeometry::conductor`].
    pub conductor: Option<u16>,
    pub halves: Halves,
    pub gaps: Vec<Gap>,
    pub facets: Vec<Facet>,
    /// Whether a part of it insulates. Its node may then lie outside the conductor.
    pub has_insulator: bool,
    /// If a thin wall may divide it, a point of the part that its node stands for.
    pub node: Option<Xyz>,
    /// Found when first needed, since an electrode alone needs no volumes.
    pub content: OnceLock<Content>,
}

impl CutCell {
    /// Whether a link or a piece of surface in it meets this region.
    pub fn meets(&self, label: u16) -> bool {
        let gaps = self.gaps.iter().flat_map(|gap| gap.ends);
        self.halves.contacts().chain(gaps).any(|contact| contact.label == label)
            || self.facets.iter().any(|facet| facet.label == label)
    }
}

/// Why a cell cannot be represented.
pub(super) enum Fault {
    TooFine,
    /// `k` has this value, which is negative or not finite.
    Conductivity(f64),
    /// A thin conductor and a thin barrier slant through it together.
    Sandwich,
}

impl From<TooFine> for Fault {
    fn from(_: TooFine) -> Self {
        Self::TooFine
    }
}

impl CutGeometry<'_> {
    /// The part that conducts, showing `watch` all that is found.
    pub fn content(&self, mut watch: impl FnMut(Matter)) -> Result<Content, TooFine> {
        let centre = self.mesh.centre(self.cell);
        let (mut volume, mut moment, mut heaviest) = (0.0, [0.0; 3], (0.0, centre));
        self.sample(self.block, |at, weight, matter| {
            watch(matter);
            if matter.label == FREE {
                volume += weight;
                (0..3).for_each(|axis| moment[axis] += weight * (at[axis] - centre[axis]));
                heaviest = if weight > heaviest.0 { (weight, at) } else { heaviest };
            }
        })?;
        let centroid = std::array::from_fn(|axis| centre[axis] + moment[axis] / volume);
        let is_inside = volume > 0.0 && self.matter(centroid).label == FREE;
        Ok(Content { volume, at: if is_inside { centroid } else { heaviest.1 } })
    }

    /// `None` if the cell is of one matter after all.
    pub fn cut(&self) -> Result<Option<CutCell>, Fault> {
        let (scene, centre) = (self.scene, self.mesh.centre(self.cell));
        if self.is_uniform {
            return Ok(None);
        }
        let middle = self.matter(centre);
        let mut cut = CutCell {
            cell: self.cell,
            label: middle.label,
            background: self.background,
            conductor: self.conductor(),
            halves: Halves::default(),
            gaps: Vec::new(),
            facets: Vec::new(),
            has_insulator: false,
            node: None,
            content: OnceLock::new(),
        };
        let beneath = scene.matter_among(&self.background, centre, |label| !scene.is_held(label));
        // Whether only electrodes cut it.
        let is_plain = beneath.label == FREE
            && self.surfaces.iter().all(|surface| scene.is_held(surface.tag as u16));
        let mut ranges = [Interval { low: f64::MAX, high: 0.0 }; 3];
        if !is_plain {
            let (mut is_mixed, mut has_region, mut bad) = (false, false, None);
            let content = self.content(|matter| {
                is_mixed |= matter != middle;
                has_region |= scene.role(matter.label).is_some();
                cut.has_insulator |= matter.label != FREE && !scene.is_held(matter.label);
                if matter.label == FREE {
                    ranges = [0, 1, 2].map(|a| ranges[a].hull(Interval::point(matter.k[a])));
                    bad = bad.or(matter.k.into_iter().find(|k| !(0.0..=f64::MAX).contains(k)));
                }
            })?;
            bad.map_or(Ok(()), |k| Err(Fault::Conductivity(k)))?;
            if !is_mixed {
                return Ok(None);
            }
            cut.content = content.into();
            if content.volume > 0.0 && (cut.has_insulator || !scene.is_held(cut.label)) {
                cut.label = FREE;
            }
            if cut.has_insulator && cut.label == FREE {
                cut.node = self.is_divided()?.then_some(content.at);
                if has_region {
                    cut.facets = self.facets(cut.node)?;
                }
            }
        }
        let interfaces = (!is_plain).then(|| Interfaces::new(self, ranges));
        let mut pieces = Vec::with_capacity(4);
        for &axis in self.mesh.axes() {
            for is_upper in [false, true] {
                self.walk(axis, is_upper, &mut pieces)?;
                if is_plain && matches!(&pieces[..], [(_, only)] if only.label == cut.label) {
                    continue;
                }
                let half = self.half(&mut cut, (axis, is_upper), &pieces, interfaces.as_ref())?;
                cut.halves.push(axis, is_upper, half);
            }
        }
        Ok(Some(cut))
    }

    fn is_divided(&self) -> Result<bool, TooFine> {
        if self.is_half_space() {
            return Ok(false);
        }
        for &axis in self.mesh.axes() {
            let middle = Segment::along(self.mesh.centre(self.cell), axis, self.block[axis]);
            for segment in edges(&self.block, axis).chain([middle]) {
                if self.stretches(segment)? > 1 {
                    return Ok(true);
                }
            }
        }
        Ok(false)
    }

    /// The surfaces between the conductor and the regions, joined for each region and host.
    fn facets(&self, node: Option<Xyz>) -> Result<Vec<Facet>, TooFine> {
        let mut facets: Vec<Facet> = Vec::new();
        self.patches(|patch, sides, points| {
            let Some(own) = sides.iter().position(|side| side.label == FREE) else { return };
            let (label, area) =
                (sides[1 - own].label, patch.area * self.mesh.circumference(patch.at));
            if self.scene.role(label).is_none() || area <= 0.0 {
                return;
            }
            let normal = patch.normal.map(|part| if own == 1 { part } else { -part });
            let k = (0..3).map(|axis| normal[axis].powi(2) * sides[own].k[axis]).sum();
            let host = node.filter(|&node| !self.are_joined(node, points[own])).map(|_| {
                let steeper =
                    |a: usize, b: usize| if normal[b].abs() > normal[a].abs() { b } else { a };
                let axis = steeper(steeper(0, 1), 2);
                (axis, normal[axis] > 0.0)
            });
            let is_alike = |facet: &&mut Facet| {
                let cosine: f64 = (0..3).map(|axis| facet.normal[axis] * normal[axis]).sum();
                (facet.label, facet.host) == (label, host) && cosine > 0.9
            };
            let Some(facet) = facets.iter_mut().find(is_alike) else {
                return facets.push(Facet { label, at: patch.at, area, normal, k, host });
            };
            facet.area += area;
            let share = area / facet.area;
            facet.k += share * (k - facet.k);
            for (mean, new) in [(&mut facet.at, patch.at), (&mut facet.normal, normal)] {
                (0..3).for_each(|axis| mean[axis] += share * (new[axis] - mean[axis]));
            }
        })?;
        Ok(facets)
    }
}
