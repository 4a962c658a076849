//! Materials and walls: a chip heats an aluminium heat sink, whose fins shed the heat to the air.
//!
//! The model is a cross-section in SI units. The air is a region with a Robin condition on its
//! surface, so it cools the fins, their tips and the base between them.

mod common;

use poisson_solve::plot::{FieldMap, View};
use poisson_solve::{Boundary, Grid, Point, Problem, Result, Wall};

const ALUMINIUM: f64 = 200.0;
const AIR: f64 = 25.0;
const BASE: f64 = 0.005;
const HEIGHT: f64 = 0.03;
const PITCH: f64 = 0.006;
const FIN: f64 = 0.002;
const TRANSFER: f64 = 80.0;
const CHIP_FLUX: f64 = 1e5;

fn main() -> Result<()> {
    let air = |p: Point| p.y > HEIGHT || p.y > BASE && p.x % PITCH > FIN;
    let chip = |p: Point| if (p.x - 0.025).abs() < 0.006 { CHIP_FLUX } else { 0.0 };
    let solution = Problem::new(Grid::new([250, 160]).over([0.0..0.05, 0.0..0.032]))
        .conductivity(ALUMINIUM)
        .region(air, Boundary::robin(TRANSFER, AIR))
        .all_walls(Boundary::sealed())
        .walls([Wall::YMin], Boundary::inflow(chip))
        .solve()?;

    let power = solution.flows().get("ymin").expect("every wall has a flow");
    println!("{power:.0} W per metre of depth heat it to {:.1} °C", solution.statistics().max);
    let view = View { label: Some("temperature (°C)".into()), ..View::default() };
    common::save("heat-sink", &FieldMap::of_solution(&solution, &view)?)
}
