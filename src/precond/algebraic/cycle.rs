//! The V-cycle, with forward Gauss-Seidel on the way down and backward on the way up.

use std::sync::Arc;

use super::Hierarchy;
use super::level::{COARSE_WINDOW, Level};
use crate::kernel::blocks::{self, Blocks, Ragged};
use crate::kernel::vector::tiles;
use crate::kernel::{Buffer, Real, dot};
use crate::krylov::Preconditioner;

/// A hierarchy, with the workspace of one solve.
pub(super) struct Cycle<T> {
    hierarchy: Arc<Hierarchy<T>>,
    workspaces: Vec<Workspace<T>>,
}

struct Workspace<T> {
    /// In order of colour.
    b: Buffer<T>,
    x: Buffer<T>,
    residual: Buffer<T>,
    /// The next level's right-hand side, and later its solution, in its own order.
    coarse: Buffer<T>,
}

impl<T: Real> Cycle<T> {
    pub fn new(hierarchy: Arc<Hierarchy<T>>) -> Self {
        let len =
            |depth: usize| hierarchy.levels.get(depth).map_or(0, |level| level.colouring.len());
        let workspace = |depth| {
            let [b, x, residual, coarse] =
                [len(depth), len(depth) + 1, len(depth), len(depth + 1)].map(Buffer::zeros);
            Workspace { b, x, residual, coarse }
        };
        Self { workspaces: (0..hierarchy.levels.len()).map(workspace).collect(), hierarchy }
    }
}

impl<T: Real> Preconditioner for Cycle<T> {
    fn apply(&mut self, r: &[f64], z: &mut [f64]) {
        self.apply_and_dot(r, z);
    }

    fn apply_and_dot(&mut self, r: &[f64], z: &mut [f64]) -> f64 {
        let Hierarchy { levels, rows, inverse_diagonal, positions, gain } = &*self.hierarchy;
        let (inverse, positions) = (&**inverse_diagonal, &**positions);
        permute(&mut self.workspaces[0].b, rows, |position, row| {
            T::narrow(r[row]) * inverse[position]
        });
        cycle(levels, &mut self.workspaces);
        // The place past the last is never written, and so is zero.
        let (x, unscale) = (&*self.workspaces[0].x, 1.0 / gain);
        tiles(z.len()).sum(z, |rows, z| {
            permute(z, &positions[rows.clone()], |_, position| unscale * x[position].widen());
            dot(&r[rows], z)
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
fn cycle<T: Real>(levels: &[Level<T>], workspaces: &mut [Workspace<T>]) {
    let (level, (workspace, coarser)) =
        (&levels[0], workspaces.split_first_mut().expect("each level has a workspace"));
    let (colouring, b, x) =
        (&level.colouring, &*workspace.b, &mut workspace.x[..level.colouring.len()]);
    let colours = 0..colouring.colours;
    for colour in colours.clone() {
        level.relax(colour, x, |window, first, [before, _], x| {
            level.earlier.multiply(window, before, x, |_, sum, row| b[first + row] - sum);
        });
    }
    if let Some(transfer) = &level.transfer {
        // The sweep has already balanced all but the later colours.
        level.each_window(&mut workspace.residual, |colour, window, residual| {
            level.later.multiply(
                window,
                &x[colouring.positions_of(colour).end..],
                residual,
                |_, sum, _| -sum,
            );
        });
        let (residual, coarse, next) =
            (&*workspace.residual, &mut *workspace.coarse, &levels[1].colouring);
        Blocks::new(coarse.len(), COARSE_WINDOW, 32).each(&mut *coarse, |rows, coarse| {
            transfer.restriction.multiply(
                rows.start / COARSE_WINDOW,
                residual,
                coarse,
                |_, sum, _| sum,
            );
        });
        permute(&mut coarser[0].b, &next.rows, |_, row| coarse[row]);
        cycle(&levels[1..], coarser);
        let coarse_x = &*coarser[0].x;
        permute(coarse, &next.positions, |_, position| coarse_x[position]);
        // The backward sweep begins by overwriting the last colour.
        level.each_window(x, |colour, window, x| {
            if colour + 1 < colouring.colours {
                transfer.interpolation.multiply(window, coarse, x, |x, sum, _| x + sum);
            }
        });
    }
    for colour in colours.rev() {
        level.relax(colour, x, |window, first, [before, after], x| {
            level.earlier.multiply(window, before, x, |_, sum, row| b[first + row] - sum);
            level.later.multiply(window, after, x, |x, sum, _| x - sum);
        });
    }
}

impl<T: Real> Level<T> {
    /// Calls `work(window, its first position, x before and after the colour, its part of x)` for
    /// each of a colour's windows.
    fn relax(
        &self,
        colour: usize,
        x: &mut [T],
        work: impl Fn(usize, usize, [&[T]; 2], &mut [T]) + Sync,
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
    fn each_window(&self, out: &mut [T], work: impl Fn(usize, usize, &mut [T]) + Sync) {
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

    fn row_cost(&self) -> usize {
        2 + self.entries / self.colouring.len()
    }
}
