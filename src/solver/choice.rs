//! What `auto` picks: the preconditioner of least predicted work, until a prediction fails.
//!
//! A bad choice costs time, never the answer.

use std::sync::Arc;

use super::cost::{Cost, coupled_size};
use super::equations::Equations;
use super::{Precond, Sample, Status};
use crate::krylov::System;
use crate::precond::{self, Ordering};
use crate::sparse::Csr;

/// With no row's other entries above this part of its diagonal, Jacobi needs some 25 steps at most.
const DOMINANT: f64 = 0.75;
/// Below this many rows a geometric hierarchy costs more to set up than it saves.
const SMALL_GRID: usize = 2500;
/// A stencil with fewer cells in a layer is a narrow band, whose factor is cheap.
const BAND: usize = 4;
/// Narrower layers leave the geometric multigrid's vector loops nearly empty, and only a stencil
/// can be turned round.
const NARROW_LAYER: usize = 16;

/// The levels of a graded grid shrink slowly, which makes the multigrid this many times as dear.
const GRADED_COST: f64 = 3.0;

/// A hub has this many times the entries of a usual row.
const HUB: usize = 30;

/// With more edges of solids than this for each free cell, a mask is a maze. Edges that hold
/// fixed values do no harm.
const MAZE: f64 = 0.1;
/// The same in 2D, where flow cannot pass round a solid.
const FLAT_MAZE: f64 = 0.04;
/// With more sharp jumps in `k` than this for each cell, islands are a cell or two wide.
const SPECKLED: f64 = 0.13;
/// The same where an island that no coarse cell falls on costs many steps: above this contrast.
const PATCHY: (f64, f64) = (0.02, 1e8);

/// A run goes on until it has cost this part of the next choice, which bounds what a wrong guess
/// from its first steps can lose.
const PATIENCE: f64 = 0.2;
/// The exact cost of a factor is worth this part of the work that it might save.
const CURIOSITY: f64 = 0.125;

/// What `auto` knows of a matrix beyond its statistics.
#[derive(Clone, Default)]
pub(super) struct Choice {
    pub ordering: Option<Arc<Ordering>>,
    /// The kinds that were tried and given up, as bits.
    given_up: u32,
    has_hubs: bool,
}

impl Choice {
    /// For about that many `solves`.
    pub fn first(&mut self, equations: &Equations, solves: f64) -> Precond {
        let transforms =
            equations.stencil().filter(|_| equations.comm().is_alone()).and_then(precond::fft_work);
        let multigrid =
            Cost::of(equations, Precond::Mg, None).total(1.0) / equations.unknowns() as f64;
        let is_graded = || equations.stencil().is_some_and(precond::is_graded);
        if transforms
            .is_some_and(|work| work < multigrid || work < GRADED_COST * multigrid && is_graded())
        {
            return Precond::Fft;
        }
        if equations.statistics.coupling.max <= DOMINANT {
            return Precond::Jacobi;
        }
        if !equations.comm().is_alone() || suits_geometric(equations) {
            return Precond::Mg;
        }
        self.has_hubs = equations.matrix.as_ref().is_some_and(has_hubs);
        if self.has_hubs
            && equations.statistics.is_diagonally_dominant()
            && equations.general.is_none()
        {
            return Precond::Jacobi;
        }
        let cost = |kind| Cost::of(equations, kind, None).total(solves);
        let iterative =
            if cost(Precond::Jacobi) < cost(Precond::Amg) { Precond::Jacobi } else { Precond::Amg };
        if self.is_factor_cheaper(equations, cost(iterative), solves) {
            Precond::Direct
        } else {
            iterative
        }
    }

    /// The better of the multigrid and the factor, for use in a caller's own iteration.
    pub fn strong(&mut self, equations: &Equations) -> Precond {
        let work = Cost::of(equations, Precond::Amg, None).total(2.0);
        if self.is_factor_cheaper(equations, work, 10.0) { Precond::Direct } else { Precond::Amg }
    }

    /// Whether a factor and that many `solves` cost less than `work`. It orders the matrix to
    /// find out, unless that seems hopeless and dear.
    pub fn is_factor_cheaper(&mut self, equations: &Equations, work: f64, solves: f64) -> bool {
        // Chains and trees hardly fill in.
        let (rows, entries) = coupled_size(equations);
        let is_thin = entries <= 4.0 * rows;
        let is_hopeful = is_thin || Cost::of(equations, Precond::Direct, None).total(solves) < work;
        if self.has_given_up(Precond::Direct) || !equations.comm().is_alone() {
            return false;
        }
        if self.ordering.is_none()
            && (is_hopeful || Cost::of_ordering(equations) < CURIOSITY * work)
        {
            self.ordering =
                equations.to_csr().and_then(|matrix| Ordering::new(&matrix)).ok().map(Arc::new);
            if self.ordering.is_none() {
                self.give_up(Precond::Direct);
            }
        }
        self.ordering.as_deref().is_some_and(|ordering| {
            Cost::of(equations, Precond::Direct, Some(ordering)).total(solves) < work
        })
    }

    pub fn give_up(&mut self, kind: Precond) {
        self.given_up |= 1 << kind as u32;
    }

    fn has_given_up(&self, kind: Precond) -> bool {
        self.given_up >> kind as u32 & 1 == 1
    }

    /// The multigrid that is left to try after `current`.
    fn multigrid_after(&self, equations: &Equations, current: Precond) -> Option<(Precond, f64)> {
        let is_left = current != Precond::Amg && !self.has_given_up(Precond::Amg);
        // Round a hub, the coarse levels fill in.
        let fill = if self.has_hubs { 3.0 } else { 1.0 };
        is_left.then(|| (Precond::Amg, fill * Cost::of(equations, Precond::Amg, None).total(1.0)))
    }

    /// The steps under `current` that the cheapest change would cost; infinite if there is none.
    pub fn steps_worth_a_change(&self, equations: &Equations, current: Precond) -> f64 {
        if matches!(current, Precond::Direct | Precond::Fft) || !equations.comm().is_alone() {
            return f64::INFINITY;
        }
        let factor = match &self.ordering {
            _ if self.has_given_up(Precond::Direct) => f64::INFINITY,
            Some(ordering) => Cost::of(equations, Precond::Direct, Some(ordering)).total(1.0),
            None => Cost::of(equations, Precond::Direct, None)
                .total(1.0)
                .min(Cost::of_ordering(equations) / CURIOSITY),
        };
        let multigrid =
            self.multigrid_after(equations, current).map_or(f64::INFINITY, |next| next.1);
        factor.min(multigrid) / Cost::of(equations, current, None).step
    }

    /// What to go on with after `current` was found to have that many steps `left`. It may be
    /// `current`, now that the factor's cost is known.
    pub fn after_slow(&mut self, equations: &Equations, current: Precond, left: f64) -> Precond {
        let staying = (current, left * Cost::of(equations, current, None).step);
        let (next, work) = self
            .multigrid_after(equations, current)
            .filter(|next| next.1 < staying.1)
            .unwrap_or(staying);
        // Multigrid is seldom as good as predicted where another method has just been slow.
        let work = if next == current { work } else { 2.0 * work };
        if self.is_factor_cheaper(equations, work.min(staying.1), 1.0) {
            Precond::Direct
        } else {
            next
        }
    }

    /// What to try after a run under `current` ended with `status`. The factor is the last resort.
    pub fn after_failure(
        &mut self,
        equations: &Equations,
        current: Precond,
        status: Status,
    ) -> Option<Precond> {
        // Under CG, no preconditioner mends a matrix that is not definite.
        let is_mendable = matches!(status, Status::IllConditioned | Status::Breakdown)
            || status == Status::Indefinite && equations.statistics.is_diagonally_dominant();
        if !is_mendable || !equations.comm().is_alone() {
            return None;
        }
        self.give_up(current);
        let multigrid =
            self.multigrid_after(equations, current).filter(|_| current != Precond::Direct);
        let patience = Cost::of(equations, Precond::Amg, None).total(1e3);
        multigrid
            .map(|next| next.0)
            .or_else(|| self.is_factor_cheaper(equations, patience, 1.0).then_some(Precond::Direct))
    }
}

/// In a graph with hubs every row is a few links from every other, so Jacobi is soon done.
fn has_hubs(matrix: &Csr) -> bool {
    let most = HUB * matrix.rows().width();
    matrix.offsets().windows(2).any(|row| (row[1] - row[0]) as usize > most)
}

fn suits_geometric(equations: &Equations) -> bool {
    let (statistics, rows) = (&equations.statistics, equations.unknowns());
    let Some(stencil) = equations.stencil() else {
        let is_smooth = equations.general.is_none()
            && equations.structure.block_size <= 1
            && equations.has_smooth_constants()
            && (statistics.decoupled_rows + statistics.jumps) as f64 <= MAZE * rows as f64;
        let is_uniform_grid = |matrix| {
            precond::uniform_lattice_of(matrix)
                .is_some_and(|lattice| lattice.layer_len() >= NARROW_LAYER)
        };
        return rows > SMALL_GRID
            && is_smooth
            && equations.matrix.as_ref().is_some_and(is_uniform_grid);
    };
    let is_narrow = rows <= SMALL_GRID || stencil.lattice().layer_len() < BAND;
    // Pores wind in ways that no lattice of coarse cells can follow.
    let (free, edges) = (rows - statistics.decoupled_rows, statistics.edges);
    let has_solids = edges > 2 * (free - statistics.zero_sum_rows);
    let most_edges = if stencil.lattice().size[1] == 1 { FLAT_MAZE } else { MAZE };
    let is_maze = has_solids && edges as f64 > most_edges * free as f64;
    let most_jumps = if statistics.contrast() > PATCHY.1 { PATCHY.0 } else { SPECKLED };
    !(is_narrow || is_maze || statistics.jumps as f64 > most_jumps * rows as f64)
}

/// The steps that a run still needs to reach `target`, if they are over `worth` and the run has had
/// its chance. The rate is that of the second half of its `history`.
pub(super) fn too_many_steps_left(history: &[Sample], target: f64, worth: f64) -> Option<f64> {
    let steps = history.len() - 1;
    if (steps as f64) < (PATIENCE * worth).max(8.0) || !steps.is_multiple_of(1 + steps / 16) {
        return None;
    }
    // The residual of CG may rise for a while, so each end is the best of the steps before it.
    let best = |end: usize| {
        history[end - steps / 4..=end]
            .iter()
            .fold(f64::MAX, |best, sample| sample.relative_residual.min(best))
    };
    let (now, before) = (best(steps), best(steps / 2));
    let by_rate = (now / target).ln() * (steps - steps / 2) as f64 / (before / now).ln().max(1e-9);
    // CG often stands still before it converges, so a stall predicts only so much.
    Some(by_rate.min(8.0 * steps as f64)).filter(|&left| left > worth)
}
