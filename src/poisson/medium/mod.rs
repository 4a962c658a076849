//! What each cell is made of: its conductivity, and whether it is free, solid or held at a value.

mod conductivity;
mod labels;
mod samples;

pub(super) use self::conductivity::Conductivity;
use self::labels::read_labels;
pub(super) use self::samples::{Samples, each_line};
use super::Problem;
use super::boundary::Condition;
use super::cut::Cuts;
use super::mesh::Mesh;
use super::problem::Role;
use super::scene::Scene;
use crate::Result;
use crate::grid::Place;
use crate::kernel::Buffer;

/// A cell's label is one of these, or the number of its region counted from 1.
pub(super) const FREE: u16 = 0;
pub(super) const SOLID: u16 = u16::MAX;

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

impl Cells {
    pub fn read(mesh: &Mesh, problem: &Problem, regions: &[Option<Condition>]) -> Result<Self> {
        let (k, scene) = (Conductivity::read(mesh, problem)?, Scene::new(mesh, problem));
        let [held, absorption] = [(); 2].map(|()| Samples::Uniform(vec![0.0; mesh.nx()]));
        let (mut labels, coverage) =
            read_labels(mesh, problem, k.has_zeros.then_some(&k), |_| true)?;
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
        cells.check_regions(mesh, &coverage)?;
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
