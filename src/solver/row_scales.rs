//! Between the caller's rows and the scaled ones that are iterated on. Norms and net sources are
//! always the caller's.

use super::equations::Equations;
use crate::kernel::vector::{TILE, tiles, update, update_tile};
use crate::kernel::{Buffer, norm, sum, sum_of_magnitudes};
use crate::krylov::System;
use crate::sparse::analysis::{ROUNDINGS_ON_A_PATH, Support};

impl Equations {
    /// Brings a right-hand side from the caller's rows to these.
    pub fn scale_rows(&self, r: &mut [f64]) {
        let sign = self.sign;
        if !self.scales.is_empty() {
            update(r, &self.scales, move |r, scale| sign * scale * r);
        } else if sign < 0.0 {
            tiles(r.len()).each(r, |_, r| r.iter_mut().for_each(|r| *r = -*r));
        }
    }

    /// The way back.
    pub fn unscale_rows(&self, r: &mut [f64]) {
        let sign = self.sign;
        match self.scales.is_empty() {
            true => self.scale_rows(r),
            false => update(r, &self.scales, move |r, scale| sign * r / scale),
        }
    }

    /// The norm that the caller's rows give a residual.
    pub fn residual_norm(&self, r: &[f64]) -> f64 {
        if self.scales.is_empty() {
            return self.comm().norm(norm(r));
        }
        let of_tile = |rows: std::ops::Range<usize>, ()| {
            let unscaled = &mut [0.0; TILE][..rows.len()];
            unscaled.copy_from_slice(&r[rows.clone()]);
            update_tile(unscaled, &self.scales[rows], |r, scale| r / scale);
            norm(unscaled)
        };
        tiles(r.len()).reduce((), of_tile, f64::hypot)
    }

    /// Takes from each floating component the source that is even in the caller's rows and
    /// balances `r`. Leaves its density in `densities`.
    pub fn remove_net_sources(&self, r: &mut [f64], densities: &mut Vec<f64>) {
        let (components, floating) = (&*self.components, Some(Support::Floating));
        if !components.has(Support::Floating) {
            return;
        }
        components.totals(floating, densities, |run| sum(&r[run]));
        let volumes = if self.scales.is_empty() { &components.sizes } else { &self.volumes };
        densities.iter_mut().zip(volumes).for_each(|(net, volume)| *net /= volume);
        self.subtract_sources(r, |at| densities[at]);
    }

    /// A net source is known only as well as the scales. Takes from a residual what that explains,
    /// for a right-hand side of that `norm`.
    pub fn remove_rounded_sources(&self, r: &mut [f64], norm: f64, densities: &mut Vec<f64>) {
        if self.asymmetry > 0.0 {
            self.remove_net_sources(r, densities);
            let allowed = ROUNDINGS_ON_A_PATH * self.asymmetry * norm / (r.len() as f64).sqrt();
            let unexplained = |it: f64| if it.abs() > allowed { -it } else { 0.0 };
            self.subtract_sources(r, |at| unexplained(densities[at]));
        }
    }

    /// Subtracts a source of that `density` from each floating component.
    pub fn subtract_sources(&self, r: &mut [f64], density: impl Fn(usize) -> f64 + Sync) {
        if self.scales.is_empty() {
            return self.components.add(Some(Support::Floating), r, |at| -density(at));
        }
        for (run, at) in self.components.runs(Some(Support::Floating)) {
            let density = density(at);
            update(&mut r[run.clone()], &self.scales[run], move |r, it| r - density * it.abs());
        }
    }

    pub(super) fn with_scales(mut self, scales: Buffer<f64>, asymmetry: f64) -> Self {
        if !scales.is_empty() {
            let floating = Some(Support::Floating);
            self.components
                .totals(floating, &mut self.volumes, |run| sum_of_magnitudes(&scales[run]));
            self.volumes.iter_mut().for_each(|volume| *volume = volume.max(f64::MIN_POSITIVE));
        }
        Self { scales, asymmetry, ..self }
    }
}
