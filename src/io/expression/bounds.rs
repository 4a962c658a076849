//! Each operation on intervals, with its derivative by the chain rule.

use std::array::from_fn;
use std::f64::consts::{FRAC_2_SQRT_PI, FRAC_PI_2, PI, TAU};

use super::operations::{Kind, Operation};
use crate::grid::Interval;

const ONE: Interval = Interval { low: 1.0, high: 1.0 };
const EITHER: Interval = Interval { low: 0.0, high: 1.0 };
const SIGNS: Interval = Interval { low: -1.0, high: 1.0 };

/// Bounds on a value, and on its derivatives along `N` axes.
#[derive(Clone, Copy)]
pub(super) struct Bounds<const N: usize> {
    pub value: Interval,
    pub slopes: [Interval; N],
}

/// Takes one side of each jump by a single step, so that both sides can be bounded in turn.
#[derive(Default)]
pub(super) struct Sides {
    /// A bit for each such jump, or `None` to bound both sides at once.
    pub taken: Option<u32>,
    /// How many have been met.
    pub met: u32,
}

impl<const N: usize> Bounds<N> {
    pub fn constant(value: Interval) -> Self {
        Self { value, slopes: [Interval::ZERO; N] }
    }

    #[inline]
    fn chain(self, value: Interval, derivative: impl Fn() -> Interval) -> Self {
        self.chain_with(Self::constant(value), value, || [derivative(), Interval::ZERO])
    }

    #[inline]
    fn chain_with(self, other: Self, value: Interval, partial: impl Fn() -> [Interval; 2]) -> Self {
        if N == 0 {
            return Self::constant(value);
        }
        let [a, b] = partial();
        Self { value, slopes: from_fn(|axis| a * self.slopes[axis] + b * other.slopes[axis]) }
    }

    /// A function of both that is constant but for its jumps.
    fn steps(self, other: Self, value: Interval) -> Self {
        let slope = if value.width() == 0.0 { Interval::ZERO } else { Interval::ALL };
        self.chain_with(other, value, || [slope; 2])
    }

    fn stairs(self, round: impl Fn(f64) -> f64, sides: &mut Sides) -> Self {
        let mut value = self.value.map(round);
        if value.width() == 1.0 {
            if let Some(taken) = sides.taken {
                let is_upper = taken.checked_shr(sides.met).is_some_and(|bits| bits & 1 == 1);
                value = Interval::point(if is_upper { value.high } else { value.low });
            }
            sides.met += 1;
        }
        self.steps(self, value)
    }

    fn either(self, other: Self) -> Self {
        let slopes = from_fn(|axis| self.slopes[axis].hull(other.slopes[axis]));
        Self { value: self.value.hull(other.value), slopes }
    }

    fn minus(self, other: Self) -> Self {
        let slopes = from_fn(|axis| self.slopes[axis] - other.slopes[axis]);
        Self { value: self.value - other.value, slopes }
    }

    fn times(self, other: Self) -> Self {
        self.chain_with(other, self.value * other.value, || [other.value, self.value])
    }

    fn over(self, other: Self) -> Self {
        let inverse = reciprocal(other.value);
        let value = self.value * inverse;
        self.chain_with(other, value, || [inverse, -(value * inverse)])
    }

    fn power(self, exponent: f64) -> Self {
        let slope = || Interval::point(exponent) * power(self.value, exponent - 1.0);
        self.chain(power(self.value, exponent), slope)
    }
}

pub(super) fn apply<const N: usize>(
    operation: Operation,
    operands: &[Bounds<N>],
    sides: &mut Sides,
) -> Bounds<N> {
    let (a, b) = (operands[0], operands[operands.len() - 1]);
    let (x, y) = (a.value, b.value);
    let own = |x| operation.at(&[x]);
    let within = |low: f64, high: f64| x.map(|x| own(x.clamp(low, high)));
    let (rising, infinity) = (|| x.map(own), f64::INFINITY);
    let inverse_root = |of: Interval| power(of, -0.5);
    let decided = |is_true: bool, is_false: bool| {
        a.steps(b, if is_true || is_false { Interval::point(is_true.into()) } else { EITHER })
    };
    let (is_true, is_false) = (|x: Interval| !x.contains(0.0), |x: Interval| x == Interval::ZERO);
    match operation.kind {
        Kind::Add => {
            Bounds { value: x + y, slopes: from_fn(|axis| a.slopes[axis] + b.slopes[axis]) }
        }
        Kind::Subtract => a.minus(b),
        Kind::Multiply => a.times(b),
        Kind::Divide => a.over(b),
        Kind::Negate => Bounds::constant(Interval::ZERO).minus(a),
        Kind::Raise(exponent) => a.power(exponent.into()),
        Kind::Power if y.width() == 0.0 && b.slopes == [Interval::ZERO; N] => a.power(y.low),
        Kind::Power if x.low < 0.0 => a.steps(b, Interval::ALL),
        Kind::Power => {
            let exponent = a.chain(x.map(f64::ln), || reciprocal(x)).times(b);
            let value = exponent.value.map(f64::exp);
            exponent.chain(value, || value)
        }
        Kind::Hypot => {
            let (x_size, y_size) = (x.abs(), y.abs());
            let value =
                Interval::between(hypot(x_size.low, y_size.low), hypot(x_size.high, y_size.high));
            let cosine = |of: Interval| (of * reciprocal(value)).map(|c| c.clamp(-1.0, 1.0));
            a.chain_with(b, value, || [cosine(x), cosine(y)])
        }
        Kind::Atan2 if x.contains(0.0) && y.low <= 0.0 => a.steps(b, Interval::between(-PI, PI)),
        Kind::Atan2 => {
            let [low, high] = [x.low, x.high].map(|x| y.map(|y| x.atan2(y)));
            let inverse = || reciprocal(power(x, 2.0) + power(y, 2.0));
            a.chain_with(b, low.hull(high), || [y * inverse(), -x * inverse()])
        }
        Kind::Sin => a.chain(sine(x), || cosine(x)),
        Kind::Cos => a.chain(cosine(x), || -sine(x)),
        Kind::Tan if cosine(x).contains(0.0) => a.steps(a, Interval::ALL),
        Kind::Tan => a.chain(rising(), || ONE + power(rising(), 2.0)),
        Kind::Asin => a.chain(within(-1.0, 1.0), || inverse_root(ONE - power(x, 2.0))),
        Kind::Acos => a.chain(within(-1.0, 1.0), || -inverse_root(ONE - power(x, 2.0))),
        Kind::Atan => a.chain(rising(), || reciprocal(ONE + power(x, 2.0))),
        Kind::Sinh => a.chain(rising(), || x.abs().map(f64::cosh)),
        Kind::Cosh => a.chain(x.abs().map(own), || x.map(f64::sinh)),
        Kind::Tanh => a.chain(rising(), || ONE - power(rising(), 2.0)),
        Kind::Asinh => a.chain(rising(), || inverse_root(ONE + power(x, 2.0))),
        Kind::Acosh => a.chain(within(1.0, infinity), || inverse_root(power(x, 2.0) - ONE)),
        Kind::Atanh => a.chain(within(-1.0, 1.0), || reciprocal(ONE - power(x, 2.0))),
        Kind::Exp => a.chain(rising(), rising),
        Kind::Log => a.chain(within(0.0, infinity), || {
            reciprocal(x.map(|x| x.max(0.0))) * Interval::point(own(std::f64::consts::E))
        }),
        Kind::Cbrt => a.chain(rising(), || power(rising(), -2.0) * Interval::point(1.0 / 3.0)),
        Kind::Erf(sign) => {
            a.chain(rising(), || x.abs().map(|x| f64::from(sign) * FRAC_2_SQRT_PI * (-x * x).exp()))
        }
        Kind::Abs if x.contains(0.0) => a.chain(x.abs(), || SIGNS),
        Kind::Abs => a.chain(x.abs(), || x.map(f64::signum)),
        Kind::Min | Kind::Max => {
            let value =
                Interval::between(operation.at(&[x.low, y.low]), operation.at(&[x.high, y.high]));
            let is_apart = x.high < y.low || y.high < x.low;
            let taken = if value == x { a } else { b };
            Bounds { value, ..if is_apart { taken } else { a.either(b) } }
        }
        Kind::Sign => a.steps(a, rising()),
        Kind::Floor | Kind::Round => a.stairs(own, sides),
        Kind::Modulo => {
            let turns = a.over(b).stairs(f64::floor, sides);
            let rest = a.minus(turns.times(b));
            let value =
                if turns.value.width() == 0.0 { rest.value } else { y.hull(Interval::ZERO) };
            Bounds { value, ..rest }
        }
        Kind::Compare => {
            // The result depends on the sign of the difference alone.
            let signs = (x - y).map(|gap| if gap == 0.0 { 0.0 } else { gap.signum() });
            let may_be = |result: f64| {
                let gives =
                    |sign: f64| signs.contains(sign) && operation.at(&[sign, 0.0]) == result;
                [-1.0, 0.0, 1.0].into_iter().any(gives)
            };
            decided(!may_be(0.0), !may_be(1.0))
        }
        Kind::And => decided(is_true(x) && is_true(y), is_false(x) || is_false(y)),
        Kind::Or => decided(is_true(x) || is_true(y), is_false(x) && is_false(y)),
        Kind::Not => decided(is_false(x), is_true(x)),
        Kind::Choice if is_true(x) => operands[1],
        Kind::Choice if is_false(x) => b,
        Kind::Choice => {
            let both = operands[1].either(b);
            a.chain_with(both, both.value, || [Interval::ALL, ONE])
        }
    }
}

/// The plain formula, which is several times quicker, wherever its squares are in range.
pub(super) fn hypot(a: f64, b: f64) -> f64 {
    let square = a * a + b * b;
    if (1e-290..1e290).contains(&square) { square.sqrt() } else { a.hypot(b) }
}

fn reciprocal(x: Interval) -> Interval {
    if x.low >= 0.0 {
        x.map(|x| 1.0 / x.abs())
    } else if x.high <= 0.0 {
        x.map(|x| -1.0 / x.abs())
    } else {
        Interval::ALL
    }
}

#[inline]
fn power(x: Interval, exponent: f64) -> Interval {
    match exponent {
        0.0 => ONE,
        1.0 => x,
        2.0 => x.abs().map(|x| x * x),
        0.5 => x.map(|x| x.max(0.0).sqrt()),
        _ if exponent < 0.0 => reciprocal(power(x, -exponent)),
        _ if exponent % 2.0 == 0.0 => x.abs().map(|x| x.powf(exponent)),
        _ if exponent % 2.0 == 1.0 => x.map(|x| x.powf(exponent)),
        _ => x.map(|x| x.max(0.0).powf(exponent)),
    }
}

fn sine(x: Interval) -> Interval {
    let holds = |phase: f64| ((x.high - phase) / TAU).floor() >= ((x.low - phase) / TAU).ceil();
    if !x.width().is_finite() {
        return SIGNS;
    }
    let ends = x.map(f64::sin);
    Interval {
        low: if holds(-FRAC_PI_2) { -1.0 } else { ends.low },
        high: if holds(FRAC_PI_2) { 1.0 } else { ends.high },
    }
}

fn cosine(x: Interval) -> Interval {
    sine(x + Interval::point(FRAC_PI_2))
}
