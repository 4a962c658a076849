//! The few layers that one thread works on at a time, and each stage's work on them.

use super::interpolation::Interpolation;
use super::layout::{ALL_CELLS, Image, Layout, by_class};
use super::level::{Level, SEAM_PHASE};
use super::schedule::Sweep;
use super::terms::{Around, CHUNK, Places, chunk, chunk_mut};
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
struct Ring {
    start: usize,
    slots: usize,
}

impl Ring {
    #[inline(always)]
    fn slot(&self, time: isize) -> usize {
        time.rem_euclid(self.slots as isize) as usize
    }
}

/// The solution, the right-hand side (later the residual) and the coarse correction.
// Each thread writes to its own at every step, so two must not share a cache line.
#[repr(align(128))]
pub(super) struct Wavefront<T> {
    values: Buffer<T>,
    len: usize,
    layer_len: usize,
    x: Ring,
    b: Ring,
    coarse: Ring,
    lookahead: Lookahead,
}

impl<T: Real> Wavefront<T> {
    pub fn new(level: &Level<T>) -> Self {
        let layout = &level.matrix.shape.layout;
        let (layer_len, slots) =
            (layout.len(layout.classes), level.down.depth().max(level.up.depth()));
        let [x, b, coarse] = [(0, slots), (slots, slots), (2 * slots, 3)]
            .map(|(start, slots)| Ring { start, slots });
        let len = (2 * slots + 3) * layer_len;
        Self {
            values: Buffer::zeros(len),
            len,
            layer_len,
            x,
            b,
            coarse,
            lookahead: Lookahead::default(),
        }
    }

    #[inline(always)]
    fn start(&self, ring: &Ring, time: isize) -> usize {
        (ring.start + ring.slot(time)) * self.layer_len
    }

    /// Where the layers below, at and above `layer` start. One that does not exist starts at
    /// the very end, and so is empty.
    #[inline(always)]
    fn around(&self, ring: &Ring, layout: &Layout, layer: Layer) -> [usize; 3] {
        let (slot, last) = (ring.slot(layer.time), ring.slots - 1);
        let start = |is_there: bool, slot| {
            if is_there { (ring.start + slot) * self.layer_len } else { self.len }
        };
        let wraps = layout.lattice.periodic[2];
        [
            start(wraps || layer.z > 0, if slot == 0 { last } else { slot - 1 }),
            start(true, slot),
            start(
                wraps || layer.z + 1 < layout.lattice.size[2],
                if slot == last { 0 } else { slot + 1 },
            ),
        ]
    }

    #[inline(always)]
    fn layer_mut(&mut self, start: usize) -> &mut [T] {
        &mut self.values[start..][..self.layer_len]
    }

    /// Starts a new list of what the next layer will need; see [`Wavefront::expect`].
    pub fn forget(&mut self) {
        self.lookahead.clear();
    }

    /// Has `values` fetched during the work on one layer, which is about that of three sweeps.
    pub fn expect<V>(&mut self, layout: &Layout, values: &[V]) {
        self.lookahead.push(values, 3 * layout.classes * layout.span / CHUNK);
    }

    pub fn load<I: Real>(&mut self, level: &Level<T>, layer: Layer, b: &[I]) {
        let out = self.layer_mut(self.start(&self.b, layer.time));
        level
            .matrix
            .shape
            .layout
            .put(ALL_CELLS, b, (out, by_class), |value| T::narrow(value.widen()));
        if !level.is_proper {
            self.layer_mut(self.start(&self.x, layer.time)).fill(T::ZERO);
        }
    }

    pub fn load_coarse(
        &mut self,
        layout: &Layout,
        halved: [bool; 3],
        layer: Layer,
        coarse_x: &[T],
    ) {
        let out = self.layer_mut(self.start(&self.coarse, layer.time));
        layout.put(halved, coarse_x, (out, by_class), |value| value);
        layout.fill_images(out);
    }

    pub fn store<O: Real>(
        &self,
        layout: &Layout,
        halved: [bool; 3],
        layer: Layer,
        gain: O,
        out: &mut [O],
    ) {
        let x = &self.values[self.start(&self.x, layer.time)..];
        layout.take(halved, out, (x, by_class), |value| O::narrow(value.widen()) * gain);
    }

    pub fn relax(&mut self, level: &Level<T>, layer: Layer, sweep: Sweep, phase: usize) {
        let (shape, colours) = (&level.matrix.shape, &level.colours[layer.z % 2]);
        let (layout, records, duplicates) =
            (&shape.layout, level.matrix.around(layer.z), level.matrix.layers.duplicates(layer.z));
        let is_seam = layout.lattice.has_odd_seam(2) && layer.z + 1 == layout.lattice.size[2];
        let (around, b) = (self.around(&self.x, layout, layer), self.start(&self.b, layer.time));
        let x = around[1];
        let values = &mut *self.values;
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
            let (own, inverse) = (layout.index(class, 0), &records[1][shape.start(class, 0)..]);
            for_chunks(
                (layout, &mut self.lookahead),
                values,
                #[inline(always)]
                move |values, at| {
                    let places = duplicates.places(at);
                    let sums = terms.sum(places, records, layers(values, around));
                    let (b, inverse) =
                        (chunk(values, b + own + at), chunk(inverse, places.coefficients));
                    *chunk_mut(values, x + own + at) =
                        lanes(|lane| (b[lane] - sums[lane]) * inverse[lane]);
                },
            );
            // Cells that face each other over an odd seam share a colour, and a full step would
            // only swap their errors. Their images still hold the old values.
            let is_shared =
                |image: &&Image| image.source.class == class && image.odd_seam != [0; 3];
            for Image { slot, source, .. } in layout.images.iter().filter(is_shared) {
                let [old, new] = [slot, source].map(|slot| x + layout.index(slot.class, slot.at));
                values[new] += T::narrow(0.05) * (values[old] - values[new]);
            }
            layout.fill_images(&mut values[x..]);
        }
    }

    /// Overwrites `b`.
    pub fn residual(&mut self, level: &Level<T>, interpolation: &Interpolation<T>, layer: Layer) {
        let (shape, colours) = (&level.matrix.shape, &level.colours[layer.z % 2]);
        let (layout, records, duplicates) =
            (&shape.layout, level.matrix.around(layer.z), level.matrix.layers.duplicates(layer.z));
        let (around, b) = (self.around(&self.x, layout, layer), self.start(&self.b, layer.time));
        let x = around[1];
        let (values, is_short) = (&mut *self.values, level.has_short_residual);
        for (class, colour) in colours.iter().enumerate().filter(|(_, colour)| !colour.is_last()) {
            let (own, inverse) = (layout.index(class, 0), &records[1][shape.start(class, 0)..]);
            let terms = if is_short { &colour.later } else { &colour.neighbours };
            for_chunks(
                (layout, &mut self.lookahead),
                values,
                #[inline(always)]
                move |values, at| {
                    let places = duplicates.places(at);
                    let sums = terms.sum(places, records, layers(values, around));
                    // A sweep from zero has already balanced all but the later neighbours.
                    *chunk_mut(values, b + own + at) = if is_short {
                        lanes(|lane| -sums[lane])
                    } else {
                        let (b, x, inverse) = (
                            chunk(values, b + own + at),
                            chunk(values, x + own + at),
                            chunk(inverse, places.coefficients),
                        );
                        lanes(|lane| b[lane] - x[lane] / inverse[lane] - sums[lane])
                    };
                },
            );
        }
        layout.fill_images(&mut values[b..]);
        for gap in layout.images.iter().filter(|image| interpolation.pattern.is_gap(image)) {
            values[b + layout.index(gap.slot.class, gap.slot.at)] = T::ZERO;
        }
    }

    /// Leaves the coarse right-hand side in place of `x`, on the coarse cells.
    pub fn restrict(&mut self, level: &Level<T>, interpolation: &Interpolation<T>, layer: Layer) {
        let (layout, pattern) = (&level.matrix.shape.layout, &interpolation.pattern);
        let weights = pattern
            .source_layers(&layout.lattice, layer.z)
            .map(|z| z.map_or(&[][..], |z| interpolation.weights(z)));
        let (around, x) = (self.around(&self.b, layout, layer), self.start(&self.x, layer.time));
        for class in (0..layout.classes).filter(|&class| pattern.between(0, class) == [false; 3]) {
            let (own, terms) =
                (x + layout.index(class, 0), &level.colours[layer.z % 2][class].restriction);
            for_chunks(
                (layout, &mut self.lookahead),
                &mut self.values,
                #[inline(always)]
                move |values, at| {
                    *chunk_mut(values, own + at) =
                        terms.sum(Places::plain(at), weights, layers(values, around))
                },
            );
        }
    }

    pub fn correct(&mut self, level: &Level<T>, interpolation: &Interpolation<T>, layer: Layer) {
        let (layout, weights, duplicates) = (
            &level.matrix.shape.layout,
            interpolation.weights(layer.z),
            interpolation.duplicates(layer.z),
        );
        let (around, x) =
            (self.around(&self.coarse, layout, layer), self.start(&self.x, layer.time));
        for (class, colour) in
            level.colours[layer.z % 2].iter().enumerate().filter(|(_, colour)| !colour.is_last())
        {
            let own = x + layout.index(class, 0);
            for_chunks(
                (layout, &mut self.lookahead),
                &mut self.values,
                #[inline(always)]
                move |values, at| {
                    let sums = colour.correction.sum(
                        duplicates.places(at),
                        [weights; 3],
                        layers(values, around),
                    );
                    let x = chunk_mut(values, own + at);
                    *x = lanes(|lane| x[lane] + sums[lane]);
                },
            );
        }
        layout.fill_images(self.layer_mut(x));
    }
}

#[inline(always)]
fn layers<T>(values: &[T], starts: [usize; 3]) -> Around<'_, T> {
    [&values[starts[0]..], &values[starts[1]..], &values[starts[2]..]]
}

#[inline(always)]
fn for_chunks<T>(
    (layout, lookahead): (&Layout, &mut Lookahead),
    values: &mut [T],
    work: impl Fn(&mut [T], usize),
) {
    let span = layout.span;
    vectorised(
        #[inline(always)]
        move || {
            for index in 0..span / CHUNK {
                lookahead.step();
                work(values, index * CHUNK);
            }
        },
    );
}
