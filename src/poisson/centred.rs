//! Vectors at the cells' centres, and what the cells are made of.

use ndarray::{ArrayD, Zip};

use super::Solution;
use super::assembly::Model;
use super::medium::{FREE, SOLID};
use super::mesh::Cell;
use super::problem::Role;
use crate::Result;
use crate::grid::{Axis, moved};
use crate::kernel::blocks::{Blocks, Wide};
use crate::kernel::ensure_room;

/// What is at a place in the box.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Material {
    /// The medium, with its `k` along x, y and z.
    Medium([f64; 3]),
    /// Where `k` is 0, or a region with a Neumann or Robin condition.
    Solid,
    /// A fixed or floating region, with its number in [`Solution::labels`].
    Electrode(usize),
    /// A pinned region, likewise.
    Pin(usize),
}

impl Solution {
    /// `-k du/d(axis)` at the cells' centres: the mean over the open parts of their two faces. It is
    /// 0 in solids and regions.
    pub fn centred_flux(&self, axis: Axis) -> Result<ArrayD<f64>> {
        self.centre_faces(axis, |cell, along, faces| self.flux_between(cell, along, faces))
    }

    /// `du/d(axis)` at the cells' centres, from the flux. It is NaN in solids and 0 in other regions.
    pub fn gradient(&self, axis: Axis) -> Result<ArrayD<f64>> {
        let Model { mesh, cells, .. } = &*self.model;
        let mut gradient = self.centre_faces(axis, |cell, along, faces| {
            let (mut drop, mut length) = (0.0, 0.0);
            // A cut cell has its own resistance on each side, or none if an electrode is there.
            for (side, flux) in
                faces.into_iter().enumerate().filter(|_| cells.cuts.get(cell).is_some())
            {
                let resistance = cells.half(mesh, cell, along, side == 1).resistance;
                if resistance.is_finite() {
                    drop += flux * mesh.area(cell, along, side == 1) * resistance;
                    length += mesh.width(cell, along) / 2.0;
                }
            }
            match cells.k.along(along).at(mesh, cell) {
                _ if length > 0.0 => -drop / length,
                0.0 => 0.0,
                k => -self.flux_between(cell, along, faces) / k,
            }
        })?;
        Zip::from(&mut gradient).and(self.values()).for_each(|own, u| *own += 0.0 * u);
        Ok(gradient)
    }

    /// The given `k` along `axis` at the cells' centres.
    pub fn conductivity(&self, axis: Axis) -> Result<ArrayD<f64>> {
        let (Model { mesh, cells, .. }, along) = (&*self.model, self.flux_axis(axis)?);
        self.by_cell(|_, cell| cells.k.along(along).at(mesh, cell))
    }

    /// For each cell: 0 if it is free, -1 if it is solid because `k` is 0, or else its region's
    /// number, counting fixed and pinned ones together from 1.
    pub fn labels(&self) -> Result<ArrayD<i32>> {
        let Model { mesh, cells, .. } = &*self.model;
        self.check_whole()?;
        self.by_cell(|_, cell| match cells.labels.at(mesh, cell) {
            SOLID => -1,
            label => label.into(),
        })
    }

    /// What is at `[x, y]` or `[x, y, z]`. Shapes are resolved inside the cells.
    ///
    /// # Errors
    /// If the point is outside the box, or ranks share the problem.
    pub fn material(&self, point: &[f64]) -> Result<Material> {
        self.check_whole()?;
        let (cell, at) = self.model.mesh.locate(point)?;
        Ok(self.material_in(cell, at))
    }

    /// [`Solution::material`] at each pair of coordinates along two `axes`, with `through` for the
    /// third. The second axis is the array's first. `None` if the whole box is one medium.
    #[cfg(feature = "plot")]
    pub(crate) fn materials_on(
        &self,
        through: [f64; 3],
        axes: [usize; 2],
        coordinates: [&[f64]; 2],
    ) -> Option<ndarray::Array2<Material>> {
        use rayon::prelude::*;

        let Model { mesh, cells, .. } = &*self.model;
        let is_constant = |&axis: &usize| cells.k.along(axis).values().is_none();
        if cells.labels.values().is_none() && mesh.axes().iter().all(is_constant) {
            return None;
        }
        let (through, [across, up]) = (mesh.for_grid(through), axes.map(|own| mesh.grid_axis(own)));
        let home: Cell = std::array::from_fn(|axis| mesh.rulers[axis].cell_at(through[axis]));
        let [columns, rows] =
            [(across, coordinates[0]), (up, coordinates[1])].map(|(axis, all)| {
                all.iter().map(|&at| (mesh.rulers[axis].cell_at(at), at)).collect::<Vec<_>>()
            });
        let pixel = |number: usize| {
            let (column, row) = (columns[number % columns.len()], rows[number / columns.len()]);
            let cell = moved(moved(home, across, column.0), up, row.0);
            self.material_in(cell, moved(moved(through, across, column.1), up, row.1))
        };
        let all = (0..rows.len() * columns.len()).into_par_iter().map(pixel).collect();
        ndarray::Array2::from_shape_vec((rows.len(), columns.len()), all).ok()
    }

    fn material_in(&self, cell: Cell, at: [f64; 3]) -> Material {
        let Model { mesh, cells, .. } = &*self.model;
        let matter = cells.cuts.get(cell).map(|cut| cells.cuts.scene.matter(&cut.background, at));
        let uncut = || (cells.labels.at(mesh, cell), cells.k.at(mesh, cell));
        match matter.map_or_else(uncut, |matter| (matter.label, matter.k)) {
            (FREE, k) => Material::Medium(mesh.for_grid(k)),
            (label, _) if cells.is_solid(label) => Material::Solid,
            (label, _) if cells.cuts.scene.role(label) == Some(Role::Pin) => {
                Material::Pin(label.into())
            }
            (label, _) => Material::Electrode(label.into()),
        }
    }

    fn flux_between(&self, cell: Cell, axis: usize, faces: [f64; 2]) -> f64 {
        let Model { mesh, cells, .. } = &*self.model;
        let share = |is_upper| match mesh.area(cell, axis, is_upper) {
            0.0 => 1.0,
            area => cells.half(mesh, cell, axis, is_upper).open / area,
        };
        let open = cells.cuts.get(cell).map_or(2.0, |_| share(false) + share(true));
        if open > 0.0 { (faces[0] + faces[1]) / open } else { 0.0 }
    }

    /// `value(cell, axis of the lattice, fluxes on its two faces)` in the free cells, and else 0.
    fn centre_faces(
        &self,
        axis: Axis,
        value: impl Fn(Cell, usize, [f64; 2]) -> f64 + Sync,
    ) -> Result<ArrayD<f64>> {
        let (Model { mesh, cells, .. }, along) = (&*self.model, self.flux_axis(axis)?);
        let (flux, size) = (self.flux(axis)?, self.box_size());
        let flux = flux.as_slice().expect("a new array is contiguous");
        let [nx, ny, _] = moved(size, along, size[along] + 1);
        self.by_cell(|[x, y, z], cell| {
            let lower = x + nx * (y + ny * z);
            let faces = [flux[lower], flux[lower + [1, nx, nx * ny][along]]];
            if cells.labels.at(mesh, cell) == FREE { value(cell, along, faces) } else { 0.0 }
        })
    }

    fn box_size(&self) -> [usize; 3] {
        self.model.mesh.rulers.each_ref().map(|ruler| ruler.inner.len())
    }

    /// An array of `value(place in the box, cell)`, which differ if a wall is open.
    fn by_cell<T: Clone + Default + Send>(
        &self,
        value: impl Fn(Cell, Cell) -> T + Sync,
    ) -> Result<ArrayD<T>> {
        let [nx, ny, nz] = self.box_size();
        let start = self.model.mesh.rulers.each_ref().map(|ruler| ruler.inner.start);
        ensure_room((size_of::<T>() * nx * ny * nz) as f64, "a field of the solution")?;
        let mut all = ArrayD::default(self.grid().shape());
        let values = Wide(all.as_slice_mut().expect("a new array is contiguous"), nx);
        Blocks::new(ny * nz, 8192 / nx, 16 * nx).each(values, |lines, Wide(values, _)| {
            for (line, values) in lines.zip(values.chunks_mut(nx)) {
                let (y, z) = (line % ny, line / ny);
                for (x, out) in values.iter_mut().enumerate() {
                    *out = value([x, y, z], [start[0] + x, start[1] + y, start[2] + z]);
                }
            }
        });
        Ok(all)
    }
}
