//! The two triangular solves.
//!
//! Each panel has a slot for each of its rows. Going forward it leaves there what it adds to later
//! panels, which collect that; going back they hand their solutions down to the same slots. So no
//! two branches of the tree write to one place.

use std::ops::Range;

use super::Factor;
use super::panels::{Panel, Panels};
use super::tasks::{Part, Tasks};
use crate::kernel::blocks::{self, WORTH_SHARING};
use crate::kernel::prefetch;
use crate::kernel::simd::{lanes, vectorised_without_gathers};

/// The columns that share a pass over the slots.
const GROUP: usize = 4;
/// How many values ahead to ask for. The processor does not follow such short columns.
const AHEAD: isize = 1024;

pub(super) fn tasks(panels: &Panels) -> Tasks {
    let work = |at: usize| 64 + panels.all[at].height * (panels.all[at].width + 4);
    Tasks::new(panels, work, WORTH_SHARING)
}

impl Factor {
    /// `z = S (L L')^-1 S r`
    pub(super) fn solve(&self, r: &[f64], z: &mut [f64], slots: &mut [f64]) {
        let scales = &*self.scales;
        // Until the end, `z` holds the right-hand side in the order of elimination.
        blocks::each(z.len(), &mut *z, |places, z| {
            let rows = self.panels.forward[places].iter().map(|&row| row as usize);
            z.iter_mut().zip(rows).for_each(|(z, row)| *z = scales[row] * r[row]);
        });
        let start_of = |at: usize| self.panels.all[at].slots;
        for is_backward in [false, true] {
            let in_turn = |range: Range<usize>, mut slots: Part| {
                vectorised_without_gathers(
                    #[inline(always)]
                    || {
                        for step in 0..range.len() {
                            match is_backward {
                                false => self.forward(range.start + step, z, &mut slots),
                                true => self.backward(range.end - 1 - step, &mut slots),
                            }
                        }
                    },
                );
                true
            };
            let all = Part { values: slots, start: 0 };
            self.solve_tasks.run(all, (&start_of, is_backward), &in_turn);
        }
        blocks::each(z.len(), z, |rows, z| {
            let sources = self.panels.slots[rows.clone()].iter().zip(&scales[rows]);
            z.iter_mut().zip(sources).for_each(|(z, (&at, scale))| *z = scale * slots[at as usize]);
        });
    }

    /// Asks for the values that lie `distance` from some `columns` of a panel.
    #[inline(always)]
    fn expect(&self, panel: &Panel, columns: Range<usize>, distance: isize) {
        let start = (panel.values + columns.start * panel.height).wrapping_add_signed(distance);
        let len = columns.len() * panel.height;
        if let Some(values) = self.values.get(start..).and_then(|rest| rest.get(..len)) {
            values.chunks(16).for_each(prefetch::start_of);
        }
    }

    #[inline(always)]
    fn forward(&self, at: usize, b: &[f64], Part { values: slots, start }: &mut Part) {
        let (panels, panel) = (&self.panels, &self.panels.all[at]);
        let (earlier, own) = slots.split_at_mut(panel.slots - *start);
        let own = &mut own[..panel.height];
        own[panel.width..].fill(0.0);
        own[..panel.width].copy_from_slice(&b[panel.columns()]);
        for (source, inside) in panels.updates(at) {
            let terms = &earlier[source.slots - *start..][inside.clone()];
            for (&row, term) in panels.rows(source)[inside].iter().zip(terms) {
                own[row as usize - panel.first] += term;
            }
        }
        let (values, grouped) = (&self.values[panel.values..], panel.width / GROUP * GROUP);
        for first in (0..grouped).step_by(GROUP) {
            self.expect(panel, first..first + GROUP, AHEAD);
            eliminate::<GROUP>(columns(panel, values, first), &mut own[first..]);
        }
        self.expect(panel, grouped..panel.width, AHEAD);
        for first in grouped..panel.width {
            eliminate::<1>(columns(panel, values, first), &mut own[first..]);
        }
    }

    #[inline(always)]
    fn backward(&self, at: usize, Part { values: slots, start }: &mut Part) {
        let (panels, panel) = (&self.panels, &self.panels.all[at]);
        let (earlier, own) = slots.split_at_mut(panel.slots - *start);
        let own = &mut own[..panel.height];
        let (values, grouped) = (&self.values[panel.values..], panel.width / GROUP * GROUP);
        self.expect(panel, grouped..panel.width, -AHEAD);
        for first in (grouped..panel.width).rev() {
            substitute::<1>(columns(panel, values, first), &mut own[first..]);
        }
        for first in (0..grouped).step_by(GROUP).rev() {
            self.expect(panel, first..first + GROUP, -AHEAD);
            substitute::<GROUP>(columns(panel, values, first), &mut own[first..]);
        }
        for (source, inside) in panels.updates(at) {
            let slots = &mut earlier[source.slots - *start..][inside.clone()];
            for (&row, slot) in panels.rows(source)[inside].iter().zip(slots) {
                *slot = own[row as usize - panel.first];
            }
        }
    }
}

/// `N` columns of a panel from `first` on, each from the row `first` down.
#[inline(always)]
fn columns<'a, const N: usize>(panel: &Panel, values: &'a [f64], first: usize) -> [&'a [f64]; N] {
    let mut columns = [values; N];
    for (column, at) in columns.iter_mut().zip(first..) {
        *column = &values[at * panel.height + first..][..panel.height - first];
    }
    columns
}

/// Solves for the first `N` of `x`, and subtracts their columns from the rest.
#[inline(always)]
fn eliminate<const N: usize>(mut columns: [&[f64]; N], x: &mut [f64]) {
    let (top, rest) = x.split_at_mut(N);
    let mut known: [f64; N] = lanes(|at| top[at]);
    for (at, column) in columns.iter_mut().enumerate() {
        known[at] *= column[at];
        (at + 1..N).for_each(|later| known[later] -= known[at] * column[later]);
        *column = &column[N..][..rest.len()];
    }
    top.copy_from_slice(&known);
    for (row, x) in rest.iter_mut().enumerate() {
        *x = (0..N).fold(*x, |x, at| x - known[at] * columns[at][row]);
    }
}

/// Solves for the first `N` of `x` under the transposed columns, from the rest.
#[inline(always)]
fn substitute<const N: usize>(columns: [&[f64]; N], x: &mut [f64]) {
    let (top, rest) = x.split_at_mut(N);
    let ((chunks, tail), mut sums) = (rest.as_chunks::<4>(), [[0.0; 4]; N]);
    let mut below = [chunks; N];
    (0..N).for_each(|at| below[at] = &columns[at][N..].as_chunks().0[..chunks.len()]);
    for (chunk, x) in chunks.iter().enumerate() {
        for at in 0..N {
            sums[at] = lanes(|lane| sums[at][lane] + below[at][chunk][lane] * x[lane]);
        }
    }
    // Seeing the additions below, the compiler would narrow the loop above to their width.
    let sums = std::hint::black_box(sums);
    let mut known: [f64; N] =
        lanes(|at| top[at] - ((sums[at][0] + sums[at][2]) + (sums[at][1] + sums[at][3])));
    for (x, row) in tail.iter().zip(N + 4 * chunks.len()..) {
        known = lanes(|at| known[at] - columns[at][row] * x);
    }
    for at in (0..N).rev() {
        let sum = (at + 1..N).rev().fold(known[at], |x, row| x - columns[at][row] * known[row]);
        known[at] = sum * columns[at][at];
    }
    top.copy_from_slice(&known);
}
