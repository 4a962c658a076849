//! Reorders the axes of a thin grid. The cycle's loops run along x, and threads share z.

use std::sync::Arc;

use super::matrix::FEW_LAYERS;
use super::terms::CHUNK;
use crate::grid::{Lattice, Slab};
use crate::kernel::Buffer;
use crate::kernel::blocks::{Blocks, Wide};
use crate::krylov::Preconditioner;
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
        let [mut b, mut x] = [self.lattice.len(); 2].map(Buffer::zeros);
        let (mut inner, mut back) = (self.inner.clone().instance(), [0; 3]);
        (0..3).for_each(|axis| back[self.order[axis]] = axis);
        Box::new(move |r: &[f64], z: &mut [f64]| {
            transpose(self.lattice, self.order, r, &mut b);
            inner.apply(&b, &mut x);
            transpose(self.lattice.transposed(self.order), back, &x, z);
        })
    }

    fn levels(&self) -> Vec<LevelSize> {
        self.inner.levels()
    }

    fn precision(&self) -> &'static str {
        self.inner.precision()
    }
}

/// Copies `values` on `lattice` to `out`, which has its axes in that `order`.
fn transpose(lattice: Lattice, order: [usize; 3], values: &[f64], out: &mut [f64]) {
    let ([nx, ny, nz], strides) =
        (lattice.transposed(order).size, order.map(|axis| lattice.strides()[axis]));
    Blocks::per_thread(ny * nz, 2 * nx).each(Wide(out, nx), |lines, Wide(out, _)| {
        let (mut y, mut z) = (lines.start % ny, lines.start / ny);
        for line in out.chunks_exact_mut(nx) {
            let values = &values[y * strides[1] + z * strides[2]..];
            match strides[0] {
                1 => line.copy_from_slice(&values[..nx]),
                step => line.iter_mut().enumerate().for_each(|(x, out)| *out = values[x * step]),
            }
            (y, z) = if y + 1 < ny { (y + 1, z) } else { (0, z + 1) };
        }
    });
}
