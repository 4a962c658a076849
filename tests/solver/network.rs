//! A second discretisation, written as a network of resistors, and its direct solve.

use nalgebra::DMatrix;
use ndarray::ArrayD;
use poisson_solve::{Boundary, Grid, Options, Problem, Solution};

use crate::support::{distance, values};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Side {
    Value(f64),
    Inflow(f64),
    Robin { transfer: f64, ambient: f64 },
    Periodic,
}

pub const SEALED: Side = Side::Inflow(0.0);

#[derive(Clone)]
pub struct Region {
    pub cells: Vec<bool>,
    pub value: f64,
    pub is_pin: bool,
}

/// A problem as plain numbers, with x fastest.
#[derive(Clone)]
pub struct Sketch {
    pub cells: Vec<usize>,
    pub widths: Vec<f64>,
    /// One field for each axis.
    pub k: Vec<Vec<f64>>,
    pub shift: Vec<f64>,
    pub source: Vec<f64>,
    pub sides: Vec<Side>,
    pub regions: Vec<Region>,
}

/// The true solution, with each unanchored region's net source removed.
pub struct Answer {
    pub u: Vec<f64>,
    /// Through each wall and then each region; `None` for a periodic wall.
    flows: Vec<Option<f64>>,
}

/// A face through which `conductance (value - u) + inflow` enters a cell.
struct Tap {
    cell: usize,
    owner: usize,
    conductance: f64,
    value: f64,
    inflow: f64,
}

impl Sketch {
    /// Square cells with `k = 1`, no source and grounded walls.
    pub fn new(cells: &[usize]) -> Self {
        let (len, axes) = (cells.iter().product(), cells.len());
        Self {
            cells: cells.to_vec(),
            widths: vec![1.0 / cells[0] as f64; axes],
            k: vec![vec![1.0; len]; axes],
            shift: vec![0.0; len],
            source: vec![0.0; len],
            sides: vec![Side::Value(0.0); 2 * axes],
            regions: Vec::new(),
        }
    }

    pub fn len(&self) -> usize {
        self.source.len()
    }

    pub fn grid(&self) -> Grid {
        let ranges = self.cells.iter().zip(&self.widths).map(|(&n, width)| 0.0..n as f64 * width);
        Grid::new(self.cells.clone()).over(ranges.collect::<Vec<_>>())
    }

    pub fn array(&self, values: &[f64]) -> ArrayD<f64> {
        ArrayD::from_shape_vec(self.grid().shape(), values.to_vec()).unwrap()
    }

    pub fn problem(&self, options: Options) -> Problem<'static> {
        let grid = self.grid();
        let mut problem = Problem::new(grid.clone())
            .source(self.array(&self.source))
            .shift(self.array(&self.shift))
            .options(Options { balance: true, ..options });
        for (&axis, k) in grid.axes().iter().zip(&self.k) {
            problem = problem.conductivity_along(axis, self.array(k));
        }
        for (&wall, side) in grid.walls().iter().zip(&self.sides) {
            let boundary = match *side {
                Side::Value(value) => Boundary::value(value),
                Side::Inflow(inflow) => Boundary::inflow(inflow),
                Side::Robin { transfer, ambient } => Boundary::robin(transfer, ambient),
                Side::Periodic => Boundary::Periodic,
            };
            problem = problem.walls([wall], boundary);
        }
        self.regions.iter().fold(problem, |problem, region| {
            let mask: Vec<f64> = region.cells.iter().map(|&inside| inside.into()).collect();
            let hold = if region.is_pin { Problem::pin } else { Problem::fix };
            hold(problem, self.array(&mask), region.value)
        })
    }

    fn region_of(&self, cell: usize) -> Option<usize> {
        self.regions.iter().rposition(|region| region.cells[cell])
    }

    pub fn is_free(&self, cell: usize) -> bool {
        self.region_of(cell).is_none() && self.k.iter().any(|k| k[cell] > 0.0)
    }

    pub fn stride(&self, axis: usize) -> usize {
        self.cells[..axis].iter().product()
    }

    fn volume(&self) -> f64 {
        self.widths.iter().product()
    }

    /// The cell across the face that looks towards wall number `side`.
    fn neighbour(&self, cell: usize, side: usize) -> Option<usize> {
        let (size, stride) = (self.cells[side / 2], self.stride(side / 2));
        let at = cell / stride % size;
        let (next, wraps) =
            if side % 2 == 1 { (at + 1, at + 1 == size) } else { (at + size - 1, at == 0) };
        (!wraps || self.sides[side] == Side::Periodic)
            .then(|| cell - at * stride + next % size * stride)
    }

    /// The conductances between free cells, and the faces that lead elsewhere.
    fn wire(&self) -> (DMatrix<f64>, Vec<Tap>) {
        let (mut links, mut taps) = (DMatrix::zeros(self.len(), self.len()), Vec::new());
        for cell in (0..self.len()).filter(|&cell| self.is_free(cell)) {
            let mut tap = |owner, resistance: f64, value, inflow| {
                taps.push(Tap { cell, owner, conductance: 1.0 / resistance, value, inflow });
            };
            tap(usize::MAX, 1.0 / (self.shift[cell] * self.volume()), 0.0, 0.0);
            for (side, &condition) in self.sides.iter().enumerate() {
                let (width, k) = (self.widths[side / 2], &self.k[side / 2]);
                let area = self.volume() / width;
                let half = |cell: usize| width / 2.0 / (k[cell] * area);
                match (self.neighbour(cell, side), condition) {
                    (Some(other), _) => match self.region_of(other) {
                        Some(number) => {
                            let Region { value, is_pin, .. } = self.regions[number];
                            let beyond = if is_pin { half(other) } else { 0.0 };
                            tap(self.sides.len() + number, half(cell) + beyond, value, 0.0);
                        }
                        None if other == cell => {}
                        None => links[(other, cell)] += 1.0 / (half(cell) + half(other)),
                    },
                    (None, Side::Value(value)) => tap(side, half(cell), value, 0.0),
                    (None, Side::Inflow(inflow)) => tap(side, f64::INFINITY, 0.0, inflow * area),
                    (None, Side::Robin { transfer, ambient }) => {
                        tap(side, half(cell) + 1.0 / (transfer * area), ambient, 0.0);
                    }
                    (None, Side::Periodic) => unreachable!(),
                }
            }
        }
        (links, taps)
    }

    pub fn answer(&self) -> Answer {
        let (links, taps) = self.wire();
        let factors = Factors::new(links, &taps);
        // Measured from a wall's own value, the small drop that drives its flow keeps its digits.
        let above = |datum: f64| {
            let load =
                |cell| if self.is_free(cell) { self.source[cell] * self.volume() } else { 0.0 };
            let mut b: Vec<f64> = (0..self.len()).map(load).collect();
            for tap in &taps {
                b[tap.cell] += tap.conductance * (tap.value - datum) + tap.inflow;
            }
            factors.solve(b)
        };
        let flow = |owner: usize| {
            let own: Vec<&Tap> = taps.iter().filter(|tap| tap.owner == owner).collect();
            let rise = above(own.first().map_or(0.0, |tap| tap.value));
            own.iter().map(|tap| tap.inflow - tap.conductance * rise[tap.cell]).sum()
        };
        let flows = (0..self.sides.len() + self.regions.len())
            .map(|owner| (self.sides.get(owner) != Some(&Side::Periodic)).then(|| flow(owner)));
        let mut u = above(0.0);
        for cell in (0..self.len()).filter(|&cell| !self.is_free(cell)) {
            u[cell] = self.region_of(cell).map_or(f64::NAN, |number| self.regions[number].value);
        }
        Answer { u, flows: flows.collect() }
    }
}

impl Answer {
    pub fn flow(&self, owner: usize) -> f64 {
        self.flows[owner].expect("the wall is not periodic")
    }

    /// Whether the field is right to 1e-5 of its spread, and the flows to 1e-5 of the largest.
    pub fn check(&self, solution: &Solution) -> Result<(), String> {
        let [low, high] =
            [f64::min, f64::max].map(|pick| self.u.iter().copied().fold(f64::NAN, pick));
        // No field can be known to better than the rounding of its level.
        let level = low.abs().max(high.abs());
        let stretch = (level / (high - low + 1e-9 * level)).max(1.0);
        let (through, field) =
            (solution.flows().through, stretch * distance(&values(solution), &self.u));
        let pairs = through.iter().zip(&self.flows);
        let (found, expected): (Vec<f64>, Vec<f64>) =
            pairs.filter_map(|(found, expected)| Some((found.1, (*expected)?))).unzip();
        // Where nothing flows, only the field sets a scale.
        let is_still = expected.iter().all(|flow| flow.abs() < 1e-25);
        let flows = if is_still { 0.0 } else { distance(&found, &expected) };
        if field <= 1e-5 && flows <= 1e-5 {
            return Ok(());
        }
        Err(format!("field off by {field:.1e}, flows by {flows:.1e}, {:?}", solution.report()))
    }
}

/// Gaussian elimination that forms each pivot as a sum of conductances, so that nothing cancels at
/// any contrast (Grassmann, Taksar and Heyman, 1985). An unanchored region's last pivot is zero.
struct Factors {
    pivots: Vec<f64>,
    /// Each cell's links to later ones, when its turn came.
    later: Vec<Vec<(usize, f64)>>,
}

impl Factors {
    fn new(mut links: DMatrix<f64>, taps: &[Tap]) -> Self {
        let (mut leaks, mut pivots, mut all) = (vec![0.0; links.nrows()], Vec::new(), Vec::new());
        taps.iter().for_each(|tap| leaks[tap.cell] += tap.conductance);
        let size = leaks.len();
        let links = links.as_mut_slice();
        for cell in 0..size {
            let column = links[cell * size..][..size].iter().copied().enumerate();
            let later: Vec<_> = column.skip(cell + 1).filter(|link| link.1 > 0.0).collect();
            let pivot = leaks[cell] + later.iter().map(|link| link.1).sum::<f64>();
            for (at, &(a, to_a)) in later.iter().enumerate() {
                leaks[a] += to_a / pivot * leaks[cell];
                for &(b, to_b) in &later[at + 1..] {
                    links[a * size + b] += to_a / pivot * to_b;
                }
            }
            pivots.push(pivot);
            all.push(later);
        }
        Self { pivots, later: all }
    }

    fn solve(&self, mut b: Vec<f64>) -> Vec<f64> {
        self.centre(&mut b);
        for (cell, later) in self.later.iter().enumerate() {
            later.iter().for_each(|&(other, link)| b[other] += link / self.pivots[cell] * b[cell]);
        }
        for (cell, later) in self.later.iter().enumerate().rev() {
            let pull = b[cell] + later.iter().map(|&(other, link)| link * b[other]).sum::<f64>();
            b[cell] = if self.pivots[cell] > 0.0 { pull / self.pivots[cell] } else { 0.0 };
        }
        self.centre(&mut b);
        b
    }

    /// Takes away each unanchored region's mean.
    fn centre(&self, values: &mut [f64]) {
        let mut last: Vec<usize> = (0..values.len()).collect();
        let mut totals = vec![(0.0, 0.0); values.len()];
        for cell in (0..values.len()).rev() {
            last[cell] = self.later[cell].first().map_or(cell, |link| last[link.0]);
            totals[last[cell]].0 += values[cell];
            totals[last[cell]].1 += 1.0;
        }
        for (value, last) in
            values.iter_mut().zip(last).filter(|(_, last)| self.pivots[*last] == 0.0)
        {
            *value -= totals[last].0 / totals[last].1;
        }
    }
}
