//! Random values whose sums are known exactly.
//!
//! Each value is a whole multiple of 2^-53 in `0..1`, so a term of any operation is a whole
//! multiple of 2^-106, and integers add those without rounding. They wrap at 2^128, which does no
//! harm to a small difference.

use poisson_solve::Result;
use poisson_solve::kernel::{Buffer, ensure_room};
use rayon::prelude::*;

/// The value 1, in units of 2^-53.
pub const ONE: i128 = 1 << 53;

pub struct Summands {
    pub x: Buffer<f64>,
    pub y: Buffer<f64>,
}

impl Summands {
    pub fn new(len: usize) -> Result<Self> {
        ensure_room(16.0 * len as f64, "a pair of vectors")?;
        let [x, y] =
            [1, 2].map(|stream| Buffer::from_fn(len, |at| uniform(2 * at as u64 + stream)));
        Ok(Self { x, y })
    }

    /// The sum of `term` over the values in units of 2^-53, itself in units of 2^-106.
    pub fn exact(&self, term: fn(i128, i128) -> i128) -> Exact {
        let whole = |value: f64| i128::from((value * ONE as f64) as i64);
        let terms = self.x.par_iter().zip(&*self.y).map(|(&x, &y)| term(whole(x), whole(y)));
        Exact(terms.reduce(|| 0, i128::wrapping_add))
    }
}

pub struct Exact(i128);

impl Exact {
    pub fn relative_error(&self, sum: f64) -> f64 {
        let scaled = sum * (ONE * ONE) as f64;
        let wrapped = (scaled % 2f64.powi(128)) as u128 as i128;
        (wrapped.wrapping_sub(self.0) as f64 / scaled).abs()
    }
}

/// SplitMix64, which needs no state, so that threads can fill a vector together.
fn uniform(index: u64) -> f64 {
    let mut bits = index.wrapping_mul(0x9e37_79b9_7f4a_7c15);
    bits = (bits ^ (bits >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    bits = (bits ^ (bits >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    ((bits ^ (bits >> 31)) >> 11) as f64 / ONE as f64
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_error_below_one_rounding_is_seen_after_the_integers_wrap() {
        let total = 2f64.powi(23);
        let mut x = vec![0.5; 1 << 24];
        x[0] += f64::EPSILON;
        let summands = Summands { y: Buffer::zeros(x.len()), x: x.into() };
        assert_eq!(summands.exact(|x, _| x * ONE).relative_error(total), f64::EPSILON / total);
    }
}
