//! A grid problem as its caller has described it so far.

use poisson_solve::{Axis, Boundary, Grid, Options, Problem, Result, Wall};

use crate::fields::Values;
use crate::ranks::{Ranks, Slab};
use crate::refuse;

/// Every axis.
pub const POISSON_ALL_AXES: i32 = -1;
/// The axis along which cells are adjacent in memory.
pub const POISSON_X: i32 = 0;
/// The second axis.
pub const POISSON_Y: i32 = 1;
/// The third axis.
pub const POISSON_Z: i32 = 2;

/// The wall at the lowest x.
pub const POISSON_XMIN: i32 = 0;
/// The wall at the highest x.
pub const POISSON_XMAX: i32 = 1;
/// The wall at the lowest y.
pub const POISSON_YMIN: i32 = 2;
/// The wall at the highest y.
pub const POISSON_YMAX: i32 = 3;
/// The wall at the lowest z.
pub const POISSON_ZMIN: i32 = 4;
/// The wall at the highest z.
pub const POISSON_ZMAX: i32 = 5;

/// The values are u, on the surface.
pub const POISSON_DIRICHLET: i32 = 0;
/// The values are the inflow k du/dn, for each unit of area.
pub const POISSON_NEUMANN: i32 = 1;
/// The inflow is transfer (values - u).
pub const POISSON_ROBIN: i32 = 2;
/// A wall is joined to the opposite one, which must be periodic too.
pub const POISSON_PERIODIC: i32 = 3;
/// Free space goes on beyond a wall.
pub const POISSON_OPEN: i32 = 4;
/// The values are u, at the centres of a region's cells.
pub const POISSON_PINNED: i32 = 5;
/// A region is a conductor of unknown value. The one value is its net flow.
pub const POISSON_FLOATING: i32 = 6;

/// What holds on a wall or a region.
pub enum Condition {
    Dirichlet(Values),
    Neumann(Values),
    Robin { ambient: Values, transfer: Values },
    Periodic,
    Open,
    Pinned(Values),
    Floating(f64),
}

impl Condition {
    /// `across` is a wall's axis, or `None` for a region.
    pub unsafe fn read(
        own @ (ranks, _): (&Ranks, &Slab),
        across: Option<usize>,
        kind: i32,
        [values, transfer]: [(*const f64, i64); 2],
    ) -> Result<Self> {
        ranks.require_same("kind of condition", kind)?;
        let read = |name, given| unsafe { Values::read(own, name, across, given) };
        Ok(match (kind, across) {
            (POISSON_DIRICHLET, _) => Self::Dirichlet(read("values", values)?),
            (POISSON_NEUMANN, _) => Self::Neumann(read("values", values)?),
            (POISSON_ROBIN, _) => Self::Robin {
                ambient: read("values", values)?,
                transfer: read("transfer", transfer)?,
            },
            (POISSON_PERIODIC, Some(_)) => Self::Periodic,
            (POISSON_OPEN, Some(_)) => Self::Open,
            (POISSON_PINNED, None) => Self::Pinned(read("values", values)?),
            (POISSON_FLOATING, None) => match read("values", values)? {
                Values::Constant(flow) => Self::Floating(flow),
                Values::Array(..) => refuse!("a floating region takes one value, its net flow"),
            },
            (_, Some(_)) => refuse!("{kind} is no kind of wall"),
            (_, None) => refuse!("{kind} is no kind of region"),
        })
    }

    /// What is given, if nothing else has changed since `old`. The matrix then stays as it is.
    pub fn new_values(&self, old: &Self) -> Option<&Values> {
        match (self, old) {
            (Self::Dirichlet(new), Self::Dirichlet(_)) | (Self::Neumann(new), Self::Neumann(_)) => {
                Some(new)
            }
            (Self::Robin { ambient, transfer }, Self::Robin { transfer: old, .. }) => {
                (transfer == old).then_some(ambient)
            }
            _ => None,
        }
    }

    fn boundary(&self) -> Boundary<'_> {
        match self {
            Self::Dirichlet(values) | Self::Pinned(values) => Boundary::value(values.field()),
            Self::Neumann(values) => Boundary::inflow(values.field()),
            Self::Robin { ambient, transfer } => Boundary::robin(transfer.field(), ambient.field()),
            Self::Periodic => Boundary::Periodic,
            Self::Open => Boundary::Open,
            Self::Floating(_) => Boundary::value(0.0),
        }
    }
}

pub struct Description {
    pub grid: Grid,
    pub options: Options,
    pub conductivity: Values,
    pub conductivity_along: [Option<Values>; 3],
    pub shift: Values,
    pub walls: Vec<Condition>,
    /// Each with its mask.
    pub regions: Vec<(Values, Condition)>,
}

impl Description {
    pub fn new(grid: Grid, options: Options) -> Self {
        Self {
            walls: grid
                .walls()
                .iter()
                .map(|_| Condition::Dirichlet(Values::Constant(0.0)))
                .collect(),
            grid,
            options,
            conductivity: Values::Constant(1.0),
            conductivity_along: Default::default(),
            shift: Values::Constant(0.0),
            regions: Vec::new(),
        }
    }

    pub fn axis(&self, number: i32) -> Result<Axis> {
        let Some(&axis) = self.grid.axes().get(number as usize) else {
            refuse!("{number} is no axis of the {} grid", self.grid)
        };
        Ok(axis)
    }

    pub fn wall(&self, number: i32) -> Result<Wall> {
        let Some(&wall) = self.grid.walls().get(number as usize) else {
            refuse!("{number} is no wall of the {} grid", self.grid)
        };
        Ok(wall)
    }

    pub fn problem(&self) -> Problem<'_> {
        let mut problem = Problem::new(self.grid.clone())
            .options(self.options)
            .conductivity(self.conductivity.field())
            .shift(self.shift.field());
        for (&axis, own) in self.grid.axes().iter().zip(&self.conductivity_along) {
            if let Some(own) = own {
                problem = problem.conductivity_along(axis, own.field());
            }
        }
        for (&wall, condition) in self.grid.walls().iter().zip(&self.walls) {
            problem = problem.walls([wall], condition.boundary());
        }
        self.regions.iter().fold(problem, |problem, (mask, condition)| match condition {
            Condition::Pinned(values) => problem.pin(mask.field(), values.field()),
            Condition::Floating(flow) => problem.floating(mask.field(), *flow),
            _ => problem.region(mask.field(), condition.boundary()),
        })
    }
}
