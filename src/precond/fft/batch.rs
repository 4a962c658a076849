//! Cuts the lines along an axis into batches, and shares those among threads.

use ndarray::{ArrayView3, ArrayViewMut3, Axis, s};

use super::copy::{gather, scatter};
use super::lanes::{CACHED_ROWS, LANES, Row};
use crate::kernel::Buffer;
use crate::kernel::blocks::{Blocks, Split, WORTH_SHARING};

/// The groups in a batch of lines that lie side by side, so that each visit to a page of the grid
/// takes several cache lines.
const GROUPS_IF_STRIDED: usize = 4;

/// A few long lines are cut finer, down to single groups, to give threads this many batches.
const FEWEST_BATCHES: usize = 8;

/// The lines along one axis. The cut into batches depends on the grid alone, because a line's
/// rounding depends on the one that it shares an FFT with.
pub(super) struct Batches {
    /// The grid as `[sheets, len, columns]`, with the lines along the middle axis.
    shape: [usize; 3],
    /// The shape of a batch: some whole sheets, or some columns of one.
    batch: [usize; 3],
}

impl Batches {
    /// Batches of `least` groups or more, where there are lines enough.
    pub fn new(size: [usize; 3], axis: usize, least: usize) -> Self {
        let (sheets, len) = (size[axis + 1..].iter().product::<usize>(), size[axis]);
        let columns: usize = size[..axis].iter().product();
        let mut least = if columns > 1 { least.max(GROUPS_IF_STRIDED) } else { least };
        if len > CACHED_ROWS {
            least = least.min((sheets * columns).div_ceil(LANES * FEWEST_BATCHES));
        }
        let lines = LANES * least.max(CACHED_ROWS / len);
        let batch = [(lines / columns).clamp(1, sheets), len, columns.min(lines)];
        Self { shape: [sheets, len, columns], batch }
    }

    /// The rows of a batch.
    pub fn rows(&self) -> usize {
        (self.batch[0] * self.batch[2]).div_ceil(LANES) * self.batch[1]
    }

    fn count(&self, axis: usize) -> usize {
        self.shape[axis].div_ceil(self.batch[axis])
    }

    /// The axis of `shape` that threads share out.
    fn shared_axis(&self) -> usize {
        if self.count(2) > self.count(0) { 2 } else { 0 }
    }

    /// The most threads that can take part.
    pub fn most_shares(&self) -> usize {
        self.count(self.shared_axis())
    }

    /// Calls `work(first line, batch, spare rows)` on each batch of `source`, or of `values` if
    /// there is none, and writes the result to `values`. Each thread takes one of `scratch`.
    pub fn each(
        &self,
        source: Option<&[f64]>,
        values: &mut [f64],
        scratch: &mut [Buffer<f64>],
        work: impl Fn(usize, &mut [Row], &mut [Row]) + Sync,
    ) {
        let fits = "the vectors fit the grid";
        let source = source.map(|source| ArrayView3::from_shape(self.shape, source).expect(fits));
        let values = ArrayViewMut3::from_shape(self.shape, values).expect(fits);
        let (axis, batches) = (self.shared_axis(), self.most_shares());
        let per_share = batches.div_ceil(scratch.len());
        let (shares, step) = (batches.div_ceil(per_share), per_share * self.batch[axis]);
        let output = (&mut scratch[..shares], Shares { values, axis, step });
        Blocks::new(shares, 1, 2 * WORTH_SHARING).each(output, |share, (scratch, own)| {
            let (mut values, mut origin) = (own.values, [0; 3]);
            origin[axis] = share.start * step;
            let (sheets, len, columns) = values.dim();
            for sheet in (0..sheets).step_by(self.batch[0]) {
                for column in (0..columns).step_by(self.batch[2]) {
                    let height = self.batch[0].min(sheets - sheet);
                    let width = self.batch[2].min(columns - column);
                    let part =
                        |sheet, column| s![sheet..sheet + height, .., column..column + width];
                    let values = values.slice_mut(part(sheet, column));
                    let (sheet, column) = (origin[0] + sheet, origin[2] + column);
                    let rows = scratch[0].as_chunks_mut().0;
                    let (batch, spare) = rows.split_at_mut((height * width).div_ceil(LANES) * len);
                    match &source {
                        Some(source) => gather(source.slice(part(sheet, column)), batch),
                        None => gather(values.view(), batch),
                    }
                    work(sheet * self.shape[2] + column, batch, spare);
                    scatter(batch, values);
                }
            }
        });
    }
}

/// The grid, cut every `step` places along `axis`.
struct Shares<'a> {
    values: ArrayViewMut3<'a, f64>,
    axis: usize,
    step: usize,
}

impl Split for Shares<'_> {
    fn split(self, at: usize) -> (Self, Self) {
        let Self { values, axis, step } = self;
        let (before, after) = values.split_at(Axis(axis), at * step);
        (Self { values: before, axis, step }, Self { values: after, axis, step })
    }
}
