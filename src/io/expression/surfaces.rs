//! An expression as a shape: the smooth level functions on whose zeros it can jump.

use std::f64::consts::PI;

use super::bounds::{self, Bounds, Sides};
use super::operations::{self, Kind, NEGATE, Operation};
use super::program::Step;
use crate::grid::{Block, Interval, SAMPLES, Shape, Xyz};

/// Two operands with branches multiply them. Past this many, the kinks are left in.
const MOST_COMBINATIONS: usize = 64;
/// The same, once the branches of one operand have this many steps in all.
const MOST_STEPS: usize = 1 << 17;
/// The same, at this depth of operations.
const DEEPEST: usize = 600;
/// The most jumps whose sides are bounded one by one.
const MOST_JUMPS: u32 = 3;

/// Steps with no profiles and no arrays, for one point or block at a time.
#[derive(Debug)]
struct Formula {
    steps: Vec<Step>,
    depth: usize,
}

impl Formula {
    fn new(steps: Vec<Step>) -> Self {
        let heights = steps.iter().scan(0, |height, step| {
            *height = *height + 1 - step.operands();
            Some(*height)
        });
        Self { depth: heights.max().unwrap_or(1), steps }
    }

    #[inline(always)]
    fn run<T: Copy>(
        &self,
        (number, coordinate): (impl Fn(f64) -> T, impl Fn(usize) -> T),
        mut apply: impl FnMut(Operation, &[T]) -> T,
    ) -> T {
        let (mut short, mut long) = ([number(0.0); 6], Vec::new());
        if self.depth > short.len() {
            long.resize(self.depth, short[0]);
        }
        let (stack, mut height) = (if long.is_empty() { &mut short[..] } else { &mut long }, 0);
        for step in &self.steps {
            let first = height - step.operands();
            stack[first] = match *step {
                Step::Number(value) => number(value),
                Step::Coordinate(axis) => coordinate(axis.index()),
                Step::Apply(operation) => apply(operation, &stack[first..height]),
                Step::Profile(_) | Step::Array(_) => number(f64::NAN),
            };
            height = first + 1;
        }
        stack[0]
    }

    fn at(&self, point: Xyz) -> f64 {
        self.run((|value| value, |axis| point[axis]), Operation::at)
    }

    fn bounds<const N: usize>(&self, block: &Block, sides: &mut Sides) -> Bounds<N> {
        let coordinate = |axis: usize| Bounds {
            value: block[axis],
            slopes: std::array::from_fn(|along| Interval::point(f64::from(along == axis))),
        };
        let number = |value| Bounds::constant(Interval::point(value));
        self.run((number, coordinate), |operation, all| bounds::apply(operation, all, sides))
    }

    /// Its bounds, unless it has no zero in `block`. A remainder takes every value across a jump,
    /// so the sides of each jump are also tried apart.
    fn near_zero<const N: usize>(&self, block: &Block) -> Option<Bounds<N>> {
        let mut sides = Sides::default();
        let bounds = self.bounds(block, &mut sides);
        let on_side = |taken| {
            self.bounds::<0>(block, &mut Sides { taken: Some(taken), met: 0 }).value.contains(0.0)
        };
        let has_few_jumps = (1..=MOST_JUMPS).contains(&sides.met);
        (bounds.value.contains(0.0) && (!has_few_jumps || (0..1 << sides.met).any(on_side)))
            .then_some(bounds)
    }
}

#[derive(Debug)]
pub(super) struct Surfaces {
    whole: Formula,
    levels: Vec<Formula>,
}

impl Surfaces {
    pub fn new(steps: Vec<Step>) -> Self {
        let (tree, mut levels) = (Tree::new(&steps), Vec::new());
        let [minus, over, times, sine] = ["-", "/", "*", "sin"].map(operations::named);
        // Zero where its operand is a whole number.
        let whole = [Step::Number(PI), Step::Apply(times), Step::Apply(sine)];
        for (end, step) in steps.iter().enumerate() {
            let Step::Apply(operation) = step else { continue };
            let tail = match operation.kind {
                Kind::Compare => vec![Step::Apply(minus)],
                Kind::Sign => Vec::new(),
                Kind::Floor => whole.to_vec(),
                Kind::Round => [&[Step::Number(0.5), Step::Apply(minus)], &whole[..]].concat(),
                Kind::Modulo => [&[Step::Apply(over)], &whole[..]].concat(),
                _ => continue,
            };
            let varies = |steps: &Vec<Step>| steps.iter().any(|s| matches!(s, Step::Coordinate(_)));
            levels.extend(tree.combine(end, &tail, 0).into_iter().filter(varies).map(Formula::new));
        }
        Self { whole: Formula::new(steps), levels }
    }
}

/// Steps, with the place at which the operands of each start.
struct Tree<'a> {
    steps: &'a [Step],
    starts: Vec<usize>,
}

impl<'a> Tree<'a> {
    fn new(steps: &'a [Step]) -> Self {
        let mut starts = Vec::with_capacity(steps.len());
        for (end, step) in steps.iter().enumerate() {
            starts.push((0..step.operands()).fold(end, |start, _| starts[start - 1]));
        }
        Self { steps, starts }
    }

    /// The last step of each operand of step `end`.
    fn operands(&self, end: usize) -> Vec<usize> {
        let before = |&last: &usize| self.starts[last].checked_sub(1);
        let mut ends: Vec<_> = std::iter::successors(end.checked_sub(1), before)
            .take(self.steps[end].operands())
            .collect();
        ends.reverse();
        ends
    }

    /// Formulas without kinks, one of which equals the value of step `end` at any point. So the
    /// two sides of `abs(y) < t` are two planes, however close.
    fn branches(&self, end: usize, depth: usize) -> Vec<Vec<Step>> {
        let Step::Apply(operation) = self.steps[end] else { return vec![vec![self.steps[end]]] };
        if depth > DEEPEST {
            return vec![self.steps[self.starts[end]..=end].to_vec()];
        }
        let any_of = |ends: &[usize]| {
            ends.iter().flat_map(|&end| self.branches(end, depth + 1)).collect::<Vec<_>>()
        };
        let numbers = |all: &[f64]| all.iter().map(|&value| vec![Step::Number(value)]).collect();
        match operation.kind {
            Kind::Min | Kind::Max => any_of(&self.operands(end)),
            Kind::Choice => any_of(&self.operands(end)[1..]),
            Kind::Compare | Kind::And | Kind::Or | Kind::Not => numbers(&[0.0, 1.0]),
            Kind::Sign => numbers(&[-1.0, 1.0]),
            Kind::Abs => {
                let mut all = self.combine(end, &[], depth);
                if all.len() > MOST_COMBINATIONS {
                    return vec![self.steps[self.starts[end]..=end].to_vec()];
                }
                all.extend_from_within(..);
                let half = all.len() / 2;
                all[half..].iter_mut().for_each(|steps| steps.push(Step::Apply(NEGATE)));
                all
            }
            _ => self.combine(end, &self.steps[end..=end], depth),
        }
    }

    /// Each choice of a branch for each operand of step `end`, followed by `tail`.
    fn combine(&self, end: usize, tail: &[Step], depth: usize) -> Vec<Vec<Step>> {
        let mut all: Vec<Vec<Step>> = Vec::new();
        for operand in self.operands(end) {
            let next = self.branches(operand, depth + 1);
            let size = |all: &[Vec<Step>]| all.iter().map(Vec::len).sum::<usize>();
            if all.len().min(next.len()) > 1 && all.len() * next.len() > MOST_COMBINATIONS
                || size(&all) * next.len() + size(&next) * all.len() > MOST_STEPS
            {
                return vec![[&self.steps[self.starts[end]..end], tail].concat()];
            }
            match &next[..] {
                _ if all.is_empty() => all = next,
                [only] => all.iter_mut().for_each(|steps| steps.extend(only)),
                _ => {
                    let pairs = all.iter().flat_map(|a| next.iter().map(|b| [&a[..], b].concat()));
                    all = pairs.collect();
                }
            }
        }
        all.iter_mut().for_each(|steps| steps.extend(tail));
        all
    }
}

impl Shape for Surfaces {
    fn value(&self, at: Xyz) -> f64 {
        self.whole.at(at)
    }

    fn is_constant(&self, block: &Block) -> bool {
        self.whole.bounds::<0>(block, &mut Sides::default()).value.width() == 0.0
    }

    fn levels(&self) -> usize {
        self.levels.len()
    }

    fn level(&self, index: usize, at: Xyz) -> f64 {
        self.levels[index].at(at)
    }

    fn smooth_levels(&self, index: usize, at: &[[f64; SAMPLES]; 3]) -> Option<[f64; SAMPLES]> {
        Some(
            self.levels[index].run((|value| [value; SAMPLES], |axis| at[axis]), Operation::at_each),
        )
    }

    fn may_vanish(&self, index: usize, block: &Block) -> bool {
        self.levels[index].near_zero::<0>(block).is_some()
    }

    fn slopes(&self, index: usize, block: &Block) -> Option<Block> {
        self.levels[index].near_zero(block).map(|bounds| bounds.slopes)
    }
}
