//! Matrices of the kinds that break other solvers.

use poisson_solve::{Csr, Options, Precond, Solver, Status};

use crate::elimination::{Double, eliminate};
use crate::support::*;

const SIDE: usize = 36;
const SIZE: usize = SIDE * SIDE;

/// The matrix in the order of its grid and in no order, which take different paths.
fn both_orders(matrix: Csr) -> [Csr; 2] {
    [shuffled(&matrix), matrix]
}

fn is_on_edge(cell: usize) -> bool {
    [cell % SIDE, cell / SIDE].iter().any(|at| at % (SIDE - 1) == 0)
}

/// A harmonic function that the 5-point matrix holds exactly.
fn saddle() -> Vec<f64> {
    (0..SIZE)
        .map(|cell| 7.0 + ((cell % SIDE) as f64).powi(2) - ((cell / SIDE) as f64).powi(2))
        .collect()
}

#[track_caller]
fn assert_recovers(matrix: &Csr, expected: &[f64]) {
    for precond in FOR_MATRICES {
        assert_near(&solve(matrix, &product(matrix, expected), precond), expected, 1e-5);
    }
}

#[test]
fn a_zero_right_hand_side_or_an_exact_guess_takes_no_steps() {
    for matrix in both_orders(laplacian(SIDE, SIDE)) {
        for precond in FOR_MATRICES {
            let (mut solver, mut x) =
                (Solver::with_options(&matrix, using(precond)).unwrap(), noise(SIZE, 1));
            let report = solver.solve(&product(&matrix, &x), &mut x).unwrap();
            assert_eq!(
                (report.status, report.iterations, &x),
                (Status::Converged, 0, &noise(SIZE, 1))
            );
            let report = solver.solve(&[0.0; SIZE], &mut x).unwrap();
            assert_eq!(
                (report.status, report.iterations, x),
                (Status::Converged, 0, vec![0.0; SIZE])
            );
        }
    }
}

#[test]
fn a_wild_guess_does_no_harm() {
    for matrix in both_orders(laplacian(SIDE, SIDE)) {
        for size in [1e6, 1e11, 1e100, 1e300] {
            let mut x = scaled(&noise(SIZE, 2), size);
            Solver::new(&matrix)
                .unwrap()
                .solve(&product(&matrix, &noise(SIZE, 1)), &mut x)
                .unwrap()
                .solved()
                .unwrap();
            assert_near(&x, &noise(SIZE, 1), 1e-5);
        }
    }
}

#[test]
fn any_scale_of_the_matrix_or_the_right_hand_side_gives_the_same_answer() {
    for matrix in both_orders(laplacian(SIDE, SIDE)) {
        let b = product(&matrix, &noise(SIZE, 1));
        for of_matrix in [1e-150, 1.0, 1e150] {
            let matrix = mapped(&matrix, |_, _, value| of_matrix * value);
            for (of_b, precond) in [1e-150, 1e-20, 1e150]
                .into_iter()
                .flat_map(|of_b| FOR_MATRICES.map(|kind| (of_b, kind)))
            {
                let x = solve(&matrix, &scaled(&b, of_b), precond);
                assert_near(&scaled(&x, of_matrix / of_b), &noise(SIZE, 1), 1e-5);
            }
        }
    }
}

#[test]
fn a_negative_laplacian_is_solved_as_given() {
    for matrix in
        [laplacian(SIDE, SIDE), sealed_laplacian(SIDE, SIDE)].into_iter().flat_map(both_orders)
    {
        assert_recovers(&mapped(&matrix, |_, _, value| -value), &centred(&noise(SIZE, 1)));
    }
}

#[test]
fn identity_rows_with_their_columns_kept_are_fixed_values() {
    for scale in [1.0, -1.0, 1e-12, 1e6, -1e12] {
        let fix = |row, column, value: f64| {
            if is_on_edge(row) { f64::from(row == column) } else { scale * value }
        };
        assert_recovers(&mapped(&laplacian(SIDE, SIDE), fix), &saddle());
    }
}

#[test]
fn an_unknown_whose_neighbours_are_all_fixed_feels_them() {
    let matrix = csr(3, [(0, 0, 1.0), (1, 0, -1.0), (1, 1, 2.0), (1, 2, -1.0), (2, 2, 1.0)]);
    assert_eq!(solve(&matrix, &[1.0, 0.0, 3.0], Precond::Auto), [1.0, 2.0, 3.0]);
}

#[test]
fn a_huge_diagonal_fixes_a_value_and_leaves_the_interior_right() {
    for penalty in [1e8, 1e12, 1e15, 1e20, 1e30] {
        let fix =
            |row, column, value| if row == column && is_on_edge(row) { penalty } else { value };
        for matrix in both_orders(mapped(&laplacian(SIDE, SIDE), fix)) {
            assert_recovers(&matrix, &saddle());
        }
    }
}

#[test]
fn a_penalty_does_not_hide_a_net_source_in_another_block() {
    let sealed = sealed_laplacian(SIDE, SIDE);
    for penalty in [1e6, 1e10, 1e14, 1e30] {
        let pocket =
            sealed.entries().map(|(row, column, value)| (SIZE + row, SIZE + column, value));
        let matrix = csr(2 * SIZE, sealed.entries().chain(pocket).chain([(0, 0, penalty)]));
        let mut b = vec![0.0; 2 * SIZE];
        (b[0], b[SIZE]) = (penalty, 1.0);
        assert_refused(try_solve(&matrix, &b, using(Precond::Auto)), &["no solution exists"]);
    }
}

#[test]
fn a_barely_grounded_network_finds_its_level() {
    let (sealed, expected) = (shuffled(&sealed_laplacian(SIDE, SIDE)), saddle());
    for ground in [1e-4, 1e-6, 1e-8] {
        assert_recovers(&csr(SIZE, sealed.entries().chain([(0, 0, ground)])), &expected);
    }
}

#[test]
fn islands_at_a_contrast_of_1e13_are_solved_promptly() {
    let k = |cell: usize| {
        if noise(1, (cell % 60 / 2 + cell / 120 * 30) as u64)[0] > 0.4 { 1e13 } else { 1.0 }
    };
    let grid = sealed_laplacian(60, 60);
    let links = grid
        .entries()
        .filter(|(a, b, _)| a < b)
        .flat_map(|(a, b, _)| link(a, b, f64::min(k(a), k(b))));
    let walls = (0..60).flat_map(|y| [60 * y, 60 * y + 59]).map(|cell| (cell, cell, 2.0));
    let b: Vec<f64> = (0..3600).map(|cell| f64::from(cell % 60 == 0)).collect();
    let matrix = csr(3600, links.chain(walls));
    let (x, report) = try_solve(&matrix, &b, using(Precond::Auto)).unwrap();
    assert!(report.status.is_solved() && report.iterations < 500, "{report:?}");
    assert_near(&x, &eliminate::<Double>(&matrix, &b, &[]), 1e-6);
}

/// A sealed box of uneven conductances, a dipole in it, and the solution with zero mean.
fn dipole() -> (Csr, Vec<f64>, Vec<f64>) {
    let (box_, mut weights) = (sealed_laplacian(SIDE, SIDE), noise(2 * SIZE, 3).into_iter());
    let links = box_.entries().filter(|(a, b, _)| a < b);
    let matrix =
        csr(SIZE, links.flat_map(|(a, b, _)| link(a, b, (2.0 * weights.next().unwrap()).exp())));
    let mut b = vec![0.0; SIZE];
    (b[0], b[SIZE - 1]) = (1.0, -1.0);
    let x = eliminate::<Double>(&matrix, &b, &[(0..SIZE).collect()]);
    (matrix, b, x)
}

#[test]
fn a_rounded_singular_matrix_is_solved_as_the_singular_one() {
    let (exact, b, expected) = dipole();
    let formats: [fn(f64) -> String; 5] = [
        |value| f64::from(value as f32).to_string(),
        |value| format!("{value:.5e}"),
        |value| format!("{value:.7e}"),
        |value| format!("{value:.11e}"),
        |value| format!("{value:.6}"),
    ];
    for (format, sign) in formats.into_iter().flat_map(|format| [(format, 1.0), (format, -1.0)]) {
        let matrix = mapped(&exact, |_, _, value| sign * format(value).parse::<f64>().unwrap());
        assert_near(&solve(&matrix, &scaled(&b, sign), Precond::Auto), &expected, 1e-4);
        assert_near(&solve(&matrix, &product(&matrix, &expected), Precond::Auto), &expected, 1e-3);
        let net: Vec<f64> = b.iter().map(|b| b.abs()).collect();
        assert_refused(try_solve(&matrix, &net, Options::default()), &["no solution exists"]);
    }
}

#[test]
fn constant_coefficients_in_f32_are_singular_whichever_way_they_round() {
    let (sealed, expected) = (sealed_laplacian(SIDE, SIDE), centred(&saddle()));
    for k in [0.1, 0.3, 0.7, 1.1, 1.7, 1.0 / 3.0] {
        let matrix = mapped(&sealed, |_, _, value| f64::from(k as f32 * value as f32));
        let b = scaled(&product(&sealed, &expected), k);
        assert_near(&solve(&matrix, &b, Precond::Auto), &expected, 1e-5);
        assert_refused(
            try_solve(&matrix, &[1.0; SIZE], Options::default()),
            &["no solution exists"],
        );
    }
}

#[test]
fn a_shift_of_few_digits_is_meant() {
    let sealed = sealed_laplacian(SIDE, SIDE);
    let matrix = csr(SIZE, sealed.entries().chain((0..SIZE).map(|row| (row, row, 1e-5))));
    assert_near(&solve(&matrix, &[1.0; SIZE], Precond::Auto), &[1e5; SIZE], 1e-9);
}

#[test]
fn a_right_hand_side_in_f32_is_balanced_to_its_own_rounding() {
    let (matrix, expected) = (sealed_laplacian(SIDE, SIDE), centred(&noise(SIZE, 1)));
    let mut b: Vec<f64> =
        product(&matrix, &expected).iter().map(|&b| f64::from(b as f32)).collect();
    let mut options = Options::default();
    options.tolerance.rtol = 1e-12;
    assert_near(&try_solve(&matrix, &b, options).unwrap().0, &expected, 1e-4);
    b[7] = f64::from((b[7] + 0.01) as f32);
    assert_refused(try_solve(&matrix, &b, options), &["no solution exists"]);
}

#[test]
fn each_component_is_judged_by_itself() {
    let block = shuffled(&laplacian(SIDE, SIDE));
    let second = block.entries().map(|(row, column, value)| (SIZE + row, SIZE + column, value));
    let matrix = csr(2 * SIZE, block.entries().chain(second));
    for (small, precond) in
        [1e-6, 1e-14, 0.0].into_iter().flat_map(|small| FOR_MATRICES.map(|kind| (small, kind)))
    {
        let expected = [noise(SIZE, 1), vec![small; SIZE]].concat();
        let (mut x, mut solver) =
            (noise(2 * SIZE, 2), Solver::with_options(&matrix, using(precond)).unwrap());
        solver.solve(&product(&matrix, &expected), &mut x).unwrap().solved().unwrap();
        assert_near(&x[SIZE..], &expected[SIZE..], 1e-6);
    }
}

#[test]
fn a_net_source_is_refused_however_small_its_component() {
    let (firm, floating) = (laplacian(20, 20), sealed_laplacian(20, 20));
    let second = floating.entries().map(|(row, column, value)| (400 + row, 400 + column, value));
    let b = [noise(400, 1), vec![1e-11; 400]].concat();
    assert_refused(
        try_solve(&csr(800, firm.entries().chain(second)), &b, Options::default()),
        &["row 400"],
    );
}

#[test]
fn entries_that_cancel_along_an_antidiagonal_are_not_symmetric() {
    let entries =
        (0..7).map(|row| (row, row, 1.5)).chain([(0, 6, -1.0), (4, 2, -1.0), (5, 1, -1.0)]);
    let (matrix, b) = (csr(7, entries), noise(7, 1));
    // Each column's own row is a fixed value, so the system can be solved as it is.
    assert!(relative_residual(&matrix, &b, &solve(&matrix, &b, Precond::Auto)) < 1e-12);
    let chain = (1..7).flat_map(|row| link(row - 1, row, 1.0));
    let linked = csr(7, matrix.entries().chain(chain));
    assert!(relative_residual(&linked, &b, &solve(&linked, &b, Precond::Auto)) < 1e-8);
}

#[test]
fn each_unanchored_block_has_zero_mean_and_an_empty_row_is_zero() {
    let (floating, anchored) = (sealed_laplacian(20, 20), laplacian(20, 20));
    let blocks = [(0, &floating), (401, &anchored), (801, &floating)];
    let matrix = csr(
        1201,
        blocks.iter().flat_map(|&(at, block)| {
            block.entries().map(move |(i, j, value)| (at + i, at + j, value))
        }),
    );
    let expected =
        [centred(&noise(400, 1)), vec![0.0], noise(400, 2), centred(&noise(400, 3))].concat();
    assert_recovers(&matrix, &expected);
    assert_eq!(Solver::new(&matrix).unwrap().summary().unanchored_regions, 2);

    for (row, place) in [(900, "row 801"), (400, "row 400")] {
        let mut b = product(&matrix, &expected);
        b[row] += 0.25;
        assert_refused(
            try_solve(&matrix, &b, Options::default()),
            &[place, "2.500000e-1", "no solution exists"],
        );
        let (x, report) =
            try_solve(&matrix, &b, Options { balance: true, ..Options::default() }).unwrap();
        b[801..].iter_mut().for_each(|b| *b -= if row == 900 { 0.25 / 400.0 } else { 0.0 });
        b[400] = 0.0;
        assert!(report.status.is_solved() && relative_residual(&matrix, &b, &x) < 1e-8);
    }
}

#[test]
fn asymmetry_from_rounding_is_solved() {
    for matrix in both_orders(laplacian(SIDE, SIDE)) {
        let mut errors = noise(matrix.nnz(), 2).into_iter();
        assert_recovers(
            &mapped(&matrix, |_, _, value| value * (1.0 + 1e-13 * errors.next().unwrap())),
            &noise(SIZE, 1),
        );
    }
}

#[test]
fn stored_zeros_count_for_nothing_and_duplicates_add_up() {
    let clean = laplacian(SIDE, SIDE);
    let mut entries: Entries =
        clean.entries().flat_map(|(i, j, value)| [(i, j, value / 2.0); 2]).collect();
    entries.extend((0..SIZE).map(|row| (row, row * 7 % SIZE, 0.0)));
    fastrand::Rng::with_seed(1).shuffle(&mut entries);
    assert_near(
        &solve(&csr(SIZE, entries), &product(&clean, &saddle()), Precond::Auto),
        &saddle(),
        1e-5,
    );
}

#[test]
fn one_triangle_is_refused_with_the_likely_cause() {
    for matrix in both_orders(laplacian(SIDE, SIDE)).into_iter().chain([laplacian(2, 1)]) {
        for is_lower in [false, true] {
            let kept = matrix
                .entries()
                .filter(|&(row, column, _)| row == column || (column < row) == is_lower);
            assert_refused(
                Solver::new(&csr(matrix.nrows(), kept)),
                &["not symmetric", "one triangle"],
            );
        }
    }
}

#[test]
fn a_rectangular_matrix_is_refused() {
    let wide = Csr::new(3, vec![0, 1, 2], vec![0, 2], vec![1.0, 1.0]).unwrap();
    assert_refused(Solver::new(&wide), &["2 rows", "3 columns"]);
}

#[test]
fn an_indefinite_matrix_is_never_a_false_success() {
    for shift in [0.02, 0.5, 2.0, 3.9] {
        let shifted = mapped(&laplacian(SIDE, SIDE), |row, column, value| {
            value - shift * f64::from(row == column)
        });
        for (matrix, precond) in
            both_orders(shifted).iter().flat_map(|matrix| FOR_MATRICES.map(|kind| (matrix, kind)))
        {
            let b = noise(SIZE, 1);
            let (x, report) = try_solve(matrix, &b, using(precond)).unwrap();
            match report.status.is_solved() {
                true => assert!(relative_residual(matrix, &b, &x) < 1e-8, "{report:?}"),
                false => assert!(!matches!(precond, Precond::Auto | Precond::Direct), "{report:?}"),
            }
        }
    }
}

#[test]
fn a_null_vector_that_is_not_constant_is_never_a_false_success() {
    let weight = |row: usize| 1.0 + (row % 3) as f64;
    let matrix = mapped(&sealed_laplacian(12, 12), |row, column, value| {
        weight(row) * value * weight(column)
    });
    for precond in FOR_MATRICES {
        match try_solve(&matrix, &[1.0; 144], using(precond)) {
            Ok((_, report)) => {
                assert!(!report.status.is_solved() && precond != Precond::Auto, "{report:?}")
            }
            refusal => assert_refused(refusal, &["no solution exists"]),
        }
    }
    let b = product(&matrix, &noise(144, 1));
    assert!(relative_residual(&matrix, &b, &solve(&matrix, &b, Precond::Auto)) < 1e-8);
}

#[test]
fn matrices_with_nothing_to_coarsen_are_solved_without_filling_in() {
    let size = 20_000;
    let diagonal = || (0..size).map(|row| (row, row, 1.0 + (row % 100) as f64));
    let positive = (1..size).flat_map(|row| [(row, row - 1, 0.45), (row - 1, row, 0.45)]);
    let hub = (1..size).flat_map(|row| link(0, row, 1.0));
    for matrix in [
        csr(size, diagonal()),
        csr(size, diagonal().chain(positive)),
        csr(size, diagonal().chain(hub)),
    ] {
        let b = noise(size, 1);
        for precond in [Precond::Auto, Precond::Amg] {
            assert!(relative_residual(&matrix, &b, &solve(&matrix, &b, precond)) < 1e-8);
        }
        assert!(
            Solver::with_options(&matrix, using(Precond::Amg))
                .unwrap()
                .summary()
                .operator_complexity()
                < 3.0
        );
    }
}

#[test]
fn matrices_of_no_rows_and_of_one_are_solved() {
    for precond in FOR_MATRICES {
        assert_eq!(solve(&csr(0, []), &[], precond), [0.0; 0]);
        assert_eq!(solve(&csr(1, [(0, 0, -4.0)]), &[2.0], precond), [-0.5]);
    }
}

#[test]
fn vectors_that_are_not_finite_or_do_not_fit_are_refused() {
    let mut solver = Solver::new(&laplacian(2, 2)).unwrap();
    assert_refused(
        solver.solve(&[1.0, 1.0, f64::NAN, 1.0], &mut [0.0; 4]),
        &["right-hand side", "row 2"],
    );
    assert_refused(
        solver.solve(&[1.0; 4], &mut [0.0, f64::INFINITY, 0.0, 0.0]),
        &["guess", "row 1"],
    );
    assert_refused(solver.solve(&[1.0; 3], &mut [0.0; 4]), &["3 values", "4 rows"]);
    solver.tolerance_mut().rtol = f64::NAN;
    assert_refused(solver.solve(&[1.0; 4], &mut [0.0; 4]), &["rtol"]);
}

#[test]
fn the_reported_residual_is_the_true_one_however_the_run_ends() {
    let (matrix, b) = (laplacian(SIDE, SIDE), noise(SIZE, 1));
    for (atol, max_iterations, status) in [
        (0.0, None, Status::Converged),
        (0.1, None, Status::Converged),
        (0.0, Some(3), Status::MaxIterations),
    ] {
        let mut options = using(Precond::Jacobi);
        (options.tolerance.atol, options.tolerance.max_iterations) = (atol, max_iterations);
        let (x, report) = try_solve(&matrix, &b, options).unwrap();
        assert_eq!(report.status, status);
        assert_close(report.relative_residual, relative_residual(&matrix, &b, &x), 1e-4);
        assert!(
            atol == 0.0
                || (atol / 2.0..=atol).contains(&(report.relative_residual * dot(&b, &b).sqrt()))
        );
    }
}
