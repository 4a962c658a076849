//! CG on `f32` vectors, against residuals and factors in `f64`.

use poisson_solve::{Axis, Boundary, Csr, Grid, Options, Point, Precond, Problem, Status, Storage};

use crate::support::*;

/// The 5-point matrix of the conductivities `k(x, y)`, whose first and last lines are held by `wall`.
/// A cell with none has an identity row.
fn medium([nx, ny]: [usize; 2], wall: f64, k: impl Fn(usize, usize) -> f64) -> Csr {
    let k = |cell: usize| k(cell % nx, cell / nx);
    let east = (0..nx * ny).filter(|cell| cell % nx + 1 < nx).map(|cell| (cell, cell + 1));
    let links = east.chain((nx..nx * ny).map(|cell| (cell - nx, cell)));
    let links = links.flat_map(|(a, b)| link(a, b, k(a).min(k(b))));
    let own = (0..nx * ny).map(|cell| {
        let is_held = cell < nx || cell >= nx * (ny - 1);
        (cell, cell, if k(cell) == 0.0 { 1.0 } else { f64::from(is_held) * wall * k(cell) })
    });
    csr(nx * ny, links.chain(own).filter(|entry| entry.2 != 0.0))
}

fn wavy(x: usize, y: usize) -> f64 {
    (2.0 * (0.11 * x as f64).sin() * (0.07 * y as f64).cos()).exp()
}

fn check(name: &str, matrix: &Csr, b: &[f64], precond: Precond) -> Result<(), String> {
    let expected = solve(matrix, b, Precond::Direct);
    for rtol in [1e-3, 1e-6, 1e-8, 1e-10] {
        let [mixed, double] = [Storage::Auto, Storage::Csr].map(|storage| {
            let mut options = Options { storage, ..using(precond) };
            options.tolerance.rtol = rtol;
            try_solve(matrix, b, options).unwrap()
        });
        let ((x, report), most) = (mixed, double.1.iterations + 1);
        let (residual, error) = (relative_residual(matrix, b, &x), distance(&x, &expected));
        let is_right = residual <= 1.1 * rtol && error <= 200.0 * rtol;
        if !(is_right && report.status == Status::Converged && report.iterations <= most) {
            return Err(format!(
                "{name} under {precond} to {rtol}: {residual:e}, off by {error:e}, {report:?}, {most}"
            ));
        }
    }
    Ok(())
}

#[test]
fn each_tolerance_is_met_in_the_steps_that_f64_takes() {
    let channels = |x: usize, y: usize| if x % 7 < 3 { 0.0 } else { wavy(x, y) };
    let systems = [
        ("constant", laplacian(150, 130)),
        ("wavy", medium([140, 131], 2.0, wavy)),
        ("thin", medium([11, 900], 2.0, wavy)),
        ("channels", medium([140, 90], 2.0, channels)),
    ];
    assert_all(systems.iter().flat_map(|(name, matrix)| {
        let rough = noise(matrix.nrows(), 3);
        let sides = [vec![1.0; rough.len()], scaled(&rough, 1e-120), rough];
        let kinds = [Precond::Mg, Precond::Amg].into_iter();
        kinds.flat_map(move |precond| sides.clone().map(|b| check(name, matrix, &b, precond)))
    }));
}

#[test]
fn rounding_does_not_feed_the_null_vector() {
    assert_all([[140, 131], [300, 7]].into_iter().flat_map(|size| {
        let matrix = medium(size, 0.0, wavy);
        let b = centred(&noise(matrix.nrows(), 5));
        [Precond::Mg, Precond::Amg].map(|precond| check("sealed", &matrix, &b, precond))
    }));
}

/// The field is tiny, and what `f32` leaves of the net source spreads through the poor conductor.
#[test]
fn a_dipole_in_a_good_conductor_is_not_swamped_by_its_rounding() {
    let island =
        |x: usize, y: usize| if x.abs_diff(60).max(y.abs_diff(60)) < 9 { 1e4 } else { 1.0 };
    let matrix = medium([120, 120], 2.0, island);
    let mut b = vec![0.0; matrix.nrows()];
    b[60 * 120 + 59..][..3].copy_from_slice(&[0.1, 0.7, -0.8]);
    let expected = solve(&matrix, &b, Precond::Direct);
    for (precond, rtol) in [(Precond::Mg, 1e-6), (Precond::Mg, 1e-8), (Precond::Amg, 1e-6)] {
        let mut options = using(precond);
        options.tolerance.rtol = rtol;
        let (x, report) = try_solve(&matrix, &b, options).unwrap();
        assert_eq!(report.status, Status::Converged);
        assert_near(&x, &expected, 200.0 * rtol);
    }
}

/// There a drift that is tiny in norm is a net source in each island, and outweighs the residual.
#[test]
fn islands_of_any_contrast_take_about_the_steps_that_f64_takes() {
    for contrast in [1e4, 1e6, 1e8, 1e9] {
        let k = |p: Point| {
            if (40.0 * p.x).sin() * (40.0 * p.y).sin() > 0.5 { contrast } else { 1.0 }
        };
        let problem = Problem::new(Grid::square(300)).source(1.0).conductivity(k);
        for precond in [Precond::Mg, Precond::Amg] {
            let [mixed, double] = [Storage::Auto, Storage::Csr].map(|storage| {
                let mut options = Options { storage, ..using(precond) };
                options.tolerance.max_iterations = Some(200);
                problem.clone().options(options).solve().unwrap()
            });
            let steps = [&mixed, &double].map(|solution| solution.report().iterations);
            assert!(steps[0] <= steps[1] + 3, "{contrast} under {precond}: {steps:?}");
            assert_near(&values(&mixed), &values(&double), 1e-6);
        }
    }
}

/// A solid's rows are like the padding beside them, which holds the cells across the seam.
#[test]
fn a_solid_at_a_periodic_seam_takes_the_usual_steps() {
    let k = |p: Point| if p.x < 0.625 { 1.0 } else { 0.0 };
    let problem = Problem::new(Grid::new([400, 60])).source(1.0).conductivity(k);
    let problem = problem.walls(Axis::X.walls(), Boundary::Periodic);
    let [geometric, direct] = [Precond::Mg, Precond::Direct]
        .map(|precond| problem.clone().options(using(precond)).solve().unwrap());
    assert!(geometric.report().iterations <= 12, "{:?}", geometric.report());
    assert_near(&values(&geometric), &values(&direct), 1e-6);
}
