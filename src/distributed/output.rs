//! What leaves a shared solution: one file, and a sample small enough to draw.

use std::fs::{self, OpenOptions};
use std::io::{Seek, SeekFrom, Write};
use std::path::Path;

use ndarray::{ArrayD, Axis};

use super::World;
use crate::io::npy_header;
use crate::{Error, Result, Solution};

impl World {
    /// Writes one `.npy` file, each process its own part, on a file system that they all see. The
    /// parts go into a hidden draft, which takes the file's name only when all are there.
    pub fn write_npy(&self, path: &Path, solution: &Solution) -> Result<()> {
        let (target, shape) =
            (fs::canonicalize(path).unwrap_or_else(|_| path.to_owned()), solution.grid().shape());
        let (header, name) =
            (npy_header(&shape), target.file_name().unwrap_or_default().to_string_lossy());
        let draft = target.with_file_name(format!(
            ".{name}.{}.draft",
            self.team.gather(&[std::process::id()])[0][0]
        ));
        let start =
            header.len() + 8 * solution.layers().start * shape[1..].iter().product::<usize>();
        let write_own = || {
            let (mut file, values) =
                (OpenOptions::new().write(true).open(&draft)?, solution.values());
            file.seek(SeekFrom::Start(start as u64))?;
            file.write_all(bytemuck::cast_slice(
                values.as_slice().expect("a solution is contiguous"),
            ))?;
            file.sync_data()
        };
        let step = |is_mine: bool, work: &dyn Fn() -> std::io::Result<()>| {
            self.agree(if is_mine {
                work().map_err(|cause| Error::from(cause).in_file(path))
            } else {
                Ok(())
            })
        };
        let is_first = self.rank() == 0;
        let written = step(is_first, &|| fs::write(&draft, &header))
            .and_then(|()| step(true, &write_own))
            .and_then(|()| step(is_first, &|| fs::rename(&draft, &target)));
        if written.is_err() && is_first {
            // The failure to write is the one to report.
            let _ = fs::remove_file(&draft);
        }
        written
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
        ArrayD::from_shape_vec(counts, self.team.gather(&own).concat())
            .expect("each pick has one owner")
    }
}
