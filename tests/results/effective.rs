//! Periodic tensors, percolation and fields of `effective`.

use std::ops::ControlFlow::Continue;

use ndarray::{Array2, array};
use poisson_solve::io::Expression;
use poisson_solve::poisson::{Homogenisation, Homogenised};
use poisson_solve::{Axis, Field, Grid};

use crate::folder::{Folder, number};

fn periodic<'a>(grid: &Grid, k: impl Into<Field<'a>>, fields: bool) -> Homogenised {
    let how = Homogenisation { periodic: true, fields, ..Homogenisation::default() };
    let found = how.solve(grid, k, |_| Continue(())).unwrap();
    assert!(found.along.iter().all(|own| own.1.report.unwrap().status.is_solved()));
    found
}

#[track_caller]
fn assert_near(found: &Array2<f64>, expected: &Array2<f64>, allowed: f64) {
    let scale = |i, j| (expected[(i, i)] * expected[(j, j)]).sqrt().max(1e-300);
    let is_near = |((i, j), own): ((usize, usize), &f64)| {
        (own - expected[(i, j)]).abs() <= allowed * scale(i, j)
    };
    assert!(found.indexed_iter().all(is_near), "{found} is not {expected}");
}

#[test]
fn layers_give_their_two_means_at_any_contrast_and_size() {
    for (contrast, [nx, ny]) in [(3.0, [2, 1]), (3.0, [4, 2]), (1e6, [64, 48]), (1e12, [64, 48])] {
        // The walls cut the better conductor.
        let k = Array2::from_shape_fn((ny, nx), |(_, x)| {
            if (x + nx / 4) % nx < nx / 2 { contrast } else { 1.0 }
        });
        let expected = array![[2.0 / (1.0 + 1.0 / contrast), 0.0], [0.0, (1.0 + contrast) / 2.0]];
        assert_near(&periodic(&Grid::new([nx, ny]), k, false).tensor.unwrap(), &expected, 1e-6);
    }
}

#[test]
fn a_staircase_conducts_along_its_diagonal_alone() {
    let mut k = Array2::from_shape_fn((8, 8), |(y, x)| f64::from(x == y || x == (y + 1) % 8));
    // A pocket that crosses the walls, but leads nowhere.
    (k[(3, 0)], k[(3, 7)]) = (1.0, 1.0);
    let found = periodic(&Grid::square(8), k, true);
    assert_near(&found.tensor.unwrap(), &Array2::from_elem((2, 2), 1.0 / 16.0), 1e-7);
    assert_eq!(
        (found.along[0].1.porosity, found.along[0].1.percolating_porosity),
        (18.0 / 64.0, 0.25)
    );
    assert!((found.fields[0].flows().get("xmin").unwrap() - 1.0 / 16.0).abs() < 1e-8);
    let through = found.fields[0].flux(Axis::X).unwrap().mean_axis(ndarray::Axis(0)).unwrap();
    assert!(through.iter().all(|flux| (flux - 1.0 / 16.0).abs() < 1e-8), "{through}");
}

#[test]
fn a_channel_that_misses_its_own_start_does_not_percolate() {
    let k = array![[1., 1., 0., 0.], [0., 1., 1., 1.], [0., 0., 0., 0.]];
    let along = periodic(&Grid::new([4, 3]), k, false).along[0].1;
    assert_eq!((along.conductivity, along.percolating_porosity), (0.0, 0.0));
}

#[test]
fn cylinders_give_rayleighs_value_wherever_the_period_starts() {
    for shape in ["hypot(x-.5,y-.5)>.3", "hypot((x+.37)%1-.5,(y+.61)%1-.5)>.3"] {
        let k = Expression::parse(shape).unwrap();
        let tensor = periodic(&Grid::square(128), k, false).tensor.unwrap();
        assert_near(&tensor, &(Array2::eye(2) * 0.558_485_4), 2e-4);
    }
}

#[test]
fn the_conductivitys_tolerance_holds_among_islands_of_high_contrast() {
    let mut random = fastrand::Rng::with_seed(1);
    let blocks = Array2::from_shape_fn((24, 24), |_| [0.0, 1.0, 1.0, 1.0, 1e6][random.usize(..5)]);
    let (k, grid) =
        (Array2::from_shape_fn((96, 96), |(y, x)| blocks[(y / 4, x / 4)]), Grid::square(96));
    for periodic in [false, true] {
        let [quick, full] = [false, true].map(|fields| {
            let how =
                Homogenisation { periodic, fields, axis: Some(Axis::X), ..Default::default() };
            how.solve(&grid, &k, |_| Continue(())).unwrap()
        });
        let flow = full.fields[0].flows().get("xmin").unwrap();
        assert!((quick.along[0].1.conductivity / flow - 1.0).abs() < 1e-6);
    }
}

#[test]
fn the_program_reports_them_and_writes_a_file_for_each_axis() {
    let folder = Folder::new().with("k.csv", "1,1,1,1\n0,1,0,0\n0,0,0,0\n1,0,1,0\n");
    let report = folder.report("effective k.csv -o u.npy --flux q.npz --plots .", 0);
    assert_eq!(number(&report, "/percolating_porosity/x"), 5.0 / 16.0);
    let u = folder.array("u-x.npy");
    assert!((u[0] - 0.875).abs() < 1e-7 && (u[12], u[14]) == (1.0, 0.0));
    assert!(folder.array("q-y.npz:y").iter().all(|&flux| flux == 0.0));
    assert!(folder.text("solution-y.svg").contains("Solution on 4x4 cells"));
    let tensor = folder.report("effective k.csv --periodic", 0);
    assert!(
        (number(&tensor, "/tensor/0/0") - 0.25).abs() < 1e-7
            && number(&tensor, "/tensor/1/1") == 0.0
    );
}
