//! The pattern of the factor: its supernodes, with the wide ones cut into panels.

use std::ops::Range;

use faer::Side;
use faer::perm::PermRef;
use faer::sparse::linalg::cholesky::{
    CholeskySymbolicParams, SymbolicCholesky, SymbolicCholeskyRaw, SymmetricOrdering,
    factorize_symbolic_cholesky,
};
use faer::sparse::linalg::{SupernodalThreshold, SymbolicSupernodalParams};

use super::{Ordering, too_large};
use crate::Result;
use crate::sparse::accumulate;

/// The most columns in a panel: enough for a product at full speed, and little serial work.
const WIDEST: usize = 128;
/// Supernodes are merged up to each width while under that share of the result is zeros.
const RELAXED: [(f64, f64); 4] = [(4.0, 1.0), (16.0, 0.8), (48.0, 0.1), (f64::MAX, 0.05)];

/// Adjacent columns of the factor with the same rows, which begin with their own.
#[derive(Clone, Copy, Default)]
pub(super) struct Panel {
    pub first: usize,
    pub width: usize,
    pub height: usize,
    /// Where it starts among the rows, the values, and the slots of a solve, which are one a row.
    rows: usize,
    pub values: usize,
    pub slots: usize,
}

/// The rows of an earlier panel that are columns of a later one.
#[derive(Clone, Copy, Default)]
pub(super) struct Update {
    source: u32,
    from: u32,
    count: u32,
}

/// All is numbered in the order of elimination.
pub(super) struct Panels {
    /// An empty panel ends the list.
    pub all: Vec<Panel>,
    rows: Vec<u32>,
    offsets: Vec<u32>,
    updates: Vec<Update>,
    /// The matrix's row at each place in the order, and the place of each row.
    pub forward: Vec<u32>,
    pub inverse: Vec<u32>,
    /// The slot of each of the matrix's rows in its own panel.
    pub slots: Vec<u32>,
}

fn supernodes(ordering: &Ordering) -> Result<SymbolicCholesky<u32>> {
    let Ordering { graph, forward, inverse, .. } = ordering;
    let order = SymmetricOrdering::Custom(PermRef::new_checked(forward, inverse, forward.len()));
    let relax = RELAXED.map(|(width, zeros)| ((width / graph.node_size) as usize, zeros));
    let params = CholeskySymbolicParams {
        // `faer` compares it with a density, which is zero for a diagonal matrix.
        supernodal_flop_ratio_threshold: SupernodalThreshold(-1.0),
        supernodal_params: SymbolicSupernodalParams { relax: Some(&relax) },
        ..Default::default()
    };
    factorize_symbolic_cholesky(graph.upper_triangle(), Side::Upper, order, params)
        .map_err(too_large)
}

impl Panels {
    pub fn new(ordering: &Ordering) -> Result<Self> {
        let (len, first_rows) = (ordering.matrix.nrows(), &ordering.graph.first_rows);
        let (mut forward, mut inverse, mut starts) = (Vec::new(), vec![0; len], vec![0]);
        for &node in &ordering.forward {
            forward.extend(first_rows[node as usize]..first_rows[node as usize + 1]);
            starts.push(forward.len() as u32);
        }
        forward.iter().zip(0..).for_each(|(&row, place)| inverse[row as usize] = place);

        let (mut all, mut rows, mut next) = (Vec::new(), Vec::new(), Panel::default());
        // Only an empty matrix is simplicial.
        if let SymbolicCholeskyRaw::Supernodal(symbolic) = supernodes(ordering)?.raw() {
            for (at, &end) in symbolic.supernode_end().iter().enumerate() {
                let end = starts[end as usize] as usize;
                next.rows = rows.len();
                rows.extend(next.first as u32..end as u32);
                for &node in symbolic.supernode(at).pattern() {
                    rows.extend(starts[node as usize]..starts[node as usize + 1]);
                }
                while next.first < end {
                    let (left, height) = (end - next.first, rows.len() - next.rows);
                    let width = left.div_ceil(left.div_ceil(WIDEST));
                    all.push(Panel { width, height, ..next });
                    (next.first, next.rows) = (next.first + width, next.rows + width);
                    (next.values, next.slots) = (next.values + width * height, next.slots + height);
                }
            }
        }
        u32::try_from(next.slots).map_err(too_large)?;
        all.push(next);
        let (offsets, updates, slots) = (Vec::new(), Vec::new(), vec![0; len]);
        Ok(Self { all, rows, offsets, updates, forward, inverse, slots }.with_updates())
    }

    /// Cuts each panel's rows by the panels that own them, and sorts those runs by owner.
    fn with_updates(mut self) -> Self {
        let mut owners = Vec::with_capacity(self.forward.len());
        for (at, panel) in self.all.iter().enumerate() {
            owners.resize(owners.len() + panel.width, at as u32);
            for (&row, slot) in self.forward[panel.columns()].iter().zip(panel.slots..) {
                self.slots[row as usize] = slot as u32;
            }
        }
        let (mut runs, mut offsets) = (Vec::new(), vec![0; self.all.len() + 1]);
        for (panel, source) in self.all.iter().zip(0..) {
            let (rows, mut from) = (self.rows(panel), panel.width);
            while let Some(&row) = rows.get(from) {
                let owner = owners[row as usize] as usize;
                let end = self.all[owner + 1].first as u32;
                let count = rows[from..].iter().take_while(|&&row| row < end).count();
                runs.push((
                    owner as u32,
                    Update { source, from: from as u32, count: count as u32 },
                ));
                (offsets[owner + 2], from) = (offsets[owner + 2] + 1, from + count);
            }
        }
        accumulate(&mut offsets);
        let mut updates = vec![Update::default(); runs.len()];
        for (owner, update) in runs {
            let next = &mut offsets[owner as usize + 1];
            (updates[*next as usize], *next) = (update, *next + 1);
        }
        Self { offsets, updates, ..self }
    }

    pub fn len(&self) -> usize {
        self.all.len() - 1
    }

    #[inline(always)]
    pub fn rows(&self, panel: &Panel) -> &[u32] {
        &self.rows[panel.rows..][..panel.height]
    }

    /// The panels that update the one `at`, in order, each with those of its rows that do.
    #[inline(always)]
    pub fn updates(&self, at: usize) -> impl Iterator<Item = (&Panel, Range<usize>)> {
        self.updates_of(at).iter().map(|&Update { source, from, count }| {
            (&self.all[source as usize], from as usize..(from + count) as usize)
        })
    }

    /// The first panel that the one `at` needs, or itself.
    pub fn earliest_source(&self, at: usize) -> usize {
        self.updates_of(at).first().map_or(at, |update| update.source as usize)
    }

    #[inline(always)]
    fn updates_of(&self, at: usize) -> &[Update] {
        &self.updates[self.offsets[at] as usize..self.offsets[at + 1] as usize]
    }
}

impl Panel {
    #[inline(always)]
    pub fn columns(&self) -> Range<usize> {
        self.first..self.first + self.width
    }
}
