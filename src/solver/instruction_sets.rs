//! Runs the tuned kernels at each instruction set that this processor has, against plain loops.

use crate::kernel::simd::at_each_level;
use crate::{Boundary, Csr, Grid, Options, Point, Precond, Problem, sparse::Packed};

const SHAPES: [&[usize]; 8] =
    [&[1, 1], &[3, 7], &[10, 9], &[41, 5], &[131, 67], &[530, 33], &[9, 5, 7], &[45, 33, 19]];

fn problems() -> impl Iterator<Item = (Problem<'static>, bool)> {
    SHAPES.into_iter().flat_map(|cells| {
        let uniform =
            Problem::new(Grid::new(cells)).source(|p: Point| (37.0 * p.x + 11.0 * p.y).sin() + p.z);
        let varying =
            uniform.clone().conductivity(|p: Point| 2.0 + (9.0 * p.x - 5.0 * p.y + p.z).sin());
        let periodic = varying.clone().all_walls(Boundary::Periodic).shift(1.0);
        [(uniform, true), (varying, false), (periodic, false)]
    })
}

fn plain_product(matrix: &Csr, x: &[f64]) -> Vec<f64> {
    let mut y = vec![0.0; matrix.nrows()];
    matrix.entries().for_each(|(row, column, value)| y[row] += value * x[column]);
    y
}

fn distance(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| (a - b).powi(2)).sum::<f64>().sqrt()
}

#[test]
fn every_product_matches_a_plain_loop() {
    at_each_level(|| {
        let mut random = fastrand::Rng::with_seed(1);
        for (problem, _) in problems() {
            let matrix = problem.assemble().unwrap().matrix().unwrap();
            let x: Vec<f64> = (0..matrix.ncols()).map(|_| random.f64() - 0.5).collect();
            let (expected, mut y) = (plain_product(&matrix, &x), x.clone());
            let stencil = crate::sparse::Stencil::recognise(&matrix)
                .map(|stencil| Packed::stencil(stencil.into()));
            for packed in
                [Packed::unpacked(&matrix), Packed::sliced(&matrix)].into_iter().chain(stencil)
            {
                packed.multiply(&x, &mut y);
                let allowed = 1e-13 * distance(&expected, &vec![0.0; x.len()]);
                assert!(
                    distance(&y, &expected) <= allowed,
                    "{} on {}",
                    packed.form(),
                    problem.grid()
                );
            }
        }
    });
}

#[test]
fn every_preconditioner_leaves_a_small_plain_residual_in_its_usual_steps() {
    at_each_level(|| {
        for (problem, is_uniform) in problems() {
            let kinds = [(Precond::Mg, 25), (Precond::Amg, 25), (Precond::Fft, 1)];
            for (precond, most_steps) in kinds.into_iter().take(if is_uniform { 3 } else { 2 }) {
                let problem = problem.clone().options(Options { precond, ..Options::default() });
                let (assembly, solution) = (problem.assemble().unwrap(), problem.solve().unwrap());
                let (steps, b) = (solution.report().iterations, assembly.rhs());
                let product = plain_product(&assembly.matrix().unwrap(), &solution.into_values());
                assert!(distance(&product, b) <= 1.1e-8 * distance(b, &vec![0.0; b.len()]));
                assert!(steps <= most_steps, "{precond} took {steps} on {}", problem.grid());
            }
        }
    });
}
