//! What only the library shows.

use std::f64::consts::TAU;

use ndarray::Array2;
use poisson_solve::io::Expression;
use poisson_solve::{Axis, Boundary, Field, Grid, Point, Problem, Wall};

fn formula(text: &str) -> Expression {
    Expression::parse(text).unwrap()
}

#[test]
fn a_level_set_is_resolved_like_an_expression() {
    let grid = Grid::square(128).over([-1.0..1.0, -1.0..1.0]);
    let ring = |sign: f64, r: f64| {
        Field::level_set(&grid, move |p: Point| sign * (p.x.hypot(p.y) - r), 1.0, 0.0).unwrap()
    };
    let coax = Problem::new(grid.clone()).fix(ring(1.0, 0.3), 1.0).fix(ring(-1.0, 0.9), 0.0);
    let flow = coax.solve().unwrap().flows().get("fix1").unwrap();
    assert!((flow * 3f64.ln() / TAU - 1.0).abs() < 3e-4, "{flow}");
}

#[test]
fn a_shape_on_the_faces_gives_the_matrix_of_its_cells() {
    let problem = Problem::new(Grid::new([20, 10])).source(1.0);
    let resolved =
        problem.clone().conductivity(formula("(1+x)*where(y<0.3,1,5)")).fix(formula("x>0.7"), 1.0);
    let k = |p: Point| (1.0 + p.x) * if p.y < 0.3 { 1.0 } else { 5.0 };
    let sampled = problem.conductivity(k).fix(|p: Point| p.x > 0.7, 1.0);
    let [a, b] = [resolved, sampled].map(|problem| problem.assemble().unwrap());
    assert_eq!(a.matrix().unwrap().values(), b.matrix().unwrap().values());
    assert_eq!(a.rhs(), b.rhs());
}

#[test]
fn cut_cells_give_the_same_bits_on_any_number_of_threads() {
    let solve = |threads| {
        let problem = Problem::new(Grid::square(200))
            .conductivity(formula("1+9*(x+y<0.6)"))
            .source(formula("hypot(x-.2,y-.7)<.1"))
            .region(formula("hypot(x-.6,y-.5)<.2"), Boundary::robin(3.0, 1.0));
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        pool.install(|| problem.solve().unwrap().values().mapv(f64::to_bits))
    };
    assert_eq!(solve(1), solve(3));
}

#[test]
fn new_wall_values_give_what_a_new_problem_does() {
    let problem = |value: f64, inflow: f64| {
        let problem = Problem::new(Grid::square(24)).source(1.0).fix(formula("x+y<0.4"), 2.0);
        problem
            .walls([Wall::XMax], Boundary::value(value))
            .walls([Wall::YMax], Boundary::inflow(inflow))
    };
    let mut solver = problem(0.0, 1.0).assemble().unwrap().set_up().unwrap();
    solver.set_wall_values([Wall::XMax], 3.0).unwrap();
    solver.set_wall_values([Wall::YMax], -2.0).unwrap();
    solver.solve().unwrap();
    let mut flux = vec![f64::NAN; 25 * 24];
    solver.solution().write_flux(Axis::X, &mut flux).unwrap();
    let fresh = problem(3.0, -2.0).solve().unwrap().flux(Axis::X).unwrap();
    assert!(flux.iter().zip(&fresh).all(|(a, b)| (a - b).abs() < 1e-6));
}

#[test]
fn an_update_may_move_the_end_of_open_space() {
    let problem = |shift: f64| {
        Problem::new(Grid::square(16)).all_walls(Boundary::Open).source(1.0).shift(shift)
    };
    let mut solver = problem(100.0).assemble().unwrap().set_up().unwrap();
    solver.solve().unwrap();
    solver.update(&problem(1e-4)).unwrap();
    solver.solve().unwrap();
    assert_eq!(solver.solution().values(), problem(1e-4).solve().unwrap().values());
}

#[test]
fn expressions_take_arrays_constants_and_erf() {
    let grid = Grid::new([3, 2]);
    let expression = Expression::parse_with("a*u.npy + x", &[("a".into(), 100.0)], &[]).unwrap();
    let u = Array2::from_shape_fn((2, 3), |(y, x)| (x + 3 * y) as f64);
    let field = expression.with_arrays(&grid, vec![(&u).into()]).unwrap();
    let solution = Problem::new(grid).pin(1.0, field).solve().unwrap();
    assert_eq!(solution.values()[[1, 1]], 400.5);
    for (text, exact) in [
        ("erf(0.5)", 0.520_499_877_813_046_5),
        ("erf(-2)", -0.995_322_265_018_952_7),
        ("erfc(1.5)", 0.033_894_853_524_689_27),
        ("erfc(5)", 1.537_459_794_428_035e-12),
    ] {
        assert!((formula(text).constant().unwrap() / exact - 1.0).abs() < 1e-14, "{text}");
    }
}

/// The bounds of each function must not hide a crossing, which dense sampling would find.
#[test]
fn the_length_of_a_comparison_matches_dense_sampling() {
    let functions = "sin cos tan atan sinh cosh tanh asinh exp cbrt erf erfc abs floor round sign";
    let unary = functions.split(' ').map(|name| format!("{name}(9*x-4)"));
    let others = "asin(2*x-1) acos(2*x-1) atanh(1.9*x-1+.05) acosh(1+x) log(x+.1) sqrt(x) x^x 1/(x+.1) \
                  (3*x-1)^3 (7*x)%1 atan2(x-.4,.3-x) hypot(x-.4,.1) min(x,1-x) where(x<.4,x,x^2)";
    for inner in unary.chain(others.split_whitespace().map(Into::into)) {
        let source = formula(&format!("abs({inner} + x/7 - 0.41) < 0.2"));
        let xs: Vec<f64> = (0..100_000).map(|at| (f64::from(at) + 0.5) / 1e5).collect();
        let mut values = vec![0.0; xs.len()];
        source.fill_line(&xs, 0.0, 0.0, &mut values);
        let problem = Problem::new(Grid::new([3, 1]).over([0.0..1.0, 0.0..1.0])).source(source);
        let total: f64 = problem.assemble().unwrap().rhs().iter().sum();
        assert!((total - values.iter().sum::<f64>() / 1e5).abs() < 1e-4, "{inner}: {total}");
    }
}
