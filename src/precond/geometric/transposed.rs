//! Swaps x and z on a grid whose layers are too small to fill the cycle's vector loops.

use std::sync::Arc;

use super::terms::CHUNK;
use crate::grid::{Lattice, Slab};
use crate::kernel::Buffer;
use crate::kernel::blocks::{Blocks, Wide};
use crate::krylov::Preconditioner;
use crate::precond::{LevelSize, Prepared};

pub(super) struct Transposed {
    /// The caller's lattice, and the multigrid of its transpose.
    pub lattice: Lattice,
    pub inner: Arc<dyn Prepared>,
}

impl Transposed {
    /// Each of a layer's classes is padded to a chunk, so one of a chunk's cells is half padding.
    pub fn pays(slab: &Slab) -> bool {
        let (cells, layers) = (slab.lattice.layer_len(), slab.lattice.size[2]);
        cells <= CHUNK && layers >= 2 * CHUNK && slab.comm.is_alone()
    }
}

impl Prepared for Transposed {
    fn instance(self: Arc<Self>) -> Box<dyn Preconditioner> {
        let ([mut b, mut x], size) =
            ([self.lattice.len(); 2].map(Buffer::zeros), self.lattice.size);
        let mut inner = self.inner.clone().instance();
        Box::new(move |r: &[f64], z: &mut [f64]| {
            transpose(size, r, &mut b);
            inner.apply(&b, &mut x);
            transpose([size[2], size[1], size[0]], &x, z);
        })
    }

    fn levels(&self) -> Vec<LevelSize> {
        self.inner.levels()
    }

    fn precision(&self) -> &'static str {
        self.inner.precision()
    }
}

/// `out[x][y][z] = values[z][y][x]`
fn transpose([nx, ny, nz]: [usize; 3], values: &[f64], out: &mut [f64]) {
    Blocks::per_thread(nx, 2 * ny * nz).each(Wide(out, ny * nz), |own, Wide(out, _)| {
        for (x, layer) in own.zip(out.chunks_exact_mut(ny * nz)) {
            for (y, line) in layer.chunks_exact_mut(nz).enumerate() {
                line.iter_mut()
                    .enumerate()
                    .for_each(|(z, out)| *out = values[x + nx * (y + ny * z)]);
            }
        }
    });
}
