//! Which preconditioner to use, decided from the matrix and the residuals and never from a clock.

use std::sync::Arc;

use super::equations::Equations;
use super::{Precond, Sample, Status};
use crate::Result;
use crate::kernel::ensure_room;
use crate::krylov::System;
use crate::precond::{self, Prepared};

/// With no row's other entries above this part of its diagonal, Jacobi needs some 25 steps at most.
const DOMINANT: f64 = 0.75;
/// Below this many rows, Jacobi usually ends before a hierarchy could be built.
const SMALL: usize = 10_000;
/// The same for a grid, whose hierarchy costs less.
const SMALL_GRID: usize = 1000;
/// Narrower layers leave the geometric multigrid's vector loops nearly empty.
const NARROW_LAYER: usize = 16;

/// With more edges of solids than this for each free cell, a mask is a maze.
const MAZE: f64 = 0.1;
/// The same in 2D, where flow cannot pass round a solid, unless the edges hold fixed values.
const FLAT_MAZE: f64 = 0.04;
/// With more sharp jumps in `k` than this for each cell, islands are a cell or two wide.
const SPECKLED: f64 = 0.13;
/// With more than this, a field is a scatter of islands.
const PATCHY: f64 = 0.02;

pub(super) fn first_choice(equations: &Equations) -> Precond {
    let (statistics, rows) = (&equations.statistics, equations.unknowns());
    let is_mild = statistics.contrast() < 1e3 || !statistics.is_diagonally_dominant();
    let is_small = !equations.is_grid
        && is_mild
        && rows < if equations.stencil().is_some() { SMALL_GRID } else { SMALL };
    let is_cheap_to_factor = || {
        equations
            .matrix
            .as_ref()
            .is_some_and(|matrix| precond::is_worth_factoring(matrix, statistics))
    };
    if statistics.coupling.max <= DOMINANT || is_small && !is_cheap_to_factor() {
        return Precond::Jacobi;
    }
    let Some(stencil) = equations.stencil() else { return Precond::Amg };
    let is_narrow = is_small || stencil.lattice().layer_len() < NARROW_LAYER && rows > SMALL_GRID;
    // Pores wind in ways that no lattice of coarse cells can follow.
    let (free, edges) = (rows - statistics.decoupled_rows, statistics.edges);
    let has_flat_solids =
        stencil.lattice().size[1] == 1 && edges > 2 * (free - statistics.zero_sum_rows);
    let is_maze = edges as f64 > free as f64 * if has_flat_solids { FLAT_MAZE } else { MAZE };
    // An island that no coarse cell falls on slows the iteration. At a great contrast it hides its
    // error too, which only a grid problem's refinement would find.
    let may_hide = statistics.contrast() > if equations.is_grid { 1e8 } else { 1e5 };
    let most_jumps = if may_hide { PATCHY } else { SPECKLED };
    let is_patchy = statistics.jumps as f64 > most_jumps * rows as f64;
    if equations.comm().is_alone() && (is_narrow || is_maze || is_patchy) {
        Precond::Amg
    } else {
        Precond::Mg
    }
}

/// What to try after a run under `current` ended with `status`, or with none for being slow.
pub(super) fn next_choice(current: Precond, status: Option<Status>) -> Option<Precond> {
    let has_failed =
        matches!(status, Some(Status::IllConditioned | Status::Indefinite | Status::Breakdown));
    match (current, status) {
        (Precond::Mg | Precond::Jacobi, None) => Some(Precond::Amg),
        (Precond::Mg, _) if has_failed => Some(Precond::Amg),
        (Precond::Amg, Some(Status::Breakdown)) => Some(Precond::Jacobi),
        _ => None,
    }
}

/// Whether algebraic multigrid, set-up included, would end sooner than going on with `current`.
pub(super) fn is_too_slow(current: Precond, history: &[Sample], rtol: f64) -> bool {
    // Steps to wait, steps to judge the rate by, and the steps that a change is worth.
    let (patience, span, worth) = match current {
        Precond::Mg => (20, 10, 40.0),
        Precond::Jacobi => (200, 100, 300.0),
        _ => return false,
    };
    let steps = history.len() - 1;
    if steps < patience {
        return false;
    }
    // The residual of CG may rise for a while, so each end is the best that it has been.
    let best = |steps: usize| {
        history[steps.saturating_sub(span).max(1)..=steps]
            .iter()
            .fold(f64::MAX, |best, sample| sample.relative_residual.min(best))
    };
    let (now, before) = (best(steps), best(steps - span));
    (now / rtol).ln() * span as f64 > worth * (before / now).ln().max(0.0)
}

pub(super) fn prepare(equations: &Equations, kind: Precond) -> Result<Option<Arc<dyn Prepared>>> {
    let (statistics, rows) = (&equations.statistics, equations.len() as f64);
    let is_singular = equations.is_deflated();
    if matches!(kind, Precond::Amg | Precond::Fft) && !equations.comm().is_alone() {
        return Err(unsupported(kind, "does not run on several ranks"));
    }
    Ok(Some(match (kind, equations.stencil()) {
        (Precond::Auto | Precond::None, _) => return Ok(None),
        (Precond::Jacobi, _) => precond::jacobi(&equations.coefficients),
        (Precond::Mg, Some(stencil)) => {
            let room = ensure_room(
                48.0 * rows.min(stencil.stored() as f64) + 4.0 * rows,
                "geometric multigrid",
            );
            equations.comm().agree(room)?;
            equations.comm().agree(precond::geometric(stencil, statistics, is_singular))?
        }
        (Precond::Fft, Some(stencil)) => precond::fft(stencil)?,
        (Precond::Mg | Precond::Fft, None) => {
            let reason = "needs the 5- or 7-point diffusion matrix of a grid in natural order, and this is not one";
            return Err(unsupported(kind, reason));
        }
        (Precond::Amg, stencil) => {
            let entries =
                equations.matrix.as_ref().map_or(10.0 * rows, |matrix| matrix.nnz() as f64);
            ensure_room(24.0 * entries + 80.0 * rows, "algebraic multigrid")?;
            let matrix = match (&equations.matrix, stencil) {
                (Some(matrix), _) => matrix.clone(),
                (None, stencil) => {
                    stencil.expect("a system with no matrix has a stencil").to_csr()?
                }
            };
            precond::algebraic(
                &matrix,
                &equations.coefficients,
                equations.is_decoupled.as_deref(),
                statistics,
                is_singular,
            )
        }
    }))
}

fn unsupported(kind: Precond, reason: &str) -> crate::Error {
    crate::Unsupported::Precond { name: Precond::NAMES[kind as usize], reason: reason.into() }
        .into()
}
