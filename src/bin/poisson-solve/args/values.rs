//! The small languages of the flags' values.

use std::fmt;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::sync::LazyLock;

use poisson_solve::frontend::{WallCondition, Walls, looks_like_file};
use poisson_solve::io::{Expression, is_array_file};
use poisson_solve::{Axis, Error};

pub fn not_negative(text: &str) -> Result<f64, String> {
    text.parse()
        .ok()
        .filter(|value| (0.0..f64::INFINITY).contains(value))
        .ok_or("it must be zero or a positive number".into())
}

/// `NAME=VALUE`, with the `earlier` constants known.
fn definition(text: &str, earlier: &[(String, f64)]) -> Result<(String, f64), Error> {
    let slip = || Error::Invalid("write NAME=VALUE with a number, as in r=0.3".into());
    let (name, value) = text.split_once('=').ok_or_else(slip)?;
    let value = Expression::parse_with(value, earlier, &[])?.constant().ok_or_else(slip)?;
    let all = [earlier, &[(name.trim().to_owned(), value)]].concat();
    Expression::parse_with("0", &all, &[]).map(|_| (name.trim().to_owned(), value))
}

/// The constants of `--let`. They are read before the other flags, whose values may use them.
static CONSTANTS: LazyLock<Result<Vec<(String, f64)>, String>> = LazyLock::new(|| {
    let mut words = std::env::args_os().map(|word| word.to_string_lossy().into_owned());
    let mut constants = Vec::new();
    while let Some(word) = words.next() {
        let text = if word == "--let" {
            words.next()
        } else {
            word.strip_prefix("--let=").map(Into::into)
        };
        if let Some(text) = text {
            constants.push(
                definition(&text, &constants)
                    .map_err(|error| format!("in --let {text}: {error}"))?,
            );
        }
    }
    Ok(constants)
});

/// Checks a value of `--let`.
pub fn defined(text: &str) -> Result<String, String> {
    CONSTANTS.as_ref().map(|_| text.to_owned()).map_err(Clone::clone)
}

pub fn expression(text: &str) -> Result<Expression, Error> {
    Expression::parse_with(
        text,
        CONSTANTS.as_ref().map_err(|fault| Error::Invalid(fault.clone()))?,
        &[],
    )
}

/// `AXIS=VALUE`.
#[derive(Clone)]
pub struct Along(pub Axis, pub String);

impl FromStr for Along {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let along = text.split_once('=').and_then(|(name, value)| {
            let axis = [Axis::X, Axis::Y, Axis::Z]
                .into_iter()
                .find(|axis| axis.to_string() == name.trim());
            Some(Self(axis?, value.to_owned()))
        });
        along.ok_or("start with the axis, as in x=... or y=...")
    }
}

/// A number, or an expression with no variable such as `2*pi`.
pub fn constant(text: &str) -> Result<f64, String> {
    let value = expression(text).ok().and_then(|expression| expression.constant());
    value.filter(|value| value.is_finite()).ok_or(format!("`{text}` is not a finite number"))
}

/// `N`, `NXxNY` or `NXxNYxNZ`.
#[derive(Clone)]
pub struct Cells(pub Vec<usize>);

impl FromStr for Cells {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let sizes: Option<Vec<usize>> = text
            .split(['x', 'X'])
            .map(|size| size.trim().parse().ok().filter(|&size| size > 0))
            .collect();
        match sizes.as_deref() {
            Some(&[side]) => Ok(Self(vec![side; 2])),
            Some(sizes) if sizes.len() <= 3 => Ok(Self(sizes.to_vec())),
            _ => Err("write N, NXxNY or NXxNYxNZ, with whole numbers of at least 1"),
        }
    }
}

/// `X0:X1,Y0:Y1[,Z0:Z1]`.
#[derive(Clone)]
pub struct Domain(pub Vec<Range<f64>>);

impl FromStr for Domain {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let range = |text: &str| {
            let (start, end) = text
                .split_once(':')
                .ok_or(format!("`{text}` is not a range; write it as in 0:1,-1:1"))?;
            Ok(constant(start)?..constant(end)?)
        };
        text.split(',').map(range).collect::<Result<_, String>>().map(Self)
    }
}

/// Numbers with commas between.
#[derive(Clone)]
pub struct List(pub Vec<f64>);

impl FromStr for List {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        text.split(',').map(constant).collect::<Result<_, _>>().map(Self)
    }
}

/// An `F` as it was written, with its file not yet read.
#[derive(Clone)]
pub enum FieldText {
    Expression(String, Expression),
    File(PathBuf),
}

impl FromStr for FieldText {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let path = Path::new(text);
        match expression(text) {
            Ok(found)
                if found.arrays() == [text] || !found.arrays().is_empty() && path.is_file() =>
            {
                Ok(Self::File(text.into()))
            }
            Ok(expression) => Ok(Self::Expression(text.to_owned(), expression)),
            Err(_) if is_array_file(path) || path.is_file() => Ok(Self::File(text.into())),
            Err(_) if looks_like_file(text) => Err(Error::Invalid(
                "it is no expression, and there is no such file; a field is read from .npy, .npz, \
                 .mtx, a text table, .png, .tif or a raw volume"
                    .into(),
            )),
            Err(error) => Err(error),
        }
    }
}

impl fmt::Display for FieldText {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Expression(text, _) => text.fmt(formatter),
            Self::File(path) => path.display().fmt(formatter),
        }
    }
}

/// `WALLS=KIND`.
#[derive(Clone)]
pub struct Condition {
    pub walls: Walls,
    pub kind: WallCondition<FieldText>,
}

impl FromStr for Condition {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let (walls, kind) = text.split_once('=').ok_or_else(|| {
            Error::Invalid("write WALLS=KIND, as in left=1 or top,bottom=neumann".into())
        })?;
        Ok(Self { walls: walls.parse()?, kind: WallCondition::parse(kind, str::parse)? })
    }
}
