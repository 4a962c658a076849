//! Sets a solver up, and again when its coefficients change.

use std::sync::Arc;

use super::adapt::Usage;
use super::choice::Choice;
use super::classify::analyse;
use super::eliminate::Elimination;
use super::method::Method;
use super::null_space::NullSpace;
use super::spectrum::{Least, condition_bound};
use super::workspace::Workspace;
use super::{Equations, Krylov, Matrix, NearNull, Options, Precond, Solver, Storage, drift};
use crate::error::refuse;
use crate::kernel::blocks::in_pool;
use crate::kernel::ensure_room;
use crate::sparse::Packed;
use crate::{Result, Unsupported};

/// A preconditioner is kept while no ratio of coefficients has changed by more than this, which
/// costs at most its square root in iterations.
const TOLERATED_DRIFT: f64 = 1.5;

impl Solver {
    pub(super) fn for_matrix(
        matrix: &impl Matrix,
        options: Options,
        near_null: Option<Arc<NearNull>>,
        is_transposed: bool,
    ) -> Result<Self> {
        if options.storage == Storage::MatrixFree {
            let reason = "is for grid problems; a given matrix is already stored";
            return Err(Unsupported::Storage { name: "matrix-free", reason }.into());
        }
        let matrix = matrix.to_csr()?;
        ensure_room(64.0 * matrix.nrows() as f64 + 12.0 * matrix.nnz() as f64, "the solver")?;
        let solver = in_pool(matrix.nnz(), || {
            let mut equations = analyse(&matrix, options, near_null.as_deref())?;
            equations.structure.is_transposed = is_transposed;
            Self::for_equations(equations, options)
        })?;
        Ok(Self { near_null, ..solver })
    }

    pub(crate) fn for_equations(mut equations: Equations, options: Options) -> Result<Self> {
        options.tolerance.check()?;
        if equations.is_grid && !matches!(options.method, Krylov::Auto | Krylov::Cg) {
            let (name, reason) = (Krylov::NAMES[options.method as usize], "is for given matrices");
            return Err(Unsupported::Method { name, reason }.into());
        }
        let (choice, method) = choose(&equations, options, None)?;
        pack(&mut equations, options.storage, method.kind);
        Ok(Self {
            work: Workspace::new(equations.len()),
            null_space: NullSpace::of_near_null(&equations),
            equations: Arc::new(equations),
            near_null: None,
            options,
            method,
            choice,
            usage: Usage::default(),
            drift: 1.0,
            elimination: Elimination::default(),
        })
    }

    pub(super) fn check_size(&self, rows: usize) -> Result<()> {
        if rows != self.size() {
            refuse!(
                "the new matrix has {rows} rows, not {}; make a new solver for it",
                self.size()
            );
        }
        Ok(())
    }

    pub(crate) fn update_equations(&mut self, mut equations: Equations) -> Result<()> {
        self.check_size(equations.len())?;
        equations.structure.is_transposed = self.equations.structure.is_transposed;
        let change = match self.method.kind {
            Precond::Mg | Precond::Amg if self.equations.is_of_a_kind_with(&equations) => {
                drift::drift(&self.equations, &equations, TOLERATED_DRIFT / self.drift)
            }
            _ => f64::INFINITY,
        };
        if self.drift * change <= TOLERATED_DRIFT {
            (self.drift, self.method.is_stale) = (self.drift * change, true);
            // Only between diffusion matrices does the drift bound the change in energy.
            let is_bounded =
                equations.statistics.is_diagonally_dominant() && equations.general.is_none();
            self.method.least =
                if is_bounded { self.method.least.after(change) } else { Least::Unknown };
            self.method.condition = condition_bound(&equations);
        } else {
            let is_learnt =
                self.method.kind == Precond::Amg && self.equations.is_of_a_kind_with(&equations);
            let learnt = is_learnt.then_some(Precond::Amg);
            (self.choice, self.method) = choose(&equations, self.options, learnt)?;
            self.drift = 1.0;
        }
        pack(&mut equations, self.options.storage, self.method.kind);
        self.choice.iter_mut().for_each(|choice| choice.ordering = None);
        (self.null_space, self.usage) = (NullSpace::of_near_null(&equations), Usage::default());
        self.equations = Arc::new(equations);
        Ok(())
    }
}

/// Sets up the kind that is wanted; under `auto`, the one that was `learnt` or else the best.
fn choose(
    equations: &Equations,
    Options { precond: wanted, method: krylov, .. }: Options,
    learnt: Option<Precond>,
) -> Result<(Option<Choice>, Method)> {
    if (wanted, krylov) == (Precond::Direct, Krylov::Minres) {
        let reason = "needs a definite preconditioner, which an LU factor is not";
        return Err(Unsupported::Method { name: "minres", reason }.into());
    }
    if wanted != Precond::Auto {
        return Ok((None, Method::new(equations, wanted, None)?));
    }
    let mut choice = Choice::default();
    if krylov == Krylov::Minres {
        choice.give_up(Precond::Direct);
    }
    let mut kind = learnt.unwrap_or_else(|| choice.first(equations, 1.0));
    let mut method = Method::new(equations, kind, choice.ordering.as_deref());
    if method.is_err() && kind == Precond::Direct {
        choice.give_up(kind);
        kind = choice.first(equations, 1.0);
        method = Method::new(equations, kind, None);
    }
    Ok((Some(choice), method?))
}

/// Multigrid and a factor take so few steps that slicing the matrix would not repay its memory.
fn pack(equations: &mut Equations, storage: Storage, kind: Precond) {
    match (&equations.matrix, storage) {
        (Some(matrix), Storage::Csr) => equations.packed = Packed::unpacked(matrix),
        (Some(matrix), Storage::Auto)
            if equations.stencil().is_some_and(|it| !it.fills_vectors()) =>
        {
            equations.packed = Packed::unpacked(matrix)
        }
        // A grid's CSR matrix was written from its stencil, and reading it would take as long as
        // the FFT.
        _ if equations.is_grid && kind == Precond::Fft => {
            equations.unpacked = equations.packed.clone()
        }
        (Some(matrix), _)
            if equations.stencil().is_none() && matches!(kind, Precond::None | Precond::Jacobi) =>
        {
            equations.packed = Packed::sliced(matrix);
        }
        _ => {}
    }
}
