//! The operators and functions, each as a loop over a block of cells.

use std::borrow::Cow;

use super::bounds::hypot;
use super::erf::{erf, erfc};
use crate::grid::SAMPLES;
use crate::kernel::simd::lanes;

/// A value for each cell of a block, or one value for them all.
pub(super) type Values<'a> = Cow<'a, [f64]>;
type Few = [f64; SAMPLES];

/// What an operation is, for the rules that bound it and find its jumps.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Kind {
    Add,
    Subtract,
    Multiply,
    Divide,
    Modulo,
    Power,
    /// To a fixed exponent.
    Raise(f32),
    Negate,
    Compare,
    And,
    Or,
    Not,
    Choice,
    Sin,
    Cos,
    Tan,
    Asin,
    Acos,
    Atan,
    Atan2,
    Sinh,
    Cosh,
    Tanh,
    Asinh,
    Acosh,
    Atanh,
    Exp,
    Log,
    Cbrt,
    /// With the sign of its slope.
    Erf(i8),
    Hypot,
    Abs,
    Min,
    Max,
    Sign,
    /// Up or down to a whole number.
    Floor,
    Round,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Operation {
    pub kind: Kind,
    function: Function,
}

/// For a block of cells, for one point, and for a few.
#[derive(Clone, Copy, Debug)]
enum Function {
    Unary(fn(Values) -> Vec<f64>, fn(f64) -> f64, fn(&Few) -> Few),
    Binary(fn(Values, Values) -> Vec<f64>, fn(f64, f64) -> f64, fn(&Few, &Few) -> Few),
    /// `where(condition, then, otherwise)`.
    Choice,
}

impl Operation {
    #[inline]
    pub fn operands(self) -> usize {
        match self.function {
            Function::Unary(..) => 1,
            Function::Binary(..) => 2,
            Function::Choice => 3,
        }
    }

    #[inline]
    pub fn at(self, operands: &[f64]) -> f64 {
        match (self.function, operands[0]) {
            (Function::Unary(_, apply, _), first) => apply(first),
            (Function::Binary(_, apply, _), first) => apply(first, operands[1]),
            (Function::Choice, 0.0) => operands[2],
            (Function::Choice, unknown) if unknown.is_nan() => unknown,
            (Function::Choice, _) => operands[1],
        }
    }

    /// [`Operation::at`] for a few points.
    #[inline]
    pub fn at_each(self, operands: &[Few]) -> Few {
        match self.function {
            Function::Unary(.., apply) => apply(&operands[0]),
            Function::Binary(.., apply) => apply(&operands[0], &operands[1]),
            Function::Choice => lanes(|at| self.at(&lanes::<_, 3>(|one| operands[one][at]))),
        }
    }

    /// Takes the operands from `pop`, the last one first.
    pub fn apply<'a>(self, mut pop: impl FnMut() -> Values<'a>) -> Vec<f64> {
        let last = pop();
        match self.function {
            Function::Unary(apply, ..) => apply(last),
            Function::Binary(apply, ..) => apply(pop(), last),
            Function::Choice => {
                let (then, condition) = (pop(), pop());
                let at = |values: &[f64], cell: usize| values[cell.min(values.len() - 1)];
                let choose =
                    |cell| self.at(&[at(&condition, cell), at(&then, cell), at(&last, cell)]);
                (0..condition.len().max(then.len()).max(last.len())).map(choose).collect()
            }
        }
    }
}

fn map(values: Values, function: impl Fn(f64) -> f64) -> Vec<f64> {
    match values {
        Cow::Borrowed(values) => values.iter().map(|&value| function(value)).collect(),
        Cow::Owned(values) => values.into_iter().map(function).collect(),
    }
}

fn combine(left: Values, right: Values, function: impl Fn(f64, f64) -> f64) -> Vec<f64> {
    match (&*left, &*right) {
        (&[a], _) => map(right, |b| function(a, b)),
        (_, &[b]) => map(left, |a| function(a, b)),
        _ => left.into_owned().into_iter().zip(&*right).map(|(a, &b)| function(a, b)).collect(),
    }
}

// Macros, so that each function is compiled into a loop of its own, which can be vectorised.
macro_rules! unary {
    ($kind:expr, $function:expr) => {{
        const ONE: fn(f64) -> f64 = $function;
        let few = |values: &Few| lanes(|at| ONE(values[at]));
        Operation { kind: $kind, function: Function::Unary(|all| map(all, $function), ONE, few) }
    }};
}

macro_rules! binary {
    ($kind:expr, $function:expr) => {{
        const ONE: fn(f64, f64) -> f64 = $function;
        let few = |a: &Few, b: &Few| lanes(|at| ONE(a[at], b[at]));
        let function = Function::Binary(|a, b| combine(a, b, $function), ONE, few);
        Operation { kind: $kind, function }
    }};
}

pub(super) const NEGATE: Operation = unary!(Kind::Negate, |a| -a);
pub(super) const NOT: Operation = unary!(Kind::Not, |a| truth(a == 0.0, a, a));

/// How tightly an operator binds, from the loosest.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub(super) enum Precedence {
    Lowest,
    Or,
    And,
    Comparison,
    Sum,
    Product,
    Power,
}

pub(super) fn operator(symbol: &str) -> Option<(Precedence, Operation)> {
    use Precedence::*;
    Some(match symbol {
        "or" | "||" | "|" => (Or, binary!(Kind::Or, |a, b| truth(a != 0.0 || b != 0.0, a, b))),
        "and" | "&&" | "&" => (And, binary!(Kind::And, |a, b| truth(a != 0.0 && b != 0.0, a, b))),
        "<" => (Comparison, binary!(Kind::Compare, |a, b| truth(a < b, a, b))),
        "<=" => (Comparison, binary!(Kind::Compare, |a, b| truth(a <= b, a, b))),
        ">" => (Comparison, binary!(Kind::Compare, |a, b| truth(a > b, a, b))),
        ">=" => (Comparison, binary!(Kind::Compare, |a, b| truth(a >= b, a, b))),
        "==" => (Comparison, binary!(Kind::Compare, |a, b| truth(a == b, a, b))),
        "!=" => (Comparison, binary!(Kind::Compare, |a, b| truth(a != b, a, b))),
        "+" => (Sum, binary!(Kind::Add, |a, b| a + b)),
        "-" => (Sum, binary!(Kind::Subtract, |a, b| a - b)),
        "*" => (Product, binary!(Kind::Multiply, |a, b| a * b)),
        "/" => (Product, binary!(Kind::Divide, |a, b| a / b)),
        "%" => (Product, binary!(Kind::Modulo, modulo)),
        "^" | "**" => (Power, binary!(Kind::Power, f64::powf)),
        _ => return None,
    })
}

/// A quicker way to raise to this `exponent`.
pub(super) fn small_power(exponent: f64) -> Option<Operation> {
    Some(match exponent {
        2.0 => unary!(Kind::Raise(2.0), |a| a * a),
        3.0 => unary!(Kind::Raise(3.0), |a| a * a * a),
        4.0 => unary!(Kind::Raise(4.0), |a| (a * a) * (a * a)),
        0.5 => unary!(Kind::Raise(0.5), f64::sqrt),
        _ => return None,
    })
}

pub(super) fn function(name: &str) -> Option<Operation> {
    Some(match name {
        "sin" => unary!(Kind::Sin, f64::sin),
        "cos" => unary!(Kind::Cos, f64::cos),
        "tan" => unary!(Kind::Tan, f64::tan),
        "asin" | "arcsin" => unary!(Kind::Asin, f64::asin),
        "acos" | "arccos" => unary!(Kind::Acos, f64::acos),
        "atan" | "arctan" => unary!(Kind::Atan, f64::atan),
        "sinh" => unary!(Kind::Sinh, f64::sinh),
        "cosh" => unary!(Kind::Cosh, f64::cosh),
        "tanh" => unary!(Kind::Tanh, f64::tanh),
        "asinh" | "arcsinh" => unary!(Kind::Asinh, f64::asinh),
        "acosh" | "arccosh" => unary!(Kind::Acosh, f64::acosh),
        "atanh" | "arctanh" => unary!(Kind::Atanh, f64::atanh),
        "exp" => unary!(Kind::Exp, f64::exp),
        "log" | "ln" => unary!(Kind::Log, f64::ln),
        "log2" => unary!(Kind::Log, f64::log2),
        "log10" => unary!(Kind::Log, f64::log10),
        "sqrt" => unary!(Kind::Raise(0.5), f64::sqrt),
        "cbrt" => unary!(Kind::Cbrt, f64::cbrt),
        "erf" => unary!(Kind::Erf(1), erf),
        "erfc" => unary!(Kind::Erf(-1), erfc),
        "abs" => unary!(Kind::Abs, f64::abs),
        "sign" => unary!(Kind::Sign, |a| if a == 0.0 { 0.0 } else { a.signum() }),
        "floor" => unary!(Kind::Floor, f64::floor),
        "ceil" => unary!(Kind::Floor, f64::ceil),
        "round" => unary!(Kind::Round, f64::round_ties_even),
        "atan2" | "arctan2" => binary!(Kind::Atan2, f64::atan2),
        "hypot" => binary!(Kind::Hypot, hypot),
        "pow" => binary!(Kind::Power, f64::powf),
        "mod" => binary!(Kind::Modulo, modulo),
        "min" => binary!(Kind::Min, |a, b| if a < b || a.is_nan() { a } else { b }),
        "max" => binary!(Kind::Max, |a, b| if a > b || a.is_nan() { a } else { b }),
        "where" | "if" => Operation { kind: Kind::Choice, function: Function::Choice },
        _ => return None,
    })
}

/// An operator or a function that is known to exist.
pub(super) fn named(name: &str) -> Operation {
    operator(name).map(|found| found.1).or(function(name)).expect("the name is built in")
}

/// 1 or 0; but NaN if `a` or `b` is, so that a test does not hide an undefined value.
fn truth(holds: bool, a: f64, b: f64) -> f64 {
    if a.is_nan() || b.is_nan() { f64::NAN } else { f64::from(holds) }
}

/// The remainder with the sign of `b`, as in Python.
fn modulo(a: f64, b: f64) -> f64 {
    let remainder = a % b;
    if remainder != 0.0 && (remainder < 0.0) != (b < 0.0) { remainder + b } else { remainder }
}
