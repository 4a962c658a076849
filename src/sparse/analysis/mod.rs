//! What a matrix is like: its sign, symmetry, fixed rows and null vectors.

mod blocks;
mod clean;
mod coefficients;
mod components;
mod general;
mod rounding;
mod scaling;
mod statistics;
mod symmetry;
mod union_find;

pub(crate) use blocks::block_size;
pub(crate) use clean::{Cleaned, clean, triangle_entry};
pub(crate) use coefficients::Coefficients;
pub(crate) use components::{Components, Support};
pub(crate) use general::{Ground, definite_part, grounds, padded, row_sizes};
pub(crate) use rounding::{Precision, ROUGHEST_ROW_SUM, rounded_singular_rows, with_zero_row_sums};
pub(crate) use scaling::{
    ADDED_CONTRAST, ROUNDINGS_ON_A_PATH, Symmetrised, natural_scales, symmetrised,
    unsymmetric_entry,
};
pub(crate) use statistics::MatrixStatistics;
pub(crate) use symmetry::EntryHasher;
pub(crate) use union_find::roots;

/// The relative difference between an entry and its mirror that counts as rounding.
pub(crate) const ASYMMETRY: f64 = 1e-9;

/// A row's `sum`, or zero if it is only what rounding leaves of entries whose sizes add up to
/// `magnitude`. Element assembly and 15-digit files leave some tens of units in the last place.
#[inline(always)]
pub(crate) fn row_sum_or_zero(sum: f64, magnitude: f64) -> f64 {
    if sum.abs() <= 32.0 * f64::EPSILON * magnitude { 0.0 } else { sum }
}
