//! The cycle, with forward Gauss-Seidel on the way down and backward on the way up.

use std::sync::Arc;

use super::Hierarchy;
use super::level::{COARSE_WINDOW, Level};
use crate::kernel::blocks::{self, Blocks, Ragged, Wide};
use crate::kernel::vector::tiles;
use crate::kernel::{Buffer, Lanes, Real, dot};
use crate::krylov::Preconditioner;

/// A hierarchy, with the workspace of one solve. Its vectors hold a `V` for each row.
pub(super) struct Cycle<T, V> {
    hierarchy: Arc<Hierarchy<T>>,
    workspaces: Vec<Workspace<V>>,
    coarsest: Option<Coarsest>,
}

struct Workspace<V> {
    /// In order of colour.
    b: Buffer<V>,
    x: Buffer<V>,
    residual: Buffer<V>,
    /// The next level's right-hand side, and later its solution, in its own order.
    coarse: Buffer<V>,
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
        let workspace = |depth| {
            let [b, x, residual, coarse] =
                [len(depth), len(depth) + 1, len(depth), len(depth + 1)].map(Buffer::zeros);
            Workspace { b, x, residual, coarse }
        };
        let coarsest = hierarchy.coarsest.as_ref().map(|(factor, _)| Coarsest {
            inverse: factor.clone().instance(),
            b: vec![0.0; last],
            x: vec![0.0; last],
        });
        Self {
            workspaces: (0..hierarchy.levels.len()).map(workspace).collect(),
            coarsest,
            hierarchy,
        }
    }
}

impl<T: Real, V: Lanes<T>> Preconditioner for Cycle<T, V> {
    fn apply(&mut self, r: &[f64], z: &mut [f64]) {
        self.apply_and_dot(r, z);
    }

    fn apply_and_dot(&mut self, r: &[f64], z: &mut [f64]) -> f64 {
        let Hierarchy { levels, rows, inverse_diagonal, positions, gain, coarsest } =
            &*self.hierarchy;
        let (inverse, positions) = (&**inverse_diagonal, &**positions);
        permute(&mut self.workspaces[0].b, rows, |position, row| {
            let r = &r[row * V::COUNT..][..V::COUNT];
            V::from_fn(|lane| T::narrow(r[lane]) * inverse[position])
        });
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
        cycle(levels, &mut self.workspaces, &mut solve_last);
        // The place past the last is never written, and so is zero.
        let (x, unscale) = (&*self.workspaces[0].x, 1.0 / gain);
        tiles(positions.len()).sum(Wide(z, V::COUNT), |rows, Wide(z, _)| {
            for (z, &position) in z.chunks_exact_mut(V::COUNT).zip(&positions[rows.clone()]) {
                z.iter_mut()
                    .enumerate()
                    .for_each(|(lane, z)| *z = unscale * x[position as usize].lane(lane).widen());
            }
            dot(&r[rows.start * V::COUNT..rows.end * V::COUNT], z)
        })
    }
}

fn permute<T: Send>(out: &mut [T], from: &[u32], value: impl Fn(usize, usize) -> T + Sync) {
    blocks::each(out.len(), out, |own, out| {
        for ((out, &from), to) in out.iter_mut().zip(&from[own.clone()]).zip(own) {
            *out = value(to, from as usize);
        }
    });
}

/// From the first level's `b` to its `x`. Traffic: the matrix twice, and each transfer once.
fn cycle<T: Real, V: Lanes<T>>(
    levels: &[Level<T>],
    workspaces: &mut [Workspace<V>],
    solve_last: &mut dyn FnMut(&mut [V]),
) {
    let (level, (workspace, coarser)) =
        (&levels[0], workspaces.split_first_mut().expect("each level has a workspace"));
    let (colouring, b, x) =
        (&level.colouring, &*workspace.b, &mut workspace.x[..level.colouring.len()]);
    let colours = 0..colouring.colours;
    for colour in colours.clone() {
        level.relax(colour, x, |window, first, [before, _], x| {
            level
                .earlier
                .multiply(window, before, x, |_, sum, row| b[first + row].zip(sum, T::sub));
        });
    }
    if let Some(transfer) = &level.transfer {
        // The sweep has already balanced all but the later colours.
        level.each_window(&mut workspace.residual, |colour, window, residual| {
            level.later.multiply(
                window,
                &x[colouring.positions_of(colour).end..],
                residual,
                |_, sum: V, _| sum.zip(sum, |sum, _| -sum),
            );
        });
        let (residual, coarse) = (&*workspace.residual, &mut *workspace.coarse);
        Blocks::new(coarse.len(), COARSE_WINDOW, 32).each(&mut *coarse, |rows, coarse| {
            transfer.restriction.multiply(
                rows.start / COARSE_WINDOW,
                residual,
                coarse,
                |_, sum, _| sum,
            );
        });
        if let Some(next) = levels.get(1).map(|next| &next.colouring) {
            permute(&mut coarser[0].b, &next.rows, |_, row| coarse[row]);
            cycle(&levels[1..], coarser, solve_last);
            let coarse_x = &*coarser[0].x;
            permute(coarse, &next.positions, |_, position| coarse_x[position]);
            if levels[1].is_repeated {
                levels[1].subtract_product(&mut coarser[0]);
                cycle(&levels[1..], coarser, solve_last);
                let coarse_x = &*coarser[0].x;
                blocks::each(coarse.len(), &mut *coarse, |own, coarse| {
                    for (sum, &position) in coarse.iter_mut().zip(&next.positions[own]) {
                        *sum = sum.zip(coarse_x[position as usize], T::add);
                    }
                });
            }
        } else {
            solve_last(coarse);
        }
        // The backward sweep begins by overwriting the last colour.
        level.each_window(x, |colour, window, x| {
            if colour + 1 < colouring.colours {
                transfer
                    .interpolation
                    .multiply(window, coarse, x, |x: V, sum, _| x.zip(sum, T::add));
            }
        });
    }
    for colour in colours.rev() {
        level.relax(colour, x, |window, first, [before, after], x| {
            level
                .earlier
                .multiply(window, before, x, |_, sum, row| b[first + row].zip(sum, T::sub));
            level.later.multiply(window, after, x, |x: V, sum, _| x.zip(sum, T::sub));
        });
    }
}

impl<T: Real> Level<T> {
    /// `b -= A x`
    fn subtract_product<V: Lanes<T>>(&self, Workspace { b, x, .. }: &mut Workspace<V>) {
        let x = &**x;
        self.each_window(b, |colour, window, b| {
            let block = window / self.colouring.colours;
            let own = &x[self.colouring.starts_of(colour)[block] as usize..];
            let after = &x[self.colouring.positions_of(colour).end..];
            self.earlier
                .multiply(window, x, b, |b, sum, row| b.zip(sum, T::sub).zip(own[row], T::sub));
            self.later.multiply(window, after, b, |b, sum, _| b.zip(sum, T::sub));
        });
    }

    /// Calls `work(window, its first position, x before and after the colour, its part of x)` for
    /// each of a colour's windows.
    fn relax<V: Send + Sync>(
        &self,
        colour: usize,
        x: &mut [V],
        work: impl Fn(usize, usize, [&[V]; 2], &mut [V]) + Sync,
    ) {
        let (colouring, own) = (&self.colouring, self.colouring.positions_of(colour));
        let (before, rest) = x.split_at_mut(own.start);
        let (x, after) = rest.split_at_mut(own.len());
        let cost = own.len() * self.row_cost() / colouring.blocks;
        Blocks::new(colouring.blocks, 1, cost).each(
            Ragged(x, colouring.starts_of(colour)),
            |block, Ragged(x, starts)| {
                work(colouring.window(colour, block.start), starts[0] as usize, [before, after], x);
            },
        );
    }

    /// Calls `work(colour, window, its part of out)` for every window.
    fn each_window<V: Send>(&self, out: &mut [V], work: impl Fn(usize, usize, &mut [V]) + Sync) {
        let colouring = &self.colouring;
        let count = colouring.colours * colouring.blocks;
        Blocks::new(count, 1, out.len() * self.row_cost() / count).each(
            Ragged(out, &colouring.starts),
            |own, Ragged(out, _)| {
                let (colour, block) = (own.start / colouring.blocks, own.start % colouring.blocks);
                work(colour, colouring.window(colour, block), out);
            },
        );
    }

    /// In steps of a vector loop, of which a scattered read costs about three.
    fn row_cost(&self) -> usize {
        3 * (2 + self.entries / self.colouring.len())
    }
}
