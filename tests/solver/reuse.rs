//! The library inside a simulation's loop.

use std::ops::ControlFlow;

use nalgebra::DVector;
use nalgebra_sparse::{CooMatrix, CscMatrix, CsrMatrix};
use ndarray::{Array1, Array2, s};
use poisson_solve::cg::Cg;
use poisson_solve::{
    Axis, Boundary, Csr, Grid, Options, Point, Precond, Problem, Solver, Status, Tolerance,
};

use crate::support::*;

fn disc(p: Point) -> bool {
    (p.x - 0.4).hypot(p.y - 0.5) < 0.2
}

#[test]
fn each_kind_of_matrix_and_vector_goes_in_and_out() {
    let (matrix, b) = (laplacian(6, 5), noise(30, 1));
    let expected = dense_solve(&matrix, &b);
    let mut x = DVector::zeros(30);
    Solver::new(&CsrMatrix::from(&matrix))
        .unwrap()
        .solve(&DVector::from_vec(b.clone()), &mut x)
        .unwrap();
    assert_near(x.as_slice(), &expected, 1e-7);
    let mut x = Array1::zeros(30);
    Solver::new(&CscMatrix::from(&matrix)).unwrap().solve(&b[..], &mut x).unwrap();
    assert_near(&x.to_vec(), &expected, 1e-7);
    let (mut columns, backwards) =
        (Array2::zeros((30, 2)), Array1::from_iter(b.iter().rev().copied()));
    Solver::new(&CooMatrix::from(&matrix))
        .unwrap()
        .solve(&backwards.slice(s![..;-1]), &mut columns.column_mut(1))
        .unwrap();
    assert_near(&columns.column(1).to_vec(), &expected, 1e-7);
}

#[test]
fn an_updated_solver_solves_the_new_matrix_whatever_the_old_one_was() {
    let (plain, sealed) = (laplacian(40, 30), sealed_laplacian(40, 30));
    let matrices = [
        mapped(&plain, |row, column, value| if row == column { 1.01 * value } else { value }),
        mapped(&plain, |_, _, value| -1e9 * value),
        mapped(
            &plain,
            |row, column, value| if row % 11 == 5 { f64::from(row == column) } else { value },
        ),
        shuffled(&plain),
        laplacian(30, 40),
        sealed,
        plain,
    ];
    let (expected, mut x) = (centred(&noise(1200, 1)), vec![0.0; 1200]);
    for precond in [Precond::Auto, Precond::Jacobi, Precond::Amg] {
        for (old, new) in matrices.iter().flat_map(|old| matrices.iter().map(move |new| (old, new)))
        {
            let mut solver = Solver::with_options(old, using(precond)).unwrap();
            solver.solve(&product(old, &noise(1200, 2)), &mut x).unwrap();
            solver.update(new).unwrap();
            solver.solve(&product(new, &expected), &mut x).unwrap().solved().unwrap();
            assert_near(&x, &expected, 1e-5);
        }
    }
    assert_refused(Solver::new(&matrices[0]).unwrap().update(&laplacian(3, 3)), &["9 rows"]);
}

#[test]
fn an_updated_grid_solver_matches_a_fresh_one() {
    let base = Problem::new(Grid::square(48)).source(|p: Point| p.x - 0.5);
    let problems = [
        base.clone().conductivity(|p: Point| 1.0 + 0.1 * p.y),
        base.clone().conductivity(|p| if disc(p) { 1e9 } else { 1.0 }),
        base.clone().conductivity(|p| !disc(p)),
        base.clone().fix(disc, 0.01),
        base.clone().all_walls(Boundary::sealed()),
        base.clone().all_walls(Boundary::Periodic),
        base,
    ];
    for new in &problems {
        let fresh = new.solve().unwrap();
        for old in &problems {
            let mut solver = old.assemble().unwrap().set_up().unwrap();
            solver.solve().unwrap();
            solver.update(new).unwrap();
            assert!(
                solver.solve().unwrap().solved().unwrap().iterations
                    <= 2 * fresh.report().iterations.max(6)
            );
            assert_near(&values(solver.solution()), &values(&fresh), 1e-5);
        }
    }
}

#[test]
fn a_grid_solver_starts_from_its_last_solution_or_from_a_guess() {
    let problem = Problem::new(Grid::square(48))
        .source(1.0)
        .conductivity(|p| !disc(p))
        .fix(|p: Point| p.x > 0.9, 0.1);
    let mut solver = problem.assemble().unwrap().set_up().unwrap();
    solver.tolerance_mut().rtol = 1e-12;
    solver.solve().unwrap();
    solver.tolerance_mut().rtol = 1e-8;
    assert_eq!(solver.solve().unwrap().iterations, 0);

    let (mut guess, expected) = (solver.solution().values().to_owned(), values(solver.solution()));
    guess.slice_mut(s![.., 47]).fill(f64::NAN);
    solver.set_guess(&guess).unwrap();
    assert_eq!(solver.solve().unwrap().iterations, 0);
    assert_near(&values(solver.solution()), &expected, 1e-12);
    solver.set_guess(0.0).unwrap();
    assert!(solver.solve().unwrap().iterations > 0);
}

#[test]
fn a_grid_solver_recovers_from_input_that_it_refused() {
    let problem = Problem::new(Grid::square(20)).source(1.0);
    let (expected, mut solver) =
        (values(&problem.solve().unwrap()), problem.assemble().unwrap().set_up().unwrap());
    assert_refused(solver.set_source(|p: Point| (0.5 - p.y).sqrt()), &["source", "NaN"]);
    assert!(solver.solve().is_err(), "half a source was solved for");
    solver.set_source(1.0).unwrap();
    assert_refused(solver.set_guess(f64::NAN).and_then(|()| solver.solve()), &["guess", "NaN"]);
    assert_refused(solver.update(&Problem::new(Grid::square(21))), &["21x21"]);
    solver.solve().unwrap().solved().unwrap();
    assert_near(&values(solver.solution()), &expected, 1e-6);
}

#[test]
fn clones_solve_at_the_same_time() {
    for matrix in [laplacian(150, 120), shuffled(&laplacian(150, 120))] {
        let (solver, matrix) = (Solver::new(&matrix).unwrap(), &matrix);
        std::thread::scope(|scope| {
            for seed in 0..3 {
                let mut own = solver.clone();
                scope.spawn(move || {
                    let (b, mut x) = (noise(18_000, seed), vec![0.0; 18_000]);
                    own.solve(&b, &mut x).unwrap();
                    assert!(x == solve(matrix, &b, Precond::Auto));
                });
            }
        });
    }
}

#[test]
fn a_callback_sees_each_step_and_can_stop_the_run() {
    let (matrix, b, mut x, mut seen) =
        (laplacian(40, 40), noise(1600, 1), vec![0.0; 1600], Vec::new());
    let mut solver = Solver::with_options(&matrix, using(Precond::Mg)).unwrap();
    let report = solver.solve_watched(&b, &mut x, |progress| {
        assert_close(progress.relative_residual, relative_residual(&matrix, &b, progress.x), 1e-6);
        seen.push(progress.iteration);
        if progress.iteration == 3 { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    });
    let report = report.unwrap();
    assert_eq!((report.status, report.iterations, seen), (Status::Stopped, 3, vec![1, 2, 3]));
    assert_eq!(solver.history().len(), 4);
    assert_refused(report.solved(), &["callback"]);
}

#[test]
fn the_callers_own_operator_and_preconditioner_are_used() {
    let (matrix, expected) = (laplacian(40, 40), noise(1600, 1));
    let operator = |x: &[f64], y: &mut [f64]| y.copy_from_slice(&product(&matrix, x));
    let (b, mut cg) = (product(&matrix, &expected), Cg::new(1600, Tolerance::default()));
    let mut run = |preconditioner: Option<&mut dyn poisson_solve::cg::Preconditioner>| {
        let mut x = vec![0.0; 1600];
        let report = cg.solve(&operator, preconditioner, &b, &mut x).unwrap();
        assert!(!report.status.is_solved() || distance(&x, &expected) < 1e-5);
        (report.status, report.iterations)
    };
    assert!(matches!(run(None), (Status::Converged, 50..)));
    assert!(matches!(run(Some(&mut Solver::new(&matrix).unwrap())), (Status::Converged, ..=12)));
    assert_eq!(
        run(Some(&mut |r: &[f64], z: &mut [f64]| z.copy_from_slice(&scaled(r, -1.0)))).0,
        Status::Breakdown
    );
    assert_eq!(run(Some(&mut |_: &[f64], z: &mut [f64]| z.fill(f64::NAN))).0, Status::Breakdown);
}

#[test]
fn a_penalty_in_the_callers_own_operator_does_not_hide_the_other_rows() {
    let expected = noise(900, 1);
    for penalty in [1e7, 1e12, 1e30] {
        let fix = |row, column, value| if row == column && row < 30 { penalty } else { value };
        let matrix = mapped(&laplacian(30, 30), fix);
        let mut jacobi = |r: &[f64], z: &mut [f64]| {
            (0..900).for_each(|row| z[row] = r[row] / matrix.get(row, row));
        };
        for preconditioner in [None, Some(&mut jacobi as _)] {
            let (b, mut x) = (product(&matrix, &expected), vec![0.0; 900]);
            let report =
                Cg::new(900, Tolerance::default()).solve(&matrix, preconditioner, &b, &mut x);
            assert_eq!(report.unwrap().status, Status::Converged);
            assert_near(&x, &expected, 1e-5);
        }
    }
}

#[test]
fn as_a_preconditioner_a_solver_has_the_sign_of_its_matrix() {
    let (matrix, r): (Csr, _) = (mapped(&laplacian(20, 20), |_, _, value| -value), noise(400, 1));
    for precond in FOR_GRIDS {
        let (mut solver, mut z) =
            (Solver::with_options(&matrix, using(precond)).unwrap(), vec![0.0; 400]);
        poisson_solve::cg::Preconditioner::apply(&mut solver, &r, &mut z);
        assert!(dot(&r, &z) < 0.0, "{precond}");
    }
}

#[test]
fn a_projection_round_an_obstacle_leaves_no_divergence() {
    let side = 40;
    let problem =
        Problem::new(Grid::square(side)).conductivity(|p| !disc(p)).all_walls(Boundary::sealed());
    let mut solver = problem
        .options(Options { balance: true, ..Options::default() })
        .assemble()
        .unwrap()
        .set_up()
        .unwrap();
    solver.solve().unwrap();
    let is_fluid = solver.solution().values().mapv(|u| !u.is_nan());
    let divergence = |u: &Array2<f64>, v: &Array2<f64>| {
        (&u.slice(s![.., 1..]) - &u.slice(s![.., ..-1]) + v.slice(s![1.., ..])
            - v.slice(s![..-1, ..]))
            * side as f64
    };
    let mut u = Array2::from_shape_fn((side, side + 1), |(y, x)| {
        f64::from(x % side > 0 && is_fluid[[y, x - 1]] && is_fluid[[y, x]]) * y as f64
    });
    let mut v = Array2::zeros((side + 1, side));
    let before = divergence(&u, &v);
    solver.set_source(-&before).unwrap();
    solver.solve().unwrap().solved().unwrap();
    u += &solver.solution().flux(Axis::X).unwrap();
    v += &solver.solution().flux(Axis::Y).unwrap();
    assert!(divergence(&u, &v).powi(2).sum() < 1e-15 * before.powi(2).sum());
}
