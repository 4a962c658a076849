//! The exact preconditioner for separable problems on a box.

use poisson_solve::cg::Preconditioner;
use poisson_solve::{Boundary, Csr, Grid, Point, Precond, Problem, Solver, Wall};

use crate::network::{Side, Sketch};
use crate::support::*;

const PAIRS: [[Side; 2]; 5] = [
    [Side::Value(1.0), Side::Value(-0.5)],
    [Side::Value(0.3), Side::Inflow(0.2)],
    [Side::Inflow(-0.4), Side::Value(0.0)],
    [Side::Inflow(0.1), Side::Inflow(0.7)],
    [Side::Periodic; 2],
];

fn check_one_step(sketch: &Sketch) -> Result<(), String> {
    let solved = sketch.problem(using(Precond::Fft)).solve().map_err(|error| error.to_string());
    let outcome = solved.and_then(|solution| match solution.report().iterations {
        0 | 1 => sketch.answer().check(&solution),
        steps => Err(format!("{steps} steps")),
    });
    outcome.map_err(|fault| {
        format!("{:?}, {:?}, shift {}: {fault}", sketch.cells, sketch.sides, sketch.shift[0])
    })
}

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
        check_one_step(&sketch)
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
fn layers_along_any_axis_are_solved_in_one_step() {
    let robin = [Side::Robin { transfer: 0.7, ambient: 1.0 }, Side::Inflow(0.3)];
    let check = |cells: &[usize], axis: usize, mix: usize| {
        let (mut sketch, ends) = (Sketch::new(cells), mix % 6);
        let (stride, len) = (sketch.stride(axis), sketch.len());
        let layers = |seed: usize| -> Vec<f64> {
            let exponents = noise(cells[axis], (4 * mix + seed) as u64);
            (0..len).map(|cell| 30f64.powf(exponents[cell / stride % cells[axis]])).collect()
        };
        for other in 0..cells.len() {
            let sides = if other == axis {
                PAIRS.get(ends).unwrap_or(&robin)
            } else {
                &PAIRS[(mix / 6 + other) % 5]
            };
            sketch.sides[2 * other..][..2].copy_from_slice(sides);
            sketch.k[other] = layers(other);
        }
        if mix >= 30 {
            sketch.shift = layers(3);
        }
        sketch.source = noise(len, mix as u64);
        check_one_step(&sketch).map_err(|fault| format!("along {axis}: {fault}"))
    };
    let sizes: [&[usize]; 7] =
        [&[9, 1], &[2, 2], &[11, 6], &[2, 3, 2], &[5, 4, 7], &[1, 6, 3], &[17, 3, 2]];
    for cells in sizes {
        assert_all((0..60 * cells.len()).map(|case| check(cells, case / 60, case % 60)));
    }
}

/// One axis of a Kronecker sum.
#[derive(Clone)]
struct Cells {
    widths: Vec<f64>,
    /// The conductance through each wall; `None` if the axis is periodic.
    walls: Option<[f64; 2]>,
}

impl Cells {
    fn uniform(len: usize, walls: Option<[f64; 2]>) -> Self {
        Self { widths: vec![1.0; len], walls }
    }

    fn graded(len: usize, walls: Option<[f64; 2]>) -> Self {
        Self { widths: noise(len, len as u64).into_iter().map(f64::exp).collect(), walls }
    }
}

/// The finite volumes of a box with these axes, x first.
fn kronecker_sum(axes: &[Cells]) -> Csr {
    let stride = |axis: usize| axes[..axis].iter().map(|own| own.widths.len()).product::<usize>();
    let (size, mut entries) = (stride(axes.len()), Vec::new());
    for cell in 0..size {
        let place = |axis: usize| cell / stride(axis) % axes[axis].widths.len();
        let volume: f64 = (0..axes.len()).map(|axis| axes[axis].widths[place(axis)]).product();
        for (axis, Cells { widths, walls }) in axes.iter().enumerate() {
            let (at, next) = (place(axis), (place(axis) + 1) % widths.len());
            let area = volume / widths[at];
            if next > 0 || walls.is_none() {
                let other = cell + next * stride(axis) - at * stride(axis);
                entries.extend(link(cell, other, 2.0 * area / (widths[at] + widths[next])));
            }
            let [lower, upper] = walls.unwrap_or_default();
            entries.push((
                cell,
                cell,
                area * (lower * f64::from(at == 0) + upper * f64::from(next == 0)),
            ));
        }
    }
    csr(size, entries)
}

fn apply(matrix: &Csr, r: &[f64]) -> Vec<f64> {
    let mut z = vec![0.0; r.len()];
    Solver::with_options(matrix, using(Precond::Fft)).unwrap().apply(r, &mut z);
    z
}

/// Whether one application, with no iteration round it, is a symmetric inverse.
fn check_inverse(axes: &[Cells]) -> Result<(), String> {
    let matrix = kronecker_sum(axes);
    let [a, b] = [1, 2].map(|seed| centred(&noise(matrix.nrows(), seed)));
    let (x, y) = (apply(&matrix, &a), apply(&matrix, &b));
    // Each row's residual, as the change in `x` that would remove it.
    let (image, mut relaxed) = (product(&matrix, &x), x.clone());
    for (row, _, diagonal) in matrix.entries().filter(|entry| entry.0 == entry.1) {
        relaxed[row] += (a[row] - image[row]) / diagonal;
    }
    let residual = distance(&relaxed, &x);
    let asymmetry = (dot(&x, &b) - dot(&y, &a)).abs() / dot(&x, &a);
    let shape: Vec<_> = axes.iter().map(|axis| (axis.widths.len(), axis.walls)).collect();
    (residual < 1e-12 && asymmetry < 1e-12)
        .then_some(())
        .ok_or(format!("{shape:?}: residual {residual:e}, asymmetry {asymmetry:e}"))
}

/// Sealed, fixed a cell beyond and fixed on the face, in every pair, and then periodic.
fn uniform_walls() -> impl Iterator<Item = Option<[f64; 2]>> {
    (0..9).map(|pair| Some([pair / 3, pair % 3].map(f64::from))).chain([None])
}

#[test]
fn every_length_is_transformed_exactly() {
    // Among them are a padded prime, a prime's square and two large primes together.
    for len in (3..=40).chain([47, 94, 100, 143, 289, 323, 600]) {
        // The stiff wall leaves no choice but to transform x.
        let layers = Cells { widths: vec![1.0, 3.0, 1.0, 2.0, 1.0], walls: Some([0.0, 1e10]) };
        assert_all(
            uniform_walls()
                .map(|walls| check_inverse(&[Cells::uniform(len, walls), layers.clone()])),
        );
    }
}

#[test]
fn any_shape_is_inverted_with_any_axis_graded() {
    for size in [[3, 40, 37], [70, 3, 19], [33, 18, 3], [13, 1, 700], [700, 1, 5], [5, 600, 3]] {
        for (graded, walls) in [Some([1.0; 2]), Some([0.0; 2]), None].into_iter().enumerate() {
            let axis = |axis: usize| match size[axis] {
                1 => Cells::uniform(1, Some([0.0; 2])),
                len if axis == graded => Cells::graded(len, walls),
                len => Cells::uniform(len, walls),
            };
            check_inverse(&[0, 1, 2].map(axis)).unwrap();
        }
    }
}

#[test]
fn grids_graded_along_every_axis_are_inverted() {
    let sizes: [&[usize]; 4] = [&[3, 3], &[31, 44], &[7, 6, 5], &[12, 19, 13]];
    for size in sizes {
        assert_all([Some([0.3, 5.0]), Some([0.0; 2]), None].map(|walls| {
            check_inverse(&size.iter().map(|&len| Cells::graded(len, walls)).collect::<Vec<_>>())
        }));
    }
}

/// Modes at opposite walls then come in pairs with nearly the same eigenvalue.
#[test]
fn grids_that_crowd_towards_both_walls_are_inverted() {
    for len in 3..70 {
        let face = |at: usize| (6.0 * at as f64 / len as f64 - 3.0).tanh();
        let widths: Vec<f64> = (0..len).map(|at| face(at + 1) - face(at)).collect();
        assert_all(
            [Some([2.0 / widths[0]; 2]), Some([0.0; 2]), None]
                .map(|walls| check_inverse(&vec![Cells { widths: widths.clone(), walls }; 2])),
        );
    }
}

#[test]
fn the_bits_do_not_depend_on_the_threads() {
    for size in [[301, 1, 250], [3, 170, 150], [43, 41, 39], [65, 64, 67]] {
        let walls = |len: usize| Some([f64::from(len > 1); 2]);
        let matrix = kronecker_sum(&size.map(|len| Cells::uniform(len, walls(len))));
        let b = noise(matrix.nrows(), 1);
        let [one, two, five] = [1, 2, 5].map(|threads| {
            let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
            pool.install(|| apply(&matrix, &b))
        });
        assert!(one == two && one == five, "{size:?}");
        assert!(relative_residual(&matrix, &b, &one) < 1e-10);
    }
}

#[test]
fn other_problems_are_refused_with_the_reason() {
    let plain = Problem::new(Grid::square(12)).source(1.0).options(using(Precond::Fft));
    for problem in [
        plain.clone().conductivity(|p: Point| 1.0 + p.x * p.y),
        plain.clone().conductivity(|p: Point| p.x + p.y > 0.3),
        plain.clone().shift(|p: Point| p.x * p.y),
        plain.clone().fix(|p: Point| p.x + p.y < 0.3, 1.0),
        plain.clone().shift(|p: Point| 1e-12 * p.x * p.y).all_walls(Boundary::inflow(0.0)),
        plain.clone().conductivity(|p: Point| 1.0 + f64::from(p.x > 0.9 && p.y > 0.9)),
        plain.walls([Wall::XMin], Boundary::robin(|p: Point| p.y, 0.0)),
    ] {
        assert_refused(problem.solve(), &["fft"]);
    }
    assert_refused(
        Solver::with_options(&shuffled(&laplacian(9, 9)), using(Precond::Fft)),
        &["fft"],
    );
}
