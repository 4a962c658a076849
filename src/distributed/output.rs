//! What leaves a shared solution: one file, and a sample small enough to draw.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::Path;

use mpi::topology::SimpleCommunicator;
use mpi::traits::{Communicator, Destination, Source};
use ndarray::{ArrayD, Axis};

use super::World;
use crate::io::npy_header;
use crate::{Error, Result, Solution};

/// The values in one message to the writer, which holds no more of another's slab than this.
const MESSAGE: usize = 1 << 19;

impl World {
    /// Writes one `.npy` file at the first process's `path`; the others' are not used.
    ///
    /// The first process is the only writer, because NFS can lose writes that several machines
    /// make to one block. It fills a hidden draft, which takes the file's name once it is on disk.
    pub fn write_npy(&self, path: &Path, solution: &Solution) -> Result<()> {
        let (world, values) = (SimpleCommunicator::world(), solution.values());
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
        let written = replace(path, |mut file| {
            file.write_all(&npy_header(&solution.grid().shape()))?;
            file.write_all(bytemuck::cast_slice(own))?;
            others.try_for_each(|part| file.write_all(bytemuck::cast_slice(&part)))
        });
        // After a failure the senders are still waiting.
        others.for_each(drop);
        self.agree(written.map_err(|cause| Error::from(cause).in_file(path)))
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

/// Replaces the file that `path` leads to by what `fill` writes, or leaves it as it was.
fn replace(path: &Path, fill: impl FnOnce(&File) -> io::Result<()>) -> io::Result<()> {
    let target = fs::canonicalize(path).or_else(|_| std::path::absolute(path))?;
    let earlier = fs::metadata(&target).ok();
    if earlier.as_ref().is_some_and(|found| !found.is_file()) {
        // A pipe or a device cannot be replaced.
        return fill(&File::options().write(true).open(target)?);
    }
    let folder = target.parent().unwrap_or(&target);
    let draft = (tempfile::Builder::new().prefix(".poisson-solve-").suffix(".draft"))
        .make_in(folder, |name| File::create_new(name))?;
    let (file, name) = draft.into_parts();
    if let Some(earlier) = earlier {
        // Some file systems have no permissions to set.
        let _ = file.set_permissions(earlier.permissions());
    }
    fill(&file)?;
    file.sync_all()?;
    // NFS may report a full disk only on closing, and a drop would hide it.
    #[cfg(unix)]
    nix::unistd::close(file)?;
    Ok(name.persist(target)?)
}
