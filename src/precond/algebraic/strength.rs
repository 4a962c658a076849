//! The neighbours that set each unknown's value once the error is smooth.

use crate::sparse::{LooseCsr, RowWriter, Rows};

/// An entry is strong if it is at least this part of its row's most negative one (Ruge and Stüben).
/// The higher one gives a better but larger next level, which pays on a coarse level of short rows.
/// The lower one also allows for the error in a smooth vector.
const THRESHOLDS: [f64; 2] = [0.14, 0.25];
const SHORT_ROW: usize = 12;
/// Across a thin element, positive entries cancel the lesser negative ones, which only look strong.
/// A bilinear element shows it from an aspect of 2: the largest positive entry is then over `THIN`
/// of the most negative, and they all add up to `CANCELLED` of the lesser ones. The threshold then
/// rises by `RAISE` of that entry, up to `MOST_RAISED`.
const THIN: f64 = 0.27;
const CANCELLED: f64 = 0.38;
const RAISE: f64 = 0.8;
const MOST_RAISED: f64 = 0.7;
/// The smoother alone settles a row whose negative entries are under this part of its diagonal.
const DOMINANT: f64 = 0.1;
/// A sliver among the elements ties its nodes together in a way that neither the smoother nor the
/// interpolation follows, so they stay on the next level. It shows as positive entries of over this
/// part of the diagonal. Only the worst row in `RARE` counts, since thin elements have them too.
const SLIVER: f64 = 0.5;
const RARE: usize = 32;
const SAMPLED_ROWS: usize = 512;

/// Each row's strong neighbours, with the share that each has in its value.
///
/// A row that has to be coarse is its own only neighbour. The shares add up to 1 where the row does
/// to zero, and to less where its sum is positive. Only neighbours in the row's own field count.
/// With a `smooth` vector `v`, it is all for the matrix `A diag(v)`, whose smooth error is a constant.
pub(super) fn strong_neighbours(
    matrix: Rows,
    diagonal: &[f64],
    fields: &[u8],
    smooth: &[f64],
    depth: usize,
) -> Option<LooseCsr> {
    let is_cheap = depth > 0 && matrix.width() <= SHORT_ROW && smooth.is_empty();
    let threshold = THRESHOLDS[usize::from(is_cheap)];
    if fields.is_empty() && smooth.is_empty() {
        return strong_among(
            matrix,
            (threshold, fields.is_empty()),
            |row| diagonal[row],
            |row, (column, value)| if column == row { 0.0 } else { -value },
        );
    }
    let scale = |row: usize| smooth.get(row).copied().unwrap_or(1.0);
    strong_among(
        matrix,
        (threshold, fields.is_empty()),
        |row| diagonal[row] * scale(row),
        |row, (column, value)| {
            let counts = (row != column) & (fields.get(row) == fields.get(column));
            -value * scale(column) * f64::from(counts)
        },
    )
}

/// In a system, positive entries come from the other fields' strains, and cancel nothing. `link`
/// gives a row's entry negated, or zero if it does not count.
fn strong_among(
    matrix: Rows,
    (threshold, may_cancel): (f64, bool),
    diagonal: impl Fn(usize) -> f64 + Sync,
    link: impl Fn(usize, (usize, f64)) -> f64 + Sync,
) -> Option<LooseCsr> {
    let sliver = sliver_share(matrix, |row| {
        matrix.entries(row).map(|entry| (-link(row, entry)).max(0.0)).sum::<f64>() / diagonal(row)
    });
    let write = |row: usize, out: &mut RowWriter| {
        let negated = |entry| link(row, entry);
        let [mut largest, mut most_positive, mut negative, mut positive] = [0.0; 4];
        for link in matrix.stream(row).map(negated) {
            largest = if link > largest { link } else { largest };
            most_positive = if -link > most_positive { -link } else { most_positive };
            negative += if link > 0.0 { link } else { 0.0 };
            positive -= if link < 0.0 { link } else { 0.0 };
        }
        // Positive entries are lumped into the diagonal.
        let total = negative / (diagonal(row) + positive);
        if positive > sliver * diagonal(row) {
            out.push(row, 1.0);
        } else if total > DOMINANT {
            let sum_from = |least: f64| {
                matrix
                    .entries(row)
                    .map(negated)
                    .map(|link| if link >= least { link } else { 0.0 })
                    .sum::<f64>()
            };
            let raised =
                f64::min(threshold * largest + RAISE * most_positive, MOST_RAISED * largest);
            let is_cancelled = may_cancel
                && most_positive > THIN * largest
                && positive >= CANCELLED * (negative - sum_from(raised));
            let least = if is_cancelled { raised } else { threshold * largest };
            let scale = total.min(1.0) / sum_from(least);
            matrix.entries(row).for_each(|entry| {
                out.push_if(negated(entry) >= least, entry.0, scale * negated(entry))
            });
        }
    };
    LooseCsr::build(matrix.len(), matrix.width() + 1, || write)
}

/// The least `share` of positive entries that marks a sliver.
fn sliver_share(matrix: Rows, share: impl Fn(usize) -> f64) -> f64 {
    let sampled = matrix.sample(SAMPLED_ROWS);
    let mut shares: Vec<f64> = sampled.map(share).filter(|share| share.is_finite()).collect();
    shares.sort_unstable_by(|a, b| b.total_cmp(a));
    // The margin is for rows that differ from that one by rounding alone.
    shares.get(shares.len() / RARE).map_or(SLIVER, |rare| SLIVER.max(1.01 * rare))
}

pub(super) fn diagonal(matrix: Rows, row: usize) -> f64 {
    matrix.stream(row).find(|entry| entry.0 == row).map_or(0.0, |entry| entry.1)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::sparse::{Csr, Triplets};

    /// The rows that must be coarse, in a chain with a sliver on the four nodes from each of `firsts`.
    fn kept(firsts: impl Iterator<Item = u32>) -> Vec<usize> {
        let links = (0..999).map(|at| vec![(at, 1.0), (at + 1, -1.0)]);
        let slivers = firsts.map(|at| (at..).zip([9.0, -9.0, 9.0, -9.0]).collect());
        let (mut rows, mut columns, mut values) = (Vec::new(), Vec::new(), Vec::new());
        for strain in links.chain(slivers) {
            for (a, b) in strain.iter().flat_map(|a| strain.iter().map(move |b| (a, b))) {
                rows.push(a.0);
                columns.push(b.0);
                values.push(a.1 * b.1);
            }
        }
        let triplets = Triplets { rows: &rows, columns: &columns, values: &values };
        let matrix = Csr::from_triplets(1000, 1000, &[triplets]).unwrap();
        let entries: Vec<_> = (0..1000).map(|row| diagonal(matrix.rows(), row)).collect();
        let strong = strong_neighbours(matrix.rows(), &entries, &[], &[], 0).unwrap();
        (0..1000).filter(|&row| strong.rows().entries(row).any(|entry| entry.0 == row)).collect()
    }

    #[test]
    fn the_nodes_of_slivers_stay_coarse_only_while_those_are_rare() {
        assert_eq!(kept([100, 650].into_iter()), [100, 101, 102, 103, 650, 651, 652, 653]);
        assert_eq!(kept((10..990).step_by(10)), [0; 0]);
    }
}
