//! Seeded random problems and matrices, against direct solves.

use fastrand::Rng;
use poisson_solve::cg::Preconditioner;
use poisson_solve::{Csr, Options, Precond, Solver, Storage};

use crate::network::{Region, SEALED, Side, Sketch};
use crate::support::*;

fn random_side(rng: &mut Rng) -> Side {
    match rng.u8(..5) {
        0 | 1 => Side::Value(4.0 * rng.f64() - 2.0),
        2 => Side::Inflow(rng.f64() - 0.5),
        3 => Side::Robin { transfer: 10f64.powi(rng.i32(-1..3)), ambient: rng.f64() },
        _ => SEALED,
    }
}

fn random_sketch(seed: u64) -> Sketch {
    let rng = &mut Rng::with_seed(seed);
    let (axes, longest) = [(2, 4), (2, 12), (2, 26), (3, 3), (3, 8)][rng.usize(..5)];
    let cells: Vec<usize> = (0..axes).map(|_| rng.usize(1..=longest)).collect();
    let mut sketch = Sketch::new(&cells);
    let len = sketch.len();
    if rng.u8(..3) == 0 {
        sketch.widths.iter_mut().for_each(|width| *width *= 10f64.powf(rng.f64() - 0.5));
    }
    let (decades, solid) =
        ([0.0, 0.0, 1.0, 3.0, 6.0][rng.usize(..5)], [0.0, 0.0, 0.1, 0.4][rng.usize(..4)]);
    let field = |rng: &mut Rng| -> Vec<f64> {
        (0..len)
            .map(|_| if rng.f64() < solid { 0.0 } else { 10f64.powf(decades * rng.f64()) })
            .collect()
    };
    sketch.k = if rng.u8(..4) == 0 {
        (0..axes).map(|_| field(rng)).collect()
    } else {
        vec![field(rng); axes]
    };
    if rng.u8(..4) == 0 {
        sketch.shift = (0..len).map(|_| if rng.bool() { 10.0 * rng.f64() } else { 0.0 }).collect();
    }
    sketch.source = noise(len, seed);
    for ends in sketch.sides.chunks_mut(2) {
        let is_periodic = rng.u8(..5) < 2;
        ends.fill_with(|| if is_periodic { Side::Periodic } else { random_side(rng) });
    }
    for _ in 0..rng.usize(..5).saturating_sub(2) {
        let first = rng.usize(..len);
        let cells: Vec<_> = (0..len).map(|cell| cell == first || rng.f64() < 0.05).collect();
        // Only a pin may cover every cell.
        let (value, is_pin) = (rng.f64(), rng.bool() || !cells.contains(&false));
        sketch.regions.push(Region { cells, value, is_pin });
    }
    sketch
}

/// A network with weights over several decades, or a sum of squares with entries of both signs.
fn random_matrix(seed: u64) -> Csr {
    let rng = &mut Rng::with_seed(seed);
    let (size, is_network, decades) = (rng.usize(1..120), rng.bool(), rng.f64() * 3.0);
    let mut entries: Entries = (0..size).map(|row| (row, row, 0.01 + rng.f64())).collect();
    for _ in 0..rng.usize(..4 * size) {
        let (a, b, weight) =
            (rng.usize(..size), rng.usize(..size), 10f64.powf(decades * rng.f64()));
        let slope = if is_network { -1.0 } else { 4.0 * rng.f64() - 2.0 };
        let cross = weight * slope;
        entries.extend([(a, a, weight), (b, b, cross * slope), (a, b, cross), (b, a, cross)]);
    }
    csr(size, entries)
}

#[test]
fn random_grid_problems_match_a_direct_solve_under_each_preconditioner_and_storage() {
    assert_all((0..600).chain([1748, 1808, 2336, 2482, 3537, 4498, 5561]).flat_map(|seed| {
        let sketch = random_sketch(seed);
        let answer = sketch.answer();
        FOR_GRIDS.map(|precond| {
            let storage = [Storage::Auto, Storage::Csr, Storage::MatrixFree]
                [(seed as usize + precond as usize) % 3];
            let mut options = Options { storage, ..using(precond) };
            if precond == Precond::None {
                options.tolerance.max_iterations = Some(100_000);
            }
            let solution = sketch.problem(options).solve().map_err(|error| error.to_string());
            solution.and_then(|solution| answer.check(&solution)).map_err(|fault| {
                format!("seed {seed}, {:?}, {precond}, {storage}: {fault}", sketch.cells)
            })
        })
    }));
}

#[test]
fn the_exported_system_of_a_random_grid_problem_has_the_same_solution() {
    assert_all((600..900).map(|seed| {
        let sketch = random_sketch(seed);
        let solver = sketch.problem(Options::default()).assemble().unwrap().set_up().unwrap();
        let x = try_solve(&solver.matrix().unwrap(), &solver.balanced_rhs(), Options::default());
        let expected: Vec<f64> =
            sketch.answer().u.iter().map(|&u| if u.is_nan() { 0.0 } else { u }).collect();
        match x.map(|(x, report)| (distance(&x, &expected), report)) {
            Ok((..1e-5, report)) if report.status.is_solved() => Ok(()),
            fault => Err(format!("seed {seed}: {fault:?}")),
        }
    }));
}

#[test]
fn the_divergence_of_the_face_fluxes_is_the_source() {
    for seed in 0..200 {
        let mut sketch = random_sketch(seed);
        sketch.shift.iter_mut().for_each(|shift| *shift += 0.5);
        let mut options = Options::default();
        options.tolerance.rtol = 1e-12;
        let solution = sketch.problem(options).solve().unwrap();
        let mut outflow = solution.values().to_owned() * sketch.array(&sketch.shift);
        let mut size: f64 = 1.0;
        for (&axis, width) in solution.grid().axes().iter().zip(&sketch.widths) {
            let flux = solution.flux(axis).unwrap() / *width;
            let across = ndarray::Axis(flux.ndim() - 1 - axis as usize);
            outflow +=
                &(&flux.slice_axis(across, (1..).into()) - &flux.slice_axis(across, (..-1).into()));
            size = flux.fold(size, |size, flux| flux.abs().max(size));
        }
        for (cell, outflow) in outflow.iter().enumerate().filter(|&(cell, _)| sketch.is_free(cell))
        {
            assert!(
                (outflow - sketch.source[cell]).abs() < 1e-6 * size,
                "seed {seed}, cell {cell}"
            );
        }
        assert!(solution.flows().imbalance().abs() < 1e-6 * size, "seed {seed}");
    }
}

#[test]
fn random_matrices_match_a_dense_solve_under_each_preconditioner_and_storage() {
    for seed in 0..150 {
        let matrix = random_matrix(seed);
        let b = noise(matrix.nrows(), seed);
        let expected = dense_solve(&matrix, &b);
        for (precond, storage) in
            FOR_MATRICES.into_iter().flat_map(|kind| [(kind, Storage::Auto), (kind, Storage::Csr)])
        {
            let (x, report) =
                try_solve(&matrix, &b, Options { storage, ..using(precond) }).unwrap();
            assert!(report.status.is_solved(), "seed {seed}, {precond}: {report:?}");
            assert!(relative_residual(&matrix, &b, &x) < 1.01e-8, "seed {seed}, {precond}");
            assert_near(&x, &expected, 1e-5);
        }
    }
}

#[test]
fn random_rows_replaced_by_fixed_values_match_a_dense_solve() {
    for seed in 0..200 {
        let (matrix, mut rng) = (random_matrix(seed), Rng::with_seed(!seed));
        let is_fixed: Vec<bool> = (0..matrix.nrows()).map(|_| rng.f64() < 0.3).collect();
        let sign = if rng.bool() { 1.0 } else { -1.0 };
        let matrix =
            mapped(
                &matrix,
                |row, column, value| {
                    if is_fixed[row] { f64::from(row == column) } else { sign * value }
                },
            );
        let b = noise(matrix.nrows(), seed);
        match try_solve(&matrix, &b, Options::default()) {
            Ok((x, report)) => assert!(
                report.status.is_solved() && distance(&x, &dense_solve(&matrix, &b)) < 1e-5,
                "seed {seed}"
            ),
            // What is left of a small matrix can be a triangle, which is taken for a mistake.
            refusal => assert_refused(refusal, &["one triangle"]),
        }
    }
}

fn check_symmetric_and_positive(matrix: &Csr, precond: Precond) -> Result<(), String> {
    // A grid too small or too broken up to be recognised has no geometric multigrid.
    let Ok(mut solver) = Solver::with_options(matrix, using(precond)) else {
        return if precond == Precond::Mg { Ok(()) } else { Err("refused".into()) };
    };
    let [a, b] = [1, 2].map(|seed| solver.balanced(&noise(matrix.nrows(), seed)).to_vec());
    let [of_a, of_b] = [&a, &b].map(|r| {
        let mut z = vec![f64::NAN; r.len()];
        solver.apply(r, &mut z);
        z
    });
    let (energies, gap) = ([dot(&a, &of_a), dot(&b, &of_b)], dot(&a, &of_b) - dot(&b, &of_a));
    let is_positive = energies.iter().all(|&energy| energy > 0.0) || dot(&a, &a) == 0.0;
    match is_positive && gap.abs() <= 1e-3 * (energies[0] * energies[1]).sqrt() {
        true => Ok(()),
        false => Err(format!("energies {energies:?}, asymmetry {gap:e}")),
    }
}

#[test]
fn each_preconditioner_is_symmetric_and_positive() {
    assert_all((0..300).flat_map(|seed| {
        let grid =
            random_sketch(seed).problem(Options::default()).assemble().unwrap().matrix().unwrap();
        let general = random_matrix(seed);
        [
            (&grid, Precond::Jacobi),
            (&grid, Precond::Mg),
            (&grid, Precond::Amg),
            (&general, Precond::Amg),
        ]
        .map(|(matrix, precond)| {
            check_symmetric_and_positive(matrix, precond)
                .map_err(|fault| format!("seed {seed}, {precond}: {fault}"))
        })
    }));
}
