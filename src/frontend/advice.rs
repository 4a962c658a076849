//! The options that lead out of the library's errors, which themselves name none.

use crate::{Error, MatrixFault, Unsupported};

/// An option and its value, for a front end to spell as a flag or a keyword.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Setting {
    /// Turning on the option with this name.
    On(&'static str),
    /// The first is the option's name, and the second its value.
    Choice(&'static str, &'static str),
}

/// The message of `error`, and then the way out if a setting gives one.
pub fn explain(error: &Error, spell: impl Fn(Setting) -> String) -> String {
    let (advice, setting) = match error.root() {
        Error::NoSolution(_) => (", or subtract the net source with", Setting::On("balance")),
        Error::Unsupported(Unsupported::Precond { .. }) => {
            ("; use", Setting::Choice("precond", "auto"))
        }
        Error::Unsupported(Unsupported::Storage { .. }) => {
            ("; use", Setting::Choice("storage", "auto"))
        }
        Error::Matrix(MatrixFault::OneTriangle { .. }) => {
            ("; if a triangular system is meant, use", Setting::Choice("method", "gmres"))
        }
        Error::Matrix(MatrixFault::NotSymmetric { .. } | MatrixFault::Indefinite { .. })
        | Error::Unsupported(Unsupported::Method { .. }) => {
            ("; use", Setting::Choice("method", "auto"))
        }
        _ => return error.to_string(),
    };
    format!("{error}{advice} {}", spell(setting))
}
