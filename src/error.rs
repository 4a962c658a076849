//! Why a call failed.

use std::fmt;
use std::path::{Path, PathBuf};

/// Why a call failed. Each message names the cause and the place.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The input is malformed.
    #[error("{0}")]
    Invalid(String),
    /// The matrix is not of a kind that this crate solves.
    #[error(transparent)]
    Matrix(#[from] MatrixFault),
    /// An option does not apply to this problem.
    #[error(transparent)]
    Unsupported(#[from] Unsupported),
    /// The system is singular and its right-hand side is out of range.
    #[error("no solution exists: {0}")]
    NoSolution(NetSource),
    /// The iteration ended without a solution.
    #[error("not solved: {0}")]
    NotSolved(String),
    /// The input is past a stated limit, or past the memory that this process may use.
    #[error("{0}")]
    TooLarge(String),
    /// The operating system failed to read or write.
    #[error(transparent)]
    Io(#[from] std::io::Error),
    /// Any of the others, met in one of several right-hand sides.
    #[error("column {column} (from 0): {cause}")]
    InColumn {
        /// Which one, counting from 0.
        column: usize,
        /// What was wrong with it.
        cause: Box<Error>,
    },
    /// Any of the others, met in a file.
    #[error("{}: {cause}", path.display())]
    InFile {
        /// The file.
        path: PathBuf,
        /// What was wrong with it.
        cause: Box<Error>,
    },
}

/// What makes a matrix unfit. Rows and columns count from 0.
#[derive(Clone, Copy, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the messages say what the fields are")]
pub enum MatrixFault {
    /// It is rectangular.
    #[error(
        "the matrix has {rows} rows and {columns} columns, but only a square one can be solved; \
         for least squares, form A'A"
    )]
    NotSquare { rows: usize, columns: usize },
    /// An entry differs from its mirror image, and the method needs a symmetric matrix.
    #[error(
        "the matrix is not symmetric: entry ({row}, {column}) is {value:?} but ({column}, {row}) is \
         {mirror:?}, counting from 0, so the method that was asked for does not apply"
    )]
    NotSymmetric { row: usize, column: usize, value: f64, mirror: f64 },
    /// All the entries lie on one side of the diagonal.
    #[error(
        "the matrix is not symmetric: entry ({row}, {column}) is {value:?} but ({column}, {row}) is \
         0.0, counting from 0; only one triangle is stored: add the other, or write `symmetric` in \
         the Matrix Market banner"
    )]
    OneTriangle { row: usize, column: usize, value: f64 },
    /// A diagonal entry is zero, or differs in sign from the others, and CG was asked for.
    #[error(
        "the matrix is indefinite: row {row} (from 0) has {diagonal:?} on the diagonal, where all \
         must be of one sign; conjugate gradients need a definite matrix"
    )]
    Indefinite { row: usize, diagonal: f64 },
}

/// An option that does not apply.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum Unsupported {
    /// The preconditioner does not suit the matrix, or does not run on several ranks.
    #[error("the preconditioner {name} {reason}")]
    Precond {
        /// Its name.
        name: &'static str,
        /// What it needs.
        reason: String,
    },
    /// The Krylov method does not suit the problem or the preconditioner.
    #[error("the method {name} {reason}")]
    Method {
        /// Its name.
        name: &'static str,
        /// What it needs.
        reason: &'static str,
    },
    /// The storage does not suit the problem, or does not run on several ranks.
    #[error("{name} storage {reason}")]
    Storage {
        /// Its name.
        name: &'static str,
        /// What it needs.
        reason: &'static str,
    },
}

/// Sources that do not add up to zero on a floating component, where no value is fixed.
/// [`Options::balance`](crate::Options::balance) subtracts them.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct NetSource {
    /// The first row of the floating component, counting from 0.
    pub row: usize,
    /// The number of its rows.
    pub size: usize,
    /// The sum of the right-hand side over them.
    pub net: f64,
    /// The first row as a cell's index, if the system is a grid problem's.
    pub cell: Option<String>,
    /// Whether the null vector is a constant. If not, `net` is the right-hand side's product with
    /// the one of unit length.
    pub is_constant: bool,
}

impl fmt::Display for NetSource {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let Self { row, size, net, cell, is_constant } = self;
        if !is_constant {
            return write!(
                formatter,
                "the matrix is singular, to rounding, on the {size} connected rows that include \
                 row {row} (from 0), and the right-hand side has a part of {net:.6e} along a null \
                 vector, such as a net force or moment on a free body; fix more values"
            );
        }
        let unit = if cell.is_some() { "cell" } else { "row" };
        write!(
            formatter,
            "no value is fixed on the component of {size} {unit}{} that holds {}, and its sources \
             add up to {net:.6e} instead of 0; fix a value in it",
            if *size == 1 { "" } else { "s" },
            cell.clone().unwrap_or_else(|| format!("row {row} (from 0)")),
        )
    }
}

impl Error {
    /// The error itself, or the cause that it places in a file or a column.
    pub fn root(&self) -> &Self {
        match self {
            Self::InFile { cause, .. } | Self::InColumn { cause, .. } => cause.root(),
            other => other,
        }
    }

    /// Names the file in which this error was met.
    pub fn in_file(self, path: &Path) -> Self {
        Self::InFile { path: path.to_owned(), cause: Box::new(self) }
    }
}

/// The result of any call that can refuse its input.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Returns [`Error::Invalid`] with a formatted message.
macro_rules! refuse {
    ($($message:tt)*) => {
        return Err($crate::Error::Invalid(format!($($message)*)))
    };
}
pub(crate) use refuse;
