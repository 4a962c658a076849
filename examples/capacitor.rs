//! Electrodes: the flow from a plate is its charge over the permittivity, which gives the
//! capacitance.

mod common;

use poisson_solve::plot::{FieldMap, View};
use poisson_solve::{Boundary, Grid, Point, Problem, Result};

const WIDTH: f64 = 1.0;
const GAP: f64 = 0.3;
const THICKNESS: f64 = 0.05;

fn main() -> Result<()> {
    let grid = Grid::new([300, 200]).over([-1.5..1.5, -1.0..1.0]);
    // The plates' sides lie on faces of the cells, so a closure describes them exactly.
    let plate = |side: f64| {
        move |p: Point| {
            p.x.abs() < WIDTH / 2.0 && (GAP / 2.0..GAP / 2.0 + THICKNESS).contains(&(side * p.y))
        }
    };
    let solution = Problem::new(grid)
        .all_walls(Boundary::Open)
        .fix(plate(1.0), 0.5)
        .fix(plate(-1.0), -0.5)
        .solve()?;

    let charge = solution.flows().get("fix1").expect("the first electrode has this name");
    println!("capacitance per depth, over the permittivity: {charge:.3}");
    println!("without the fringing field it would be {:.3}", WIDTH / GAP);
    let (title, label) = ("A parallel-plate capacitor at 1 V", "potential (V)");
    let view = View { title: Some(title.into()), label: Some(label.into()), ..View::default() };
    common::save("capacitor", &FieldMap::of_solution(&solution, &view)?)
}
