//! Asks for memory before it is needed.
//!
//! A fused kernel reads memory in short bursts between stretches of work in cache, and the
//! processor's own prefetcher starts afresh on each. Hints keep the bus busy throughout, which
//! nearly halves the time of a CG update.

use std::ops::Range;

const CACHE_LINE: usize = 64;
/// How far ahead of a streaming loop to ask, in bytes.
const AHEAD: usize = 4096;

#[inline(always)]
fn hint(address: usize) {
    #[cfg(target_arch = "x86_64")]
    #[allow(unsafe_code)]
    // SAFETY: SSE is part of x86-64, and a prefetch reads nothing and cannot fault at any address.
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(
            std::ptr::without_provenance(address),
        );
    }
    let _ = address;
}

/// Asks for the line that a loop now at `value` will soon reach.
#[inline(always)]
pub(crate) fn ahead_of<T: ?Sized>(value: &T) {
    hint(std::ptr::from_ref(value).addr() + AHEAD);
}

/// Asks for the first lines of `values`.
#[inline(always)]
pub(crate) fn start_of<T>(values: &[T]) {
    hint(values.as_ptr().addr());
    hint(values.as_ptr().addr() + CACHE_LINE);
}

/// Asks for the whole of a short array.
#[inline(always)]
pub(crate) fn all_of<T>(values: &[T]) {
    let Range { start, end } = values.as_ptr_range();
    (start.addr()..end.addr()).step_by(CACHE_LINE).for_each(hint);
    hint(end.addr().wrapping_sub(1));
}

/// Memory that is to be fetched a little at a time, during other work.
#[derive(Default)]
pub(crate) struct Lookahead {
    queue: [Range<usize>; 4],
    queued: usize,
    lines_per_step: usize,
}

impl Lookahead {
    /// More than this would push the work in hand out of cache, and streams well unaided.
    const MOST: usize = 256 << 10;

    pub fn clear(&mut self) {
        (self.queued, self.lines_per_step) = (0, 0);
    }

    /// Adds `values`, to be fetched within the next `steps` steps.
    pub fn push<T>(&mut self, values: &[T], steps: usize) {
        let bytes = size_of_val(values);
        if let Some(slot) =
            self.queue.get_mut(self.queued).filter(|_| (1..=Self::MOST).contains(&bytes))
        {
            *slot = values.as_ptr().addr()..values.as_ptr().addr() + bytes;
            self.queued += 1;
            self.lines_per_step += bytes.div_ceil(CACHE_LINE * steps);
        }
    }

    #[inline(always)]
    pub fn step(&mut self) {
        let Some(next) = self.queue.get_mut(self.queued.wrapping_sub(1)) else { return };
        let end = next.end.min(next.start + self.lines_per_step * CACHE_LINE);
        while next.start < end {
            hint(next.start);
            next.start += CACHE_LINE;
        }
        self.queued -= usize::from(next.start >= next.end);
    }
}
