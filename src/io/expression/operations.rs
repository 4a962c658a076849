//! The operators and functions, each as a loop over a block of cells.

use std::borrow::Cow;

/// A value for each cell of a block, or one value for them all.
pub(super) type Values<'a> = Cow<'a, [f64]>;

#[derive(Clone, Copy, Debug)]
pub(super) enum Operation {
    Unary(fn(Values) -> Vec<f64>),
    Binary(fn(Values, Values) -> Vec<f64>),
    /// `where(condition, then, otherwise)`.
    Choice,
}

impl Operation {
    pub fn operands(self) -> usize {
        match self {
            Self::Unary(_) => 1,
            Self::Binary(_) => 2,
            Self::Choice => 3,
        }
    }

    /// Takes the operands from `pop`, the last one first.
    pub fn apply<'a>(self, mut pop: impl FnMut() -> Values<'a>) -> Vec<f64> {
        let last = pop();
        match self {
            Self::Unary(apply) => apply(last),
            Self::Binary(apply) => apply(pop(), last),
            Self::Choice => {
                let (then, condition) = (pop(), pop());
                let at = |values: &[f64], cell: usize| values[cell.min(values.len() - 1)];
                let choose = |cell| match at(&condition, cell) {
                    0.0 => at(&last, cell),
                    unknown if unknown.is_nan() => unknown,
                    _ => at(&then, cell),
                };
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
    ($function:expr) => {
        Operation::Unary(|values| map(values, $function))
    };
}

macro_rules! binary {
    ($function:expr) => {
        Operation::Binary(|left, right| combine(left, right, $function))
    };
}

pub(super) const NEGATE: Operation = unary!(|a| -a);
pub(super) const NOT: Operation = unary!(|a| truth(a == 0.0, a, a));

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
        "or" | "||" | "|" => (Or, binary!(|a, b| truth(a != 0.0 || b != 0.0, a, b))),
        "and" | "&&" | "&" => (And, binary!(|a, b| truth(a != 0.0 && b != 0.0, a, b))),
        "<" => (Comparison, binary!(|a, b| truth(a < b, a, b))),
        "<=" => (Comparison, binary!(|a, b| truth(a <= b, a, b))),
        ">" => (Comparison, binary!(|a, b| truth(a > b, a, b))),
        ">=" => (Comparison, binary!(|a, b| truth(a >= b, a, b))),
        "==" => (Comparison, binary!(|a, b| truth(a == b, a, b))),
        "!=" => (Comparison, binary!(|a, b| truth(a != b, a, b))),
        "+" => (Sum, binary!(|a, b| a + b)),
        "-" => (Sum, binary!(|a, b| a - b)),
        "*" => (Product, binary!(|a, b| a * b)),
        "/" => (Product, binary!(|a, b| a / b)),
        "%" => (Product, binary!(modulo)),
        "^" | "**" => (Power, binary!(f64::powf)),
        _ => return None,
    })
}

/// A quicker way to raise to this `exponent`.
pub(super) fn small_power(exponent: f64) -> Option<Operation> {
    Some(match exponent {
        2.0 => unary!(|a| a * a),
        3.0 => unary!(|a| a * a * a),
        4.0 => unary!(|a| (a * a) * (a * a)),
        0.5 => unary!(f64::sqrt),
        _ => return None,
    })
}

pub(super) fn function(name: &str) -> Option<Operation> {
    Some(match name {
        "sin" => unary!(f64::sin),
        "cos" => unary!(f64::cos),
        "tan" => unary!(f64::tan),
        "asin" | "arcsin" => unary!(f64::asin),
        "acos" | "arccos" => unary!(f64::acos),
        "atan" | "arctan" => unary!(f64::atan),
        "sinh" => unary!(f64::sinh),
        "cosh" => unary!(f64::cosh),
        "tanh" => unary!(f64::tanh),
        "asinh" | "arcsinh" => unary!(f64::asinh),
        "acosh" | "arccosh" => unary!(f64::acosh),
        "atanh" | "arctanh" => unary!(f64::atanh),
        "exp" => unary!(f64::exp),
        "log" | "ln" => unary!(f64::ln),
        "log2" => unary!(f64::log2),
        "log10" => unary!(f64::log10),
        "sqrt" => unary!(f64::sqrt),
        "cbrt" => unary!(f64::cbrt),
        "abs" => unary!(f64::abs),
        "sign" => unary!(|a| if a == 0.0 { 0.0 } else { a.signum() }),
        "floor" => unary!(f64::floor),
        "ceil" => unary!(f64::ceil),
        "round" => unary!(f64::round_ties_even),
        "atan2" | "arctan2" => binary!(f64::atan2),
        "hypot" => binary!(f64::hypot),
        "pow" => binary!(f64::powf),
        "mod" => binary!(modulo),
        "min" => binary!(|a, b| if a < b || a.is_nan() { a } else { b }),
        "max" => binary!(|a, b| if a > b || a.is_nan() { a } else { b }),
        "where" | "if" => Operation::Choice,
        _ => return None,
    })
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
