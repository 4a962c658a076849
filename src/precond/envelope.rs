//! A Cholesky factor within each row's envelope, for matrices so small or so narrow that a
//! hierarchy would cost more. It is algebraic multigrid's answer with one level.

use std::sync::Arc;

use super::{LevelSize, NullSpace, Prepared};
use crate::kernel::Buffer;
use crate::kernel::simd::{lanes, vectorised};
use crate::krylov::Preconditioner;
use crate::sparse::Rows;

const LANES: usize = 8;
/// The factorisation is serial, so larger matrices are left to the threads.
const MOST_ENTRIES: usize = 1 << 20;

/// `A = L D L'`. Rows start and end on multiples of [`LANES`], so that no loop has a tail.
pub(super) struct Envelope {
    /// Each row's first vector of columns, and where its vectors start.
    rows: Vec<[usize; 2]>,
    /// `L` without its unit diagonal.
    factor: Buffer<[f64; LANES]>,
    inverse_pivots: Vec<f64>,
    entries: usize,
}

fn first_column(matrix: Rows, row: usize) -> usize {
    matrix.entries(row).find(|entry| entry.1 != 0.0).map_or(row, |entry| entry.0.min(row))
}

/// Whether factoring costs less than `budget` multiplications for each entry of the matrix.
pub(super) fn is_affordable(matrix: Rows, budget: usize) -> bool {
    // Each entry of the factor is a dot product, whose start and end cost as much as 60 terms.
    let cost = |row: usize| {
        (row - first_column(matrix, row)) * (60 + (row - first_column(matrix, row)) / 2)
    };
    matrix.nnz <= MOST_ENTRIES
        && (0..matrix.len()).map(cost).fold(0, usize::saturating_add) <= budget * matrix.nnz
}

impl Envelope {
    pub fn new(matrix: Rows, null: NullSpace) -> Self {
        let (mut rows, mut len) = (Vec::with_capacity(matrix.len()), 0);
        for row in 0..matrix.len() {
            let first = first_column(matrix, row) / LANES;
            rows.push([first, len]);
            len += row / LANES + 1 - first;
        }
        let mut envelope = Self {
            rows,
            factor: Buffer::zeros(len),
            inverse_pivots: vec![0.0; matrix.len()],
            entries: matrix.nnz,
        };
        let mut scaled = vec![[0.0; LANES]; matrix.len().div_ceil(LANES)];
        vectorised(
            #[inline(always)]
            || {
                for row in 0..matrix.len() {
                    envelope.eliminate(matrix, row, null, &mut scaled);
                }
            },
        );
        envelope
    }

    /// Computes one row. `scaled` is room for its entries of `L D`.
    #[inline(always)]
    fn eliminate(
        &mut self,
        matrix: Rows,
        row: usize,
        null: NullSpace,
        scaled: &mut [[f64; LANES]],
    ) {
        let ([first, start], last, mut diagonal) = (self.rows[row], row / LANES, 0.0);
        scaled[first..=last].fill([0.0; LANES]);
        for (column, value) in matrix.entries(row) {
            if column < row && value != 0.0 {
                scaled.as_flattened_mut()[column] = value;
            } else if column == row {
                diagonal = value;
            }
        }
        let (earlier, own) = self.factor.split_at_mut(start);
        for vector in first..=last {
            // The part of each column's sum from earlier vectors needs nothing from this one, so
            // those dot products overlap in time. Only the small triangle is a chain.
            let columns = vector * LANES..row.min((vector + 1) * LANES);
            let mut values = scaled[vector];
            for (value, &[other_first, other_start]) in
                values.iter_mut().zip(&self.rows[columns.clone()])
            {
                let from = first.max(other_first);
                *value -= dot(&scaled[from..vector], &earlier[other_start + from - other_first..]);
            }
            for (lane, column) in columns.enumerate() {
                let [other_first, other_start] = self.rows[column];
                let beside = &earlier[other_start + vector - other_first];
                for before in 0..lane {
                    values[lane] -= values[before] * beside[before];
                }
                own[vector - first][lane] = values[lane] * self.inverse_pivots[column];
            }
            scaled[vector] = values;
        }
        let pivot = null.guard(diagonal - dot(&scaled[first..=last], own), diagonal);
        self.inverse_pivots[row] = if pivot > 0.0 { 1.0 / pivot } else { 0.0 };
    }

    /// Turns a right-hand side into the solution.
    #[inline(always)]
    fn solve(&self, x: &mut [[f64; LANES]]) {
        let factor = &*self.factor;
        for (row, &[first, start]) in self.rows.iter().enumerate() {
            x[row / LANES][row % LANES] -= dot(&x[first..=row / LANES], &factor[start..]);
        }
        x.as_flattened_mut()
            .iter_mut()
            .zip(&self.inverse_pivots)
            .for_each(|(x, inverse)| *x *= inverse);
        for (row, &[first, start]) in self.rows.iter().enumerate().rev() {
            let known = x[row / LANES][row % LANES];
            for (x, factor) in x[first..=row / LANES].iter_mut().zip(&factor[start..]) {
                *x = lanes(|lane| x[lane] - known * factor[lane]);
            }
        }
    }
}

#[inline(always)]
fn dot(a: &[[f64; LANES]], b: &[[f64; LANES]]) -> f64 {
    let mut sums = [0.0; LANES];
    for (a, b) in a.iter().zip(b) {
        sums = lanes(|lane| sums[lane] + a[lane] * b[lane]);
    }
    // Seeing the additions below, the compiler would narrow the loop above to their width.
    let sums = std::hint::black_box(sums);
    let halves: [f64; 4] = lanes(|lane| sums[lane] + sums[lane + 4]);
    (halves[0] + halves[2]) + (halves[1] + halves[3])
}

impl Prepared for Envelope {
    fn instance(self: Arc<Self>) -> Box<dyn Preconditioner> {
        let mut padded = vec![[0.0; LANES]; self.rows.len().div_ceil(LANES)];
        Box::new(move |r: &[f64], z: &mut [f64]| {
            padded.last_mut().into_iter().for_each(|last| last.fill(0.0));
            padded.as_flattened_mut()[..r.len()].copy_from_slice(r);
            vectorised(
                #[inline(always)]
                || self.solve(&mut padded),
            );
            z.copy_from_slice(&padded.as_flattened()[..r.len()]);
        })
    }

    fn levels(&self) -> Vec<LevelSize> {
        vec![LevelSize { unknowns: self.rows.len(), entries: self.entries, grid: None }]
    }
}
