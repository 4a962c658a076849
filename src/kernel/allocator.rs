//! An allocator with which a program chooses how it ends when memory runs out.

use std::alloc::{GlobalAlloc, Layout, System};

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
