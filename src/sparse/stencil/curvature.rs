//! Updates a vector and takes its energy in one pass over memory.

use std::ops::Range;

use super::Stencil;
use crate::grid::Layers;
use crate::kernel::blocks::{Blocks, Wide};
use crate::kernel::dot;
use crate::kernel::vector::{TILE, Tile};

/// The cells that are updated before their energy is taken, which must stay in L2.
const BLOCK: usize = 40_000;
/// With fewer layers than this in a block, too many lie at its ends and are read again.
const FEWEST_LAYERS: usize = 6;

impl Stencil {
    /// Runs `update(rows, part)` over `p`, and returns this process's part of `p . A p`.
    pub fn energy_after(
        &self,
        p: &mut [f64],
        update: impl Fn(Range<usize>, &mut [f64]) + Sync,
    ) -> f64 {
        let (len, first) = (self.lattice().layer_len(), self.slab.owned.start);
        let blocks = Blocks::new(self.slab.owned.len(), (BLOCK / len).max(FEWEST_LAYERS), 2 * len);
        let rows = |layers: Range<usize>| layers.start * len..layers.end * len;
        let inner = blocks.sum(Wide(&mut *p, len), |layers, Wide(part, _)| {
            update(rows(layers.clone()), part);
            if layers.len() < 3 {
                return 0.0;
            }
            let inner = layers.start + 1..layers.end - 1;
            let p = Layers::part(part, first + layers.start..first + layers.end);
            self.energy(&p, &part[len..], rows(inner))
        });
        // The ends of a block need its neighbours, which are only now up to date.
        let (whole, p) = (self.slab.layers(p, 1), &*p);
        let at_ends = |layers: Range<usize>, ()| {
            let ends = layers.clone().step_by(layers.len().saturating_sub(1).max(1));
            ends.map(|z| self.energy(&whole, &p[z * len..], rows(z..z + 1))).sum()
        };
        inner + blocks.sum((), at_ends)
    }

    /// The part of `p . A p` from `rows`, whose own values start `own`.
    fn energy(&self, p: &Layers<f64>, own: &[f64], rows: Range<usize>) -> f64 {
        let mut product = Tile([0.0; TILE]);
        let of_tile = |(tile, own): (usize, &[f64])| {
            let (start, product) = (rows.start + tile * TILE, &mut product.0[..own.len()]);
            self.multiply_rows(p, start..start + own.len(), product);
            dot(own, product)
        };
        own[..rows.len()].chunks(TILE).enumerate().map(of_tile).sum()
    }
}
