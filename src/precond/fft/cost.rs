//! Predicts the solver's time from the sizes alone. The figures are for two cores with AVX2.

use super::dense::Dense;
use super::fourier::Fft;
use super::lanes::LANES;
use super::separate::{Basis, others};
use crate::grid::Lattice;

// Nanoseconds for each value.
/// Copying into a batch and back.
const COPY: f64 = 0.35;
/// One of [`Fft::passes`].
const PASS: f64 = 0.055;
/// One term of a dense product.
const TERM: f64 = 0.022;
/// Solving a tridiagonal system.
const SWEEP: f64 = 0.45;

// Nanoseconds of set-up.
/// For checking each line along x.
const LINE: f64 = 10.0;
/// For each place along the direct axis: its factors, and the first touch of its rows.
const PLACE: f64 = 40.0;
/// For each row of an FFT's tables.
const TABLE: f64 = 80.0;

/// The nanoseconds for each unknown of set-up and one application.
pub(super) fn predict(lattice: &Lattice, direct: usize, bases: &[Basis; 2]) -> f64 {
    let unknowns = lattice.len() as f64;
    // Too few lines leave lanes empty, and then a core idle.
    let waste = |axis: usize| {
        let lines = lattice.len() / lattice.size[axis];
        lines.next_multiple_of(LANES).max(4 * LANES) as f64 / lines as f64
    };
    let transform = |(axis, basis): (usize, &Basis)| {
        let len = lattice.size[axis] as f64;
        let (each_way, setup) = match basis {
            Basis::Uniform(chain) if chain.len == 1 => return 0.0,
            Basis::Uniform(chain) => {
                let rows = chain.fft_len();
                (PASS * (2.0 + Fft::passes(rows)) * rows as f64 / len, TABLE * rows as f64)
            }
            Basis::Graded(nodes) => (TERM * len, Dense::cost(nodes.len(), nodes[nodes.len() - 1])),
        };
        2.0 * (COPY + each_way) * waste(axis) + setup / unknowns
    };
    let sweep = if lattice.periodic[direct] { 1.5 * SWEEP } else { SWEEP };
    let transforms: f64 = others(direct).into_iter().zip(bases).map(transform).sum();
    let setup = LINE / lattice.line_len() as f64 + PLACE * lattice.size[direct] as f64 / unknowns;
    setup + transforms + (COPY + sweep) * waste(direct)
}
