//! Interpolation that follows the matrix, after Dendy's black-box multigrid (1982).
//!
//! The coarse cells are those that are even along each halved axis. Any other cell lies between
//! them along some axes. Its equation, summed across the remaining axes, gives its value from
//! neighbours that lie between fewer, and so in the end from the coarse cells at its corners.

use std::array::from_fn;

use super::layout::{Image, Layout, Offset, Slot, offsets};
use super::matrix::{Matrix, Shape};
use super::planes::{DuplicateChunks, Every, Planes};
use super::terms::{Around, CHUNK, Chunk, chunk_mut, chunks, from};
use crate::grid::Lattice;
use crate::kernel::Real;
use crate::kernel::simd::{lanes, vectorised};

/// Which weights a level has. Layers are of kind 1 if they lie between coarse ones, else of kind 0.
pub(super) struct Pattern {
    pub halved: [bool; 3],
    /// For each kind, the class and the offset to the coarse cell of each array of weights.
    pub arrays: [Vec<(usize, Offset)>; 2],
}

impl Pattern {
    fn new(shape: &Shape, halved: [bool; 3]) -> Self {
        let mut pattern = Self { halved, arrays: Default::default() };
        for kind in 0..=usize::from(halved[2]) {
            for class in 0..shape.layout.classes {
                let between = pattern.between(kind, class);
                let corners = offsets(|axis| if between[axis] { &[-1, 1] } else { &[0] });
                pattern.arrays[kind].extend(corners.into_iter().map(|corner| (class, corner)));
            }
        }
        pattern
    }

    #[inline(always)]
    pub fn kind(&self, z: usize) -> usize {
        z % 2 * usize::from(self.halved[2])
    }

    /// The axes along which a class of cells lies between coarse ones.
    pub fn between(&self, kind: usize, class: usize) -> [bool; 3] {
        [self.halved[0] && class % 2 == 1, self.halved[1] && class / 2 == 1, kind == 1]
    }

    /// The arrays of one class, each with the offset to its coarse cell.
    pub fn of_class(&self, kind: usize, class: usize) -> impl Iterator<Item = (usize, Offset)> {
        self.arrays[kind]
            .iter()
            .enumerate()
            .filter(move |(_, key)| key.0 == class)
            .map(|(array, key)| (array, key.1))
    }

    /// The fine cells that take from a coarse cell of `class`: each one's kind of layer, its array
    /// of weights, the offset to it, and its place.
    pub fn sources(&self, layout: &Layout, class: usize) -> Vec<(usize, usize, Offset, Slot)> {
        let all = (0..2)
            .flat_map(|kind| self.arrays[kind].iter().enumerate().map(move |array| (kind, array)));
        let source = |(kind, (array, &(fine, corner))): (usize, (usize, &(usize, Offset)))| {
            let offset = corner.map(|step| -step);
            let slot = layout.neighbour(class, offset);
            (slot.class == fine).then_some((kind, array, offset, slot))
        };
        all.filter_map(source).collect()
    }

    /// The fine layers that take from the coarse layer on `z`: below, on and above it.
    #[inline(always)]
    pub fn source_layers(&self, lattice: &Lattice, z: usize) -> [Option<usize>; 3] {
        let between = |step| lattice.wrap(2, z as isize + step).filter(|&z| self.kind(z) == 1);
        [between(-1), Some(z), between(1)]
    }

    fn array(&self, kind: usize, class: usize, corner: Offset) -> Option<usize> {
        self.arrays[kind].iter().position(|&key| key == (class, corner))
    }

    /// Whether an image stands where no fine cell lies between two coarse ones.
    pub fn is_gap(&self, image: &Image) -> bool {
        (0..2).any(|axis| self.halved[axis] && image.odd_seam[axis] != 0)
    }
}

pub(super) struct Interpolation<T> {
    pub pattern: Pattern,
    /// The weights of the layers of each kind.
    planes: Vec<Planes<T>>,
}

impl<T: Real> Interpolation<T> {
    #[inline(always)]
    pub fn weights(&self, z: usize) -> &[T] {
        self.planes[self.pattern.kind(z)].get(z)
    }

    pub fn duplicates(&self, z: usize) -> DuplicateChunks<'_> {
        self.planes[self.pattern.kind(z)].duplicates(z)
    }

    /// Whether the weights of layer `z + step` are known to equal those `back` layers below.
    pub fn repeats(&self, z: usize, step: isize, back: usize) -> bool {
        self.planes[self.pattern.kind(z.wrapping_add_signed(step))].repeats(z, step, back)
    }
}

impl Interpolation<f64> {
    pub fn new(matrix: &Matrix<f64>, halved: [bool; 3]) -> Self {
        let (shape, pattern) = (&matrix.shape, Pattern::new(&matrix.shape, halved));
        let mut planes: Vec<Planes<f64>> = Vec::new();
        for (kind, &every) in
            if halved[2] { &[Every::Even, Every::Odd][..] } else { &[Every::Layer] }
                .iter()
                .enumerate()
        {
            let (plan, below) = (Plan::new(shape, &pattern, kind), planes.first());
            let repeats = |z| {
                matrix.repeats(z, 0, 2)
                    && below.is_none_or(|even| even.repeats(z, -1, 2) && even.repeats(z, 1, 2))
            };
            let write = |z: usize, out: &mut [f64]| {
                let beside = |step| {
                    below
                        .zip(shape.lattice().wrap(2, z as isize + step))
                        .map_or(&[][..], |(even, z)| even.get(z))
                };
                plan.write(shape, matrix.around(z), [beside(-1), &[], beside(1)], out);
            };
            let of_kind = Planes::build(
                &shape.slab,
                every,
                shape.layout.len(pattern.arrays[kind].len()),
                repeats,
                || write,
            );
            planes.push(of_kind);
        }
        Self { pattern, planes }
    }

    pub fn narrow<T: Real>(self, shape: &Shape) -> Interpolation<T> {
        Interpolation {
            pattern: self.pattern,
            planes: self
                .planes
                .into_iter()
                .map(|of_kind| of_kind.narrow(shape, |_| false))
                .collect(),
        }
    }
}

/// How to compute the weights of one kind of layer.
struct Plan {
    classes: Vec<ClassPlan>,
    /// Where each periodic image of a weight lies, and its source.
    images: Vec<[usize; 2]>,
}

struct ClassPlan {
    between: [bool; 3],
    /// The neighbours that are summed onto each folded one.
    folds: Vec<Vec<usize>>,
    /// The neighbours on the lower and on the upper side of each axis.
    sides: [[Vec<usize>; 2]; 3],
    /// Where each array of weights starts, and the weights that each fold's share passes on.
    corners: Vec<(usize, Vec<Source>)>,
}

/// A fold, which of three layers its weights are in, and where they start there.
type Source = (usize, usize, usize);

impl Plan {
    fn new(shape: &Shape, pattern: &Pattern, kind: usize) -> Self {
        let layout = &shape.layout;
        let of_class = |class| {
            let between = pattern.between(kind, class);
            let those = |is_wanted: &dyn Fn(Offset) -> bool| {
                Vec::from_iter((0..shape.offsets.len()).filter(|&at| is_wanted(shape.offsets[at])))
            };
            let fold = |offset: Offset| from_fn(|axis| offset[axis] * isize::from(between[axis]));
            let steps = shape.offsets[1..].iter().copied().filter(|&step| fold(step) == step);
            let corner = |(array, corner): (usize, Offset)| {
                let source = |(fold, step): (usize, Offset)| {
                    let (slot, rest) =
                        (layout.neighbour(class, step), from_fn(|axis| corner[axis] - step[axis]));
                    let weights =
                        pattern.array(if step[2] == 0 { kind } else { 0 }, slot.class, rest)?;
                    Some((fold, (step[2] + 1) as usize, layout.index(weights, slot.at)))
                };
                (layout.index(array, 0), steps.clone().enumerate().filter_map(source).collect())
            };
            ClassPlan {
                between,
                folds: steps.clone().map(|step| those(&|offset| fold(offset) == step)).collect(),
                sides: from_fn(|axis| [-1, 1].map(|side| those(&|offset| offset[axis] == side))),
                corners: pattern.of_class(kind, class).map(corner).collect(),
            }
        };
        // Across an odd seam, the image of a coarse cell stands in for the missing fine one.
        let copies = |image: &Image| {
            let copy = |(source, corner): (usize, Offset)| {
                let corner = from_fn(|axis| {
                    corner[axis] + image.odd_seam[axis] * isize::from(pattern.halved[axis])
                });
                let array = pattern.array(kind, image.slot.class, corner)?;
                Some([layout.index(array, image.slot.at), layout.index(source, image.source.at)])
            };
            pattern.of_class(kind, image.source.class).filter_map(copy).collect::<Vec<_>>()
        };
        Self {
            classes: (0..layout.classes).map(of_class).collect(),
            images: layout.images.iter().flat_map(copies).collect(),
        }
    }

    fn write(&self, shape: &Shape, records: Around<f64>, beside: Around<f64>, out: &mut [f64]) {
        let (mut shares, count) =
            (vec![[0.0; CHUNK]; shape.offsets.len()], shape.layout.span / CHUNK);
        for (class, plan) in self.classes.iter().enumerate() {
            let of_neighbour = |neighbour| chunks(shape.coefficients(records, class, neighbour));
            let entries = Vec::from_iter((0..shape.offsets.len()).map(of_neighbour));
            // A class takes its weights from those before it.
            let first = plan.corners[0].0;
            let (earlier, own) = out.split_at_mut(first);
            let layers = [beside[0], earlier, beside[2]];
            let bind =
                |&(fold, layer, start): &Source| Some((fold, chunks(from(layers)(layer, start)?)));
            let corners = plan.corners.iter().map(|(start, sources)| {
                (start - first, Vec::from_iter(sources.iter().filter_map(bind)))
            });
            let (corners, entries, shares) =
                (Vec::from_iter(corners), &entries[..], &mut shares[..]);
            vectorised(
                #[inline(always)]
                move || {
                    for at in 0..count {
                        let row = Row { entries, at };
                        if plan.between == [false; 3] {
                            *chunk_mut(own, at * CHUNK) = row.own_weights();
                            continue;
                        }
                        let scale = plan.share_out(row, shares);
                        for (start, sources) in &corners {
                            let mut sums = [0.0; CHUNK];
                            for &(fold, weights) in sources {
                                let (shares, weights) = (&shares[fold], &weights[at]);
                                sums = lanes(|lane| sums[lane] + shares[lane] * weights[lane]);
                            }
                            *chunk_mut(own, start + at * CHUNK) =
                                lanes(|lane| sums[lane] * scale[lane]);
                        }
                    }
                },
            );
            self.images.iter().for_each(|&[image, source]| out[image] = out[source]);
        }
    }
}

/// The rows of one chunk of cells.
#[derive(Clone, Copy)]
struct Row<'a> {
    entries: &'a [&'a [Chunk<f64>]],
    at: usize,
}

impl Row<'_> {
    /// The sum of `term(entry)` over some `neighbours`.
    #[inline(always)]
    fn sum(self, neighbours: impl Iterator<Item = usize>, term: impl Fn(f64) -> f64) -> Chunk<f64> {
        let mut sums = [0.0; CHUNK];
        for neighbour in neighbours {
            if let Some(entries) = self.entries[neighbour].get(self.at) {
                sums = lanes(|lane| sums[lane] + term(entries[lane]));
            }
        }
        sums
    }

    /// Positive entries come from the mass that coarsening gathers, and get no weight.
    #[inline(always)]
    fn conductance(self, neighbours: &[usize]) -> Chunk<f64> {
        self.sum(neighbours.iter().copied(), |entry| if entry < 0.0 { -entry } else { 0.0 })
    }

    /// 1 for a coarse cell, or 0 if it has no neighbours and so needs no correction.
    #[inline(always)]
    fn own_weights(self) -> Chunk<f64> {
        let sizes = self.sum(1..self.entries.len(), f64::abs);
        lanes(|lane| if sizes[lane] > 0.0 { 1.0 } else { 0.0 })
    }
}

impl ClassPlan {
    /// Writes each fold's conductance, and returns what makes those its share in the cells' values.
    #[inline(always)]
    fn share_out(&self, row: Row, shares: &mut [Chunk<f64>]) -> Chunk<f64> {
        let mut total = [0.0; CHUNK];
        for (share, fold) in shares.iter_mut().zip(&self.folds) {
            *share = row.conductance(fold);
            total = lanes(|lane| total[lane] + share[lane]);
        }
        // A flow through a wall lowers the values only across that wall, not along it.
        let (mut at_walls, mut across) = ([0.0; CHUNK], [0.0; CHUNK]);
        for ([lower, upper], is_between) in self.sides.iter().zip(self.between) {
            if lower.is_empty() {
                continue;
            }
            let (lower, upper) = (row.conductance(lower), row.conductance(upper));
            let wall: Chunk<f64> = lanes(|lane| {
                let is_wall = (lower[lane] == 0.0) | (upper[lane] == 0.0);
                if is_wall { lower[lane] + upper[lane] } else { 0.0 }
            });
            at_walls = lanes(|lane| at_walls[lane] + wall[lane]);
            if is_between {
                across = lanes(|lane| across[lane] + wall[lane]);
            }
        }
        let row_sum = row.sum(0..row.entries.len(), |entry| entry);
        let part: Chunk<f64> = lanes(|lane| across[lane] / at_walls[lane]);
        let diagonal: Chunk<f64> = lanes(|lane| {
            let part = if at_walls[lane] > 0.0 { part[lane] } else { 1.0 };
            total[lane] + if row_sum[lane] > 0.0 { row_sum[lane] } else { 0.0 } * part
        });
        let scale: Chunk<f64> = lanes(|lane| 1.0 / diagonal[lane]);
        lanes(|lane| if total[lane] > f64::MIN_POSITIVE { scale[lane] } else { 0.0 })
    }
}
