//! The two orders in which a cycle can be given its vectors.

use super::layout::{ALL_CELLS, Layout, by_class};
use super::wavefront::{Layer, Ring};
use crate::kernel::{Real, dot_tile_f32};

pub(super) trait Order<T>: Copy + Sync {
    type Value: Real;

    fn layer_len(self, layout: &Layout) -> usize;

    /// Makes a layer of the right-hand side ready for [`Order::get`].
    fn load(self, layout: &Layout, b: &[Self::Value], ring: &mut Ring<T>, layer: Layer);

    /// That layer, by class.
    fn get<'a>(self, b: &'a [Self::Value], ring: &'a Ring<T>, layer: Layer) -> &'a [T];

    /// Writes a layer of the solution, and returns its dot product with `b` if that is wanted.
    fn store(self, layout: &Layout, x: &[T], b: &[Self::Value], out: &mut [Self::Value]) -> f64;
}

/// The lattice's own order, in any type. The solution is multiplied by `gain`.
#[derive(Clone, Copy)]
pub(super) struct Natural<V> {
    pub gain: V,
    pub dot: fn(&[V], &[V]) -> f64,
}

impl<T: Real, V: Real> Order<T> for Natural<V> {
    type Value = V;

    fn layer_len(self, layout: &Layout) -> usize {
        layout.lattice.layer_len()
    }

    fn load(self, layout: &Layout, b: &[V], ring: &mut Ring<T>, layer: Layer) {
        layout.put(ALL_CELLS, b, (ring.get_mut(layer), by_class), |it| T::narrow(it.widen()));
    }

    fn get<'a>(self, _: &'a [V], ring: &'a Ring<T>, layer: Layer) -> &'a [T] {
        ring.get(layer)
    }

    fn store(self, layout: &Layout, x: &[T], b: &[V], out: &mut [V]) -> f64 {
        let gain = self.gain;
        layout.take(ALL_CELLS, out, (x, by_class), move |_, x| V::narrow(x.widen()) * gain);
        (self.dot)(b, out)
    }
}

/// The order of the [`Layout`], padding included, which needs no conversion.
#[derive(Clone, Copy)]
pub(super) struct ByClass;

impl Order<f32> for ByClass {
    type Value = f32;

    fn layer_len(self, layout: &Layout) -> usize {
        layout.layer_len()
    }

    fn load(self, _: &Layout, _: &[f32], _: &mut Ring<f32>, _: Layer) {}

    fn get<'a>(self, b: &'a [f32], _: &'a Ring<f32>, _: Layer) -> &'a [f32] {
        b
    }

    fn store(self, _: &Layout, x: &[f32], b: &[f32], out: &mut [f32]) -> f64 {
        out.copy_from_slice(x);
        dot_tile_f32(b, x)
    }
}
