//! Matrices that are not symmetric definite as they stand.

use poisson_solve::cg::{Cg, Preconditioner, Tolerance};
use poisson_solve::{Csr, Grid, Krylov, Options, Precond, Problem, Solver, Status};

use crate::elimination::{Double, eliminate_with_pivots};
use crate::support::*;

const SIDE: usize = 40;
const SIZE: usize = SIDE * SIDE;

fn by(method: Krylov, precond: Precond) -> Options {
    Options { method, ..using(precond) }
}

/// Solves for a known solution, and returns the solver with its steps.
#[track_caller]
fn recover(matrix: &Csr, expected: &[f64], options: Options) -> (Solver, usize) {
    let (b, mut x) = (product(matrix, expected), vec![0.0; expected.len()]);
    let mut solver = Solver::with_options(matrix, options).unwrap();
    let report = solver.solve(&b, &mut x).unwrap();
    assert_eq!(report.status, Status::Converged, "{options:?}");
    let residual = relative_residual(matrix, &b, &x);
    assert!(residual <= 1e-8 && report.relative_residual > residual / 2.0 - 1e-13, "{report:?}");
    assert_near(&x, expected, 1e-5);
    (solver, report.iterations)
}

/// The 5-point matrix on nodes, with mirrored ghost points at every wall.
fn ghost_points(side: usize) -> Csr {
    let on_wall = |at: usize| at.is_multiple_of(side - 1);
    mapped(&laplacian(side, side), |row, column, value| {
        let along = if row.abs_diff(column) == 1 { row % side } else { row / side };
        if row != column && on_wall(along) { 2.0 * value } else { value }
    })
}

fn shifted(matrix: &Csr, shift: f64) -> Csr {
    mapped(matrix, |row, column, value| if row == column { value + shift } else { value })
}

/// A sealed box, with a multiplier that sets the mean.
fn with_multiplier(side: usize) -> Csr {
    let len = side * side;
    let border = (0..len).flat_map(|row| [(row, len, 1.0), (len, row, 1.0)]);
    csr(len + 1, sealed_laplacian(side, side).entries().chain(border))
}

#[test]
fn ghost_points_leave_a_grid_for_cg_and_a_constant_null_vector() {
    for (shift, sign) in [(0.0, 1.0), (0.0, -1.0), (0.01, 1.0)] {
        let matrix = mapped(&shifted(&ghost_points(SIDE), shift), |_, _, value| sign * value);
        let summary = recover(&matrix, &centred(&noise(SIZE, 1)), Options::default()).0.summary();
        assert_eq!((summary.method, summary.grid.as_deref()), (Krylov::Cg, Some("40x40")));
        assert_eq!(summary.unanchored_regions, usize::from(shift == 0.0));
    }
}

#[test]
fn a_net_source_is_even_in_the_rows_as_given() {
    let (matrix, expected) = (ghost_points(SIDE), centred(&noise(SIZE, 1)));
    let b: Vec<f64> = product(&matrix, &expected).iter().map(|b| b + 0.25).collect();
    assert_refused(try_solve(&matrix, &b, Options::default()), &["no solution exists"]);
    let options = Options { balance: true, ..Options::default() };
    assert_near(&try_solve(&matrix, &b, options).unwrap().0, &expected, 1e-5);
    assert_near(&Solver::new(&matrix).unwrap().balanced(&b), &product(&matrix, &expected), 1e-12);
}

#[test]
fn rows_of_any_scale_and_sign_are_solved_by_cg_to_their_own_residual() {
    let scales: Vec<f64> =
        noise(SIZE, 2).iter().map(|it| 1e4f64.powf(*it).copysign(it.cos() - 0.7)).collect();
    for matrix in [laplacian(SIDE, SIDE), shuffled(&sealed_laplacian(SIDE, SIDE))] {
        let matrix = mapped(&matrix, |row, _, value| scales[row] * value);
        for precond in FOR_MATRICES {
            let (solver, _) = recover(&matrix, &centred(&noise(SIZE, 1)), using(precond));
            assert_eq!(solver.summary().method, Krylov::Cg);
        }
    }
}

#[test]
fn asymmetry_at_the_rounding_of_f32_is_rounding() {
    let volumes = noise(SIZE, 3);
    for (exact, is_scaled) in [laplacian(SIDE, SIDE), sealed_laplacian(SIDE, SIDE)]
        .iter()
        .flat_map(|matrix| [(matrix, false), (matrix, true)])
    {
        let mut errors = noise(exact.nnz(), 2).into_iter();
        let matrix = mapped(exact, |row, _, value| {
            let scale = if is_scaled { 2.0 + volumes[row] } else { 0.3 };
            f64::from((scale * value * (1.0 + 6e-8 * errors.next().unwrap())) as f32)
        });
        let (expected, mut x) = (centred(&noise(SIZE, 1)), vec![0.0; SIZE]);
        let mut solver = Solver::new(&matrix).unwrap();
        solver.solve(&product(&matrix, &expected), &mut x).unwrap().solved().unwrap();
        assert_eq!(solver.summary().method, Krylov::Cg);
        assert_near(&x, &expected, 1e-4);
    }
}

#[test]
fn the_steps_stay_bounded_at_any_peclet_number() {
    for (peclet, most) in [(1.0, 12), (1e2, 14), (1e4, 20), (1e6, 20)] {
        let (solver, steps) = recover(&vortex(120, peclet), &noise(14_400, 1), using(Precond::Amg));
        assert_eq!(solver.summary().method, Krylov::Gmres);
        assert!(steps <= most, "{steps} steps at {peclet}");
    }
}

#[test]
fn convection_is_solved_under_each_preconditioner_at_any_scale() {
    for (precond, scale) in
        FOR_MATRICES.into_iter().flat_map(|kind| [(kind, -1e-100), (kind, 1e100)])
    {
        let matrix = mapped(&vortex(20, 100.0), |_, _, value| scale * value);
        recover(&matrix, &noise(400, 1), using(precond));
    }
}

#[test]
fn the_transposed_solver_has_the_transposed_multigrid() {
    let (u, v) = (noise(3600, 1), noise(3600, 2));
    for matrix in [vortex(60, 300.0), vortex(60, 300.0).transpose().unwrap()] {
        let mut solver = Solver::with_options(&matrix, using(Precond::Amg)).unwrap();
        let (mut m_u, mut transposed_v) = (vec![0.0; 3600], vec![0.0; 3600]);
        Preconditioner::apply(&mut solver, &u, &mut m_u);
        Preconditioner::apply(&mut solver.transposed().unwrap(), &v, &mut transposed_v);
        let size = (dot(&m_u, &m_u) * dot(&v, &v)).sqrt();
        assert!((dot(&m_u, &v) - dot(&u, &transposed_v)).abs() < 1e-6 * size);
    }
}

#[test]
fn boundary_rows_may_be_fixed_values_or_have_the_other_sign() {
    let matrix = mapped(&vortex(SIDE, 300.0), |row, column, value| match row % SIDE {
        0 => f64::from(row == column),
        1 => -value,
        _ => value,
    });
    for precond in [Precond::Auto, Precond::Amg] {
        let (solver, steps) = recover(&matrix, &noise(SIZE, 1), using(precond));
        assert!(solver.summary().fixed_rows == SIDE && steps < 25, "{steps}");
    }
}

#[test]
fn convection_in_a_sealed_box_has_the_solution_of_zero_mean_or_none() {
    let open = vortex(SIDE, 100.0);
    let sums = product(&open, &[1.0; SIZE]);
    let matrix = mapped(&open, |row, column, value| value - f64::from(row == column) * sums[row]);
    let conservative = matrix.transpose().unwrap();
    for precond in [Precond::Auto, Precond::Amg] {
        recover(&matrix, &centred(&noise(SIZE, 1)), using(precond));
        let b = centred(&noise(SIZE, 1));
        assert!(relative_residual(&conservative, &b, &solve(&conservative, &b, precond)) < 1e-8);
        let (_, report) = try_solve(&matrix, &[1.0; SIZE], using(precond)).unwrap();
        assert!(!report.status.is_solved(), "{report:?}");
    }
}

#[test]
fn a_flow_through_weak_links_is_not_taken_for_rounding() {
    let is_across = |row: usize, column: usize| (row < 50) != (column < 50);
    let links = sealed_laplacian(10, 10).entries().filter(|it| it.0 != it.1).collect::<Vec<_>>();
    let entries = links.into_iter().flat_map(|(row, column, _)| {
        let link = if is_across(row, column) { 1e-10 * (1 + row % 7) as f64 } else { 1.0 };
        [(row, column, -link), (row, row, link)]
    });
    let (matrix, b) = (csr(100, entries), centred(&(0..100).map(f64::from).collect::<Vec<_>>()));
    // The sum of `b` is zero, but no solution exists.
    assert!(!try_solve(&matrix, &b, Options::default()).is_ok_and(|it| it.1.status.is_solved()));
}

#[test]
fn a_multiplier_for_the_mean_takes_few_steps() {
    let (matrix, expected) = (with_multiplier(SIDE), noise(SIZE + 1, 1));
    recover(&matrix, &expected, using(Precond::Direct));
    let (solver, steps) = recover(&matrix, &expected, using(Precond::Amg));
    assert!(solver.summary().method == Krylov::Minres && steps < 40, "{steps}");
}

#[test]
fn an_enclosed_flow_has_a_pressure_of_zero_mean() {
    // One velocity on each face between cells, and one pressure in each cell.
    let faces: Vec<_> = sealed_laplacian(12, 12).entries().filter(|it| it.0 < it.1).collect();
    let first = faces.len();
    let entries = faces.iter().enumerate().flat_map(|(face, &(from, to, _))| {
        let [from, to] = [first + from, first + to];
        [
            (face, face, 2.0),
            (face, from, -1.0),
            (face, to, 1.0),
            (from, face, -1.0),
            (to, face, 1.0),
        ]
    });
    let expected = [noise(first, 1), centred(&noise(144, 2))].concat();
    let matrix = csr(first + 144, entries);
    for precond in FOR_MATRICES {
        recover(&matrix, &expected, using(precond));
    }
}

#[test]
fn cg_hands_over_when_a_positive_diagonal_hides_an_indefinite_matrix() {
    for (shift, precond) in
        [0.02, 0.3].into_iter().flat_map(|it| FOR_MATRICES.map(|kind| (it, kind)))
    {
        let matrix = shifted(&laplacian(SIDE, SIDE), -shift);
        let (solver, _) = recover(&matrix, &noise(SIZE, 1), using(precond));
        assert_ne!(solver.summary().method, Krylov::Cg);
        let (_, report) =
            try_solve(&matrix, &[1.0; SIZE], by(Krylov::Cg, Precond::Jacobi)).unwrap();
        assert_refused(report.solved(), &["indefinite", "minres"]);
    }
}

#[test]
fn multigrid_stops_coarsening_at_an_indefinite_level() {
    // Positive links along x, so that no row sum shows the negative eigenvalues.
    let matrix = mapped(&laplacian(12, 12), |row, column, value| match row.abs_diff(column) {
        0 => 1.3,
        1 => 1.0,
        _ => value,
    });
    let (solver, _) = recover(&matrix, &noise(144, 4), by(Krylov::Minres, Precond::Amg));
    assert_eq!(solver.summary().levels.len(), 1);
}

#[test]
fn a_permutation_is_solved_though_each_early_step_gains_nothing() {
    let cycle = csr(30, (0..30).map(|row| (row, (row + 1) % 30, 1.0)));
    let mut expected = vec![0.0; 30];
    expected[0] = 1.0;
    assert_eq!(recover(&cycle, &expected, using(Precond::None)).1, 30);
}

#[test]
fn a_method_that_is_asked_for_is_used_or_refused() {
    for method in [Krylov::Minres, Krylov::Gmres] {
        let sealed = sealed_laplacian(SIDE, SIDE);
        let (solver, _) = recover(&sealed, &centred(&noise(SIZE, 1)), by(method, Precond::Auto));
        assert_eq!(solver.summary().method, method);
        let grid = Problem::new(Grid::square(4)).options(by(method, Precond::Auto));
        assert_refused(grid.solve(), &["given matrices"]);
    }
    let new = |matrix: &Csr, method| Solver::with_options(matrix, by(method, Precond::Auto));
    for method in [Krylov::Cg, Krylov::Minres] {
        assert_refused(new(&vortex(5, 10.0), method), &["not symmetric", "(0, 1)"]);
    }
    assert_refused(new(&with_multiplier(3), Krylov::Cg), &["indefinite", "row 9"]);
    let triangle = csr(SIZE, laplacian(SIDE, SIDE).entries().filter(|entry| entry.1 <= entry.0));
    recover(&triangle, &noise(SIZE, 1), by(Krylov::Gmres, Precond::Auto));
}

#[test]
fn a_singular_matrix_of_no_known_kind_is_never_a_success() {
    let rows = [[1.0, 2.0, 3.0], [4.0, 5.0, 6.0], [7.0, 8.0, 9.0]];
    let matrix = csr(3, (0..9).map(|at| (at / 3, at % 3, rows[at / 3][at % 3])));
    for precond in FOR_MATRICES {
        let (_, report) = try_solve(&matrix, &[1.0, 0.0, 0.0], using(precond)).unwrap();
        assert!(!report.status.is_solved(), "{precond}: {report:?}");
    }
    let twice =
        csr(3, [(0, 0, 1.0), (1, 1, 2.0), (1, 0, 1.0), (0, 2, 0.0), (2, 0, 1.0), (1, 2, 1.0)]);
    assert_refused(Solver::new(&twice), &["singular", "row 2"]);
}

#[test]
fn the_preconditioner_serves_a_callers_own_iteration() {
    for (matrix, method) in [
        (shifted(&ghost_points(SIDE), 0.01), Krylov::Gmres),
        (vortex(SIDE, 1e3), Krylov::Gmres),
        (with_multiplier(SIDE), Krylov::Minres),
    ] {
        let (b, mut x) = (noise(matrix.nrows(), 1), vec![0.0; matrix.nrows()]);
        let mut solver = Solver::with_options(&matrix, using(Precond::Amg)).unwrap();
        let mut outer = Cg::new(b.len(), Tolerance::default()).with_method(method);
        let report = outer.solve(&matrix, Some(&mut solver), &b, &mut x).unwrap();
        assert!(report.iterations < 40 && relative_residual(&matrix, &b, &x) < 1e-8, "{report:?}");

        let mut plain = Solver::with_options(&matrix, using(Precond::None)).unwrap();
        let inverse: &mut dyn Preconditioner = &mut solver;
        x.fill(0.0);
        let go_on = |_: &poisson_solve::Progress| std::ops::ControlFlow::Continue(());
        let report = plain.solve_preconditioned(inverse, &b, &mut x, go_on).unwrap();
        assert!(report.iterations < 60 && relative_residual(&matrix, &b, &x) < 1e-8, "{report:?}");
    }
}

#[test]
fn a_solver_gives_one_for_the_transpose_and_knows_its_null_vectors() {
    for matrix in [vortex(10, 50.0), laplacian(10, 10)] {
        let (b, mut x) = (noise(100, 1), vec![0.0; 100]);
        Solver::new(&matrix).unwrap().transposed().unwrap().solve(&b, &mut x).unwrap();
        assert_near(&x, &dense_solve(&matrix.transpose().unwrap(), &b), 1e-6);
    }
    let mut x = noise(100, 1);
    Solver::new(&ghost_points(10)).unwrap().remove_null_vectors(&mut x);
    assert_near(&x, &centred(&noise(100, 1)), 1e-14);
}

#[test]
fn one_solver_follows_a_matrix_from_kind_to_kind() {
    let expected = noise(SIZE, 1);
    let mut solver = Solver::with_options(&laplacian(SIDE, SIDE), using(Precond::Amg)).unwrap();
    let steps = [0.1, 100.0, 110.0, 0.0].map(|peclet| vortex(SIDE, peclet));
    for matrix in steps.into_iter().chain([shifted(&ghost_points(SIDE), 0.1)]) {
        solver.update(&matrix).unwrap();
        let (b, mut x) = (product(&matrix, &expected).repeat(5), vec![0.0; 5 * SIZE]);
        let reports = solver.solve_columns(&b, &mut x, |_| std::ops::ControlFlow::Continue(()));
        assert!(reports.unwrap().iter().all(|report| report.status.is_solved()));
        assert_near(&x, &expected.repeat(5), 1e-5);
    }
}

#[test]
fn a_hilbert_matrix_is_solved_within_the_default_limit_on_steps() {
    let matrix =
        csr(11, (0..121).map(|at| (at / 11, at % 11, 1.0 / (at / 11 + at % 11 + 1) as f64)));
    for b in [vec![1.0; 11], product(&matrix, &[1.0; 11]), noise(11, 1)] {
        let expected = eliminate_with_pivots::<Double>(&matrix, &b);
        assert_near(&solve(&matrix, &b, Precond::Amg), &expected, 1e-5);
    }
}
