//! The cycle, with forward Gauss-Seidel on the way down and backward on the way up.

use std::any::Any;
use std::sync::Arc;

use bytemuck::Pod;

use super::Hierarchy;
use super::colouring::{Colouring, PADDING};
use super::interpolation::WIDTH;
use super::level::Level;
use crate::kernel::blocks::{self, Blocks, Ragged, WORTH_SHARING, Wide};
use crate::kernel::simd::{lanes, vectorised_without_gathers};
use crate::kernel::vector::{TILE, tiles};
use crate::kernel::{Buffer, Lanes, Real, dot};
use crate::krylov::{Preconditioner, SinglePrecision};
use crate::sparse::SLICE;

/// A hierarchy, with the workspace of one solve. Its vectors hold a `V` for each row.
pub(super) struct Cycle<T, V> {
    pub hierarchy: Arc<Hierarchy<T>>,
    pub workspaces: Vec<Workspace<V>>,
    /// The finest level's solution, and a zero for the rows that it leaves out.
    x: Buffer<V>,
    coarsest: Option<Coarsest>,
}

pub(super) struct Workspace<V> {
    /// Divided by the diagonal, and in order of colour.
    pub b: Buffer<V>,
    residual: Buffer<V>,
    /// The next level's right-hand side, and later its solution, in its own order.
    coarse: Buffer<V>,
    /// That solution in order of colour.
    coarse_x: Buffer<V>,
}

/// The factor of the last level, and its vectors.
struct Coarsest {
    inverse: Box<dyn Preconditioner>,
    b: Vec<f64>,
    x: Vec<f64>,
}

impl<T: Real, V: Lanes<T>> Cycle<T, V> {
    pub fn new(hierarchy: Arc<Hierarchy<T>>) -> Self {
        let last = hierarchy.coarsest.as_ref().map_or(0, |coarsest| coarsest.1.len());
        let len =
            |depth: usize| hierarchy.levels.get(depth).map_or(last, |level| level.colouring.len());
        let workspace = |depth: usize| {
            let transfer = hierarchy.levels[depth].transfer.as_ref();
            let coarse = Buffer::zeros(transfer.map_or(0, |transfer| transfer.coarse_len));
            let [b, residual, coarse_x] =
                [depth, depth, depth + 1].map(|at| Buffer::zeros(len(at)));
            Workspace { b, residual, coarse, coarse_x }
        };
        let coarsest = hierarchy.coarsest.as_ref().map(|(factor, _)| Coarsest {
            inverse: factor.clone().instance(),
            b: vec![0.0; last],
            x: vec![0.0; last],
        });
        Self {
            workspaces: (0..hierarchy.levels.len()).map(workspace).collect(),
            x: Buffer::zeros(len(0) + 1),
            coarsest,
            hierarchy,
        }
    }

    /// Solves for the finest workspace's `b`.
    pub fn run(&mut self, x: &mut [V]) {
        let Hierarchy { levels, coarsest, .. } = &*self.hierarchy;
        // A level's right-hand side has been divided by its diagonal.
        let mut solve_last = |values: &mut [V]| {
            let (Some(Coarsest { inverse, b, x }), Some((_, diagonal))) =
                (&mut self.coarsest, coarsest)
            else {
                return;
            };
            for lane in 0..V::COUNT {
                b.iter_mut()
                    .zip(&*values)
                    .zip(&**diagonal)
                    .for_each(|((b, value), entry)| *b = value.lane(lane).widen() * entry);
                inverse.apply(b, x);
                for (value, &x) in values.iter_mut().zip(&*x) {
                    *value =
                        V::from_fn(|at| if at == lane { T::narrow(x) } else { value.lane(at) });
                }
            }
        };
        cycle(levels, &mut self.workspaces, x, &mut solve_last);
    }
}

impl<T: Real, V: Lanes<T>> Preconditioner for Cycle<T, V> {
    fn apply(&mut self, r: &[f64], z: &mut [f64]) {
        self.apply_and_dot(r, z);
    }

    fn apply_and_dot(&mut self, r: &[f64], z: &mut [f64]) -> f64 {
        let (rows, inverse) = (&*self.hierarchy.rows, &*self.hierarchy.inverse_diagonal);
        permute(&mut self.workspaces[0].b, rows, |position, row| {
            let r = &r[row * V::COUNT..][..V::COUNT];
            V::from_fn(|lane| T::narrow(r[lane]) * inverse[position])
        });
        let (mut x, len) = (std::mem::take(&mut self.x), rows.len());
        self.run(&mut x[..len]);
        self.x = x;
        let (x, positions, unscale) =
            (&*self.x, &*self.hierarchy.positions, 1.0 / self.hierarchy.gain);
        tiles(positions.len()).sum(Wide(z, V::COUNT), |rows, Wide(z, _)| {
            for (z, &position) in z.chunks_exact_mut(V::COUNT).zip(&positions[rows.clone()]) {
                z.iter_mut()
                    .enumerate()
                    .for_each(|(lane, z)| *z = unscale * x[position as usize].lane(lane).widen());
            }
            dot(&r[rows.start * V::COUNT..rows.end * V::COUNT], z)
        })
    }

    fn single_precision(&mut self) -> Option<&mut dyn SinglePrecision> {
        self.hierarchy.row_factors.as_ref()?;
        Some((self as &mut dyn Any).downcast_mut::<Cycle<f32, f32>>()?)
    }
}

/// Writes `value(to, from[to])`, or zero for padding.
pub(super) fn permute<V: Pod + Send>(
    out: &mut [V],
    from: &[u32],
    value: impl Fn(usize, usize) -> V + Sync,
) {
    blocks::each(out.len(), out, |own, out| {
        for ((out, &from), to) in out.iter_mut().zip(&from[own.clone()]).zip(own) {
            *out = if from == PADDING { V::zeroed() } else { value(to, from as usize) };
        }
    });
}

/// From the first level's `b` to `x`. Traffic: the matrix twice, and each transfer once.
fn cycle<T: Real, V: Lanes<T>>(
    levels: &[Level<T>],
    workspaces: &mut [Workspace<V>],
    x: &mut [V],
    solve_last: &mut dyn FnMut(&mut [V]),
) {
    let (level, (Workspace { b, residual, coarse, coarse_x }, coarser)) =
        (&levels[0], workspaces.split_first_mut().expect("each level has a workspace"));
    let (b, earlier, later) = (b.as_chunks().0, level.earlier.slices(), level.later.slices());
    let (colours, zeros) = (0..level.colouring.colours(), [V::zeroed(); SLICE]);
    for colour in colours.clone() {
        level.relax(
            colour,
            x,
            #[inline(always)]
            move |slice, [before, _]| minus(b[slice], earlier.product(slice, before)),
        );
    }
    if let Some(transfer) = &level.transfer {
        // The sweep has already balanced all but the later colours.
        level.update(
            (x, residual),
            #[inline(always)]
            move |slice, after, _| minus(zeros, later.product(slice, after)),
        );
        Blocks::new(coarse.len(), TILE, 32).each(&mut **coarse, |rows, coarse| {
            transfer.restriction.multiply(rows.start, residual, coarse);
        });
        if let Some(next) = levels.get(1) {
            let Colouring { rows, positions, .. } = &next.colouring;
            permute(&mut coarser[0].b, rows, |_, row| coarse[row]);
            cycle(&levels[1..], coarser, coarse_x, solve_last);
            permute(coarse, positions, |_, position| coarse_x[position]);
            if next.is_repeated {
                next.subtract_product(coarse_x, &mut coarser[0].b);
                cycle(&levels[1..], coarser, coarse_x, solve_last);
                blocks::each(coarse.len(), &mut **coarse, |own, coarse| {
                    for (sum, &position) in coarse.iter_mut().zip(&positions[own]) {
                        *sum = sum.zip(coarse_x[position as usize], T::add);
                    }
                });
            }
        } else {
            solve_last(coarse);
        }
        let (interpolation, coarse) = (transfer.interpolation.slices(), &**coarse);
        update_slices(
            (0, x.as_chunks_mut().0),
            3 * WIDTH,
            #[inline(always)]
            move |slice, x| {
                let correction = interpolation.product(slice, coarse);
                lanes(|lane| x[lane].zip(correction[lane], T::add))
            },
        );
    }
    for colour in colours.rev() {
        level.relax(
            colour,
            x,
            #[inline(always)]
            move |slice, [before, after]| {
                minus(minus(b[slice], earlier.product(slice, before)), later.product(slice, after))
            },
        );
    }
}

#[inline(always)]
fn minus<T: Real, V: Lanes<T>>(a: [V; SLICE], b: [V; SLICE]) -> [V; SLICE] {
    lanes(|lane| a[lane].zip(b[lane], T::sub))
}

/// Replaces each slice of `out`, which starts at the `first`, by `update(its number, it)`.
fn update_slices<V: Pod + Send>(
    (first, out): (usize, &mut [[V; SLICE]]),
    row_cost: usize,
    update: impl Fn(usize, [V; SLICE]) -> [V; SLICE] + Copy + Sync,
) {
    Blocks::new(out.len(), WORTH_SHARING / (SLICE * row_cost), SLICE * row_cost).each(
        out,
        |own, out| {
            vectorised_without_gathers(
                #[inline(always)]
                move || {
                    let update = update;
                    for (slice, out) in (first + own.start..).zip(out) {
                        *out = update(slice, *out);
                    }
                },
            );
        },
    );
}

impl<T: Real> Level<T> {
    /// `b -= A x`
    fn subtract_product<V: Lanes<T>>(&self, x: &[V], b: &mut [V]) {
        let (own, earlier, later) = (x.as_chunks().0, self.earlier.slices(), self.later.slices());
        self.update(
            (x, b),
            #[inline(always)]
            move |slice, after, b| {
                let b = minus(minus(b, own[slice]), earlier.product(slice, x));
                minus(b, later.product(slice, after))
            },
        );
    }

    /// Replaces each slice of a colour by `relaxed(its number, x before and after the colour)`.
    fn relax<V: Pod + Send + Sync>(
        &self,
        colour: usize,
        x: &mut [V],
        relaxed: impl Fn(usize, [&[V]; 2]) -> [V; SLICE] + Copy + Sync,
    ) {
        let own = self.colouring.slices_of(colour);
        let (before, rest) = x.split_at_mut(own.start * SLICE);
        let (x, after) = rest.split_at_mut(own.len() * SLICE);
        let around = [&*before, &*after];
        update_slices(
            (own.start, x.as_chunks_mut().0),
            self.row_cost(),
            #[inline(always)]
            move |slice, _| relaxed(slice, around),
        );
    }

    /// Replaces each slice of `out` by `update(its number, x after its colour, it)`.
    pub fn update<V: Pod + Send + Sync>(
        &self,
        (x, out): (&[V], &mut [V]),
        update: impl Fn(usize, &[V], [V; SLICE]) -> [V; SLICE] + Copy + Sync,
    ) {
        let (colours, cost) = (self.colouring.colours(), self.row_cost());
        Blocks::new(colours, 1, cost * out.len() / colours).each(
            Ragged(out.as_chunks_mut().0, &self.colouring.starts),
            |_, Ragged(out, starts)| {
                let after = &x[starts[1] as usize * SLICE..];
                update_slices(
                    (starts[0] as usize, out),
                    cost,
                    #[inline(always)]
                    move |slice, out| update(slice, after, out),
                );
            },
        );
    }

    /// In steps of a vector loop, of which a scattered read costs about two.
    fn row_cost(&self) -> usize {
        2 * (1 + self.entries / self.unknowns)
    }
}
