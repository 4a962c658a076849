//! The small languages of the flags' values.

use std::fmt;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use poisson_solve::Error;
use poisson_solve::frontend::{WallCondition, Walls, looks_like_file};
use poisson_solve::io::{Expression, is_array_file};

pub fn not_negative(text: &str) -> Result<f64, String> {
    text.parse()
        .ok()
        .filter(|value| (0.0..f64::INFINITY).contains(value))
        .ok_or("it must be zero or a positive number".into())
}

/// A number, or an expression with no variable such as `2*pi`.
fn constant(text: &str) -> Result<f64, String> {
    let value = Expression::parse(text).ok().and_then(|expression| expression.constant());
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
        match Expression::parse(text) {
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
