//! Materials and walls: a chip heats an aluminium heat sink, whose fins shed the heat to the air.
//!
//! The model is a cross-section in SI units. The air is a solid (`k = 0`), and the fins lose heat
//! through the term `c (u - AIR)`, with `c` their coefficient of transfer over half their
//! thickness.

mod common;

use poisson_solve::plot::FieldMap;
use poisson_solve::{Boundary, Grid, Point, Problem, Result, Wall};

const ALUMINIUM: f64 = 200.0;
const AIR: f64 = 25.0;
const BASE: f64 = 0.005;
const PITCH: f64 = 0.006;
const FIN: f64 = 0.002;
const TRANSFER: f64 = 80.0;
const CHIP_FLUX: f64 = 1e5;

fn main() -> Result<()> {
    let is_metal = |p: Point| p.y < BASE || p.x % PITCH < FIN;
    let cooling = |p: Point| if p.y > BASE { TRANSFER / (FIN / 2.0) } else { 0.0 };
    let chip = |p: Point| if (p.x - 0.025).abs() < 0.006 { CHIP_FLUX } else { 0.0 };
    let solution = Problem::new(Grid::new([500, 300]).over([0.0..0.05, 0.0..0.03]))
        .conductivity(|p: Point| if is_metal(p) { ALUMINIUM } else { 0.0 })
        .shift(cooling)
        .source(|p: Point| cooling(p) * AIR)
        .all_walls(Boundary::sealed())
        .walls([Wall::YMin], Boundary::inflow(chip))
        .walls([Wall::YMax], Boundary::robin(TRANSFER, AIR))
        .solve()?;

    let power = solution.flows().get("ymin").expect("every wall has a flow");
    println!("{power:.0} W per metre of depth heat it to {:.1} °C", solution.statistics().max);
    let (title, domain) = ("A heat sink on a chip, in metres", solution.grid().domain());
    common::save("heat-sink", &FieldMap::new(title, "temperature (°C)", solution.values(), domain)?)
}
