//! The threads that solve. Rayon's global pool is never used, because a forked process would wait
//! for ever on its missing workers.

use std::cell::Cell;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::{mem, process};

use poisson_solve::{Error, Result};
use rayon::{ThreadPool, ThreadPoolBuildError, ThreadPoolBuilder};
use scoped_tls_hkt::scoped_thread_local;

thread_local! {
    /// Taken while in use, so that a solve inside a callback gets workers of its own.
    static IDLE: Cell<Option<Pool>> = const { Cell::new(None) };
}

struct Pool {
    workers: Option<ThreadPool>,
    threads: Option<usize>,
    process: u32,
}

impl Pool {
    fn new(threads: Option<usize>) -> Result<Self> {
        let workers = ThreadPoolBuilder::new()
            .num_threads(threads.unwrap_or(0))
            .build()
            .map_err(cannot_start)?;
        Ok(Self { workers: Some(workers), threads, process: process::id() })
    }

    fn is_inherited(&self) -> bool {
        self.process != process::id()
    }
}

impl Drop for Pool {
    fn drop(&mut self) {
        // Stopping the workers takes their locks, which a fork may have left held.
        if self.is_inherited() {
            mem::forget(self.workers.take());
        }
    }
}

/// Runs `work` on `threads` workers, or one for each core, while this thread runs `meanwhile`.
pub fn beside<R: Send>(
    threads: Option<usize>,
    work: impl FnOnce() -> R + Send,
    meanwhile: impl FnOnce(),
) -> Result<R> {
    let idle = IDLE.take().filter(|pool| pool.threads == threads && !pool.is_inherited());
    let (pool, mut result) = (idle.map_or_else(|| Pool::new(threads), Ok)?, None);
    pool.workers.as_ref().expect("only dropping takes the workers").in_place_scope(|scope| {
        scope.spawn(|_| result = Some(work()));
        meanwhile();
    });
    IDLE.set(Some(pool));
    Ok(result.expect("a scope waits for its work"))
}

/// Runs `work` on this thread alone, its parallel loops included.
///
/// The thread is the one worker of a pool until the work is done. Rayon's `use_current_thread` does
/// that for the thread's whole life, and never frees the pool.
pub fn here<R>(work: impl FnOnce() -> R) -> Result<R> {
    // A pool that ends by itself takes only `'static` jobs, so the work reaches its job this way.
    scoped_thread_local!(static mut WORK: for<'a> &'a mut (dyn FnMut() + 'a));

    if rayon::current_thread_index().is_some() {
        return Ok(work());
    }
    let mut worker = None;
    let builder = ThreadPoolBuilder::new().num_threads(1).spawn_handler(|thread| {
        worker = Some(thread);
        Ok(())
    });
    builder.build().map_err(cannot_start)?.spawn(|| WORK.with(|work| work()));
    let (mut work, mut result) = (Some(work), None);
    // Rayon would abort on a panic in a spawned job.
    let mut job = || result = work.take().map(|work| catch_unwind(AssertUnwindSafe(work)));
    WORK.set(&mut job, || worker.expect("the pool has one worker").run());
    Ok(result.expect("a worker runs its jobs").unwrap_or_else(|panic| resume_unwind(panic)))
}

fn cannot_start(cause: ThreadPoolBuildError) -> Error {
    Error::TooLarge(format!("cannot start the threads ({cause}); lower `threads`"))
}
