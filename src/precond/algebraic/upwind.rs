//! Prepares a level of an unsymmetric matrix.
//!
//! A Galerkin product turns upwind differences into central ones, on which Gauss-Seidel diverges.
//! Each level therefore gets the least diffusion that takes away the positive entries of its skew
//! part (discrete upwinding: Kuzmin and Turek, J. Comput. Phys. 175, 2002). Its coarse
//! unknowns are chosen by its symmetric part, which is strong along the flow in both directions.

use crate::kernel::Buffer;
use crate::kernel::blocks::{Blocks, Ragged};
use crate::sparse::{LooseCsr, Rows};

/// The least that a link counts for, over its symmetric part. A row with no coarse unknown upstream
/// must still find one downstream.
const DOWNSTREAM: f64 = 0.02;
/// Within these ratios the cell Peclet number is under 2, and even shares give regular coarse levels.
const DIFFUSIVE: std::ops::Range<f64> = 0.5..1.5;

/// Other values for the pattern of a matrix.
pub(super) struct Values {
    entries: Buffer<f64>,
    pub diagonal: Buffer<f64>,
}

impl Values {
    pub fn on<'a>(&'a self, pattern: Rows<'a>) -> Rows<'a> {
        Rows { values: &self.entries, ..pattern }
    }
}

/// The upwinded matrix and its symmetric part, both with the row sums that `matrix` has under
/// `diagonal`; the second with its column sums if it `is_transposed`. The pattern must be symmetric.
pub(super) fn upwinded(matrix: Rows, diagonal: &[f64], is_transposed: bool) -> [Values; 2] {
    let mut both = [(); 2].map(|()| Values {
        entries: Buffer::zeros(matrix.values.len()),
        diagonal: Buffer::zeros(matrix.len()),
    });
    let [upwind, symmetric] = both
        .each_mut()
        .map(|values| (Ragged(&mut values.entries, matrix.starts), &mut *values.diagonal));
    Blocks::per_thread(matrix.len(), 16 * matrix.width()).each(
        (upwind, symmetric),
        |own, ((Ragged(upwind, starts), upwind_diagonal), (Ragged(symmetric, _), its_diagonal))| {
            // The columns of these rows, which are as long as the rows. `symmetric` lends the room.
            let mut next: Vec<u32> = starts[..own.len()].iter().map(|at| at - starts[0]).collect();
            let mut sources = Buffer::<u32>::zeros(symmetric.len());
            let (first, last) = (own.clone().flat_map(|row| &matrix.columns[matrix.span(row)]))
                .fold((u32::MAX, 0), |(min, max), &column| (min.min(column), max.max(column)));
            let sources = &mut *sources;
            for row in first as usize..=last as usize {
                for (column, value) in matrix.stream(row) {
                    if let Some(at) = next.get_mut(column.wrapping_sub(own.start)) {
                        (sources[*at as usize], symmetric[*at as usize]) = (row as u32, value);
                        *at += 1;
                    }
                }
            }
            let mut mirrors = Buffer::<f64>::zeros(matrix.len());
            let mirrors = &mut *mirrors;
            for (at, row) in own.enumerate() {
                let span = (starts[at] - starts[0]) as usize..next[at] as usize;
                let (upwind, symmetric) = (&mut upwind[span.clone()], &mut symmetric[span.clone()]);
                sources[span].iter().zip(&*symmetric).for_each(|(&j, &a)| mirrors[j as usize] = a);
                let (mut added, mut skew_sum, mut centre) = (0.0, 0.0, 0);
                for (place, (column, value)) in matrix.entries(row).enumerate() {
                    let skew = (value - mirrors[column]) / 2.0;
                    let diffusion = (value - skew + skew.abs()).clamp(0.0, skew.abs());
                    (upwind[place], symmetric[place]) =
                        (value - diffusion, value - skew - diffusion);
                    (added, skew_sum) = (added + diffusion, skew_sum + skew);
                    centre = if column == row { place } else { centre };
                }
                upwind[centre] += added;
                upwind_diagonal[at] = diagonal[row] + added;
                its_diagonal[at] =
                    diagonal[row] + added + if is_transposed { -skew_sum } else { skew_sum };
            }
        },
    );
    both
}

/// Moves the shares of each row's `strong` neighbours, which came from the `symmetric` part, to
/// what they are in the `upwind` matrix or its transpose. A smooth error comes from upstream.
pub(super) fn lean_upstream(
    strong: &mut LooseCsr,
    [upwind, symmetric]: [Rows; 2],
    is_transposed: bool,
) {
    strong.update_rows(|row, neighbours, shares| {
        let total: f64 = shares.iter().sum();
        // The neighbours are in the order of the row's entries.
        let mut entries = upwind.stream(row).zip(symmetric.entries(row));
        for (&neighbour, share) in neighbours.iter().zip(&mut *shares) {
            if let Some((own, mean)) = entries.find(|(own, _)| own.0 == neighbour as usize) {
                let link = if is_transposed { 2.0 * mean.1 - own.1 } else { own.1 };
                let is_flow = mean.1 < 0.0 && !DIFFUSIVE.contains(&(link / mean.1));
                *share *= if is_flow { (link / mean.1).max(DOWNSTREAM) } else { 1.0 };
            }
        }
        let scale = total / shares.iter().sum::<f64>();
        shares.iter_mut().for_each(|share| *share *= scale);
    });
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::sparse::Csr;

    #[test]
    fn central_differences_become_upwind_ones() {
        // Diffusion of 1 and a velocity of 6: the entries are -1 -+ 3.
        let (columns, values) = ([0, 1, 0, 1, 2, 1, 2], [2.0, 2.0, -4.0, 2.0, 2.0, -4.0, 2.0]);
        let matrix = Csr::new(3, vec![0, 2, 5, 7], &columns[..], &values[..]).unwrap();
        let [upwind, symmetric] = upwinded(matrix.rows(), &[2.0; 3], false);
        assert_eq!(*upwind.entries, [4.0, 0.0, -6.0, 6.0, 0.0, -6.0, 4.0]);
        assert_eq!(*upwind.diagonal, [4.0, 6.0, 4.0]);
        assert_eq!([1, 2, 4, 5].map(|at| symmetric.entries[at]), [-3.0; 4]);
        assert_eq!(*symmetric.diagonal, [7.0, 6.0, 1.0]);
    }
}
