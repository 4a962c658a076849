//! What a solve tells its caller.

use std::fmt;

/// How a solve ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    /// The tolerance is met, by a residual computed afresh.
    Converged,
    /// `f64` cannot reach the tolerance here; the solution is as good as rounding lets it be.
    RoundingFloor,
    /// The limit on iterations came first.
    MaxIterations,
    /// The matrix is not positive definite.
    Indefinite,
    /// The iteration diverged or met a NaN, or the preconditioner is not positive definite.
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
    /// The number of CG steps.
    pub iterations: usize,
    /// `|b - A x| / |b|`, computed afresh from the solution; 0 when `b` is 0.
    pub relative_residual: f64,
    /// The preconditioned matrix's condition number, from below, by Lanczos; 1 with no steps.
    pub condition_estimate: f64,
}

impl Report {
    /// The report if the system was solved, and otherwise an error that says what to try.
    pub fn solved(self) -> crate::Result<Self> {
        let advice = match self.status {
            Status::Converged | Status::RoundingFloor => return Ok(self),
            Status::MaxIterations => {
                "raise the limit on iterations or use a stronger preconditioner"
            }
            Status::Indefinite => {
                "the matrix is not positive definite, so use MINRES or a direct solver; if it is a \
                 singular one that was rounded, make its rows add up to zero again in f64"
            }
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
    /// The current iterate. Rows that are solved directly are zero until the end.
    pub x: &'a [f64],
}
