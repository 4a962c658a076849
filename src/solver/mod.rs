//! The front door: analyse a matrix, choose a preconditioner, set it up once, and solve often.

mod accuracy;
mod choice;
mod correction;
mod deflation;
mod drift;
mod eliminate;
mod equations;
mod inputs;
#[cfg(test)]
mod instruction_sets;
mod net_source;
mod opaque;
mod options;
mod refine;
mod report;
mod solve;
mod spectrum;
mod summary;
mod workspace;

use std::ops::ControlFlow;
use std::sync::Arc;

pub(crate) use self::eliminate::Discretisation;
use self::eliminate::Elimination;
pub(crate) use self::equations::Equations;
pub use self::inputs::{Matrix, Vector, VectorMut};
pub use self::opaque::Cg;
pub use self::options::{Options, Precond, Storage, Tolerance};
pub use self::report::{Progress, Report, Sample, Status};
use self::spectrum::Least;
pub use self::summary::Summary;
use self::workspace::Workspace;
use crate::Result;
use crate::error::refuse;
use crate::kernel::blocks::in_pool;
use crate::kernel::vector::{TILE, tiles, update_tile};
use crate::kernel::{Buffer, ensure_room};
use crate::krylov::{Preconditioner, System};
use crate::precond::Prepared;
use crate::sparse::Packed;
use crate::sparse::analysis::Components;

/// A preconditioner is kept while no ratio of coefficients has changed by more than this, which
/// costs at most its square root in iterations.
const TOLERATED_DRIFT: f64 = 1.5;

/// Solves `A x = b` for one symmetric definite or semidefinite matrix and any number of `b`.
///
/// It works in the rayon pool that it is called from. A clone shares the set-up and has its own
/// vectors, so clones can solve at the same time. After its first, a solve allocates nothing.
///
/// ```
/// use nalgebra_sparse::CooMatrix;
/// use poisson_solve::Solver;
///
/// let matrix = CooMatrix::try_from_triplets(2, 2, vec![0, 0, 1, 1], vec![0, 1, 0, 1], vec![2.0, -1.0, -1.0, 2.0])?;
/// let mut x = [0.0; 2];
/// Solver::new(&matrix)?.solve(&[0.0, 3.0], &mut x)?.solved()?;
/// assert!((x[0] - 1.0).abs() < 1e-8 && (x[1] - 2.0).abs() < 1e-8);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct Solver {
    equations: Arc<Equations>,
    options: Options,
    method: Method,
    /// How far the coefficients have moved since the preconditioner was set up.
    drift: f64,
    work: Workspace,
    elimination: Elimination,
}

/// The preconditioner in use.
struct Method {
    kind: Precond,
    prepared: Option<Arc<dyn Prepared>>,
    instance: Option<Box<dyn Preconditioner>>,
    /// Whether `auto` may still move on from it for being slow.
    is_on_trial: bool,
    least: Least,
}

impl Method {
    fn new(equations: &Equations, kind: Precond, is_on_trial: bool) -> Result<Self> {
        let prepared = choice::prepare(equations, kind)?;
        Ok(Self {
            kind,
            instance: prepared.clone().map(Prepared::instance),
            prepared,
            is_on_trial,
            least: Least::bound(equations, kind),
        })
    }
}

impl Solver {
    /// Analyses `matrix` and sets up the preconditioner that suits it.
    ///
    /// # Errors
    /// If the matrix is not square, not symmetric apart from its fixed-value rows, or has
    /// diagonal entries of both signs.
    pub fn new(matrix: &impl Matrix) -> Result<Self> {
        Self::with_options(matrix, Options::default())
    }

    /// [`Solver::new`] with choices of the caller's.
    pub fn with_options(matrix: &impl Matrix, options: Options) -> Result<Self> {
        if options.storage == Storage::MatrixFree {
            let reason = "is for grid problems; a given matrix is already stored";
            return Err(crate::Unsupported::Storage { name: "matrix-free", reason }.into());
        }
        let matrix = matrix.to_csr()?;
        ensure_room(64.0 * matrix.nrows() as f64 + 12.0 * matrix.nnz() as f64, "the solver")?;
        in_pool(matrix.nnz(), || Self::for_equations(Equations::of_matrix(&matrix)?, options))
    }

    pub(crate) fn for_equations(mut equations: Equations, options: Options) -> Result<Self> {
        options.tolerance.check()?;
        let method = Self::choose(&equations, options)?;
        pack(&mut equations, options.storage, method.kind);
        let work = Workspace::new(equations.len());
        Ok(Self {
            equations: Arc::new(equations),
            options,
            method,
            drift: 1.0,
            work,
            elimination: Elimination::default(),
        })
    }

    fn choose(equations: &Equations, options: Options) -> Result<Method> {
        match options.precond {
            Precond::Auto => {
                Method::new(equations, choice::first_choice(equations), equations.comm().is_alone())
            }
            kind => Method::new(equations, kind, false),
        }
    }

    /// Takes new coefficients for a matrix of the same size. It keeps its vectors, what `auto` has
    /// learnt, and the whole preconditioner for as long as that stays good.
    pub fn update(&mut self, matrix: &impl Matrix) -> Result<()> {
        let matrix = matrix.to_csr()?;
        in_pool(matrix.nnz(), || self.update_equations(Equations::of_matrix(&matrix)?))
    }

    pub(crate) fn update_equations(&mut self, mut equations: Equations) -> Result<()> {
        if equations.len() != self.size() {
            refuse!(
                "the new matrix has {} rows, not {}; make a new solver for it",
                equations.len(),
                self.size()
            );
        }
        let is_multigrid = matches!(self.method.kind, Precond::Mg | Precond::Amg);
        let drift = if is_multigrid {
            self.drift * drift::drift(&self.equations, &equations, TOLERATED_DRIFT / self.drift)
        } else {
            f64::INFINITY
        };
        if drift > TOLERATED_DRIFT {
            self.method = match self.method.kind {
                Precond::Amg => Method::new(&equations, Precond::Amg, self.method.is_on_trial)?,
                _ => Self::choose(&equations, self.options)?,
            };
        }
        // Energies have moved by at most the drift since the eigenvalue was found.
        if drift <= TOLERATED_DRIFT {
            self.method.least = self.method.least.after(drift / self.drift);
        }
        self.drift = if drift > TOLERATED_DRIFT { 1.0 } else { drift };
        pack(&mut equations, self.options.storage, self.method.kind);
        self.equations = Arc::new(equations);
        Ok(())
    }

    /// Solves `A x = b`, starting from what `x` holds.
    ///
    /// # Errors
    /// If a length is wrong, a value is not finite, or the system is singular and has no solution.
    /// A run that ends unsolved is no error here: see the report's status, or [`Report::solved`].
    pub fn solve(
        &mut self,
        b: &(impl Vector + ?Sized),
        x: &mut (impl VectorMut + ?Sized),
    ) -> Result<Report> {
        self.solve_watched(b, x, |_| ControlFlow::Continue(()))
    }

    /// [`Solver::solve`], calling `watch` after each step. It stops the run by returning `Break`.
    pub fn solve_watched(
        &mut self,
        b: &(impl Vector + ?Sized),
        x: &mut (impl VectorMut + ?Sized),
        mut watch: impl FnMut(&Progress) -> ControlFlow<()> + Send,
    ) -> Result<Report> {
        x.with_values(|x| self.run((&b.values(), None), x, false, &mut watch))
    }

    /// The number of unknowns.
    pub fn size(&self) -> usize {
        self.equations.len()
    }

    pub(crate) fn components(&self) -> Arc<Components> {
        self.equations.components.clone()
    }

    /// Lends out what rounding left out of the last solution, if that was refined.
    pub(crate) fn take_low(&mut self) -> Option<Buffer<f64>> {
        std::mem::take(&mut self.work.has_low).then(|| std::mem::take(&mut self.work.low))
    }

    pub(crate) fn return_low(&mut self, low: Buffer<f64>) {
        self.work.low = low;
    }

    /// `b`, less the net sources that a solve would remove from floating components and empty rows.
    pub fn balanced(&self, b: &[f64]) -> Buffer<f64> {
        let (equations, mut balanced) = (&*self.equations, Buffer::from(b));
        equations.components.remove_means(&mut balanced, &mut Vec::new());
        tiles(b.len()).each(&mut *balanced, |rows, b| {
            let diagonal = &mut [0.0; TILE][..b.len()];
            equations.coefficients.write_diagonal(rows, diagonal);
            update_tile(b, diagonal, |b, entry| if entry == 0.0 { 0.0 } else { b });
        });
        balanced
    }

    /// The residuals of the last solve.
    pub fn history(&self) -> &[Sample] {
        &self.work.history
    }

    /// The tolerance, to change for later solves.
    pub fn tolerance_mut(&mut self) -> &mut Tolerance {
        &mut self.options.tolerance
    }
}

impl Clone for Solver {
    fn clone(&self) -> Self {
        let prepared = self.method.prepared.clone();
        Self {
            equations: self.equations.clone(),
            method: Method {
                instance: prepared.clone().map(Prepared::instance),
                prepared,
                ..self.method
            },
            work: Workspace::new(self.size()),
            elimination: Elimination::default(),
            ..*self
        }
    }
}

/// Algebraic multigrid takes so few steps that slicing the matrix would not repay its memory.
fn pack(equations: &mut Equations, storage: Storage, kind: Precond) {
    match (&equations.matrix, storage) {
        (Some(matrix), Storage::Csr) => equations.packed = Packed::unpacked(matrix),
        // A grid's CSR matrix was written from its stencil, and reading it would take as long as
        // the FFT.
        _ if equations.is_grid && kind == Precond::Fft => {
            equations.unpacked = equations.packed.clone()
        }
        (Some(matrix), _) if equations.stencil().is_none() && kind != Precond::Amg => {
            equations.packed = Packed::sliced(matrix);
        }
        _ => {}
    }
}
