//! The V-cycle: one pass down and one pass up over each level.

use std::any::Any;
use std::sync::Arc;

use super::Hierarchy;
use super::coarse_solver::CoarseCycle;
use super::layout::{ALL_CELLS, by_class};
use super::level::Level;
use super::order::{Natural, Order};
use super::schedule::{Schedule, Step};
use super::semicoarsening::Semicoarsening;
use super::wavefront::{Layer, Ring, Wavefront};
use crate::grid::{Layers, Slab};
use crate::kernel::blocks::{Blocks, Split, WORTH_SHARING};
use crate::kernel::{Buffer, Real, dot, sum};
use crate::krylov::{Preconditioner, SinglePrecision};

/// What it costs to start the stages on a layer, in steps of a vector loop.
const LAYER_COST: usize = 2000;

/// A hierarchy, with the workspace of one solve.
pub(super) struct Cycle<T> {
    pub hierarchy: Arc<Hierarchy<T>>,
    workspaces: Vec<Workspace<T>>,
    coarse_solver: Option<CoarseCycle>,
}

struct Workspace<T> {
    shares: Vec<Share<T>>,
    /// Where each share starts, in this level's layers and in the next one's.
    layers: Vec<usize>,
    coarse_layers: Vec<usize>,
    coarse_b: Buffer<T>,
    coarse_x: Buffer<T>,
    /// The right-hand side and the solution after each semicoarsening.
    semicoarse: Vec<[Buffer<T>; 2]>,
    /// The dot product of each layer, which are added in a fixed order.
    dots: Vec<f64>,
}

/// One thread's room for work.
// Each thread writes to its own at every step, so two must not share a cache line.
#[repr(align(128))]
struct Share<T> {
    wavefront: Wavefront<T>,
    b: Ring<T>,
}

/// A vector with `self.2` values in a layer, in which share `i` starts at layer `self.1[i]`.
struct Shared<'a, T>(&'a mut [T], &'a [usize], usize);

impl<T: Send> Split for Shared<'_, T> {
    fn split(self, at: usize) -> (Self, Self) {
        let (before, after) = self.0.split_at_mut((self.1[at] - self.1[0]) * self.2);
        (Self(before, &self.1[..=at], self.2), Self(after, &self.1[at..], self.2))
    }
}

impl<T> Shared<'_, T> {
    fn layer(&mut self, z: usize) -> Option<&mut [T]> {
        self.0.get_mut(z.checked_sub(self.1[0])? * self.2..)?.get_mut(..self.2)
    }
}

impl<T: Real> Cycle<T> {
    pub fn new(hierarchy: Arc<Hierarchy<T>>) -> Self {
        let levels = hierarchy.levels.iter().enumerate();
        let workspaces =
            levels.map(|(depth, level)| Workspace::new(level, hierarchy.below(depth))).collect();
        Self {
            workspaces,
            coarse_solver: hierarchy.coarse_solver.as_ref().map(CoarseCycle::new),
            hierarchy,
        }
    }

    /// `z = M r`. Returns `r . z`.
    pub fn run<O: Order<T>>(&mut self, order: O, r: &[O::Value], z: &mut [O::Value]) -> f64 {
        cycle(&self.hierarchy, (&mut self.workspaces, &mut self.coarse_solver), order, r, z);
        sum(&self.workspaces[0].dots)
    }
}

impl<T: Real> Preconditioner for Cycle<T> {
    fn apply(&mut self, r: &[f64], z: &mut [f64]) {
        self.apply_and_dot(r, z);
    }

    fn apply_and_dot(&mut self, r: &[f64], z: &mut [f64]) -> f64 {
        self.run(Natural { gain: self.hierarchy.gain, dot }, r, z)
    }

    fn single_precision(&mut self) -> Option<&mut dyn SinglePrecision> {
        self.hierarchy.row_sums.as_ref()?;
        Some((self as &mut dyn Any).downcast_mut::<Cycle<f32>>()?)
    }
}

/// `x = M b` on the level of the first of `workspaces`. Traffic on each level: `b` twice, `x` once,
/// and the coefficients twice unless they repeat.
fn cycle<T: Real, O: Order<T>>(
    hierarchy: &Hierarchy<T>,
    (workspaces, coarse_solver): (&mut [Workspace<T>], &mut Option<CoarseCycle>),
    order: O,
    b: &[O::Value],
    x: &mut [O::Value],
) {
    let depth = hierarchy.levels.len() - workspaces.len();
    let (level, (workspace, coarser)) = (
        &hierarchy.levels[depth],
        workspaces.split_first_mut().expect("each level has a workspace"),
    );
    let (slab, layout) = (&level.matrix.shape.slab, &level.matrix.shape.layout);
    let b = slab.padded_layers(b, order.layer_len(layout), level.down.halo().max(level.up.halo()));
    let mut coarse_x = None;
    if let (Some(next_slab), Some(interpolation)) = (hierarchy.below(depth), &level.interpolation) {
        workspace.descend(level, order, &b);
        let is_gathered = next_slab.comm.is_alone() && !slab.comm.is_alone();
        let mut solve = |b: &[T], x: &mut [T]| {
            let gathered = is_gathered.then(|| slab.comm.gather(b).concat());
            let b = gathered.as_deref().unwrap_or(b);
            let order = Natural { gain: T::narrow(1.0), dot: |_, _| 0.0 };
            match coarse_solver {
                Some(coarse_solver) if coarser.is_empty() => coarse_solver.apply(b, x),
                _ => cycle(hierarchy, (coarser, coarse_solver), order, b, x),
            }
        };
        let steps = (&level.semicoarsenings[..], &mut workspace.semicoarse[..]);
        through(steps, &workspace.coarse_b, &mut workspace.coarse_x, &mut solve);
        let halo = (level.up.halo() + 1) / (1 + usize::from(interpolation.pattern.halved[2])) + 2;
        let source = if level.semicoarsenings.is_empty() { next_slab } else { slab };
        coarse_x = Some(source.layers(&workspace.coarse_x, halo));
    }

    let layers = &workspace.layers[..];
    let output =
        (Shared(x, layers, order.layer_len(layout)), Shared(&mut workspace.dots, layers, 1));
    run(
        level,
        &level.up,
        (&mut workspace.shares, layers),
        output,
        |share, step, layer, (x, dots)| {
            let wavefront = &mut share.wavefront;
            match (step, &level.interpolation, &coarse_x) {
                (Step::LoadCoarse, Some(interpolation), Some(coarse_x)) => {
                    if interpolation.pattern.kind(layer.z) == 0 {
                        let halved = interpolation.pattern.halved;
                        let coarse_x = coarse_x.get(layer.z >> usize::from(halved[2]));
                        wavefront.load_coarse(layout, halved, layer, coarse_x);
                    }
                }
                (Step::Correct, Some(interpolation), _) => {
                    let upcoming = layer.z.checked_sub(level.up.trail()).and_then(|z| x.layer(z));
                    wavefront.expect(layout, upcoming.unwrap_or_default());
                    wavefront.correct(level, interpolation, layer);
                }
                (Step::Store, ..) => {
                    if let (Some(x), Some([dot])) = (x.layer(layer.z), dots.layer(layer.z)) {
                        *dot = order.store(layout, wavefront.x.get(layer), b.get(layer.z), x);
                    }
                }
                _ => share.smooth(level, step, layer, (order, &b)),
            }
        },
    );
}

/// Restricts `b` through each of `steps`, has that solved, and interpolates the result to `x`.
fn through<T: Real>(
    (steps, vectors): (&[Semicoarsening<T>], &mut [[Buffer<T>; 2]]),
    b: &[T],
    x: &mut [T],
    solve: &mut dyn FnMut(&[T], &mut [T]),
) {
    let Some(([coarse_b, coarse_x], coarser)) = vectors.split_first_mut() else {
        return solve(b, x);
    };
    steps[0].restrict(b, coarse_b);
    through((&steps[1..], coarser), coarse_b, coarse_x, solve);
    let is_gathered = coarse_x.len() > coarse_b.len();
    steps[0]
        .interpolate(&coarse_x[if is_gathered { steps[0].coarse.first_cell() } else { 0 }..], x);
}

impl<T: Real> Share<T> {
    /// The steps that read the right-hand side.
    fn smooth<O: Order<T>>(
        &mut self,
        level: &Level<T>,
        step: Step,
        layer: Layer,
        (order, b): (O, &Layers<O::Value>),
    ) {
        let (shape, wavefront, own) = (&level.matrix.shape, &mut self.wavefront, b.get(layer.z));
        match (step, &level.interpolation) {
            (Step::Load, interpolation) => {
                order.load(&shape.layout, own, &mut self.b, layer);
                if !level.is_proper {
                    wavefront.x.get_mut(layer).fill(T::ZERO);
                }
                wavefront.forget();
                let next = layer.z + 1;
                if !shape.slab.owned.contains(&next) {
                    return;
                }
                wavefront.expect(&shape.layout, b.get(next));
                if !level.matrix.layers.repeats(next, 0, 2) {
                    wavefront.expect(&shape.layout, level.matrix.layers.get(next));
                }
                if let Some(interpolation) = interpolation.as_ref().filter(|interpolation| {
                    shape.slab.owned.contains(&layer.z) && !interpolation.repeats(layer.z, 0, 2)
                }) {
                    wavefront.expect(&shape.layout, interpolation.weights(layer.z));
                }
            }
            (Step::Relax(sweep, phase), _) => {
                wavefront.relax(level, layer, order.get(own, &self.b, layer), sweep, phase);
            }
            (Step::Residual, Some(interpolation)) => {
                wavefront.residual(level, interpolation, layer, order.get(own, &self.b, layer));
            }
            _ => {}
        }
    }
}

/// Runs `schedule` in each share, on the layers between its `bounds`.
fn run<T: Real, D: Split>(
    level: &Level<T>,
    schedule: &Schedule,
    (shares, bounds): (&mut [Share<T>], &[usize]),
    output: D,
    work: impl Fn(&mut Share<T>, Step, Layer, &mut D) + Sync,
) {
    let lattice = level.matrix.shape.lattice();
    let blocks = Blocks::new(shares.len(), 1, 2 * WORTH_SHARING);
    blocks.each((shares, output), |own, (shares, mut output)| {
        let (first, end) = (bounds[own.start], bounds[own.end]);
        schedule.run(first as isize..end as isize, |step, time| {
            if let Some(z) = lattice.wrap(2, time).filter(|_| first < end) {
                work(&mut shares[0], step, Layer { time, z }, &mut output);
            }
        });
    });
}

impl<T: Real> Workspace<T> {
    fn new(level: &Level<T>, next: Option<&Slab>) -> Self {
        let (slab, layout) = (&level.matrix.shape.slab, &level.matrix.shape.layout);
        let halved = level
            .interpolation
            .as_ref()
            .map_or(ALL_CELLS, |interpolation| interpolation.pattern.halved);
        // A share must be worth a thread, and thicker than the halo that it computes twice.
        let work =
            slab.owned.len() * (level.matrix.shape.record_len() + LAYER_COST) / (2 * WORTH_SHARING);
        let shares = rayon::current_num_threads()
            .min(work)
            .min(slab.owned.len() / (2 * level.up.halo()))
            .max(1);
        let layers: Vec<_> = (0..=shares)
            .map(|share| slab.owned.start + slab.owned.len() * share / shares)
            .collect();
        let coarse = slab.coarsened(halved);
        // Only the last solution is the next level's, which may be whole on every process.
        let steps = level.semicoarsenings.iter().map(|step| step.coarse.len());
        let mut lens: Vec<_> =
            [coarse.len()].into_iter().chain(steps).map(|len| [len; 2]).collect();
        lens[level.semicoarsenings.len()][1] = next.map_or(0, Slab::len);
        let share =
            |_| Share { wavefront: Wavefront::new(level), b: Ring::new(layout, level.depth()) };
        Self {
            shares: (0..shares).map(share).collect(),
            coarse_layers: layers.iter().map(|z| z.div_ceil(1 + usize::from(halved[2]))).collect(),
            layers,
            coarse_b: Buffer::zeros(next.map_or(0, |_| coarse.len())),
            coarse_x: Buffer::zeros(lens[0][1]),
            semicoarse: lens[1..].iter().map(|lens| lens.map(Buffer::zeros)).collect(),
            dots: vec![0.0; slab.owned.len()],
        }
    }

    /// Smooths from zero and restricts the residual.
    fn descend<O: Order<T>>(&mut self, level: &Level<T>, order: O, b: &Layers<O::Value>) {
        let Some(interpolation) = &level.interpolation else { return };
        let (layout, halved) = (&level.matrix.shape.layout, interpolation.pattern.halved);
        let len = layout.lattice.coarsened(halved).layer_len();
        let output = Shared(&mut self.coarse_b, &self.coarse_layers, len);
        run(
            level,
            &level.down,
            (&mut self.shares, &self.layers),
            output,
            |share, step, layer, coarse_b| {
                if step != Step::Restrict {
                    share.smooth(level, step, layer, (order, b));
                } else if interpolation.pattern.kind(layer.z) == 0
                    && let Some(out) = coarse_b.layer(layer.z >> usize::from(halved[2]))
                {
                    share.wavefront.restrict(level, interpolation, layer);
                    layout.take(halved, out, (share.wavefront.x.get(layer), by_class), |_, it| it);
                }
            },
        );
    }
}
