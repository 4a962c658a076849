//! What a solve tells its caller, at the end and after each step.

use std::ffi::{c_char, c_void};
use std::ops::ControlFlow;

use poisson_solve::{Progress, Report, Result, Status};

use crate::ranks::Ranks;

/// Solved: a fresh residual meets the tolerance, and so does the estimated error.
pub const POISSON_STATUS_CONVERGED: i32 = 0;
/// Solved, as well as double precision allows; the error is under 1e-3 of the largest value.
pub const POISSON_STATUS_ROUNDING_FLOOR: i32 = 1;
/// Double precision allows no better, but the error may be larger than that.
pub const POISSON_STATUS_ILL_CONDITIONED: i32 = 2;
/// The limit on iterations came first.
pub const POISSON_STATUS_MAX_ITERATIONS: i32 = 3;
/// CG was asked for, and the matrix is not definite.
pub const POISSON_STATUS_INDEFINITE: i32 = 4;
/// The iteration diverged, stagnated or met a NaN.
pub const POISSON_STATUS_BREAKDOWN: i32 = 5;
/// The callback stopped it, or an error came before it began.
pub const POISSON_STATUS_STOPPED: i32 = 6;

/// The outcome of one solve.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct poisson_report {
    /// A POISSON_STATUS_ constant.
    pub status: i32,
    /// The number of Krylov steps.
    pub iterations: i32,
    /// |b - A x| / |b|, computed afresh from the solution.
    pub relative_residual: f64,
    /// The estimated largest error of the solution, over its spread. NaN if it is not known.
    pub error_estimate: f64,
    /// The preconditioned matrix's condition number, from below. NaN unless the method is CG.
    pub condition_estimate: f64,
}

/// Called after each step, with the context that it was set with. Returning anything but 0 stops
/// the run, on all the ranks. It must not throw or jump out.
pub type poisson_callback = Option<
    unsafe extern "C" fn(context: *mut c_void, iteration: i32, relative_residual: f64) -> i32,
>;

/// A status as a word, such as "converged".
#[unsafe(no_mangle)]
pub extern "C" fn poisson_status_name(status: i32) -> *const c_char {
    let name = match status {
        POISSON_STATUS_CONVERGED => c"converged",
        POISSON_STATUS_ROUNDING_FLOOR => c"rounding-floor",
        POISSON_STATUS_ILL_CONDITIONED => c"ill-conditioned",
        POISSON_STATUS_MAX_ITERATIONS => c"max-iterations",
        POISSON_STATUS_INDEFINITE => c"indefinite",
        POISSON_STATUS_BREAKDOWN => c"breakdown",
        POISSON_STATUS_STOPPED => c"stopped",
        _ => c"unknown",
    };
    name.as_ptr()
}

impl From<Report> for poisson_report {
    fn from(report: Report) -> Self {
        let Report { relative_residual, error_estimate, condition_estimate, .. } = report;
        let status = match report.status {
            Status::Converged => POISSON_STATUS_CONVERGED,
            Status::RoundingFloor => POISSON_STATUS_ROUNDING_FLOOR,
            Status::IllConditioned => POISSON_STATUS_ILL_CONDITIONED,
            Status::MaxIterations => POISSON_STATUS_MAX_ITERATIONS,
            Status::Indefinite => POISSON_STATUS_INDEFINITE,
            Status::Stopped => POISSON_STATUS_STOPPED,
            _ => POISSON_STATUS_BREAKDOWN,
        };
        let iterations = report.iterations.try_into().unwrap_or(i32::MAX);
        Self { status, iterations, relative_residual, error_estimate, condition_estimate }
    }
}

/// The caller's place for some reports, which may be NULL and need not be initialised.
pub struct Reports(*mut poisson_report, usize);

impl Reports {
    /// Marks them as not begun, for the errors that come before a solve.
    pub unsafe fn new(first: *mut poisson_report, count: usize) -> Self {
        let (reports, unknown) = (Self(first, if first.is_null() { 0 } else { count }), f64::NAN);
        reports.write(std::iter::repeat(poisson_report {
            status: POISSON_STATUS_STOPPED,
            iterations: 0,
            relative_residual: unknown,
            error_estimate: unknown,
            condition_estimate: unknown,
        }));
        reports
    }

    fn write(&self, reports: impl Iterator<Item = poisson_report>) {
        // SAFETY: the caller of `new` vouched for that many places.
        (0..self.1)
            .zip(reports)
            .for_each(|(at, report)| unsafe { self.0.add(at).write_unaligned(report) });
    }

    /// An error unless all are solved.
    pub fn fill(&self, reports: &[Report]) -> Result<()> {
        self.write(reports.iter().map(|&report| report.into()));
        reports.iter().try_for_each(|report| report.solved().map(drop))
    }
}

#[derive(Clone, Copy, Default)]
pub struct Watch(pub poisson_callback, pub *mut c_void);

// SAFETY: only the thread that called the solve calls it; see `threads`.
unsafe impl Send for Watch {}

impl Watch {
    pub fn on(self, ranks: &Ranks) -> impl FnMut(&Progress) -> ControlFlow<()> + Send {
        let is_watched = ranks.any(self.0.is_some());
        move |progress| match is_watched && ranks.any(self.stops(progress)) {
            true => ControlFlow::Break(()),
            false => ControlFlow::Continue(()),
        }
    }

    fn stops(self, progress: &Progress) -> bool {
        let iteration = progress.iteration.try_into().unwrap_or(i32::MAX);
        // SAFETY: the caller set a function of this type, with its own context.
        self.0.is_some_and(|own| unsafe { own(self.1, iteration, progress.relative_residual) } != 0)
    }
}
