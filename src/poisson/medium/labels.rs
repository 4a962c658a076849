//! Which region, if any, holds each cell's centre.

use super::{Cells, Conductivity, FREE, SOLID, Samples, each_line};
use crate::Result;
use crate::error::refuse;
use crate::kernel::Buffer;
use crate::poisson::Problem;
use crate::poisson::mesh::Mesh;
use crate::poisson::problem::Role;

/// Which centres a region holds, before later ones cover it.
pub(super) struct Coverage {
    has_any: bool,
    has_all: bool,
}

/// The label at each centre, from the `included` regions and from where `k` is zero.
pub(super) fn read_labels(
    mesh: &Mesh,
    problem: &Problem,
    k: Option<&Conductivity>,
    included: impl Fn(u16) -> bool,
) -> Result<(Samples<u16>, Vec<Coverage>)> {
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
    let (mut labels, mut coverage) = (Buffer::zeros(mesh.slab.len()), Vec::new());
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
        coverage.push(Coverage { has_any, has_all });
    }
    Ok((Samples::varying(mesh, labels), coverage))
}

impl Cells {
    /// Refuses a region that fills the box, or that lies nowhere in it.
    pub(super) fn check_regions(&self, mesh: &Mesh, coverage: &[Coverage]) -> Result<()> {
        for ((label, (name, role)), coverage) in (1..).zip(&self.cuts.scene.roles).zip(coverage) {
            let is_met = || mesh.comm().any(self.cuts.all().any(|cut| cut.meets(label)));
            if *role != Role::Pin && coverage.has_all && !is_met() {
                refuse!(
                    "the region of {name} covers every cell; a region is wherever its field is not zero, so turn a level set into \
                     a comparison, such as `x^2+y^2<0.25`"
                );
            }
            if !coverage.has_any && !is_met() {
                refuse!(
                    "the region of {name} holds no cell's centre; check it against the domain, or use a finer grid"
                );
            }
        }
        Ok(())
    }
}
