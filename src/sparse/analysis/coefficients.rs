//! Each row's diagonal entry and sum.

use std::ops::Range;
use std::sync::Arc;

use super::{EntryHasher, MatrixStatistics, row_sum_or_zero};
use crate::grid::Communicator;
use crate::kernel::Buffer;
use crate::kernel::blocks::Blocks;
use crate::kernel::vector::{TILE, tiles};
use crate::sparse::{Csr, Stencil};

/// Read from the stencil where there is one, and otherwise kept beside the CSR matrix.
pub(crate) enum Coefficients {
    Stencil(Arc<Stencil>),
    Stored { matrix: Csr, diagonal: Buffer<f64>, row_sum: Buffer<f64> },
}

impl Coefficients {
    /// One pass over a square matrix, which also tells whether it is symmetric to the last bit.
    pub fn of_csr(matrix: &Csr) -> (Self, MatrixStatistics, bool) {
        let (rows, hasher) = (matrix.rows(), EntryHasher::new());
        let (mut diagonal, mut row_sum) = (Buffer::zeros(rows.len()), Buffer::zeros(rows.len()));
        let (statistics, imbalance) = Blocks::new(rows.len(), TILE, 4 * rows.width()).reduce(
            (&mut *diagonal, &mut *row_sum),
            |own, (diagonal, row_sum)| {
                let (mut coupling, mut imbalance) = ([0.0; TILE], 0u64);
                for (at, row) in own.enumerate() {
                    let (mut sum, mut others, mut centre) = (0.0, 0.0, 0);
                    for (column, value) in rows.stream(row) {
                        let on_diagonal = u64::from(column == row).wrapping_neg();
                        centre |= value.to_bits() & on_diagonal;
                        others += f64::from_bits(value.to_bits() & !on_diagonal).abs();
                        sum += value;
                        imbalance = imbalance.wrapping_add(hasher.signed(row, column, value));
                    }
                    (diagonal[at], coupling[at]) = (f64::from_bits(centre), others);
                    row_sum[at] = row_sum_or_zero(sum, diagonal[at].abs() + others);
                }
                (MatrixStatistics::of_rows(diagonal, &coupling, row_sum), imbalance)
            },
            |a, b| (a.0.merge(b.0), a.1.wrapping_add(b.1)),
        );
        (Self::Stored { matrix: matrix.clone(), diagonal, row_sum }, statistics, imbalance == 0)
    }

    pub fn len(&self) -> usize {
        match self {
            Self::Stencil(stencil) => stencil.slab.len(),
            Self::Stored { diagonal, .. } => diagonal.len(),
        }
    }

    pub fn comm(&self) -> Communicator {
        self.stencil().map_or(Communicator::ALONE, |stencil| stencil.slab.comm.clone())
    }

    /// The global number of this process's first row.
    pub fn first_row(&self) -> usize {
        self.stencil().map_or(0, |stencil| stencil.slab.first_cell())
    }

    pub fn stencil(&self) -> Option<&Stencil> {
        match self {
            Self::Stencil(stencil) => Some(stencil),
            Self::Stored { .. } => None,
        }
    }

    /// The least size of a stored entry that is not zero.
    pub(super) fn least_link(&self) -> f64 {
        let Self::Stored { matrix, .. } = self else { return f64::INFINITY };
        let sizes = matrix.values().iter().map(|value| value.abs());
        sizes.filter(|&size| size > 0.0).fold(f64::INFINITY, f64::min)
    }

    pub fn row_sums(&self) -> Buffer<f64> {
        let mut sums = Buffer::zeros(self.len());
        tiles(self.len()).each(&mut *sums, |rows, out| self.write_row_sums(rows, out));
        sums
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

    pub fn write_row_sums(&self, rows: Range<usize>, out: &mut [f64]) {
        match self {
            Self::Stored { row_sum, .. } => out.copy_from_slice(&row_sum[rows]),
            Self::Stencil(stencil) => stencil.segments(rows, |place, cells, at| {
                out[at..at + cells.len()].copy_from_slice(&stencil.line(place).row_sum[cells]);
            }),
        }
    }

    /// 1 for each row that has nothing off the diagonal, if there are any.
    pub fn decoupled_rows(&self, statistics: &MatrixStatistics) -> Option<Buffer<u8>> {
        let mut mask = (statistics.decoupled_rows > 0).then(|| Buffer::zeros(self.len()))?;
        tiles(self.len()).each(&mut *mask, |rows, mask| match self {
            Self::Stored { matrix, .. } => {
                let matrix = matrix.rows();
                for (out, row) in mask.iter_mut().zip(rows) {
                    *out = matrix.entries(row).all(|(at, value)| at == row || value == 0.0).into();
                }
            }
            Self::Stencil(stencil) => {
                let mut coupling = [0.0; TILE];
                stencil.segments(rows, |place, cells, at| {
                    stencil.line(place).coupling(cells.start, &mut coupling[at..at + cells.len()]);
                });
                mask.iter_mut().zip(coupling).for_each(|(out, sum)| *out = (sum == 0.0).into());
            }
        });
        Some(mask)
    }
}
