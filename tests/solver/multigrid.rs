//! Iteration counts that do not grow with the size, whatever the shape.

use fastrand::Rng;
use ndarray::Array2;
use poisson_solve::poisson::Case;
use poisson_solve::{Axis, Boundary, Csr, Grid, Options, Point, Precond, Problem, Solver, Wall};

use crate::support::*;

fn check_steps(name: &str, problem: Problem, precond: Precond, most: usize) -> Result<(), String> {
    let grid = problem.grid().to_string();
    match problem
        .options(Options { balance: true, ..using(precond) })
        .solve()
        .map(|solution| solution.report().iterations)
    {
        Ok(steps) if steps <= most => Ok(()),
        steps => Err(format!("{name} on {grid} under {precond}: {steps:?}")),
    }
}

fn rough(p: Point) -> f64 {
    (40.0 * p.x * p.x + 23.0 * p.y + 7.0 * p.z).sin() + p.x
}

fn awkward_grids() -> impl Iterator<Item = Grid> {
    let flat = [
        [16, 16],
        [17, 17],
        [31, 64],
        [100, 100],
        [127, 129],
        [130, 66],
        [255, 251],
        [300, 7],
        [7, 300],
    ];
    let solid = [[16, 16, 16], [17, 19, 23], [33, 30, 5], [3, 40, 41]];
    flat.map(Grid::new).into_iter().chain(solid.map(Grid::new))
}

#[test]
fn the_built_in_case_takes_at_most_12_steps_on_any_shape() {
    let grids = awkward_grids().chain([257, 997, 1000, 1025].map(Grid::square));
    assert_all(
        grids.map(|grid| check_steps("dirichlet", Case::Dirichlet.problem(grid), Precond::Mg, 12)),
    );
}

#[test]
fn sealed_walls_take_at_most_12_steps_on_any_shape() {
    assert_all(
        awkward_grids()
            .chain([Grid::new([257, 255])])
            .map(|grid| check_steps("neumann", Case::Neumann.problem(grid), Precond::Mg, 12)),
    );
}

fn assert_periodic_walls_take_few_steps(grids: impl Iterator<Item = Grid>, most: usize) {
    assert_all(grids.flat_map(|grid| {
        let problem = Problem::new(grid).source(rough);
        let along = |axis: Axis| problem.clone().walls(axis.walls(), Boundary::Periodic);
        [
            ("x", along(Axis::X)),
            ("y", along(Axis::Y)),
            ("all", problem.clone().all_walls(Boundary::Periodic)),
        ]
        .map(|(name, problem)| check_steps(name, problem, Precond::Mg, most))
    }));
}

#[test]
fn periodic_walls_take_at_most_14_steps_at_odd_and_even_sizes() {
    assert_periodic_walls_take_few_steps(awkward_grids(), 14);
}

#[test]
fn a_seam_that_stays_odd_on_every_level_takes_at_most_15_steps() {
    assert_periodic_walls_take_few_steps([[257, 255], [255, 513]].map(Grid::new).into_iter(), 15);
}

#[test]
fn long_cells_and_thin_grids_take_about_the_usual_steps() {
    let stretched =
        [[100.0, 1.0], [1.0, 100.0]].map(|[x, y]| Grid::square(101).over([0.0..x, 0.0..y]));
    let slabs = [[100.0, 1.0, 1.0], [1.0, 1.0, 0.01]]
        .map(|sides| Grid::cube(23).over(sides.map(|side| 0.0..side)));
    let thin = [[1, 1], [1, 997], [997, 1], [2, 5000], [5000, 2]].map(Grid::new);
    assert_all(stretched.into_iter().chain(slabs).chain(thin).flat_map(|grid| {
        [Precond::Auto, Precond::Mg].map(|precond| {
            check_steps("rough", Problem::new(grid.clone()).source(rough), precond, 20)
        })
    }));
}

#[test]
fn a_thin_grid_gets_the_factor_s_answer_in_the_usual_steps() {
    for cells in
        [&[13, 700][..], &[5, 4, 301], &[3, 40, 37], &[40, 37, 3], &[2, 20, 150], &[40, 37, 1]]
    {
        let grid =
            Grid::new(cells).over(cells.iter().map(|&len| 0.0..len as f64).collect::<Vec<_>>());
        let uniform = Problem::new(grid).source(rough).walls(Axis::X.walls(), Boundary::Periodic);
        let k = |p: Point| 2.0 + (p.x + 0.3 * p.y - 0.1 * p.z).sin();
        for problem in [uniform.clone().conductivity(k), uniform] {
            let [geometric, direct] = [Precond::Mg, Precond::Direct]
                .map(|precond| problem.clone().options(using(precond)).solve().unwrap());
            assert!(geometric.report().iterations <= 16, "{cells:?}: {:?}", geometric.report());
            assert_near(&values(&geometric), &values(&direct), 1e-6);
        }
    }
}

#[test]
fn steps_at_most_double_when_a_hard_medium_grows_sixteenfold() {
    type Medium = fn(f64) -> f64;
    let media: [(&str, Medium); 3] = [
        ("jumps", |draw| if draw < 0.3 { 1e6 } else { 1.0 }),
        ("spread", |draw| 1e3f64.powf(draw)),
        ("pores", |draw| f64::from(draw < 0.75)),
    ];
    for (name, medium) in media {
        let [small, large] = [64, 256].map(|side| {
            let mut rng = Rng::with_seed(4);
            let blocks = Array2::from_shape_simple_fn((side / 4, side / 4), || medium(rng.f64()));
            let k = Array2::from_shape_fn((side, side), |(y, x)| blocks[(y / 4, x / 4)]);
            let problem = Problem::new(Grid::square(side))
                .conductivity(k)
                .all_walls(Boundary::value(|p: Point| p.x));
            problem.solve().unwrap().report().iterations
        });
        assert!(large <= 2 * small, "{name} went from {small} steps to {large}");
    }
}

#[test]
fn a_scatter_of_good_conductors_takes_few_steps_under_either_multigrid() {
    let is_island = |p: Point| (120.0 * p.x).sin() * (130.0 * p.y + 9.0 * p.x).sin() > 0.3;
    let problem = Problem::new(Grid::new([601, 405]))
        .conductivity(move |p: Point| if is_island(p) { 1e6 } else { 1.0 })
        .walls([Wall::XMin], Boundary::value(1.0));
    let [geometric, algebraic] = [Precond::Mg, Precond::Amg].map(|precond| {
        let solution = problem.clone().options(using(precond)).solve().unwrap();
        assert!(solution.report().iterations <= 25, "{precond}: {:?}", solution.report());
        values(&solution)
    });
    assert_near(&geometric, &algebraic, 1e-6);
}

fn solves_quickly(name: &str, matrix: &Csr, precond: Precond, most: usize) -> Result<(), String> {
    let b = product(matrix, &noise(matrix.nrows(), 3));
    let (mut solver, mut x) =
        (Solver::with_options(matrix, using(precond)).unwrap(), vec![0.0; b.len()]);
    let (steps, kind) = (solver.solve(&b, &mut x).unwrap().iterations, solver.summary().precond);
    let residual = relative_residual(matrix, &b, &x);
    let is_good = steps <= most && kind == Precond::Mg && residual <= 1e-8;
    is_good.then_some(()).ok_or(format!("{name}: {steps} steps of {kind} to {residual:e}"))
}

/// The sum over the axes of the stiffness along one times the masses along the others, for cells or
/// elements of these `widths`. `mass` is the part of an element's that links its two ends.
fn tensor_product(widths: &[Vec<f64>], mass: f64) -> Csr {
    let factors = |widths: &[f64], at: usize, to: usize| match (widths[at], widths[at + 1]) {
        (left, right) if at == to => [1.0 / left + 1.0 / right, (left + right) * (0.5 - mass)],
        _ => [-1.0 / widths[at.max(to)], mass * widths[at.max(to)]],
    };
    let (mut entries, mut len) = (vec![(0, 0, 0.0, 1.0)], 1);
    for widths in widths {
        let nodes = widths.len() - 1;
        let pairs =
            (0..nodes).flat_map(|at| (at.max(1) - 1..nodes.min(at + 2)).map(move |to| (at, to)));
        let extended = pairs.flat_map(|(at, to)| {
            let [k, m] = factors(widths, at, to);
            entries
                .iter()
                .map(move |e| (e.0 + len * at, e.1 + len * to, e.2 * m + e.3 * k, e.3 * m))
        });
        (entries, len) = (extended.collect(), len * nodes);
    }
    csr(len, entries.into_iter().filter(|entry| entry.2 != 0.0).map(|e| (e.0, e.1, e.2)))
}

#[test]
fn grids_graded_towards_their_walls_take_at_most_14_steps() {
    let widths = |cells: usize, steepness: f64| -> Vec<f64> {
        let width = |at| (steepness * (2.0 * at as f64 / cells as f64 - 1.0)).cosh().powi(-2);
        (0..=cells).map(width).collect()
    };
    let cases: [&[(usize, f64)]; 6] = [
        &[(150, 3.0), (131, 3.0)],
        &[(97, 5.0), (120, 0.0)],
        &[(64, 0.0), (201, 4.0)],
        &[(30, 3.0), (27, 3.0), (33, 3.0)],
        &[(20, 0.0), (41, 3.0), (25, 0.0)],
        &[(40, 3.0), (2, 0.0), (45, 2.0)],
    ];
    assert_all(cases.map(|axes| {
        let widths: Vec<_> =
            axes.iter().map(|&(cells, steepness)| widths(cells, steepness)).collect();
        solves_quickly(&format!("{axes:?}"), &tensor_product(&widths, 0.0), Precond::Mg, 14)
    }));
}

#[test]
fn open_walls_round_an_electrode_take_at_most_20_steps() {
    assert_all([Grid::new([90, 71]), Grid::new([20, 17, 22])].map(|grid| {
        let is_inside = |p: Point| f64::from((p.x - 0.5).hypot(p.y - 0.4).hypot(0.1 * p.z) < 0.2);
        let problem =
            Problem::new(grid).all_walls(Boundary::Open).walls([Wall::YMin], Boundary::value(0.0));
        check_steps("open", problem.fix(is_inside, 1.0), Precond::Mg, 20)
    }));
}

#[test]
fn bilinear_and_trilinear_elements_get_geometric_multigrid() {
    let cases: [&[(usize, f64)]; 5] = [
        &[(70, 1.0), (53, 1.0)],
        &[(64, 1.0), (65, 30.0)],
        &[(41, 1000.0), (90, 1.0)],
        &[(17, 1.0), (14, 1.0), (19, 1.0)],
        &[(16, 1.0), (21, 1.1), (12, 8.0)],
    ];
    assert_all(cases.into_iter().flat_map(|axes| {
        [0.0, 0.3].map(|unevenness| {
            let uneven = |&(nodes, width): &(usize, f64)| {
                (0..=nodes).map(|at| width * (1.0 + unevenness * (at as f64).sin())).collect()
            };
            let matrix = tensor_product(&axes.iter().map(uneven).collect::<Vec<_>>(), 1.0 / 6.0);
            solves_quickly(&format!("{axes:?}, {unevenness}"), &matrix, Precond::Auto, 20)
        })
    }));
}

#[test]
fn a_link_that_leaves_the_lattice_is_noticed_wherever_it_lies() {
    let grid = tensor_product(&[vec![1.0; 41], vec![1.0; 51]], 1.0 / 6.0);
    for (a, b) in [(39, 40), (1239, 1280), (700, 702), (1500, 1999)] {
        let matrix = csr(2000, grid.entries().chain(link(a, b, 1.0)));
        assert_refused(Solver::with_options(&matrix, using(Precond::Mg)), &["natural order"]);
    }
}

#[test]
fn a_grid_is_recognised_in_a_bare_matrix_and_any_other_gets_algebraic_multigrid() {
    let [flat, solid] = [&[130, 85][..], &[17, 13, 14]].map(|cells| {
        let problem =
            Problem::new(Grid::new(cells)).conductivity(|p: Point| 2.0 + (p.x * p.y + p.z).sin());
        problem.assemble().unwrap().matrix().unwrap()
    });
    for (matrix, precond, grid) in [
        (&flat, Precond::Mg, Some("130x85")),
        (&solid, Precond::Mg, Some("17x13x14")),
        (&shuffled(&flat), Precond::Amg, None),
    ] {
        let (mut solver, b) = (Solver::new(matrix).unwrap(), noise(matrix.nrows(), 1));
        let mut x = vec![0.0; b.len()];
        assert!(solver.solve(&b, &mut x).unwrap().iterations <= 25);
        assert!(relative_residual(matrix, &b, &x) < 1e-8);
        let summary = solver.summary();
        assert_eq!((summary.precond, summary.grid.as_deref()), (precond, grid));
        assert!(summary.levels.len() > 2 && summary.operator_complexity() < 3.0);
    }
    assert_eq!(Solver::new(&laplacian(127, 85)).unwrap().summary().precond, Precond::Fft);
    assert_refused(Solver::with_options(&shuffled(&flat), using(Precond::Mg)), &["natural order"]);
}

#[test]
fn plain_cg_has_real_work_on_the_built_in_cases_and_sees_the_condition_number() {
    for case in [Case::Dirichlet, Case::Neumann] {
        let report =
            case.problem(Grid::square(64)).options(using(Precond::None)).solve().unwrap().report();
        assert!(report.iterations > 64, "{report:?}");
    }
    let (_, report) = try_solve(&laplacian(30, 30), &noise(900, 1), using(Precond::None)).unwrap();
    assert_close(report.condition_estimate, (std::f64::consts::PI / 62.0).tan().powi(-2), 0.01);
}

#[test]
fn a_pore_that_touches_only_the_inlet_costs_no_steps() {
    let steps = |pocket: f64| {
        let is_wall = |p: Point| (0.25..0.3).contains(&p.x.max(p.y));
        let k = move |p: Point| match p.x.max(p.y) < 0.25 {
            true => pocket,
            false => f64::from(!is_wall(p)) * (2.0 + (9.0 * p.x * p.y).sin()),
        };
        let problem = Problem::new(Grid::square(120))
            .conductivity(k)
            .walls(Axis::Y.walls(), Boundary::inflow(0.0))
            .walls([Axis::X.walls()[0]], Boundary::value(3.0));
        let solution = problem.options(using(Precond::Amg)).solve().unwrap();
        assert!(pocket == 0.0 || (values(&solution)[1210] - 3.0).abs() < 1e-13);
        solution.report().iterations
    };
    let [solid, open] = [0.0, 1.7].map(steps);
    assert!(open <= solid + 2, "{open} steps against {solid}");
}
