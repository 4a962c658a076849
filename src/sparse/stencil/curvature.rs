//! Updates a vector and takes its energy in one pass over memory.

use std::ops::Range;

use super::multiply::{LANES, Link, load, shifted};
use super::{Line, Stencil};
use crate::grid::Place;
use crate::kernel::blocks::{Blocks, Wide};
use crate::kernel::simd::{lanes, vectorised};

/// The cells and the layers that a block has at least. Its first layer is read twice.
const BLOCK: [usize; 2] = [32_000, 8];
/// The cells that are updated at a time, unless a layer has more. They must stay in L1.
const STRETCH: usize = 1024;

impl Stencil {
    /// Whether the coefficients stay in cache, and there are blocks of layers for threads to share.
    pub fn suits_energy(&self) -> bool {
        self.is_compact() && self.lattice().size[2] >= 2 * BLOCK[1]
    }

    /// Runs `update(rows, part)` over `p`, and returns this process's part of `p . A p`.
    pub fn energy_after(
        &self,
        p: &mut [f64],
        update: impl Fn(Range<usize>, &mut [f64]) + Sync,
    ) -> f64 {
        let (len, first) = (self.lattice().layer_len(), self.slab.owned.start);
        let blocks = Blocks::new(self.slab.owned.len(), (BLOCK[0] / len).max(BLOCK[1]), 2 * len);
        let inner = blocks.sum(Wide(&mut *p, len), |layers, Wide(part, _)| {
            let (offset, stretch) = (layers.start * len, (STRETCH / len).max(1) * len);
            let of_stretch = |start: usize| {
                let (end, from) = (part.len().min(start + stretch), start.max(len));
                update(offset + start..offset + end, &mut part[start..end]);
                self.energy(
                    first + layers.start + from / len,
                    &part[from..end],
                    &part[from - len..],
                )
            };
            (0..layers.len() * len).step_by(stretch).map(of_stretch).sum()
        });
        // The first layer of a block needs the one below, which is only now up to date.
        let whole = self.slab.layers(p, 1);
        let of_first = |layers: Range<usize>, ()| {
            let Some(z) = layers.map(|layer| first + layer).next() else { return 0.0 };
            let below = self.lattice().wrap(2, z as isize - 1).unwrap_or(z);
            self.energy(z, whole.get(z), whole.get(below))
        };
        inner + blocks.sum((), of_first)
    }

    /// The energy in the row sums and the lower faces of the layers from `z` on, which hold `p`.
    /// `below` starts a layer earlier. Summing squares takes half the work of a product.
    fn energy(&self, z: usize, p: &[f64], below: &[f64]) -> f64 {
        let [nx, ny, _] = self.lattice().size;
        let (sums, rest) = vectorised(
            #[inline(always)]
            move || {
                let (mut sums, mut place) = (([0.0; LANES], 0.0), Place { y: 0, z });
                for (number, own) in p.chunks_exact(nx).enumerate() {
                    let line = self.line(place);
                    let down = (line.down, &below[number * nx..]);
                    if ny == 1 {
                        add_line(line, own, [down], &mut sums);
                    } else {
                        let before = if place.y == 0 { number + ny - 1 } else { number - 1 };
                        add_line(line, own, [down, (line.south, &p[before * nx..])], &mut sums);
                    }
                    place = self.slab.after(place);
                }
                sums
            },
        );
        sums.iter().sum::<f64>() + rest
    }
}

/// The energy of the cells that were taken a vector at a time, and of the others.
type Sums = ([f64; LANES], f64);

#[inline(always)]
fn add_line<const N: usize>(line: Line, p: &[f64], across: [Link; N], sums: &mut Sums) {
    let inner = p.len().saturating_sub(2) / LANES * LANES;
    match line.is_uniform {
        _ if inner == 0 => {}
        true => add_run::<N, true>(line, &p[..=inner], across, &mut sums.0),
        false => add_run::<N, false>(line, &p[..=inner], across, &mut sums.0),
    }
    let of_cell = |cell: usize, west: f64| {
        let mut sum = [line.row_sum[cell] * p[cell] * p[cell]];
        sum = add_face(sum, [line.west(cell)], [p[cell]], [west]);
        for link in across {
            sum = add_face(sum, [link.0[cell]], [p[cell]], [link.1[cell]]);
        }
        sum[0]
    };
    sums.1 += of_cell(0, p[p.len() - 1]);
    for cell in inner + 1..p.len() {
        sums.1 += of_cell(cell, p[cell - 1]);
    }
}

/// Adds all the cells of `p` but the first.
#[inline(always)]
fn add_run<const N: usize, const IS_UNIFORM: bool>(
    line: Line,
    p: &[f64],
    mut across: [Link; N],
    sums: &mut [f64; LANES],
) {
    let len = p.len() - 1;
    let (row_sum, centre, west) =
        (&line.row_sum[1..][..len], &p[1..], (&line.upper[0][..len], shifted(p, 0, len)));
    for link in &mut across {
        *link = (&link.0[1..][..len], &link.1[1..][..len]);
    }
    let (own, others): (_, [f64; N]) = ([row_sum[0], west.0[0]], lanes(|link| across[link].0[0]));
    for vector in 0..len / LANES {
        let at = vector * LANES;
        let coefficients =
            |values, uniform| if IS_UNIFORM { [uniform; LANES] } else { load(values, at) };
        let (centre, row_sum): ([f64; LANES], _) =
            (load(centre, at), coefficients(row_sum, own[0]));
        let mut cells = lanes(|lane| row_sum[lane] * centre[lane] * centre[lane]);
        cells = add_face(cells, coefficients(west.0, own[1]), centre, load(west.1, at));
        for (link, &uniform) in across.iter().zip(&others) {
            cells = add_face(cells, coefficients(link.0, uniform), centre, load(link.1, at));
        }
        *sums = lanes(|lane| sums[lane] + cells[lane]);
    }
}

/// The flow is formed first, because the square of a drop could overflow or flush.
#[inline(always)]
fn add_face<const W: usize>(
    sums: [f64; W],
    conductance: [f64; W],
    centre: [f64; W],
    neighbour: [f64; W],
) -> [f64; W] {
    lanes(|lane| {
        let drop = centre[lane] - neighbour[lane];
        sums[lane] + conductance[lane] * drop * drop
    })
}
