//! The resistance from a cut cell's centre to one of its faces.

use super::interfaces::Interfaces;
use super::{Contact, Curvature, CutCell, CutGeometry, Fault, Gap, Half};
use crate::grid::{Block, Interval, Piece, TooFine, Xyz, moved};
use crate::poisson::medium::{FREE, SOLID};
use crate::poisson::scene::Matter;

/// An electrode is taken to be at least this part of a half cell from a free centre.
const NEAREST: f64 = 1e-5;

/// A cross-section of a cell.
struct Section {
    /// The shares that conduct, that the node reaches, and that electrodes take.
    open: f64,
    reached: f64,
    held: f64,
    cover: u16,
    /// The mean of `k` over what the node reaches.
    k: f64,
    /// The greatest `k`, and its place.
    peak: (f64, Xyz),
}

impl CutGeometry<'_> {
    fn section(&self, block: Block, axis: usize, node: Option<Xyz>) -> Result<Section, TooFine> {
        let [mut all, mut open, mut reached, mut held, mut total] = [0.0; 5];
        let (mut peak, mut cover) = ((0.0, [0.0; 3]), (0.0, SOLID));
        self.sample(block, |at, weight, matter| {
            all += weight;
            if matter.label != FREE {
                held += if self.scene.is_held(matter.label) { weight } else { 0.0 };
                cover = if weight > cover.0 { (weight, matter.label) } else { cover };
                return;
            }
            open += weight;
            if node.is_none_or(|node| self.are_joined(node, at)) {
                (reached, total) = (reached + weight, total + weight * matter.k[axis]);
                peak = if matter.k[axis] > peak.0 { (matter.k[axis], at) } else { peak };
            }
        })?;
        let k = if reached > 0.0 { total / reached } else { 0.0 };
        Ok(Section {
            open: open / all,
            reached: reached / all,
            held: held / all,
            cover: cover.1,
            k,
            peak,
        })
    }

    /// There are no `interfaces` if only electrodes cut the cell.
    pub(super) fn half(
        &self,
        cut: &mut CutCell,
        (axis, is_upper): (usize, bool),
        pieces: &[(Piece, Matter)],
        interfaces: Option<&Interfaces>,
    ) -> Result<Half, Fault> {
        let (mesh, centre) = (self.mesh, self.mesh.centre(self.cell));
        let (area, length) =
            (mesh.area(self.cell, axis, is_upper), mesh.width(self.cell, axis) / 2.0);
        let line = self.link(axis, is_upper);
        let (mut half, mut in_series, mut in_parallel) =
            (Half { open: area, ..Half::CLOSED }, 1.0, 0.0);
        if let Some(interfaces) = interfaces {
            let face = self.face(axis, is_upper);
            let mut section = self.section(face, axis, cut.node)?;
            half.cover = section.cover;
            if !cut.has_insulator && section.held > 0.0 {
                let middle =
                    self.section(moved(face, axis, Interval::point(centre[axis])), axis, None)?;
                section = if middle.open > section.open { middle } else { section };
            }
            let conducting = || pieces.iter().filter(|piece| piece.1.label == FREE);
            let dip =
                conducting().map(|(piece, matter)| (matter.k[axis], line.at(piece.span.middle())));
            let dip = dip.min_by(|a, b| a.0.total_cmp(&b.0));
            if section.k > 0.0 {
                in_series =
                    dip.map_or(Ok(0.0), |dip| interfaces.share_in_series(axis, dip, section.peak))?;
                in_parallel = (1.0 - in_series) / section.k;
            }
            if cut.has_insulator {
                half.open = area * section.open;
                if section.reached > 0.0 && section.k > 0.0 {
                    let span: f64 = conducting().map(|(piece, _)| piece.span.width()).sum();
                    let sum = conducting().map(|(piece, one)| piece.span.width() / one.k[axis]);
                    let series =
                        if in_series > 0.0 { in_series * sum.sum::<f64>() / span } else { 0.0 };
                    half.resistance = length * (series + in_parallel) / (area * section.reached);
                }
                return Ok(half);
            }
        }
        // Walks out from the centre, adding up the resistance since the last electrode.
        let contact = |label, piece: Option<usize>, resistance| {
            let end = piece.map(|piece| pieces[piece].0);
            let at = end.map_or(centre, |end| line.at(end.span.high));
            let (mut cosine, mut curvature) = (1.0, None);
            if let Some(surface) = end.and_then(|end| end.surface) {
                let (normal, bends) = self.normal(surface, at);
                cosine = normal[axis].abs() as f32;
                let bends = bends.filter(|_| self.scene.is_conductor(label));
                curvature = bends.map(|bends| self.curvature(axis, at, normal, bends));
            }
            Contact { label, cosine, curvature, position: at[axis], resistance }
        };
        let (mut resistance, mut last) = (0.0, (cut.label != FREE).then_some((cut.label, None)));
        for (number, (piece, matter)) in pieces.iter().enumerate() {
            if !self.scene.is_held(matter.label) {
                let series = if in_series > 0.0 { in_series / matter.k[axis] } else { 0.0 };
                resistance += piece.span.width() * length * (series + in_parallel) / area;
                continue;
            }
            let met = |resistance| contact(matter.label, number.checked_sub(1), resistance);
            match last {
                None => {
                    let k = if number > 0 { pieces[0].1.k[axis] } else { matter.k[axis] };
                    let mut first = met(resistance.max(NEAREST * length / (k * area)));
                    // A surface through the centre has no piece before it to give its normal.
                    first.cosine *= f32::from(number > 0);
                    half.outward = Some(first);
                }
                Some((label, piece)) if label != matter.label => {
                    let ends = [contact(label, piece, 0.0), met(resistance)];
                    cut.gaps.push(Gap { axis, area, ends });
                }
                Some(_) => {}
            }
            (resistance, last) = (0.0, Some((matter.label, Some(number))));
        }
        match last {
            Some((label, piece)) => half.inward = Some(contact(label, piece, resistance)),
            None => half.resistance = resistance,
        }
        Ok(half)
    }

    /// Near a conductor, a unit gradient gives `u = d + c d^2 / 2` in the distance `d`, whose second
    /// derivatives are the `bends`. The equation gives `c`, with one term from those and one from
    /// the source.
    fn curvature(&self, axis: usize, at: Xyz, normal: Xyz, bends: Xyz) -> Curvature {
        let k = self.scene.conductivity(&self.background, at);
        let round = if self.mesh.rulers[0].is_radius { k[0] * normal[0] / at[0] } else { 0.0 };
        let weighed = |of: Xyz| (0..3).map(|axis| k[axis] * of[axis]).sum::<f64>();
        let (square, normal_k) = (normal[axis].powi(2), weighed(normal.map(|part| part * part)));
        let c = -(weighed(bends) + round) / normal_k;
        let slope = (bends[axis] + c * square) * normal[axis].signum();
        let [spreading, bending] =
            [slope * self.mesh.width(self.cell, axis), k[axis] * square / normal_k]
                .map(|own| if own.is_finite() { own as f32 } else { 0.0 });
        Curvature { spreading, bending }
    }
}
