//! A cell with the surfaces that pass through it: what lies in it, on its faces and on its links.

use super::CutCell;
use crate::grid::{
    Block, Interpolant, Interval, Patch, Piece, Quadrature, Segment, Surface, TooFine, Xyz, moved,
    within,
};
use crate::poisson::medium::FREE;
use crate::poisson::mesh::{Cell, Mesh};
use crate::poisson::scene::{Matter, Scene};

pub(in crate::poisson) struct CutGeometry<'a> {
    pub mesh: &'a Mesh,
    pub scene: &'a Scene,
    pub cell: Cell,
    pub block: Block,
    pub background: Matter,
    pub surfaces: Vec<Surface<'a>>,
    /// Whether the surfaces are known to miss it after all.
    pub is_uniform: bool,
    /// Most cut cells have one smooth surface. This is that, with what lies on its two sides.
    smooth: Option<(Interpolant, [Matter; 2])>,
}

impl<'a> CutGeometry<'a> {
    /// The bounds of `surfaces` must hold in the cell.
    pub fn new(
        mesh: &'a Mesh,
        scene: &'a Scene,
        (cell, background): (Cell, Matter),
        surfaces: Vec<Surface<'a>>,
    ) -> Self {
        let (block, mut is_uniform, mut smooth) = (mesh.block(cell), false, None);
        if let [only] = &surfaces[..]
            && let Some(interpolant) = Interpolant::new(only, &block)
        {
            match interpolant.sides.map(|side| Some(scene.matter(&background, side?))) {
                [Some(first), Some(second)] => smooth = Some((interpolant, [first, second])),
                _ => is_uniform = only.is_monotone(),
            }
        }
        Self { mesh, scene, cell, block, background, surfaces, is_uniform, smooth }
    }

    pub fn of(mesh: &'a Mesh, scene: &'a Scene, cut: &CutCell) -> Self {
        let surfaces = within(&scene.surfaces(), &mesh.block(cut.cell));
        Self::new(mesh, scene, (cut.cell, cut.background), surfaces)
    }

    pub fn matter(&self, at: Xyz) -> Matter {
        self.scene.matter(&self.background, at)
    }

    /// Whether one surface parts it in two.
    pub fn is_half_space(&self) -> bool {
        self.smooth.is_some() || matches!(&self.surfaces[..], [only] if only.is_flat(&self.block))
    }

    /// The label of the conductor whose smooth surface is the only one here, if there is one.
    pub fn conductor(&self) -> Option<u16> {
        let (_, sides) = self.smooth.as_ref()?;
        let label = sides[1 - sides.iter().position(|side| side.label == FREE)?].label;
        (self.scene.is_held(label) && self.scene.is_conductor(label)).then_some(label)
    }

    /// If there is one smooth surface, the side with this `k` along `axis`, and a point in it.
    pub fn side_with(&self, axis: usize, k: f64) -> Option<(usize, Xyz)> {
        let (interpolant, sides) = self.smooth.as_ref()?;
        let side = sides.iter().position(|side| side.k[axis] == k)?;
        Some((side, interpolant.sides[side]?))
    }

    /// One face, just inside the cell.
    pub fn face(&self, axis: usize, is_upper: bool) -> Block {
        let side = self.block[axis];
        moved(self.block, axis, Interval::point(if is_upper { side.high } else { side.low }))
    }

    /// The line from the centre to that face.
    pub fn link(&self, axis: usize, is_upper: bool) -> Segment {
        let centre = self.mesh.centre(self.cell);
        Segment(centre, moved(centre, axis, self.face(axis, is_upper)[axis].low))
    }

    /// Visits points of the cell or of a section of it, with their weights and what is there.
    pub fn sample(
        &self,
        block: Block,
        mut visit: impl FnMut(Xyz, f64, Matter),
    ) -> Result<(), TooFine> {
        let mut visit =
            |at, weight: f64, matter| visit(at, weight * self.mesh.circumference(at), matter);
        let Some((interpolant, sides)) = &self.smooth else {
            return Quadrature::new(block, self.surfaces.clone())
                .points(|at, weight| visit(at, weight, self.matter(at)));
        };
        interpolant.points(&block, |at, weight, side| visit(at, weight, sides[side]));
        Ok(())
    }

    /// Visits the surfaces, with what lies on each side and a point of that.
    pub fn patches(
        &self,
        mut visit: impl FnMut(Patch, [Matter; 2], [Xyz; 2]),
    ) -> Result<(), TooFine> {
        let Some((interpolant, sides)) = &self.smooth else {
            return Quadrature::new(self.block, self.surfaces.clone())
                .patches(|patch, points| visit(patch, points.map(|at| self.matter(at)), points));
        };
        let points = interpolant.sides.map(Option::unwrap_or_default);
        interpolant.patches(&self.block, |patch| visit(patch, *sides, points));
        Ok(())
    }

    /// Writes the pieces of [`CutGeometry::link`], with what each is made of.
    pub fn walk(
        &self,
        axis: usize,
        is_upper: bool,
        out: &mut Vec<(Piece, Matter)>,
    ) -> Result<(), TooFine> {
        out.clear();
        if let Some((interpolant, sides)) = &self.smooth {
            interpolant.walk(axis, is_upper, |span, side| {
                out.push((Piece { span, surface: (span.high < 1.0).then_some(0) }, sides[side]));
            });
            return Ok(());
        }
        let line = self.link(axis, is_upper);
        let pieces = line.pieces(&self.surfaces)?.into_iter();
        out.extend(pieces.map(|piece| (piece, self.matter(line.at(piece.span.middle())))));
        // Where k is smooth, the centre's value stands for its whole piece, as in other cells.
        let change = |matter: Matter| (matter.k[axis] / self.background.k[axis] - 1.0).abs();
        let first = change(out[0].1);
        if 0.0 < first && first < 0.1 && change(self.matter(line.at(1e-6))) < 1e-6 {
            out[0].1.k = self.background.k;
        }
        Ok(())
    }

    /// The unit normal of one of the surfaces, and the second derivatives of the distance from it,
    /// if they are known.
    pub fn normal(&self, surface: usize, at: Xyz) -> (Xyz, Option<Xyz>) {
        let Some((interpolant, _)) = &self.smooth else {
            return (self.surfaces[surface].normal(at, &self.block), None);
        };
        let (normal, bends) = interpolant.normal_and_bends(at);
        (normal, Some(bends))
    }

    /// How many separate stretches of `segment` conduct.
    pub fn stretches(&self, segment: Segment) -> Result<usize, TooFine> {
        let pieces = segment.pieces(&self.surfaces)?;
        let conducts =
            pieces.iter().map(|p| self.matter(segment.at(p.span.middle())).label == FREE);
        Ok(conducts.fold((0, false), |(n, was), is| (n + usize::from(is && !was), is)).0)
    }

    /// Whether no wall stands between two points that conduct.
    pub fn are_joined(&self, from: Xyz, to: Xyz) -> bool {
        self.stretches(Segment(from, to)).is_ok_and(|count| count <= 1)
    }
}
