//! What CG needs to run in the cycle's own type and order: the finest matrix's product, and
//! copies to and from that order.

use super::cycle::{Cycle, permute};
use crate::kernel::simd::lanes;
use crate::kernel::vector::{tiles, update_tile};
use crate::kernel::{Buffer, blocks, dot_f32};
use crate::krylov::SinglePrecision;

/// What the finest level's scaled rows leave out, in order of colour.
pub(super) struct RowFactors {
    pub diagonal: Buffer<f32>,
    pub row_sums: Buffer<f32>,
}

impl SinglePrecision for Cycle<f32, f32> {
    fn vector_len(&mut self) -> usize {
        self.hierarchy.rows.len()
    }

    fn gain(&mut self) -> f64 {
        1.0 / self.hierarchy.gain
    }

    fn load(&mut self, factor: f64, values: &[f64], out: &mut [f32]) {
        permute(out, &self.hierarchy.rows, |_, row| (factor * values[row]) as f32);
    }

    fn add(&mut self, factor: f64, values: &[f32], out: &mut [f64]) {
        let positions = &*self.hierarchy.positions;
        blocks::each(out.len(), out, |rows, out| {
            let last = values.len() - 1;
            for (out, &position) in out.iter_mut().zip(&positions[rows]) {
                // A mask costs less than a branch on where the pores lie.
                let mask = u32::from(position as usize <= last).wrapping_neg();
                let value = values[last.min(position as usize)].to_bits() & mask;
                *out += factor * f64::from(f32::from_bits(value));
            }
        });
    }

    fn precondition(&mut self, r: &[f32], z: &mut [f32]) -> f64 {
        let (b, inverse) = (&mut *self.workspaces[0].b, &*self.hierarchy.inverse_diagonal);
        tiles(r.len()).each(b, |rows, b| {
            b.copy_from_slice(&r[rows.clone()]);
            update_tile(b, &inverse[rows], |r, inverse| r * inverse);
        });
        self.run(z);
        dot_f32(r, z)
    }

    fn multiply(&mut self, p: &[f32], q: &mut [f32]) -> f64 {
        let (level, factors) = (&self.hierarchy.levels[0], &self.hierarchy.row_factors);
        let RowFactors { diagonal, row_sums } = factors.as_ref().expect("it is offered with them");
        let (earlier, later) = (level.earlier.slices(), level.later.slices());
        let [own, diagonal, row_sums] = [p, diagonal, row_sums].map(|it| it.as_chunks().0);
        level.update(
            (p, q),
            #[inline(always)]
            move |slice, after, _| {
                let (own, diagonal, row_sums) = (own[slice], diagonal[slice], row_sums[slice]);
                let (earlier, later) =
                    (earlier.flows(slice, p, own), later.flows(slice, after, own));
                lanes(|at| diagonal[at] * (earlier[at] + later[at]) + row_sums[at] * own[at])
            },
        );
        dot_f32(p, q)
    }
}
