//! What each cell is made of: its conductivity, and whether it is free, solid or held at a value.

use std::ops::Range;

use bytemuck::Pod;

use super::mesh::{Mesh, Reader};
use super::{Field, Problem};
use crate::Result;
use crate::error::refuse;
use crate::grid::{Ghosts, Place};
use crate::kernel::Buffer;
use crate::kernel::blocks::Wide;
use crate::kernel::vector::{Extremes, tiles};

/// A cell's label is one of these, or the number of its region counted from 1.
pub(super) const FREE: u16 = 0;
pub(super) const SOLID: u16 = u16::MAX;
/// Past this ratio, the weakest links are lost in the rounding of the strongest.
const GREATEST_CONTRAST: f64 = 1e14;

/// A value for each cell of this process and of the layers next to it.
pub(super) enum Samples<T> {
    /// One line, which stands for all.
    Uniform(Vec<T>),
    Varying(Buffer<T>, Ghosts<T>),
}

impl<T: Pod> Samples<T> {
    fn varying(mesh: &Mesh, values: Buffer<T>) -> Self {
        let ghosts = mesh.slab.layers(&values, 1).into_ghosts();
        Self::Varying(values, ghosts)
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

    /// All of this process's values, unless they are uniform.
    pub fn values(&self) -> Option<&[T]> {
        if let Self::Varying(values, _) = self { Some(values) } else { None }
    }

    pub fn lines_match(&self, mesh: &Mesh, places: [Place; 2]) -> bool {
        let [a, b] = places.map(|place| bytemuck::cast_slice::<T, u8>(self.line(mesh, place)));
        self.values().is_none() || a == b
    }
}

impl Samples<f64> {
    /// Reads a field that must not be negative.
    fn read(mesh: &Mesh, name: &str, field: &Field) -> Result<Self> {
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
    fn range(&self, mesh: &Mesh) -> (Extremes, bool) {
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
pub(super) fn each_line<T: Send>(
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

/// What a solution needs to know of the cells.
pub(super) struct Cells {
    pub labels: Samples<u16>,
    /// The value at the centre of each cell of a region.
    pub held: Samples<f64>,
    pub shift: Samples<f64>,
}

pub(super) struct Conductivity {
    distinct: Vec<Samples<f64>>,
    along: [usize; 3],
    has_zeros: bool,
}

impl Conductivity {
    pub fn read(mesh: &Mesh, problem: &Problem) -> Result<Self> {
        let (mut distinct, mut along, mut shared, mut has_zeros) = (Vec::new(), [0; 3], None, true);
        for &axis in mesh.axes() {
            let own = problem.conductivity_along[mesh.grid_axis(axis)].as_ref();
            along[axis] =
                if own.is_some() { distinct.len() } else { *shared.get_or_insert(distinct.len()) };
            if along[axis] < distinct.len() {
                continue;
            }
            let name = if own.is_some() { ["kx", "ky", "kz"][mesh.grid_axis(axis)] } else { "k" };
            let samples = Samples::read(mesh, name, own.unwrap_or(&problem.conductivity))?;
            let (Extremes { min, max }, any_zero) = samples.range(mesh);
            if max > GREATEST_CONTRAST * min {
                refuse!(
                    "{name} runs from {min:e} to {max:e}, a contrast past the limit of {GREATEST_CONTRAST:e}; use 0 for an \
                     insulator, and a fixed region or a smaller value for a perfect conductor"
                );
            }
            let unit = mesh.unit_conductance(axis);
            if min * unit < 1e-280 || max * unit > 1e280 {
                refuse!(
                    "{name} runs from {min:e} to {max:e}, which f64 cannot compute with on these cells; change the units"
                );
            }
            has_zeros &= any_zero;
            distinct.push(samples);
        }
        Ok(Self { distinct, along, has_zeros })
    }

    pub fn along(&self, axis: usize) -> &Samples<f64> {
        &self.distinct[self.along[axis]]
    }

    pub fn lines_match(&self, mesh: &Mesh, places: [Place; 2]) -> bool {
        self.distinct.iter().all(|samples| samples.lines_match(mesh, places))
    }
}

impl Cells {
    /// `values` are the regions' values.
    pub fn read(
        mesh: &Mesh,
        problem: &Problem,
        conductivity: &Conductivity,
        values: &[Reader],
    ) -> Result<Self> {
        let shift = Samples::read(mesh, "the shift", &problem.shift)?;
        let mut held = Samples::Uniform(vec![0.0; mesh.nx()]);
        if problem.regions.is_empty() && !conductivity.has_zeros {
            return Ok(Self { labels: Samples::Uniform(vec![FREE; mesh.nx()]), held, shift });
        }
        if problem.regions.len() >= SOLID.into() {
            refuse!(
                "there are {} regions, past the limit of {}; join them in one mask",
                problem.regions.len(),
                SOLID - 1
            );
        }
        let mut labels = Buffer::zeros(mesh.slab.len());
        if conductivity.has_zeros {
            each_line(mesh, &mut labels, |place, labels| {
                labels.fill(SOLID);
                for k in conductivity.distinct.iter().map(|samples| samples.line(mesh, place)) {
                    labels
                        .iter_mut()
                        .zip(k)
                        .for_each(|(label, &k)| *label = if k > 0.0 { FREE } else { *label });
                }
                Ok(())
            })?;
        }
        for (label, region) in (1..).zip(&problem.regions) {
            let name = format!("the region of {}", region.name);
            let cells = mesh.comm().agree(mesh.reader(&name, &region.cells, None))?;
            mesh.comm().agree(each_line(mesh, &mut labels, |place, labels| {
                let mut inside = vec![0.0; labels.len()];
                cells.line(place, &mut inside);
                labels
                    .iter_mut()
                    .zip(&inside)
                    .for_each(|(old, &inside)| *old = if inside != 0.0 { label } else { *old });
                cells.check([0, place.y, place.z], &inside, f64::MIN)
            }))?;
            if !region.is_pin && !mesh.comm().any(labels.iter().any(|&other| other != label)) {
                refuse!(
                    "{name} covers every cell; a region is wherever its field is not zero, so turn a level set into \
                     a comparison, such as `x^2+y^2<0.25`"
                );
            }
            if !mesh.comm().any(labels.contains(&label)) {
                refuse!(
                    "{name} holds no cell's centre; check it against the domain, or use a finer grid"
                );
            }
        }
        let labels = Samples::varying(mesh, labels);
        if !values.is_empty() {
            let mut all = Buffer::zeros(mesh.slab.len());
            let write =
                |place, held: &mut [f64]| hold_line(place, labels.line(mesh, place), values, held);
            mesh.comm().agree(each_line(mesh, &mut all, write))?;
            held = Samples::varying(mesh, all);
        }
        Ok(Self { labels, held, shift })
    }
}

/// A region's value need only be finite inside it, so that a picture's holes may be NaN.
fn hold_line(place: Place, labels: &[u16], values: &[Reader], held: &mut [f64]) -> Result<()> {
    let (mut line, mut loaded, mut start) = (Vec::new(), FREE, 0);
    for run in labels.chunk_by(|a, b| a == b) {
        let cells = start..start + run.len();
        start = cells.end;
        let Some(value) = usize::from(run[0]).checked_sub(1).and_then(|region| values.get(region))
        else {
            continue;
        };
        if std::mem::replace(&mut loaded, run[0]) != run[0] {
            line.resize(labels.len(), 0.0);
            value.line(place, &mut line);
        }
        value.check([cells.start, place.y, place.z], &line[cells.clone()], f64::MIN)?;
        held[cells.clone()].copy_from_slice(&line[cells]);
    }
    Ok(())
}

/// The conductivity of a face, in which two half cells lie in series.
#[inline(always)]
pub(super) fn harmonic_mean(a: f64, b: f64) -> f64 {
    let (low, high) = if a < b { (a, b) } else { (b, a) };
    if low > 0.0 { low * (2.0 * high / (low + high)) } else { 0.0 }
}
