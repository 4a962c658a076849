//! `-k grad u` on every face.

use ndarray::{ArrayD, ArrayViewMut3, Axis as ArrayAxis, s};

use super::Solution;
use crate::Result;
use crate::error::refuse;
use crate::grid::{Axis, Place};
use crate::kernel::blocks::{Blocks, Wide};
use crate::kernel::ensure_room;

impl Solution {
    /// `-k du/d(axis)` on each face across `axis`, from the matrix's own coefficients, so that its
    /// divergence in a free cell is `f - c u`. The array has one more entry along `axis` than the
    /// grid has cells.
    pub fn flux(&self, axis: Axis) -> Result<ArrayD<f64>> {
        let (mesh, mut shape) = (&self.model.mesh, self.grid().shape());
        let Some(&along) = mesh.axes().get(axis as usize) else {
            refuse!("a 2D grid has no faces across z")
        };
        if !mesh.comm().is_alone() {
            refuse!("no rank holds the whole flux; take it from one process");
        }
        let mut size = mesh.lattice().size;
        size[along] += 1;
        shape[self.grid().dimensions() - 1 - axis as usize] += 1;
        let faces: usize = size.iter().product();
        ensure_room(8.0 * faces as f64, "the flux")?;
        let mut flux = vec![0.0; faces];
        Blocks::new(size[1] * size[2], 8192 / size[0], 4 * size[0]).each(
            Wide(&mut flux, size[0]),
            |lines, Wide(flux, width)| {
                for (line, flux) in lines.zip(flux.chunks_mut(width)) {
                    self.write_faces([0, line % size[1], line / size[1]], along, flux);
                }
            },
        );
        if mesh.lattice().periodic[along] {
            // The first and last faces are one, and each has only its own side's boundary faces so far.
            let mut flux = ArrayViewMut3::from_shape((size[2], size[1], size[0]), &mut flux)
                .expect("the sizes match");
            flux.swap_axes(0, 2 - along);
            let (mut first, mut last) = flux.multi_slice_mut((s![..1, .., ..], s![-1.., .., ..]));
            first += &last;
            last.index_axis_mut(ArrayAxis(0), 0).assign(&first.index_axis(ArrayAxis(0), 0));
        }
        Ok(ArrayD::from_shape_vec(shape, flux).expect("there is a value for each face"))
    }

    /// Writes one line of faces, each of which lies just before the cell of the same number.
    fn write_faces(&self, first: [usize; 3], axis: usize, flux: &mut [f64]) {
        let (mesh, u) = (&self.model.mesh, self.parts());
        if first[axis] < mesh.lattice().size[axis] {
            let place = Place { y: first[1], z: first[2] };
            self.write_flows_from_below(&u, place, axis, &mut flux[..mesh.nx()]);
        }
        for is_upper in [false, true] {
            let mut cell = first;
            cell[axis] = first[axis].wrapping_sub(usize::from(is_upper && axis != 0));
            if cell[axis] >= mesh.lattice().size[axis] {
                continue;
            }
            let line = mesh.slab.line(Place { y: cell[1], z: cell[2] });
            let outer_faces = self.model.boundary.of_line(line).iter();
            for face in outer_faces
                .filter(|face| (usize::from(face.axis), face.is_upper) == (axis, is_upper))
            {
                let inflow = self.flow_through(line, face);
                flux[face.x as usize + usize::from(is_upper && axis == 0)] +=
                    if is_upper { -inflow } else { inflow };
            }
        }
        let area = mesh.area(axis);
        flux.iter_mut().for_each(|flux| *flux /= area);
    }
}
