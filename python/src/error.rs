//! The solver's errors as Python's exceptions.

use poisson_solve::Error;
use poisson_solve::frontend::{Setting, explain};
use pyo3::exceptions::{PyMemoryError, PyValueError};
use pyo3::{PyErr, import_exception};

import_exception!(poisson_solve._errors, NoSolutionError);
import_exception!(poisson_solve._errors, NotSolvedError);

/// An exception on its way to Python, which `?` can make from the solver's errors too.
pub struct Raised(PyErr);

pub type Result<T> = std::result::Result<T, Raised>;

pub fn refuse<T>(message: String) -> Result<T> {
    Err(Error::Invalid(message).into())
}

impl From<Error> for Raised {
    fn from(error: Error) -> Self {
        let message = explain(&error, |setting| match setting {
            Setting::On(name) => format!("{name}=True"),
            Setting::Choice(name, value) => format!("{name}=\"{value}\""),
        });
        Self(match error.root() {
            Error::NoSolution(_) => NoSolutionError::new_err(message),
            Error::NotSolved(_) => NotSolvedError::new_err(message),
            Error::TooLarge(_) => PyMemoryError::new_err(message),
            _ => PyValueError::new_err(message),
        })
    }
}

impl From<PyErr> for Raised {
    fn from(error: PyErr) -> Self {
        Self(error)
    }
}

impl From<numpy::AsSliceError> for Raised {
    fn from(error: numpy::AsSliceError) -> Self {
        Self(error.into())
    }
}

impl From<Raised> for PyErr {
    fn from(raised: Raised) -> Self {
        raised.0
    }
}
