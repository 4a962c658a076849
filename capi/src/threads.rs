//! Each calling thread is the first worker of a pool of its own. So callbacks and MPI calls stay
//! on that thread, and a call hands nothing over to another.

use std::cell::OnceCell;
use std::fmt::Display;
use std::sync::mpsc;
use std::{env, io, mem, process, thread};

use poisson_solve::{Error, Result};
use rayon::{ThreadBuilder, ThreadPool, ThreadPoolBuilder};

use crate::call::call;
use crate::refuse;

thread_local! {
    static POOL: OnceCell<Pool> = const { OnceCell::new() };
}

struct Pool {
    workers: Option<ThreadPool>,
    process: u32,
}

impl Drop for Pool {
    fn drop(&mut self) {
        // Stopping the workers takes their locks, which a fork may have left held.
        if self.process != process::id() {
            mem::forget(self.workers.take());
        }
    }
}

/// Sets how many threads serve this thread's calls, itself included. It must come before this
/// thread's first call on a handle. The default is RAYON_NUM_THREADS if that is set, and else one
/// for each core, shared among the ranks on this machine. Results do not depend on it.
#[unsafe(no_mangle)]
pub extern "C" fn poisson_set_threads(count: i32) -> i32 {
    call(|| {
        let Ok(count @ 1..=4096) = usize::try_from(count) else {
            refuse!("the number of threads must be from 1 to 4096, but is {count}")
        };
        start_with(|| count)?;
        match rayon::current_num_threads() {
            running if running == count => Ok(()),
            running => refuse!("this thread already works with {running}; set the number first"),
        }
    })
}

/// Starts this thread's pool unless it has one, for that many `ranks` on this machine.
pub fn start(ranks: usize) -> Result<()> {
    let given = || env::var("RAYON_NUM_THREADS").ok()?.parse().ok().filter(|&count| count > 0);
    let cores = || thread::available_parallelism().map_or(1, usize::from);
    start_with(|| given().unwrap_or_else(|| (cores() / ranks).max(1)))
}

fn start_with(count: impl FnOnce() -> usize) -> Result<()> {
    if rayon::current_thread_index().is_some() {
        return Ok(());
    }
    let refusal = |cause: &dyn Display| {
        Error::TooLarge(format!("cannot start the threads ({cause}); see poisson_set_threads"))
    };
    // They start before the pool does, since a thread that has joined one can never leave it.
    let (count, mut senders, mut threads) = (count(), Vec::new(), Vec::new());
    for _ in 1..count {
        let (sender, receiver) = mpsc::sync_channel::<ThreadBuilder>(1);
        match thread::Builder::new().spawn(move || receiver.recv().map(ThreadBuilder::run)) {
            Ok(thread) => threads.push(thread),
            Err(cause) => {
                drop(senders);
                threads.into_iter().for_each(|thread| drop(thread.join()));
                return Err(refusal(&cause));
            }
        }
        senders.push(sender);
    }
    let builder = ThreadPoolBuilder::new().num_threads(count).use_current_thread();
    let hand_over = |worker: ThreadBuilder| {
        senders[worker.index() - 1].send(worker).map_err(|_| io::ErrorKind::Other.into())
    };
    let workers = builder.spawn_handler(hand_over).build().map_err(|cause| refusal(&cause))?;
    // A thread that is already ending goes on without its workers.
    let _ = POOL.try_with(|pool| pool.set(Pool { workers: Some(workers), process: process::id() }));
    Ok(())
}
