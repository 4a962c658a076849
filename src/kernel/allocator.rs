//! What a program decides about its memory: who shares it, and how to end when it runs out.

use std::alloc::{GlobalAlloc, Layout, System};
use std::sync::atomic::{AtomicUsize, Ordering};

static SHARERS: AtomicUsize = AtomicUsize::new(1);

/// Tells the memory checks that `processes` on this machine, this one among them, each hold a like
/// part of the problem.
#[doc(hidden)]
pub fn share_machine(processes: usize) {
    SHARERS.store(processes.max(1), Ordering::Relaxed);
}

pub(super) fn sharers() -> usize {
    SHARERS.load(Ordering::Relaxed)
}

/// The system's allocator, which calls `exhausted` with the size of a request that fails. Rust's
/// own handler would abort, and cannot be replaced on a stable compiler.
#[doc(hidden)]
pub struct Allocator {
    /// Being `extern "C"`, it cannot unwind, which an allocator must never do.
    pub exhausted: extern "C" fn(usize) -> !,
}

impl Allocator {
    #[inline]
    fn checked(&self, block: *mut u8, bytes: usize) -> *mut u8 {
        if block.is_null() { (self.exhausted)(bytes) } else { block }
    }
}

// SAFETY: each method hands its arguments to `System`, whose contract is the same, and returns that
// result unchanged or not at all. Nothing here can unwind.
#[allow(unsafe_code)]
unsafe impl GlobalAlloc for Allocator {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        self.checked(unsafe { System.alloc(layout) }, layout.size())
    }

    #[inline]
    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        self.checked(unsafe { System.alloc_zeroed(layout) }, layout.size())
    }

    #[inline]
    unsafe fn realloc(&self, block: *mut u8, layout: Layout, bytes: usize) -> *mut u8 {
        self.checked(unsafe { System.realloc(block, layout, bytes) }, bytes)
    }

    #[inline]
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        unsafe { System.dealloc(block, layout) }
    }
}
