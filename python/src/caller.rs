//! Runs work without the GIL, and sends its callbacks back to the Python thread that called.
//!
//! Python code always runs on that thread, even when the work is on others: only there does it see
//! Ctrl-C, and callbacks that draw or keep thread-local state expect it.

use std::ops::ControlFlow;
use std::sync::mpsc::{Sender, channel};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use numpy::{IntoPyArray, PyArrayMethods, PyReadonlyArray1};
use poisson_solve::Progress;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use crate::error::Result;
use crate::pool;

/// With fewer values than this, handing work to other threads costs more than they save.
const WORTH_SHARING: usize = 32_768;

/// Looking for signals takes the GIL, which may mean waiting for another thread.
const SIGNAL_INTERVAL: Duration = Duration::from_millis(100);

type Request = Box<dyn FnOnce() + Send>;

/// Runs `work`, which spans about `values` numbers. The first exception that it meets through its
/// [`Caller`] is raised in place of its result.
pub fn run<R: Send>(
    py: Python,
    threads: Option<usize>,
    values: usize,
    work: impl FnOnce(&Caller) -> Result<R> + Send,
) -> Result<R> {
    let work_for = |requests| {
        let caller = Caller { requests, raised: OnceLock::new() };
        let result = work(&caller);
        caller.raised.into_inner().map_or(result, |error| Err(error.into()))
    };
    py.detach(|| {
        if values < WORTH_SHARING || threads == Some(1) {
            return pool::here(|| work_for(None));
        }
        let (requests, inbox) = channel::<Request>();
        let serve = || inbox.into_iter().for_each(|request| request());
        pool::beside(threads, || work_for(Some(requests)), serve)
    })?
}

/// A Python function of one vector.
#[derive(Clone, FromPyObject)]
pub struct Function(#[pyo3(from_py_with = shared)] Arc<Py<PyAny>>);

fn shared(function: &Bound<PyAny>) -> PyResult<Arc<Py<PyAny>>> {
    Ok(Arc::new(function.clone().unbind()))
}

/// The Python thread that is waiting for the work.
pub struct Caller {
    /// `None` if the work is on that very thread.
    requests: Option<Sender<Request>>,
    raised: OnceLock<PyErr>,
}

impl Caller {
    /// Shows each iterate to `callback`, and ends the solve after Ctrl-C or any other exception.
    pub fn watcher(
        &self,
        callback: Option<&Function>,
    ) -> impl FnMut(&Progress) -> ControlFlow<()> + Send {
        let mut last_look = Instant::now();
        move |progress| {
            if let Some(callback) = callback {
                self.call(callback, progress.x, |_| Ok(()));
            }
            if last_look.elapsed() > SIGNAL_INTERVAL {
                self.ask(|py| py.check_signals());
                last_look = Instant::now();
            }
            self.raised.get().map_or(ControlFlow::Continue(()), |_| ControlFlow::Break(()))
        }
    }

    /// `y = function(x)`. After an exception it is NaN, on which any iteration breaks down.
    pub fn apply(&self, function: &Function, x: &[f64], y: &mut [f64]) {
        let len = y.len();
        let read = move |product: Bound<PyAny>| {
            let values = product.extract::<PyReadonlyArray1<f64>>()?.to_vec()?;
            match values.len() {
                own if own == len => Ok(values),
                own => Err(PyValueError::new_err(format!(
                    "the operator returned {own} values, but has {len} rows"
                ))),
            }
        };
        match self.call(function, x, read) {
            Some(values) => y.copy_from_slice(&values),
            None => y.fill(f64::NAN),
        }
    }

    /// The function gets a copy of `x`, which it is free to keep or change.
    fn call<R: Send + 'static>(
        &self,
        function: &Function,
        x: &[f64],
        read: impl FnOnce(Bound<PyAny>) -> PyResult<R> + Send + 'static,
    ) -> Option<R> {
        let (Function(function), x) = (function.clone(), x.to_vec());
        self.ask(move |py| read(function.bind(py).call1((x.into_pyarray(py),))?))
    }

    /// Runs `task` on the Python thread, unless something has raised an exception already.
    fn ask<R: Send + 'static>(
        &self,
        task: impl FnOnce(Python) -> PyResult<R> + Send + 'static,
    ) -> Option<R> {
        if self.raised.get().is_some() {
            return None;
        }
        let result = match &self.requests {
            None => Python::attach(task),
            Some(requests) => {
                let (reply, answer) = channel();
                requests.send(Box::new(move || drop(reply.send(Python::attach(task))))).ok()?;
                answer.recv().ok()?
            }
        };
        result.map_err(|error| self.raised.set(error)).ok()
    }
}
