//! Each row's diagonal entry and sum.

use std::ops::Range;
use std::sync::Arc;

use super::{Survey, row_sum_or_zero};
use crate::kernel::Buffer;
use crate::kernel::blocks::Blocks;
use crate::kernel::vector::{TILE, tiles};
use crate::sparse::{Csr, Stencil};

/// Read from the stencil where there is one, and otherwise kept beside the CSR matrix.
pub(crate) enum Profile {
    Stencil(Arc<Stencil>),
    Stored { matrix: Csr, diagonal: Buffer<f64>, leak: Buffer<f64> },
}

impl Profile {
    /// One pass over a square matrix, which also tells whether it is symmetric to the last bit.
    pub fn of_csr(matrix: &Csr) -> (Self, Survey, bool) {
        let rows = matrix.rows();
        let (mut diagonal, mut leak) = (Buffer::zeros(rows.len()), Buffer::zeros(rows.len()));
        let (survey, imbalance) = Blocks::new(rows.len(), TILE, 4 * rows.width()).reduce(
            (&mut *diagonal, &mut *leak),
            |own, (diagonal, leak)| {
                let (mut coupling, mut imbalance) = ([0.0; TILE], 0u64);
                for (at, row) in own.enumerate() {
                    let (mut sum, mut others, mut centre) = (0.0, 0.0, 0);
                    for (column, value) in rows.stream(row) {
                        let on_diagonal = u64::from(column == row).wrapping_neg();
                        centre |= value.to_bits() & on_diagonal;
                        others += f64::from_bits(value.to_bits() & !on_diagonal).abs();
                        sum += value;
                        imbalance = imbalance.wrapping_add(signed_hash(row, column, value));
                    }
                    (diagonal[at], coupling[at]) = (f64::from_bits(centre), others);
                    leak[at] = row_sum_or_zero(sum, diagonal[at].abs() + others);
                }
                (Survey::of_rows(diagonal, &coupling, leak), imbalance)
            },
            |a, b| (a.0.merge(b.0), a.1.wrapping_add(b.1)),
        );
        (Self::Stored { matrix: matrix.clone(), diagonal, leak }, survey, imbalance == 0)
    }

    pub fn len(&self) -> usize {
        match self {
            Self::Stencil(stencil) => stencil.slab.len(),
            Self::Stored { diagonal, .. } => diagonal.len(),
        }
    }

    pub fn diagonal(&self) -> Buffer<f64> {
        let mut diagonal = Buffer::zeros(self.len());
        tiles(self.len()).each(&mut *diagonal, |rows, out| self.write_diagonal(rows, out));
        diagonal
    }

    pub fn write_diagonal(&self, rows: Range<usize>, out: &mut [f64]) {
        match self {
            Self::Stored { diagonal, .. } => out.copy_from_slice(&diagonal[rows]),
            Self::Stencil(stencil) => stencil.segments(rows, |place, cells, at| {
                stencil.line(place).diagonal(cells.start, &mut out[at..at + cells.len()]);
            }),
        }
    }

    /// Writes the rows' sums.
    pub fn write_leak(&self, rows: Range<usize>, out: &mut [f64]) {
        match self {
            Self::Stored { leak, .. } => out.copy_from_slice(&leak[rows]),
            Self::Stencil(stencil) => stencil.segments(rows, |place, cells, at| {
                out[at..at + cells.len()].copy_from_slice(&stencil.line(place).leak[cells]);
            }),
        }
    }

    /// The diagonal entry of each row that has nothing else, and NaN for the other rows.
    pub fn lone_diagonal(&self) -> Buffer<f64> {
        let mut lone = Buffer::zeros(self.len());
        tiles(self.len()).each(&mut *lone, |rows, lone| {
            let mut coupling = [0.0; TILE];
            match self {
                Self::Stored { matrix, .. } => {
                    let matrix = matrix.rows();
                    let is_coupled = |row| {
                        matrix.entries(row).any(|(column, value)| column != row && value != 0.0)
                    };
                    coupling
                        .iter_mut()
                        .zip(rows.clone())
                        .for_each(|(out, row)| *out = is_coupled(row).into());
                }
                Self::Stencil(stencil) => stencil.segments(rows.clone(), |place, cells, at| {
                    stencil.line(place).coupling(cells.start, &mut coupling[at..at + cells.len()]);
                }),
            }
            self.write_diagonal(rows, lone);
            lone.iter_mut()
                .zip(coupling)
                .for_each(|(out, coupling)| *out = if coupling == 0.0 { *out } else { f64::NAN });
        });
        lone
    }
}

/// Changes sign when `row` and `column` swap, so the hashes of a symmetric matrix add up to zero.
#[inline(always)]
fn signed_hash(row: usize, column: usize, value: f64) -> u64 {
    let bits = (value + 0.0).to_bits();
    let place = ((row + column) as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15) | 1;
    let mixed = (bits ^ (bits >> 32)).wrapping_mul(place);
    (mixed ^ (mixed >> 29)).wrapping_mul((row as u64).wrapping_sub(column as u64))
}
