//! Copies of a stencil that lie otherwise in memory.

use super::{NewLine, Stencil};
use crate::grid::Slab;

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

    /// With its axes in that `order`, in one process.
    pub fn transposed(&self, order: [usize; 3]) -> Self {
        let slab = Slab::whole(self.lattice().transposed(order));
        let ([old_nx, old_ny, _], [nx, ny, _]) = (self.lattice().size, slab.lattice.size);
        // A step along each new axis, in old cells along x and in old lines.
        let [along, across, up] = order.map(|axis| [[1, 0], [0, 1], [0, old_ny]][axis]);
        let cells = |line: usize| {
            let first = [0, 1].map(|part| line % ny * across[part] + line / ny * up[part]);
            (0..nx).map(move |x| {
                let record = self.lines.get(first[1] + x * along[1]);
                let entry = |array| record.get(array * old_nx + first[0] + x * along[0]);
                let faces = [1, 3, 2].map(|array| entry(array).copied().unwrap_or(0.0));
                (record[first[0] + x * along[0]], order.map(|axis| faces[axis]))
            })
        };
        let duplicate_of = |line: usize| {
            let mut earlier = [ny, 1].into_iter().filter_map(|back| line.checked_sub(back));
            earlier.find(|&earlier| self.is_compact && cells(earlier).eq(cells(line)))
        };
        let copy = |line: usize, NewLine { row_sum, mut upper }: NewLine| {
            for (x, (sum, faces)) in cells(line).enumerate() {
                row_sum[x] = sum;
                let stored = upper.iter_mut().zip(faces).filter(|(out, _)| !out.is_empty());
                stored.for_each(|(out, face)| out[x] = face);
            }
        };
        Self::build(slab, duplicate_of, || copy)
    }
}
