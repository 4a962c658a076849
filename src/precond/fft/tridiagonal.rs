//! The tridiagonal systems along the last axis, one for each mode of a layer, solved side by side.

use ndarray::{ArrayViewMut2, Axis};

use super::chain::{Chain, End};
use crate::kernel::Buffer;
use crate::kernel::blocks::{Blocks, Split};
use crate::kernel::simd::vectorised;
use crate::kernel::vector::update_tile;

pub(super) struct Tridiagonal {
    modes: usize,
    conductance: f64,
    /// The reciprocal of each pivot, layer by layer. That of a null vector is zero.
    pivots: Buffer<f64>,
    /// For a ring, which is solved as a chain without its last cell: that chain's answer to a unit
    /// value in the last cell, with the last cell's own reciprocal pivot at the end.
    closing: Option<Buffer<f64>>,
}

impl Split for ArrayViewMut2<'_, f64> {
    fn split(self, at: usize) -> (Self, Self) {
        self.split_at(Axis(1), at)
    }
}

impl Tridiagonal {
    /// Factors `chain` plus each of `shifts`.
    pub fn new(chain: &Chain, shifts: &[f64]) -> Self {
        let (modes, link) = (shifts.len(), chain.conductance);
        let open = Chain {
            len: chain.len - usize::from(chain.ends.is_none()),
            ends: chain.ends.or(Some([End::FixedBeyond; 2])),
            ..*chain
        };
        let mut pivots = Buffer::zeros(open.len * modes);
        // Each pivot is its row sum plus the link onward; carrying the row sum alone subtracts nothing.
        let mut row_sums = vec![0.0; modes];
        for (z, pivots) in pivots.chunks_mut(modes).enumerate() {
            let (own, onward) = (open.row_sum(z), if z + 1 < open.len { link } else { 0.0 });
            for ((pivot, row_sum), shift) in pivots.iter_mut().zip(&mut row_sums).zip(shifts) {
                let total = *row_sum + shift + own;
                *pivot = reciprocal(total + onward);
                *row_sum = total * *pivot * link;
            }
        }
        let mut systems = Self { modes, conductance: link, pivots, closing: None };
        if chain.ends.is_none() {
            let mut closing = Buffer::zeros(chain.len * modes);
            let (response, last) = closing.split_at_mut(open.len * modes);
            [0, open.len - 1].into_iter().for_each(|z| response[z * modes..][..modes].fill(link));
            systems.solve(response);
            // All that enters at the last cell leaves through the shifts.
            last.fill(1.0);
            response
                .chunks(modes)
                .for_each(|layer| update_tile(last, layer, |sum, value| sum + value));
            update_tile(last, shifts, |sum, shift| reciprocal(sum * shift));
            systems.closing = Some(closing);
        }
        systems
    }

    pub fn solve(&self, values: &mut [f64]) {
        let layers = values.len() / self.modes;
        let values =
            ArrayViewMut2::from_shape((layers, self.modes), values).expect("the layers are whole");
        Blocks::per_thread(self.modes, 2 * layers).each(values, |modes, mut values| {
            let (link, open) = (self.conductance, self.pivots.len() / self.modes);
            let at = |z: usize| z * self.modes + modes.start;
            combine(&mut values, [0, 0], &self.pivots[at(0)..], |own, _, pivot| own * pivot);
            for z in 1..open {
                combine(
                    &mut values,
                    [z, z - 1],
                    &self.pivots[at(z)..],
                    move |own, below, pivot| (own + link * below) * pivot,
                );
            }
            for z in (0..open - 1).rev() {
                combine(
                    &mut values,
                    [z, z + 1],
                    &self.pivots[at(z)..],
                    move |own, above, pivot| own + link * pivot * above,
                );
            }
            if let Some(closing) = &self.closing {
                combine(&mut values, [open, 0], &closing[at(open)..], move |own, first, _| {
                    own + link * first
                });
                combine(
                    &mut values,
                    [open, open - 1],
                    &closing[at(open)..],
                    move |own, before, pivot| (own + link * before) * pivot,
                );
                (0..open).for_each(|z| {
                    combine(&mut values, [z, open], &closing[at(z)..], |own, last, response| {
                        own + response * last
                    })
                });
            }
        });
    }
}

fn reciprocal(pivot: f64) -> f64 {
    if pivot > 0.0 { 1.0 / pivot } else { 0.0 }
}

/// Updates one layer from itself, another layer and some factors.
fn combine(
    values: &mut ArrayViewMut2<f64>,
    [own, other]: [usize; 2],
    factors: &[f64],
    update: impl Fn(f64, f64, f64) -> f64,
) {
    let contiguous = "a layer's modes lie side by side";
    if own == other {
        return update_tile(
            values.row_mut(own).into_slice().expect(contiguous),
            factors,
            |own, factor| update(own, own, factor),
        );
    }
    let (own, other) = values.multi_slice_mut((ndarray::s![own, ..], ndarray::s![other, ..]));
    let (own, other) = (own.into_slice().expect(contiguous), other.into_slice().expect(contiguous));
    vectorised(
        #[inline(always)]
        move || {
            own.iter_mut()
                .zip(other)
                .zip(factors)
                .for_each(|((own, other), &factor)| *own = update(*own, *other, factor))
        },
    );
}
