//! The error falls fourfold when the cells are halved.

use std::f64::consts::TAU;

use poisson_solve::poisson::Case;
use poisson_solve::{Boundary, Field, Grid, Point, Problem, Wall};

/// `pose` gives a problem and its solution on the unit square or cube.
#[track_caller]
fn assert_second_order(pose: impl Fn(Grid) -> (Problem<'static>, Field<'static>)) {
    for grids in [[64, 128].map(Grid::square), [32, 64].map(Grid::cube)] {
        let [coarse, fine] = grids.map(|grid| {
            let (problem, exact) = pose(grid);
            problem.solve().unwrap().error(exact).unwrap()
        });
        let orders = [coarse.max / fine.max, coarse.rms / fine.rms].map(f64::log2);
        assert!(orders.iter().all(|order| (1.8..2.2).contains(order)), "the orders are {orders:?}");
    }
}

/// An exponential, whose derivative along an axis is its own value times that axis's rate.
fn exponential(rates: [f64; 3], p: Point) -> f64 {
    (rates[0] * p.x + rates[1] * p.y + rates[2] * p.z).exp()
}

const RATES: [f64; 3] = [1.0, -0.7, 0.5];

fn smooth(p: Point) -> f64 {
    exponential(RATES, p)
}

/// `u` is [`smooth`] and `k` is the exponential of `k_rates`. `wall` makes a condition from the
/// ratio of the outward derivative to `u`.
fn manufactured(
    grid: Grid,
    k_rates: [f64; 3],
    wall: impl Fn(f64) -> Boundary<'static>,
) -> (Problem<'static>, Field<'static>) {
    let bend: f64 =
        (0..grid.axes().len()).map(|axis| RATES[axis] * (RATES[axis] + k_rates[axis])).sum();
    let (walls, k) = (grid.walls(), move |p| exponential(k_rates, p));
    let problem = Problem::new(grid)
        .conductivity(k)
        .shift(2.0)
        .source(move |p| (2.0 - bend * k(p)) * smooth(p));
    let slope = |side: Wall| RATES[side as usize / 2] * [-1.0, 1.0][side as usize % 2];
    (
        walls.iter().fold(problem, |problem, &side| problem.walls([side], wall(slope(side)))),
        smooth.into(),
    )
}

#[test]
fn both_built_in_cases_are_of_second_order() {
    for case in [Case::Dirichlet, Case::Neumann] {
        assert_second_order(|grid| (case.problem(grid.clone()), case.exact(&grid)));
    }
}

#[test]
fn dirichlet_walls_are_of_second_order() {
    assert_second_order(|grid| manufactured(grid, [0.0; 3], |_| Boundary::value(smooth)));
}

#[test]
fn neumann_walls_are_of_second_order() {
    assert_second_order(|grid| {
        manufactured(grid, [0.0; 3], |slope| Boundary::inflow(move |p| slope * smooth(p)))
    });
}

#[test]
fn robin_walls_are_of_second_order() {
    let wall = |slope: f64| Boundary::robin(3.0, move |p| (1.0 + slope / 3.0) * smooth(p));
    assert_second_order(|grid| manufactured(grid, [0.0; 3], wall));
}

#[test]
fn periodic_walls_are_of_second_order() {
    assert_second_order(|grid| {
        let (wave, axes) =
            (|p: Point| (TAU * (p.x + p.y + p.z) + 0.3).sin(), grid.axes().len() as f64);
        let problem = Problem::new(grid).all_walls(Boundary::Periodic);
        (problem.source(move |p| axes * TAU * TAU * wave(p)), wave.into())
    });
}

#[test]
fn a_smooth_conductivity_is_of_second_order() {
    assert_second_order(|grid| manufactured(grid, [0.8, 1.5, -1.0], |_| Boundary::value(smooth)));
}
