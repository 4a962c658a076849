//! Why a call failed.

use std::path::{Path, PathBuf};

/// Why a call failed. Each message names the cause, the place and the way out.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The input is malformed, or is not a kind of problem that this crate solves.
    #[error("{0}")]
    Invalid(String),
    /// The system is singular and its right-hand side is out of range.
    #[error("no solution exists: {0}")]
    NoSolution(String),
    /// The iteration ended without a solution.
    #[error("not solved: {0}")]
    NotSolved(String),
    /// The input is past a stated limit, or past the memory that this process may use.
    #[error("{0}")]
    TooLarge(String),
    /// The operating system failed to read or write.
    #[error(transparent)]
    Io(#[from] std::io::Error),
    /// Any of the others, met in a file.
    #[error("{}: {cause}", path.display())]
    InFile {
        /// The file.
        path: PathBuf,
        /// What was wrong with it.
        cause: Box<Error>,
    },
}

impl Error {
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
