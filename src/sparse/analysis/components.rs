//! The connected components of a matrix, and how firmly each is held.

use std::collections::BTreeMap;
use std::ops::Range;

use super::union_find::{join_slabs, roots, roots_of_general};
use super::{Coefficients, MatrixStatistics};
use crate::grid::Communicator;
use crate::kernel::vector::{Extremes, tiles, update_tile};
use crate::kernel::{Buffer, blocks, sum, sum_of_magnitudes};
use crate::sparse::Csr;

/// An entry under this part of its row's diagonal one is a weak link.
const WEAK_LINK: f64 = 1e-3;

/// What sets the level of a component.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Support {
    /// Nothing: its rows add up to zero, and a constant is a null vector.
    Floating,
    /// Row sums that together are a weak link. A constant is nearly a null vector.
    Weak,
    Firm,
}

/// The components, as runs of rows. Decoupled rows belong to none.
#[derive(Default)]
pub(crate) struct Components {
    runs: Vec<(Range<usize>, usize)>,
    /// The global number of each one's first row.
    pub first_rows: Vec<usize>,
    pub sizes: Vec<f64>,
    pub supports: Vec<Support>,
    /// The weakest link that may be needed to hold a component together, and the strongest over that.
    pub weakest_link: f64,
    pub link_ratio: f64,
    /// Whether some component of a stored matrix would fall apart without its weak links.
    pub has_weak_bridge: bool,
    pub comm: Communicator,
}

impl Components {
    pub fn find(
        coefficients: &Coefficients,
        statistics: &MatrixStatistics,
        is_decoupled: Option<&[u8]>,
    ) -> Self {
        let (comm, first) = (coefficients.comm(), coefficients.first_row());
        let (mut links, mut has_weak_bridge) = (statistics.links, false);
        let runs_of = |roots: &[u32]| labelled_runs(coefficients, roots, is_decoupled, first);
        let labelled = match coefficients {
            _ if statistics.is_open_box && is_decoupled.is_none() => {
                vec![(0..coefficients.len(), 0)]
            }
            Coefficients::Stencil(_) => runs_of(&roots(coefficients, 0.0)),
            // A mesh has entries near zero by chance. They matter only if a cut has no others.
            Coefficients::Stored { .. } => {
                let strong = runs_of(&roots(coefficients, WEAK_LINK));
                let is_whole = strong.iter().all(|run| run.1 == strong[0].1);
                let all = (!is_whole).then(|| runs_of(&roots(coefficients, 0.0)));
                has_weak_bridge = all.as_ref().is_some_and(|all| *all != strong);
                // A row's diagonal entry is shared among several links.
                let Extremes { min, max } = statistics.diagonal;
                links = Extremes {
                    min: if has_weak_bridge { coefficients.least_link() } else { min / 4.0 },
                    max: max / 4.0,
                };
                all.unwrap_or(strong)
            }
        };
        let components = Self {
            weakest_link: links.min,
            link_ratio: (links.max / links.min).max(1.0),
            has_weak_bridge,
            ..Self::firm(labelled, comm)
        };
        let mut holds = vec![statistics.row_sum_magnitude];
        if components.count() != 1 {
            let row_sums = coefficients.row_sums();
            components.totals(None, &mut holds, |run| sum_of_magnitudes(&row_sums[run]));
        }
        let support = |hold: f64| match hold / statistics.diagonal.max {
            0.0 => Support::Floating,
            ..WEAK_LINK => Support::Weak,
            _ => Support::Firm,
        };
        Self { supports: holds.into_iter().map(support).collect(), ..components }
    }

    /// Those of an unsymmetric or indefinite `matrix`. None has a mode to deflate.
    pub fn of_general(
        coefficients: &Coefficients,
        matrix: &Csr,
        is_decoupled: Option<&[u8]>,
    ) -> Self {
        let runs = labelled_runs(coefficients, &roots_of_general(matrix.rows()), is_decoupled, 0);
        Self::firm(runs, coefficients.comm())
    }

    fn firm(labelled: Vec<(Range<usize>, usize)>, comm: Communicator) -> Self {
        let distinct = |mut labels: Vec<usize>| {
            labels.dedup();
            labels.sort_unstable();
            labels.dedup();
            labels
        };
        let first_rows =
            distinct(comm.gather(&distinct(labelled.iter().map(|run| run.1).collect())).concat());
        let number = |(rows, label)| (rows, first_rows.partition_point(|&first| first < label));
        let runs = labelled.into_iter().map(number).collect();
        let (supports, mut sizes) = (vec![Support::Firm; first_rows.len()], Vec::new());
        let components = Self { runs, first_rows, supports, comm, ..Self::default() };
        components.totals(None, &mut sizes, |run| run.len() as f64);
        Self { sizes, ..components }
    }

    pub fn count(&self) -> usize {
        self.supports.len()
    }

    pub fn has(&self, support: Support) -> bool {
        self.supports.contains(&support)
    }

    /// Each run of rows and its component, of those with that `support` if one is given.
    pub fn runs(&self, support: Option<Support>) -> impl Iterator<Item = (Range<usize>, usize)> {
        let is_wanted =
            move |run: &&(_, usize)| support.is_none_or(|one| self.supports[run.1] == one);
        self.runs.iter().filter(is_wanted).cloned()
    }

    /// Leaves in `totals` each component's sum of `of_run` over its runs.
    pub fn totals(
        &self,
        support: Option<Support>,
        totals: &mut Vec<f64>,
        of_run: impl Fn(Range<usize>) -> f64,
    ) {
        totals.clear();
        totals.resize(self.count(), 0.0);
        self.runs(support).for_each(|(rows, component)| totals[component] += of_run(rows));
        self.comm.combine(totals, |a, b| a + b);
    }

    /// Adds `constant(component)` to `x` on each component.
    pub fn add(&self, support: Option<Support>, x: &mut [f64], constant: impl Fn(usize) -> f64) {
        for (rows, component) in self.runs(support) {
            let constant = constant(component);
            blocks::each(rows.len(), &mut x[rows], |_, x| {
                x.iter_mut().for_each(|x| *x += constant)
            });
        }
    }

    /// Subtracts each floating component's mean from `x`, and leaves what its sum was in `sums`.
    pub fn remove_means(&self, x: &mut [f64], sums: &mut Vec<f64>) {
        if self.has(Support::Floating) {
            self.totals(Some(Support::Floating), sums, |run| sum(&x[run]));
            self.add(Some(Support::Floating), x, |at| -sums[at] / self.sizes[at]);
        }
    }

    /// 1 on the rows of floating components; empty if there are none.
    pub fn floating_mask(&self, len: usize) -> Buffer<u8> {
        let mut mask = Buffer::zeros(if self.has(Support::Floating) { len } else { 0 });
        self.runs(Some(Support::Floating)).for_each(|(rows, _)| mask[rows].fill(1));
        mask
    }
}

/// Runs of coupled rows, each with the global number of its component's first row.
fn labelled_runs(
    coefficients: &Coefficients,
    roots: &[u32],
    is_decoupled: Option<&[u8]>,
    first: usize,
) -> Vec<(Range<usize>, usize)> {
    let merged: BTreeMap<_, _> = match coefficients {
        Coefficients::Stencil(stencil) => join_slabs(stencil, roots).into_iter().collect(),
        Coefficients::Stored { .. } => BTreeMap::new(),
    };
    let mut labels = Buffer::from(roots);
    if let Some(mask) = is_decoupled {
        tiles(mask.len()).each(&mut *labels, |rows, labels| {
            update_tile(labels, &mask[rows], |root, mask| if mask == 1 { u32::MAX } else { root });
        });
    }
    let (mut runs, mut start) = (Vec::new(), 0);
    for run in labels.chunk_by(|a, b| a == b) {
        if run[0] != u32::MAX {
            let root = run[0] as usize;
            runs.push((start..start + run.len(), *merged.get(&root).unwrap_or(&(first + root))));
        }
        start += run.len();
    }
    runs
}
