//! The description of a problem.

use super::{Assembly, Field, Solution};
use crate::grid::{Axis, Communicator, Grid, Wall};
use crate::{Options, Result};

/// What holds on a wall or on a region's surface. Inflows are per unit of area.
#[derive(Clone)]
#[non_exhaustive]
pub enum Boundary<'a> {
    /// `u` is given.
    Value(Field<'a>),
    /// The inflow `k du/dn` is given.
    Inflow(Field<'a>),
    /// The inflow is `transfer (ambient - u)`.
    Robin {
        /// The coefficient of transfer, never negative.
        transfer: Field<'a>,
        /// The value outside.
        ambient: Field<'a>,
    },
    /// The wall is joined to the opposite one, which must be periodic too.
    Periodic,
    /// Space goes on beyond the wall, with what is found at it but no source. `u` tends to 0 where
    /// space is open in three directions, and otherwise stays bounded.
    Open,
}

impl<'a> Boundary<'a> {
    /// A Dirichlet wall.
    pub fn value(value: impl Into<Field<'a>>) -> Self {
        Self::Value(value.into())
    }

    /// A Neumann wall.
    pub fn inflow(inflow: impl Into<Field<'a>>) -> Self {
        Self::Inflow(inflow.into())
    }

    /// A wall that nothing crosses.
    pub fn sealed() -> Self {
        Self::inflow(0.0)
    }

    /// A Robin wall, as for cooling by convection.
    pub fn robin(transfer: impl Into<Field<'a>>, ambient: impl Into<Field<'a>>) -> Self {
        Self::Robin { transfer: transfer.into(), ambient: ambient.into() }
    }
}

/// A part of the box that is not solved for.
#[derive(Clone)]
pub(super) struct Region<'a> {
    pub cells: Field<'a>,
    pub condition: Boundary<'a>,
    pub role: Role,
    pub name: String,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Role {
    /// Its value holds on its surface.
    Electrode,
    /// Its value holds at its cells' centres.
    Pin,
    /// An electrode whose value is to give this net flow.
    Floating(f64),
    /// A solid with a Neumann or Robin condition on its surface.
    Surface,
}

/// `-div(k grad u) + c u = f` on a grid. It starts with `f = 0`, `k = 1`, `c = 0`, and `u = 0` on
/// every wall. Nothing is checked until it is assembled.
///
/// ```
/// use poisson_solve::{Axis, Boundary, Grid, Point, Problem, Wall};
///
/// let solution = Problem::new(Grid::square(64))
///     .conductivity(|p: Point| if p.x < 0.5 { 1.0 } else { 3.0 })
///     .walls([Wall::XMin], Boundary::value(1.0))
///     .walls(Axis::Y.walls(), Boundary::sealed())
///     .solve()?;
/// assert!((solution.flows().get("xmin").unwrap() - 1.5).abs() < 1e-6);
/// # Ok::<(), poisson_solve::Error>(())
/// ```
#[derive(Clone)]
pub struct Problem<'a> {
    pub(super) grid: Grid,
    pub(super) source: Field<'a>,
    pub(super) conductivity: Field<'a>,
    pub(super) conductivity_along: [Option<Field<'a>>; 3],
    pub(super) shift: Field<'a>,
    pub(super) walls: [Option<Boundary<'a>>; 6],
    pub(super) regions: Vec<Region<'a>>,
    pub(super) points: Vec<(Vec<f64>, f64)>,
    pub(super) options: Options,
    pub(crate) comm: Communicator,
}

impl<'a> Problem<'a> {
    /// A problem that nothing drives yet.
    pub fn new(grid: Grid) -> Self {
        Self {
            grid,
            source: 0.0.into(),
            conductivity: 1.0.into(),
            conductivity_along: Default::default(),
            shift: 0.0.into(),
            walls: Default::default(),
            regions: Vec::new(),
            points: Vec::new(),
            options: Options::default(),
            comm: Communicator::ALONE,
        }
    }

    /// Sets `f`.
    pub fn source(self, source: impl Into<Field<'a>>) -> Self {
        Self { source: source.into(), ..self }
    }

    /// Sets `k`, which is never negative. Where it is zero, a cell is an insulating solid.
    pub fn conductivity(self, conductivity: impl Into<Field<'a>>) -> Self {
        Self { conductivity: conductivity.into(), ..self }
    }

    /// Sets `k` along one axis only.
    pub fn conductivity_along(mut self, axis: Axis, conductivity: impl Into<Field<'a>>) -> Self {
        self.conductivity_along[axis as usize] = Some(conductivity.into());
        self
    }

    /// Sets `c`, which is never negative.
    pub fn shift(self, shift: impl Into<Field<'a>>) -> Self {
        Self { shift: shift.into(), ..self }
    }

    /// Sets the condition on some walls, such as `[Wall::XMin]` or `Axis::Y.walls()`.
    pub fn walls(mut self, walls: impl IntoIterator<Item = Wall>, boundary: Boundary<'a>) -> Self {
        walls.into_iter().for_each(|wall| self.walls[wall as usize] = Some(boundary.clone()));
        self
    }

    /// Sets the condition on every wall.
    pub fn all_walls(self, boundary: Boundary<'a>) -> Self {
        let walls = self.grid.walls();
        self.walls(walls.iter().copied(), boundary)
    }

    /// Adds an electrode: `value` holds on the surface of the region where `region` is not zero.
    /// Its flow is named `fix1`, `fix2` and so on. Where regions overlap, the later wins.
    pub fn fix(self, region: impl Into<Field<'a>>, value: impl Into<Field<'a>>) -> Self {
        self.region(region, Boundary::value(value))
    }

    /// Like [`Problem::fix`], with a value, an inflow or a Robin condition on the surface. Under
    /// the last two, the region is a solid.
    pub fn region(self, region: impl Into<Field<'a>>, condition: Boundary<'a>) -> Self {
        let is_held = matches!(condition, Boundary::Value(_));
        self.add(region.into(), condition, if is_held { Role::Electrode } else { Role::Surface })
    }

    /// Like [`Problem::fix`], for a conductor of unknown value from which `flow` comes in all.
    /// [`Solution::floating`] gives the value.
    pub fn floating(self, region: impl Into<Field<'a>>, flow: f64) -> Self {
        self.add(region.into(), Boundary::value(0.0), Role::Floating(flow))
    }

    /// Like [`Problem::fix`], but `value` holds at the cells' centres, as in image editing. Its
    /// flow is named `pin1`, `pin2` and so on.
    pub fn pin(self, region: impl Into<Field<'a>>, value: impl Into<Field<'a>>) -> Self {
        self.add(region.into(), Boundary::value(value), Role::Pin)
    }

    fn add(mut self, cells: Field<'a>, condition: Boundary<'a>, role: Role) -> Self {
        let is_pin = role == Role::Pin;
        let earlier = self.regions.iter().filter(|region| (region.role == Role::Pin) == is_pin);
        let name = format!("{}{}", if is_pin { "pin" } else { "fix" }, 1 + earlier.count());
        self.regions.push(Region { cells, condition, role, name });
        self
    }

    /// Adds a charge or a well of this `strength` at `[x, y]` or `[x, y, z]`. Off the axis of an
    /// axisymmetric grid it is a ring.
    pub fn point_source(mut self, at: impl Into<Vec<f64>>, strength: f64) -> Self {
        self.points.push((at.into(), strength));
        self
    }

    /// Sets how it is to be solved.
    pub fn options(self, options: Options) -> Self {
        Self { options, ..self }
    }

    /// The grid.
    pub fn grid(&self) -> &Grid {
        &self.grid
    }

    /// Checks the problem and builds its matrix and right-hand side.
    pub fn assemble(&self) -> Result<Assembly> {
        Assembly::new(self)
    }

    /// Assembles, sets up and solves.
    ///
    /// # Errors
    /// If the problem is malformed, has no solution, or was not solved.
    pub fn solve(&self) -> Result<Solution> {
        let mut solver = self.assemble()?.set_up()?;
        solver.solve()?.solved()?;
        Ok(solver.into_solution())
    }
}
