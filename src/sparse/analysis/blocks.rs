//! Finds how many unknowns each node has, in a system of equations such as elasticity.

use crate::sparse::Csr;

/// The most unknowns that a node is found to have: three displacements and three rotations.
const LARGEST: usize = 6;
const SAMPLES: usize = 64;

/// A node's rows reach the same nodes. And a translation strains nothing, so a row's entries for
/// each other field add up to zero. A scaled matrix is tested with a unit diagonal,
/// on which they cancel only roughly.
pub(crate) fn block_size(matrix: &Csr) -> usize {
    let exact = fitting_size(matrix, |_| 1.0, 1e-3);
    exact
        .or_else(|| fitting_size(matrix, |row| 1.0 / matrix.get(row, row).sqrt(), 0.4))
        .unwrap_or(1)
}

fn fitting_size(matrix: &Csr, scale: impl Fn(usize) -> f64, tolerance: f64) -> Option<usize> {
    let (rows, len) = (matrix.rows(), matrix.nrows());
    let cancels = |row: usize, size: usize| {
        let [mut sums, mut magnitudes] = [[0.0; LARGEST]; 2];
        for (column, value) in rows.entries(row).filter(|entry| entry.0 % size != row % size) {
            let scaled = value * scale(column);
            sums[column % size] += scaled;
            magnitudes[column % size] += scaled.abs();
        }
        let nodes = |row: usize| {
            let mut nodes: Vec<_> = rows.entries(row).map(|entry| entry.0 / size).collect();
            nodes.dedup();
            nodes
        };
        let other = row - row % size + (row + 1) % size;
        nodes(row) == nodes(other)
            && sums
                .iter()
                .zip(magnitudes)
                .all(|(sum, magnitude)| sum.abs() <= tolerance * magnitude)
    };
    let fits = |&size: &usize| {
        let mut misfits = rows.sample(SAMPLES).filter(|&row| !cancels(row, size));
        len > size && len.is_multiple_of(size) && misfits.nth(SAMPLES.min(len) / 3).is_none()
    };
    (2..=LARGEST).rev().find(fits)
}
