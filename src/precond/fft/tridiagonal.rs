//! The tridiagonal systems along one axis, one for each mode of the others, solved side by side.
//!
//! They are factored as they are solved, which is as quick as reading stored pivots. Each pivot is
//! its row sum plus its links onward, so nothing is subtracted at any contrast (Grassmann, Taksar
//! and Heyman 1985). A null vector's last pivot is then exactly zero, and its last value is set
//! to zero.

use fearless_simd::prelude::*;
use fearless_simd::{dispatch, f64x8};

use super::lanes::{LANES, Row, load};
use super::separate::{Factor, ROW_SUM, others};
use crate::kernel::Buffer;
use crate::kernel::simd::level;

/// The groups that are solved in step, to hide the latency of a division.
pub(super) const IN_STEP: usize = 4;
/// A ring's link to its last cell is dropped below this share of a pivot, before it turns subnormal.
const NEGLIGIBLE: f64 = 1e-100;

pub(super) struct Tridiagonal {
    pub axis: usize,
    pub is_ring: bool,
    pub cells: Buffer<Factor>,
    /// Those of the two other axes.
    pub eigenvalues: [Vec<f64>; 2],
}

/// What the cells that have been eliminated add to one that has not.
#[derive(Clone, Copy)]
struct Fill<S: Simd> {
    row_sum: f64x8<S>,
    source: f64x8<S>,
}

impl<S: Simd> Fill<S> {
    #[inline(always)]
    fn plus(self, share: f64x8<S>, of: Self) -> Self {
        Self {
            row_sum: share.mul_add(of.row_sum, self.row_sum),
            source: share.mul_add(of.source, self.source),
        }
    }
}

impl Tridiagonal {
    /// The spare rows that it needs for a batch of `rows`.
    pub fn spare(&self, rows: usize) -> usize {
        rows.min(IN_STEP * self.cells.len()) * (1 + usize::from(self.is_ring))
    }

    /// Solves for each line of `batch`, of which the first is mode number `first`.
    pub fn solve(&self, first: usize, batch: &mut [Row], spare: &mut [Row]) {
        let [fast, slow] = &self.eigenvalues;
        let (mut i, mut j) = (first % fast.len(), first / fast.len());
        for groups in batch.chunks_mut(IN_STEP * self.cells.len()) {
            let mut eigenvalues = [[[0.0; LANES]; 2]; IN_STEP];
            for [of_fast, of_slow] in &mut eigenvalues {
                for lane in 0..LANES {
                    (of_fast[lane], of_slow[lane]) = (fast[i], slow[j.min(slow.len() - 1)]);
                    (i, j) = if i + 1 < fast.len() { (i + 1, j) } else { (0, j + 1) };
                }
            }
            let eigenvalues = &eigenvalues[..groups.len() / self.cells.len()];
            if self.is_ring {
                dispatch!(level(), simd => self.sweep::<_, true>(simd, eigenvalues, groups, spare));
            } else {
                dispatch!(level(), simd => self.sweep::<_, false>(simd, eigenvalues, groups, spare));
            }
        }
    }

    /// A cell's own row sum and source, plus `fill`.
    #[inline(always)]
    fn equation<S: Simd>(
        cell: [f64; 3],
        eigenvalues: &[Row; 2],
        source: &Row,
        fill: Fill<S>,
    ) -> Fill<S> {
        let simd = fill.source.simd;
        let row_sum = load(simd, &eigenvalues[0]).mul_add(cell[0], cell[2]);
        let row_sum = load(simd, &eigenvalues[1]).mul_add(cell[1], row_sum);
        Fill { row_sum: row_sum + fill.row_sum, source: load(simd, source) + fill.source }
    }

    /// Eliminates each cell into the next, and on a ring into the last as well; then goes back.
    #[inline(always)]
    fn sweep<S: Simd, const RING: bool>(
        &self,
        simd: S,
        eigenvalues: &[[Row; 2]],
        rows: &mut [Row],
        spare: &mut [Row],
    ) {
        let (cells, [fast, slow]) = (&self.cells[..], others(self.axis));
        let (len, last, groups) = (cells.len(), cells.len() - 1, eigenvalues.len().min(IN_STEP));
        let (shares_of_next, shares_of_last) = spare.split_at_mut(rows.len());
        let (zero, one) = (f64x8::splat(simd, 0.0), f64x8::splat(simd, 1.0));
        let mut into_next = [Fill { row_sum: zero, source: zero }; IN_STEP];
        let mut into_last = into_next;
        let mut links_to_last = [f64x8::splat(simd, cells[last][self.axis]); IN_STEP];
        for (place, cell) in cells[..last].iter().enumerate() {
            let (link, cell) = (cell[self.axis], [cell[fast], cell[slow], cell[ROW_SUM]]);
            for group in 0..groups {
                let at = group * len + place;
                let own = Self::equation(cell, &eigenvalues[group], &rows[at], into_next[group]);
                let pivot = own.row_sum + link;
                let inverse = one / if RING { pivot + links_to_last[group] } else { pivot };
                let share = inverse * link;
                (own.source * inverse).store_array(&mut rows[at]);
                share.store_array(&mut shares_of_next[at]);
                into_next[group] =
                    Fill { row_sum: own.row_sum * share, source: own.source * share };
                if RING {
                    let share = inverse * links_to_last[group];
                    share.store_array(&mut shares_of_last[at]);
                    into_last[group] = into_last[group].plus(share, own);
                    links_to_last[group] = share.simd_gt(NEGLIGIBLE).select(share * link, zero);
                }
            }
        }
        let (cell, mut ends) =
            ([cells[last][fast], cells[last][slow], cells[last][ROW_SUM]], [zero; IN_STEP]);
        for group in 0..groups {
            let (at, fill) = (group * len + last, into_next[group].plus(one, into_last[group]));
            let own = Self::equation(cell, &eigenvalues[group], &rows[at], fill);
            ends[group] = own.row_sum.simd_gt(0.0).select(own.source / own.row_sum, zero);
            ends[group].store_array(&mut rows[at]);
        }
        let mut next = ends;
        for place in (0..last).rev() {
            for group in 0..groups {
                let at = group * len + place;
                let mut value = load(simd, &rows[at]);
                if RING {
                    value = load(simd, &shares_of_last[at]).mul_add(ends[group], value);
                }
                next[group] = load(simd, &shares_of_next[at]).mul_add(next[group], value);
                next[group].store_array(&mut rows[at]);
            }
        }
    }
}
