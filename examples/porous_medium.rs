//! Solids and fluxes: a unit drop in pressure drives a flow between randomly placed grains.

mod common;

use ndarray::{ArrayD, Axis as ArrayAxis, Slice, Zip};
use poisson_solve::plot::FieldMap;
use poisson_solve::{Axis, Boundary, Grid, Point, Problem, Result, Solution, Wall};

const GRAINS: usize = 170;
const RADIUS: f64 = 0.03;

/// The flux along `axis` at the cells' centres: the mean of the two faces'.
fn centred_flux(solution: &Solution, axis: Axis) -> Result<ArrayD<f64>> {
    let (flux, along) = (solution.flux(axis)?, ArrayAxis(1 - axis as usize));
    let [before, after] =
        [Slice::from(..-1), Slice::from(1..)].map(|faces| flux.slice_axis(along, faces));
    Ok((&before + &after) / 2.0)
}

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
    let speed = Zip::from(&centred_flux(&solution, Axis::X)?)
        .and(&centred_flux(&solution, Axis::Y)?)
        .and(solution.values())
        // A few narrow throats would take up the whole colour scale.
        .map_collect(|x, y, u| if u.is_nan() { f64::NAN } else { x.hypot(*y).min(1.5) });
    let map = FieldMap::new(title, "speed, up to 1.5", speed.view(), solution.grid().domain())?;
    common::save("porous-medium", &map.without_contours())
}
