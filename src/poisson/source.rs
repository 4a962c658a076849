//! Integrals of fields over the cells, and the right-hand side.

use super::assembly::{Assembly, Model};
use super::boundary::Forcing;
use super::medium::{Cells, FREE};
use super::mesh::{Cell, Mesh};
use super::reader::Reader;
use super::scene::find_cut;
use super::{Field, cut::CutGeometry};
use crate::Result;
use crate::error::refuse;
use crate::grid::{Place, Quadrature, Surface};
use crate::kernel::blocks::{Ragged, Wide};
use crate::kernel::vector::update_tile;
use crate::kernel::{sum, sum_of_magnitudes};

impl Cells {
    /// Writes the integral of `field` over what conducts in each cell of a line. That is some of an
    /// electrode's cut cells too. A value below `least` is refused.
    pub fn integrate(
        &self,
        mesh: &Mesh,
        field: &Reader,
        place: Place,
        least: f64,
        out: &mut [f64],
    ) -> Result<()> {
        field.line(place, out);
        if field.constant() == Some(0.0) {
            return Ok(());
        }
        let (cuts, mut jumps) = (self.cuts.of_line(place), Vec::new());
        if least == 0.0 {
            field.check([0, place.y, place.z], out, least)?;
        }
        if self.labels.values().is_some() {
            let labels = self.labels.line(mesh, place);
            update_tile(out, labels, |f, label| if label == FREE { f } else { 0.0 });
        }
        let section = mesh.section([0, place.y, place.z], 0);
        update_tile(out, &mesh.rulers[0].measures, move |f, measure| f * (measure * section));
        for cut in cuts {
            let content = self.cuts.content(mesh, cut)?;
            let value = field.at(cut.cell, content.at);
            // An array need not have values in a region.
            let is_void = content.volume == 0.0 || cut.label != FREE && !value.is_finite();
            out[cut.cell[0]] = if is_void { 0.0 } else { value * content.volume };
        }
        if let Some(shape) = &field.shape {
            let surfaces: Vec<_> = Surface::all_of(shape, 0).collect();
            find_cut(mesh, (place, 0..mesh.nx()), &surfaces, &mut jumps);
        }
        for (x, surfaces) in jumps {
            out[x] = self.integrate_jumps(mesh, field, [x, place.y, place.z], surfaces)?;
        }
        field.check([0, place.y, place.z], out, least)
    }

    fn integrate_jumps<'a>(
        &'a self,
        mesh: &'a Mesh,
        field: &Reader,
        cell: Cell,
        mut surfaces: Vec<Surface<'a>>,
    ) -> Result<f64> {
        let geometry = self.cuts.get(cell).map(|cut| CutGeometry::of(mesh, &self.cuts.scene, cut));
        if geometry.is_none() && self.labels.at(mesh, cell) != FREE {
            return Ok(0.0);
        }
        surfaces.extend(geometry.iter().flat_map(|geometry| &geometry.surfaces));
        let (quadrature, mut total) = (Quadrature::new(mesh.block(cell), surfaces), 0.0);
        let summed = quadrature.points(|at, weight| {
            if geometry.as_ref().is_none_or(|geometry| geometry.matter(at).label == FREE) {
                total += weight * mesh.circumference(at) * field.at(cell, at);
            }
        });
        match summed {
            Ok(()) if !quadrature.is_rough => Ok(total),
            _ => Err(mesh.too_fine(&field.name, cell)),
        }
    }

    /// Shares each point source among the free cells round it, by linear weights. Returns this
    /// process's rows, in order, with their amounts.
    pub fn place_points(
        &self,
        mesh: &Mesh,
        points: &[(Vec<f64>, f64)],
    ) -> Result<Vec<(usize, f64)>> {
        let mut rows = Vec::new();
        for (point, strength) in points {
            let (home, at) = mesh.locate(point)?;
            let [is_inside, is_cut] = mesh.at_owner(home, |_| {
                let cut = self.cuts.get(home);
                let matter = cut.map(|cut| self.cuts.scene.matter(&cut.background, at).label);
                [matter.unwrap_or(self.labels.at(mesh, home)) == FREE, cut.is_some()].map(f64::from)
            });
            if is_inside == 0.0 || !strength.is_finite() {
                refuse!(
                    "the point source at {point:?} must have a finite strength, and lie outside every \
                     solid and region"
                );
            }
            let mut shares = vec![(home, 1.0)];
            for &axis in mesh.axes() {
                let offset = at[axis] - mesh.centre(home)[axis];
                for old in 0..shares.len() {
                    let (cell, share) = shares[old];
                    let Some(next) = mesh.step(cell, axis, if offset < 0.0 { -1 } else { 1 })
                    else {
                        continue;
                    };
                    let pair = if offset < 0.0 { [next, cell] } else { [cell, next] };
                    let [link] = mesh.at_owner(cell, |_| [self.link(mesh, pair, axis)]);
                    let part =
                        2.0 * offset.abs() / (mesh.width(cell, axis) + mesh.width(next, axis));
                    // In an electrode's cut cell, the only free centres are the neighbours'.
                    let is_held = is_cut > 0.0
                        && mesh.at_owner(cell, |_| [self.labels.at(mesh, cell).into()])[0] != 0.0;
                    let is_free =
                        mesh.at_owner(next, |_| [self.labels.at(mesh, next).into()])[0] == 0.0;
                    if link > 0.0 || is_held && is_free {
                        let part = if is_held { 1.0 } else { part };
                        shares[old].1 = share * (1.0 - part);
                        shares.push((next, share * part));
                    }
                }
            }
            for (cell, share) in shares.into_iter().filter(|share| share.1 > 0.0) {
                if mesh.at_owner(cell, |_| [self.labels.at(mesh, cell).into()])[0] != 0.0 {
                    refuse!(
                        "the point source at {point:?} is nearer to a region than the grid can tell; use cells half as wide"
                    );
                }
                rows.extend(mesh.row(cell).map(|row| (row, share * strength)));
            }
        }
        rows.sort_by_key(|row| row.0);
        Ok(rows)
    }
}

impl Assembly {
    /// Writes the right-hand side and the loads for a new source.
    pub(super) fn write_rhs(&mut self, source: &Field) -> Result<()> {
        let Self { model, rhs, loads, forcing, .. } = self;
        let Model { mesh, cells, boundary, points, bypasses, .. } = &**model;
        let source = mesh.comm().agree(mesh.reader("the source", source, None))?;
        let mut bypassed = std::mem::take(&mut forcing.bypassed);
        let write_line = |line: usize, rhs: &mut [f64], loads: &mut [f64], amounts: &mut [f64]| {
            let (place, rows) = (mesh.slab.place(line), mesh.rows(line));
            cells.integrate(mesh, &source, place, f64::MIN, rhs)?;
            mesh.clear_beyond_box(place, rhs);
            for (bypass, amount) in bypasses.of_line(line).iter().zip(&mut *amounts) {
                *amount = bypass.amount(mesh, cells, place, rhs[bypass.x]);
            }
            let own = &points[points.partition_point(|point| point.0 < rows.start)..];
            for (row, amount) in own.iter().take_while(|point| point.0 < rows.end) {
                rhs[row - rows.start] += amount;
            }
            let totals = [sum(rhs), sum_of_magnitudes(rhs)];
            for (bypass, amount) in bypasses.of_line(line).iter().zip(amounts) {
                rhs[bypass.x] -= bypass.share * *amount;
            }
            if cells.held.values().is_some() {
                update_tile(rhs, cells.held.line(mesh, place), |f, held| f + held);
            }
            boundary
                .of_line(line)
                .iter()
                .zip(loads)
                .for_each(|(face, load)| *load = rhs[face.x as usize]);
            model.add_given(forcing, line, rhs);
            Ok(totals)
        };
        fn add(a: Result<[f64; 2]>, b: Result<[f64; 2]>) -> Result<[f64; 2]> {
            let (a, b) = (a?, b?);
            Ok([a[0] + b[0], a[1] + b[1]])
        }
        let by_line = (Ragged(loads, &boundary.starts), Ragged(&mut bypassed, &bypasses.starts));
        let total = mesh.lines().reduce(
            (Wide(rhs, mesh.nx()), by_line),
            |lines, (Wide(rhs, nx), (Ragged(loads, faces), Ragged(amounts, starts)))| {
                let write = |(at, (line, rhs)): (usize, (usize, &mut [f64]))| {
                    let loads = &mut loads[(faces[at] - faces[0]) as usize..];
                    write_line(line, rhs, loads, &mut amounts[(starts[at] - starts[0]) as usize..])
                };
                lines.zip(rhs.chunks_mut(nx)).enumerate().map(write).fold(Ok([0.0; 2]), add)
            },
            add,
        );
        forcing.bypassed = bypassed;
        [forcing.source, forcing.source_size] = mesh.comm().sums(mesh.comm().agree(total)?);
        Ok(())
    }

    /// Writes the right-hand side of the cells with boundary faces, after what is given has changed.
    pub(super) fn refresh_boundary(&mut self) {
        let Self { model, rhs, loads, forcing, .. } = self;
        for (line, rhs) in rhs.chunks_mut(model.mesh.nx()).enumerate() {
            let faces = model.boundary.of_line(line).iter().zip(&loads[model.boundary.span(line)]);
            faces.for_each(|(face, &load)| rhs[face.x as usize] = load);
            model.add_given(forcing, line, rhs);
        }
    }
}

impl Model {
    fn add_given(&self, forcing: &Forcing, line: usize, rhs: &mut [f64]) {
        for (face, given) in self.boundary.with_given(forcing, line) {
            rhs[face.x as usize] += face.flow(given, 0.0, 0.0);
        }
    }
}
