//! What a plane of the box is made of, and the lines between its parts.

use ndarray::Array2;
use plotters::prelude::{DrawingBackend, RGBColor, WHITE};

use super::contour;
use crate::Result;
use crate::plot::render::{Canvas, Pen, Point, between};
use crate::poisson::Material;

const INK: RGBColor = RGBColor(0x1a, 0x1a, 0x1a);
const SOLID: [u8; 3] = [0xdc; 3];
/// For an electrode in which the plotted quantity has no value.
const METAL: [u8; 3] = [0xa0; 3];
/// The pixels from one line of an electrode's hatching to the next.
const HATCH: usize = 9;
/// Up to this many values of `k` are each a material. Among more, only a gap of [`JUMP`] parts two.
const FEW_MATERIALS: usize = 6;
const JUMP: f64 = 1.5;
/// Outlines with more points than this part of the pixels would bury the field.
const MOST_INK: f64 = 0.08;
/// A crossing is placed to within a pixel halved this often.
const BISECTIONS: usize = 4;

/// A pixel's paint, where it is not the field's colour alone.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Fill {
    #[default]
    Field,
    Solid,
    Electrode,
}

impl Fill {
    /// The colour at a pixel, from the field's, if it has one.
    pub fn colour(self, (row, column): (usize, usize), field: Option<[u8; 3]>) -> [u8; 3] {
        match self {
            Self::Field => field.unwrap_or([u8::MAX; 3]),
            Self::Solid => SOLID,
            Self::Electrode => {
                let colour = field.unwrap_or(METAL);
                let ink = if colour[1] < 0x60 { 0xff } else { 0 };
                let hatched = colour.map(|own| ((3 * u16::from(own) + 2 * ink) / 5) as u8);
                if (row + column) % HATCH < 2 { hatched } else { colour }
            }
        }
    }
}

#[derive(Clone, Debug, Default)]
pub struct Outlines {
    /// For each pixel, from the top row; empty if all show the field.
    fills: Array2<Fill>,
    /// In pixels from the plane's top left corner.
    interfaces: Vec<Vec<Point>>,
    solids: Vec<Vec<Point>>,
    electrodes: Vec<Vec<Point>>,
}

impl Outlines {
    /// `pixels` holds what `material` gives at their centres.
    pub fn new(pixels: &Array2<Material>, material: impl Fn(Point) -> Material) -> Self {
        let centre = |(row, column): (usize, usize)| (column as f64 + 0.5, row as f64 + 0.5);
        // `side` is 1 inside, 0 outside, and NaN where neither applies.
        let trace = |side: &dyn Fn(Material) -> f64| {
            let sides = pixels.mapv(side);
            let locate = |(outer, inner)| {
                let (mut outer, mut inner) = (centre(outer), centre(inner));
                for _ in 0..BISECTIONS {
                    let middle = between(outer, inner, 0.5);
                    *(if side(material(middle)) > 0.5 { &mut inner } else { &mut outer }) = middle;
                }
                between(outer, inner, 0.5)
            };
            contour::follow(sides.view(), 0.5, locate)
        };
        let unless_dense = |lines: Vec<Vec<Point>>| {
            let points: usize = lines.iter().map(Vec::len).sum();
            if points as f64 > MOST_INK * pixels.len() as f64 { Vec::new() } else { lines }
        };
        let fills = pixels.mapv(|material| match material {
            Material::Solid => Fill::Solid,
            Material::Electrode(_) => Fill::Electrode,
            _ => Fill::Field,
        });
        let outline = |fill: Fill, is_inside: fn(Material) -> bool| {
            let has_any = fills.iter().any(|&own| own == fill);
            if has_any { unless_dense(trace(&|own| is_inside(own).into())) } else { Vec::new() }
        };
        let above =
            |level: f64| trace(&|own| conductivity(own).map_or(f64::NAN, |k| f64::from(k > level)));
        Self {
            interfaces: unless_dense(jumps(pixels).into_iter().flat_map(above).collect()),
            solids: outline(Fill::Solid, |own| own == Material::Solid),
            electrodes: outline(Fill::Electrode, |own| matches!(own, Material::Electrode(_))),
            fills,
        }
    }

    pub fn fill(&self, pixel: (usize, usize)) -> Fill {
        self.fills.get(pixel).copied().unwrap_or_default()
    }

    pub fn draw(&self, canvas: &Canvas<impl DrawingBackend>, (left, top): Point) -> Result<()> {
        let strokes = [
            (&self.interfaces, Pen::solid(WHITE, 3.5)),
            (&self.interfaces, Pen::solid(INK, 1.5)),
            (&self.solids, Pen::solid(INK, 1.25)),
            (&self.electrodes, Pen::solid(INK, 2.0)),
        ];
        for (line, pen) in
            strokes.iter().flat_map(|(all, pen)| all.iter().map(move |own| (own, *pen)))
        {
            canvas.line(&line.iter().map(|(x, y)| (left + x, top + y)).collect::<Vec<_>>(), pen)?;
        }
        Ok(())
    }
}

/// One number for a medium's `k`, with unequal weights so that a turned material differs too.
fn conductivity(material: Material) -> Option<f64> {
    let Material::Medium([x, y, z]) = material else { return None };
    Some(x + y / 2.0 + z / 4.0)
}

/// A value of `k` in each gap between materials, the widest gaps first.
fn jumps(pixels: &Array2<Material>) -> Vec<f64> {
    let mut values: Vec<f64> = pixels.iter().copied().filter_map(conductivity).collect();
    values.dedup();
    values.sort_unstable_by(f64::total_cmp);
    values.dedup();
    let is_jump = |pair: &&[f64]| values.len() <= FEW_MATERIALS || pair[1] >= JUMP * pair[0];
    let mut gaps: Vec<_> = values.windows(2).filter(is_jump).collect();
    gaps.sort_by(|a, b| (a[0] / a[1]).total_cmp(&(b[0] / b[1])));
    gaps.iter().take(FEW_MATERIALS).map(|pair| pair[0].midpoint(pair[1])).collect()
}
