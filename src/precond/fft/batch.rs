//! Copies the lines along an axis into groups of lanes and back, a batch at a time.

use std::cell::Cell;

use ndarray::{ArrayView3, ArrayViewMut3, Axis, s};

use super::lanes::{CACHED_ROWS, LANES, Row};
use crate::kernel::Buffer;
use crate::kernel::blocks::{Blocks, Split, WORTH_SHARING};
use crate::kernel::simd::vectorised;

/// The groups in a batch of lines that lie side by side, so that each visit to a page of the grid
/// takes several cache lines.
const GROUPS_IF_STRIDED: usize = 4;

/// The lines along one axis. The cut into batches depends on the grid alone, because a line's
/// rounding depends on the one that it shares an FFT with.
pub(super) struct Batches {
    /// The grid as `[sheets, len, columns]`, with the lines along the middle axis.
    shape: [usize; 3],
    /// The shape of a batch: some whole sheets, or some columns of one.
    batch: [usize; 3],
}

impl Batches {
    /// Batches of `least` groups or more, where there are so many.
    pub fn new(size: [usize; 3], axis: usize, least: usize) -> Self {
        let (sheets, len) = (size[axis + 1..].iter().product(), size[axis]);
        let columns: usize = size[..axis].iter().product();
        let least = if columns > 1 { least.max(GROUPS_IF_STRIDED) } else { least };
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

/// Each line of a group in whole sheets of `shape`, from its first value to its last. Lanes past
/// the last line repeat it.
#[inline(always)]
fn lines_of<T>(values: &[T], shape: (usize, usize, usize), group: usize) -> [&[T]; LANES] {
    let (sheets, len, columns) = shape;
    let (mut sheet, mut column) = (group * LANES / columns, group * LANES % columns);
    let mut lines = [values; LANES];
    for line in &mut lines {
        *line = &values[sheet * len * columns + column..][..(len - 1) * columns + 1];
        if column + 1 < columns {
            column += 1;
        } else if sheet + 1 < sheets {
            (sheet, column) = (sheet + 1, 0);
        }
    }
    lines
}

const SIDE_BY_SIDE: &str = "a sheet's columns lie side by side";

fn gather(values: ArrayView3<f64>, batch: &mut [Row]) {
    let shape @ (_, len, columns) = values.dim();
    if let Some(values) = values.to_slice() {
        for (group, rows) in batch.chunks_exact_mut(len).enumerate() {
            let lines = lines_of(values, shape, group);
            for (place, row) in rows.iter_mut().enumerate() {
                (0..LANES).for_each(|lane| row[lane] = lines[lane][place * columns]);
            }
        }
        return;
    }
    let sheet = values.index_axis_move(Axis(0), 0);
    vectorised(
        #[inline(always)]
        move || {
            for (place, values) in sheet.outer_iter().enumerate() {
                let (whole, rest) = values.to_slice().expect(SIDE_BY_SIDE).as_chunks();
                for (group, row) in whole.iter().enumerate() {
                    batch[group * len + place] = *row;
                }
                if !rest.is_empty() {
                    let row = &mut batch[whole.len() * len + place];
                    *row = [0.0; LANES];
                    row[..rest.len()].copy_from_slice(rest);
                }
            }
        },
    );
}

fn scatter(batch: &[Row], mut values: ArrayViewMut3<f64>) {
    let shape @ (_, len, columns) = values.dim();
    if let Some(values) = values.as_slice_mut() {
        let values = Cell::from_mut(values).as_slice_of_cells();
        for (group, rows) in batch.chunks_exact(len).enumerate() {
            let lines = lines_of(values, shape, group);
            for (place, row) in rows.iter().enumerate() {
                // Backwards, so that a repeated line ends with its own lane.
                (0..LANES).rev().for_each(|lane| lines[lane][place * columns].set(row[lane]));
            }
        }
        return;
    }
    let mut sheet = values.index_axis_move(Axis(0), 0);
    vectorised(
        #[inline(always)]
        move || {
            for (place, values) in sheet.outer_iter_mut().enumerate() {
                let (whole, rest) = values.into_slice().expect(SIDE_BY_SIDE).as_chunks_mut();
                for (group, row) in whole.iter_mut().enumerate() {
                    *row = batch[group * len + place];
                }
                if !rest.is_empty() {
                    rest.copy_from_slice(&batch[whole.len() * len + place][..rest.len()]);
                }
            }
        },
    );
}
