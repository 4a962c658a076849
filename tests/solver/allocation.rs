//! A later solve allocates nothing.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

use poisson_solve::{Boundary, Grid, Options, Point, Problem, Solver};

use crate::support::*;

thread_local! {
    /// Each thread counts its own, so that tests running beside this one do not show.
    static ALLOCATIONS: Cell<usize> = const { Cell::new(0) };
}

struct Counting;

// SAFETY: every call is passed on unchanged to the system's allocator.
#[allow(unsafe_code)]
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.set(ALLOCATIONS.get() + 1);
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

/// What the threads of a pool allocate in the second of two rounds of `work`.
fn later_allocations(mut work: impl FnMut(usize) + Send) -> usize {
    let pool = rayon::ThreadPoolBuilder::new().num_threads(2).build().unwrap();
    let count = || pool.broadcast(|_| ALLOCATIONS.get()).into_iter().sum::<usize>();
    pool.install(|| work(0));
    let before = count();
    pool.install(|| work(1));
    count() - before
}

#[test]
fn a_later_solve_of_a_matrix_allocates_nothing() {
    let fixed =
        mapped(
            &laplacian(140, 130),
            |row, column, value| if row % 9 == 4 { f64::from(row == column) } else { value },
        );
    for matrix in [laplacian(140, 130), shuffled(&sealed_laplacian(140, 130)), fixed] {
        let sides = [1, 2].map(|seed| product(&matrix, &noise(matrix.nrows(), seed)));
        for precond in FOR_MATRICES {
            let (mut solver, mut x) =
                (Solver::with_options(&matrix, using(precond)).unwrap(), vec![0.0; matrix.nrows()]);
            let solve =
                |round: usize| assert!(solver.solve(&sides[round], &mut x).unwrap().iterations > 0);
            assert_eq!(later_allocations(solve), 0, "{precond}");
        }
    }
}

#[test]
fn a_later_source_and_solve_on_a_grid_allocate_nothing() {
    let disc = |p: Point| p.x.hypot(p.y) < 0.3;
    for problem in [
        Problem::new(Grid::square(150)),
        Problem::new(Grid::cube(27)).all_walls(Boundary::Periodic).conductivity(move |p| !disc(p)),
        Problem::new(Grid::square(150))
            .all_walls(Boundary::value(1.0))
            .conductivity(move |p| if disc(p) { 1e12 } else { 1.0 }),
    ] {
        let mut solver = problem
            .options(Options { balance: true, ..Options::default() })
            .assemble()
            .unwrap()
            .set_up()
            .unwrap();
        let mut sources = [1.0, 2.0]
            .map(|rate| Some(poisson_solve::Field::from(move |p: Point| (rate * p.x).sin())));
        let solve = |round: usize| {
            solver.set_source(sources[round].take().unwrap()).unwrap();
            assert!(solver.solve().unwrap().iterations > 0);
        };
        assert_eq!(later_allocations(solve), 0);
    }
}

#[test]
fn new_wall_values_and_the_fluxes_allocate_nothing() {
    let mut solver = Problem::new(Grid::square(150)).assemble().unwrap().set_up().unwrap();
    let mut flux = vec![0.0; 150 * 151];
    let step = |round: usize| {
        solver.set_wall_values([poisson_solve::Wall::XMin], 1.0 + round as f64).unwrap();
        assert!(solver.solve().unwrap().iterations > 0);
        solver.solution().write_flux(poisson_solve::Axis::Y, &mut flux).unwrap();
    };
    assert_eq!(later_allocations(step), 0);
}
