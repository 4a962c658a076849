//! The order of work in a pass over a level.
//!
//! A pass is a pipeline of stages, each trailing the one before by a layer, so that a layer is
//! read from memory once and finished while it is in cache.

use std::ops::Range;

/// How far beyond its own layers a pass can read.
pub(super) const DEEPEST_HALO: usize = 8;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Sweep {
    /// Forward from zero, so that only the colours before count.
    First,
    Forward,
    Backward,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Step {
    Load,
    LoadCoarse,
    /// Gauss-Seidel on the colours of one phase.
    Relax(Sweep, usize),
    Residual,
    Restrict,
    Correct,
    Store,
}

pub(super) struct Stage {
    pub step: Step,
    /// Layers behind the first stage.
    pub lag: isize,
    /// Layers beyond a thread's own that later stages need from this one. Each thread computes
    /// them for itself, to the same bits.
    pub halo: isize,
}

pub(super) struct Schedule {
    pub stages: Vec<Stage>,
}

impl Schedule {
    /// `steps` in order, each with whether it reads the layers on either side.
    pub fn new(steps: &[(Step, bool)]) -> Self {
        let (mut stages, mut lag) = (Vec::new(), 0);
        for (at, &(step, reaches)) in steps.iter().enumerate() {
            let halo = steps[at + 1..].iter().filter(|later| later.1).count() as isize;
            // The correction changes a layer that the stage before reads from the next one.
            lag += isize::from(reaches || step == Step::Correct && steps[at - 1].1);
            if step == Step::Correct {
                stages.push(Stage { step: Step::LoadCoarse, lag: lag - 1, halo: halo + 1 });
            }
            stages.push(Stage { step, lag, halo });
        }
        Self { stages }
    }

    pub fn halo(&self) -> usize {
        self.stages[0].halo as usize
    }

    /// How many layers the last stage runs behind the correction.
    pub fn trail(&self) -> usize {
        self.stages.iter().rev().take_while(|stage| stage.step != Step::Correct).count() - 1
    }

    /// The number of layers in use at once.
    pub fn depth(&self) -> usize {
        self.stages.iter().map(|stage| stage.lag as usize + 2).next_back().unwrap_or(0).max(3)
    }

    /// Calls `work(step, layer)` in an order that finishes each of `layers`.
    #[inline(always)]
    pub fn run(&self, layers: Range<isize>, mut work: impl FnMut(Step, isize)) {
        let (lead, trail) = (self.stages[0].halo + 2, self.depth() as isize);
        for time in layers.start - lead..layers.end + trail {
            for Stage { step, lag, halo } in &self.stages {
                if (layers.start - halo..layers.end + halo).contains(&(time - lag)) {
                    work(*step, time - lag);
                }
            }
        }
    }
}
