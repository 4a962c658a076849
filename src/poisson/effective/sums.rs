//! Means over a medium, and the dissipation in it.

use std::ops::Range;

use crate::Result;
use crate::kernel::sum;
use crate::poisson::assembly::Model;
use crate::poisson::{Field, Solution};

impl Model {
    pub(super) fn box_volume(&self) -> f64 {
        self.mesh.rulers.iter().map(|ruler| sum(&ruler.measures)).product()
    }

    /// The integral of `field` over what conducts, over the volume of the box.
    pub(super) fn mean(&self, field: &Field) -> Result<f64> {
        self.mean_where(field, |_| true)
    }

    pub(super) fn mean_where(
        &self,
        field: &Field,
        counts: impl Fn(usize) -> bool + Sync,
    ) -> Result<f64> {
        let (mesh, reader) = (&self.mesh, self.mesh.reader("k", field, None)?);
        let of_lines = |mut lines: Range<usize>, ()| {
            let mut values = vec![0.0; mesh.nx()];
            lines.try_fold(0.0, |total, line| {
                self.cells.integrate(mesh, &reader, mesh.slab.place(line), 0.0, &mut values)?;
                for (value, row) in values.iter_mut().zip(mesh.rows(line)) {
                    *value = if counts(row) { *value } else { 0.0 };
                }
                Ok(total + sum(&values))
            })
        };
        let total: Result<f64> = mesh.lines().reduce((), of_lines, |a, b| Ok(a? + b?));
        Ok(total? / self.box_volume())
    }

    /// The row of each boundary face.
    pub(super) fn boundary_rows(&self) -> impl Iterator<Item = usize> {
        (0..self.mesh.slab.lines()).flat_map(move |line| {
            let first = self.mesh.rows(line).start;
            self.boundary.of_line(line).iter().map(move |face| first + face.x as usize)
        })
    }

    /// The sum, over the links of a box that is not periodic, of the conductance times the drop in
    /// `u` times that in `v`.
    pub(super) fn energy(&self, u: &[f64], v: &[f64]) -> f64 {
        let mesh = &self.mesh;
        let of_line = |line: usize| {
            let first = mesh.rows(line).start;
            let along = |(faces, stride): (&[f64], usize)| {
                let [u, v] = [u, v].map(|all| {
                    let far = all.get(first + stride..).unwrap_or_default();
                    all[first..].iter().zip(far).map(|(near, far)| near - far)
                });
                // A solid's NaN lies behind a closed face.
                let term = |(&face, (u, v)): (&f64, (f64, f64))| {
                    if face > 0.0 { face * u * v } else { 0.0 }
                };
                faces.iter().take(mesh.nx()).zip(u.zip(v)).map(term).sum::<f64>()
            };
            let faces = self.stencil.line(mesh.slab.place(line)).upper;
            faces.into_iter().zip(mesh.lattice().strides()).map(along).sum::<f64>()
        };
        mesh.lines().sum((), |lines, ()| lines.map(of_line).sum())
    }
}

impl Solution {
    /// The sum over the faces of flow times drop. Under a unit drop this is the flow itself, but
    /// its error is the square of the field's, and nothing cancels in it at any contrast.
    pub(super) fn dissipation(&self) -> f64 {
        let (model, u) = (&self.model, &*self.values);
        let faces = model.boundary.faces.iter().zip(&self.forcing.given).zip(model.boundary_rows());
        let at_walls =
            faces.map(|((face, given), row)| face.conductance * (given - u[row]).powi(2));
        model.energy(u, u) + at_walls.sum::<f64>()
    }
}
