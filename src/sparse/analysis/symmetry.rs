//! A test of symmetry that needs no transpose.

use std::hash::{BuildHasher, RandomState};

/// Hashes entries under a random key. Two sets of entries whose hashes add up alike are equal but
/// for a chance of about 2^-64, whatever pattern their differences have.
#[derive(Clone, Copy)]
pub(crate) struct EntryHasher([u64; 3]);

impl EntryHasher {
    pub fn new() -> Self {
        let state = RandomState::new();
        Self([0, 1, 2].map(|part| state.hash_one(part)))
    }

    #[inline(always)]
    pub fn hash(self, place: u64, value: f64) -> u64 {
        let folded = |a: u64, b: u64| {
            let product = u128::from(a) * u128::from(b);
            product as u64 ^ (product >> 64) as u64
        };
        // Adding zero makes the two zeros one.
        folded(folded(place ^ self.0[0], (value + 0.0).to_bits() ^ self.0[1]), self.0[2] | 1)
    }

    /// Changes sign when `row` and `column` swap, so a symmetric matrix's add up to zero.
    #[inline(always)]
    pub fn signed(self, row: usize, column: usize, value: f64) -> u64 {
        let place = (row.min(column) as u64) << 32 | row.max(column) as u64;
        let sign = i64::from(row > column) - i64::from(row < column);
        self.hash(place, value).wrapping_mul(sign as u64)
    }
}
