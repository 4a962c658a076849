//! Interpolation that follows the matrix, after Dendy's black-box multigrid (1982).
//!
//! The coarse cells are those that are even along each halved axis. Any other cell lies between
//! them along some axes. Its equation, summed across the remaining axes, gives its value from
//! neighbours that lie between fewer, and so in the end from the coarse cells at its corners.

use std::array::from_fn;

use super::layout::{Image, Layout, Offset, Slot, offsets};
use super::matrix::{Matrix, Shape};
use super::planes::{DuplicateChunks, Every, Planes};
use super::terms::{Around, CHUNK, Chunk, Places, Terms, chunk, chunk_mut};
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
    /// For each neighbour, the number of the one that it is summed onto; 0 is the cell itself.
    folded: Vec<usize>,
    /// Each array of weights, as a sum over the folded neighbours' shares and their own weights.
    corners: Vec<(usize, Terms)>,
}

impl Plan {
    fn new(shape: &Shape, pattern: &Pattern, kind: usize) -> Self {
        let layout = &shape.layout;
        let of_class = |class| {
            let between = pattern.between(kind, class);
            let fold =
                |offset: &Offset| from_fn(|axis| if between[axis] { offset[axis] } else { 0 });
            let number = |folded: Offset| {
                shape.offsets.iter().position(|&offset| offset == folded).unwrap_or(0)
            };
            let folded: Vec<usize> = shape.offsets.iter().map(fold).map(number).collect();
            let corner = |(array, corner): (usize, Offset)| {
                let mut terms = Terms::default();
                for (number, &step) in shape
                    .offsets
                    .iter()
                    .enumerate()
                    .skip(1)
                    .filter(|&(number, _)| folded[number] == number)
                {
                    let (slot, rest) =
                        (layout.neighbour(class, step), from_fn(|axis| corner[axis] - step[axis]));
                    if let Some(weights) =
                        pattern.array(if step[2] == 0 { kind } else { 0 }, slot.class, rest)
                    {
                        terms.push(step[2], number * CHUNK, layout.index(weights, slot.at));
                    }
                }
                (layout.index(array, 0), terms)
            };
            ClassPlan {
                between,
                corners: pattern.of_class(kind, class).map(corner).collect(),
                folded,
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
        let mut shares = [[0.0; CHUNK]; 27];
        for (class, plan) in self.classes.iter().enumerate() {
            let mut entries = [&[][..]; 27];
            for (neighbour, entry) in entries[..shape.offsets.len()].iter_mut().enumerate() {
                *entry = shape.coefficients(records, class, neighbour);
            }
            vectorised(
                #[inline(always)]
                || {
                    for at in (0..shape.layout.span).step_by(CHUNK) {
                        let entry = |neighbour: usize| match entries[neighbour] {
                            [] => &[0.0; CHUNK],
                            entries => chunk(entries, at),
                        };
                        if plan.between == [false; 3] {
                            *chunk_mut(out, plan.corners[0].0 + at) = own_weights(shape, entry);
                            continue;
                        }
                        plan.share_out(shape, entry, &mut shares);
                        for (array, terms) in &plan.corners {
                            let weights = [
                                beside[0].get(at..).unwrap_or_default(),
                                &out[at..],
                                beside[2].get(at..).unwrap_or_default(),
                            ];
                            *chunk_mut(out, array + at) =
                                terms.sum(Places::plain(0), [shares.as_flattened(); 3], weights);
                        }
                    }
                },
            );
            self.images.iter().for_each(|&[image, source]| out[image] = out[source]);
        }
    }
}

/// 1 for a coarse cell, or 0 if it has no neighbours and so needs no correction.
#[inline(always)]
fn own_weights<'a>(shape: &Shape, entry: impl Fn(usize) -> &'a Chunk<f64>) -> Chunk<f64> {
    let mut weights = [0.0; CHUNK];
    for neighbour in 1..shape.offsets.len() {
        let entry = entry(neighbour);
        weights = lanes(|lane| if entry[lane] != 0.0 { 1.0 } else { weights[lane] });
    }
    weights
}

impl ClassPlan {
    /// Writes the share that each folded neighbour has in the cells' values.
    #[inline(always)]
    fn share_out<'a>(
        &self,
        shape: &Shape,
        entry: impl Fn(usize) -> &'a Chunk<f64>,
        shares: &mut [Chunk<f64>; 27],
    ) {
        let add = |sums: &mut Chunk<f64>, terms: &Chunk<f64>| {
            *sums = lanes(|lane| sums[lane] + terms[lane])
        };
        let (mut row_sum, mut total, mut sides) = (*entry(0), [0.0; CHUNK], [[[0.0; CHUNK]; 2]; 3]);
        shares[..shape.offsets.len()].fill([0.0; CHUNK]);
        for (neighbour, offset) in shape.offsets.iter().enumerate().skip(1) {
            // Positive entries come from the mass that coarsening gathers, and get no weight.
            let entry = entry(neighbour);
            let negative = lanes(|lane| if entry[lane] < 0.0 { -entry[lane] } else { 0.0 });
            add(&mut row_sum, entry);
            if self.folded[neighbour] != 0 {
                add(&mut shares[self.folded[neighbour]], &negative);
                add(&mut total, &negative);
            }
            for axis in (0..3).filter(|&axis| offset[axis] != 0) {
                add(&mut sides[axis][usize::from(offset[axis] > 0)], &negative);
            }
        }
        // A flow through a wall lowers the values only across that wall, not along it.
        let (mut at_walls, mut across) = ([0.0; CHUNK], [0.0; CHUNK]);
        for ([lower, upper], is_between) in sides.iter().zip(self.between) {
            let wall = lanes(|lane| {
                if lower[lane] == 0.0 || upper[lane] == 0.0 {
                    lower[lane] + upper[lane]
                } else {
                    0.0
                }
            });
            add(&mut at_walls, &wall);
            if is_between {
                add(&mut across, &wall);
            }
        }
        let scale: Chunk<f64> = lanes(|lane| {
            let part = if at_walls[lane] > 0.0 { across[lane] / at_walls[lane] } else { 1.0 };
            let row_sum = if row_sum[lane] > 0.0 { row_sum[lane] * part } else { 0.0 };
            if total[lane] > f64::MIN_POSITIVE { 1.0 / (total[lane] + row_sum) } else { 0.0 }
        });
        for share in &mut shares[1..shape.offsets.len()] {
            *share = lanes(|lane| share[lane] * scale[lane]);
        }
    }
}
