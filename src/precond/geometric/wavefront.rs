//! The few layers that one thread works on at a time, and each stage's work on them.

use super::interpolation::Interpolation;
use super::layout::{Image, Layout, by_class};
use super::level::{Level, SEAM_PHASE};
use super::planes::DuplicateChunks;
use super::schedule::Sweep;
use super::terms::{Around, CHUNK, Chunk, Places, Products, chunks, from, sum};
use crate::kernel::blocks::{Blocks, WORTH_SHARING};
use crate::kernel::prefetch::Lookahead;
use crate::kernel::simd::{lanes, vectorised};
use crate::kernel::{Buffer, Real};

/// A layer's number, as counted along the pass and as wrapped into the lattice.
#[derive(Clone, Copy)]
pub(super) struct Layer {
    pub time: isize,
    pub z: usize,
}

/// Workspace for some layers, used over and over.
pub(super) struct Ring<T> {
    values: Buffer<T>,
    layer_len: usize,
    slots: usize,
}

impl<T: Real> Ring<T> {
    pub fn new(layout: &Layout, slots: usize) -> Self {
        Self {
            values: Buffer::zeros(slots * layout.layer_len()),
            layer_len: layout.layer_len(),
            slots,
        }
    }

    #[inline(always)]
    fn slot(&self, layer: Layer) -> usize {
        layer.time.rem_euclid(self.slots as isize) as usize
    }

    #[inline(always)]
    pub fn get(&self, layer: Layer) -> &[T] {
        &self.values[self.slot(layer) * self.layer_len..][..self.layer_len]
    }

    #[inline(always)]
    pub fn get_mut(&mut self, layer: Layer) -> &mut [T] {
        let start = self.slot(layer) * self.layer_len;
        &mut self.values[start..][..self.layer_len]
    }

    /// The layers below, at and above `layer`.
    #[inline(always)]
    fn split(&mut self, layout: &Layout, layer: Layer) -> (&[T], &mut [T], &[T]) {
        let (slot, len) = (self.slot(layer), self.layer_len);
        let (before, rest) = self.values.split_at_mut(slot * len);
        let (own, after) = rest.split_at_mut(len);
        let below = if before.is_empty() { &*after } else { &*before };
        let above = if after.is_empty() { &*before } else { &*after };
        let wraps = layout.lattice.periodic[2];
        (
            if wraps || layer.z > 0 { &below[below.len() - len..] } else { &[] },
            own,
            if wraps || layer.z + 1 < layout.lattice.size[2] { &above[..len] } else { &[] },
        )
    }

    #[inline(always)]
    fn around(&mut self, layout: &Layout, layer: Layer) -> Around<'_, T> {
        let (below, own, above) = self.split(layout, layer);
        [below, own, above]
    }
}

pub(super) struct Wavefront<T> {
    pub x: Ring<T>,
    residual: Ring<T>,
    coarse: Ring<T>,
    lookahead: Lookahead,
}

impl<T: Real> Wavefront<T> {
    pub fn new(level: &Level<T>) -> Self {
        let [x, residual, coarse] =
            [level.depth(), 3, 3].map(|slots| Ring::new(&level.matrix.shape.layout, slots));
        Self { x, residual, coarse, lookahead: Lookahead::default() }
    }

    /// Starts a new list of what the next layer will need; see [`Wavefront::expect`].
    pub fn forget(&mut self) {
        self.lookahead.clear();
    }

    /// Has `values` fetched during the work on one layer, which is at least that of two sweeps.
    pub fn expect<V>(&mut self, layout: &Layout, values: &[V]) {
        self.lookahead.push(values, 2 * layout.classes * layout.span / CHUNK);
    }

    pub fn load_coarse(
        &mut self,
        layout: &Layout,
        halved: [bool; 3],
        layer: Layer,
        coarse_x: &[T],
    ) {
        let out = self.coarse.get_mut(layer);
        layout.put(halved, coarse_x, (out, by_class), |value| value);
        layout.fill_images(out);
    }

    pub fn relax(&mut self, level: &Level<T>, layer: Layer, b: &[T], sweep: Sweep, phase: usize) {
        let (shape, colours) = (&level.matrix.shape, &level.colours[layer.z % 2]);
        let (layout, records, duplicates) =
            (&shape.layout, level.matrix.around(layer.z), level.matrix.layers.duplicates(layer.z));
        let is_seam = layout.lattice.has_odd_seam(2) && layer.z + 1 == layout.lattice.size[2];
        let (below, x, above) = self.x.split(layout, layer);
        for turn in 0..colours.len() {
            let class = if sweep == Sweep::Backward { colours.len() - 1 - turn } else { turn };
            if phase != if is_seam { SEAM_PHASE } else { colours[class].phase } {
                continue;
            }
            let terms = if sweep == Sweep::First {
                &colours[class].earlier
            } else {
                &colours[class].neighbours
            };
            // No cell has a neighbour of its own class in its own layer.
            let own = layout.index(class, 0);
            let (before, rest) = x.split_at_mut(own);
            let (out, after) = rest.split_at_mut(layout.span);
            let mut arrays = Products::new();
            let products = arrays.bind(terms, records, |side, start| {
                match start.checked_sub(own + layout.span).filter(|_| side == 1) {
                    Some(start) => Some(&after[start..]),
                    None => from([below, before, above])(side, start),
                }
            });
            let (b, inverse) = (chunks(&b[own..]), chunks(&records[1][shape.start(class, 0)..]));
            for_chunks(
                (duplicates, &mut self.lookahead),
                out,
                #[inline(always)]
                move |at, _| {
                    let sums = sum(products, at);
                    let (b, inverse) = (&b[at.values], &inverse[at.coefficients]);
                    lanes(|lane| (b[lane] - sums[lane]) * inverse[lane])
                },
            );
            drop(arrays);
            // Cells that face each other over an odd seam share a colour, and a full step would
            // only swap their errors. Their images still hold the old values.
            let is_shared =
                |image: &&Image| image.source.class == class && image.odd_seam != [0; 3];
            for Image { slot, source, .. } in layout.images.iter().filter(is_shared) {
                let [old, new] = [slot, source].map(|slot| layout.index(slot.class, slot.at));
                x[new] += T::narrow(0.05) * (x[old] - x[new]);
            }
            layout.fill_images(x);
        }
    }

    pub fn residual(
        &mut self,
        level: &Level<T>,
        interpolation: &Interpolation<T>,
        layer: Layer,
        b: &[T],
    ) {
        let (shape, colours) = (&level.matrix.shape, &level.colours[layer.z % 2]);
        let (layout, records, duplicates) =
            (&shape.layout, level.matrix.around(layer.z), level.matrix.layers.duplicates(layer.z));
        let (around, residual) = (self.x.around(layout, layer), self.residual.get_mut(layer));
        let is_short = level.has_short_residual;
        for (class, colour) in colours.iter().enumerate().filter(|(_, colour)| !colour.is_last()) {
            let terms = if is_short { &colour.later } else { &colour.neighbours };
            let (own, mut products) = (layout.index(class, 0), Products::new());
            let products = products.bind(terms, records, from(around));
            let [b, x, inverse] =
                [&b[own..], &around[1][own..], &records[1][shape.start(class, 0)..]].map(chunks);
            for_chunks(
                (duplicates, &mut self.lookahead),
                &mut residual[own..][..layout.span],
                #[inline(always)]
                move |at, _| {
                    let sums = sum(products, at);
                    // A sweep from zero has already balanced all but the later neighbours.
                    if is_short {
                        return lanes(|lane| -sums[lane]);
                    }
                    let (b, x, inverse) = (&b[at.values], &x[at.values], &inverse[at.coefficients]);
                    lanes(|lane| b[lane] - x[lane] / inverse[lane] - sums[lane])
                },
            );
        }
        layout.fill_images(residual);
        for gap in layout.images.iter().filter(|image| interpolation.pattern.is_gap(image)) {
            residual[layout.index(gap.slot.class, gap.slot.at)] = T::ZERO;
        }
    }

    /// Leaves the coarse right-hand side in place of `x`, on the coarse cells.
    pub fn restrict(&mut self, level: &Level<T>, interpolation: &Interpolation<T>, layer: Layer) {
        let (layout, pattern) = (&level.matrix.shape.layout, &interpolation.pattern);
        let weights = pattern
            .source_layers(&layout.lattice, layer.z)
            .map(|z| z.map_or(&[][..], |z| interpolation.weights(z)));
        let (around, x) = (self.residual.around(layout, layer), self.x.get_mut(layer));
        for class in (0..layout.classes).filter(|&class| pattern.between(0, class) == [false; 3]) {
            let (terms, mut products) =
                (&level.colours[layer.z % 2][class].restriction, Products::new());
            let products = products.bind(terms, weights, from(around));
            for_chunks(
                (DuplicateChunks::NONE, &mut self.lookahead),
                &mut x[layout.index(class, 0)..][..layout.span],
                #[inline(always)]
                move |at, _| sum(products, at),
            );
        }
    }

    pub fn correct(&mut self, level: &Level<T>, interpolation: &Interpolation<T>, layer: Layer) {
        let (layout, weights) = (&level.matrix.shape.layout, interpolation.weights(layer.z));
        let (around, x) = (self.coarse.around(layout, layer), self.x.get_mut(layer));
        for (class, colour) in
            level.colours[layer.z % 2].iter().enumerate().filter(|(_, colour)| !colour.is_last())
        {
            let mut products = Products::new();
            let products = products.bind(&colour.correction, [weights; 3], from(around));
            for_chunks(
                (interpolation.duplicates(layer.z), &mut self.lookahead),
                &mut x[layout.index(class, 0)..][..layout.span],
                #[inline(always)]
                move |at, x| {
                    let sums = sum(products, at);
                    lanes(|lane| x[lane] + sums[lane])
                },
            );
        }
        layout.fill_images(x);
    }
}

/// Replaces each chunk of `out` by `update(where it is, it)`. Threads share a long layer, since a
/// grid may have too few to go round.
#[inline(always)]
pub(super) fn for_chunks<T: Send>(
    (duplicates, lookahead): (DuplicateChunks, &mut Lookahead),
    out: &mut [T],
    update: impl Fn(Places, &Chunk<T>) -> Chunk<T> + Copy + Sync,
) {
    let run = |first: usize, out: &mut [Chunk<T>], lookahead: &mut Lookahead| {
        vectorised(
            #[inline(always)]
            move || {
                for (chunk, out) in (first..).zip(out) {
                    lookahead.step();
                    *out = update(duplicates.places(chunk), out);
                }
            },
        );
    };
    let (len, out) = (out.len(), out.as_chunks_mut().0);
    if len < WORTH_SHARING {
        return run(0, out, lookahead);
    }
    Blocks::new(out.len(), WORTH_SHARING / 4 / CHUNK, 4 * CHUNK)
        .each(out, |own, out| run(own.start, out, &mut Lookahead::default()));
}
