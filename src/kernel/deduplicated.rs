//! Equally long records, of which the repeated ones are computed and stored once.

use bytemuck::Pod;

use super::Buffer;
use super::blocks::{Blocks, Wide};

/// The lines or layers of a grid's coefficients. Where the coefficients are constant, a handful
/// of records stay in cache and stand for the whole grid, under the same kernels as ever.
pub(crate) struct Deduplicated<T> {
    slots: Vec<u32>,
    width: usize,
    values: Buffer<T>,
}

impl<T: Pod + Send + Sync> Deduplicated<T> {
    /// `count` records of `width` values. `duplicate_of` names an earlier record that is the same, if it
    /// knows one; the others are written by a `writer`, which each thread makes for itself.
    pub fn build<W: FnMut(usize, &mut [T])>(
        count: usize,
        width: usize,
        duplicate_of: impl Fn(usize) -> Option<usize> + Sync,
        writer: impl Fn() -> W + Sync,
    ) -> Self {
        let mut slots = vec![0; count];
        Blocks::new(count, 16, width).each(&mut slots[..], |records, slots| {
            records
                .zip(slots)
                .for_each(|(record, slot)| *slot = duplicate_of(record).unwrap_or(record) as u32);
        });
        let mut originals = Vec::new();
        for record in 0..count {
            slots[record] = if slots[record] as usize == record {
                originals.push(record);
                originals.len() as u32 - 1
            } else {
                slots[slots[record] as usize]
            };
        }
        let mut values = Buffer::zeros(originals.len() * width);
        Blocks::per_thread(originals.len(), 4 * width).each(
            Wide(&mut values, width),
            |own, Wide(values, _)| {
                let mut write = writer();
                originals[own]
                    .iter()
                    .zip(values.chunks_exact_mut(width))
                    .for_each(|(&record, out)| write(record, out));
            },
        );
        Self { slots, width, values }
    }

    #[inline(always)]
    pub fn get(&self, record: usize) -> &[T] {
        &self.values[self.slot(record) * self.width..][..self.width]
    }

    /// Equal for records that are stored together.
    #[inline(always)]
    pub fn slot(&self, record: usize) -> usize {
        self.slots[record] as usize
    }

    /// What `examine` finds in each stored record, by slot.
    pub fn each_distinct<R: Clone + Default + Send>(
        &self,
        examine: impl Fn(&[T]) -> R + Sync,
    ) -> Vec<R> {
        let (values, width) = (&*self.values, self.width);
        let mut found = vec![R::default(); values.len() / width];
        Blocks::new(found.len(), 256 / width, width).each(&mut found[..], |slots, found| {
            let records = values[slots.start * width..].chunks(width);
            found.iter_mut().zip(records).for_each(|(out, record)| *out = examine(record));
        });
        found
    }

    /// The number of values stored.
    pub fn stored(&self) -> usize {
        self.values.len()
    }
}

impl Deduplicated<f64> {
    /// Each stored record in another type, as `convert` writes it.
    pub fn map<T: Pod + Send>(self, convert: impl Fn(&[f64], &mut [T]) + Sync) -> Deduplicated<T> {
        let (width, mut values) = (self.width, Buffer::zeros(self.values.len()));
        Blocks::new(values.len() / width, 1, width).each(
            Wide(&mut values, width),
            |slots, Wide(out, _)| {
                slots
                    .zip(out.chunks_mut(width))
                    .for_each(|(slot, out)| convert(&self.values[slot * width..][..width], out));
            },
        );
        Deduplicated { slots: self.slots, width, values }
    }
}
