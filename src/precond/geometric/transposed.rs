//! Reorders the axes of a thin grid. The cycle's loops run along x, and threads share z.

use std::sync::Arc;

use super::matrix::FEW_LAYERS;
use super::terms::CHUNK;
use crate::grid::{Lattice, Slab};
use crate::kernel::Buffer;
use crate::kernel::blocks::{Blocks, Wide};
use crate::kernel::vector::{fill, update_tile};
use crate::krylov::{Preconditioner, SinglePrecision};
use crate::precond::{LevelSize, Prepared};

pub(super) struct Transposed {
    /// The caller's lattice, and the multigrid with its axes in that `order`.
    pub lattice: Lattice,
    pub order: [usize; 3],
    pub inner: Arc<dyn Prepared>,
}

impl Transposed {
    /// The order of the axes that suits the cycle, if it is not their own.
    pub fn better_order(slab: &Slab) -> Option<[usize; 3]> {
        let (size, mut order) = (slab.lattice.size, [0, 1, 2]);
        let shorter = if size[2] < size[0] { 2 } else { 0 };
        if size[shorter] < FEW_LAYERS && size[1] >= FEW_LAYERS {
            order.swap(1, shorter);
        }
        // Each of a layer's classes is padded to a chunk, so a smaller layer is half padding.
        if size[order[0]] * size[order[1]] <= CHUNK && size[order[2]] >= 2 * CHUNK {
            order.swap(0, 2);
        }
        (order != [0, 1, 2] && slab.comm.is_alone()).then_some(order)
    }
}

impl Prepared for Transposed {
    fn instance(self: Arc<Self>) -> Box<dyn Preconditioner> {
        let [b, x] = [self.lattice.len(); 2].map(Buffer::zeros);
        let (inner, mut back) = (self.inner.clone().instance(), [0; 3]);
        (0..3).for_each(|axis| back[self.order[axis]] = axis);
        let ways = [(self.lattice, self.order), (self.lattice.transposed(self.order), back)];
        Box::new(Instance { inner, ways, b, x })
    }

    fn levels(&self) -> Vec<LevelSize> {
        self.inner.levels()
    }

    fn precision(&self) -> &'static str {
        self.inner.precision()
    }
}

/// A lattice, and the order in which a copy has its axes.
type Way = (Lattice, [usize; 3]);

struct Instance {
    inner: Box<dyn Preconditioner>,
    /// To the multigrid's order, and back.
    ways: [Way; 2],
    b: Buffer<f64>,
    x: Buffer<f64>,
}

impl Preconditioner for Instance {
    fn apply(&mut self, r: &[f64], z: &mut [f64]) {
        transpose(self.ways[0], r, &mut self.b, |_, r| r);
        self.inner.apply(&self.b, &mut self.x);
        transpose(self.ways[1], &self.x, z, |_, x| x);
    }

    fn single_precision(&mut self) -> Option<&mut dyn SinglePrecision> {
        self.inner.single_precision()?;
        Some(self)
    }
}

fn single(inner: &mut Box<dyn Preconditioner>) -> &mut dyn SinglePrecision {
    inner.single_precision().expect("it is offered only then")
}

impl SinglePrecision for Instance {
    fn vector_len(&mut self) -> usize {
        single(&mut self.inner).vector_len()
    }

    fn gain(&mut self) -> f64 {
        single(&mut self.inner).gain()
    }

    fn load(&mut self, factor: f64, values: &[f64], out: &mut [f32]) {
        transpose(self.ways[0], values, &mut self.x, |_, value| value);
        single(&mut self.inner).load(factor, &self.x, out);
    }

    fn add(&mut self, factor: f64, values: &[f32], out: &mut [f64]) {
        fill(&mut self.x, 0.0);
        single(&mut self.inner).add(factor, values, &mut self.x);
        transpose(self.ways[1], &self.x, out, |sum, value| sum + value);
    }

    fn precondition(&mut self, r: &[f32], z: &mut [f32]) -> f64 {
        single(&mut self.inner).precondition(r, z)
    }

    fn multiply(&mut self, p: &[f32], q: &mut [f32]) -> f64 {
        single(&mut self.inner).multiply(p, q)
    }
}

/// Replaces each of `out` by `update(it, the cell's value)`.
fn transpose(
    (lattice, order): Way,
    values: &[f64],
    out: &mut [f64],
    update: impl Fn(f64, f64) -> f64 + Sync,
) {
    let ([nx, ny, nz], strides) =
        (lattice.transposed(order).size, order.map(|axis| lattice.strides()[axis]));
    Blocks::per_thread(ny * nz, 2 * nx).each(Wide(out, nx), |lines, Wide(out, _)| {
        let (mut y, mut z) = (lines.start % ny, lines.start / ny);
        for line in out.chunks_exact_mut(nx) {
            let values = &values[y * strides[1] + z * strides[2]..];
            match strides[0] {
                1 => update_tile(line, values, &update),
                step => (0..).zip(line).for_each(|(x, out)| *out = update(*out, values[x * step])),
            }
            (y, z) = if y + 1 < ny { (y + 1, z) } else { (0, z + 1) };
        }
    });
}
