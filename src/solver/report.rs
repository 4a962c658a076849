//! What a solve tells its caller.

use std::fmt;

/// How a solve ended, from the best outcome to the worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Status {
    /// A fresh residual meets the tolerance, and the error is within about `100 rtol` of the
    /// solution's spread.
    Converged,
    /// `f64` cannot reach the tolerance here. The solution is about as good as a direct solver's,
    /// and its error is under 1e-3 of its largest value.
    RoundingFloor,
    /// `f64` can do no better, but the error may be larger than that.
    IllConditioned,
    /// The limit on iterations came first.
    MaxIterations,
    /// CG was asked for, and the matrix is not positive definite.
    Indefinite,
    /// The iteration diverged, stagnated or met a NaN, or the preconditioner is not positive definite.
    Breakdown,
    /// The caller's callback stopped it.
    Stopped,
}

impl Status {
    /// Whether the vector left behind is the solution.
    pub fn is_solved(self) -> bool {
        matches!(self, Self::Converged | Self::RoundingFloor)
    }
}

impl fmt::Display for Status {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.pad(match self {
            Self::Converged => "converged",
            Self::RoundingFloor => "rounding-floor",
            Self::IllConditioned => "ill-conditioned",
            Self::MaxIterations => "max-iterations",
            Self::Indefinite => "indefinite",
            Self::Breakdown => "breakdown",
            Self::Stopped => "stopped",
        })
    }
}

/// The outcome of one solve.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Report {
    /// How it ended.
    pub status: Status,
    /// The number of steps of the Krylov method.
    pub iterations: usize,
    /// `|b - A x| / |b|`, computed afresh from the solution; 0 when `b` is 0.
    pub relative_residual: f64,
    /// The estimated largest error of the solution, over its spread; over its size if it is
    /// constant. NaN where nothing is known: for a caller's own operator, after `atol` was met, or
    /// in a run that was cut short.
    pub error_estimate: f64,
    /// The preconditioned matrix's condition number, from below, by Lanczos; 1 with no steps, and
    /// NaN under a method other than CG.
    pub condition_estimate: f64,
}

impl Report {
    /// Before any solve.
    pub(crate) const UNSOLVED: Self = Self {
        status: Status::Stopped,
        iterations: 0,
        relative_residual: 1.0,
        error_estimate: f64::NAN,
        condition_estimate: 1.0,
    };

    /// One report for two solves, with the worse of each figure.
    pub fn worst(self, other: Self) -> Self {
        let worse = |a: f64, b: f64| if a > b || a.is_nan() { a } else { b };
        Self {
            status: self.status.max(other.status),
            iterations: self.iterations.max(other.iterations),
            relative_residual: worse(self.relative_residual, other.relative_residual),
            error_estimate: worse(self.error_estimate, other.error_estimate),
            condition_estimate: worse(self.condition_estimate, other.condition_estimate),
        }
    }

    /// The report if the system was solved, and otherwise an error that says what to try.
    pub fn solved(self) -> crate::Result<Self> {
        let advice = match self.status {
            Status::Converged | Status::RoundingFloor => return Ok(self),
            Status::IllConditioned => {
                "the matrix is too near to a singular one for f64, and may have no solution"
            }
            Status::MaxIterations => {
                "raise the limit on iterations or use a stronger preconditioner"
            }
            Status::Indefinite => "the matrix is not positive definite, so use the method minres",
            Status::Breakdown => {
                "the matrix may be singular with no solution, or too badly scaled for f64"
            }
            Status::Stopped => "the callback ended the run",
        };
        Err(crate::Error::NotSolved(format!(
            "{} after {} iterations, at a relative residual of {:.1e}; {advice}",
            self.status, self.iterations, self.relative_residual
        )))
    }
}

/// One line of a solve's history. The first is the start, and each other follows one step.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Sample {
    /// The time since the solve began.
    pub seconds: f64,
    /// The residual's norm over that of `b`.
    pub relative_residual: f64,
}

/// What a callback sees after each step.
#[derive(Clone, Copy, Debug)]
pub struct Progress<'a> {
    /// The number of steps so far.
    pub iteration: usize,
    /// The residual's norm over that of `b`, as the recurrence has it.
    pub relative_residual: f64,
    /// The samples so far.
    pub history: &'a [Sample],
    /// The current iterate. It stands still during any refinement of the first solve.
    pub x: &'a [f64],
}
