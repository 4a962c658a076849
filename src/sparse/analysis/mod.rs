//! What a matrix is like: its sign, symmetry, fixed rows and null vectors.

mod clean;
mod components;
mod profile;
mod regions;
mod survey;

pub(crate) use clean::{Cleaned, clean};
pub(crate) use components::roots;
pub(crate) use profile::Profile;
pub(crate) use regions::Regions;
pub(crate) use survey::Survey;

/// The relative difference between an entry and its mirror that counts as rounding.
pub(crate) const ASYMMETRY: f64 = 1e-9;

/// A row's `sum`, or zero if it is only what rounding leaves of entries whose sizes add up to
/// `magnitude`. Element assembly and 15-digit files leave some tens of units in the last place.
#[inline(always)]
pub(crate) fn row_sum_or_zero(sum: f64, magnitude: f64) -> f64 {
    if sum.abs() <= 32.0 * f64::EPSILON * magnitude { 0.0 } else { sum }
}
