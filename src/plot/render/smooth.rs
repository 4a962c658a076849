//! An anti-aliasing back end for plotters, whose own bitmap back end draws jagged lines.
//!
//! It follows SVG's conventions (round caps and joins, the same text anchors), so that the two
//! formats look alike. `resvg` (0.51, with only its `text` feature) could make the PNG from the SVG,
//! but takes 147 s of processor time to build, which is over a minute more on two cores.

use std::convert::Infallible;

use ab_glyph::Font as _;
use ab_glyph_rasterizer::{Rasterizer, point};
use plotters_backend::text_anchor::{HPos, VPos};
use plotters_backend::{
    BackendColor, BackendCoord, BackendStyle, BackendTextStyle, DrawingBackend, DrawingErrorKind,
};

use super::geometry::{SUBPIXELS, from_subpixel};
use super::text::{PLOTTERS_EM, TYPEFACE, typeset};
use super::{Bitmap, Point, between, pieces, subpixel};

type Drawn = Result<(), DrawingErrorKind<Infallible>>;

/// Strokes are scanned in pieces this long, whose bounding boxes hold few empty pixels.
const PIECE: f64 = 12.0;

pub struct SmoothBackend<'a> {
    page: &'a mut Bitmap,
    /// How much of each pixel the current shape covers, so that its overlaps are painted once.
    coverage: Vec<u8>,
    covered: Vec<usize>,
}

impl<'a> SmoothBackend<'a> {
    pub fn new(page: &'a mut Bitmap) -> Self {
        Self { coverage: vec![0; page.pixels.len()], covered: Vec::new(), page }
    }

    fn cover(&mut self, x: i32, y: i32, fraction: f32) {
        let amount = (fraction * 255.0) as u8;
        if let Some(index) = self.page.index(x, y)
            && amount > self.coverage[index]
        {
            if self.coverage[index] == 0 {
                self.covered.push(index);
            }
            self.coverage[index] = amount;
        }
    }

    fn cover_segment(&mut self, a: Point, b: Point, width: f64) {
        let reach = width / 2.0 + 0.5;
        let span =
            |p: f64, q: f64| (p.min(q) - reach + 0.5) as i32..(p.max(q) + reach + 0.5) as i32;
        for y in span(a.1, b.1) {
            for x in span(a.0, b.0) {
                let centre = (f64::from(x) + 0.5, f64::from(y) + 0.5);
                self.cover(x, y, (reach - distance_to_segment(centre, a, b)) as f32);
            }
        }
    }

    /// Paints what has been covered, and starts a new shape.
    fn paint(&mut self, colour: BackendColor) -> Drawn {
        for index in self.covered.drain(..) {
            let fraction = f32::from(std::mem::take(&mut self.coverage[index])) / 255.0;
            self.page.blend(index, colour.rgb.into(), fraction * colour.alpha as f32);
        }
        Ok(())
    }
}

impl DrawingBackend for SmoothBackend<'_> {
    type ErrorType = Infallible;

    fn get_size(&self) -> (u32, u32) {
        let (width, height) = subpixel((self.page.width as f64, self.page.height as f64));
        (width as u32, height as u32)
    }

    fn ensure_prepared(&mut self) -> Drawn {
        Ok(())
    }

    fn present(&mut self) -> Drawn {
        Ok(())
    }

    fn draw_pixel(&mut self, at: BackendCoord, colour: BackendColor) -> Drawn {
        let (x, y) = from_subpixel(at);
        self.cover(x as i32, y as i32, 1.0);
        self.paint(colour)
    }

    fn draw_line<S: BackendStyle>(&mut self, a: BackendCoord, b: BackendCoord, style: &S) -> Drawn {
        self.draw_path([a, b], style)
    }

    fn draw_path<S: BackendStyle, I: IntoIterator<Item = BackendCoord>>(
        &mut self,
        path: I,
        style: &S,
    ) -> Drawn {
        let width = f64::from(style.stroke_width()) / SUBPIXELS;
        let mut path: Vec<Point> = path.into_iter().map(from_subpixel).collect();
        // A hairline along a row or column is crisp only through the centres of pixels.
        if width <= 1.0 && matches!(path[..], [a, b] if a.0 == b.0 || a.1 == b.1) {
            path.iter_mut().for_each(|p| *p = (p.0.round() + 0.5, p.1.round() + 0.5));
        }
        for (a, b) in path.windows(2).flat_map(|ends| pieces(ends[0], ends[1], PIECE)) {
            self.cover_segment(a, b, width);
        }
        self.paint(style.color())
    }

    fn fill_polygon<S: BackendStyle, I: IntoIterator<Item = BackendCoord>>(
        &mut self,
        corners: I,
        style: &S,
    ) -> Drawn {
        let corners: Vec<Point> = corners.into_iter().map(from_subpixel).collect();
        let Some(&first) = corners.first() else { return Ok(()) };
        let low = corners.iter().fold(first, |low, p| (low.0.min(p.0), low.1.min(p.1)));
        let high = corners.iter().fold(first, |high, p| (high.0.max(p.0), high.1.max(p.1)));
        let (left, top) = (low.0.floor() - 1.0, low.1.floor() - 1.0);
        let mut shape = Rasterizer::new((high.0 - left) as usize + 2, (high.1 - top) as usize + 2);
        let local = |&(x, y): &Point| point((x - left) as f32, (y - top) as f32);
        for (a, b) in corners.iter().zip(corners.iter().cycle().skip(1)) {
            shape.draw_line(local(a), local(b));
        }
        shape.for_each_pixel_2d(|x, y, fraction| {
            self.cover(left as i32 + x as i32, top as i32 + y as i32, fraction);
        });
        self.paint(style.color())
    }

    fn draw_text<S: BackendTextStyle>(&mut self, text: &str, style: &S, at: BackendCoord) -> Drawn {
        let em = style.size() / PLOTTERS_EM;
        let (glyphs, width) = typeset(text, em);
        let start = match style.anchor().h_pos {
            HPos::Left => 0.0,
            HPos::Center => -width / 2.0,
            HPos::Right => -width,
        };
        let baseline = match style.anchor().v_pos {
            VPos::Top => 0.76 * em,
            VPos::Center => 0.27 * em,
            VPos::Bottom => -0.27 * em,
        };
        let (at, turn) = (from_subpixel(at), style.transform());
        for outline in glyphs.into_iter().filter_map(|glyph| TYPEFACE.outline_glyph(glyph)) {
            let corner = outline.px_bounds().min;
            let left = corner.x as i32 + start.round() as i32;
            let top = corner.y as i32 + baseline.round() as i32;
            outline.draw(|x, y, fraction| {
                let (x, y) = turn.transform(left + x as i32, top + y as i32);
                self.cover(at.0.round() as i32 + x, at.1.round() as i32 + y, fraction);
            });
        }
        self.paint(style.color())
    }
}

fn distance_to_segment(p: Point, a: Point, b: Point) -> f64 {
    let (dx, dy) = (b.0 - a.0, b.1 - a.1);
    let along = ((p.0 - a.0) * dx + (p.1 - a.1) * dy) / (dx * dx + dy * dy).max(f64::EPSILON);
    let nearest = between(a, b, along.clamp(0.0, 1.0));
    ((p.0 - nearest.0).powi(2) + (p.1 - nearest.1).powi(2)).sqrt()
}
