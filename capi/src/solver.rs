//! A matrix that is set up once and solved often.

use std::ffi::c_void;
use std::sync::Mutex;

use poisson_solve::cg::Preconditioner;
#[cfg(feature = "mpi")]
use poisson_solve::distributed::StencilSolver;
use poisson_solve::{Options, Report, Result, Solver, Status};

use crate::arrays::{optional, output, pair, size};
use crate::call::{Handle, create, free, with};
use crate::csr::Pattern;
use crate::options::{choices, poisson_options, tolerance};
use crate::ranks::Ranks;
use crate::report::{Reports, Watch, poisson_callback, poisson_report};
use crate::stencil::{Layout, Stencil};
use crate::{refuse, threads};

/// A matrix with its preconditioner.
pub struct poisson_solver(Mutex<State>);

impl Handle for poisson_solver {
    type State = State;

    fn state(&self) -> &Mutex<State> {
        &self.0
    }
}

pub struct State {
    engine: Engine,
    form: Form,
    /// The rows of this process.
    rows: usize,
    watch: Watch,
    ranks: Ranks,
}

enum Form {
    Csr(Pattern),
    Stencil(Layout),
}

#[allow(clippy::large_enum_variant, reason = "each is boxed in its handle")]
enum Engine {
    Whole(Solver),
    #[cfg(feature = "mpi")]
    Shared(StencilSolver),
}

impl Engine {
    fn for_stencil(stencil: &Stencil, options: Options, ranks: &Ranks) -> Result<Self> {
        match &ranks.0 {
            #[cfg(feature = "mpi")]
            Some(world) => world.stencil_solver(stencil.rows(), options).map(Self::Shared),
            _ => Solver::with_options(&stencil.to_csr()?, options).map(Self::Whole),
        }
    }

    fn whole(&mut self, what: &str) -> Result<&mut Solver> {
        #[allow(irrefutable_let_patterns, reason = "without MPI there is one kind")]
        let Self::Whole(solver) = self else { refuse!("{what} does not run on several ranks") };
        Ok(solver)
    }
}

impl State {
    fn solve(&mut self, b: &[f64], x: &mut [f64]) -> Result<Report> {
        let watch = self.watch.on(&self.ranks);
        match &mut self.engine {
            Engine::Whole(solver) => solver.solve_watched(b, x, watch),
            #[cfg(feature = "mpi")]
            Engine::Shared(solver) => solver.solve_watched(b, x, watch),
        }
    }
}

unsafe fn for_csr<I: Copy + Into<i64> + Sync>(
    rows: I,
    arrays: (*const I, *const I, *const f64),
    base: i32,
    options: *const poisson_options,
) -> Result<poisson_solver> {
    threads::start(1)?;
    let given = unsafe { poisson_options::or_default(options) };
    let (options, (pattern, matrix)) =
        (given.read()?, unsafe { Pattern::read(rows, arrays, base) }?);
    let engine = Engine::Whole(match unsafe { given.near_null(matrix.nrows()) }? {
        Some(near_null) => Solver::with_near_null(&matrix, options, near_null)?,
        None => Solver::with_options(&matrix, options)?,
    });
    let (form, rows) = (Form::Csr(pattern), matrix.nrows());
    Ok(poisson_solver(
        State { engine, form, rows, watch: Watch::default(), ranks: Ranks::default() }.into(),
    ))
}

/// Sets up a solver for a square matrix in compressed rows, with both its triangles. `offsets` has
/// rows + 1 values. They and `columns` count from `base`, which is 0 or 1. Rows need not be sorted,
/// and duplicates add up. `options` may be NULL. On failure `*solver` is NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn poisson_solver_new(
    solver: *mut *mut poisson_solver,
    rows: i32,
    offsets: *const i32,
    columns: *const i32,
    values: *const f64,
    base: i32,
    options: *const poisson_options,
) -> i32 {
    unsafe { create(solver, || for_csr(rows, (offsets, columns, values), base, options)) }
}

/// poisson_solver_new with 64-bit indices. The limit is 2^32 - 2 rows and as many entries.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn poisson_solver_new_i64(
    solver: *mut *mut poisson_solver,
    rows: i64,
    offsets: *const i64,
    columns: *const i64,
    values: *const f64,
    base: i32,
    options: *const poisson_options,
) -> i32 {
    unsafe { create(solver, || for_csr(rows, (offsets, columns, values), base, options)) }
}

/// Sets up a solver for a 5- or 7-point matrix on a box of 2 or 3 `dimensions`. `cells` and
/// `periodic` have a value for each axis, x first. Each other array has one for each cell: that
/// row's entry on the diagonal, or for the cell before or after it along x, y and z. Entries that
/// reach past a wall that is not periodic do not count.
///
/// `west`, `south` and `bottom` may all be NULL if the matrix is symmetric. So may `bottom` and
/// `top` in 2D, and `periodic`, `options` and `comm`. On failure `*solver` is NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn poisson_solver_new_stencil(
    solver: *mut *mut poisson_solver,
    dimensions: i32,
    cells: *const i32,
    periodic: *const i32,
    centre: *const f64,
    west: *const f64,
    east: *const f64,
    south: *const f64,
    north: *const f64,
    bottom: *const f64,
    top: *const f64,
    options: *const poisson_options,
    comm: *const i32,
) -> i32 {
    let make = || unsafe {
        let (ranks, slab) = Ranks::join(comm, dimensions, cells)?;
        let options = ranks.agree(poisson_options::or_default(options).read_scalar())?;
        let flags = ranks.agree(optional("periodic", periodic, slab.cells.len()))?.unwrap_or(&[]);
        let periodic = [0, 1, 2].map(|axis| flags.get(axis).is_some_and(|&flag| flag != 0));
        ranks.require_same("options or periodic axes", (options, periodic))?;
        let (rows, layout) = (slab.len(), Layout { slab, periodic });
        let stencil = layout.read(&ranks, (centre, [[west, south, bottom], [east, north, top]]))?;
        let (engine, form) =
            (Engine::for_stencil(&stencil, options, &ranks)?, Form::Stencil(layout));
        Ok(poisson_solver(State { engine, form, rows, watch: Watch::default(), ranks }.into()))
    };
    unsafe { create(solver, make) }
}

/// Takes new values for a CSR matrix, in the places of the first. The preconditioner is kept for as
/// long as it stays good. After a failure the solver has its earlier matrix.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn poisson_solver_update(
    solver: *mut poisson_solver,
    values: *const f64,
) -> i32 {
    let update = |State { engine, form, .. }: &mut State| {
        let Form::Csr(pattern) = form else {
            refuse!("this solver has a stencil; use poisson_solver_update_stencil")
        };
        engine.whole("a CSR matrix")?.update(&unsafe { pattern.with_values(values) }?)
    };
    unsafe { with(solver, update) }
}

/// poisson_solver_update for a stencil, with the arrays of poisson_solver_new_stencil.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn poisson_solver_update_stencil(
    solver: *mut poisson_solver,
    centre: *const f64,
    west: *const f64,
    east: *const f64,
    south: *const f64,
    north: *const f64,
    bottom: *const f64,
    top: *const f64,
) -> i32 {
    let update = |State { engine, form, ranks, .. }: &mut State| {
        let Form::Stencil(layout) = form else {
            refuse!("this solver has a CSR matrix; use poisson_solver_update")
        };
        let stencil =
            unsafe { layout.read(ranks, (centre, [[west, south, bottom], [east, north, top]])) }?;
        match engine {
            Engine::Whole(solver) => solver.update(&stencil.to_csr()?),
            #[cfg(feature = "mpi")]
            Engine::Shared(solver) => solver.update(stencil.rows()),
        }
    };
    unsafe { with(solver, update) }
}

/// Solves A x = b, from the guess in `x`. `report` may be NULL. In one process, a solve after the
/// first allocates nothing, unless an automatic choice changes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn poisson_solver_solve(
    solver: *mut poisson_solver,
    b: *const f64,
    x: *mut f64,
    report: *mut poisson_report,
) -> i32 {
    let report = unsafe { Reports::new(report, 1) };
    let solve = |state: &mut State| {
        let (b, x) = state.ranks.agree(unsafe { pair(["b", "x"], b, x, state.rows) })?;
        report.fill(&[state.solve(b, x)?])
    };
    unsafe { with(solver, solve) }
}

/// Solves for `count` right-hand sides, which lie one after another in `b`, as their guesses do in
/// `x`. It can be quicker than a solve for each. `reports` has `count` places, or is NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn poisson_solver_solve_many(
    solver: *mut poisson_solver,
    count: i32,
    b: *const f64,
    x: *mut f64,
    reports: *mut poisson_report,
) -> i32 {
    let reports = unsafe { Reports::new(reports, count.try_into().unwrap_or(0)) };
    let solve = |state: &mut State| {
        state.ranks.require_same("count", count)?;
        let (count, rows) = (size("count", count)?, state.rows);
        let (b, x) = state.ranks.agree(unsafe { pair(["b", "x"], b, x, count * rows) })?;
        if state.ranks.is_alone() {
            let watch = state.watch.on(&state.ranks);
            return reports.fill(&state.engine.whole("a block")?.solve_columns(b, x, watch)?);
        }
        let mut all: Vec<Report> = Vec::new();
        while all.len() < count && all.last().is_none_or(|last| last.status != Status::Stopped) {
            let span = all.len() * rows..(all.len() + 1) * rows;
            all.push(state.solve(&b[span.clone()], &mut x[span])?);
        }
        reports.fill(&all)
    };
    unsafe { with(solver, solve) }
}

/// Applies the preconditioner once, for the caller's own iteration: z is about A^-1 r. It does not
/// run on several ranks.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn poisson_solver_precondition(
    solver: *mut poisson_solver,
    r: *const f64,
    z: *mut f64,
) -> i32 {
    let apply = |State { engine, rows, .. }: &mut State| {
        let solver = engine.whole("the preconditioner alone")?;
        unsafe { pair(["r", "z"], r, z, *rows) }.map(|(r, z)| solver.apply(r, z))
    };
    unsafe { with(solver, apply) }
}

/// Writes the POISSON_METHOD_ and POISSON_PRECOND_ constants of what is in use. A solve may change
/// what was chosen automatically.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn poisson_solver_get_choices(
    solver: *mut poisson_solver,
    method: *mut i32,
    precond: *mut i32,
) -> i32 {
    let get = |State { engine, ranks, .. }: &mut State| {
        let [own_method, own_precond] = choices(&match engine {
            Engine::Whole(solver) => solver.summary(),
            #[cfg(feature = "mpi")]
            Engine::Shared(solver) => solver.summary(),
        });
        for (name, place, constant) in
            [("method", method, own_method), ("precond", precond, own_precond)]
        {
            ranks.agree(unsafe { output(name, place, 1) })?[0] = constant;
        }
        Ok(())
    };
    unsafe { with(solver, get) }
}

/// Changes those three options for later solves.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn poisson_solver_set_tolerance(
    solver: *mut poisson_solver,
    rtol: f64,
    atol: f64,
    max_iterations: i32,
) -> i32 {
    let set = |State { engine, ranks, .. }: &mut State| {
        ranks.require_same("tolerance", (rtol, atol, max_iterations))?;
        *match engine {
            Engine::Whole(solver) => solver.tolerance_mut(),
            #[cfg(feature = "mpi")]
            Engine::Shared(solver) => solver.tolerance_mut(),
        } = tolerance(rtol, atol, max_iterations)?;
        Ok(())
    };
    unsafe { with(solver, set) }
}

/// Sets what later solves call after each step. Both may be NULL. `context` stays the caller's.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn poisson_solver_set_callback(
    solver: *mut poisson_solver,
    callback: poisson_callback,
    context: *mut c_void,
) -> i32 {
    let set = |state: &mut State| {
        state.watch = Watch(callback, context);
        Ok(())
    };
    unsafe { with(solver, set) }
}

/// Frees a solver. NULL is allowed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn poisson_solver_free(solver: *mut poisson_solver) -> i32 {
    unsafe { free(solver) }
}
