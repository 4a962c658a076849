//! Grid problems of the kinds that break other solvers.

use ndarray::Array2;
use poisson_solve::poisson::Case;
use poisson_solve::{Axis, Boundary, Error, Grid, Options, Point, Precond, Problem, Status, Wall};

use crate::network::{SEALED, Sketch};
use crate::support::*;

fn square() -> Problem<'static> {
    Problem::new(Grid::square(40))
}

#[test]
fn a_problem_that_nothing_drives_is_zero_at_once() {
    let solution = square().solve().unwrap();
    assert_eq!((solution.report().iterations, solution.report().relative_residual), (0, 0.0));
    assert_eq!(values(&solution), [0.0; 1600]);
}

#[test]
fn any_units_give_the_same_field() {
    let pose = |k: f64, f: f64, side: f64| {
        let grid = Grid::new([30, 20]).over([0.0..side, 0.0..side]);
        Problem::new(grid).conductivity(move |p: Point| k * (1.0 + p.x / side)).source(f)
    };
    let expected = values(&pose(1.0, 1.0, 1.0).solve().unwrap());
    let units = [
        (1e-150, 1.0, 1.0),
        (1e150, 1.0, 1.0),
        (1.0, 1e-150, 1.0),
        (1.0, 1e150, 1.0),
        (1e150, 1e150, 1.0),
        (1e-150, 1e-150, 1.0),
        (1.0, 1e-20, 1.0),
        (8.85e-12, 1.6e5, 1e-9),
    ];
    for (k, f, side) in units {
        for precond in FOR_GRIDS {
            let found = values(&pose(k, f, side).options(using(precond)).solve().unwrap());
            assert_near(&scaled(&found, k / f / side / side), &expected, 1e-6);
        }
    }
}

#[test]
fn sealed_pockets_and_isolated_cells_each_have_zero_mean() {
    let mut sketch = Sketch::new(&[23, 19]);
    let is_wall =
        |cell: usize| cell % 23 == 7 || cell % 23 == 9 || cell / 23 == 5 || cell / 23 == 7;
    sketch.k = vec![(0..sketch.len()).map(|cell| f64::from(!is_wall(cell))).collect(); 2];
    sketch.sides.fill(SEALED);
    sketch.source = noise(sketch.len(), 1);
    assert_all(
        FOR_GRIDS
            .map(|precond| sketch.answer().check(&sketch.problem(using(precond)).solve().unwrap())),
    );
}

#[test]
fn a_net_source_in_a_sealed_region_is_refused_with_its_place_and_amount() {
    let walled = square()
        .conductivity(|p: Point| !(0.475..0.5).contains(&p.x))
        .all_walls(Boundary::sealed());
    let problem = walled.walls([Wall::XMin], Boundary::value(0.0)).source(1.0);
    assert!(matches!(problem.solve(), Err(Error::NoSolution(_))));
    assert_refused(
        problem.solve(),
        &["800 cells", "cell [0, 20]", "5.000000e-1", "no solution exists"],
    );
    let balanced =
        problem.options(Options { balance: true, ..Options::default() }).solve().unwrap();
    assert!(balanced.probe(&[0.8, 0.5]).unwrap().abs() < 1e-9);
}

#[test]
fn a_source_that_misses_balance_by_under_a_hundredth_is_sampling_error() {
    let sealed = |net: f64| {
        square().all_walls(Boundary::sealed()).source(move |p: Point| (p.x - 0.5).signum() + net)
    };
    let mut solver = sealed(0.009).assemble().unwrap().set_up().unwrap();
    solver.solve().unwrap().solved().unwrap();
    assert_close(solver.summary().removed_source, 0.009, 1e-9);
    assert_near(&values(solver.solution()), &values(&sealed(0.0).solve().unwrap()), 1e-6);
    assert_refused(sealed(0.011).solve(), &["no solution exists"]);
}

#[test]
fn a_net_source_that_sampling_cannot_explain_is_refused() {
    let sealed = square().all_walls(Boundary::sealed());
    let channel = sealed.clone().walls([Wall::XMin], Boundary::inflow(1.0));
    assert_refused(channel.walls([Wall::XMax], Boundary::inflow(-0.985)).solve(), &["1.500000e-2"]);
    let mut wells = Array2::zeros((40, 40));
    (wells[(9, 9)], wells[(30, 25)]) = (1.0, -0.985);
    assert_refused(sealed.clone().source(&wells).solve(), &["no solution exists"]);
    let smooth = |net: f64| sealed.clone().source(move |p: Point| p.x * p.x - 1.0 / 3.0 + net);
    assert_close(smooth(0.0).solve().unwrap().flows().source, -1.0 / 12.0 / 1600.0, 1e-6);
    assert_refused(smooth(2e-3).solve(), &["no solution exists"]);
}

#[test]
fn a_source_that_is_all_net_leaves_zero_when_it_is_balanced() {
    let problem =
        Problem::new(Grid::new([65, 8])).conductivity(|p: Point| 1.0 + 1e5 * f64::from(p.x > 0.5));
    let problem = problem.all_walls(Boundary::sealed()).source(1.0);
    let solution =
        problem.options(Options { balance: true, ..Options::default() }).solve().unwrap();
    assert_eq!(values(&solution), [0.0; 520]);
}

#[test]
fn a_sealed_pocket_under_a_tiny_shift_finds_its_level() {
    let radius = |p: Point| (p.x - 0.5).hypot(p.y - 0.5);
    for (shift, precond) in
        [1e-4, 1e-10, 1e-15].into_iter().flat_map(|shift| FOR_GRIDS.map(|kind| (shift, kind)))
    {
        let problem =
            Problem::new(Grid::square(50)).conductivity(|p| (radius(p) - 0.25).abs() > 0.05);
        let problem =
            problem.shift(shift).source(|p| if radius(p) < 0.25 { 5.0 * shift } else { 1.0 });
        assert_close(
            problem.options(using(precond)).solve().unwrap().probe(&[0.5, 0.5]).unwrap(),
            5.0,
            1e-9,
        );
    }
}

#[test]
fn sealed_pores_take_no_more_steps_under_a_tinier_shift() {
    let pores = |p: Point| {
        (61.0 * p.x + 9.0 * (23.0 * p.y).sin()).sin()
            + (53.0 * p.y + 7.0 * (31.0 * p.x).cos()).sin()
            > -0.3
    };
    let problem = Problem::new(Grid::square(160))
        .conductivity(pores)
        .source(1.0)
        .all_walls(Boundary::sealed());
    let [mild, tiny] = [1e-3, 1e-12].map(|shift| {
        let solution =
            problem.clone().shift(shift).walls([Wall::XMin], Boundary::value(1.0)).solve().unwrap();
        assert_close(solution.statistics().max, 1.0 / shift, 1e-9);
        solution.report().iterations
    });
    assert!(tiny <= 2 * mild, "{tiny} steps against {mild}");
}

#[test]
fn an_isolated_cell_with_a_source_is_refused_however_large_the_rest() {
    let k = Array2::from_shape_fn((9, 9), |(y, x)| f64::from(x.abs_diff(4) + y.abs_diff(4) != 1));
    let problem = Problem::new(Grid::square(9)).conductivity(&k).source(1.0);
    assert_refused(problem.solve(), &["cell [4, 4]", "no solution exists"]);
    assert_refused(
        problem.all_walls(Boundary::value(1e6)).solve(),
        &["cell [4, 4]", "no solution exists"],
    );
}

#[test]
fn a_sealed_pocket_with_a_source_is_refused_however_high_the_walls() {
    let ring = |p: Point| !(0.2..0.3).contains(&(p.x - 0.5).abs().max((p.y - 0.5).abs()));
    let problem = square().conductivity(ring).source(1.0).all_walls(Boundary::value(1e5));
    assert_refused(problem.solve(), &["256 cells", "no solution exists"]);
}

#[test]
fn a_tiny_shift_absorbs_the_net_source() {
    let problem = Problem::new(Grid::square(500)).all_walls(Boundary::sealed()).shift(1e-11);
    let problem = problem.source(|p: Point| (std::f64::consts::PI * p.x).cos() + 1e-11);
    assert_close(problem.solve().unwrap().statistics().integral, 1.0, 1e-4);

    let halves = problem.conductivity(|p: Point| (p.x - 0.5).abs() > 0.02);
    let source = |p: Point| (std::f64::consts::PI * p.y).cos() + 1e-11 * f64::from(p.x > 0.5);
    let solution = halves.source(source).solve().unwrap();
    let levels = [0, 499].map(|x| solution.values().index_axis(ndarray::Axis(1), x).sum() / 500.0);
    assert_near(&levels, &[0.0, 1.0], 1e-4);
}

#[test]
fn a_tolerance_out_of_reach_ends_promptly_at_the_rounding_floor() {
    for (case, rtol) in [(Case::Dirichlet, 1e-30), (Case::Neumann, 1e-30), (Case::Dirichlet, 0.0)] {
        for precond in FOR_GRIDS {
            let mut options = using(precond);
            options.tolerance.rtol = rtol;
            let report = case.problem(Grid::square(50)).options(options).solve().unwrap().report();
            let most = if matches!(precond, Precond::None | Precond::Jacobi) { 800 } else { 80 };
            assert_eq!(report.status, Status::RoundingFloor, "{precond}");
            assert!(
                report.iterations < most && report.relative_residual < 1e-12,
                "{precond}: {report:?}"
            );
        }
    }
}

#[test]
fn a_value_that_is_not_finite_is_refused_with_its_cell() {
    for bad in [f64::NAN, f64::INFINITY, f64::NEG_INFINITY] {
        let mut field = Array2::ones((40, 40));
        field[(3, 39)] = bad;
        let plain = || Problem::new(Grid::square(40));
        for problem in [
            plain().source(&field),
            plain().conductivity(&field),
            plain().conductivity_along(Axis::Y, &field),
            plain().shift(&field),
            plain().all_walls(Boundary::value(&field)),
            plain().all_walls(Boundary::inflow(&field)),
            plain().all_walls(Boundary::robin(&field, 0.0)),
            plain().all_walls(Boundary::robin(1.0, &field)),
            plain().fix(&field, 1.0),
            plain().pin(|p: Point| p.x > 0.5, &field),
        ] {
            assert_refused(problem.solve(), &["cell [3, 39]", "finite"]);
        }
        assert_refused(square().solve().unwrap().error(&field), &["cell [3, 39]"]);
    }
}

#[test]
fn a_negative_coefficient_is_refused_with_its_cell() {
    let dip = |p: Point| if p.x > 0.5 && p.y > 0.25 { -1.0 } else { 1.0 };
    assert_refused(square().conductivity(dip).solve(), &["k is -1", "cell [10, 20]"]);
    assert_refused(square().shift(dip).solve(), &["shift is -1", "cell [10, 20]"]);
    assert_refused(square().all_walls(Boundary::robin(dip, 0.0)).solve(), &["xmax", "negative"]);
}

#[test]
fn a_solution_that_overflows_is_never_a_success() {
    for precond in FOR_GRIDS {
        assert!(
            square().conductivity(1e-200).source(1e200).options(using(precond)).solve().is_err()
        );
    }
}

#[test]
fn a_malformed_problem_is_refused_with_the_cause() {
    for (problem, word) in [
        (Problem::new(Grid::new([0, 4])), "at least one cell"),
        (Problem::new(Grid::new([4])), "2 or 3 axes"),
        (Problem::new(Grid::new([])), "2 or 3 axes"),
        (Problem::new(Grid::square(4).over([0.0..1.0, 1.0..1.0])), "must rise"),
        (Problem::new(Grid::cube(4).over([0.0..1.0, 0.0..1.0])), "2 ranges"),
        (Problem::new(Grid::square(usize::MAX)), "limit"),
        (square().source(Array2::<f64>::ones((40, 41))), "[40, 41]"),
        (square().walls([Wall::XMin], Boundary::Periodic), "x=periodic"),
        (square().walls([Wall::ZMax], Boundary::sealed()), "2D"),
        (square().fix(|p: Point| p.x > 2.0, 1.0), "fix1"),
        (square().fix(|p: Point| p.x.hypot(p.y) - 0.5, 1.0), "covers every cell"),
        (square().conductivity(|p: Point| if p.x < 0.5 { 1.0 } else { 1e20 }), "contrast"),
    ] {
        assert_refused(problem.solve(), &[word]);
    }
    assert!(matches!(Problem::new(Grid::cube(50_000)).solve(), Err(Error::TooLarge(_))));
}

#[test]
fn solids_are_nan_and_count_in_no_figure() {
    let solution = square()
        .conductivity(|p: Point| p.x < 0.5)
        .all_walls(Boundary::value(2.0))
        .solve()
        .unwrap();
    assert!(solution.values()[[0, 20]].is_nan() && solution.probe(&[0.7, 0.5]).unwrap().is_nan());
    let statistics = solution.statistics();
    assert_near(&[statistics.min, statistics.max, statistics.integral], &[2.0, 2.0, 1.0], 1e-9);
    assert_close(solution.probe(&[0.5, 0.5]).unwrap(), 2.0, 1e-9);
    assert_close(solution.error(3.0).unwrap().rms, 1.0, 1e-9);
}
