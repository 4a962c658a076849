//! Finds the rows of an opaque operator that a huge diagonal entry holds at a value.
//!
//! They swell `b` until a small residual says nothing of the other rows.

use super::Operator;
use crate::kernel::vector::{Extremes, tiles};

/// A penalty is at least this many times the size of a usual row.
const PENALTY: f64 = 1e6;
/// The rows that tell what is usual.
const SAMPLES: usize = 255;

/// The penalised rows, each with its diagonal entry.
pub(super) struct Penalties(Vec<(usize, f64)>);

impl Penalties {
    /// Takes one product, or two if some rows are large. Both vectors are scratch.
    pub fn find(operator: &dyn Operator, [probe, product]: [&mut [f64]; 2]) -> Option<Self> {
        product.first()?;
        let mut multiply = |seed: u64, product: &mut [f64]| {
            tiles(probe.len()).each(&mut *probe, |rows, probe| {
                rows.zip(probe).for_each(|(row, value)| *value = scrambled(row, seed));
            });
            operator.apply(probe, product);
        };
        multiply(0, product);
        let mut sizes: [f64; SAMPLES] =
            std::array::from_fn(|sample| product[sample * product.len() / SAMPLES].abs());
        let large = PENALTY * *sizes.select_nth_unstable_by(SAMPLES / 8, f64::total_cmp).1;
        if Extremes::of(product).largest_magnitude() <= large {
            return None;
        }
        let entry = |row: usize, seed, product: &[f64]| product[row] / scrambled(row, seed);
        let large_rows = (0..product.len()).filter(|&row| product[row].abs() > large);
        let mut rows: Vec<_> = large_rows.map(|row| (row, entry(row, 0, product))).collect();
        // A good conductor's rows are large too, but depend on their neighbours.
        multiply(1, product);
        rows.retain(|&(row, first)| (entry(row, 1, product) / first - 1.0).abs() < 1e-5);
        (!rows.is_empty()).then_some(Self(rows))
    }

    /// Moves each penalised unknown to where its row of `product`, which is `A x`, equals `b`.
    pub fn relax(&self, b: &[f64], product: &[f64], x: &mut [f64]) {
        self.0.iter().for_each(|&(row, diagonal)| x[row] += (b[row] - product[row]) / diagonal);
    }

    pub fn clear(&self, values: &mut [f64]) {
        self.0.iter().for_each(|&(row, _)| values[row] = 0.0);
    }

    /// Exchanges the penalised values of two vectors.
    pub fn swap(&self, a: &mut [f64], b: &mut [f64]) {
        self.0.iter().for_each(|&(row, _)| std::mem::swap(&mut a[row], &mut b[row]));
    }
}

/// A value of either sign with a size in `1..2`, so that no row of a product cancels exactly.
fn scrambled(row: usize, seed: u64) -> f64 {
    let mixed = (2 * row as u64 + seed + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    let mixed = (mixed ^ mixed >> 29).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    f64::from_bits(mixed & 1 << 63 | 1f64.to_bits() | mixed >> 11 & ((1 << 52) - 1))
}
