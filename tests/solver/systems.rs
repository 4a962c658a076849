//! Beyond scalar diffusion: elasticity, thin elements, scalings, plates and many right-hand sides.

use std::ops::ControlFlow;

use ndarray::Array2;
use poisson_solve::cg::Preconditioner;
use poisson_solve::{Csr, Error, NearNull, Options, Precond, Solver};

use crate::elimination::{Double, eliminate};
use crate::support::*;

/// Plane strain on jittered triangles, `ny` nodes to a column, with the first column held or not.
fn elastic_body(nx: usize, ny: usize, is_held: bool) -> (Csr, Array2<f64>) {
    let jitter = noise(2 * nx * ny, 4);
    let at = |node: usize, axis: usize| {
        [node / ny, node % ny][axis] as f64 + 0.2 * jitter[2 * node + axis]
    };
    let corners = (0..(nx - 1) * ny).filter(|node| node % ny + 1 < ny);
    let mut entries = Entries::new();
    for nodes in
        corners.flat_map(|node| [[node, node + ny, node + 1], [node + 1, node + ny, node + ny + 1]])
    {
        let side = |corner: usize, axis| {
            at(nodes[(corner + 1) % 3], axis) - at(nodes[(corner + 2) % 3], axis)
        };
        let slopes = [0, 1, 2].map(|corner| [side(corner, 1), -side(corner, 0)]);
        let area = (slopes[0][0] * slopes[1][1] - slopes[0][1] * slopes[1][0]).abs();
        for (i, j, a, b) in (0..36).map(|at| (at / 12, at / 4 % 3, at / 2 % 2, at % 2)) {
            let shear =
                f64::from(a == b) * dot(&slopes[i], &slopes[j]) + slopes[i][b] * slopes[j][a];
            entries.push((
                2 * nodes[i] + a,
                2 * nodes[j] + b,
                (1.5 * slopes[i][a] * slopes[j][b] + shear) / area,
            ));
        }
    }
    let held = if is_held { ny } else { 0 };
    let free = entries.into_iter().filter(|entry| entry.0.min(entry.1) >= 2 * held);
    let matrix = csr(
        2 * (nx * ny - held),
        free.map(|(row, column, value)| (row - 2 * held, column - 2 * held, value)),
    );
    (matrix, Array2::from_shape_fn((nx * ny - held, 2), |(node, axis)| at(node + held, axis)))
}

/// Bilinear elements that are `aspect` times as long as wide.
fn thin_elements(side: usize, aspect: f64) -> Csr {
    let (stiffness, mass) = ([2.0, -1.0], [4.0 / 6.0, 1.0 / 6.0]);
    let near = |at: usize| at.saturating_sub(1)..(at + 2).min(side);
    let row = |node: usize| {
        near(node / side).flat_map(move |y| near(node % side).map(move |x| (x, y))).map(
            move |(x, y)| {
                let [dx, dy] = [x.abs_diff(node % side), y.abs_diff(node / side)];
                (
                    node,
                    y * side + x,
                    aspect * stiffness[dx] * mass[dy] + mass[dx] * stiffness[dy] / aspect,
                )
            },
        )
    };
    csr(side * side, (0..side * side).flat_map(row))
}

fn scaled_by(matrix: &Csr, scales: &[f64]) -> Csr {
    mapped(matrix, |row, column, value| value * (scales[row] * scales[column]))
}

/// The steps that `solver` takes to find a known solution.
#[track_caller]
fn steps_to_recover(matrix: &Csr, solver: Result<Solver, Error>) -> usize {
    let (expected, mut x) = (noise(matrix.nrows(), 1), vec![0.0; matrix.nrows()]);
    let report =
        solver.unwrap().solve(&product(matrix, &expected), &mut x).unwrap().solved().unwrap();
    assert_near(&x, &expected, 1e-5);
    report.iterations
}

#[track_caller]
fn multigrid_steps(matrix: &Csr) -> usize {
    steps_to_recover(matrix, Solver::with_options(matrix, using(Precond::Amg)))
}

#[test]
fn elasticity_takes_few_steps_with_or_without_its_points() {
    let (matrix, points) = elastic_body(120, 30, true);
    let scalar = Options { block_size: Some(1), ..using(Precond::Amg) };
    let steps = [
        steps_to_recover(&matrix, Solver::with_options(&matrix, scalar)),
        multigrid_steps(&matrix),
    ];
    assert!(steps[1] <= 35 && 2 * steps[1] < steps[0], "{steps:?}");
    let near_null = NearNull::from_points(points.view()).unwrap();
    assert!(
        steps_to_recover(&matrix, Solver::with_near_null(&matrix, using(Precond::Amg), near_null))
            <= 28
    );
}

#[test]
fn a_free_body_gets_the_solution_of_least_norm_or_none() {
    let (matrix, points) = elastic_body(24, 9, false);
    let of_rows = |value: &dyn Fn(usize, usize) -> f64| {
        (0..matrix.nrows()).map(|row| value(row / 2, row % 2)).collect::<Vec<_>>()
    };
    let turn = of_rows(&|node, axis| [-points[(node, 1)], points[(node, 0)]][axis]);
    let motions =
        [of_rows(&|_, axis| f64::from(axis == 0)), of_rows(&|_, axis| f64::from(axis == 1)), turn];
    let b = product(&matrix, &noise(matrix.nrows(), 2));
    for (precond, has_points) in [Precond::Auto, Precond::Amg, Precond::Direct]
        .into_iter()
        .flat_map(|kind| [(kind, true), (kind, false)])
    {
        let mut solver = match has_points {
            true => Solver::with_near_null(
                &matrix,
                using(precond),
                NearNull::from_points(points.view()).unwrap(),
            ),
            false => Solver::with_options(&matrix, using(precond)),
        }
        .unwrap();
        let mut x = vec![0.0; b.len()];
        solver.solve(&b, &mut x).unwrap().solved().unwrap();
        assert!(relative_residual(&matrix, &b, &x) < 1.1e-8);
        for motion in &motions {
            assert!(
                dot(motion, &x).abs() < 1e-7 * (dot(motion, motion) * dot(&x, &x)).sqrt(),
                "{precond}, {has_points}"
            );
        }
        // Two opposite forces that are not in line.
        let mut couple = vec![0.0; b.len()];
        (couple[0], couple[16]) = (1.0, -1.0);
        assert!(
            matches!(solver.solve(&couple, &mut x), Err(Error::NoSolution(_))),
            "{precond}, {has_points}"
        );
    }
}

#[test]
fn a_normalised_laplacian_gets_the_solution_of_least_norm_or_none() {
    let (lattice, mut weights) = (sealed_laplacian(30, 40), noise(2400, 3).into_iter());
    // Two components, since the links across the middle are left out.
    let links = lattice.entries().filter(|&(a, b, _)| a < b && (a < 600) == (b < 600));
    let graph = csr(1200, links.flat_map(|(a, b, _)| link(a, b, weights.next().unwrap().exp())));
    let roots: Vec<f64> = (0..1200).map(|row| graph.get(row, row).sqrt()).collect();
    let matrix = scaled_by(&graph, &roots.iter().map(|root| 1.0 / root).collect::<Vec<_>>());
    let mut expected = noise(1200, 1);
    for (x, roots) in expected.chunks_mut(600).zip(roots.chunks(600)) {
        let part = dot(x, roots) / dot(roots, roots);
        x.iter_mut().zip(roots).for_each(|(x, root)| *x -= part * root);
    }
    let b = product(&matrix, &expected);
    let unbalanced: Vec<f64> =
        (0..1200).map(|row| b[row] + 1e-3 * roots[row] * f64::from(row >= 600)).collect();
    for precond in [Precond::Auto, Precond::Amg, Precond::Direct, Precond::Jacobi] {
        assert_near(&solve(&matrix, &b, precond), &expected, 1e-5);
        assert_refused(
            try_solve(&matrix, &unbalanced, using(precond)),
            &["no solution exists", "row 600"],
        );
        let (x, _) =
            try_solve(&matrix, &unbalanced, Options { balance: true, ..using(precond) }).unwrap();
        assert_near(&x, &expected, 1e-5);
    }
}

#[test]
fn thin_elements_take_about_as_many_steps_as_square_ones() {
    let steps = [1.0, 2.0, 3.0, 10.0, 30.0, 1000.0]
        .map(|aspect| multigrid_steps(&thin_elements(100, aspect)));
    assert!(steps.iter().all(|&taken| 2 * taken <= 3 * steps[0]), "{steps:?}");
}

#[test]
fn a_scaling_from_both_sides_changes_the_steps_little() {
    let lattice = sealed_laplacian(110, 110);
    let k = |node: usize| {
        if ((node % 110) as f64 / 4.0).sin() * ((node / 110) as f64 / 5.0).sin() > 0.3 {
            1e4
        } else {
            1.0
        }
    };
    let links = lattice
        .entries()
        .filter(|(a, b, _)| a < b)
        .flat_map(|(a, b, _)| link(a, b, f64::min(k(a), k(b))));
    let jumps = csr(12_100, links.chain((0..110).map(|node| (node, node, 1.0))));
    // Round islands a few cells wide, the smooth vector is found less well.
    for (matrix, growth) in
        [(thin_elements(100, 1.0), 1.5), (elastic_body(80, 20, true).0, 1.5), (jumps, 2.5)]
    {
        let unit: Vec<f64> =
            (0..matrix.nrows()).map(|row| 1.0 / matrix.get(row, row).sqrt()).collect();
        let random: Vec<f64> =
            noise(matrix.nrows(), 5).iter().map(|power| 3f64.powf(*power)).collect();
        let plain = multigrid_steps(&matrix);
        for scales in [unit, random] {
            let steps = multigrid_steps(&scaled_by(&matrix, &scales));
            assert!(
                steps as f64 <= growth * plain as f64,
                "{steps} against {plain} on {} rows",
                matrix.nrows()
            );
        }
    }
}

#[test]
fn auto_ends_with_the_factor_on_a_plate() {
    let laplacian = nalgebra_sparse::CsrMatrix::from(&laplacian(60, 60));
    let (matrix, b) = (Csr::try_from(&(&laplacian * &laplacian)).unwrap(), noise(3600, 1));
    let (mut solver, mut x) = (Solver::new(&matrix).unwrap(), vec![0.0; 3600]);
    assert!(solver.solve(&b, &mut x).unwrap().solved().unwrap().iterations < 60);
    assert_eq!(solver.summary().precond, Precond::Direct);
    assert_near(&x, &eliminate::<Double>(&matrix, &b, &[]), 1e-7);
}

#[test]
fn a_solver_that_is_used_often_earns_the_factor() {
    let matrix = shuffled(&thin_elements(120, 1.0));
    let (mut solver, mut x) = (Solver::new(&matrix).unwrap(), vec![0.0; 14_400]);
    let kinds = (0..20).map(|seed| {
        let b = noise(14_400, seed);
        solver.solve(&b, &mut x).unwrap().solved().unwrap();
        assert!(relative_residual(&matrix, &b, &x) < 1e-8);
        solver.summary().precond
    });
    let kinds: Vec<_> = kinds.collect();
    assert_eq!([kinds[0], kinds[19]], [Precond::Amg, Precond::Direct]);
}

#[test]
fn columns_that_go_together_are_each_right() {
    let fix = |row: usize, column, value: f64| {
        if row % 97 == 3 { f64::from(row == column) } else { -value }
    };
    let matrix = mapped(&thin_elements(40, 2.0), fix);
    let mut expected: Vec<f64> = (0..13)
        .flat_map(|column| scaled(&noise(1600, column), 1e3f64.powi(column as i32 - 6)))
        .collect();
    expected[3200..4800].fill(0.0);
    let mut b: Vec<f64> = expected.chunks(1600).flat_map(|x| product(&matrix, x)).collect();
    for precond in [Precond::Auto, Precond::Amg] {
        let (mut solver, mut x) =
            (Solver::with_options(&matrix, using(precond)).unwrap(), vec![0.0; b.len()]);
        let reports = solver.solve_columns(&b, &mut x, |_| ControlFlow::Continue(())).unwrap();
        assert!(
            reports.len() == 13
                && reports.iter().all(|report| report.status.is_solved() && report.iterations < 20)
        );
        x.chunks(1600)
            .zip(expected.chunks(1600))
            .for_each(|(x, expected)| assert_near(x, expected, 1e-6));
    }
    b[9000] = f64::NAN;
    let mut solver = Solver::with_options(&matrix, using(Precond::Amg)).unwrap();
    let refusal = solver.solve_columns(&b, &mut vec![0.0; b.len()], |_| ControlFlow::Continue(()));
    assert_refused(refusal, &["column 5", "row 1000"]);
}

#[test]
fn a_solver_is_a_strong_preconditioner_however_small_its_matrix() {
    for side in [12, 30] {
        let (matrix, expected) = (shuffled(&laplacian(side, side)), vec![1.0; side * side]);
        let mut z = vec![0.0; expected.len()];
        Solver::new(&matrix).unwrap().apply(&product(&matrix, &expected), &mut z);
        assert_near(&z, &expected, 0.6);
    }
}

#[test]
fn a_callers_blind_preconditioner_costs_only_time() {
    let lattice = sealed_laplacian(30, 30);
    let weight = |a: usize, b: usize| if (a % 30 < 15) == (b % 30 < 15) { 1.0 } else { 1e-10 };
    let links =
        lattice.entries().filter(|(a, b, _)| a < b).flat_map(|(a, b, _)| link(a, b, weight(a, b)));
    let matrix = csr(900, links.chain([(0, 0, 1.0)]));
    let (mut b, mut x) = (vec![0.0; 900], vec![0.0; 900]);
    (b[0], b[14]) = (1.0, 0.5);
    let mut jacobi =
        |r: &[f64], z: &mut [f64]| (0..900).for_each(|row| z[row] = r[row] / matrix.get(row, row));
    let mut solver = Solver::with_options(&matrix, using(Precond::None)).unwrap();
    solver
        .solve_preconditioned(&mut jacobi, &b, &mut x, |_| ControlFlow::Continue(()))
        .unwrap()
        .solved()
        .unwrap();
    assert_near(&x, &eliminate::<Double>(&matrix, &b, &[]), 1e-6);
}

#[test]
fn a_structure_that_does_not_fit_is_refused() {
    let (matrix, points) = elastic_body(6, 5, true);
    let with = |near_null| Solver::with_near_null(&matrix, Options::default(), near_null);
    assert_refused(
        Solver::with_options(&matrix, Options { block_size: Some(3), ..Options::default() }),
        &["block size", "50 rows"],
    );
    assert_refused(
        with(NearNull::from_points(points.slice(ndarray::s![1.., ..])).unwrap()),
        &["24 points", "50 rows"],
    );
    assert_refused(with(NearNull::from_vectors(points.view()).unwrap()), &["25 values", "50 rows"]);
    assert_refused(NearNull::from_points(points.t()), &["25 coordinates"]);
    assert_refused(NearNull::from_points((&points / 0.0).view()), &["finite"]);
}
