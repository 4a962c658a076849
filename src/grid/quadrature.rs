//! Integrals over a block that surfaces cut, by reduction to segments (Saye 2015).
//!
//! The block is divided until each surface in it is a graph. Then the outer axes take Gauss points
//! between the places where a surface meets an edge, and the last axis is cut exactly.

use super::Interval;
use super::shape::{Block, SNAP, Segment, Surface, TooFine, Xyz, moved, within};

/// The two Gauss points of `0..1`.
pub(super) const GAUSS: [f64; 2] = [0.211_324_865_405_187_1, 0.788_675_134_594_812_9];
/// Blocks are cut off centre, since a surface on the cut would be in neither part.
const CUT: f64 = 0.487_123;
/// Enough halvings to find a body of a billionth of the block.
const DEEPEST: usize = 30;

/// Slanting surfaces that meet the edges more often than this would take too many segments.
const MOST_SPANS: usize = 48;

/// A small part of a surface.
pub(crate) struct Patch {
    pub at: Xyz,
    pub area: f64,
    /// Points from the first side to the second.
    pub normal: Xyz,
}

/// A block, divided into parts in which the surfaces are simple.
pub(crate) struct Quadrature<'a> {
    parts: Vec<(Block, Vec<Surface<'a>>)>,
    /// Whether something like a slanting wire was left unresolved, and may be missed.
    pub is_rough: bool,
}

impl<'a> Quadrature<'a> {
    /// The bounds of `surfaces` must hold in `block`.
    pub fn new(block: Block, surfaces: Vec<Surface<'a>>) -> Self {
        let most = 4usize.pow(wide_axes(&block).count() as u32);
        // Three surfaces can enclose a body that meets no edge, unless they lie along the axes.
        let is_simple = |(block, surfaces): &(Block, Vec<Surface>)| {
            surfaces.iter().all(|surface| surface.is_flat(block))
                && surfaces.iter().filter(|surface| slants(surface, block)).count() < 3
        };
        let mut open = vec![(block, surfaces)];
        if is_simple(&open[0]) {
            return Self { parts: open, is_rough: false };
        }
        let mut parts = Vec::new();
        // Round a small body few parts stay open. Along a thin layer their number grows, but
        // segments find that by themselves.
        for _ in 0..DEEPEST {
            if open.is_empty() || open.len() > most {
                break;
            }
            let divided = open.iter().flat_map(|(block, surfaces)| divide(block, surfaces));
            let (simple, rest): (Vec<_>, _) = divided.partition(is_simple);
            parts.extend(simple);
            open = rest;
        }
        let is_wire = |block: &Block, surface: &Surface| {
            let turns = |slope: Interval| slope.contains(0.0) && slope.width().is_finite();
            (0..3).all(|axis| surface.varies(block, axis) && turns(surface.slopes[axis]))
        };
        let is_rough = open.len() > most
            && open.iter().any(|(block, all)| all.iter().any(|surface| is_wire(block, surface)));
        parts.extend(open);
        Self { parts, is_rough }
    }

    /// Visits points and their weights, which add up to the block's volume, area or length.
    pub fn points(&self, mut visit: impl FnMut(Xyz, f64)) -> Result<(), TooFine> {
        for (block, surfaces) in &self.parts {
            let steepness = |axis: usize| -> f64 {
                surfaces.iter().map(|s| s.slopes[axis].abs().low * block[axis].width()).sum()
            };
            let mut axes: Vec<usize> = wide_axes(block).collect();
            axes.sort_by(|&a, &b| steepness(a).total_cmp(&steepness(b)));
            let length = block[axes[axes.len() - 1]].width();
            sweep(block, surfaces, &axes, 1.0, &mut |segment, weight| {
                for piece in segment.pieces(surfaces)? {
                    visit(segment.at(piece.span.middle()), weight * length * piece.span.width());
                }
                Ok(())
            })?;
        }
        Ok(())
    }

    /// Visits the surfaces, with a point on each side. Segments along each axis meet `|n|` of their
    /// area, and count it `|n|` times, for that axis's component of the normal: the squares add up
    /// to 1.
    pub fn patches(&self, mut visit: impl FnMut(Patch, [Xyz; 2])) -> Result<(), TooFine> {
        for (block, surfaces) in &self.parts {
            for last in (0..3).filter(|&axis| surfaces.iter().any(|s| s.varies(block, axis))) {
                let axes: Vec<_> = wide_axes(block).filter(|&a| a != last).chain([last]).collect();
                sweep(block, surfaces, &axes, 1.0, &mut |segment, weight| {
                    for pair in segment.pieces(surfaces)?.windows(2) {
                        let at = segment.at(pair[0].span.high);
                        let surface = pair[0].surface.expect("a surface lies between two pieces");
                        let normal = surfaces[surface].normal(at, block);
                        let area = weight * normal[last].abs();
                        let normal = normal.map(|part| part * normal[last].signum());
                        let sides = [0, 1].map(|side| segment.at(pair[side].span.middle()));
                        visit(Patch { at, area, normal }, sides);
                    }
                    Ok(())
                })?;
            }
        }
        Ok(())
    }
}

fn slants(surface: &Surface, block: &Block) -> bool {
    (0..3).filter(|&axis| surface.varies(block, axis)).count() > 1
}

fn wide_axes(block: &Block) -> impl Iterator<Item = usize> {
    (0..3).filter(|&axis| block[axis].width() > 0.0)
}

/// Cuts `block` in two along each axis on which a surface depends.
fn divide<'a>(block: &Block, surfaces: &[Surface<'a>]) -> Vec<(Block, Vec<Surface<'a>>)> {
    let mut blocks = vec![*block];
    for axis in (0..3).filter(|&axis| surfaces.iter().any(|s| s.varies(block, axis))) {
        let (side, cut) = (block[axis], block[axis].at(CUT));
        if side.low < cut && cut < side.high {
            let halves = [side.low, side.high].map(|end| Interval::between(end, cut));
            blocks = blocks.iter().flat_map(|&b| halves.map(|half| moved(b, axis, half))).collect();
        }
    }
    blocks.into_iter().map(|block| (block, within(surfaces, &block))).collect()
}

/// The edges of `block` that run along `axis`.
pub(crate) fn edges(block: &Block, axis: usize) -> impl Iterator<Item = Segment> {
    let ends = move |other: usize| {
        let side = block[other % 3];
        [side.low, side.high].into_iter().take(1 + usize::from(side.width() > 0.0))
    };
    ends(axis + 1).flat_map(move |a| {
        ends(axis + 2)
            .map(move |b| Segment::along(moved([a; 3], (axis + 2) % 3, b), axis, block[axis]))
    })
}

/// Visits segments along the last of `axes`, each with the cross-section that it stands for.
fn sweep(
    block: &Block,
    surfaces: &[Surface],
    axes: &[usize],
    weight: f64,
    visit: &mut impl FnMut(Segment, f64) -> Result<(), TooFine>,
) -> Result<(), TooFine> {
    let (axis, side) = (axes[0], block[axes[0]]);
    if axes.len() == 1 {
        return visit(Segment::along(block.map(|side| side.low), axis, side), weight);
    }
    let (mut ends, mut nodes) = (vec![0.0, 1.0], &[0.5][..]);
    if surfaces.iter().any(|surface| surface.varies(block, axis)) {
        nodes = &GAUSS;
        for edge in edges(block, axis) {
            ends.extend(edge.pieces(surfaces)?.iter().map(|piece| piece.span.high));
        }
        ends.sort_by(f64::total_cmp);
        ends.dedup_by(|a, b| *a - *b < SNAP);
        if ends.len() > MOST_SPANS && surfaces.iter().any(|surface| slants(surface, block)) {
            return Err(TooFine);
        }
    }
    for span in ends.windows(2).map(|ends| Interval::between(ends[0], ends[1])) {
        let weight = weight * side.width() * span.width() / nodes.len() as f64;
        for &node in nodes {
            let section = moved(*block, axis, Interval::point(side.at(span.at(node))));
            sweep(&section, surfaces, &axes[1..], weight, visit)?;
        }
    }
    Ok(())
}
