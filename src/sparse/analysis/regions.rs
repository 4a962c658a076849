//! The connected regions that nothing anchors. On each, a constant is a null vector.

use std::collections::BTreeMap;
use std::ops::Range;

use super::components::{join_slabs, roots};
use super::{Profile, Survey};
use crate::grid::Team;
use crate::kernel::blocks;
use crate::kernel::vector::TILE;
use crate::kernel::{Buffer, sum};

/// The unanchored regions, as runs of rows. Lone rows belong to none.
#[derive(Default)]
pub(crate) struct Regions {
    runs: Vec<(Range<usize>, usize)>,
    /// The global number of each region's first row.
    pub first_rows: Vec<usize>,
    pub sizes: Vec<f64>,
    team: Team,
}

impl Regions {
    pub fn find(profile: &Profile, survey: &Survey) -> Self {
        let (team, first) = match profile {
            Profile::Stencil(stencil) => (stencil.slab.team.clone(), stencil.slab.first_cell()),
            Profile::Stored { .. } => (Team::ALONE, 0),
        };
        let in_one_piece = survey.is_open_box;
        let labelled = match () {
            () if survey.sealed_rows == 0 || in_one_piece && survey.leak != 0.0 => {
                return Self::default();
            }
            () if in_one_piece => vec![(0..profile.len(), 0)],
            () => unanchored_runs(profile, first),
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

    /// Writes each region's total of `of_run` over its parts of `x`.
    pub fn totals(&self, x: &[f64], totals: &mut [f64], of_run: impl Fn(&[f64]) -> f64) {
        totals.fill(0.0);
        self.runs.iter().for_each(|(rows, region)| totals[*region] += of_run(&x[rows.clone()]));
        self.team.combine(totals, |a, b| a + b);
    }

    /// Subtracts each region's mean from `x`, and leaves what its sum was in `sums`.
    pub fn remove_means(&self, x: &mut [f64], sums: &mut [f64]) {
        self.totals(x, sums, sum);
        for (rows, region) in &self.runs {
            let mean = sums[*region] / self.sizes[*region];
            blocks::each(rows.len(), &mut x[rows.clone()], |_, x| {
                x.iter_mut().for_each(|x| *x -= mean)
            });
        }
    }
}

/// Runs of rows in unanchored regions, each with the global number of its region's first row.
fn unanchored_runs(profile: &Profile, first: usize) -> Vec<(Range<usize>, usize)> {
    const LONE: u8 = 0;
    const FLOATING: u8 = 1;
    const ANCHORED: u8 = 2;
    let roots = roots(profile);
    let mut kinds = Buffer::<u8>::zeros(roots.len());
    let (roots, kinds, mut leak) = (&*roots, &mut *kinds, [0.0; TILE]);
    for rows in crate::sparse::windows(roots.len(), TILE) {
        profile.write_leak(rows.clone(), &mut leak[..rows.len()]);
        for (row, leak) in rows.zip(leak) {
            let root = roots[row] as usize;
            kinds[root] |= if leak != 0.0 {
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
