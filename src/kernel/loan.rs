//! Lets a value that must own its arrays use borrowed ones for a while.
//!
//! Copying a grid's matrix takes a sixth as long as solving with it.

use std::sync::Arc;

/// A slice that [`lend`] keeps alive.
pub(super) struct Loan {
    bytes: &'static [u8],
    _ticket: Arc<()>,
}

impl Loan {
    #[inline(always)]
    pub fn bytes(&self) -> &[u8] {
        self.bytes
    }
}

/// Ends the process, on return or on a panic, if a loan is still out.
struct Lender(Arc<()>);

impl Drop for Lender {
    fn drop(&mut self) {
        if Arc::get_mut(&mut self.0).is_none() {
            std::process::abort();
        }
    }
}

/// Runs `work` with a loan of `bytes`, which it must drop.
#[allow(unsafe_code)]
pub(super) fn lend<R>(bytes: &[u8], work: impl FnOnce(Loan) -> R) -> R {
    let lender = Lender(Arc::new(()));
    // SAFETY: the slice is reached only through the loan, for no longer than that is borrowed, and
    // `lender` does not let this function end while the loan exists.
    let bytes = unsafe { &*std::ptr::from_ref(bytes) };
    work(Loan { bytes, _ticket: lender.0.clone() })
}
