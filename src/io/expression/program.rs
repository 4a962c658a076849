//! An expression as steps on a stack, each of which works on a block of cells.

use std::ops::Range;

use super::operations::{Operation, Values};

#[derive(Clone, Copy, Debug)]
pub(super) enum Axis {
    X = 1,
    Y = 2,
    Z = 4,
}

impl Axis {
    pub fn index(self) -> usize {
        self as usize / 2
    }
}

/// Marks a dependence on an array, beside those on the axes.
const ARRAY: u8 = 8;

#[derive(Clone, Copy, Debug)]
pub(super) enum Step {
    Number(f64),
    Coordinate(Axis),
    Profile(usize),
    Array(usize),
    Apply(Operation),
}

impl Step {
    #[inline]
    pub fn operands(&self) -> usize {
        if let Self::Apply(operation) = self { operation.operands() } else { 0 }
    }
}

#[derive(Clone, Debug)]
pub(super) struct Program {
    steps: Vec<Step>,
    /// The union of the axes on which the value depends.
    axes: u8,
}

/// Some `cells` of a line.
pub(super) struct Inputs<'a> {
    pub xs: &'a [f64],
    pub y: f64,
    pub z: f64,
    pub profiles: &'a [Vec<f64>],
    /// The same line of each array.
    pub arrays: &'a [&'a [f64]],
    pub cells: Range<usize>,
}

impl<'a> Inputs<'a> {
    /// For a program that depends on x at most.
    pub fn along(xs: &'a [f64]) -> Self {
        Self { xs, y: 0.0, z: 0.0, profiles: &[], arrays: &[], cells: 0..xs.len() }
    }
}

impl Program {
    pub fn number(value: f64) -> Self {
        Self { steps: vec![Step::Number(value)], axes: 0 }
    }

    pub fn coordinate(axis: Axis) -> Self {
        Self { steps: vec![Step::Coordinate(axis)], axes: axis as u8 }
    }

    pub fn array(index: usize) -> Self {
        Self { steps: vec![Step::Array(index)], axes: ARRAY }
    }

    /// The steps, with each profile's own in its place.
    pub fn inlined(&self, profiles: &[Self]) -> Vec<Step> {
        let steps = self.steps.iter().flat_map(|step| match step {
            Step::Profile(index) => &profiles[*index].steps[..],
            _ => std::slice::from_ref(step),
        });
        steps.copied().collect()
    }

    /// Applies `operation`, at once if the `operands` are constant. Where x meets another axis,
    /// the operands that depend on x alone move to `profiles`.
    pub fn apply(operation: Operation, operands: Vec<Self>, profiles: &mut Vec<Self>) -> Self {
        let axes = operands.iter().fold(0, |axes, operand| axes | operand.axes);
        let mut steps = Vec::new();
        for operand in operands {
            let operand = if axes == Axis::X as u8 { operand } else { operand.hoist(profiles) };
            if steps.is_empty() {
                steps = operand.steps;
            } else {
                steps.extend(operand.steps);
            }
        }
        steps.push(Step::Apply(operation));
        let program = Self { steps, axes };
        if axes == 0 { Self::number(program.run(&Inputs::along(&[]))[0]) } else { program }
    }

    /// Moves a program of x alone to `profiles`, and returns one that looks it up.
    pub fn hoist(self, profiles: &mut Vec<Self>) -> Self {
        if self.axes != Axis::X as u8 || self.steps.len() == 1 {
            return self;
        }
        profiles.push(self);
        Self { steps: vec![Step::Profile(profiles.len() - 1)], axes: Axis::X as u8 }
    }

    pub fn constant(&self) -> Option<f64> {
        if let [Step::Number(value)] = self.steps[..] { Some(value) } else { None }
    }

    pub fn uses(&self, axis: Axis) -> bool {
        self.axes & axis as u8 != 0
    }

    pub fn run<'a>(&'a self, inputs: &'a Inputs) -> Values<'a> {
        fn pop<'a>(stack: &mut Vec<Values<'a>>) -> Values<'a> {
            stack.pop().expect("each step has its operands")
        }
        let one = |value| std::slice::from_ref(value).into();
        let mut stack = Vec::new();
        for step in &self.steps {
            let values = match step {
                Step::Number(value) => one(value),
                Step::Coordinate(Axis::X) => inputs.xs[inputs.cells.clone()].into(),
                Step::Coordinate(Axis::Y) => one(&inputs.y),
                Step::Coordinate(Axis::Z) => one(&inputs.z),
                Step::Profile(index) => inputs.profiles[*index][inputs.cells.clone()].into(),
                Step::Array(index) => (inputs.arrays.get(*index))
                    .map_or(one(&f64::NAN), |line| line[inputs.cells.clone()].into()),
                Step::Apply(operation) => operation.apply(|| pop(&mut stack)).into(),
            };
            stack.push(values);
        }
        pop(&mut stack)
    }
}
