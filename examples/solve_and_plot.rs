//! Solves Poisson's equation for a source and a sink in a grounded box, and plots the solution.

mod common;

use poisson_solve::plot::FieldMap;
use poisson_solve::{Grid, Point, Problem, Result};

fn main() -> Result<()> {
    let blob = |p: Point, x: f64, y: f64| (-((p.x - x).hypot(p.y - y) / 0.1).powi(2)).exp();
    let source = |p: Point| 300.0 * blob(p, 0.3, 0.35) - 200.0 * blob(p, 0.7, 0.65);
    let solution = Problem::new(Grid::square(400)).source(source).solve()?;

    let report = solution.report();
    println!("{} after {} iterations", report.status, report.iterations);
    let title = "A source and a sink in a grounded box";
    common::save(
        "solution",
        &FieldMap::new(title, "u", solution.values(), solution.grid().domain())?,
    )
}
