//! Prepares a matrix that is unsymmetric or indefinite.

use std::ops::Range;

use super::{Components, EntryHasher, row_sum_or_zero};
use crate::Result;
use crate::kernel::{Buffer, sum_of_magnitudes};
use crate::sparse::{Csr, Triplets};

/// The same entries, with zeros stored where they complete the diagonal and a symmetric pattern.
pub(crate) fn padded(matrix: &Csr) -> Result<Csr> {
    let (rows, len, hasher) = (matrix.rows(), matrix.nrows(), EntryHasher::new());
    let survey = |own: Range<usize>, ()| {
        let (mut imbalance, mut diagonals) = (0u64, 0);
        for row in own {
            for (column, _) in rows.entries(row) {
                imbalance = imbalance.wrapping_add(hasher.signed(row, column, 1.0));
                diagonals += usize::from(column == row);
            }
        }
        (imbalance, diagonals)
    };
    if rows.blocks().reduce((), survey, |a, b| (a.0.wrapping_add(b.0), a.1 + b.1)) == (0, len) {
        return Ok(matrix.clone());
    }
    let own: Vec<u32> = matrix.entries().map(|entry| entry.0 as u32).collect();
    let (all, zeros) = (Buffer::from_fn(len, |row| row as u32), Buffer::zeros(len.max(own.len())));
    let batches = [
        Triplets { rows: &own, columns: matrix.columns(), values: matrix.values() },
        Triplets { rows: matrix.columns(), columns: &own, values: &zeros[..own.len()] },
        Triplets { rows: &all, columns: &all, values: &zeros[..len] },
    ];
    Csr::from_triplets(len, len, &batches)
}

/// The 1-norm of each row.
pub(crate) fn row_sizes(matrix: &Csr) -> Buffer<f64> {
    let rows = matrix.rows();
    Buffer::from_fn(rows.len(), |row| rows.stream(row).map(|entry| entry.1.abs()).sum())
}

/// A singular component, and the row whose diagonal entry is raised to make it regular. Where the
/// system has solutions, the one that is zero in that row still solves it.
pub(crate) struct Ground {
    pub row: usize,
    /// The rows on which a constant is the null vector; empty if it is not known.
    pub constant_on: Vec<usize>,
}

/// The components whose rows or columns add up to zero, as with sealed walls, or in which the
/// multipliers' columns do, as with the pressure of an enclosed flow. `is_multiplier` says which
/// those are. They are in the order of their rows.
pub(crate) fn grounds(
    matrix: &Csr,
    components: &Components,
    row_sums: &[f64],
    is_multiplier: impl Fn(usize) -> bool,
) -> Vec<Ground> {
    let (rows, mut members) = (matrix.rows(), vec![Vec::new(); components.count()]);
    components.runs(None).for_each(|(run, at)| members[at].push(run));
    let cancels = |terms: &mut dyn Iterator<Item = f64>| {
        let (sum, size) =
            terms.fold((0.0, 0.0), |(sum, size), term| (sum + term, size + term.abs()));
        row_sum_or_zero(sum, size) == 0.0
    };
    let ground = |runs: &Vec<Range<usize>>| {
        let all = || runs.iter().cloned().flatten();
        let on_multipliers = |row| {
            cancels(&mut rows.entries(row).filter(|entry| is_multiplier(entry.0)).map(|it| it.1))
        };
        let on_column = |row| cancels(&mut rows.entries(row).map(|it| matrix.get(it.0, row)));
        if runs.iter().all(|run| sum_of_magnitudes(&row_sums[run.clone()]) == 0.0) {
            Some(Ground { row: all().next()?, constant_on: all().collect() })
        } else if all().all(on_column) {
            Some(Ground { row: all().next()?, constant_on: Vec::new() })
        } else {
            let constant_on: Vec<_> = all().filter(|&row| is_multiplier(row)).collect();
            let row = *constant_on.first()?;
            all().all(on_multipliers).then_some(Ground { row, constant_on })
        }
    };
    let mut grounds: Vec<_> = members.iter().filter_map(ground).collect();
    grounds.sort_unstable_by_key(|ground| ground.row);
    grounds
}

/// A matrix with a positive diagonal, on which to build the preconditioner of an indefinite one.
///
/// It keeps the links between rows whose diagonal entries have one sign. No row's sum may be
/// negative, which takes away a Helmholtz term. The rows of the rarer sign, and those with no
/// diagonal entry, are constraints: they get the diagonal of their Schur complement. A slight shift
/// holds whatever the constraints alone were holding.
pub(crate) fn definite_part(matrix: &Csr) -> Csr {
    let (rows, diagonal) = (matrix.rows(), &*matrix.diagonal());
    let sign = |row: usize| f64::from(diagonal[row] > 0.0) - f64::from(diagonal[row] < 0.0);
    let usual = (0..rows.len()).map(sign).sum::<f64>().signum();
    let kept = |row: usize, column: usize, value: f64| {
        if row != column && sign(row) == sign(column) { sign(row) * value } else { 0.0 }
    };
    let shift = 1.0 + 0.1 / rows.len() as f64;
    matrix.mapped(|row, column, value| {
        if row != column {
            return kept(row, column, value);
        }
        let links: f64 = rows.entries(row).map(|(column, value)| kept(row, column, value)).sum();
        let held = rows.entries(row).filter(|entry| sign(row) != usual && sign(entry.0) == usual);
        let schur: f64 = held.map(|(column, it)| it / diagonal[column].abs() * it).sum();
        match value.abs().max(-links) + schur {
            0.0 => sum_of_magnitudes(&rows.values[rows.span(row)]),
            entry => (shift * entry).min(f64::MAX),
        }
    })
}
