//! The threads that solve. Rayon's global pool is never used, because a forked process would wait
//! for ever on its missing workers.

use std::cell::Cell;
use std::{mem, process};

use poisson_solve::{Error, Result};
use rayon::{ThreadPool, ThreadPoolBuilder};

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
        let workers = start(ThreadPoolBuilder::new().num_threads(threads.unwrap_or(0)))?;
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
pub fn here<R>(work: impl FnOnce() -> R) -> Result<R> {
    if rayon::current_thread_index().is_none() {
        // The thread stays the only member of this pool for the rest of its life.
        mem::forget(start(ThreadPoolBuilder::new().num_threads(1).use_current_thread())?);
    }
    Ok(work())
}

fn start(builder: ThreadPoolBuilder) -> Result<ThreadPool> {
    builder.build().map_err(|cause| {
        Error::TooLarge(format!("cannot start the threads ({cause}); lower `threads`"))
    })
}
