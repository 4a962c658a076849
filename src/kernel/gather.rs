//! Reads several scattered values with one bounds check.

use super::simd::lanes;

/// `values[indices[lane]]` for each lane. A check for each would double the instructions of a
/// sparse product.
#[inline(always)]
#[allow(unsafe_code)]
pub(crate) fn gather<T: bytemuck::Pod, const N: usize>(values: &[T], indices: &[u32; N]) -> [T; N] {
    let (bound, mut is_outside) = (values.len().min(u32::MAX as usize) as u32, false);
    for &index in indices {
        is_outside |= index >= bound;
    }
    assert!(!is_outside, "an index is out of bounds");
    // SAFETY: every index was just found to be below `bound`, which is at most the length.
    lanes(|lane| unsafe { *values.get_unchecked(indices[lane] as usize) })
}
