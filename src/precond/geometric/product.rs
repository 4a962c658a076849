//! What CG needs to run in the cycle's own type and order: the finest matrix's product, and
//! copies to and from that order.

use super::cycle::Cycle;
use super::layout::{ALL_CELLS, by_class};
use super::matrix::{Matrix, Shape};
use super::order::ByClass;
use super::planes::{Every, Planes};
use super::terms::{Products, chunks, from, sum_with};
use super::wavefront::for_chunks;
use crate::grid::Place;
use crate::kernel::blocks::{Blocks, Wide};
use crate::kernel::prefetch::Lookahead;
use crate::kernel::simd::{lanes, vectorised};
use crate::kernel::{Real, dot_tile_f32};
use crate::krylov::SinglePrecision;
use crate::sparse::Stencil;

/// The row sums of `matrix`, which is `stencil` times `gain`. A product needs them, since `f32`
/// would lose them in the diagonal. `None` if padding would make its vectors no shorter than in `f64`.
pub(super) fn row_sums<T: Real>(
    matrix: &Matrix<T>,
    stencil: &Stencil,
    gain: f64,
) -> Option<Planes<f32>> {
    let Shape { slab, layout, .. } = &matrix.shape;
    if layout.layer_len() * size_of::<T>() >= layout.lattice.layer_len() * size_of::<f64>() {
        return None;
    }
    let write = |z: usize, out: &mut [f32]| {
        vectorised(
            #[inline(always)]
            || {
                for y in 0..layout.lattice.size[1] {
                    let line = stencil.line(Place { y, z }).row_sum;
                    layout.put_line((y, ALL_CELLS), line, (out, by_class), |it| (gain * it) as f32);
                }
            },
        );
    };
    let repeats = |z| matrix.layers.repeats(z, 0, 2);
    Some(Planes::build(slab, Every::Layer, layout.layer_len(), repeats, || write))
}

impl Cycle<f32> {
    fn shape(&self) -> &Shape {
        &self.hierarchy.levels[0].matrix.shape
    }

    fn layers(&self) -> Blocks {
        let len = self.shape().layout.layer_len();
        Blocks::new(self.shape().slab.owned.len(), 16_384 / len, len)
    }
}

impl SinglePrecision for Cycle<f32> {
    fn vector_len(&mut self) -> usize {
        self.shape().slab.owned.len() * self.shape().layout.layer_len()
    }

    fn gain(&mut self) -> f64 {
        self.hierarchy.gain
    }

    fn load(&mut self, factor: f64, values: &[f64], out: &mut [f32]) {
        let layout = &self.shape().layout;
        let (cells, len) = (layout.lattice.layer_len(), layout.layer_len());
        self.layers().each(Wide(out, len), |own, Wide(out, _)| {
            for (values, out) in values[own.start * cells..].chunks(cells).zip(out.chunks_mut(len))
            {
                out.fill(0.0);
                layout.put(ALL_CELLS, values, (out, by_class), move |it| (factor * it) as f32);
            }
        });
    }

    fn add(&mut self, factor: f64, values: &[f32], out: &mut [f64]) {
        let layout = &self.shape().layout;
        let (cells, len) = (layout.lattice.layer_len(), layout.layer_len());
        self.layers().each(Wide(out, cells), |own, Wide(out, _)| {
            for (values, out) in values[own.start * len..].chunks(len).zip(out.chunks_mut(cells)) {
                let add = move |sum, value| sum + factor * f64::from(value);
                layout.take(ALL_CELLS, out, (values, by_class), add);
            }
        });
    }

    fn precondition(&mut self, r: &[f32], z: &mut [f32]) -> f64 {
        self.run(ByClass, r, z)
    }

    fn multiply(&mut self, p: &[f32], q: &mut [f32]) -> f64 {
        let (Shape { slab, layout, .. }, level) = (self.shape(), &self.hierarchy.levels[0]);
        let row_sums = self.hierarchy.row_sums.as_ref().expect("it is offered only with them");
        let (p, len) = (slab.padded_layers(p, layout.layer_len(), 1), layout.layer_len());
        self.layers().sum(Wide(q, len), |own, Wide(q, _)| {
            let (mut lookahead, mut energy) = (Lookahead::default(), 0.0);
            for (z, q) in (slab.owned.start + own.start..).zip(q.chunks_mut(len)) {
                let beside =
                    |step| slab.lattice.wrap(2, z as isize + step).map_or(&[][..], |z| p.get(z));
                let around = [beside(-1), p.get(z), beside(1)];
                for (class, colour) in level.colours[z % 2].iter().enumerate() {
                    let (first, mut products) = (layout.index(class, 0), Products::new());
                    let products =
                        products.bind(&colour.neighbours, level.matrix.around(z), from(around));
                    let [p, row_sums] = [around[1], row_sums.get(z)].map(|it| chunks(&it[first..]));
                    for_chunks(
                        (level.matrix.layers.duplicates(z), &mut lookahead),
                        &mut q[first..][..layout.span],
                        #[inline(always)]
                        move |at, _| {
                            let (p, row_sums) = (&p[at.values], &row_sums[at.values]);
                            let flows = sum_with(products, at, |lane, other| other - p[lane]);
                            lanes(|lane| row_sums[lane] * p[lane] + flows[lane])
                        },
                    );
                }
                energy += dot_tile_f32(around[1], q);
            }
            energy
        })
    }
}
