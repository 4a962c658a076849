//! One smooth surface in a block, as the zeros of its level function's triquadratic interpolant.
//!
//! That is a parabola along every line parallel to an axis, so crossings, normals and curvatures
//! need no search. It is exact for planes and quadrics, is else of third order, and has the same
//! trace on a face as the next block's.

use super::Interval;
use super::quadrature::{GAUSS, Patch};
use super::shape::{Block, SAMPLES, SNAP, Surface, Xyz, moved};
use crate::kernel::simd::lanes;

/// The last sample, which checks the fit. It lies near where a cubic term's error is greatest.
const CHECK: Xyz = [0.61, -0.53, 0.57];
/// The misfit allowed there, as a part of the level function's rise from the middle to a corner.
const MISFIT: f64 = 0.02;
/// Slopes may vary by this many times their least. More could hide a spike between the samples.
const BENDING: f64 = 4.0;

/// The coefficients of `1`, `t` and `t^2`.
type Parabola = [f64; 3];
/// A polynomial in three coordinates that run from -1 to 1, by its powers of each.
type Terms = [[Parabola; 3]; 3];

/// Side 0 is where the level function is negative.
pub(crate) struct Interpolant {
    middle: Xyz,
    radii: Xyz,
    terms: Terms,
    /// A point well within each side, if a sample fell there. One is the middle, where possible.
    pub sides: [Option<Xyz>; 2],
}

/// A line along the last of some axes, and the cross-section that it stands for.
struct Column {
    order: [usize; 3],
    across: [f64; 2],
    weight: f64,
    level: Parabola,
    /// The derivatives of `level` along the other two axes.
    slopes: [Parabola; 2],
}

impl Interpolant {
    /// `None` unless `surface`, whose bounds must hold in `block`, is smooth on that scale.
    pub fn new(surface: &Surface, block: &Block) -> Option<Self> {
        if !surface.bends_less_than(BENDING, block) {
            return None;
        }
        let middle: Xyz = lanes(|axis| block[axis].middle());
        let radii: Xyz = lanes(|axis| block[axis].width() / 2.0);
        let points: [[f64; SAMPLES]; 3] = lanes(|axis| {
            let offset = |sample: usize| match sample {
                27 => CHECK[axis],
                _ => (sample / [9, 3, 1][axis] % 3) as f64 - 1.0,
            };
            lanes(|sample| middle[axis] + radii[axis] * offset(sample))
        });
        let samples = surface.shape.smooth_levels(surface.index, &points)?;
        let rise = [4, 10, 12].map(|low| (samples[26 - low] - samples[low]).abs() / 2.0);
        let scale = 1.0 / (rise[0] + rise[1] + rise[2]);
        let mut values: [f64; 27] = lanes(|sample| scale * samples[sample]);
        let sides = [-1.0, 1.0].map(|sign| {
            let deeper =
                |a: usize, b: usize| if sign * values[b] > sign * values[a] { b } else { a };
            let sample = if sign * values[13] > 1e-6 { 13 } else { (1..27).fold(0, deeper) };
            (sign * values[sample] > 0.0).then(|| lanes(|axis| points[axis][sample]))
        });
        for step in [1, 3, 9] {
            for line in 0..9 {
                let first = line / step * 3 * step + line % step;
                let [low, own, high] = [0, 1, 2].map(|at| values[first + at * step]);
                values[first] = own;
                values[first + step] = (high - low) / 2.0;
                values[first + 2 * step] = (high + low) / 2.0 - own;
            }
        }
        let terms: Terms = bytemuck::cast(values);
        let check = value(&collapse(&section(&terms, CHECK[0]), CHECK[1]), CHECK[2]);
        ((check - scale * samples[27]).abs() <= MISFIT).then_some(Self {
            middle,
            radii,
            terms,
            sides,
        })
    }

    /// Visits the parts of the line from the middle to a face, in shares of it, with their sides.
    pub fn walk(&self, axis: usize, is_upper: bool, visit: impl FnMut(Interval, usize)) {
        let [own, slope, bend] = lanes(|power| self.term(moved([0; 3], axis, power)));
        split(&[own, if is_upper { slope } else { -slope }, bend], 0.0, visit);
    }

    /// The unit normal at a point, and the second derivative along each axis of the distance from
    /// the surface. That is the diagonal of `P H P / |g|`, for the gradient `g`, the Hessian `H`
    /// and the projection `P` on the tangent plane.
    pub fn normal_and_bends(&self, at: Xyz) -> (Xyz, Xyz) {
        let per: Xyz =
            lanes(|a| if self.radii[a] > 0.0 { self.size() / self.radii[a] } else { 0.0 });
        let t = self.local(at);
        // The value and two derivatives along the last axis, which becomes the first.
        let differentiate = |terms: &Terms, t: f64| -> Terms {
            let all = |p: &Parabola| [value(p, t), p[1] + 2.0 * t * p[2], 2.0 * p[2]];
            let lines: Terms = lanes(|i| lanes(|j| all(&terms[i][j])));
            lanes(|order| lanes(|i| lanes(|j| lines[i][j][order])))
        };
        let all = differentiate(&differentiate(&differentiate(&self.terms, t[2]), t[1]), t[0]);
        let by = |a: usize, b: usize| {
            let [i, j, k] = lanes(|axis| usize::from(axis == a) + usize::from(axis == b));
            all[i][j][k]
        };
        let gradient: Xyz = lanes(|axis| by(axis, 3) * per[axis]);
        let inverse = 1.0 / dot(&gradient, &gradient).sqrt();
        let normal: Xyz = lanes(|axis| gradient[axis] * inverse);
        let hessian: [Xyz; 3] = lanes(|a| lanes(|b| by(a, b) * per[a] * per[b]));
        let turn: Xyz = lanes(|axis| dot(&hessian[axis], &normal));
        let bend = |a: usize| {
            hessian[a][a] + normal[a] * (normal[a] * dot(&turn, &normal) - 2.0 * turn[a])
        };
        (normal, lanes(|axis| bend(axis) * inverse / self.size()))
    }

    /// Visits points of the block or of a section of it, with their weights and sides.
    pub fn points(&self, block: &Block, mut visit: impl FnMut(Xyz, f64, usize)) {
        self.sweep(block, |column| {
            let weight = column.weight * self.radii[column.order[2]];
            split(&column.level, -1.0, |span, side| {
                visit(self.point(column, span.middle()), weight * span.width(), side);
            });
        });
    }

    /// Visits the surface. Each normal points from side 0 to side 1.
    pub fn patches(&self, block: &Block, mut visit: impl FnMut(Patch)) {
        self.sweep(block, |column @ &Column { order, level, slopes, .. }| {
            for t in zeros(&level).into_iter().filter(|t| t.abs() < 1.0) {
                let own =
                    [value(&slopes[0], t), value(&slopes[1], t), level[1] + 2.0 * t * level[2]];
                let mut gradient = [0.0; 3];
                for (axis, slope) in order.into_iter().zip(own).filter(|pair| pair.1 != 0.0) {
                    gradient[axis] = slope * self.size() / self.radii[axis];
                }
                let inverse = 1.0 / dot(&gradient, &gradient).sqrt();
                let normal: Xyz = lanes(|axis| gradient[axis] * inverse);
                let area = column.weight / normal[order[2]].abs();
                visit(Patch { at: self.point(column, t), area, normal });
            }
        });
    }

    /// Gauss points across the steepest axis, between the places where the surface meets an edge.
    #[inline(always)]
    fn sweep(&self, block: &Block, mut visit: impl FnMut(&Column)) {
        let t = self.local(lanes(|axis| block[axis].middle()));
        // From the section alone, so that the blocks on its two sides choose alike.
        let across = (0..3).find(|&axis| t[axis].abs() > 0.5);
        let steepness: Xyz = lanes(|axis| {
            let across = across.unwrap_or(axis);
            let term = |power| self.term(moved(moved([0; 3], across, power), axis, 1));
            if block[axis].width() > 0.0 { value(&lanes(term), t[across]).abs() } else { -1.0 }
        });
        let mut order = [0, 1, 2];
        for at in [0, 1, 0] {
            if steepness[order[at]] > steepness[order[at + 1]] {
                order.swap(at, at + 1);
            }
        }
        let (all, steps): (&[f64; 27], [usize; 3]) =
            (bytemuck::cast_ref(&self.terms), lanes(|at| [9, 3, 1][order[at]]));
        let terms: Terms =
            lanes(|i| lanes(|j| lanes(|k| all[i * steps[0] + j * steps[1] + k * steps[2]])));
        let outer = Rule::along(block[order[0]], t[order[0]], terms[1..].as_flattened(), || {
            let edge = |at: usize, i: usize| {
                value(&collapse(&terms[i], [-1.0, 1.0][at / 2]), [-1.0, 1.0][at % 2])
            };
            lanes::<_, 4>(|at| lanes(|i| edge(at, i)))
        });
        for (s, outer) in outer.nodes() {
            let plane = section(&terms, s);
            let slope = lanes(|j| lanes(|k| terms[1][j][k] + 2.0 * s * terms[2][j][k]));
            let inner = Rule::along(block[order[1]], t[order[1]], &plane[1..], || {
                lanes::<_, 2>(|end| lanes(|j| value(&plane[j], [-1.0, 1.0][end])))
            });
            for (t, inner) in inner.nodes() {
                let slopes = [collapse(&slope, t), lanes(|k| plane[1][k] + 2.0 * t * plane[2][k])];
                let (weight, level) = (outer * inner, collapse(&plane, t));
                visit(&Column { order, across: [s, t], weight, level, slopes });
            }
        }
    }

    #[inline(always)]
    fn term(&self, [i, j, k]: [usize; 3]) -> f64 {
        self.terms[i][j][k]
    }

    /// A length to measure others by, so that their squares stay in range.
    fn size(&self) -> f64 {
        self.radii[0]
    }

    #[inline(always)]
    fn local(&self, at: Xyz) -> Xyz {
        lanes(|a| if self.radii[a] > 0.0 { (at[a] - self.middle[a]) / self.radii[a] } else { 0.0 })
    }

    #[inline(always)]
    fn point(&self, Column { order, across, .. }: &Column, along: f64) -> Xyz {
        let t = moved(moved([along; 3], order[0], across[0]), order[1], across[1]);
        lanes(|axis| self.middle[axis] + self.radii[axis] * t[axis])
    }
}

/// The ends of the spans of one axis, or a single node.
struct Rule {
    ends: [f64; 10],
    spans: usize,
    scale: f64,
}

impl Rule {
    /// For a `side` whose middle is at `t`. The polynomial changes along it by the terms `varying`.
    #[inline(always)]
    fn along<const N: usize>(
        side: Interval,
        t: f64,
        varying: &[Parabola],
        edges: impl Fn() -> [Parabola; N],
    ) -> Self {
        if side.width() == 0.0 {
            return Self { ends: [t; 10], spans: 0, scale: 1.0 };
        }
        if varying.as_flattened().iter().all(|&term| term == 0.0) {
            return Self { ends: [t; 10], spans: 0, scale: side.width() };
        }
        let (mut ends, mut spans) = ([1.0; 10], 1);
        ends[0] = -1.0;
        for edge in &edges() {
            for zero in zeros(edge).into_iter().filter(|zero| zero.abs() < 1.0) {
                ends[spans] = zero;
                spans += 1;
            }
        }
        ends[1..spans].sort_unstable_by(f64::total_cmp);
        Self { ends, spans, scale: side.width() / 4.0 }
    }

    #[inline(always)]
    fn nodes(&self) -> impl Iterator<Item = (f64, f64)> {
        (0..(2 * self.spans).max(1)).map(|node| {
            let span = Interval { low: self.ends[node / 2], high: self.ends[node / 2 + 1] };
            (span.at(GAUSS[node % 2]), self.scale * if self.spans > 0 { span.width() } else { 1.0 })
        })
    }
}

#[inline(always)]
fn dot(a: &Xyz, b: &Xyz) -> f64 {
    a[0] * b[0] + a[1] * b[1] + a[2] * b[2]
}

#[inline(always)]
fn value(parabola: &Parabola, t: f64) -> f64 {
    parabola[0] + t * (parabola[1] + t * parabola[2])
}

/// With the first of three coordinates at `t`.
#[inline(always)]
fn section(terms: &Terms, t: f64) -> [Parabola; 3] {
    lanes(|j| collapse(&[terms[0][j], terms[1][j], terms[2][j]], t))
}

/// With the first of two coordinates at `t`.
#[inline(always)]
fn collapse([a, b, c]: &[Parabola; 3], t: f64) -> Parabola {
    lanes(|k| a[k] + t * (b[k] + t * c[k]))
}

/// In order. Any that is not real or not within `-1..1` may be infinite instead.
#[inline(always)]
fn zeros(&[c, b, a]: &Parabola) -> [f64; 2] {
    let discriminant = b * b - 4.0 * a * c;
    if c.abs() >= a.abs() + b.abs() || discriminant <= 0.0 {
        return [f64::INFINITY; 2];
    }
    let q = -(b + discriminant.sqrt().copysign(b)) / 2.0;
    let (near, far) = (c / q, q / a);
    if near < far { [near, far] } else { [far, near] }
}

/// Visits the parts of `start..1` between the zeros, with their sides.
#[inline(always)]
fn split(level: &Parabola, mut start: f64, mut visit: impl FnMut(Interval, usize)) {
    let [first, second] = zeros(level);
    for end in [first, second, 1.0] {
        if end == 1.0 && start < 1.0 || end > start + SNAP && end < 1.0 - SNAP {
            let span = Interval { low: std::mem::replace(&mut start, end), high: end };
            visit(span, usize::from(value(level, span.middle()) >= 0.0));
        }
    }
}
