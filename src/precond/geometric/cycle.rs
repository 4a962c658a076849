//! The V-cycle: one pass down and one pass up over each level.

use std::sync::Arc;

use super::Hierarchy;
use super::coarse_solver::CoarseCycle;
use super::layout::ALL_CELLS;
use super::level::Level;
use super::schedule::{Schedule, Step};
use super::semicoarsening::Semicoarsening;
use super::wavefront::{Layer, Wavefront};
use crate::grid::{Layers, Slab};
use crate::kernel::blocks::{Blocks, Ragged, Split, WORTH_SHARING};
use crate::kernel::{Buffer, Real, dot, sum};
use crate::krylov::Preconditioner;

/// A hierarchy, with the workspace of one solve.
pub(super) struct Cycle<T> {
    hierarchy: Arc<Hierarchy<T>>,
    workspaces: Vec<Workspace<T>>,
    coarse_solver: Option<CoarseCycle>,
}

struct Workspace<T> {
    wavefronts: Vec<Wavefront<T>>,
    /// Where each wavefront's share starts: in layers, in cells, and in cells of the next level.
    layers: Vec<u32>,
    cells: Vec<u32>,
    coarse_cells: Vec<u32>,
    coarse_b: Buffer<T>,
    coarse_x: Buffer<T>,
    /// The right-hand side and the solution after each semicoarsening.
    semicoarse: Vec<[Buffer<T>; 2]>,
    /// The dot product of each layer, which are added in a fixed order.
    dots: Vec<f64>,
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
}

impl<T: Real> Preconditioner for Cycle<T> {
    fn apply(&mut self, r: &[f64], z: &mut [f64]) {
        self.apply_and_dot(r, z);
    }

    fn apply_and_dot(&mut self, r: &[f64], z: &mut [f64]) -> f64 {
        cycle(
            &self.hierarchy,
            (&mut self.workspaces, &mut self.coarse_solver),
            r,
            z,
            self.hierarchy.gain,
            dot,
        );
        sum(&self.workspaces[0].dots)
    }
}

/// `x = gain M b` on the level of the first of `workspaces`. Traffic on each level: `b` twice, `x` once, and the coefficients twice unless
/// they repeat.
fn cycle<T: Real, V: Real>(
    hierarchy: &Hierarchy<T>,
    (workspaces, coarse_solver): (&mut [Workspace<T>], &mut Option<CoarseCycle>),
    b: &[V],
    x: &mut [V],
    gain: V,
    measure: fn(&[V], &[V]) -> f64,
) {
    let depth = hierarchy.levels.len() - workspaces.len();
    let (level, (workspace, coarser)) = (
        &hierarchy.levels[depth],
        workspaces.split_first_mut().expect("each level has a workspace"),
    );
    let slab = &level.matrix.shape.slab;
    let b = slab.layers(b, level.down.halo().max(level.up.halo()));
    let mut coarse_x = None;
    if let (Some(next_slab), Some(interpolation)) = (hierarchy.below(depth), &level.interpolation) {
        let mut coarse_b = std::mem::take(&mut workspace.coarse_b);
        workspace.descend(level, &b, &mut coarse_b);
        let is_gathered = next_slab.comm.is_alone() && !slab.comm.is_alone();
        let mut solve = |b: &[T], x: &mut [T]| {
            let gathered = is_gathered.then(|| slab.comm.gather(b).concat());
            let b = gathered.as_deref().unwrap_or(b);
            match coarse_solver {
                Some(coarse_solver) if coarser.is_empty() => coarse_solver.apply(b, x),
                _ => cycle(hierarchy, (coarser, coarse_solver), b, x, T::narrow(1.0), |_, _| 0.0),
            }
        };
        let steps = (&level.semicoarsenings[..], &mut workspace.semicoarse[..]);
        through(steps, &coarse_b, &mut workspace.coarse_x, &mut solve);
        workspace.coarse_b = coarse_b;
        let halo = (level.up.halo() + 1) / (1 + usize::from(interpolation.pattern.halved[2])) + 2;
        let source = if level.semicoarsenings.is_empty() { next_slab } else { slab };
        coarse_x = Some(source.layers(&workspace.coarse_x, halo));
    }

    let len = slab.lattice.layer_len();
    let output = (Ragged(x, &workspace.cells), Ragged(&mut workspace.dots, &workspace.layers));
    share(
        level,
        &level.up,
        &mut workspace.wavefronts,
        &workspace.layers,
        output,
        |wavefront, step, layer, first, (x, dots)| match (step, &level.interpolation, &coarse_x) {
            (Step::LoadCoarse, Some(interpolation), Some(coarse_x))
                if interpolation.pattern.kind(layer.z) == 0 =>
            {
                let halved = interpolation.pattern.halved;
                wavefront.load_coarse(
                    &level.matrix.shape.layout,
                    halved,
                    layer,
                    coarse_x.get(layer.z >> usize::from(halved[2])),
                );
            }
            (Step::Correct, Some(interpolation), _) => {
                let upcoming = (layer.z.wrapping_sub(first + level.up.trail()).checked_mul(len))
                    .and_then(|start| x.0.get(start..)?.get(..len));
                wavefront.expect(&level.matrix.shape.layout, upcoming.unwrap_or_default());
                wavefront.correct(level, interpolation, layer);
            }
            (Step::Store, ..) => {
                let x = &mut x.0[(layer.z - first) * len..][..len];
                wavefront.store(&level.matrix.shape.layout, ALL_CELLS, layer, gain, x);
                dots.0[layer.z - first] = measure(b.get(layer.z), x);
            }
            _ => smooth(level, wavefront, step, layer, &b),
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

/// The steps that both passes begin with.
fn smooth<T: Real, V: Real>(
    level: &Level<T>,
    wavefront: &mut Wavefront<T>,
    step: Step,
    layer: Layer,
    b: &Layers<V>,
) {
    match step {
        Step::Load => {
            wavefront.load(level, layer, b.get(layer.z));
            let (shape, next) = (&level.matrix.shape, layer.z + 1);
            wavefront.forget();
            if shape.slab.owned.contains(&next) {
                wavefront.expect(&shape.layout, b.get(next));
                if !level.matrix.layers.repeats(next, 0, 2) {
                    wavefront.expect(&shape.layout, level.matrix.layers.get(next));
                }
                if let Some(interpolation) = level.interpolation.as_ref().filter(|interpolation| {
                    shape.slab.owned.contains(&layer.z) && !interpolation.repeats(layer.z, 0, 2)
                }) {
                    wavefront.expect(&shape.layout, interpolation.weights(layer.z));
                }
            }
        }
        Step::Relax(sweep, phase) => wavefront.relax(level, layer, sweep, phase),
        _ => {}
    }
}

/// Runs `schedule` in each wavefront, on its share of the layers. `work` is told the first of them.
fn share<T: Real, D: Split>(
    level: &Level<T>,
    schedule: &Schedule,
    wavefronts: &mut [Wavefront<T>],
    bounds: &[u32],
    output: D,
    work: impl Fn(&mut Wavefront<T>, Step, Layer, usize, &mut D) + Sync,
) {
    let slab = &level.matrix.shape.slab;
    Blocks::new(wavefronts.len(), 1, 2 * WORTH_SHARING).each(
        (wavefronts, output),
        |own, (wavefronts, mut output)| {
            let [first, end] =
                [own.start, own.end].map(|bound| slab.owned.start + bounds[bound] as usize);
            schedule.run(first as isize..end as isize, |step, time| {
                if let Some(z) = slab.lattice.wrap(2, time).filter(|_| first < end) {
                    work(&mut wavefronts[0], step, Layer { time, z }, first, &mut output);
                }
            });
        },
    );
}

impl<T: Real> Workspace<T> {
    fn new(level: &Level<T>, next: Option<&Slab>) -> Self {
        let slab = &level.matrix.shape.slab;
        let halved = level
            .interpolation
            .as_ref()
            .map_or(ALL_CELLS, |interpolation| interpolation.pattern.halved);
        // A share must be worth a thread, and thicker than the halo that it computes twice.
        let work = slab.owned.len() * level.matrix.shape.record_len() / (2 * WORTH_SHARING);
        let shares = rayon::current_num_threads()
            .min(work)
            .min(slab.owned.len() / (2 * level.up.halo()))
            .max(1);
        let layers: Vec<u32> =
            (0..=shares).map(|share| (slab.owned.len() * share / shares) as u32).collect();
        let coarse = slab.coarsened(halved);
        let coarse_cells = |&layer: &u32| {
            let z = (slab.owned.start + layer as usize).div_ceil(1 + usize::from(halved[2]));
            ((z - coarse.owned.start) * coarse.lattice.layer_len()) as u32
        };
        // Only the last solution is the next level's, which may be whole on every process.
        let steps = level.semicoarsenings.iter().map(|step| step.coarse.len());
        let mut lens: Vec<_> =
            [coarse.len()].into_iter().chain(steps).map(|len| [len; 2]).collect();
        lens[level.semicoarsenings.len()][1] = next.map_or(0, Slab::len);
        Self {
            wavefronts: (0..shares).map(|_| Wavefront::new(level)).collect(),
            cells: layers.iter().map(|layer| layer * slab.lattice.layer_len() as u32).collect(),
            coarse_cells: layers.iter().map(coarse_cells).collect(),
            layers,
            coarse_b: Buffer::zeros(next.map_or(0, |_| coarse.len())),
            coarse_x: Buffer::zeros(lens[0][1]),
            semicoarse: lens[1..].iter().map(|lens| lens.map(Buffer::zeros)).collect(),
            dots: vec![0.0; slab.owned.len()],
        }
    }

    /// Smooths from zero and restricts the residual.
    fn descend<V: Real>(&mut self, level: &Level<T>, b: &Layers<V>, coarse_b: &mut [T]) {
        let Some(interpolation) = &level.interpolation else { return };
        let (layout, halved) = (&level.matrix.shape.layout, interpolation.pattern.halved);
        let (len, thinning) =
            (layout.lattice.coarsened(halved).layer_len(), 1 + usize::from(halved[2]));
        let output = Ragged(coarse_b, &self.coarse_cells);
        share(
            level,
            &level.down,
            &mut self.wavefronts,
            &self.layers,
            output,
            |wavefront, step, layer, first, coarse_b| match step {
                Step::Residual => wavefront.residual(level, interpolation, layer),
                Step::Restrict if interpolation.pattern.kind(layer.z) == 0 => {
                    wavefront.restrict(level, interpolation, layer);
                    let out = &mut coarse_b.0
                        [(layer.z / thinning - first.div_ceil(thinning)) * len..][..len];
                    wavefront.store(layout, halved, layer, T::narrow(1.0), out);
                }
                _ => smooth(level, wavefront, step, layer, b),
            },
        );
    }
}
