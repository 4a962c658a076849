//! A field's values at the cells' centres.

use std::ops::Range;

use bytemuck::Pod;

use crate::Result;
use crate::grid::{Ghosts, Place};
use crate::kernel::Buffer;
use crate::kernel::blocks::Wide;
use crate::kernel::vector::{Extremes, tiles};
use crate::poisson::Field;
use crate::poisson::mesh::{Cell, Mesh};

/// A value for each cell of this process and of the layers next to it.
pub(in crate::poisson) enum Samples<T> {
    /// One line, which stands for all.
    Uniform(Vec<T>),
    Varying(Buffer<T>, Ghosts<T>),
}

impl<T: Pod> Samples<T> {
    pub(super) fn varying(mesh: &Mesh, values: Buffer<T>) -> Self {
        let ghosts = mesh.slab.layers(&values, 1).into_ghosts();
        Self::Varying(values, ghosts)
    }

    pub fn edit(&mut self, mesh: &Mesh, edit: impl FnOnce(&mut [T])) {
        let mut values = match std::mem::replace(self, Self::Uniform(Vec::new())) {
            Self::Uniform(line) => line.repeat(mesh.slab.lines()).into(),
            Self::Varying(values, _) => values,
        };
        edit(&mut values);
        *self = Self::varying(mesh, values);
    }

    #[inline]
    pub fn line(&self, mesh: &Mesh, place: Place) -> &[T] {
        match self {
            Self::Uniform(line) => line,
            Self::Varying(values, _) if mesh.slab.owned.contains(&place.z) => {
                &values[mesh.rows(mesh.slab.line(place))]
            }
            Self::Varying(_, ghosts) => &ghosts.get(place.z)[mesh.rows(place.y)],
        }
    }

    #[inline]
    pub fn at(&self, mesh: &Mesh, [x, y, z]: Cell) -> T {
        self.line(mesh, Place { y, z })[x]
    }

    /// All of this process's values, unless they are uniform.
    pub fn values(&self) -> Option<&[T]> {
        if let Self::Varying(values, _) = self { Some(values) } else { None }
    }

    pub fn lines_match(&self, mesh: &Mesh, places: [Place; 2]) -> bool {
        let bytes = |at: usize| bytemuck::cast_slice::<T, u8>(self.line(mesh, places[at]));
        self.values().is_none() || bytes(0) == bytes(1)
    }
}

impl Samples<f64> {
    /// Reads a field that must not be negative.
    pub(super) fn read(mesh: &Mesh, name: &str, field: &Field) -> Result<Self> {
        let reader = mesh.comm().agree(mesh.reader(name, field, None))?;
        if let Some(value) = reader.constant() {
            return reader
                .check([0; 3], &[value], 0.0)
                .map(|()| Self::Uniform(vec![value; mesh.nx()]));
        }
        let mut values = Buffer::zeros(mesh.slab.len());
        mesh.comm().agree(each_line(mesh, &mut values, |place, line| {
            reader.line(place, line);
            reader.check([0, place.y, place.z], line, 0.0)
        }))?;
        Ok(Self::varying(mesh, values))
    }

    /// The range of the values that are not zero, and whether any are.
    pub(super) fn range(&self, mesh: &Mesh) -> (Extremes, bool) {
        let values = self.values().unwrap_or_else(|| &self.line(mesh, Place { y: 0, z: 0 })[..1]);
        let all = mesh.comm().extremes(Extremes::of(values));
        if all.min > 0.0 {
            return (all, false);
        }
        let positive = |rows: Range<usize>, ()| Extremes::of_positive(&values[rows]);
        (mesh.comm().extremes(tiles(values.len()).reduce((), positive, Extremes::merge)), true)
    }
}

/// Calls `write` on each line of `values`, in parallel, and returns the first error.
pub(in crate::poisson) fn each_line<T: Send>(
    mesh: &Mesh,
    values: &mut [T],
    write: impl Fn(Place, &mut [T]) -> Result<()> + Sync,
) -> Result<()> {
    mesh.lines().try_each(Wide(values, mesh.nx()), |lines, Wide(values, nx)| {
        lines
            .zip(values.chunks_mut(nx))
            .try_for_each(|(line, values)| write(mesh.slab.place(line), values))
    })
}
