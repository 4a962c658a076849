//! The connected components of a matrix, and how firmly each is held.

use std::collections::BTreeMap;
use std::ops::Range;

use super::union_find::{join_slabs, roots, roots_of_general};
use super::{Coefficients, MatrixStatistics};
use crate::grid::Communicator;
use crate::kernel::blocks::Blocks;
use crate::kernel::vector::{Extremes, tiles, update_tile};
use crate::kernel::{Buffer, blocks, sum, sum_of_magnitudes};
use crate::sparse::{Csr, sort_by_counting};

/// An entry under this part of its row's diagonal one is a weak link.
const WEAK_LINK: f64 = 1e-3;

/// The runs in a block of work, and what a short one costs in steps of a vector loop.
const RUNS: usize = 64;
const RUN_COST: usize = 64;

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
    /// The numbers of the runs, component by component, and where each component's end.
    by_component: Vec<u32>,
    ends: Vec<u32>,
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
        let runs: Vec<_> = labelled.into_iter().map(number).collect();
        let (mut by_component, key) = (vec![0; runs.len()], |run: u32| runs[run as usize].1);
        let ends =
            sort_by_counting(0..runs.len() as u32, (first_rows.len(), key), &mut by_component);
        let (supports, mut sizes) = (vec![Support::Firm; first_rows.len()], Vec::new());
        let components =
            Self { runs, by_component, ends, first_rows, supports, comm, ..Self::default() };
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
        self.runs.iter().filter(move |run| self.is(run.1, support)).cloned()
    }

    fn is(&self, component: usize, support: Option<Support>) -> bool {
        support.is_none_or(|one| self.supports[component] == one)
    }

    /// Leaves in `results` each component's `of_run` on this process, merged over its runs.
    pub fn reduce<R: Copy + Send + Sync>(
        &self,
        support: Option<Support>,
        (results, none): (&mut Vec<R>, R),
        of_run: impl Fn(Range<usize>) -> R + Sync,
        merge: impl Fn(R, R) -> R + Sync,
    ) {
        results.clear();
        results.resize(self.count(), none);
        let cost = RUN_COST * self.runs.len() / self.count().max(1);
        Blocks::new(self.count(), RUNS, cost).each(&mut results[..], |own, results| {
            for (at, result) in own.zip(results).filter(|(at, _)| self.is(*at, support)) {
                let start = at.checked_sub(1).map_or(0, |before| self.ends[before]);
                let runs = &self.by_component[start as usize..self.ends[at] as usize];
                let of_block = |own: Range<usize>, ()| {
                    let rows = runs[own].iter().map(|&run| self.runs[run as usize].0.clone());
                    rows.map(&of_run).fold(none, &merge)
                };
                *result = Blocks::new(runs.len(), RUNS, RUN_COST).reduce((), of_block, &merge);
            }
        });
    }

    /// Leaves in `totals` each component's sum of `of_run` over its runs.
    pub fn totals(
        &self,
        support: Option<Support>,
        totals: &mut Vec<f64>,
        of_run: impl Fn(Range<usize>) -> f64 + Sync,
    ) {
        self.reduce(support, (totals, 0.0), of_run, |a, b| a + b);
        self.comm.combine(totals, |a, b| a + b);
    }

    /// Adds `constant(component)` to `x` on each component.
    pub fn add(
        &self,
        support: Option<Support>,
        x: &mut [f64],
        constant: impl Fn(usize) -> f64 + Sync,
    ) {
        if !(0..self.count()).any(|at| self.is(at, support)) {
            return;
        }
        blocks::each(x.len(), x, |own, x| {
            let runs = &self.runs[self.runs.partition_point(|run| run.0.end <= own.start)..];
            let runs = runs.iter().take_while(|run| run.0.start < own.end);
            for (rows, at) in runs.filter(|run| self.is(run.1, support)) {
                let rows = rows.start.saturating_sub(own.start)..rows.end.min(own.end) - own.start;
                let constant = constant(*at);
                x[rows].iter_mut().for_each(|x| *x += constant);
            }
        });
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
