//! The boundary: errors become codes and messages, panics stop here, and handles are locked.

use std::cell::RefCell;
use std::ffi::{CString, c_char};
use std::panic::{self, AssertUnwindSafe};
use std::sync::{Mutex, MutexGuard, Once, TryLockError};

use poisson_solve::frontend::{Setting, explain};
use poisson_solve::{Error, Result};

use crate::{refuse, threads};

/// The call succeeded.
pub const POISSON_OK: i32 = 0;
/// The iteration ended without a solution. The report says how, and the last iterate is written.
pub const POISSON_ERROR_NOT_SOLVED: i32 = 1;
/// An argument is wrong, or an option does not suit the problem.
pub const POISSON_ERROR_INVALID: i32 = 2;
/// The system is singular, and its right-hand side is out of range.
pub const POISSON_ERROR_NO_SOLUTION: i32 = 3;
/// The problem is past a limit, or past the memory at hand.
pub const POISSON_ERROR_TOO_LARGE: i32 = 4;
/// A fault in the library. The handle can only be freed.
pub const POISSON_ERROR_INTERNAL: i32 = 5;

thread_local! {
    static MESSAGE: RefCell<CString> = RefCell::default();
}

/// The message of the last call that failed on this thread, or "". It lasts until the next fails.
#[unsafe(no_mangle)]
pub extern "C" fn poisson_last_error() -> *const c_char {
    MESSAGE.try_with(|message| message.borrow().as_ptr()).unwrap_or(c"".as_ptr())
}

/// Runs the body of an exported function, and returns its code.
pub fn call(body: impl FnOnce() -> Result<()>) -> i32 {
    static QUIET: Once = Once::new();
    QUIET.call_once(|| {
        // A static link may share the hook with other Rust code, which keeps its own.
        let others = panic::take_hook();
        panic::set_hook(Box::new(move |panic| {
            if rayon::current_thread_index().is_none() {
                others(panic);
            }
        }));
    });
    let (code, message) = match panic::catch_unwind(AssertUnwindSafe(body)) {
        Ok(Ok(())) => return POISSON_OK,
        Ok(Err(error)) => (code_of(&error), explain(&error, spell)),
        Err(panic) => {
            let text = panic.downcast_ref::<String>().map(String::as_str);
            let text = text.or(panic.downcast_ref::<&str>().copied()).unwrap_or("unknown");
            (POISSON_ERROR_INTERNAL, format!("a fault in poisson-solve: {text}"))
        }
    };
    // While a thread ends there is nowhere to keep it.
    let _ = MESSAGE.try_with(|last| last.replace(CString::new(message).unwrap_or_default()));
    code
}

fn code_of(error: &Error) -> i32 {
    match error.root() {
        Error::NotSolved(_) => POISSON_ERROR_NOT_SOLVED,
        Error::NoSolution(_) => POISSON_ERROR_NO_SOLUTION,
        Error::TooLarge(_) => POISSON_ERROR_TOO_LARGE,
        _ => POISSON_ERROR_INVALID,
    }
}

fn spell(setting: Setting) -> String {
    match setting {
        Setting::On(name) => format!("options.{name} = 1"),
        Setting::Choice(name, value) => {
            format!("options.{name} = {}", format!("POISSON_{name}_{value}").to_uppercase())
        }
    }
}

/// Hands the caller what `make` gives, or NULL.
pub unsafe fn create<T>(out: *mut *mut T, make: impl FnOnce() -> Result<T>) -> i32 {
    call(|| {
        // SAFETY: the caller gives a place for a pointer, or NULL.
        let Some(out) = (unsafe { out.as_mut() }) else {
            refuse!("the place for the handle is NULL")
        };
        *out = std::ptr::null_mut();
        *out = Box::into_raw(Box::new(make()?));
        Ok(())
    })
}

/// What a handle leads to.
pub trait Handle {
    type State;

    fn state(&self) -> &Mutex<Self::State>;

    fn lock(&self) -> Result<MutexGuard<'_, Self::State>> {
        match self.state().try_lock() {
            Ok(state) => Ok(state),
            Err(TryLockError::WouldBlock) => refuse!("the handle is in use by another call"),
            Err(TryLockError::Poisoned(_)) => refuse!("the handle has met a fault; free it"),
        }
    }
}

/// [`call`], on the state of a handle.
pub unsafe fn with<T: Handle>(
    handle: *mut T,
    body: impl FnOnce(&mut T::State) -> Result<()>,
) -> i32 {
    call(|| {
        // SAFETY: the caller gives a handle from `create` that is not freed, or NULL.
        let Some(handle) = (unsafe { handle.as_ref() }) else { refuse!("the handle is NULL") };
        threads::start(1)?;
        body(&mut *handle.lock()?)
    })
}

pub unsafe fn free<T: Handle>(handle: *mut T) -> i32 {
    call(|| {
        // SAFETY: as in `with`, and the caller does not use the handle again.
        let Some(own) = (unsafe { handle.as_ref() }) else { return Ok(()) };
        if !own.state().is_poisoned() {
            drop(own.lock()?);
        }
        drop(unsafe { Box::from_raw(handle) });
        Ok(())
    })
}
