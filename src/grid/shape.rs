//! Fields that jump on known surfaces, and where those surfaces cross a segment.

use std::array::from_fn;

use super::Interval;

/// A point's coordinates.
pub(crate) type Xyz = [f64; 3];
/// A box with sides along the axes, some of which may have no width.
pub(crate) type Block = [Interval; 3];

/// Crossings closer than this part of a segment are one, and as close to its end are none.
pub(crate) const SNAP: f64 = 1e-9;
/// A surface that takes more bisections than this on one segment winds too finely to follow.
const MOST_BISECTIONS: usize = 2000;

/// The points from which a level function is interpolated in a block, and one to check it by.
pub(crate) const SAMPLES: usize = 28;

/// A field that is continuous except where one of its level functions is zero.
pub(crate) trait Shape: Send + Sync {
    fn value(&self, at: Xyz) -> f64;

    /// Whether the value is known to be the same throughout `block`.
    fn is_constant(&self, block: &Block) -> bool;

    /// The number of level functions.
    fn levels(&self) -> usize;

    fn level(&self, index: usize, at: Xyz) -> f64;

    /// [`Shape::level`] at points given axis by axis, unless it has kinks in every cell.
    fn smooth_levels(&self, _index: usize, _at: &[[f64; SAMPLES]; 3]) -> Option<[f64; SAMPLES]> {
        None
    }

    /// False only if the level function has no zero in `block`.
    fn may_vanish(&self, index: usize, block: &Block) -> bool;

    /// Bounds on the level function's gradient, unless it has no zero in `block`.
    fn slopes(&self, index: usize, block: &Block) -> Option<Block>;
}

/// The zeros of one level function.
#[derive(Clone, Copy)]
pub(crate) struct Surface<'a> {
    pub shape: &'a dyn Shape,
    pub index: usize,
    /// The caller's name for the shape.
    pub tag: usize,
    /// Bounds on the gradient, over the block that it was last narrowed to.
    pub slopes: Block,
}

/// A surface has more detail than can be followed.
pub(crate) struct TooFine;

impl<'a> Surface<'a> {
    pub fn all_of(shape: &'a dyn Shape, tag: usize) -> impl Iterator<Item = Self> {
        (0..shape.levels()).map(move |index| Self { shape, index, tag, slopes: [Interval::ALL; 3] })
    }

    /// The same with its bounds in `block`, unless it cannot pass through that.
    pub fn within(&self, block: &Block) -> Option<Self> {
        let slopes = self.shape.slopes(self.index, block)?;
        let surface = Self { slopes, ..*self };
        (0..3).any(|axis| surface.varies(block, axis)).then_some(surface)
    }

    pub fn varies(&self, block: &Block, axis: usize) -> bool {
        block[axis].width() > 0.0 && self.slopes[axis] != Interval::ZERO
    }

    /// Whether its normal turns little in `block`, so that it is the graph of a function there.
    pub fn is_flat(&self, block: &Block) -> bool {
        self.bends_less_than(1.0, block)
    }

    /// Whether its slopes vary in `block` by no more than `factor` times their least.
    pub fn bends_less_than(&self, factor: f64, block: &Block) -> bool {
        let rises = (0..3).map(|axis| self.slopes[axis] * Interval::point(block[axis].width()));
        let (spread, least) = rises.fold((0.0, 0.0), |(spread, least), rise: Interval| {
            (spread + rise.width(), least + rise.abs().low)
        });
        spread <= factor * least
    }

    /// Whether the level function has its extremes at the corners of the block of its bounds.
    pub fn is_monotone(&self) -> bool {
        self.slopes.iter().all(|slope| slope.low >= 0.0 || slope.high <= 0.0)
    }

    /// The unit normal, by central differences over a small part of `block`.
    pub fn normal(&self, at: Xyz, block: &Block) -> Xyz {
        let gradient: Xyz = from_fn(|axis| {
            let step = 1e-4 * block[axis].width();
            let level = |step| self.shape.level(self.index, moved(at, axis, at[axis] + step));
            if self.varies(block, axis) { (level(step) - level(-step)) / step } else { 0.0 }
        });
        let length = gradient[0].hypot(gradient[1]).hypot(gradient[2]);
        gradient.map(|slope| if length.is_normal() { slope / length } else { 0.0 })
    }
}

/// Those of `surfaces` that may pass through `block`.
pub(crate) fn within<'a>(surfaces: &[Surface<'a>], block: &Block) -> Vec<Surface<'a>> {
    surfaces.iter().filter_map(|surface| surface.within(block)).collect()
}

/// `at`, with another coordinate along `axis`.
pub(crate) fn moved<T>(mut at: [T; 3], axis: usize, to: T) -> [T; 3] {
    at[axis] = to;
    at
}

#[derive(Clone, Copy)]
pub(crate) struct Segment(pub Xyz, pub Xyz);

/// A part of a segment that no surface crosses, in shares of its length.
#[derive(Clone, Copy)]
pub(crate) struct Piece {
    pub span: Interval,
    /// The place in the list of the surface that ends it, unless the segment's end does.
    pub surface: Option<usize>,
}

impl Segment {
    /// Through `at`, over `span` of `axis`.
    pub fn along(at: Xyz, axis: usize, span: Interval) -> Self {
        Self(moved(at, axis, span.low), moved(at, axis, span.high))
    }

    #[inline]
    pub fn at(&self, share: f64) -> Xyz {
        from_fn(|axis| self.0[axis] + share * (self.1[axis] - self.0[axis]))
    }

    /// Cuts it at every crossing, however thin the piece. The bounds of `surfaces` must hold on it.
    pub fn pieces(&self, surfaces: &[Surface]) -> Result<Vec<Piece>, TooFine> {
        let mut pieces = Vec::with_capacity(4);
        for (place, surface) in surfaces.iter().enumerate() {
            let mut found =
                |at| pieces.push(Piece { span: Interval::point(at), surface: Some(place) });
            self.isolate(surface, Interval::between(0.0, 1.0), &mut 0, &mut found)?;
        }
        pieces.sort_by(|a, b| a.span.high.total_cmp(&b.span.high));
        let mut start = 0.0;
        pieces.retain_mut(|piece| {
            let is_apart = piece.span.high > start + SNAP && piece.span.high < 1.0 - SNAP;
            if is_apart {
                piece.span.low = std::mem::replace(&mut start, piece.span.high);
            }
            is_apart
        });
        pieces.push(Piece { span: Interval::between(start, 1.0), surface: None });
        Ok(pieces)
    }

    /// Bisects `span` until the level function is monotone, and so has one zero at most.
    fn isolate(
        &self,
        surface: &Surface,
        span: Interval,
        bisections: &mut usize,
        found: &mut impl FnMut(f64),
    ) -> Result<(), TooFine> {
        let rise =
            |axis: usize| surface.slopes[axis] * Interval::point(self.1[axis] - self.0[axis]);
        let slope = rise(0) + rise(1) + rise(2);
        if slope == Interval::ZERO {
            return Ok(());
        }
        if slope.low >= 0.0 || slope.high <= 0.0 || span.width() < SNAP {
            zero(|share| surface.shape.level(surface.index, self.at(share)), span).map(found);
            return Ok(());
        }
        *bisections += 1;
        if *bisections > MOST_BISECTIONS {
            return Err(TooFine);
        }
        for end in [span.low, span.high] {
            let half = Interval::between(end, span.middle());
            let (from, to) = (self.at(half.low), self.at(half.high));
            if let Some(surface) = surface.within(&from_fn(|a| Interval::between(from[a], to[a]))) {
                self.isolate(&surface, half, bisections, found)?;
            }
        }
        Ok(())
    }
}

/// Where `level` changes sign in `span`, by regula falsi (Anderson and Björck 1973), with every
/// fourth step a bisection.
fn zero(level: impl Fn(f64) -> f64, span: Interval) -> Option<f64> {
    let (mut old, mut new) = ((span.low, level(span.low)), (span.high, level(span.high)));
    if (old.1 < 0.0) == (new.1 < 0.0) {
        return None;
    }
    let small = 1e-11 * old.1.abs().min(new.1.abs());
    for step in 1..200 {
        let share = new.1 / (new.1 - old.1);
        let is_secant = (step % 4 != 0 || step == 4) && (0.0..=1.0).contains(&share);
        let at = new.0 + if is_secant { share } else { 0.5 } * (old.0 - new.0);
        let value = level(at);
        if value.abs() <= small || (old.0 - new.0).abs() < 1e-13 || at == new.0 && share < 1e-3 {
            return Some(at);
        }
        if (value < 0.0) == (new.1 < 0.0) {
            let scale = 1.0 - value / new.1;
            old.1 *= if scale > 0.0 { scale } else { 0.5 };
        } else {
            old = new;
        }
        new = (at, value);
    }
    Some(new.0)
}
