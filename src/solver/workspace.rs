//! What a solve keeps for the next.

use std::time::Instant;

use super::accuracy::Ranges;
use super::mixed::Single;
use super::start::Constants;
use super::{Report, Sample, Status};
use crate::kernel::Buffer;
use crate::krylov::{Basis, Lanczos, Vectors};

/// The vectors and records of a solve, kept for the next. One that is never written takes no
/// memory.
pub(crate) struct Workspace {
    pub vectors: Vectors,
    pub(super) single: Single,
    pub(super) basis: Basis,
    /// What rounding leaves out of the solution, if `has_low`.
    pub low: Buffer<f64>,
    pub has_low: bool,
    pub history: Vec<Sample>,
    /// The time spent on what a later solve need not do again.
    pub setup_seconds: f64,
    /// One for each component.
    pub(super) sums: Vec<f64>,
    pub(super) modes: Vec<f64>,
    pub(super) ranges: Ranges,
    pub(super) constants: Constants,
    pub(super) lanczos: Lanczos,
    pub(super) began: Instant,
}

impl Workspace {
    pub fn new(size: usize) -> Self {
        Self {
            vectors: Vectors::zeros(size),
            single: Single::default(),
            basis: Basis::default(),
            low: Buffer::zeros(size),
            has_low: false,
            history: Vec::with_capacity(4096),
            setup_seconds: 0.0,
            sums: Vec::new(),
            modes: Vec::new(),
            ranges: Ranges::default(),
            constants: Constants::default(),
            lanczos: Lanczos::with_capacity(4096),
            began: Instant::now(),
        }
    }

    /// Starts a new history, which the runs until the next call add to.
    pub fn begin(&mut self) {
        self.history.clear();
        (self.has_low, self.setup_seconds, self.began) = (false, 0.0, Instant::now());
    }

    /// The report for `b = 0`.
    pub fn nothing_to_solve(&mut self) -> Report {
        self.restate(0.0);
        Report {
            status: Status::Converged,
            relative_residual: 0.0,
            error_estimate: 0.0,
            ..Report::UNSOLVED
        }
    }

    pub(super) fn iterations(&self) -> usize {
        self.history.len().saturating_sub(1)
    }

    /// Puts a fresh residual in the history, in place of the recurrence's.
    pub(super) fn restate(&mut self, relative_residual: f64) {
        match self.history.last_mut() {
            Some(last) => last.relative_residual = relative_residual,
            None => self.history.push(Sample { seconds: 0.0, relative_residual }),
        }
    }
}
