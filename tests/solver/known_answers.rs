//! Benchmarks from the literature, and fields that the discretisation holds exactly.

use std::ops::ControlFlow;

use ndarray::Array2;
use poisson_solve::poisson::{Case, Effective, effective};
use poisson_solve::{Axis, Boundary, Field, Grid, Options, Point, Problem, Wall};

use crate::support::*;

fn centred_square() -> Problem<'static> {
    Problem::new(Grid::square(64).over([-1.0..1.0, -1.0..1.0]))
}

fn conduct<'a>(grid: &Grid, k: impl Into<Field<'a>>, axis: Axis) -> Effective {
    effective(grid, k, axis, Options::default(), |_| ControlFlow::Continue(())).unwrap()
}

#[test]
fn a_square_bar_in_torsion_has_its_known_peak_and_integral() {
    let statistics = Problem::new(Grid::square(64)).source(1.0).solve().unwrap().statistics();
    assert_close(statistics.max, 0.07365718549, 1e-6);
    assert_close(statistics.integral, 0.03517736785, 1e-6);
}

#[test]
fn an_l_shaped_bar_has_its_known_integral() {
    let solution =
        centred_square().source(1.0).fix(|p: Point| p.x.min(p.y) > 0.0, 0.0).solve().unwrap();
    assert_close(solution.statistics().integral, 0.21492469, 1e-6);
}

#[test]
fn a_square_coaxial_line_has_its_known_capacitance() {
    let flows = centred_square()
        .fix(|p: Point| p.x.abs().max(p.y.abs()) < 0.5, 1.0)
        .solve()
        .unwrap()
        .flows();
    assert_close(flows.get("fix1").unwrap(), 10.201542392, 1e-6);
    assert_close(flows.get("ymax").unwrap(), -10.201542392 / 4.0, 1e-6);
}

#[test]
fn nafems_t4_has_its_known_temperature_and_flow() {
    let solution = Problem::new(Grid::new([60, 100]).over([0.0..0.6, 0.0..1.0]))
        .conductivity(52.0)
        .walls([Wall::YMin], Boundary::value(100.0))
        .walls([Wall::XMin], Boundary::sealed())
        .walls([Wall::XMax, Wall::YMax], Boundary::robin(750.0, 0.0))
        .solve()
        .unwrap();
    assert_close(solution.probe(&[0.6, 0.2]).unwrap(), 18.2615870, 1e-6);
    assert_close(solution.flows().get("ymin").unwrap(), 10244.98446, 1e-6);
}

#[test]
fn two_layers_conduct_in_series_across_and_in_parallel_along() {
    for grid in [Grid::square(32), Grid::new([10, 7, 5]).over([0.0..1.0, 0.0..3.0, -1.0..1.0])] {
        for good in [3.0, 1e6, 1e14] {
            let layers = |p: Point| if p.x < 0.5 { 1.0 } else { good };
            assert_close(
                conduct(&grid, layers, Axis::X).conductivity,
                2.0 / (1.0 + 1.0 / good),
                1e-6,
            );
            for &axis in &grid.axes()[1..] {
                assert_close(conduct(&grid, layers, axis).conductivity, (1.0 + good) / 2.0, 1e-6);
            }
        }
    }
}

#[test]
fn a_straight_channel_has_no_tortuosity_and_no_path_across() {
    let (grid, channel) = (Grid::square(20), |p: Point| (0.25..0.5).contains(&p.y));
    let along = conduct(&grid, channel, Axis::X);
    assert_near(&[along.conductivity, along.porosity, along.tortuosity], &[0.25, 0.25, 1.0], 1e-7);
    let across = conduct(&grid, channel, Axis::Y);
    assert_eq!((across.conductivity, across.tortuosity), (0.0, f64::INFINITY));
    assert_eq!(conduct(&grid, 0.0, Axis::X).conductivity, 0.0);
}

#[test]
fn inpainting_restores_a_harmonic_picture() {
    let picture = Array2::from_shape_fn((30, 41), |(y, x)| (x * x) as f64 - (y * y) as f64);
    let is_known = Array2::from_shape_fn((30, 41), |(y, x)| {
        x.abs_diff(20).pow(2) + y.abs_diff(14).pow(2) > 120
    });
    let mut damaged = picture.clone();
    damaged.zip_mut_with(&is_known, |level, &known| *level = if known { *level } else { f64::NAN });
    let solution = Problem::new(Grid::new([41, 30])).pin(&is_known, &damaged).solve().unwrap();
    assert_near(&values(&solution), picture.as_slice().unwrap(), 1e-6);
}

#[test]
fn the_sealed_3x3_matrix_is_the_textbook_one() {
    let matrix = Case::Neumann.problem(Grid::square(3)).assemble().unwrap().matrix().unwrap();
    assert_eq!(matrix.offsets(), [0, 3, 7, 10, 14, 19, 23, 26, 30, 33]);
    assert_eq!(
        [0, 1, 2, 3, 4, 5, 6, 7, 8].map(|row| matrix.get(row, row)),
        [2., 3., 2., 3., 4., 3., 2., 3., 2.]
    );
    assert_eq!(matrix, sealed_laplacian(3, 3));
    let mut y = [0.0; 9];
    matrix.multiply(&[1., 2., 3., 4., 5., 6., 7., 8., 9.], &mut y);
    assert_eq!(y.map(|y| -y), [4., 3., 2., 1., 0., -1., -2., -3., -4.]);
}

#[test]
fn probes_and_fluxes_of_a_linear_field_are_exact_up_to_the_walls() {
    let plane = |p: Point| 1.0 + 2.0 * p.x - 3.0 * p.y + 0.5 * p.z;
    let solution = Problem::new(Grid::new([7, 5, 4]).over([0.0..1.0, 0.0..1.0, 0.0..1.0]))
        .conductivity(2.0)
        .all_walls(Boundary::value(plane))
        .walls([Wall::XMax], Boundary::inflow(4.0))
        .walls([Wall::YMin], Boundary::robin(3.0, move |p: Point| plane(p) + 2.0))
        .solve()
        .unwrap();
    let corners = (0..8).map(|corner| [0, 1, 2].map(|axis| f64::from(corner >> axis & 1)));
    let inside = (0..200).map(|seed| [0, 1, 2].map(|axis| noise(3, seed)[axis].abs()));
    for [x, y, z] in corners.chain(inside) {
        let (found, expected) = (solution.probe(&[x, y, z]).unwrap(), plane(Point { x, y, z }));
        assert!((found - expected).abs() < 1e-6, "{found} is not {expected} at {x}, {y}, {z}");
    }
    for (axis, expected) in [(Axis::X, -4.0), (Axis::Y, 6.0), (Axis::Z, -1.0)] {
        solution.flux(axis).unwrap().for_each(|&flux| assert_close(flux, expected, 1e-5));
    }
    assert_refused(solution.probe(&[0.5, 1.1, 0.5]), &["outside", "y"]);
    assert_refused(solution.probe(&[0.5, 0.5]), &["2 coordinates"]);
}

#[test]
fn a_fixed_value_holds_on_faces_and_a_pinned_one_at_centres() {
    let bar = Problem::new(Grid::new([10, 3])).walls(Axis::Y.walls(), Boundary::sealed());
    let right = |p: Point| p.x > 0.5;
    let (fixed, pinned) =
        (bar.clone().fix(right, 1.0).solve().unwrap(), bar.pin(right, 1.0).solve().unwrap());
    assert_close(fixed.probe(&[0.48, 0.1]).unwrap(), 0.48 / 0.5, 1e-6);
    assert_close(pinned.probe(&[0.48, 0.1]).unwrap(), 0.48 / 0.55, 1e-6);
    assert_close(fixed.flows().get("fix1").unwrap(), 0.3 / 0.5, 1e-6);
    assert_close(pinned.flows().get("pin1").unwrap(), 0.3 / 0.55, 1e-6);
}

#[test]
fn what_leaves_through_a_periodic_wall_enters_through_its_twin() {
    for cells in [2, 3, 8] {
        let width = 1.0 / cells as f64;
        let flows = Problem::new(Grid::new([cells, 1]))
            .all_walls(Boundary::Periodic)
            .source(move |p: Point| f64::from(p.x > 1.0 - width) - f64::from(p.x < width))
            .solve()
            .unwrap()
            .flows();
        // One face lies in parallel with all the others in series.
        let expected = width * width * (1.0 - width);
        assert_near(
            &[flows.get("xmin").unwrap(), flows.get("xmax").unwrap()],
            &[expected, -expected],
            1e-6,
        );
    }
}
