//! Each solver, from a matrix in its own form to the solution.

use faer::dyn_stack::{MemBuffer, MemStack};
use faer::linalg::solvers::Solve;
use faer::matrix_free::IdentityPrecond;
use faer::matrix_free::conjugate_gradient::{
    CgParams, conjugate_gradient, conjugate_gradient_scratch,
};
use faer::sparse::{SparseColMat, Triplet};
use faer::{MatMut, MatRef, Side};
use poisson_solve::{Csr, Options, Precond, Solver};
use russell_lab::Vector;
use russell_sparse::{CooMatrix, Genie, LinSolver, Sym};

use crate::Result;

type Run<'a> = Box<dyn Fn() -> Result<Vec<f64>> + 'a>;
type FaerMatrix = SparseColMat<u32, f64>;

/// Its own direct solver takes seconds here, and thirty times as long with four times the rows.
const RUSSELL_DIRECT_ROWS: usize = 20_000;

/// Ours comes first. Converting the matrix is no part of a run.
pub fn all<'a>(matrix: &'a Csr, b: &'a [f64]) -> Result<Vec<(&'static str, Run<'a>)>> {
    let (for_cg, for_cholesky) = (for_faer(matrix)?, for_faer(matrix)?);
    let russell = |genie| -> Result<Run> {
        let matrix = for_russell(matrix)?;
        Ok(Box::new(move || russell(genie, &matrix, b)))
    };
    let mut runs: Vec<(_, Run)> = vec![
        ("ours", Box::new(|| ours(Precond::Auto, matrix, b))),
        ("ours, plain CG", Box::new(|| ours(Precond::None, matrix, b))),
        ("faer, plain CG", Box::new(move || faer_cg(&for_cg, b))),
        ("faer, Cholesky", Box::new(move || faer_cholesky(&for_cholesky, b))),
        #[cfg(feature = "umfpack")]
        ("russell_sparse, UMFPACK", russell(Genie::Umfpack)?),
    ];
    if b.len() <= RUSSELL_DIRECT_ROWS {
        runs.push(("russell_sparse, direct", russell(Genie::Direct)?));
    }
    Ok(runs)
}

fn ours(precond: Precond, matrix: &Csr, b: &[f64]) -> Result<Vec<f64>> {
    let mut x = vec![0.0; b.len()];
    Solver::with_options(matrix, Options { precond, ..Options::default() })?.solve(b, &mut x)?;
    Ok(x)
}

fn for_faer(matrix: &Csr) -> Result<FaerMatrix> {
    let triplet = |(row, column, value)| Triplet::new(row as u32, column as u32, value);
    let triplets: Vec<_> = matrix.entries().map(triplet).collect();
    Ok(FaerMatrix::try_new_from_triplets(matrix.nrows(), matrix.ncols(), &triplets)?)
}

fn faer_cg(matrix: &FaerMatrix, b: &[f64]) -> Result<Vec<f64>> {
    let (size, threads) = (b.len(), faer::get_global_parallelism());
    let (identity, mut x) = (IdentityPrecond { dim: size }, vec![0.0; size]);
    let mut room =
        MemBuffer::new(conjugate_gradient_scratch(identity, matrix.as_ref(), 1, threads));
    conjugate_gradient(
        MatMut::from_column_major_slice_mut(&mut x, size, 1),
        identity,
        matrix.as_ref(),
        MatRef::from_column_major_slice(b, size, 1),
        CgParams { rel_tolerance: 1e-8, max_iters: 10 * size, ..CgParams::default() },
        |_| {},
        threads,
        MemStack::new(&mut room),
    )
    .map_err(|error| format!("{error:?}"))?;
    Ok(x)
}

fn faer_cholesky(matrix: &FaerMatrix, b: &[f64]) -> Result<Vec<f64>> {
    let mut x = b.to_vec();
    let factors = matrix.sp_cholesky(Side::Lower)?;
    factors.solve_in_place(MatMut::from_column_major_slice_mut(&mut x, b.len(), 1));
    Ok(x)
}

fn for_russell(matrix: &Csr) -> Result<CooMatrix> {
    let mut theirs = CooMatrix::new(matrix.nrows(), matrix.ncols(), matrix.nnz(), Sym::YesFull)?;
    for (row, column, value) in matrix.entries() {
        theirs.put(row, column, value)?;
    }
    Ok(theirs)
}

fn russell(genie: Genie, matrix: &CooMatrix, b: &[f64]) -> Result<Vec<f64>> {
    let (mut solver, mut x) = (LinSolver::new(genie)?, Vector::new(b.len()));
    solver.actual.preprocess(matrix, None)?;
    solver.actual.solve(&mut x, &Vector::from(&b), false)?;
    Ok(x.as_data().clone())
}
