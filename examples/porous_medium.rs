//! Solids and fluxes: a unit drop in pressure drives a flow between randomly placed grains.

mod common;

use poisson_solve::plot::{FieldMap, View};
use poisson_solve::{Axis, Boundary, Grid, Point, Problem, Result, Wall};

const GRAINS: usize = 170;
const RADIUS: f64 = 0.03;

fn main() -> Result<()> {
    let mut random = fastrand::Rng::with_seed(1);
    let grains: Vec<_> = (0..GRAINS).map(|_| (random.f64(), random.f64())).collect();
    let is_pore = |p: Point| {
        grains.iter().all(|(x, y)| (p.x - x).powi(2) + (p.y - y).powi(2) > RADIUS * RADIUS)
    };
    let solution = Problem::new(Grid::square(600))
        .conductivity(is_pore)
        .walls([Wall::XMin], Boundary::value(1.0))
        .walls(Axis::Y.walls(), Boundary::sealed())
        .solve()?;

    // On a unit square with a unit drop, the flow is the effective conductivity.
    let conductivity = solution.flows().get("xmin").expect("every wall has a flow");
    let title = format!("Flow between grains: effective conductivity {conductivity:.3}");
    println!("{title}");
    let view = View { title: Some(title), flux: true, ..View::default() };
    common::save("porous-medium", &FieldMap::of_solution(&solution, &view)?)
}
