//! `-k grad u` on every face.

use ndarray::{ArrayD, ArrayView3, ArrayViewMut3, Axis as ArrayAxis, s};

use super::Solution;
use super::mesh::Cell;
use crate::Result;
use crate::error::refuse;
use crate::grid::{Axis, Place, moved};
use crate::kernel::blocks::{Blocks, Wide};
use crate::kernel::ensure_room;

impl Solution {
    /// `-k du/d(axis)` on each face across `axis`: the matrix's own flow over the face's whole area,
    /// so that its divergence in a free cell is `f - c u`. The array has one more entry along `axis`
    /// than the grid has cells.
    pub fn flux(&self, axis: Axis) -> Result<ArrayD<f64>> {
        self.flux_axis(axis)?;
        let mut shape = self.grid().shape();
        shape[self.grid().dimensions() - 1 - axis as usize] += 1;
        ensure_room(8.0 * shape.iter().product::<usize>() as f64, "the flux")?;
        let mut flux = ArrayD::zeros(shape);
        self.write_flux(axis, flux.as_slice_mut().expect("a new array is contiguous"))?;
        Ok(flux)
    }

    /// Writes [`Solution::flux`] with x fastest. Unless a wall is open, it allocates nothing.
    pub fn write_flux(&self, axis: Axis, flux: &mut [f64]) -> Result<()> {
        let (mesh, along) = (&self.model.mesh, self.flux_axis(axis)?);
        let [x, y, z] = [0, 1, 2].map(|axis| {
            let inner = &mesh.rulers[axis].inner;
            inner.start..inner.end + usize::from(axis == along)
        });
        let faces = x.len() * y.len() * z.len();
        if flux.len() != faces {
            refuse!("there are {faces} faces across {axis}, but room for {}", flux.len());
        }
        let size = moved(mesh.lattice().size, along, mesh.lattice().size[along] + 1);
        if mesh.limits.is_none() {
            self.write_all_faces(size, along, flux);
            return Ok(());
        }
        let mut all = vec![0.0; size.iter().product()];
        self.write_all_faces(size, along, &mut all);
        let all =
            ArrayView3::from_shape((size[2], size[1], size[0]), &all).expect("the sizes match");
        flux.iter_mut().zip(all.slice(s![z, y, x])).for_each(|(flux, own)| *flux = *own);
        Ok(())
    }

    pub(super) fn flux_axis(&self, axis: Axis) -> Result<usize> {
        let mesh = &self.model.mesh;
        let Some(&along) = mesh.axes().get(axis as usize) else {
            refuse!("a 2D grid has no faces across z")
        };
        self.check_whole().map(|()| along)
    }

    pub(crate) fn check_whole(&self) -> Result<()> {
        if !self.model.mesh.comm().is_alone() {
            refuse!("no rank holds the whole flux or medium; take it from one process");
        }
        Ok(())
    }

    fn write_all_faces(&self, size: [usize; 3], along: usize, flux: &mut [f64]) {
        Blocks::new(size[1] * size[2], 8192 / size[0], 4 * size[0]).each(
            Wide(flux, size[0]),
            |lines, Wide(flux, width)| {
                for (line, flux) in lines.zip(flux.chunks_mut(width)) {
                    self.write_faces([0, line % size[1], line / size[1]], along, flux);
                }
            },
        );
        if self.model.mesh.lattice().periodic[along] {
            // The first and last faces are one, and each has only its own side's boundary faces so far.
            let mut flux = ArrayViewMut3::from_shape((size[2], size[1], size[0]), flux)
                .expect("the sizes match");
            // So far they lack a drop from one period to the next, which a bridge stands for.
            let wall = 2 * self.model.mesh.grid_axis(along) as u32;
            let bridges = self.model.boundary.bridges.iter().zip(&self.forcing.bridged);
            for (bridge, [from, to]) in bridges.filter(|own| own.0.owners == [wall, wall + 1]) {
                let [x, y, z] = bridge.cell;
                flux[(z, y, x)] += bridge.conductance * (from - to) / bridge.area;
            }
            flux.swap_axes(0, 2 - along);
            let (mut first, mut last) = flux.multi_slice_mut((s![..1, .., ..], s![-1.., .., ..]));
            first += &last;
            last.index_axis_mut(ArrayAxis(0), 0).assign(&first.index_axis(ArrayAxis(0), 0));
        }
    }

    /// Writes one line of faces, each of which lies just before the cell of the same number.
    fn write_faces(&self, first: Cell, axis: usize, flux: &mut [f64]) {
        let (mesh, u) = (&self.model.mesh, self.parts());
        flux.fill(0.0);
        if first[axis] < mesh.lattice().size[axis] {
            let place = Place { y: first[1], z: first[2] };
            self.write_flows_from_below(&u, place, axis, &mut flux[..mesh.nx()]);
        }
        for is_upper in [false, true] {
            let cell =
                moved(first, axis, first[axis].wrapping_sub(usize::from(is_upper && axis != 0)));
            if cell[axis] >= mesh.lattice().size[axis] {
                continue;
            }
            let flows = self.boundary_flows(mesh.slab.line(Place { y: cell[1], z: cell[2] }));
            for (face, inflow) in flows
                .filter(|(face, _)| (usize::from(face.axis), face.is_upper) == (axis, is_upper))
            {
                flux[face.x as usize + usize::from(is_upper && axis == 0)] +=
                    if is_upper { -inflow } else { inflow };
            }
        }
        if mesh.rulers[0].is_even {
            let area = mesh.area(first, axis, false);
            return flux.iter_mut().for_each(|flux| *flux /= area);
        }
        for (x, flux) in flux.iter_mut().enumerate().filter(|(_, flux)| **flux != 0.0) {
            *flux /= mesh.area(moved(first, 0, x), axis, false);
        }
    }
}
