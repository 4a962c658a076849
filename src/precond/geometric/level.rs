//! One level, ready to cycle: its colours, and the sums that each stage of a pass computes.

use super::interpolation::{Interpolation, Pattern};
use super::layout::Offset;
use super::matrix::{Matrix, Shape};
use super::schedule::{Schedule, Step, Sweep};
use super::semicoarsening::Semicoarsening;
use super::terms::Terms;
use crate::kernel::Real;

pub(super) struct Level<T> {
    pub matrix: Matrix<T>,
    /// From the next level; the coarsest has none.
    pub interpolation: Option<Interpolation<T>>,
    /// On a graded grid the interpolation is the identity, and these lead on to the next level.
    pub semicoarsenings: Vec<Semicoarsening<T>>,
    /// For even and for odd layers, each class.
    pub colours: [Vec<Colour>; 2],
    /// Whether no two cells of one colour touch. Only an odd periodic axis breaks this; those
    /// cells are then relaxed together, and none of the savings that rest on the order apply.
    pub is_proper: bool,
    /// Whether the residual follows from the one sweep before it.
    pub has_short_residual: bool,
    pub down: Schedule,
    pub up: Schedule,
}

/// The sums for one class of cells in one parity of layer.
#[derive(Default)]
pub(super) struct Colour {
    pub phase: usize,
    pub neighbours: Terms,
    /// The neighbours that a forward sweep reaches before these cells, and after them.
    pub earlier: Terms,
    pub later: Terms,
    pub restriction: Terms,
    pub correction: Terms,
}

impl Colour {
    /// The last colour has no residual after a forward sweep, and a backward sweep overwrites it.
    pub fn is_last(&self) -> bool {
        self.later.is_empty()
    }
}

/// The layer at an odd periodic seam is relaxed after all the others.
pub(super) const SEAM_PHASE: usize = 2;

impl<T: Real> Level<T> {
    pub fn new(matrix: Matrix<T>, interpolation: Option<Interpolation<T>>, sweeps: usize) -> Self {
        let shape = &matrix.shape;
        let is_proper = !(0..3).any(|axis| shape.lattice().has_odd_seam(axis));
        // The halo of several sweeps over a seam would be deeper than what ranks exchange.
        let sweeps = if is_proper { sweeps } else { 1 };
        let mut colours = [0, 1].map(|parity| {
            (0..shape.layout.classes)
                .map(|class| relaxation(shape, is_proper, parity, class))
                .collect::<Vec<_>>()
        });
        if let Some(interpolation) = &interpolation {
            add_transfers(shape, &interpolation.pattern, &mut colours);
        }

        let phases = 0..if shape.lattice().has_odd_seam(2) { SEAM_PHASE + 1 } else { SEAM_PHASE };
        let forward = (0..sweeps).flat_map(|sweep| phases.clone().map(move |phase| (sweep, phase)));
        let forward = forward.map(|(sweep, phase)| match sweep == 0 && is_proper {
            true => (Step::Relax(Sweep::First, phase), phase > 0),
            false => (Step::Relax(Sweep::Forward, phase), true),
        });
        let mut steps: Vec<_> = [(Step::Load, false)].into_iter().chain(forward).collect();
        let down = Schedule::new(
            &[&steps[..], &[(Step::Residual, true), (Step::Restrict, true)]].concat(),
        );
        // The way up repeats the first sweeps, which costs less than keeping their result.
        if is_proper && colours.iter().flatten().all(|colour| colour.phase == 0 || colour.is_last())
        {
            steps.pop();
        }
        steps.extend(interpolation.as_ref().map(|_| (Step::Correct, false)));
        steps.extend(
            (0..sweeps)
                .flat_map(|_| phases.clone().rev())
                .map(|phase| (Step::Relax(Sweep::Backward, phase), true)),
        );
        steps.push((Step::Store, false));
        let has_short_residual = is_proper && sweeps == 1;
        Self {
            matrix,
            interpolation,
            semicoarsenings: Vec::new(),
            colours,
            is_proper,
            has_short_residual,
            down,
            up: Schedule::new(&steps),
        }
    }

    /// The number of layers in use at once.
    pub fn depth(&self) -> usize {
        self.down.depth().max(self.up.depth())
    }
}

/// Red and black where cells touch through faces only, and otherwise a colour for each class of
/// each parity of layer.
fn order(shape: &Shape, parity: usize, class: usize) -> (usize, usize) {
    (if shape.is_star { (parity + class + class / 2) % 2 } else { parity }, class)
}

fn parity_at(parity: usize, offset: Offset) -> usize {
    (parity + offset[2].unsigned_abs()) % 2
}

fn relaxation(shape: &Shape, is_proper: bool, parity: usize, class: usize) -> Colour {
    let (layout, own) = (&shape.layout, order(shape, parity, class));
    let mut colour = Colour { phase: own.0, ..Colour::default() };
    for (neighbour, &offset) in shape.offsets.iter().enumerate().skip(1) {
        let slot = layout.neighbour(class, offset);
        let is_earlier = is_proper && order(shape, parity_at(parity, offset), slot.class) < own;
        for terms in [
            &mut colour.neighbours,
            if is_earlier { &mut colour.earlier } else { &mut colour.later },
        ] {
            terms.push(offset[2], shape.start(class, neighbour), layout.index(slot.class, slot.at));
        }
    }
    colour
}

fn add_transfers(shape: &Shape, pattern: &Pattern, colours: &mut [Vec<Colour>; 2]) {
    let layout = &shape.layout;
    for (parity, class) in
        (0..2).flat_map(|parity| (0..layout.classes).map(move |class| (parity, class)))
    {
        let kind = pattern.kind(parity);
        for (weights, corner) in pattern.of_class(kind, class) {
            let slot = layout.neighbour(class, corner);
            colours[parity][class].correction.push(
                corner[2],
                layout.index(weights, 0),
                layout.index(slot.class, slot.at),
            );
        }
        if pattern.between(kind, class) == [false; 3] {
            for (_, weights, offset, slot) in pattern.sources(layout, class) {
                if !colours[parity_at(parity, offset)][slot.class].is_last() {
                    let (weights, residual) =
                        (layout.index(weights, slot.at), layout.index(slot.class, slot.at));
                    colours[parity][class].restriction.push(offset[2], weights, residual);
                }
            }
        }
    }
}
