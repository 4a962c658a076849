//! Copies of a stencil that lie otherwise in memory.

use super::{NewLine, Stencil};
use crate::grid::{Lattice, Place, Slab};

impl Stencil {
    /// A whole copy on every process.
    pub fn gathered(&self) -> Self {
        let own: Vec<f64> =
            (0..self.slab.lines()).flat_map(|line| self.lines.get(line)).copied().collect();
        let (all, slab) = (self.slab.comm.gather(&own).concat(), Slab::whole(*self.lattice()));
        let (nx, width) = (slab.lattice.line_len(), all.len() / slab.lines());
        let copy = |line: usize, NewLine { row_sum, upper: [east, north, up] }: NewLine| {
            let arrays = all[line * width..][..width].chunks(nx);
            [row_sum, east, up, north]
                .into_iter()
                .zip(arrays)
                .for_each(|(out, array)| out.copy_from_slice(array));
        };
        Self::build(slab, |_| None, || copy)
    }

    /// With x and z swapped, in one process.
    pub fn transposed(&self) -> Self {
        let Lattice { size: [nx, ny, nz], periodic: [x, y, z] } = *self.lattice();
        let slab = Slab::whole(Lattice { size: [nz, ny, nx], periodic: [z, y, x] });
        let copy = |line: usize, NewLine { row_sum, upper: [east, north, up] }: NewLine| {
            let (y, x) = (line % ny, line / ny);
            for z in 0..nz {
                let old = &self.record(Place { y, z }).0[x..];
                (row_sum[z], up[z], east[z]) = (old[0], old[nx], old[2 * nx]);
                if ny > 1 {
                    north[z] = old[3 * nx];
                }
            }
        };
        Self::build(slab, |_| None, || copy)
    }
}
