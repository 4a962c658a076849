//! Connected regions of rows. On one that nothing anchors, a constant is a null vector.

use std::collections::BTreeMap;
use std::ops::Range;

use super::components::{join_slabs, roots};
use super::{Profile, Survey};
use crate::grid::Team;
use crate::kernel::blocks;
use crate::kernel::vector::TILE;
use crate::kernel::{Buffer, sum};
use crate::sparse::windows;

/// Some regions, as runs of rows. Lone rows belong to none.
#[derive(Default)]
pub(crate) struct Regions {
    runs: Vec<(Range<usize>, usize)>,
    /// The global number of each region's first row.
    pub first_rows: Vec<usize>,
    pub sizes: Vec<f64>,
    team: Team,
}

impl Regions {
    pub fn unanchored(profile: &Profile, survey: &Survey) -> Self {
        if survey.sealed_rows == 0 || survey.is_open_box && survey.leak != 0.0 {
            return Self::default();
        }
        Self::find(profile, survey, |leak| leak != 0.0)
    }

    pub fn all(profile: &Profile, survey: &Survey) -> Self {
        Self::find(profile, survey, |_| false)
    }

    /// The regions in which no row's sum `is_anchor`. A box in one piece is taken for one.
    fn find(profile: &Profile, survey: &Survey, is_anchor: impl Fn(f64) -> bool) -> Self {
        let (team, first) = match profile {
            Profile::Stencil(stencil) => (stencil.slab.team.clone(), stencil.slab.first_cell()),
            Profile::Stored { .. } => (Team::ALONE, 0),
        };
        let labelled = match survey.is_open_box {
            true => vec![(0..profile.len(), 0)],
            false => unanchored_runs(profile, first, is_anchor),
        };
        let distinct = |mut labels: Vec<usize>| {
            labels.sort_unstable();
            labels.dedup();
            labels
        };
        let first_rows =
            distinct(team.gather(&distinct(labelled.iter().map(|run| run.1).collect())).concat());
        let number = |(rows, label)| (rows, first_rows.partition_point(|&first| first < label));
        let runs: Vec<_> = labelled.into_iter().map(number).collect();
        let mut sizes = vec![0.0; first_rows.len()];
        runs.iter().for_each(|(rows, region)| sizes[*region] += rows.len() as f64);
        team.combine(&mut sizes, |a, b| a + b);
        Self { runs, first_rows, sizes, team }
    }

    pub fn count(&self) -> usize {
        self.sizes.len()
    }

    /// Writes each region's total of `of_run` over its runs of rows.
    pub fn totals(&self, totals: &mut [f64], of_run: impl Fn(Range<usize>) -> f64) {
        totals.fill(0.0);
        self.runs.iter().for_each(|(rows, region)| totals[*region] += of_run(rows.clone()));
        self.team.combine(totals, |a, b| a + b);
    }

    /// Adds `constant(region)` to each region of `x`.
    pub fn add(&self, x: &mut [f64], constant: impl Fn(usize) -> f64) {
        for (rows, region) in &self.runs {
            let constant = constant(*region);
            blocks::each(rows.len(), &mut x[rows.clone()], |_, x| {
                x.iter_mut().for_each(|x| *x += constant)
            });
        }
    }

    /// Subtracts each region's mean from `x`, and leaves what its sum was in `sums`.
    pub fn remove_means(&self, x: &mut [f64], sums: &mut [f64]) {
        self.totals(sums, |run| sum(&x[run]));
        self.add(x, |region| -sums[region] / self.sizes[region]);
    }
}

/// Runs of rows in unanchored regions, each with the global number of its region's first row.
fn unanchored_runs(
    profile: &Profile,
    first: usize,
    is_anchor: impl Fn(f64) -> bool,
) -> Vec<(Range<usize>, usize)> {
    const LONE: u8 = 0;
    const FLOATING: u8 = 1;
    const ANCHORED: u8 = 2;
    let roots = roots(profile);
    let mut kinds = Buffer::<u8>::zeros(roots.len());
    let (roots, kinds, mut leak) = (&*roots, &mut *kinds, [0.0; TILE]);
    for rows in windows(roots.len(), TILE) {
        profile.write_leak(rows.clone(), &mut leak[..rows.len()]);
        for (row, leak) in rows.zip(leak) {
            let root = roots[row] as usize;
            kinds[root] |= if is_anchor(leak) {
                ANCHORED
            } else if root != row {
                FLOATING
            } else {
                LONE
            };
        }
    }
    let mut merged = BTreeMap::new();
    if let Profile::Stencil(stencil) = profile {
        for (root, (label, is_anchored)) in
            join_slabs(stencil, roots, |root| kinds[root] & ANCHORED != 0)
        {
            kinds[root] = if is_anchored { ANCHORED } else { FLOATING };
            merged.insert(root, label);
        }
    }
    let (mut runs, mut start) = (Vec::new(), 0);
    if kinds.contains(&FLOATING) {
        for run in roots.chunk_by(|a, b| a == b) {
            let root = run[0] as usize;
            if kinds[root] == FLOATING {
                runs.push((
                    start..start + run.len(),
                    merged.get(&root).copied().unwrap_or(first + root),
                ));
            }
            start += run.len();
        }
    }
    runs
}
