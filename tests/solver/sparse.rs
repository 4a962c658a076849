//! The CSR type, its packed forms and the reductions, against plain loops and nalgebra-sparse.

use fastrand::Rng;
use nalgebra::{DMatrix, DVector};
use nalgebra_sparse::{CooMatrix, CscMatrix, CsrMatrix};
use poisson_solve::sparse::Packed;
use poisson_solve::{Boundary, Csr, Grid, Point, Problem, kernel};

use crate::support::*;

const AWKWARD: [usize; 14] = [1, 2, 3, 7, 8, 9, 31, 33, 255, 257, 1023, 1025, 4099, 40_001];

fn random_entries(rows: usize, columns: usize, count: usize) -> CooMatrix<f64> {
    let (mut matrix, mut rng) = (CooMatrix::new(rows, columns), Rng::with_seed(count as u64));
    (0..count)
        .for_each(|_| matrix.push(rng.usize(..rows), rng.usize(..columns), rng.i8(..).into()));
    matrix
}

#[track_caller]
fn assert_multiplies(matrix: &Csr) -> &'static str {
    let (x, packed) = (noise(matrix.ncols(), 1), Packed::new(matrix));
    let expected = &CsrMatrix::from(matrix) * DVector::from_column_slice(&x);
    let [mut plain, mut fast] = [(); 2].map(|()| vec![f64::NAN; x.len()]);
    matrix.multiply(&x, &mut plain);
    packed.multiply(&x, &mut fast);
    assert_near(&plain, expected.as_slice(), 1e-13);
    assert_near(&fast, expected.as_slice(), 1e-13);
    packed.form()
}

#[test]
fn conversions_keep_every_entry_and_add_duplicates() {
    for (rows, columns, count) in [(0, 0, 0), (3, 5, 0), (1, 1, 4), (7, 3, 40), (50, 90, 700)] {
        let given = random_entries(rows, columns, count);
        let (dense, matrix) = (DMatrix::from(&given), Csr::try_from(&given).unwrap());
        assert_eq!(DMatrix::from(&CsrMatrix::from(&matrix)), dense);
        assert_eq!(DMatrix::from(&CscMatrix::from(&matrix)), dense);
        assert_eq!(
            DMatrix::from(&CooMatrix::from(&matrix.transpose().unwrap())),
            dense.transpose()
        );
        assert_eq!(Csr::try_from(&CsrMatrix::from(&given)).unwrap(), matrix);
        assert_eq!(Csr::try_from(&CscMatrix::from(&given)).unwrap(), matrix);
    }
}

#[test]
fn raw_arrays_are_sorted_or_refused() {
    let sorted = Csr::new(3, vec![0, 3, 3], vec![2, 0, 2], vec![1.0, 2.0, 4.0]).unwrap();
    assert_eq!(sorted.entries().collect::<Entries>(), [(0, 0, 2.0), (0, 2, 5.0)]);
    assert_refused(Csr::new(2, vec![0, 1], vec![2], vec![1.0]), &["column 2"]);
    assert_refused(Csr::new(2, vec![0, 1], vec![1], vec![f64::NAN]), &["row 0, column 1"]);
    assert_refused(Csr::new(2, vec![0, 2, 1], vec![1], vec![1.0]), &["decrease"]);
    assert_refused(Csr::new(2, vec![0, 2], vec![1], vec![1.0]), &["offsets"]);
    assert_refused(Csr::new(2, vec![0, 1], vec![0, 1], vec![1.0]), &["2 column indices"]);
}

#[test]
fn general_matrices_multiply_rightly_at_awkward_sizes() {
    let forms = AWKWARD.map(|size| {
        let mut entries = random_entries(size, size, 6 * size);
        let form = assert_multiplies(&Csr::try_from(&entries).unwrap());
        (0..size).for_each(|column| entries.push(size / 2, column, 1.0));
        assert_multiplies(&Csr::try_from(&entries).unwrap());
        form
    });
    assert!(forms.contains(&"sliced"));
}

#[test]
fn stencils_multiply_rightly_at_awkward_sizes() {
    let flat = [[3, 3], [9, 4], [10, 7], [11, 3], [17, 61], [1025, 5], [4099, 3]].map(Grid::new);
    for grid in
        flat.into_iter().chain([[3, 4, 5], [19, 3, 7], [43, 31, 18], [41, 3, 2]].map(Grid::new))
    {
        let form = if grid.cells()[0] >= 40 { "stencil" } else { "sliced" };
        let plain = Problem::new(grid);
        let varying =
            plain.clone().conductivity(|p: Point| 2.0 + (90.0 * p.x * (1.0 + p.y) + p.z).sin());
        let matrix = |problem: &Problem| problem.assemble().unwrap().matrix().unwrap();
        assert_eq!(assert_multiplies(&matrix(&plain)), form);
        assert_eq!(assert_multiplies(&matrix(&varying)), form);
        assert_multiplies(&matrix(&varying.clone().all_walls(Boundary::Periodic)));
        assert_multiplies(&matrix(&varying.fix(|p: Point| p.x < 0.4, 1.0)));
    }
}

#[test]
fn a_matrix_that_is_nearly_a_stencil_is_not_taken_for_one() {
    let grid = laplacian(33, 20);
    for stray in [(0, 659), (300, 302), (32, 33), (331, 330), (659, 626), (100, 100)] {
        assert_multiplies(&csr(660, grid.entries().chain([(stray.0, stray.1, -0.25)])));
        assert_multiplies(&csr(660, grid.entries().chain(link(stray.0, stray.1, 0.25))));
    }
}

#[test]
fn reductions_are_exact_on_whole_numbers_at_awkward_sizes() {
    for len in AWKWARD.into_iter().chain([0]) {
        let [x, y] = [1, 2].map(|seed| {
            noise(len, seed).iter().map(|value| (1e3 * value).round()).collect::<Vec<_>>()
        });
        assert_eq!(kernel::sum(&x), x.iter().sum::<f64>());
        assert_eq!(kernel::dot(&x, &y), dot(&x, &y));
        assert_eq!(
            kernel::sum_squared_differences(&x, &y),
            dot(&x, &x) - 2.0 * dot(&x, &y) + dot(&y, &y)
        );
        for scale in [1e-300, 1.0, 1e300] {
            assert_close(kernel::norm(&scaled(&x, scale)), scale * dot(&x, &x).sqrt(), 1e-14);
        }
    }
}

#[test]
fn a_million_ones_are_not_lost_after_1e16() {
    let mut values = vec![1.0; 1_000_000];
    values[0] = 1e16;
    assert!((kernel::sum(&values) - 1e16 - 999_999.0).abs() <= 32.0);
}
