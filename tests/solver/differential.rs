//! Seeded hard systems, against elimination in twice the precision.
//!
//! No success may be off by more than ten times the larger of its own estimate and the tolerance,
//! and `auto` must solve whatever plain elimination gets right to 1e-5.

use std::ops::Range;

use fastrand::Rng;
use poisson_solve::{Csr, Options, Precond, Report, Solver};
use rayon::prelude::*;

use crate::elimination::{Double, eliminate, eliminate_with_pivots};
use crate::network::{SEALED, Side, Sketch};
use crate::support::*;

const FORCED: [Precond; 5] =
    [Precond::Mg, Precond::Amg, Precond::Amg, Precond::Jacobi, Precond::Direct];

fn decades(rng: &mut Rng, exponents: Range<f64>) -> f64 {
    10f64.powf(exponents.start + rng.f64() * (exponents.end - exponents.start))
}

/// Nodes on a lattice, each in one of a few parts: discs, stripes or a scatter of blocks.
struct Layout {
    nx: usize,
    parts: Vec<usize>,
}

impl Layout {
    fn new(rng: &mut Rng) -> Self {
        let (nx, ny) = (rng.usize(5..36), rng.usize(5..60));
        let discs: Vec<_> =
            (0..rng.usize(1..5)).map(|_| [rng.f64(), rng.f64(), 0.05 + 0.25 * rng.f64()]).collect();
        let (kind, width, salt) = (rng.u8(..4), rng.usize(2..9), rng.u64(..));
        let part = |node: usize| {
            let (x, y) = (node % nx, node / nx);
            let is_inside = |&[cx, cy, radius]: &[f64; 3]| {
                (x as f64 / nx as f64 - cx).hypot(y as f64 / ny as f64 - cy) < radius
            };
            match kind {
                0 => y / (2 * width),
                1 => Rng::with_seed(salt ^ (x / width + 100 * (y / width)) as u64)
                    .usize(..6)
                    .saturating_sub(3),
                _ => discs.iter().rposition(is_inside).map_or(0, |disc| disc + 1),
            }
        };
        Self { nx, parts: (0..nx * ny).map(part).collect() }
    }

    /// The lattice's links and, if `is_irregular`, some random ones nearby.
    fn pairs(&self, rng: &mut Rng, is_irregular: bool) -> Vec<(usize, usize)> {
        let (nx, len) = (self.nx, self.parts.len());
        let east = (0..len).filter(|node| node % nx + 1 < nx).map(|node| (node, node + 1));
        let others = (0..if is_irregular { len / 2 } else { 0 }).map(|_| rng.usize(..len - nx - 2));
        let others: Vec<_> = others.collect();
        let others = others.into_iter().map(|node| (node, node + nx - 2 + rng.usize(..5)));
        east.chain((nx..len).map(|node| (node - nx, node))).chain(others).collect()
    }

    /// Links between parts are `cut` times the others; none if that is zero.
    fn graph(&self, rng: &mut Rng, cut: f64) -> Entries {
        let (is_irregular, spread) = (rng.bool(), [0.0, 0.3, 1.0][rng.usize(..3)]);
        let weighted = |(a, b): (usize, usize)| {
            let across = if self.parts[a] == self.parts[b] { 1.0 } else { cut };
            link(a, b, across * decades(rng, -spread..0.0))
        };
        let pairs = self.pairs(&mut Rng::with_seed(cut.to_bits()), is_irregular);
        pairs.into_iter().flat_map(weighted).filter(|entry| entry.2 != 0.0).collect()
    }

    /// Linear elements on jittered nodes, with `k` of `contrast` in the odd parts.
    fn elements(&self, rng: &mut Rng, contrast: f64) -> Entries {
        let nx = self.nx;
        let jittered = |node| [node % nx, node / nx].map(|at| at as f64 + 0.45 * (rng.f64() - 0.5));
        let points: Vec<_> = (0..self.parts.len()).map(jittered).collect();
        let corners = (0..points.len() - nx).filter(|node| node % nx + 1 < nx);
        let triangles =
            corners.flat_map(|at| [[at, at + 1, at + nx], [at + 1, at + nx + 1, at + nx]]);
        let stiffness = |nodes: [usize; 3]| {
            let k = if self.parts[nodes[0]] % 2 == 1 { contrast } else { 1.0 };
            [0, 1, 2].map(|corner| {
                let [a, b, c] = [0, 1, 2].map(|step| nodes[(corner + step) % 3]);
                let [u, v] =
                    [b, c].map(|node| [0, 1].map(|axis| points[node][axis] - points[a][axis]));
                link(b, c, k * (u[0] * v[0] + u[1] * v[1]) / (u[0] * v[1] - u[1] * v[0]) / 2.0)
            })
        };
        triangles.flat_map(stiffness).flatten().collect()
    }
}

/// The sets of rows that hang together, in order.
fn components(matrix: &Csr) -> Vec<Vec<usize>> {
    let mut label: Vec<usize> = (0..matrix.nrows()).collect();
    let lower = |label: &mut [usize], (a, b, _): (usize, usize, f64)| {
        let least = label[a].min(label[b]);
        std::mem::replace(&mut label[a], least) != std::mem::replace(&mut label[b], least)
    };
    while matrix.entries().filter(|&entry| lower(&mut label, entry)).count() > 0 {}
    let mut sets = vec![Vec::new(); label.len()];
    label.iter().enumerate().for_each(|(row, &label)| sets[label].push(row));
    sets.retain(|set| !set.is_empty());
    sets
}

struct System {
    name: &'static str,
    matrix: Csr,
    b: Vec<f64>,
    floating: Vec<Vec<usize>>,
    parts: Vec<usize>,
}

fn system(rng: &mut Rng) -> System {
    let layout = Layout::new(rng);
    let (len, nx, weak) = (layout.parts.len(), layout.nx, decades(rng, -12.0..-3.0));
    let name = ["weak cuts", "inclusions", "pockets", "scaled", "singular"][rng.usize(..5)];
    let mut entries = match (name, rng.u8(..3)) {
        ("inclusions", 0) => layout.elements(rng, weak),
        ("inclusions", _) | ("scaled", 0) => layout.elements(rng, 1.0 / weak),
        ("pockets", _) | ("singular", 0) => layout.graph(rng, 0.0),
        _ => layout.graph(rng, weak),
    };
    let diagonal = csr(len, entries.clone());
    let mut anchors = vec![0.0; len];
    if name != "singular" {
        (0..nx)
            .flat_map(|x| [x, len - 1 - x])
            .for_each(|node| anchors[node] = diagonal.get(node, node) / 2.0);
    }
    if name == "pockets" {
        anchors.iter_mut().for_each(|anchor| *anchor += weak.max(1e-11));
    }
    entries.extend(anchors.iter().enumerate().map(|(node, &anchor)| (node, node, anchor)));
    let matrix = csr(len, entries);
    let floating = if name == "singular" { components(&matrix) } else { Vec::new() };
    let mut b = match rng.u8(..5) {
        0 => noise(len, rng.u64(..)),
        1 => product(&matrix, &noise(len, rng.u64(..))),
        2 => product(
            &matrix,
            &(0..len)
                .map(|node| (node as f64 / 50.0).sin() + layout.parts[node] as f64)
                .collect::<Vec<_>>(),
        ),
        3 if name != "singular" => {
            (0..len).map(|node| if node < nx { anchors[node] } else { 0.0 }).collect()
        }
        _ => (0..len).map(|node| f64::from(layout.parts[node] == 0)).collect(),
    };
    for rows in &floating {
        let mean = rows.iter().map(|&row| b[row]).sum::<f64>() / rows.len() as f64;
        rows.iter().for_each(|&row| b[row] -= mean);
    }
    let (reach, unit) =
        (if name == "scaled" { 3.0 * rng.f64() } else { 0.0 }, 2f64.powi(rng.i32(-60..60)));
    let scales: Vec<f64> = (0..len).map(|_| decades(rng, 0.0..reach)).collect();
    let matrix =
        mapped(&matrix, |row, column, value| unit * value * (scales[row] * scales[column]));
    b.iter_mut().zip(&scales).for_each(|(b, scale)| *b *= scale);
    System { name, matrix, b, floating, parts: layout.parts }
}

/// A system of at most 600 rows that is not symmetric, or not definite.
fn general_system(rng: &mut Rng) -> System {
    let mut layout = Layout::new(rng);
    layout.parts.truncate(layout.nx * (layout.parts.len().min(560) / layout.nx));
    let (mut len, nx) = (layout.parts.len(), layout.nx);
    let weak = if rng.bool() { 1.0 } else { decades(rng, -12.0..-1.0) };
    let mut entries = match rng.u8(..4) {
        0 => layout.elements(rng, 1.0 / weak),
        _ => layout.graph(rng, weak),
    };
    let diffusion = csr(len, entries.clone());
    let walls = (0..nx).flat_map(|x| [x, len - 1 - x]);
    entries.extend(walls.map(|node| (node, node, diffusion.get(node, node) / 2.0)));
    let names =
        ["rows scaled", "upwind", "conservative", "central", "waves", "constraints", "noise"];
    let name = names[rng.usize(..names.len())];
    let (peclet, [a, b, c]) = (decades(rng, -3.0..2.5), [(); 3].map(|()| rng.f64() - 0.5));
    // A stream with sources and sinks, in proportion to each link.
    let flow = |from: usize, to: usize| {
        let (x, y) = ((from + to) as f64 / 2.0 % nx as f64, (from + to) as f64 / 2.0 / nx as f64);
        let along =
            if from.abs_diff(to) == 1 { (a * y + c * x).sin() } else { (b * x + c * y).cos() };
        peclet * along * diffusion.get(from, to).abs() * if to > from { 1.0 } else { -1.0 }
    };
    let links = diffusion
        .entries()
        .filter(|entry| entry.0 != entry.1)
        .map(|it| (it.0, it.1, flow(it.0, it.1)));
    match name {
        "upwind" => entries
            .extend(links.flat_map(|(i, j, out)| [(i, i, -out.min(0.0)), (i, j, out.min(0.0))])),
        "conservative" => entries
            .extend(links.flat_map(|(i, j, out)| [(i, i, out.max(0.0)), (i, j, out.min(0.0))])),
        "central" => {
            entries.extend(links.flat_map(|(i, j, out)| [(i, i, -out / 2.0), (i, j, out / 2.0)]))
        }
        "waves" => {
            let shift = decades(rng, -3.0..-0.3) * if rng.bool() { weak } else { 1.0 };
            entries.extend((0..len).map(|node| (node, node, -shift * diffusion.get(node, node))));
        }
        "constraints" => {
            let (nodes, slack) = (len, if rng.bool() { 0.0 } else { decades(rng, -8.0..0.0) });
            for first in (0..nodes - 1).step_by(rng.usize(15..60)) {
                let last = if first == 0 && rng.bool() { nodes } else { first + 2 };
                let border = (first..last).map(|node| (node, 0.5 + rng.f64())).collect::<Vec<_>>();
                entries.extend(
                    border.iter().flat_map(|&(node, it)| [(len, node, it), (node, len, it)]),
                );
                entries.push((len, len, -slack));
                len += 1;
            }
        }
        "noise" => entries.iter_mut().for_each(|entry| entry.2 *= 4.0 * rng.f64() - 1.5),
        _ => {}
    }
    let reaches = [name == "rows scaled" || rng.u8(..5) == 0, rng.u8(..8) == 0];
    let [rows, columns] = reaches.map(|is_scaled| {
        let (reach, is_by_part) = (if is_scaled { 8.0 * rng.f64() } else { 0.0 }, rng.bool());
        let of_parts = [(); 3].map(|()| decades(rng, 0.0..reach));
        let scale = |row: usize| match layout.parts.get(row).filter(|_| is_by_part) {
            Some(part) => of_parts[part % 3],
            None => decades(rng, 0.0..reach),
        };
        (0..len).map(scale).collect::<Vec<_>>()
    });
    let unit = 2f64.powi(rng.i32(-60..60)) * if rng.bool() { 1.0 } else { -1.0 };
    let matrix = mapped(&csr(len, entries), |i, j, value| unit * rows[i] * value * columns[j]);
    layout.parts.resize(len, 0);
    let steps = |node: usize| (node as f64 / 50.0).sin() + layout.parts[node] as f64;
    let b = match rng.u8(..4) {
        0 => noise(len, rng.u64(..)),
        1 => product(&matrix, &noise(len, rng.u64(..))),
        2 => product(&matrix, &(0..len).map(steps).collect::<Vec<_>>()),
        _ => (0..len).map(|node| if node < nx { rows[node] } else { 0.0 }).collect(),
    };
    System { name, matrix, b, floating: Vec::new(), parts: layout.parts }
}

/// The largest error over the spread. No solution is known to better than its own rounding.
fn error_of(found: &[f64], expected: &[f64]) -> f64 {
    let [low, high] =
        [f64::min, f64::max].map(|pick| expected.iter().copied().fold(f64::NAN, pick));
    let (size, error) = (low.abs().max(high.abs()), distance(found, expected));
    if error <= 64.0 * f64::EPSILON { 0.0 } else { error * size / (high - low) }
}

fn verdict(report: Report, error: f64, rtol: f64, must_solve: bool) -> Result<(), String> {
    let is_right = error <= 10.0 * report.error_estimate.max(rtol);
    match if report.status.is_solved() { is_right } else { !must_solve } {
        true => Ok(()),
        false => Err(format!("rtol {rtol:e}, off by {error:.1e}, {report:?}")),
    }
}

fn options(rng: &mut Rng, precond: Precond) -> Options {
    let mut options = using(precond);
    options.tolerance.rtol = if rng.u8(..3) == 0 { decades(rng, -12.0..-4.0) } else { 1e-8 };
    options
}

fn check_definite(rng: &mut Rng) -> Result<(), String> {
    let system = system(rng);
    let System { matrix, b, floating, .. } = &system;
    let expected = eliminate::<Double>(matrix, b, floating);
    let is_solvable = error_of(&eliminate::<f64>(matrix, b, floating), &expected) <= 1e-5;
    check_matrix(rng, system, &expected, is_solvable)
}

fn check_general(rng: &mut Rng) -> Result<(), String> {
    let system = general_system(rng);
    let solves = [eliminate_with_pivots::<Double>, eliminate_with_pivots::<f64>];
    let [expected, plain] = solves.map(|solve| solve(&system.matrix, &system.b));
    // A flow can make a matrix singular to working precision, and yet leave one solution right.
    let other = noise(system.b.len(), 1);
    let found = eliminate_with_pivots::<f64>(&system.matrix, &product(&system.matrix, &other));
    let is_solvable = error_of(&plain, &expected).max(error_of(&found, &other)) <= 1e-5;
    check_matrix(rng, system, &expected, is_solvable)
}

fn check_matrix(
    rng: &mut Rng,
    System { name, matrix, b, parts, .. }: System,
    expected: &[f64],
    is_solvable: bool,
) -> Result<(), String> {
    let size = expected.iter().fold(0.0, |size: f64, x| size.max(x.abs()));
    let nudge = size * decades(rng, -7.0..0.0);
    let guess: Vec<f64> = match rng.u8(..4) {
        0 => expected.iter().zip(&parts).map(|(x, &part)| x + nudge * (part % 3) as f64).collect(),
        1 => expected.iter().zip(noise(b.len(), 1)).map(|(x, noise)| x + nudge * noise).collect(),
        _ => vec![0.0; b.len()],
    };
    let earlier = (rng.u8(..4) == 0).then(|| mapped(&matrix, |_, _, value| 1.25 * value));
    for precond in [Precond::Auto, FORCED[rng.usize(..FORCED.len())]] {
        let options = options(rng, precond);
        let Ok(mut solver) = Solver::with_options(earlier.as_ref().unwrap_or(&matrix), options)
        else {
            assert_eq!(precond, Precond::Mg, "{name} was refused");
            continue;
        };
        let mut x = guess.clone();
        let report = earlier.iter().try_for_each(|_| {
            solver.solve(&b, &mut x)?;
            solver.update(&matrix)
        });
        let report = report
            .and_then(|()| solver.solve(&b, &mut x))
            .map_err(|error| format!("{name}: {error}"))?;
        verdict(
            report,
            error_of(&x, expected),
            options.tolerance.rtol,
            is_solvable && precond == Precond::Auto,
        )
        .map_err(|fault| {
            format!("{name}, {} rows, {precond} as {}: {fault}", b.len(), solver.summary().precond)
        })?;
    }
    Ok(())
}

/// A mask with sealed pockets under a tiny shift, or coated conductors.
fn check_grid(rng: &mut Rng) -> Result<(), String> {
    let Layout { nx, mut parts } = Layout::new(rng);
    parts.truncate(nx * (parts.len() / nx).min(30));
    let mut sketch = Sketch::new(&[nx, parts.len() / nx]);
    let coat = if rng.bool() { 0.0 } else { decades(rng, -12.0..-3.0) };
    let is_edge = |cell: usize| {
        [1, nx].iter().any(|&step| parts.get(cell + step).is_some_and(|&part| part != parts[cell]))
    };
    sketch.k =
        vec![(0..parts.len()).map(|cell| if is_edge(cell) { coat } else { 1.0 }).collect(); 2];
    let shift = if coat == 0.0 || rng.bool() { decades(rng, -15.0..-2.0) } else { 0.0 };
    sketch.shift.fill(shift);
    sketch.sides = vec![SEALED, SEALED, Side::Value(1.0), Side::Value(rng.f64())];
    if rng.bool() {
        sketch.source =
            parts.iter().map(|&part| if part == 0 { 1.0 } else { 5.0 * shift }).collect();
    }
    let expected = sketch.answer().u;
    for precond in [Precond::Auto, FORCED[rng.usize(..FORCED.len())]] {
        let options = options(rng, precond);
        let mut solver = sketch.problem(options).assemble().unwrap().set_up().unwrap();
        let report = solver.solve().unwrap();
        verdict(
            report,
            error_of(&values(solver.solution()), &expected),
            options.tolerance.rtol,
            precond == Precond::Auto,
        )
        .map_err(|fault| {
            format!("grid {:?}, coat {coat:e}, shift {shift:e}, {precond}: {fault}", sketch.cells)
        })?;
    }
    Ok(())
}

fn check(seeds: Range<u64>, is_general: bool) {
    let of_seed = |seed: u64| {
        let check = match seed % 6 {
            _ if is_general => check_general,
            5 => check_grid,
            _ => check_definite,
        };
        check(&mut Rng::with_seed(seed)).map_err(|fault| format!("seed {seed}, {fault}"))
    };
    assert_all(seeds.into_par_iter().map(of_seed).collect::<Vec<_>>());
}

#[test]
fn a_success_is_as_right_as_it_says() {
    check(0..600, false);
}

#[test]
fn so_it_is_on_unsymmetric_and_indefinite_systems() {
    check(0..250, true);
}

/// Run it as `SEEDS=1000..21000 cargo test --release --test solver differential -- --ignored`.
#[test]
#[ignore = "takes minutes"]
fn a_success_is_as_right_as_it_says_on_other_seeds() {
    let seeds = std::env::var("SEEDS").unwrap_or("1000..21000".into());
    let (first, end) = seeds.split_once("..").expect("SEEDS is a range");
    for is_general in [true, false] {
        check(first.parse().unwrap()..end.parse().unwrap(), is_general);
    }
}
