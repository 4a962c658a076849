//! The same bits on any number of threads, at sizes that are shared among them.

use poisson_solve::poisson::Case;
use poisson_solve::{Axis, Boundary, Grid, Options, Point, Precond, Problem};

use crate::support::*;

#[track_caller]
fn assert_same_bits(name: &str, work: impl Fn() -> Vec<f64> + Sync) {
    let [alone, others @ ..] = [1, 2, 3, 8].map(|threads| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        pool.install(&work).into_iter().map(f64::to_bits).collect::<Vec<_>>()
    });
    assert!(others.iter().all(|bits| *bits == alone), "{name} depends on the threads");
}

/// A few steps show a difference as well as many do.
fn briefly(precond: Precond) -> Options {
    let mut options = Options { balance: true, ..using(precond) };
    options.tolerance.max_iterations = Some(if precond == Precond::Auto { 40 } else { 5 });
    options
}

fn figures(problem: &Problem) -> Vec<f64> {
    let mut solver = problem.assemble().unwrap().set_up().unwrap();
    let (report, solution) = (solver.solve().unwrap(), solver.solution());
    let mut all = values(solution);
    all.extend(solution.flux(Axis::Y).unwrap());
    all.extend(solution.flows().through.iter().map(|flow| flow.1));
    all.extend([
        report.relative_residual,
        report.condition_estimate,
        solution.statistics().integral,
    ]);
    all
}

#[test]
fn grid_problems_have_the_same_bits_under_each_preconditioner() {
    let blobs = |p: Point| (31.0 * p.x).sin() * (47.0 * p.y + 13.0 * p.z).cos();
    let driven = |grid| Problem::new(grid).source(|p: Point| p.x - p.y);
    for (name, problem) in [
        ("a plain box", Case::Dirichlet.problem(Grid::new([301, 257]))),
        (
            "jumps",
            driven(Grid::new([211, 190]))
                .conductivity(move |p| if blobs(p) > 0.4 { 1e9 } else { 1.0 }),
        ),
        (
            "open walls",
            driven(Grid::new([170, 150]))
                .all_walls(Boundary::Open)
                .fix(move |p| blobs(p) > 0.99, 1.0),
        ),
        ("tiny layers", driven(Grid::new([11, 4000])).conductivity(move |p| 2.0 + blobs(p))),
        ("pockets", driven(Grid::square(200)).conductivity(move |p| blobs(p).abs() > 0.1)),
        (
            "a periodic solid",
            driven(Grid::new([37, 34, 35]))
                .all_walls(Boundary::Periodic)
                .fix(move |p| blobs(p) > 0.95, 1.0),
        ),
    ] {
        for precond in FOR_GRIDS {
            let problem = problem.clone().options(briefly(precond));
            assert_same_bits(&format!("{name} under {precond}"), || figures(&problem));
        }
    }
}

#[test]
fn given_matrices_have_the_same_bits_under_each_preconditioner() {
    let scaled = mapped(&laplacian(200, 170), |row, _, value| value / (1 + row % 7) as f64);
    for matrix in [laplacian(200, 170), shuffled(&sealed_laplacian(200, 170)), scaled] {
        let b = noise(matrix.nrows(), 1);
        for precond in FOR_MATRICES {
            assert_same_bits(&precond.to_string(), || {
                try_solve(&matrix, &b, briefly(precond)).unwrap().0
            });
        }
    }
}

#[test]
fn unsymmetric_and_indefinite_matrices_have_the_same_bits() {
    let saddle = mapped(&laplacian(170, 170), |row, column, value| match row == column {
        true if row % 97 == 0 => -1.0,
        _ => value,
    });
    for matrix in [vortex(170, 1e3), saddle] {
        let b = noise(matrix.nrows(), 1);
        for precond in [Precond::Jacobi, Precond::Amg] {
            assert_same_bits(&precond.to_string(), || {
                try_solve(&matrix, &b, briefly(precond)).unwrap().0
            });
        }
    }
    let (matrix, b) = (vortex(100, 1e3), noise(10_000, 1));
    for precond in [Precond::Amg, Precond::Direct] {
        assert_same_bits("a whole solve", || solve(&matrix, &b, precond));
    }
}

#[test]
fn transforms_have_the_same_bits() {
    for grid in [Grid::new([301, 257]), Grid::new([37, 34, 35])] {
        let problem = Case::Neumann.problem(grid).options(using(Precond::Fft));
        assert_same_bits("fft", || figures(&problem));
    }
}
