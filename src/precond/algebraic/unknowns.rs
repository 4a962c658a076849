//! What a level's unknowns stand for, in a system of equations such as elasticity.
//!
//! Each field, such as one displacement, is coarsened and interpolated by itself (the unknown
//! approach of Ruge and Stüben). That keeps the translations. Any other near-null vectors, such as
//! the rotations, are kept by moving the weights as little as fits them.

use super::interpolation::{Entry, WIDTH, column, entry, weight};
use crate::kernel::Buffer;
use crate::kernel::blocks::Blocks;
use crate::kernel::simd::lanes;
use crate::precond::Structure;

/// The weight of a change against that of the misfit. An exact fit from points nearly in line
/// would take huge weights.
const RIDGE: f64 = 0.1;

pub(super) struct Unknowns {
    /// Each row's field; empty if there is one.
    pub fields: Buffer<u8>,
    /// `width` values of the near-null vectors for each row.
    pub modes: Buffer<f64>,
    pub width: usize,
}

impl Unknowns {
    pub fn new(Structure { block_size, near_null, width, .. }: &Structure, rows: usize) -> Self {
        let fields =
            Buffer::from_fn(if *block_size > 1 { rows } else { 0 }, |row| (row % block_size) as u8);
        Self { fields, modes: near_null.clone(), width: *width }
    }

    /// For unknowns that are multiples of `smooth`.
    pub fn over(&self, smooth: &[f64]) -> Self {
        let modes =
            Buffer::from_fn(self.modes.len(), |at| self.modes[at] / smooth[at / self.width]);
        Self { fields: self.fields.clone(), modes, width: self.width }
    }

    /// Those of some of the rows.
    pub fn of_rows(&self, rows: &[u32]) -> Self {
        let width = self.width;
        let len = if self.fields.is_empty() { 0 } else { rows.len() };
        Self {
            fields: Buffer::from_fn(len, |at| self.fields[rows[at] as usize]),
            modes: Buffer::from_fn(rows.len() * width, |at| {
                self.modes[rows[at / width] as usize * width + at % width]
            }),
            width,
        }
    }

    /// Changes each row's weights `w` by the least `sum (change^2 / w)` that keeps their total and
    /// interpolates the near-null vectors from the `coarse` rows.
    pub fn fit(&self, weights: &mut [[Entry; WIDTH]], coarse: &[u32]) {
        if self.width == 0 {
            return;
        }
        let modes = |row: usize| &self.modes[row * self.width..][..self.width];
        Blocks::new(weights.len(), 256, 100).each(weights, |rows, weights| {
            for (row, entries) in rows.zip(weights) {
                let old: [f64; WIDTH] = lanes(|slot| weight(entries[slot]).into());
                // Beside a fixed boundary the total is less, and the vectors are not smooth errors.
                if old[1] == 0.0 || old.iter().sum::<f64>() < 0.99 {
                    continue;
                }
                let sources = entries
                    .map(|entry| modes(coarse.get(column(entry)).map_or(row, |&at| at as usize)));
                let (mut gram, mut misfit, mut size) = ([[0.0; WIDTH]; WIDTH], [0.0; WIDTH], 0.0);
                for (mode, own) in modes(row).iter().enumerate() {
                    let steps: [f64; WIDTH] = lanes(|slot| sources[slot][mode] - own);
                    let mean: f64 = (0..WIDTH).map(|slot| old[slot] * steps[slot]).sum();
                    for a in 0..WIDTH {
                        gram[a] =
                            lanes(|b| gram[a][b] + (steps[a] - mean) * (steps[b] - mean) * old[b]);
                        misfit[a] += (steps[a] - mean) * mean;
                        size += old[a] * steps[a] * steps[a];
                    }
                }
                if size > 0.0 {
                    (0..WIDTH).for_each(|slot| gram[slot][slot] += RIDGE * size);
                    let change = solve(gram, misfit);
                    *entries = lanes(|slot| {
                        entry(column(entries[slot]), (old[slot] * (1.0 - change[slot])) as f32)
                    });
                }
            }
        });
    }
}

/// Gaussian elimination, for a matrix that is similar to a positive definite one.
#[inline(always)]
fn solve(mut matrix: [[f64; WIDTH]; WIDTH], mut x: [f64; WIDTH]) -> [f64; WIDTH] {
    for pivot in 0..WIDTH {
        let inverse = 1.0 / matrix[pivot][pivot];
        (matrix[pivot], x[pivot]) = (lanes(|at| matrix[pivot][at] * inverse), x[pivot] * inverse);
        for row in (0..WIDTH).filter(|&row| row != pivot) {
            let factor = matrix[row][pivot];
            (matrix[row], x[row]) = (
                lanes(|at| matrix[row][at] - factor * matrix[pivot][at]),
                x[row] - factor * x[pivot],
            );
        }
    }
    x
}
