//! Good conductors among poor ones, where a small residual says little.

use std::ops::ControlFlow;

use fastrand::Rng;
use poisson_solve::poisson::effective;
use poisson_solve::{Axis, Error, Options, Precond, Storage};

use crate::network::{Region, SEALED, Side, Sketch};
use crate::support::*;

const CONTRASTS: [f64; 5] = [1e6, 1e8, 1e10, 1e12, 1e14];

/// A unit drop along x over blocks that conduct `contrast` times better than the rest. Some float,
/// and some touch the walls.
fn islands(cells: &[usize], contrast: f64, seed: u64) -> Sketch {
    let (mut sketch, mut rng) = (Sketch::new(cells), Rng::with_seed(seed));
    let is_island: Vec<bool> = (0..sketch.len()).map(|_| rng.f64() < 0.22).collect();
    let side = 1 + seed as usize % 3;
    let corner = |cell: usize| -> usize {
        let along =
            |axis| cell / sketch.stride(axis) % cells[axis] / side * side * sketch.stride(axis);
        (0..cells.len()).map(along).sum()
    };
    let k = (0..sketch.len()).map(|cell| if is_island[corner(cell)] { contrast } else { 1.0 });
    sketch.k = vec![k.collect(); cells.len()];
    sketch.sides.fill(SEALED);
    sketch.sides[..2].copy_from_slice(&[Side::Value(1.0), Side::Value(0.0)]);
    sketch
}

fn each_medium() -> impl Iterator<Item = (String, Sketch)> {
    CONTRASTS.into_iter().flat_map(|contrast| {
        (0..6).map(move |seed| {
            let cells: &[usize] = if seed < 4 { &[33, 30] } else { &[10, 8, 7] };
            (format!("contrast {contrast:e}, seed {seed}"), islands(cells, contrast, seed))
        })
    })
}

/// `auto` must solve it. A preconditioner that was forced may give up, but never be wrong.
fn check(name: &str, sketch: &Sketch) -> Vec<Result<(), String>> {
    let answer = sketch.answer();
    let under = |precond| {
        let mut options = using(precond);
        options.tolerance.max_iterations = Some(1500);
        let outcome = match sketch.problem(options).solve() {
            Ok(solution) => answer.check(&solution),
            Err(Error::NotSolved(_)) if precond != Precond::Auto => Ok(()),
            Err(error) => Err(error.to_string()),
        };
        outcome.map_err(|fault| format!("{name}, {precond}: {fault}"))
    };
    FOR_GRIDS.map(under).into()
}

#[test]
fn a_drop_across_islands_gives_the_right_field_and_flows() {
    assert_all(each_medium().flat_map(|(name, sketch)| check(&name, &sketch)));
}

#[test]
fn a_good_path_between_the_walls_hides_no_island() {
    assert_all(each_medium().flat_map(|(name, mut sketch)| {
        let (good, nx) = (sketch.k[0].iter().copied().fold(0.0, f64::max), sketch.cells[0]);
        sketch.k.iter_mut().for_each(|k| k[..nx].fill(good));
        check(&name, &sketch)
    }));
}

#[test]
fn a_source_among_islands_gives_the_right_field_and_flows() {
    assert_all(each_medium().flat_map(|(name, mut sketch)| {
        sketch.source = noise(sketch.len(), 1).iter().map(|value| 2.0 + value).collect();
        sketch.sides[..2]
            .copy_from_slice(&[Side::Value(0.0), Side::Robin { transfer: 2.0, ambient: 0.0 }]);
        check(&name, &sketch)
    }));
}

#[test]
fn electrodes_far_from_zero_among_islands_give_the_right_flows() {
    assert_all(each_medium().flat_map(|(name, mut sketch)| {
        let cells = (0..sketch.len()).map(|cell| cell % 97 == 45).collect();
        sketch.regions.push(Region { cells, value: 300.5, is_pin: false });
        sketch.sides[..2].copy_from_slice(&[Side::Value(301.0), SEALED]);
        sketch.source = noise(sketch.len(), 2);
        check(&name, &sketch)
    }));
}

#[test]
fn a_sealed_box_of_islands_gives_the_right_field() {
    assert_all(each_medium().flat_map(|(name, mut sketch)| {
        sketch.sides[..2].copy_from_slice(&[Side::Inflow(1.0), Side::Inflow(-1.0)]);
        check(&name, &sketch)
    }));
}

#[test]
fn islands_that_nothing_flows_through_take_the_value_of_their_wall() {
    assert_all(each_medium().flat_map(|(name, mut sketch)| {
        sketch.sides[..2].copy_from_slice(&[Side::Value(0.7), SEALED]);
        check(&name, &sketch)
    }));
}

#[test]
fn a_good_conductor_that_is_barely_cooled_gives_the_right_flows() {
    assert_all([[1, 1], [3, 1], [20, 17]].into_iter().flat_map(|cells| {
        let mut sketch = Sketch::new(&cells);
        sketch.k.iter_mut().for_each(|k| k.fill(1e13));
        sketch.source.fill(0.3);
        sketch.sides =
            vec![Side::Value(0.7), Side::Robin { transfer: 1.0, ambient: 0.0 }, SEALED, SEALED];
        check(&format!("{cells:?}"), &sketch)
    }));
}

#[test]
fn many_islands_take_few_steps_at_any_contrast() {
    let drives = [[Side::Value(1.0), Side::Value(0.0)], [Side::Inflow(1.0), Side::Inflow(-1.0)]];
    for (contrast, ends) in
        [1e6, 1e10, 1e14].into_iter().flat_map(|contrast| drives.map(|ends| (contrast, ends)))
    {
        let mut sketch = islands(&[150, 150], contrast, 2);
        sketch.sides[..2].copy_from_slice(&ends);
        let mut options = Options::default();
        options.tolerance.max_iterations = Some(150);
        let flows = sketch
            .problem(options)
            .solve()
            .unwrap_or_else(|error| panic!("{contrast:e}, {ends:?}: {error}"))
            .flows();
        assert_close(flows.get("xmin").unwrap(), -flows.get("xmax").unwrap(), 1e-5);
    }
}

#[test]
fn a_box_that_is_barely_anchored_finds_its_level_and_its_shape() {
    for weak in [1e-4, 1e-8, 1e-12] {
        let mut sealed = Sketch::new(&[24, 20]);
        sealed.sides.fill(SEALED);
        sealed.source = noise(sealed.len(), 3);
        let (mut cooled, mut absorbing) = (sealed.clone(), sealed);
        cooled.sides[1] = Side::Robin { transfer: weak, ambient: 2.0 };
        absorbing.shift.fill(weak);
        for sketch in [cooled, absorbing] {
            let (found, expected) =
                (values(&sketch.problem(Options::default()).solve().unwrap()), sketch.answer().u);
            assert_near(&found, &expected, 1e-5);
            // The level is of the order of `1 / weak`, and its rounding blurs the shape.
            let shape = |u: &[f64]| u.iter().map(|value| value - u[0]).collect::<Vec<_>>();
            assert_near(&shape(&found), &shape(&expected), 1e-5 + 1e-14 / weak);
        }
    }
}

#[test]
fn the_effective_conductivity_of_islands_is_their_flow() {
    for (name, sketch) in each_medium() {
        let (grid, k) = (sketch.grid(), sketch.array(&sketch.k[0]));
        let found = effective(&grid, k, Axis::X, Options::default(), |_| ControlFlow::Continue(()))
            .unwrap();
        assert!(found.report.unwrap().status.is_solved(), "{name}");
        let section: f64 = grid.domain()[1..].iter().map(|range| range.end).product();
        assert_close(found.conductivity, sketch.answer().flow(0) / section, 1e-5);
    }
}

#[test]
fn the_flux_is_the_same_through_every_section_of_islands() {
    for (name, sketch) in each_medium() {
        let options = Options { storage: Storage::MatrixFree, ..Options::default() };
        let flux = sketch.problem(options).solve().expect(&name).flux(Axis::X).unwrap();
        let area: f64 = sketch.widths[1..].iter().product();
        let sections = flux.axis_iter(ndarray::Axis(flux.ndim() - 1));
        let flows: Vec<f64> = sections.map(|section| section.sum() * area).collect();
        assert_near(&flows, &vec![sketch.answer().flow(0); flows.len()], 1e-5);
    }
}

#[test]
fn islands_given_as_a_bare_matrix_have_the_right_field() {
    assert_all((0..18).map(|seed| {
        let mut sketch = islands(&[36, 31], 1e6, seed / 3);
        match seed % 3 {
            0 => {}
            1 => sketch.sides[..2].copy_from_slice(&[Side::Inflow(1.0), Side::Inflow(-1.0)]),
            _ => {
                sketch.sides[..2].copy_from_slice(&[Side::Value(0.0), SEALED]);
                sketch.source.fill(1.0);
            }
        }
        let assembly = sketch.problem(Options::default()).assemble().unwrap();
        let (x, report) =
            try_solve(&assembly.matrix().unwrap(), assembly.rhs(), Options::default()).unwrap();
        match distance(&x, &sketch.answer().u) {
            ..1e-5 if report.status.is_solved() && report.iterations < 200 => Ok(()),
            error => Err(format!("seed {seed}: off by {error:e}, {report:?}")),
        }
    }));
}

#[test]
fn walls_at_1e5_do_not_hide_a_source_of_1() {
    let mut sketch = Sketch::new(&[40, 40]);
    sketch.source.fill(1.0);
    let rise = sketch.answer().u;
    sketch.sides.fill(Side::Value(1e5));
    for precond in FOR_GRIDS {
        let u = values(&sketch.problem(using(precond)).solve().unwrap());
        assert_near(&u.iter().map(|u| u - 1e5).collect::<Vec<_>>(), &rise, 1e-5);
    }
}
