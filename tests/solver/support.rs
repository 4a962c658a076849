//! Matrices, norms and assertions that the topics share.

use fastrand::Rng;
use nalgebra::{DMatrix, DVector};
use nalgebra_sparse::CooMatrix;
use poisson_solve::{Csr, Options, Precond, Report, Result, Solution, Solver};

pub type Entries = Vec<(usize, usize, f64)>;

/// The preconditioners that take any grid problem.
pub const FOR_GRIDS: [Precond; 6] =
    [Precond::Auto, Precond::None, Precond::Jacobi, Precond::Mg, Precond::Amg, Precond::Direct];
/// The preconditioners that take any matrix.
pub const FOR_MATRICES: [Precond; 5] =
    [Precond::Auto, Precond::None, Precond::Jacobi, Precond::Amg, Precond::Direct];

pub fn using(precond: Precond) -> Options {
    Options { precond, ..Options::default() }
}

pub fn csr(size: usize, entries: impl IntoIterator<Item = (usize, usize, f64)>) -> Csr {
    let mut matrix = CooMatrix::new(size, size);
    entries.into_iter().for_each(|(row, column, value)| matrix.push(row, column, value));
    Csr::try_from(&matrix).unwrap()
}

/// The matrix with `change(row, column, value)` for each entry.
pub fn mapped(matrix: &Csr, mut change: impl FnMut(usize, usize, f64) -> f64) -> Csr {
    csr(matrix.nrows(), matrix.entries().map(|(i, j, value)| (i, j, change(i, j, value))))
}

/// The entries of a conductance between two unknowns.
pub fn link(a: usize, b: usize, conductance: f64) -> [(usize, usize, f64); 4] {
    [(a, a, conductance), (b, b, conductance), (a, b, -conductance), (b, a, -conductance)]
}

/// The 5-point matrix with sealed walls.
pub fn sealed_laplacian(nx: usize, ny: usize) -> Csr {
    let east = (0..nx * ny).filter(|cell| cell % nx + 1 < nx).map(|cell| (cell, cell + 1));
    let north = (nx..nx * ny).map(|cell| (cell - nx, cell));
    csr(nx * ny, east.chain(north).flat_map(|(a, b)| link(a, b, 1.0)))
}

/// The 5-point matrix with 4 all along its diagonal.
pub fn laplacian(nx: usize, ny: usize) -> Csr {
    mapped(&sealed_laplacian(nx, ny), |row, column, value| if row == column { 4.0 } else { value })
}

/// Diffusion, and upwind transport round a vortex at that Peclet number.
pub fn vortex(side: usize, peclet: f64) -> Csr {
    let transport = (0..side * side).flat_map(|cell| {
        let at = [cell % side, cell / side];
        let [x, y] = at.map(|at| (2 * at + 1) as f64 / side as f64 - 1.0);
        let velocity = [2.0 * y * (1.0 - x * x), -2.0 * x * (1.0 - y * y)];
        [0, 1].into_iter().flat_map(move |axis| {
            let (speed, stride) = (peclet / side as f64 * velocity[axis], side.pow(axis as u32));
            let behind = match speed > 0.0 {
                true => (at[axis] > 0).then(|| cell - stride),
                false => (at[axis] + 1 < side).then_some(cell + stride),
            };
            behind.map(|behind| (cell, behind, -speed.abs())).into_iter().chain([(
                cell,
                cell,
                speed.abs(),
            )])
        })
    });
    csr(side * side, laplacian(side, side).entries().chain(transport))
}

/// The same system with its unknowns renumbered, so that no grid can be seen in it.
pub fn shuffled(matrix: &Csr) -> Csr {
    let mut order: Vec<usize> = (0..matrix.nrows()).collect();
    Rng::with_seed(1).shuffle(&mut order);
    csr(
        order.len(),
        matrix.entries().map(|(row, column, value)| (order[row], order[column], value)),
    )
}

/// Values in `-1..1`.
pub fn noise(len: usize, seed: u64) -> Vec<f64> {
    let mut rng = Rng::with_seed(seed);
    (0..len).map(|_| 2.0 * rng.f64() - 1.0).collect()
}

pub fn scaled(values: &[f64], factor: f64) -> Vec<f64> {
    values.iter().map(|value| value * factor).collect()
}

pub fn centred(values: &[f64]) -> Vec<f64> {
    let mean = values.iter().sum::<f64>() / values.len() as f64;
    values.iter().map(|value| value - mean).collect()
}

pub fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

pub fn product(matrix: &Csr, x: &[f64]) -> Vec<f64> {
    let mut y = vec![0.0; matrix.nrows()];
    matrix.entries().for_each(|(row, column, value)| y[row] += value * x[column]);
    y
}

pub fn relative_residual(matrix: &Csr, b: &[f64], x: &[f64]) -> f64 {
    let r: Vec<f64> = product(matrix, x).iter().zip(b).map(|(y, b)| b - y).collect();
    (dot(&r, &r) / dot(b, b)).sqrt()
}

pub fn dense_solve(matrix: &Csr, b: &[f64]) -> Vec<f64> {
    let mut dense = DMatrix::zeros(b.len(), b.len());
    matrix.entries().for_each(|(row, column, value)| dense[(row, column)] = value);
    dense.lu().solve(&DVector::from_column_slice(b)).unwrap().data.into()
}

pub fn try_solve(matrix: &Csr, b: &[f64], options: Options) -> Result<(Vec<f64>, Report)> {
    let mut x = vec![0.0; b.len()];
    let report = Solver::with_options(matrix, options)?.solve(b, &mut x)?;
    Ok((x, report))
}

#[track_caller]
pub fn solve(matrix: &Csr, b: &[f64], precond: Precond) -> Vec<f64> {
    let (x, report) = try_solve(matrix, b, using(precond)).unwrap();
    assert!(report.status.is_solved(), "{precond}: {report:?}");
    x
}

pub fn values(solution: &Solution) -> Vec<f64> {
    solution.values().iter().copied().collect()
}

/// The largest difference over the largest expected value. A NaN matches only a NaN.
pub fn distance(found: &[f64], expected: &[f64]) -> f64 {
    assert_eq!(found.len(), expected.len());
    let gap = |(found, expected): (&f64, &f64)| match (found.is_nan(), expected.is_nan()) {
        (false, false) => (found - expected).abs(),
        (true, true) => 0.0,
        _ => f64::INFINITY,
    };
    let size = expected.iter().fold(f64::MIN_POSITIVE, |size, value| value.abs().max(size));
    found.iter().zip(expected).map(gap).fold(0.0, f64::max) / size
}

#[track_caller]
pub fn assert_near(found: &[f64], expected: &[f64], tolerance: f64) {
    let distance = distance(found, expected);
    assert!(distance <= tolerance, "off by {distance:e}, more than {tolerance:e}");
}

#[track_caller]
pub fn assert_close(found: f64, expected: f64, tolerance: f64) {
    assert!(distance(&[found], &[expected]) <= tolerance, "{found} is not {expected}");
}

#[track_caller]
pub fn assert_mentions(message: &str, words: &[&str]) {
    words.iter().for_each(|word| assert!(message.contains(word), "no `{word}` in: {message}"));
}

#[track_caller]
pub fn assert_refused<T>(result: Result<T>, words: &[&str]) {
    let Err(error) = result else { panic!("accepted, but should be refused with {words:?}") };
    assert_mentions(&error.to_string(), words);
}

/// Checks every case before failing, so that one run shows the whole of a fault.
#[track_caller]
pub fn assert_all(outcomes: impl IntoIterator<Item = Result<(), String>>) {
    let failures: Vec<String> = outcomes.into_iter().filter_map(Result::err).collect();
    assert!(failures.is_empty(), "{} failed:\n{}", failures.len(), failures.join("\n"));
}
