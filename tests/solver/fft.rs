//! The exact preconditioner for constant coefficients on a box.

use poisson_solve::{Boundary, Grid, Point, Precond, Problem, Solver, Wall};

use crate::network::{Side, Sketch};
use crate::support::*;

const PAIRS: [[Side; 2]; 5] = [
    [Side::Value(1.0), Side::Value(-0.5)],
    [Side::Value(0.3), Side::Inflow(0.2)],
    [Side::Inflow(-0.4), Side::Value(0.0)],
    [Side::Inflow(0.1), Side::Inflow(0.7)],
    [Side::Periodic; 2],
];

fn check_every_mix_of_walls(cells: &[usize]) -> Vec<Result<(), String>> {
    let check = |mix: usize, shift: f64| {
        let mut sketch = Sketch::new(cells);
        for axis in 0..cells.len() {
            sketch.sides[2 * axis..][..2]
                .copy_from_slice(&PAIRS[mix / 5usize.pow(axis as u32) % 5]);
            sketch.widths[axis] *= [1.0, 1.7, 0.6][axis];
            sketch.k[axis].fill([2.0, 0.5, 3.0][axis]);
        }
        sketch.shift.fill(shift);
        sketch.source = noise(sketch.len(), mix as u64);
        let solved = sketch.problem(using(Precond::Fft)).solve().map_err(|error| error.to_string());
        let outcome = solved.and_then(|solution| match solution.report().iterations {
            0 | 1 => sketch.answer().check(&solution),
            steps => Err(format!("{steps} steps")),
        });
        outcome.map_err(|fault| format!("{cells:?}, {:?}, shift {shift}: {fault}", sketch.sides))
    };
    (0..5usize.pow(cells.len() as u32)).flat_map(|mix| [check(mix, 0.0), check(mix, 2.5)]).collect()
}

#[test]
fn every_mix_of_walls_is_solved_in_one_step_in_2d() {
    let sizes =
        [[1, 1], [1, 7], [6, 1], [2, 2], [3, 2], [2, 5], [8, 8], [9, 15], [13, 17], [37, 10]];
    assert_all(sizes.iter().flat_map(|cells| check_every_mix_of_walls(cells)));
}

#[test]
fn every_mix_of_walls_is_solved_in_one_step_in_3d() {
    let sizes = [[1, 2, 3], [3, 1, 2], [4, 3, 1], [4, 4, 4], [7, 5, 3], [2, 9, 6]];
    assert_all(sizes.iter().flat_map(|cells| check_every_mix_of_walls(cells)));
}

#[test]
fn large_prime_sizes_are_solved_in_one_step() {
    for grid in [Grid::new([251, 127]), Grid::new([31, 29, 37])] {
        let assembly = Problem::new(grid).source(|p: Point| p.x - p.y * p.y).assemble().unwrap();
        let (matrix, b) = (assembly.matrix().unwrap(), assembly.rhs());
        let (x, report) = try_solve(&matrix, b, using(Precond::Fft)).unwrap();
        assert_eq!(report.iterations, 1);
        assert!(relative_residual(&matrix, b, &x) < 1e-9);
    }
}

#[test]
fn other_problems_are_refused_with_the_reason() {
    let plain = Problem::new(Grid::square(12)).source(1.0).options(using(Precond::Fft));
    for problem in [
        plain.clone().conductivity(|p: Point| 1.0 + p.x),
        plain.clone().conductivity(|p: Point| p.x + p.y > 0.3),
        plain.clone().shift(|p: Point| p.x * p.y),
        plain.clone().fix(|p: Point| p.x + p.y < 0.3, 1.0),
        plain.walls([Wall::XMin], Boundary::robin(|p: Point| p.y, 0.0)),
    ] {
        assert_refused(problem.solve(), &["fft"]);
    }
    assert_refused(
        Solver::with_options(&shuffled(&laplacian(9, 9)), using(Precond::Fft)),
        &["fft"],
    );
}
