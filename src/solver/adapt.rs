//! What a solver sets up after it was made, as its solves show the need.

use std::time::Instant;

use super::classify::analyse;
use super::correction::{End, Pause};
use super::cost::Cost;
use super::measure::measure;
use super::method::Method;
use super::spectrum::Least;
use super::{Krylov, Options, Precond, Solver, Status};
use crate::kernel::Buffer;
use crate::sparse::analysis::Support;

/// The null vectors that are searched for on a component: those of a free body in space. More than
/// that, as edge elements have, are left in the solution.
const MOST_NULL_VECTORS: usize = 6;
/// The steps that measuring a factor may take. It needs one or two.
const FACTOR_STEPS: usize = 200;

/// The solves so far on the present matrix.
#[derive(Clone, Copy, Default)]
pub(super) struct Usage {
    pub solves: f64,
    pub work: f64,
    /// The steps of the last block of columns.
    pub steps: Option<f64>,
}

impl Solver {
    /// Counts the time of `work` as set-up.
    pub(super) fn set_up<R>(&mut self, work: impl FnOnce(&mut Self) -> R) -> R {
        let began = Instant::now();
        let result = work(self);
        self.work.setup_seconds += began.elapsed().as_secs_f64();
        result
    }

    /// Changes to another kind under `auto`. With no room for it, the present one has to do.
    fn change_to(&mut self, kind: Precond) -> bool {
        let Some(choice) = self.choice.as_mut().filter(|_| kind != self.method.kind) else {
            return false;
        };
        let method = Method::new(&self.equations, kind, choice.ordering.as_deref());
        let has_changed = method.map(|method| self.method = method).is_ok();
        if has_changed {
            self.drift = 1.0;
        } else {
            choice.give_up(kind);
        }
        has_changed
    }

    /// Changes to the factor if it and that many `solves` cost less than `work`. A grid problem
    /// never does, so that its later solves allocate nothing.
    pub(super) fn earn_factor(&mut self, work: f64, solves: f64) {
        let is_open = matches!(self.method.kind, Precond::Amg | Precond::Jacobi)
            && !self.equations.is_grid
            && work > 0.0;
        if self.choice.as_mut().is_some_and(|choice| {
            is_open && choice.is_factor_cheaper(&self.equations, work, solves)
        }) {
            self.change_to(Precond::Direct);
        }
    }

    pub(super) fn speed_up(&mut self, steps_left: f64) {
        if let Some(choice) = &mut self.choice {
            let next = choice.after_slow(&self.equations, self.method.kind, steps_left);
            self.change_to(next);
        }
    }

    /// Whether there is another preconditioner to start again with, after a run that ended so.
    pub(super) fn recover(&mut self, status: Status) -> bool {
        let next = self
            .choice
            .as_mut()
            .and_then(|choice| choice.after_failure(&self.equations, self.method.kind, status));
        next.is_some_and(|next| self.change_to(next))
    }

    /// Whether CG, having ended so, has handed over to another method under `auto`. A positive
    /// diagonal had hidden that the matrix is indefinite, or the scaling of its rows did not serve.
    pub(super) fn give_up_cg(&mut self, status: Status) -> bool {
        let (equations, options) = (&*self.equations, self.options);
        let is_symmetrised = !equations.scales.is_empty() || equations.asymmetry > 0.0;
        let is_unfit = match status {
            Status::Indefinite | Status::Breakdown => {
                let statistics = &equations.statistics;
                is_symmetrised
                    || !statistics.is_diagonally_dominant()
                    || statistics.relative_row_sums.min < 0.0
            }
            Status::IllConditioned => is_symmetrised,
            Status::MaxIterations => is_symmetrised && options.tolerance.max_iterations.is_none(),
            _ => false,
        };
        let is_open = options.method == Krylov::Auto && equations.general.is_none();
        let Some(given) = equations.given().filter(|_| is_unfit && is_open) else {
            return false;
        };
        analyse(given, Options { method: Krylov::Gmres, ..options }, self.near_null.as_deref())
            .and_then(|equations| self.update_equations(equations))
            .is_ok()
    }

    /// Replaces Jacobi under `auto`, unless the diagonal dominates.
    pub(super) fn strengthen(&mut self) {
        let is_weak = self.method.kind == Precond::Jacobi
            && Cost::of(&self.equations, Precond::Jacobi, None).steps > 25.0;
        if let Some(choice) = self.choice.as_mut().filter(|_| is_weak) {
            let next = choice.strong(&self.equations);
            self.change_to(next);
        }
    }

    /// A factor is measured before its first solve, which then needs no second one to be judged.
    pub(super) fn measure_factor(&mut self) -> Option<Pause> {
        let is_cholesky = self.method.kind == Precond::Direct && self.equations.general.is_none();
        if !is_cholesky || self.method.least != Least::Unknown {
            return None;
        }
        let (known, is_exact) = ((&*self.equations, &self.null_space), self.method.is_exact());
        match measure(known, self.method.inverse(), &mut self.work, (FACTOR_STEPS, &|_, _| None)) {
            Ok(found) => {
                self.method.least = Least::Bounded(found.least);
                // The measurement leaves out the modes that are deflated.
                let is_whole =
                    !self.equations.components.has(Support::Weak) && self.null_space.0.is_empty();
                self.method.condition =
                    if is_exact && is_whole { found.condition } else { f64::INFINITY };
                None
            }
            Err(End::Paused(pause)) => Some(pause),
            // The solve's own measurement fails too, and says so.
            Err(_) => None,
        }
    }

    /// Takes the null vector that a measurement ran into.
    pub(super) fn add_null_vector(&mut self) {
        let vector = Buffer::from(&*self.work.vectors.z);
        let limit =
            if self.method.kind == Precond::Direct { 4 } else { 20 + 2 * self.work.iterations() };
        let has_room = self.null_space.0.len() < MOST_NULL_VECTORS;
        if !(has_room
            && self.null_space.add_found(
                &self.equations,
                vector,
                (self.method.inverse(), limit),
                &mut self.work,
            ))
        {
            self.method.least = Least::Singular;
        }
    }
}
