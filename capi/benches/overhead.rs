//! The solves of `overhead.f90`, from Rust: `cargo bench -p poisson-solve-capi`.

use std::time::Instant;

use ndarray::Array2;
use poisson_solve::{Csr, Grid, Problem, Result, Solver};

const N: usize = 1000;

fn best(name: &str, mut work: impl FnMut() -> Result<usize>) -> Result<()> {
    let (mut least, mut steps) = (f64::MAX, 0);
    for _ in 0..15 {
        let began = Instant::now();
        steps = work()?;
        least = least.min(began.elapsed().as_secs_f64());
    }
    println!("{name:24}{:8.2} ms{steps:4} iterations", 1e3 * least);
    Ok(())
}

fn main() -> Result<()> {
    let k = Array2::from_shape_fn([N, N], |(j, i)| 2.0 + (0.01 * (i + 2 * j) as f64).sin());
    let (mut offsets, mut columns, mut values) = (vec![0], Vec::new(), Vec::new());
    for (row, &k) in k.iter().enumerate() {
        let (i, j, n) = (row % N, row / N, N as i32);
        let steps = [(j > 0, -n), (i > 0, -1), (true, 0), (i + 1 < N, 1), (j + 1 < N, n)];
        for (_, step) in steps.into_iter().filter(|step| step.0) {
            columns.push((row as i32 + step) as u32);
            values.push(if step == 0 { 4.0 + 1e-5 * k } else { -1.0 });
        }
        offsets.push(columns.len() as u32);
    }
    let (b, mut x) = (k.as_slice().expect("it is new"), vec![0.0; N * N]);
    let mut solve = |solver: &mut Solver| {
        x.fill(0.0);
        Ok(solver.solve(b, &mut x)?.solved()?.iterations)
    };
    let new = || Solver::new(&Csr::new(N * N, &offsets[..], &columns[..], &values[..])?);
    best("CSR, set-up and solve", || solve(&mut new()?))?;
    let mut solver = new()?;
    best("CSR, a later solve", || solve(&mut solver))?;

    let mut grid = Problem::new(Grid::square(N)).conductivity(&k).assemble()?.set_up()?;
    best("grid, a later solve", || {
        grid.set_guess(0.0)?;
        grid.set_source(&k)?;
        Ok(grid.solve()?.solved()?.iterations)
    })
}
