//! A progress bar for runs that take long enough to wonder about.

use std::io::IsTerminal;
use std::ops::ControlFlow;
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use poisson_solve::Progress;

const PATIENCE: Duration = Duration::from_millis(500);
const STEPS: f64 = 1000.0;

/// Appears on a terminal after half a second, and is gone when dropped.
pub struct Bar {
    began: Option<Instant>,
    bar: Option<ProgressBar>,
}

impl Bar {
    /// For work that `began` then; it never appears if `is_wanted` is false.
    pub fn new(began: Instant, is_wanted: bool) -> Self {
        Self { began: (is_wanted && std::io::stderr().is_terminal()).then_some(began), bar: None }
    }

    /// Shows that the part `done` of the work, from 0 to 1, is behind.
    pub fn show(&mut self, done: f64, message: impl FnOnce() -> String) {
        if self.began.is_some_and(|began| began.elapsed() > PATIENCE) {
            let bar = self.bar.get_or_insert_with(|| {
                let style = ProgressStyle::with_template("[{bar:30}] {wide_msg}")
                    .expect("the template is valid");
                ProgressBar::new(STEPS as u64)
                    .with_style(style.progress_chars("=> "))
                    .with_finish(ProgressFinish::AndClear)
            });
            bar.set_position((done.clamp(0.0, 1.0) * STEPS) as u64);
            bar.set_message(message());
        }
    }

    /// A callback for a solve, which measures progress in digits gained towards `rtol`.
    pub fn watcher(&mut self, rtol: f64) -> impl FnMut(&Progress) -> ControlFlow<()> + Send {
        move |&Progress { iteration, relative_residual: residual, .. }| {
            self.show(residual.ln() / rtol.max(1e-16).ln(), || {
                format!("iteration {iteration}, residual {residual:.1e}")
            });
            ControlFlow::Continue(())
        }
    }
}
