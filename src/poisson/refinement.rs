//! Checks and refines a field where its residual in `f64` says too little.
//!
//! Beside a good conductor, rounding `u` alone can spoil a flow, and the walls' terms in `b` can
//! hide a whole island's error. So `u` is kept as a value and a remainder, its residual is summed
//! from flows, and corrections are solved for until that is small beside the flows themselves. By
//! the maximum principle, no flow is off by more than the sum of the residuals' sizes.

use super::{Assembly, Solution};
use crate::cg::Watcher;
use crate::kernel::vector::{fill, tiles, update_tile};
use crate::kernel::{Buffer, ensure_room, norm, sum};
use crate::{Progress, Report, Result, Solver, Status};

/// Below this ratio of diagonal entries, the solver's own test of convergence is enough.
const STIFF: f64 = 1e4;
/// Each round gains several digits, and a value with its remainder has 32.
const ROUNDS: usize = 8;
/// The accuracy that a result must reach, if the tolerance asks for more than rounding allows.
const PROMISE: f64 = 1e-5;

/// The vectors of a refinement, made when one is first needed.
#[derive(Default)]
pub(super) struct Refinement {
    residual: Buffer<f64>,
    scratch: Buffer<f64>,
    /// Lent to a solution as its remainders.
    spare: Buffer<f64>,
}

/// A residual's norm, and the relative errors that it allows.
struct Doubt {
    norm: f64,
    flows: f64,
    field: f64,
}

impl Refinement {
    /// Takes back a solution's remainders, before its values change.
    pub fn reclaim(&mut self, solution: &mut Solution) {
        if let Some(remainders) = solution.remainders.take() {
            self.spare = remainders;
            fill(&mut self.spare, 0.0);
        }
    }

    /// Refines a `solution` that has zeros in its solids, if it needs it, and amends its report.
    pub fn run(
        &mut self,
        solver: &mut Solver,
        assembly: &Assembly,
        solution: &mut Solution,
        watch: &mut Watcher,
    ) -> Result<()> {
        let (tolerance, first) = (*solver.tolerance_mut(), solution.report);
        let is_stiff = solver.survey().contrast() > STIFF;
        let allowed = (300.0 * tolerance.rtol).max(1e-9);
        let is_doubtful = || {
            first.status == Status::RoundingFloor
                || is_stiff
                || solution.doubt_in_flows(first.relative_residual * solver.reference()) > allowed
        };
        if !(first.status.is_solved() && is_doubtful()) {
            return Ok(());
        }
        if solution.model.mesh.team().any(self.residual.len() != solver.size()) {
            let room = ensure_room(24.0 * solver.size() as f64, "refining the solution");
            solution.model.mesh.team().agree(room)?;
            [self.residual, self.scratch, self.spare] = [solver.size(); 3].map(Buffer::zeros);
        }
        let (mut last, mut doubts_field) = (first, is_stiff);
        for round in 0..=ROUNDS {
            let doubt = self.doubt(solver, assembly, solution);
            let field = if doubts_field && solver.may_miss_islands() { doubt.field } else { 0.0 };
            let error = if field > doubt.flows { field } else { doubt.flows };
            if error <= allowed
                || doubt.norm <= tolerance.atol
                || round == ROUNDS && error <= PROMISE
            {
                break;
            }
            if round == ROUNDS || !doubt.norm.is_finite() {
                last.status = Status::Breakdown;
                break;
            }
            let reduction = allowed / error / 4.0;
            last = self.correct(solver, solution, doubt.norm * reduction.max(1e-10), watch);
            if !last.status.is_solved() {
                break;
            }
            // Large flows leave rounding in every residual. It is harmless, so it is solved for
            // once.
            doubts_field &= last.status != Status::Converged || reduction < 1e-10;
        }
        if last != first {
            let relative_residual = solver.relative_residual(&assembly.rhs, &solution.values);
            let status = match last.status.is_solved() {
                true if relative_residual <= tolerance.rtol => Status::Converged,
                true => Status::RoundingFloor,
                false => last.status,
            };
            let condition_estimate = first.condition_estimate.max(last.condition_estimate);
            solution.report = Report { status, relative_residual, condition_estimate, ..last };
        }
        Ok(())
    }

    fn doubt(&mut self, solver: &mut Solver, assembly: &Assembly, solution: &Solution) -> Doubt {
        let (team, residual) = (solution.model.mesh.team(), &mut *self.residual);
        let throughput = solution.write_imbalance(assembly, residual);
        solver.balance(residual);
        let sizes = tiles(residual.len()).sum(&mut *self.scratch, |rows, sizes| {
            update_tile(sizes, &residual[rows], |_, residual| residual.abs());
            sum(sizes)
        });
        let (norm, range) = (team.norm(norm(residual)), solution.free_range());
        // Where nothing flows, an imbalance is measured against what the remainders resolve.
        let (survey, grain) = (solver.survey(), f64::EPSILON * range.largest_magnitude());
        let weakest = survey.diagonal.min;
        let anchoring = survey.leak.min(weakest * solution.model.mesh.lattice().len() as f64);
        Doubt {
            norm,
            flows: team.sum(sizes) / (throughput + 1e-8 * anchoring * grain),
            field: 10.0 * norm / (weakest * (range.max - range.min + grain / PROMISE)),
        }
    }

    fn correct(
        &mut self,
        solver: &mut Solver,
        solution: &mut Solution,
        target: f64,
        watch: &mut Watcher,
    ) -> Report {
        let values = &mut *solution.values;
        let remainders = solution.remainders.get_or_insert_with(|| std::mem::take(&mut self.spare));
        let mut watch = |progress: &Progress| watch(&Progress { x: values, ..*progress });
        let report =
            solver.correct(remainders, [&mut self.residual, &mut self.scratch], target, &mut watch);
        tiles(values.len()).each((values, &mut **remainders), |_, (values, remainders)| {
            for (value, remainder) in values.iter_mut().zip(remainders) {
                (*value, *remainder) = two_sum(*value, *remainder);
            }
        });
        report
    }
}

/// The rounded sum, and exactly what the rounding lost (Knuth).
fn two_sum(a: f64, b: f64) -> (f64, f64) {
    let sum = a + b;
    let part_of_b = sum - a;
    (sum, (a - (sum - part_of_b)) + (b - part_of_b))
}
