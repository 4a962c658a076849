//! A Poisson problem on a box, which is described call by call and set up by its first solve.

use std::ffi::c_void;
use std::sync::Mutex;

use poisson_solve::{Grid, GridSolver, Result, Solution};

use crate::arrays::{input, optional, output, size};
use crate::call::{Handle, create, free, with};
use crate::fields::{Lent, Values};
use crate::options::{poisson_options, tolerance};
use crate::problem::{Condition, Description, POISSON_ALL_AXES};
use crate::ranks::{Ranks, Slab};
use crate::refuse;
use crate::report::{Reports, Watch, poisson_callback, poisson_report};

/// -div(k grad u) + c u = f on a box, by cell-centred finite volumes.
///
/// Where a call takes `values` and their `count`, that is 1 for a constant, or else one for each
/// cell. The values themselves are checked by the next solve. Any part may be set again between
/// solves, and the preconditioner is kept for as long as it stays good.
pub struct poisson_grid(Mutex<State>);

impl Handle for poisson_grid {
    type State = State;

    fn state(&self) -> &Mutex<State> {
        &self.0
    }
}

pub struct State {
    description: Description,
    solver: Option<(GridSolver, Lent)>,
    /// Whether the solver has the problem as it is described now.
    is_current: bool,
    is_solved: bool,
    guess: Option<Values>,
    watch: Watch,
    slab: Slab,
    ranks: Ranks,
}

impl State {
    fn own(&self) -> (&Ranks, &Slab) {
        (&self.ranks, &self.slab)
    }

    fn change(&mut self) -> &mut Description {
        self.is_current = false;
        &mut self.description
    }

    fn set_up(&mut self) -> Result<()> {
        let problem = self.ranks.share(self.description.problem());
        let source = Lent::new(&self.description.grid, &self.slab);
        match &mut self.solver {
            Some((solver, lent)) => solver.update(&problem).map(|()| *lent = source)?,
            None => self.solver = Some((problem.assemble()?.set_up()?, source)),
        }
        self.is_current = true;
        Ok(())
    }

    fn solution(&self) -> Result<&Solution> {
        match &self.solver {
            Some((solver, _)) if self.is_solved => Ok(solver.solution()),
            _ => refuse!("there is no solution yet; call poisson_grid_solve"),
        }
    }
}

/// Starts a problem with k = 1, c = 0, and u = 0 on every wall. `cells` has a value for each of the
/// 2 or 3 `dimensions`, x first. `domain` is xmin, xmax, ymin, ymax and so on, of the whole box; if
/// it is NULL, the cells are square and x runs from 0 to 1. `options` and `comm` may be NULL. On
/// failure `*grid` is NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn poisson_grid_new(
    grid: *mut *mut poisson_grid,
    dimensions: i32,
    cells: *const i32,
    domain: *const f64,
    options: *const poisson_options,
    comm: *const i32,
) -> i32 {
    let make = || unsafe {
        let (ranks, slab) = Ranks::join(comm, dimensions, cells)?;
        let options = ranks.agree(poisson_options::or_default(options).read_scalar())?;
        let mut grid = Grid::new(&slab.cells[..]);
        if let Some(ends) = ranks.agree(optional("domain", domain, 2 * slab.cells.len()))? {
            grid = grid.over(ends.chunks(2).map(|ends| ends[0]..ends[1]).collect::<Vec<_>>());
        }
        ranks.require_same("options or domain", (options, grid.domain()))?;
        grid.check()?;
        let (description, watch) = (Description::new(grid, options), Watch::default());
        let (solver, guess, is_current, is_solved) = (None, None, false, false);
        Ok(poisson_grid(
            State { description, solver, is_current, is_solved, guess, watch, slab, ranks }.into(),
        ))
    };
    unsafe { create(grid, make) }
}

/// Grades an axis by the rising coordinates of its faces, of which the whole box has one more than
/// its cells.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn poisson_grid_set_faces(
    grid: *mut poisson_grid,
    axis: i32,
    faces: *const f64,
    count: i64,
) -> i32 {
    let set = |state: &mut State| {
        state.ranks.require_same("axis or count", (axis, count))?;
        let axis = state.description.axis(axis)?;
        let needed = state.slab.cells[axis as usize] + 1;
        if count != needed as i64 {
            refuse!("there are {count} faces, but {axis} needs {needed}");
        }
        let faces = state.ranks.agree(unsafe { input("faces", faces, needed) })?;
        state.ranks.require_same("faces", faces)?;
        state.change().grid = state.description.grid.clone().with_faces(axis, faces)?;
        Ok(())
    };
    unsafe { with(grid, set) }
}

/// Revolves a 2D grid about its y axis, so that x is the radius.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn poisson_grid_set_axisymmetric(grid: *mut poisson_grid) -> i32 {
    let set = |state: &mut State| {
        let revolved = state.description.grid.clone().axisymmetric();
        revolved.check().map(|()| state.change().grid = revolved)
    };
    unsafe { with(grid, set) }
}

/// Sets k along one axis, or along POISSON_ALL_AXES. Where it is 0, a cell is an insulating solid.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn poisson_grid_set_conductivity(
    grid: *mut poisson_grid,
    axis: i32,
    values: *const f64,
    count: i64,
) -> i32 {
    let set = |state: &mut State| {
        state.ranks.require_same("axis", axis)?;
        let axis = (axis != POISSON_ALL_AXES).then(|| state.description.axis(axis)).transpose()?;
        let k = unsafe { Values::read(state.own(), "k", None, (values, count)) }?;
        let Description { conductivity, conductivity_along, .. } = state.change();
        match axis {
            Some(axis) => conductivity_along[axis as usize] = Some(k),
            None => (*conductivity, *conductivity_along) = (k, Default::default()),
        }
        Ok(())
    };
    unsafe { with(grid, set) }
}

/// Sets c, which is never negative.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn poisson_grid_set_shift(
    grid: *mut poisson_grid,
    values: *const f64,
    count: i64,
) -> i32 {
    let set = |state: &mut State| {
        state.change().shift = unsafe { Values::read(state.own(), "c", None, (values, count)) }?;
        Ok(())
    };
    unsafe { with(grid, set) }
}

/// Sets a wall's condition: POISSON_DIRICHLET, NEUMANN, ROBIN, PERIODIC or OPEN. Its arrays have
/// one value, or one for each cell on the wall; those that the kind has no use for may be NULL.
/// New `values` alone need no new set-up.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn poisson_grid_set_wall(
    grid: *mut poisson_grid,
    wall: i32,
    kind: i32,
    values: *const f64,
    count: i64,
    transfer: *const f64,
    transfer_count: i64,
) -> i32 {
    let set = |state: &mut State| {
        state.ranks.require_same("wall", wall)?;
        let (wall, given) =
            (state.description.wall(wall)?, [(values, count), (transfer, transfer_count)]);
        let new = unsafe { Condition::read(state.own(), Some(wall as usize / 2), kind, given) }?;
        let old = &mut state.description.walls[wall as usize];
        let values = new.new_values(old);
        state.is_current &= !state.ranks.any(values.is_none());
        if let Some(((solver, _), values)) = state.solver.as_mut().zip(values) {
            state.is_current =
                state.is_current && solver.set_wall_values([wall], values.field()).is_ok();
        }
        *old = new;
        Ok(())
    };
    unsafe { with(grid, set) }
}

/// Makes a region of the cells where `mask` is not 0, with the condition POISSON_DIRICHLET,
/// NEUMANN, ROBIN, PINNED or FLOATING. `number` counts from 1: it replaces that region, or adds the
/// next. Where regions overlap, the later wins.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn poisson_grid_set_region(
    grid: *mut poisson_grid,
    number: i32,
    mask: *const i32,
    kind: i32,
    values: *const f64,
    count: i64,
    transfer: *const f64,
    transfer_count: i64,
) -> i32 {
    let set = |state: &mut State| {
        state.ranks.require_same("region", number)?;
        let (number, next) = (size("the region", number)?, state.description.regions.len() + 1);
        if !(1..=next).contains(&number) {
            refuse!("the region's number must be from 1 to {next}, but is {number}");
        }
        let given = [(values, count), (transfer, transfer_count)];
        let region = unsafe {
            (Values::of_mask(state.own(), mask)?, Condition::read(state.own(), None, kind, given)?)
        };
        state.change().regions.splice(number - 1..number.min(next - 1), [region]);
        Ok(())
    };
    unsafe { with(grid, set) }
}

/// Sets where the next solve starts. Otherwise that is the last solution, or 0.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn poisson_grid_set_guess(
    grid: *mut poisson_grid,
    values: *const f64,
    count: i64,
) -> i32 {
    let set = |state: &mut State| {
        state.guess =
            Some(unsafe { Values::read(state.own(), "the guess", None, (values, count)) }?);
        Ok(())
    };
    unsafe { with(grid, set) }
}

/// Changes those three options for later solves.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn poisson_grid_set_tolerance(
    grid: *mut poisson_grid,
    rtol: f64,
    atol: f64,
    max_iterations: i32,
) -> i32 {
    let set = |state: &mut State| {
        state.ranks.require_same("tolerance", (rtol, atol, max_iterations))?;
        state.description.options.tolerance = tolerance(rtol, atol, max_iterations)?;
        Ok(())
    };
    unsafe { with(grid, set) }
}

/// Sets what later solves call after each step. Both may be NULL. `context` stays the caller's.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn poisson_grid_set_callback(
    grid: *mut poisson_grid,
    callback: poisson_callback,
    context: *mut c_void,
) -> i32 {
    let set = |state: &mut State| {
        state.watch = Watch(callback, context);
        Ok(())
    };
    unsafe { with(grid, set) }
}

/// Solves for the source `f`, and writes the solution to `u`, with NaN in solids. Each has a value
/// for each cell, and they may be one array. `f` may be NULL for no source, and so may `report`. In
/// one process, a solve after the first allocates nothing, unless the matrix has changed, a
/// guess was set, or a region floats.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn poisson_grid_solve(
    grid: *mut poisson_grid,
    f: *const f64,
    u: *mut f64,
    report: *mut poisson_report,
) -> i32 {
    let report = unsafe { Reports::new(report, 1) };
    let solve = |state: &mut State| {
        let len = state.slab.len();
        state.ranks.agree(unsafe { output("u", u, len) }.map(drop))?;
        state.is_solved = false;
        if !state.is_current {
            state.set_up()?;
        }
        let State { solver, ranks, description, guess, watch, .. } = state;
        let (solver, source) = solver.as_mut().expect("it was just set up");
        match ranks.agree(unsafe { optional("f", f, len) })? {
            // SAFETY: it has the slab's length, and the solver reads a source at once.
            Some(f) => unsafe { source.lend(f, |f| solver.set_source(f)) }?,
            None => solver.set_source(0.0)?,
        }
        guess.take().map_or(Ok(()), |guess| solver.set_guess(guess.field()))?;
        *solver.tolerance_mut() = description.options.tolerance;
        let outcome = solver.solve_watched(watch.on(ranks))?;
        solver.solution().write_values(unsafe { output("u", u, len) }?)?;
        state.is_solved = true;
        report.fill(&[outcome])
    };
    unsafe { with(grid, solve) }
}

/// Writes the last solution's -k du/d(axis) on each face across `axis`. There is one more of those
/// along it than there are cells, and `count` in all. It does not run on several ranks.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn poisson_grid_get_flux(
    grid: *mut poisson_grid,
    axis: i32,
    flux: *mut f64,
    count: i64,
) -> i32 {
    let get = |state: &mut State| {
        let flux = unsafe { output("flux", flux, size("the count", count)?) }?;
        state.solution()?.write_flux(state.description.axis(axis)?, flux)
    };
    unsafe { with(grid, get) }
}

/// Writes the last solution's inflow through each of the 4 or 6 walls, and then from each region:
/// `count` in all.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn poisson_grid_get_flows(
    grid: *mut poisson_grid,
    flows: *mut f64,
    count: i64,
) -> i32 {
    let get = |state: &mut State| {
        let all = state.solution()?.flows().through;
        let write = || {
            if count != all.len() as i64 {
                refuse!("there are {} walls and regions, but room for {count}", all.len());
            }
            unsafe { output("flows", flows, all.len()) }
        };
        state.ranks.agree(write())?.iter_mut().zip(&all).for_each(|(out, flow)| *out = flow.1);
        Ok(())
    };
    unsafe { with(grid, get) }
}

/// Frees a grid problem. NULL is allowed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn poisson_grid_free(grid: *mut poisson_grid) -> i32 {
    unsafe { free(grid) }
}
