//! What leaves a shared solution: one file, and a sample small enough to draw.

use std::io::Write;
use std::path::Path;

use mpi::traits::{Communicator, Destination as _, Source};
use ndarray::{ArrayD, Axis};

use super::World;
use crate::io::{Destination, npy_header};
use crate::{Result, Solution};

/// The values in one message to the writer, which holds no more of another's slab than this.
const MESSAGE: usize = 1 << 19;

impl World {
    /// Writes one `.npy` file at the first process's `path`; the others' are not used.
    ///
    /// The first process is the only writer, because NFS can lose writes that several machines
    /// make to one block. It fills a hidden draft, which takes the file's name once it is on disk.
    pub fn write_npy(&self, path: &Path, solution: &Solution) -> Result<()> {
        let (world, values) = (self.mpi.comm.get(), solution.values());
        let values = values.as_standard_layout();
        let own = values.as_slice().expect("the layout is standard");
        let counts = self.comm.gather(&[own.len().div_ceil(MESSAGE)]).concat();
        if self.rank() > 0 {
            own.chunks(MESSAGE).for_each(|part| world.process_at_rank(0).synchronous_send(part));
            return self.agree(Ok(()));
        }
        let mut others = (1..self.ranks())
            .flat_map(|rank| std::iter::repeat_n(rank as i32, counts[rank]))
            .map(|rank| world.process_at_rank(rank).receive_vec::<f64>().0);
        let written = Destination::check(path).and_then(|destination| {
            destination.write(|sink| {
                sink.write_all(&npy_header(&solution.grid().shape()))?;
                sink.write_all(bytemuck::cast_slice(own))?;
                Ok(others.try_for_each(|part| sink.write_all(bytemuck::cast_slice(&part)))?)
            })
        });
        // After a failure the senders are still waiting.
        others.for_each(drop);
        self.agree(written.map_err(|cause| cause.in_file(path)))
    }

    /// The whole solution at evenly spread cells, at most 600 a side in 2D and 120 in 3D.
    pub fn overview(&self, solution: &Solution) -> ArrayD<f64> {
        let (shape, layers) = (solution.grid().shape(), solution.layers());
        let counts: Vec<usize> =
            shape.iter().map(|&size| size.min(if shape.len() == 2 { 600 } else { 120 })).collect();
        let picks = |axis: usize| {
            (0..counts[axis])
                .map(move |pick| 2 * pick + 1)
                .map(|odd| odd * shape[axis] / (2 * counts[axis]))
                .collect::<Vec<_>>()
        };
        let (values, mut own) = (solution.values(), Vec::new());
        for layer in picks(0).into_iter().filter(|layer| layers.contains(layer)) {
            let layer = values.index_axis(Axis(0), layer - layers.start).select(Axis(0), &picks(1));
            own.extend(if shape.len() == 2 { layer } else { layer.select(Axis(1), &picks(2)) });
        }
        ArrayD::from_shape_vec(counts, self.comm.gather(&own).concat())
            .expect("each pick has one owner")
    }
}
