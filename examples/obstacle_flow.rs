//! A solver inside a simulation's loop: incompressible flow past a cylinder, by Chorin's
//! projection.
//!
//! Velocities live on the cells' faces, and lengths are in cells. Each step carries the velocity
//! along itself, and then adds the face fluxes of a pressure that cancel its divergence. The solver
//! is set up once, and each solve starts from the last pressure.

mod common;

use ndarray::{Array2, Zip, s};
use poisson_solve::plot::FieldMap;
use poisson_solve::{Axis, Boundary, Grid, GridSolver, Point, Problem, Result, Wall};

const NX: usize = 192;
const NY: usize = 64;
const TIME_STEP: f64 = 1.0;
const STEPS: usize = 500;

/// The cylinder is a little off the axis, so that its wake soon starts to swing.
fn is_fluid(x: f64, y: f64) -> bool {
    (x - 36.0).hypot(y - 33.3) > 8.0
}

/// One component of the velocity, on the faces across its axis.
struct Faces {
    values: Array2<f64>,
    /// From a cell's centre to its face before, as x and y.
    offset: (f64, f64),
}

impl Faces {
    /// Bilinear interpolation.
    fn at(&self, x: f64, y: f64) -> f64 {
        let split = |at: f64, len: usize| {
            let at = at.clamp(0.0, (len - 1) as f64);
            let before = (at as usize).min(len - 2);
            (before, at - before as f64)
        };
        let (i, across) = split(x - 0.5 - self.offset.0, self.values.ncols());
        let (j, up) = split(y - 0.5 - self.offset.1, self.values.nrows());
        let row = |j| (1.0 - across) * self.values[[j, i]] + across * self.values[[j, i + 1]];
        (1.0 - up) * row(j) + up * row(j + 1)
    }
}

struct Flow {
    u: Faces,
    v: Faces,
    pressure: GridSolver,
}

impl Flow {
    fn new() -> Result<Self> {
        // The pressure changes no flow through a sealed wall or into a solid; the outlet is open.
        let problem = Problem::new(Grid::new([NX, NY]).over([0.0..NX as f64, 0.0..NY as f64]))
            .conductivity(|p: Point| is_fluid(p.x, p.y))
            .all_walls(Boundary::sealed())
            .walls([Wall::XMax], Boundary::value(0.0));
        Ok(Self {
            u: Faces { values: Array2::ones((NY, NX + 1)), offset: (-0.5, 0.0) },
            v: Faces { values: Array2::zeros((NY + 1, NX)), offset: (0.0, -0.5) },
            pressure: problem.assemble()?.set_up()?,
        })
    }

    /// Each face takes the value from a step upstream, or zero if it touches the cylinder.
    fn advected(&self, faces: &Faces) -> Array2<f64> {
        let (dx, dy) = faces.offset;
        Array2::from_shape_fn(faces.values.dim(), |(j, i)| {
            let (x, y) = (i as f64 + 0.5 + dx, j as f64 + 0.5 + dy);
            let is_open = is_fluid(x + dx, y + dy) && is_fluid(x - dx, y - dy);
            let (u, v) = (self.u.at(x, y), self.v.at(x, y));
            if is_open { faces.at(x - TIME_STEP * u, y - TIME_STEP * v) } else { 0.0 }
        })
    }

    fn divergence(&self) -> Array2<f64> {
        let (u, v) = (&self.u.values, &self.v.values);
        &u.slice(s![.., 1..]) - &u.slice(s![.., ..-1]) + v.slice(s![1.., ..])
            - v.slice(s![..-1, ..])
    }

    fn step(&mut self) -> Result<()> {
        (self.u.values, self.v.values) = (self.advected(&self.u), self.advected(&self.v));
        // The fluxes' divergence is the source, so adding them leaves none.
        self.pressure.set_source(-self.divergence())?;
        self.pressure.solve()?.solved()?;
        self.u.values += &self.pressure.solution().flux(Axis::X)?;
        self.v.values += &self.pressure.solution().flux(Axis::Y)?;
        Ok(())
    }

    fn largest_divergence(&self) -> f64 {
        self.divergence().fold(0.0, |largest, value| value.abs().max(largest))
    }
}

fn main() -> Result<()> {
    let mut flow = Flow::new()?;
    (0..STEPS).try_for_each(|_| flow.step())?;
    println!("largest divergence after {STEPS} steps: {:.1e}", flow.largest_divergence());

    let mut speed = Array2::zeros((NY, NX));
    Zip::indexed(&mut speed).for_each(|(j, i), speed| {
        let (x, y) = (i as f64 + 0.5, j as f64 + 0.5);
        *speed = if is_fluid(x, y) { flow.u.at(x, y).hypot(flow.v.at(x, y)) } else { f64::NAN };
    });
    let domain = flow.pressure.solution().grid().domain();
    let map = FieldMap::new("Flow past a cylinder", "speed", speed.view().into_dyn(), domain)?;
    common::save("obstacle-flow", &map.without_contours())
}

#[test]
fn the_divergence_vanishes_and_all_the_inflow_leaves() -> Result<()> {
    let mut flow = Flow::new()?;
    for _ in 0..10 {
        flow.step()?;
        assert!(flow.largest_divergence() < 1e-7, "{}", flow.largest_divergence());
        assert!((flow.u.values.column(NX).sum() - NY as f64).abs() < 1e-5);
    }
    let beside_the_cylinder = flow.u.at(36.0, 45.0);
    assert!(beside_the_cylinder > 1.2, "{beside_the_cylinder}");
    Ok(())
}
