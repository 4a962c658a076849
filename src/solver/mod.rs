//! The front door: analyse a matrix, choose a preconditioner, set it up once, and solve often.

mod accuracy;
mod adapt;
mod choice;
mod classify;
mod columns;
mod correction;
mod cost;
mod deflation;
mod drift;
mod eliminate;
mod equations;
mod general;
mod inputs;
#[cfg(test)]
mod instruction_sets;
mod measure;
mod method;
mod mixed;
mod near_null;
mod net_source;
mod null_space;
mod opaque;
mod options;
mod reduced;
mod refinable;
mod refine;
mod report;
mod row_scales;
mod setup;
mod solve;
mod spectrum;
mod start;
mod summary;
mod workspace;

use std::ops::ControlFlow;
use std::sync::Arc;

use self::adapt::Usage;
use self::choice::Choice;
use self::classify::analyse;
pub(crate) use self::eliminate::Discretisation;
use self::eliminate::{Elimination, clear_empty_rows};
pub(crate) use self::equations::Equations;
pub use self::inputs::{Matrix, Vector, VectorMut};
use self::method::Method;
pub use self::near_null::NearNull;
use self::null_space::NullSpace;
pub use self::opaque::Cg;
pub use self::options::{Krylov, Options, Precond, Storage, Tolerance};
pub use self::report::{Progress, Report, Sample, Status};
use self::spectrum::Least;
pub use self::summary::Summary;
use self::workspace::Workspace;
use crate::Result;
use crate::kernel::Buffer;
use crate::kernel::blocks::in_pool;
use crate::krylov::Preconditioner;
use crate::sparse::analysis::{ASYMMETRY, Components, unsymmetric_entry};

/// Solves `A x = b` for one square matrix and any number of `b`.
///
/// It works in the rayon pool that it is called from. A clone shares the set-up and has its own
/// vectors, so clones can solve at the same time. After its first, a solve allocates nothing,
/// unless `auto` changes course or GMRES takes more steps than before.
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
    near_null: Option<Arc<NearNull>>,
    null_space: NullSpace,
    method: Method,
    /// `None` unless the preconditioner is `auto`.
    choice: Option<Choice>,
    usage: Usage,
    /// How far the coefficients have moved since the preconditioner was set up.
    drift: f64,
    work: Workspace,
    elimination: Elimination,
}

impl Solver {
    /// Analyses `matrix` and sets up the preconditioner that suits it.
    ///
    /// # Errors
    /// If the matrix is not square, or only one triangle of it is stored.
    pub fn new(matrix: &impl Matrix) -> Result<Self> {
        Self::with_options(matrix, Options::default())
    }

    /// [`Solver::new`] with choices of the caller's.
    pub fn with_options(matrix: &impl Matrix, options: Options) -> Result<Self> {
        Self::for_matrix(matrix, options, None, false)
    }

    /// [`Solver::with_options`] for a matrix whose smooth errors the caller knows.
    ///
    /// # Errors
    /// Also if `near_null` does not fit the matrix.
    pub fn with_near_null(
        matrix: &impl Matrix,
        options: Options,
        near_null: NearNull,
    ) -> Result<Self> {
        Self::for_matrix(matrix, options, Some(Arc::new(near_null)), false)
    }

    /// Takes new coefficients for a matrix of the same size. It keeps its vectors, what `auto` has
    /// learnt, and a multigrid for as long as that stays good.
    pub fn update(&mut self, matrix: &impl Matrix) -> Result<()> {
        let matrix = matrix.to_csr()?;
        self.check_size(matrix.nrows())?;
        in_pool(matrix.nnz(), || {
            self.update_equations(analyse(&matrix, self.options, self.near_null.as_deref())?)
        })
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

    /// [`Solver::solve_watched`] with the caller's own `preconditioner`, which has the sign of the
    /// matrix. The answer is judged as ever, so a blind preconditioner costs time but not accuracy.
    /// Make the solver with [`Precond::None`] to spare it a set-up of its own.
    pub fn solve_preconditioned(
        &mut self,
        preconditioner: &mut dyn Preconditioner,
        b: &(impl Vector + ?Sized),
        x: &mut (impl VectorMut + ?Sized),
        mut watch: impl FnMut(&Progress) -> ControlFlow<()> + Send,
    ) -> Result<Report> {
        let (equations, plain) =
            (self.equations.clone(), Method::new(&self.equations, Precond::None, None)?);
        let mut unscaled = Buffer::zeros(equations.scales.len());
        let mut inverse = |r: &[f64], z: &mut [f64]| {
            if unscaled.is_empty() {
                preconditioner.apply(r, z);
                equations.scale_rows(z);
            } else {
                unscaled.copy_from_slice(r);
                equations.unscale_rows(&mut unscaled);
                preconditioner.apply(&unscaled, z);
            }
            eliminate::clear_decoupled(&equations, z);
        };
        let own = (
            std::mem::replace(&mut self.method, Method { least: Least::Unknown, ..plain }),
            self.choice.take(),
        );
        let report = x.with_values(|x| {
            self.run_with(Some(&mut inverse), (&b.values(), None), x, false, &mut watch)
        });
        (self.method, self.choice) = own;
        report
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
        equations.scale_rows(&mut balanced);
        equations.remove_net_sources(&mut balanced, &mut Vec::new());
        self.null_space.project(&equations.components, &mut balanced, &mut Vec::new());
        equations.unscale_rows(&mut balanced);
        clear_empty_rows(equations, &mut balanced);
        balanced
    }

    /// Takes the null vectors that have been found so far out of `x`, as a solve does.
    ///
    /// # Panics
    /// If `x` has the wrong length.
    pub fn remove_null_vectors(&self, x: &mut [f64]) {
        assert_eq!(x.len(), self.size(), "the vector does not fit the matrix");
        let equations = &*self.equations;
        equations.components.remove_means(x, &mut Vec::new());
        self.null_space.project(&equations.components, x, &mut Vec::new());
        equations.general.iter().for_each(|general| general.remove_means(x));
        clear_empty_rows(equations, x);
    }

    /// A solver for the transposed matrix, whose multigrid is the transpose of this one's. It is a
    /// clone if the matrix is symmetric.
    pub fn transposed(&self) -> Result<Self> {
        match self.equations.given().filter(|it| unsymmetric_entry(it, ASYMMETRY).is_some()) {
            Some(given) => {
                let is_transposed = !self.equations.structure.is_transposed;
                Self::for_matrix(
                    &given.transpose()?,
                    self.options,
                    self.near_null.clone(),
                    is_transposed,
                )
            }
            None => Ok(self.clone()),
        }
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
        Self {
            equations: self.equations.clone(),
            near_null: self.near_null.clone(),
            null_space: self.null_space.clone(),
            method: self.method.clone(),
            choice: self.choice.clone(),
            work: Workspace::new(self.size()),
            elimination: Elimination::default(),
            ..*self
        }
    }
}
