//! Other Rust crates beside ours, on the built-in Dirichlet problem: `rust-peers [SIDE]`.

mod solvers;

use std::hint::black_box;
use std::time::Instant;

use poisson_solve::kernel::{norm, sum_squared_differences};
use poisson_solve::poisson::Case;
use poisson_solve::sparse::Packed;
use poisson_solve::{Csr, Grid};

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

const ACCEPTED_RESIDUAL: f64 = 2e-8;

fn main() -> Result<()> {
    let side = std::env::args().nth(1).map_or(Ok(500), |side| side.parse())?;
    rayon::ThreadPoolBuilder::new().use_current_thread().build_global()?;
    let assembly = Case::Dirichlet.problem(Grid::square(side)).assemble()?;
    let (matrix, b) = (assembly.matrix()?, assembly.rhs());
    compare_products(&matrix, b)?;
    compare_solves(&matrix, b)
}

/// The least time of as many runs as fit in a second, and the last result.
fn quickest<R>(mut work: impl FnMut() -> R) -> (f64, R) {
    let (began, mut least) = (Instant::now(), f64::INFINITY);
    loop {
        let start = Instant::now();
        let result = black_box(work());
        least = least.min(start.elapsed().as_secs_f64());
        if began.elapsed().as_secs() >= 1 {
            return (least, result);
        }
    }
}

fn distance_from_product(matrix: &Csr, x: &[f64], y: &[f64]) -> f64 {
    let mut product = vec![0.0; y.len()];
    matrix.multiply(x, &mut product);
    sum_squared_differences(&product, y).sqrt()
}

fn compare_products(matrix: &Csr, x: &[f64]) -> Result<()> {
    let shape = (matrix.nrows(), matrix.ncols());
    let theirs = sprs::CsMatViewI::new(shape, matrix.offsets(), matrix.columns(), matrix.values());
    let (packed, mut y) = (Packed::new(matrix), vec![0.0; x.len()]);
    let (sprs, ()) = quickest(|| {
        y.fill(0.0);
        sprs::prod::mul_acc_mat_vec_csr(theirs.view(), x, &mut y[..]);
    });
    if distance_from_product(matrix, x, &y) > 1e-13 * norm(x) {
        return Err("sprs gives another product".into());
    }
    let (csr, ()) = quickest(|| matrix.multiply(x, &mut y));
    let (packed, ()) = quickest(|| packed.multiply(x, &mut y));
    println!("| Product | ms | Speed over sprs |\n| --- | --- | --- |");
    for (name, seconds) in [("sprs", sprs), ("ours, CSR", csr), ("ours, packed", packed)] {
        println!("| {name} | {:.3} | {:.2}x |", 1e3 * seconds, sprs / seconds);
    }
    Ok(())
}

fn compare_solves(matrix: &Csr, b: &[f64]) -> Result<()> {
    println!("\n| Set-up and solve | ms | Time over ours |\n| --- | --- | --- |");
    let mut ours = None;
    for (name, solve) in solvers::all(matrix, b)? {
        let (seconds, x) = quickest(solve);
        let residual = distance_from_product(matrix, &x?, b) / norm(b);
        if residual <= ACCEPTED_RESIDUAL {
            let ratio = seconds / *ours.get_or_insert(seconds);
            println!("| {name} | {:.1} | {ratio:.2}x |", 1e3 * seconds);
        } else {
            println!("| {name} | not solved: residual {residual:.1e} | |");
        }
    }
    Ok(())
}
