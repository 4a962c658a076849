//! Places on the page, in pixels from its top left corner.

pub type Point = (f64, f64);

/// plotters takes whole coordinates, which would make curves wobble, so it is given finer ones.
pub const SUBPIXELS: f64 = 8.0;

pub fn subpixels(length: f64) -> i32 {
    (length * SUBPIXELS).round() as i32
}

pub fn subpixel((x, y): Point) -> (i32, i32) {
    (subpixels(x), subpixels(y))
}

pub fn from_subpixel((x, y): (i32, i32)) -> Point {
    (f64::from(x) / SUBPIXELS, f64::from(y) / SUBPIXELS)
}

/// The point that is `fraction` of the way from `a` to `b`.
pub fn between(a: Point, b: Point, fraction: f64) -> Point {
    (a.0 + (b.0 - a.0) * fraction, a.1 + (b.1 - a.1) * fraction)
}

/// Cuts the segment from `a` to `b` into equal pieces no longer than `longest`.
pub fn pieces(a: Point, b: Point, longest: f64) -> impl Iterator<Item = (Point, Point)> {
    let count = ((b.0 - a.0).hypot(b.1 - a.1) / longest).ceil().max(1.0);
    let cut = move |index: usize| between(a, b, index as f64 / count);
    (0..count as usize).map(move |index| (cut(index), cut(index + 1)))
}

#[derive(Clone, Copy, Debug)]
pub struct Rect {
    pub left: f64,
    pub top: f64,
    pub width: f64,
    pub height: f64,
}

impl Rect {
    /// The point at these fractions of the width and height, from the bottom left corner.
    pub fn at(&self, across: f64, up: f64) -> Point {
        (self.left + across * self.width, self.top + (1.0 - up) * self.height)
    }

    pub fn corners(&self) -> [Point; 4] {
        [self.at(0.0, 0.0), self.at(1.0, 0.0), self.at(1.0, 1.0), self.at(0.0, 1.0)]
    }

    pub fn contains(&self, (x, y): Point) -> bool {
        (0.0..=self.width).contains(&(x - self.left))
            && (0.0..=self.height).contains(&(y - self.top))
    }
}
