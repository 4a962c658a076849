//! The matrix of one level, as an array for each class of cell and each neighbour.

use super::layout::{ALL_CELLS, Layout, Offset, offsets};
use super::planes::{Every, Planes};
use super::terms::Around;
use crate::grid::{Lattice, Place, Slab};
use crate::kernel::blocks::Blocks;
use crate::kernel::simd::vectorised;
use crate::kernel::vector::update_tile;
use crate::kernel::{Real, sum};
use crate::sparse::Stencil;

/// An axis is coarsened if it is coupled at least this strongly, against the strongest. Halving
/// the others alone closes the gap fourfold.
const STRONG_AXIS: f64 = 0.4;

/// One layer in this many is enough to tell the strong axes by.
const SAMPLED_LAYER: usize = 7;

/// With fewer layers than this, too many lie near a wall for the others to repeat.
pub(super) const FEW_LAYERS: usize = 16;

/// Which neighbours a level's cells have, and where their coefficients lie.
pub(super) struct Shape {
    pub slab: Slab,
    pub layout: Layout,
    /// The first is the cell itself.
    pub offsets: Vec<Offset>,
    /// How many of the first offsets have arrays of their own. The matrix is symmetric, so a cell
    /// can find its other coefficients with the neighbours that they lead to.
    pub stored: usize,
    /// Whether cells touch through faces only, so that two colours are enough.
    pub is_star: bool,
    /// Whether the coefficients mostly repeat. They then cost no traffic.
    pub is_compact: bool,
}

impl Shape {
    pub fn new(slab: Slab, is_star: bool, is_compact: bool) -> Self {
        let mut offsets =
            offsets(|axis| if slab.lattice.size[axis] > 1 { &[0, -1, 1] } else { &[0] });
        offsets.retain(|offset| !is_star || offset.iter().filter(|&&step| step != 0).count() <= 1);
        offsets.sort_by_key(|&[x, y, z]| [z, y, x] < [0; 3]);
        let layout = Layout::new(slab.lattice, is_compact);
        // A periodic image lies in the padding, which must have no coefficients to be found.
        let stores_all = is_compact || !layout.images.is_empty();
        let stored = if stores_all { offsets.len() } else { offsets.len().div_ceil(2) };
        Self { layout, slab, offsets, stored, is_star, is_compact }
    }

    #[inline(always)]
    pub fn lattice(&self) -> &Lattice {
        &self.slab.lattice
    }

    /// The array of the coefficients of `class` for one of the stored neighbours.
    #[inline(always)]
    pub fn array(&self, class: usize, neighbour: usize) -> usize {
        class * self.stored + neighbour
    }

    #[inline(always)]
    fn stores_all(&self) -> bool {
        self.stored == self.offsets.len()
    }

    pub fn record_len(&self) -> usize {
        self.layout.len(self.layout.classes * self.stored)
    }

    /// Where the coefficients of `class` for any `neighbour` start, in the one of
    /// [`Matrix::around`] that is on the neighbour's side.
    #[inline]
    pub fn start(&self, class: usize, neighbour: usize) -> usize {
        if neighbour < self.stored {
            return self.layout.index(self.array(class, neighbour), 0);
        }
        let offset = self.offsets[neighbour];
        let back = self.offsets.iter().position(|&back| back == offset.map(|step| -step));
        let slot = self.layout.neighbour(class, offset);
        self.layout.index(self.array(slot.class, back.expect("offsets come in pairs")), slot.at)
    }

    /// The span of the coefficients of `class` for `neighbour`. Empty past the lowest layer.
    pub fn coefficients<'a, T>(
        &self,
        records: Around<'a, T>,
        class: usize,
        neighbour: usize,
    ) -> &'a [T] {
        let (record, start) =
            (records[(self.offsets[neighbour][2] + 1) as usize], self.start(class, neighbour));
        record.get(start..start + self.layout.span).unwrap_or_default()
    }

    /// Gives the padding a diagonal that can be divided by.
    pub fn prepare(&self, record: &mut [f64]) {
        for class in 0..self.layout.classes {
            record[self.layout.index(self.array(class, 0), 0)..][..self.layout.span].fill(1.0);
        }
    }
}

pub(super) struct Matrix<T> {
    pub shape: Shape,
    pub layers: Planes<T>,
}

impl<T: Real> Matrix<T> {
    /// The records that hold layer `z`'s coefficients for the layer below, itself and the one
    /// above.
    #[inline(always)]
    pub fn around(&self, z: usize) -> Around<'_, T> {
        let own = self.layers.get(z);
        if self.shape.stores_all() {
            return [own; 3];
        }
        let below = self.shape.lattice().wrap(2, z as isize - 1);
        [below.map_or(&[], |z| self.layers.get(z)), own, own]
    }

    /// Whether the rows of layer `z + step` are known to equal those `back` layers below.
    pub fn repeats(&self, z: usize, step: isize, back: usize) -> bool {
        self.layers.repeats(z, step, back)
            && (self.shape.stores_all() || self.layers.repeats(z, step - 1, back))
    }
}

impl Matrix<f64> {
    /// The stencil times `gain`. Cells with no neighbours are never solved for, and get a 1.
    pub fn of_stencil(stencil: &Stencil, gain: f64) -> Self {
        let [nx, ny, nz] = stencil.lattice().size;
        let shape =
            Shape::new(stencil.slab.clone(), true, stencil.is_compact() && nz >= FEW_LAYERS);
        let repeats = |z: usize| {
            let first = (z - stencil.slab.owned.start) * ny;
            (first..first + ny).all(|line| stencil.are_duplicates(line - 2 * ny, line))
        };
        let layers = Planes::build(&shape.slab, Every::Layer, shape.record_len(), repeats, || {
            let (shape, mut diagonal, mut west) = (&shape, vec![0.0; nx], vec![0.0; nx]);
            move |z, record: &mut [f64]| {
                shape.prepare(record);
                for y in 0..ny {
                    let line = stencil.line(Place { y, z });
                    line.coupling(0, &mut diagonal);
                    update_tile(&mut diagonal, line.row_sum, |coupling, row_sum| {
                        if coupling == 0.0 { -1.0 / gain } else { -(coupling + row_sum) }
                    });
                    west[0] = line.west(0);
                    west[1..].copy_from_slice(&line.upper[0][..nx - 1]);
                    for (neighbour, offset) in shape.offsets[..shape.stored].iter().enumerate() {
                        let negated = match offset.iter().position(|&step| step != 0) {
                            None => &diagonal[..],
                            Some(axis) if offset[axis] > 0 => line.upper[axis],
                            Some(axis) => [&west[..], line.south, line.down][axis],
                        };
                        let arrays = (&mut *record, |class| shape.array(class, neighbour));
                        vectorised(
                            #[inline(always)]
                            || {
                                shape.layout.put_line((y, ALL_CELLS), negated, arrays, |value| {
                                    -gain * value
                                })
                            },
                        );
                    }
                }
            }
        });
        Self { shape, layers }
    }

    /// The axes worth coarsening: those along which the smoother leaves the error smooth.
    pub fn strong_axes(&self) -> [bool; 3] {
        let (owned, size) = (self.shape.slab.owned.clone(), self.shape.lattice().size);
        let step = if size[2] > 8 * SAMPLED_LAYER { SAMPLED_LAYER } else { 1 };
        let (sampled, is_new) =
            (owned.filter(|z| z % step == step / 2), |&z: &usize| !self.repeats(z, 0, 2 * step));
        let originals: Vec<usize> = sampled.clone().filter(is_new).collect();
        let strengths =
            Blocks::new(originals.len(), 2, self.shape.record_len()).map((), |own, ()| {
                let mut scratch = vec![0.0; self.shape.layout.span];
                originals[own].iter().map(|&z| self.strengths(z, &mut scratch)).collect::<Vec<_>>()
            });
        let (mut strengths, mut latest, mut total) =
            (strengths.into_iter().flatten(), [[0.0; 3]; 2], [0.0; 3]);
        for z in sampled {
            if is_new(&z) {
                latest[z % 2] = strengths.next().unwrap_or_default();
            }
            total = [0, 1, 2].map(|axis| total[axis] + latest[z % 2][axis]);
        }
        let total = self.shape.slab.comm.sums(total);
        // A short axis has fewer faces than cells.
        let per_face =
            [0, 1, 2].map(|axis| total[axis] * size[axis] as f64 / (size[axis] - 1).max(1) as f64);
        let strongest = per_face.into_iter().fold(0.0, f64::max);
        per_face.map(|strength| strength > STRONG_AXIS * strongest)
    }

    /// The sum over a layer of each cell's coupling along each axis, against its diagonal.
    fn strengths(&self, z: usize, scratch: &mut [f64]) -> [f64; 3] {
        let (shape, records) = (&self.shape, self.around(z));
        [0, 1, 2].map(|axis| {
            let of_class = |class| {
                scratch.fill(0.0);
                for neighbour in (0..shape.offsets.len())
                    .filter(|&neighbour| shape.offsets[neighbour][axis] != 0)
                {
                    update_tile(
                        scratch,
                        shape.coefficients(records, class, neighbour),
                        |sum, entry| sum - entry,
                    );
                }
                update_tile(scratch, shape.coefficients(records, class, 0), |sum, diagonal| {
                    sum / diagonal
                });
                sum(scratch)
            };
            (0..shape.layout.classes).filter(|_| shape.lattice().size[axis] > 1).map(of_class).sum()
        })
    }

    /// A whole copy on every process.
    pub fn gathered(&self) -> Self {
        let (slab, width) = (&self.shape.slab, self.shape.record_len());
        let others = slab.ghosts(slab.lattice.size[2], |_| width, |z| self.layers.get(z));
        let layer = |z| if slab.owned.contains(&z) { self.layers.get(z) } else { others.get(z) };
        let shape =
            Shape::new(Slab::whole(slab.lattice), self.shape.is_star, self.shape.is_compact);
        let copy = |z, record: &mut [f64]| record.copy_from_slice(layer(z));
        Self { layers: Planes::build(&shape.slab, Every::Layer, width, |_| false, || copy), shape }
    }

    /// The form that cycles use, which holds the reciprocal of each diagonal entry.
    pub fn narrow<T: Real>(self) -> Matrix<T> {
        let Self { shape, layers } = self;
        Matrix { layers: layers.narrow(&shape, |array| array.is_multiple_of(shape.stored)), shape }
    }
}
