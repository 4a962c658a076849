//! Assembles a five-point Laplacian with nalgebra's types, solves it with the textbook's conjugate
//! gradients, and then hands the same matrix and vectors to [`Solver`].

use nalgebra::DVector;
use nalgebra_sparse::{CooMatrix, CsrMatrix};
use poisson_solve::{Result, Solver};

fn laplacian(side: usize) -> CsrMatrix<f64> {
    let mut matrix = CooMatrix::new(side * side, side * side);
    for cell in 0..side * side {
        matrix.push(cell, cell, 4.0);
        let left = (cell % side > 0).then(|| cell - 1);
        for neighbour in [left, cell.checked_sub(side)].into_iter().flatten() {
            matrix.push(cell, neighbour, -1.0);
            matrix.push(neighbour, cell, -1.0);
        }
    }
    CsrMatrix::from(&matrix)
}

/// The solution, and the number of steps.
fn conjugate_gradients(a: &CsrMatrix<f64>, b: &DVector<f64>) -> (DVector<f64>, usize) {
    let (mut x, mut r, mut p) = (DVector::zeros(b.len()), b.clone(), b.clone());
    let mut steps = 0;
    while r.norm() > 1e-8 * b.norm() {
        let (q, before) = (a * &p, r.norm_squared());
        let alpha = before / p.dot(&q);
        x += alpha * &p;
        r -= alpha * q;
        p = &r + r.norm_squared() / before * p;
        steps += 1;
    }
    (x, steps)
}

fn main() -> Result<()> {
    let a = laplacian(100);
    let b = DVector::from_element(a.nrows(), 1.0);
    let (by_hand, steps) = conjugate_gradients(&a, &b);
    println!("by hand: {steps} iterations");

    let (mut solver, mut x) = (Solver::new(&a)?, DVector::zeros(b.len()));
    let report = solver.solve(&b, &mut x)?.solved()?;
    println!("Solver, with {}: {} iterations", solver.summary().precond, report.iterations);
    println!("relative difference: {:.1e}", (&x - by_hand).norm() / x.norm());
    Ok(())
}
