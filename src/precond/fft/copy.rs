//! Copies lines from the grid into groups of lanes, and back.
//!
//! The grid's part is `[sheets, len, columns]`, with the lines along the middle axis: either whole
//! sheets, which lie in one piece, or some columns of one sheet.

use std::cell::Cell;

use fearless_simd::prelude::*;
use fearless_simd::{dispatch, f64x2, f64x4};
use ndarray::{ArrayView3, ArrayViewMut3, Axis};

use super::lanes::{CACHED_ROWS, LANES, Row};
use crate::kernel::prefetch;
use crate::kernel::simd::{lanes, level, vectorised};

/// How many places ahead to ask for columns, whose stride the processor does not follow.
const AHEAD: usize = 12;
const SIDE_BY_SIDE: &str = "a sheet's columns lie side by side";

pub(super) fn gather(values: ArrayView3<f64>, batch: &mut [Row]) {
    let shape @ (sheets, len, columns) = values.dim();
    let Some(values) = values.to_slice() else { return gather_columns(values, batch) };
    let transposed = if columns == 1 { sheets / LANES } else { 0 };
    dispatch!(level(), simd => gather_rows(simd, values, len, &mut batch[..transposed * len]));
    for (group, rows) in batch.chunks_exact_mut(len).enumerate().skip(transposed) {
        let lines = lines_of(values, shape, group);
        for (place, row) in rows.iter_mut().enumerate() {
            *row = lanes(|lane| lines[lane][place * columns]);
        }
    }
}

pub(super) fn scatter(batch: &[Row], mut values: ArrayViewMut3<f64>) {
    let shape @ (sheets, len, columns) = values.dim();
    let Some(values) = values.as_slice_mut() else { return scatter_columns(batch, values) };
    let transposed = if columns == 1 { sheets / LANES } else { 0 };
    dispatch!(level(), simd => scatter_rows(simd, &batch[..transposed * len], len, values));
    let values = Cell::from_mut(values).as_slice_of_cells();
    for (group, rows) in batch.chunks_exact(len).enumerate().skip(transposed) {
        let lines = lines_of(values, shape, group);
        for (place, row) in rows.iter().enumerate() {
            // Backwards, so that a repeated line ends with its own lane.
            (0..LANES).rev().for_each(|lane| lines[lane][place * columns].set(row[lane]));
        }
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

#[inline(always)]
fn transpose<S: Simd>(simd: S, square: [&[f64; 4]; 4]) -> [f64x4<S>; 4] {
    let mut columns = [f64x4::splat(simd, 0.0); 4];
    for half in 0..2 {
        let mut pairs = [f64x2::splat(simd, 0.0); 4];
        for row in 0..4 {
            pairs[row] = f64x2::load_array_ref(simd, &square[row].as_chunks().0[half]);
        }
        let [a, b, c, d] = pairs;
        columns[2 * half] = a.zip_low(b).combine(c.zip_low(d));
        columns[2 * half + 1] = a.zip_high(b).combine(c.zip_high(d));
    }
    columns
}

/// Fills whole groups from lines that each lie in one piece, in squares of four.
#[inline(always)]
fn gather_rows<S: Simd>(simd: S, values: &[f64], len: usize, batch: &mut [Row]) {
    for (lines, rows) in values.chunks_exact(LANES * len).zip(batch.chunks_exact_mut(len)) {
        let (squares, rest) = rows.as_chunks_mut::<4>();
        for (at, rows) in squares.iter_mut().enumerate() {
            // Short lines end before the processor has begun to fetch them ahead.
            if len <= CACHED_ROWS {
                lines.as_chunks::<LANES>().0[4 * at..][..4].iter().for_each(prefetch::ahead_of);
            }
            for half in 0..2 {
                let line =
                    |lane: usize| &lines[(4 * half + lane) * len + 4 * at..][..4].as_chunks().0[0];
                let square = transpose(simd, [line(0), line(1), line(2), line(3)]);
                for place in 0..4 {
                    square[place].store_array(&mut rows[place].as_chunks_mut().0[half]);
                }
            }
        }
        for (place, row) in (len - rest.len()..).zip(rest) {
            *row = lanes(|lane| lines[lane * len + place]);
        }
    }
}

#[inline(always)]
fn scatter_rows<S: Simd>(simd: S, batch: &[Row], len: usize, values: &mut [f64]) {
    for (lines, rows) in values.chunks_exact_mut(LANES * len).zip(batch.chunks_exact(len)) {
        let (squares, rest) = rows.as_chunks::<4>();
        for (at, rows) in squares.iter().enumerate() {
            for half in 0..2 {
                let row = |place: usize| &rows[place].as_chunks().0[half];
                let square = transpose(simd, [row(0), row(1), row(2), row(3)]);
                for lane in 0..4 {
                    square[lane].store_slice(&mut lines[(4 * half + lane) * len + 4 * at..][..4]);
                }
            }
        }
        for (place, row) in (len - rest.len()..).zip(rest) {
            (0..LANES).for_each(|lane| lines[lane * len + place] = row[lane]);
        }
    }
}

fn gather_columns(values: ArrayView3<f64>, batch: &mut [Row]) {
    let sheet = values.index_axis_move(Axis(0), 0);
    let len = sheet.nrows();
    vectorised(
        #[inline(always)]
        move || {
            let mut later = sheet.outer_iter().skip(AHEAD);
            for (place, values) in sheet.outer_iter().enumerate() {
                if let Some(later) = later.next().and_then(|values| values.to_slice()) {
                    later.chunks(2 * LANES).for_each(prefetch::start_of);
                }
                let (whole, rest) = values.to_slice().expect(SIDE_BY_SIDE).as_chunks();
                for (group, row) in whole.iter().enumerate() {
                    batch[group * len + place] = *row;
                }
                if !rest.is_empty() {
                    batch[whole.len() * len + place] = lanes(|lane| rest[lane.min(rest.len() - 1)]);
                }
            }
        },
    );
}

fn scatter_columns(batch: &[Row], values: ArrayViewMut3<f64>) {
    let mut sheet = values.index_axis_move(Axis(0), 0);
    let len = sheet.nrows();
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
