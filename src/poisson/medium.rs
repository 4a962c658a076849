//! What each cell is made of: its conductivity, and whether it is free, solid or held at a value.

use std::ops::Range;

use bytemuck::Pod;

use super::cuts::Cuts;
use super::finder::Condition;
use super::mesh::{Cell, Mesh};
use super::problem::Role;
use super::scene::Scene;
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

/// What the cells are made of.
pub(super) struct Cells {
    pub labels: Samples<u16>,
    /// The value at the centre of each cell of a region.
    pub held: Samples<f64>,
    /// The integral of the shift over each cell.
    pub absorption: Samples<f64>,
    pub k: Conductivity,
    pub cuts: Cuts,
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
            let middle = mesh.lattice().size.map(|size| size / 2);
            let unit = mesh.area(middle, axis, true) / mesh.width(middle, axis);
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

    /// `k` along each axis, with 0 for an axis that the grid does not have.
    pub fn at(&self, mesh: &Mesh, cell: Cell) -> [f64; 3] {
        let along = |axis| mesh.axes().contains(&axis).then(|| self.along(axis).at(mesh, cell));
        [0, 1, 2].map(|axis| along(axis).unwrap_or(0.0))
    }

    pub fn along(&self, axis: usize) -> &Samples<f64> {
        &self.distinct[self.along[axis]]
    }

    pub fn lines_match(&self, mesh: &Mesh, places: [Place; 2]) -> bool {
        self.distinct.iter().all(|samples| samples.lines_match(mesh, places))
    }
}

impl Cells {
    pub fn read(mesh: &Mesh, problem: &Problem, regions: &[Option<Condition>]) -> Result<Self> {
        let (k, scene) = (Conductivity::read(mesh, problem)?, Scene::new(mesh, problem));
        let [held, absorption] = [(); 2].map(|()| Samples::Uniform(vec![0.0; mesh.nx()]));
        let (mut labels, reach) = read_labels(mesh, problem, k.has_zeros.then_some(&k), |_| true)?;
        let is_sampled = |label| !scene.is_resolved(label);
        let has_shapes = !scene.surfaces().is_empty();
        let (sampled, _) =
            read_labels(mesh, problem, None, |label| has_shapes && is_sampled(label))?;
        let cuts = mesh.comm().agree(Cuts::find(mesh, scene, &k, [&sampled, &labels]))?;
        if mesh.comm().any(cuts.all().any(|cut| cut.label != labels.at(mesh, cut.cell))) {
            labels.edit(mesh, |all| {
                let own = cuts.all().filter_map(|cut| Some((mesh.row(cut.cell)?, cut.label)));
                own.for_each(|(row, label)| all[row] = label);
            });
        }
        let mut cells = Self { labels, held, absorption, k, cuts };
        cells.check_regions(mesh, &reach)?;
        if !regions.is_empty() {
            let mut all = Buffer::zeros(mesh.slab.len());
            let write = |place, held: &mut [f64]| cells.hold_line(mesh, place, regions, held);
            mesh.comm().agree(each_line(mesh, &mut all, write))?;
            cells.held = Samples::varying(mesh, all);
        }
        let shift = mesh.comm().agree(mesh.reader("the shift", &problem.shift, None))?;
        let is_plain = mesh.is_even()
            && cells.labels.values().is_none()
            && !mesh.comm().any(!cells.cuts.is_empty());
        cells.absorption = match shift.constant() {
            Some(value) if value == 0.0 || is_plain => {
                shift.check([0; 3], &[value], 0.0)?;
                Samples::Uniform(vec![value * mesh.volume([0; 3]); mesh.nx()])
            }
            _ => {
                let mut all = Buffer::zeros(mesh.slab.len());
                let write =
                    |place, line: &mut [f64]| cells.integrate(mesh, &shift, place, 0.0, line);
                mesh.comm().agree(each_line(mesh, &mut all, write))?;
                Samples::varying(mesh, all)
            }
        };
        Ok(cells)
    }

    /// Whether a cell with this label has no value.
    #[inline]
    pub fn is_solid(&self, label: u16) -> bool {
        label == SOLID || self.cuts.scene.role(label) == Some(Role::Surface)
    }

    /// Whether any cell absorbs.
    pub fn has_shift(&self) -> bool {
        !matches!(&self.absorption, Samples::Uniform(line) if line[0] == 0.0)
    }

    /// Refuses a region that fills the box, or that lies nowhere in it.
    fn check_regions(&self, mesh: &Mesh, reach: &[Reach]) -> Result<()> {
        for ((label, (name, role)), reach) in (1..).zip(&self.cuts.scene.roles).zip(reach) {
            let is_met = || mesh.comm().any(self.cuts.all().any(|cut| cut.meets(label)));
            if *role != Role::Pin && reach.has_all && !is_met() {
                refuse!(
                    "the region of {name} covers every cell; a region is wherever its field is not zero, so turn a level set into \
                     a comparison, such as `x^2+y^2<0.25`"
                );
            }
            if !reach.has_any && !is_met() {
                refuse!(
                    "the region of {name} holds no cell's centre; check it against the domain, or use a finer grid"
                );
            }
        }
        Ok(())
    }

    /// A region's value need only be finite inside it, so that a picture's holes may be NaN.
    fn hold_line(
        &self,
        mesh: &Mesh,
        place: Place,
        regions: &[Option<Condition>],
        held: &mut [f64],
    ) -> Result<()> {
        let labels = self.labels.line(mesh, place);
        let (mut line, mut loaded, mut start) = (Vec::new(), FREE, 0);
        for run in labels.chunk_by(|a, b| a == b) {
            let cells = start..start + run.len();
            start = cells.end;
            let region = self.cuts.scene.is_held(run[0]).then(|| &regions[usize::from(run[0]) - 1]);
            let Some(Some(Condition { given: value, .. })) = region else { continue };
            if std::mem::replace(&mut loaded, run[0]) != run[0] {
                line.resize(labels.len(), 0.0);
                value.line(place, &mut line);
            }
            value.check([cells.start, place.y, place.z], &line[cells.clone()], f64::MIN)?;
            held[cells.clone()].copy_from_slice(&line[cells]);
        }
        Ok(())
    }
}

/// Which centres a region holds, before later ones cover it.
struct Reach {
    has_any: bool,
    has_all: bool,
}

/// The label at each centre, from the `included` regions and from where `k` is zero.
fn read_labels(
    mesh: &Mesh,
    problem: &Problem,
    k: Option<&Conductivity>,
    included: impl Fn(u16) -> bool,
) -> Result<(Samples<u16>, Vec<Reach>)> {
    if problem.regions.len() >= SOLID.into() {
        refuse!(
            "there are {} regions, past the limit of {}; join them in one mask",
            problem.regions.len(),
            SOLID - 1
        );
    }
    let mut regions = (1..).zip(&problem.regions).filter(|region| included(region.0)).peekable();
    if regions.peek().is_none() && k.is_none() {
        return Ok((Samples::Uniform(vec![FREE; mesh.nx()]), Vec::new()));
    }
    let (mut labels, mut reach) = (Buffer::zeros(mesh.slab.len()), Vec::new());
    if let Some(k) = k {
        each_line(mesh, &mut labels, |place, labels| {
            labels.fill(SOLID);
            for k in k.distinct.iter().map(|samples| samples.line(mesh, place)) {
                labels
                    .iter_mut()
                    .zip(k)
                    .for_each(|(label, &k)| *label = if k > 0.0 { FREE } else { *label });
            }
            Ok(())
        })?;
    }
    for (label, region) in regions {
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
        let has_any = mesh.comm().any(labels.contains(&label));
        let has_all = !mesh.comm().any(labels.iter().any(|&other| other != label));
        reach.push(Reach { has_any, has_all });
    }
    Ok((Samples::varying(mesh, labels), reach))
}

/// The conductivity of a face, in which two half cells lie in series.
#[inline(always)]
pub(super) fn harmonic_mean(a: f64, b: f64) -> f64 {
    let (low, high) = if a < b { (a, b) } else { (b, a) };
    if low > 0.0 { low * (2.0 * high / (low + high)) } else { 0.0 }
}
