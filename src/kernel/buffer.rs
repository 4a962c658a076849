//! Arrays that ask for huge pages when they are large.

use std::fmt;
use std::ops::{Deref, DerefMut};
use std::sync::atomic::{AtomicUsize, Ordering};

use bytemuck::Pod;
use memmap2::MmapMut;

use super::blocks;

const HUGE_PAGE: usize = 2 << 20;
const CACHE_LINE: usize = 64;

/// A fixed-length array of numbers, used as a slice.
///
/// A large one lies in huge pages, whose first touch is some ten times quicker than a `Vec`'s.
pub struct Buffer<T> {
    memory: Memory<T>,
    start: usize,
    len: usize,
}

enum Memory<T> {
    Heap(Vec<T>),
    Mapped(MmapMut),
}

impl<T: Pod> Buffer<T> {
    /// `len` zeros, starting on a cache line. Pages take no memory until they are written.
    pub fn zeros(len: usize) -> Self {
        Self::mapped(len).unwrap_or_else(|| {
            let spare = CACHE_LINE.div_ceil(size_of::<T>());
            let values = vec![T::zeroed(); len + spare];
            let start = values.as_ptr().align_offset(CACHE_LINE).min(spare);
            Self { memory: Memory::Heap(values), start, len }
        })
    }

    fn mapped(len: usize) -> Option<Self> {
        // Arrays that all start on a page boundary would compete for the same cache sets.
        static MADE: AtomicUsize = AtomicUsize::new(0);
        let bytes = len.checked_mul(size_of::<T>()).filter(|&bytes| bytes >= HUGE_PAGE / 4)?;
        let stagger = MADE.fetch_add(1, Ordering::Relaxed) % 16 * 5 * CACHE_LINE;
        let pages = (bytes + stagger).div_ceil(HUGE_PAGE) + 1;
        let map = MmapMut::map_anon(pages * HUGE_PAGE).ok()?;
        // Only advice: where the system declines it, small pages serve.
        #[cfg(target_os = "linux")]
        let _ = map.advise(memmap2::Advice::HugePage);
        let start = map.as_ptr().align_offset(HUGE_PAGE) + stagger;
        Some(Self { memory: Memory::Mapped(map), start, len })
    }

    /// Drops all but the first `len` values.
    pub fn truncate(&mut self, len: usize) {
        self.len = self.len.min(len);
    }
}

impl Buffer<f64> {
    /// Its memory as two arrays of `len`, enlarged if need be. Its values are lost.
    pub(crate) fn as_f32_pair(&mut self, len: usize) -> [&mut [f32]; 2] {
        let stride = len.next_multiple_of(CACHE_LINE / size_of::<f32>());
        if self.room().len() < 2 * stride {
            *self = Self { len: self.len, ..Self::zeros(stride.max(self.len)) };
        }
        let (first, second) = self.room().split_at_mut(stride);
        [&mut first[..len], &mut second[..len]]
    }

    fn room(&mut self) -> &mut [f32] {
        match &mut self.memory {
            Memory::Heap(values) => bytemuck::cast_slice_mut(&mut values[self.start..]),
            Memory::Mapped(map) => bytemuck::cast_slice_mut(&mut map[self.start..]),
        }
    }
}

impl<T: Pod + Send + Sync> Buffer<T> {
    /// The values `value(0)`, `value(1)` and so on, computed in parallel.
    pub fn from_fn(len: usize, value: impl Fn(usize) -> T + Sync) -> Self {
        let mut buffer = Self::zeros(len);
        blocks::each(len, &mut *buffer, |range, part| {
            for (slot, index) in part.iter_mut().zip(range) {
                *slot = value(index);
            }
        });
        buffer
    }
}

impl<T: Pod> Deref for Buffer<T> {
    type Target = [T];

    #[inline]
    fn deref(&self) -> &[T] {
        match &self.memory {
            Memory::Heap(values) => &values[self.start..][..self.len],
            Memory::Mapped(map) => {
                bytemuck::cast_slice(&map[self.start..][..self.len * size_of::<T>()])
            }
        }
    }
}

impl<T: Pod> DerefMut for Buffer<T> {
    #[inline]
    fn deref_mut(&mut self) -> &mut [T] {
        match &mut self.memory {
            Memory::Heap(values) => &mut values[self.start..][..self.len],
            Memory::Mapped(map) => {
                bytemuck::cast_slice_mut(&mut map[self.start..][..self.len * size_of::<T>()])
            }
        }
    }
}

impl<T: Pod> AsRef<[T]> for Buffer<T> {
    fn as_ref(&self) -> &[T] {
        self
    }
}

impl<T: Pod> AsMut<[T]> for Buffer<T> {
    fn as_mut(&mut self) -> &mut [T] {
        self
    }
}

impl<T> From<Vec<T>> for Buffer<T> {
    fn from(values: Vec<T>) -> Self {
        Self { start: 0, len: values.len(), memory: Memory::Heap(values) }
    }
}

impl<T: Pod + Send + Sync> From<&[T]> for Buffer<T> {
    fn from(values: &[T]) -> Self {
        let mut buffer = Self::zeros(values.len());
        blocks::each(values.len(), &mut *buffer, |range, part| {
            part.copy_from_slice(&values[range])
        });
        buffer
    }
}

impl<T> Default for Buffer<T> {
    fn default() -> Self {
        Vec::new().into()
    }
}

impl<T: Pod + Send + Sync> Clone for Buffer<T> {
    fn clone(&self) -> Self {
        Self::from(&**self)
    }
}

impl<T: Pod + PartialEq> PartialEq for Buffer<T> {
    fn eq(&self, other: &Self) -> bool {
        **self == **other
    }
}

impl<T: Pod + fmt::Debug> fmt::Debug for Buffer<T> {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        (**self).fmt(formatter)
    }
}
