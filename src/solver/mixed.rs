//! CG on `f32` vectors, with the solution in `f64`.
//!
//! Rounding lets the recurrence's residual drift from the true one. Before that matters, it is
//! replaced by `b - A x` in `f64`, and the recurrence goes on with its direction: about once for
//! each five digits (van der Vorst and Ye, Residual replacement strategies for Krylov subspace
//! iterative methods, SIAM J. Sci. Comput. 22, 2000).

use super::equations::Equations;
use super::null_space::NullSpace;
use super::refinable::Refinable;
use crate::kernel::vector::{fill, largest_magnitude_f32, tiles, update, update_tile};
use crate::kernel::{Buffer, dot_f32, dot_tile_f32, norm, normaliser};
use crate::krylov::{Recurrence, Residuals, SinglePrecision, System};
use crate::sparse::analysis::Support;

/// The residual is replaced once its drift may be this part of it. A step can gain two digits.
const MOST_DRIFT: f64 = 1e-2;
/// A true residual within this of the recurrence's differs from it by under a fifth. More is the
/// rounding of `x`, which no step removes; the recurrence then goes on by itself.
const AGREED: f64 = 1.02;
/// CG restarts if a replacement has added more than this part of `r . z`.
const MOST_DISTURBANCE: f64 = 0.1;

/// The recurrence's state beside its vectors.
#[derive(Default)]
pub(crate) struct Single {
    /// The null vector, if the system floats.
    ones: Buffer<f32>,
    /// What `r` is multiplied by, to stay near 1, and what it was when `p` was made.
    unit: f64,
    unit_of_p: f64,
    r_norm: f64,
    p_ap: f64,
    /// An estimate of the distance from the true residual.
    drift: f64,
    is_at_floor: bool,
}

impl Single {
    /// The drift that the last run left, which is then forgotten.
    pub fn take_drift(&mut self) -> f64 {
        std::mem::take(&mut self.drift)
    }
}

/// Whether CG on `equations` can run in `f32`. A weakly held mode would be lost in it, and only one
/// null vector is kept out of the residual.
pub(super) fn can_mix(equations: &Equations, null: &NullSpace) -> bool {
    let supports = &equations.components.supports[..];
    null.0.is_empty()
        && (supports == [Support::Floating] || supports.iter().all(|&it| it == Support::Firm))
}

pub(super) struct Mixed<'a> {
    pub system: &'a dyn Refinable,
    pub equations: &'a Equations,
    pub cycle: &'a mut dyn SinglePrecision,
    pub state: &'a mut Single,
    /// `r`, `z`, `p` and `q`, of the cycle's length, with anything in them.
    pub vectors: [&'a mut [f32]; 4],
    /// Scratch for a vector in the caller's order.
    pub wide: &'a mut [f64],
    pub sums: &'a mut Vec<f64>,
    /// The residual is this many times its true size.
    pub scale: f64,
}

impl Mixed<'_> {
    /// Starts from the residual `scale b`, or else the one in `wide`. Its norm is about `r_norm`.
    /// Returns `r . z`.
    pub fn start(&mut self, b: Option<&[f64]>, r_norm: f64) -> f64 {
        let (len, state) = (self.cycle.vector_len(), &mut *self.state);
        if state.ones.len() != len {
            state.ones = Buffer::zeros(len);
        }
        (state.unit_of_p, state.is_at_floor) = (1.0, false);
        // A product skips the padding.
        let [.., q] = &mut self.vectors;
        fill(q, 0.0);
        self.load(b, r_norm);
        if self.is_floating() {
            fill(self.wide, 0.0);
            self.equations.components.add(None, self.wide, |_| 1.0);
            self.cycle.load(1.0, self.wide, &mut self.state.ones);
        }
        self.run_cycle()
    }

    fn is_floating(&self) -> bool {
        self.equations.components.has(Support::Floating)
    }

    fn load(&mut self, b: Option<&[f64]>, r_norm: f64) {
        self.equations.components.remove_means(self.wide, self.sums);
        let (state, [r, ..]) = (&mut *self.state, &mut self.vectors);
        (state.r_norm, state.unit, state.drift) = (r_norm, normaliser(r_norm), 0.0);
        let (factor, values) = b.map_or((1.0, &*self.wide), |b| (self.scale, b));
        self.cycle.load(factor * state.unit, values, r);
    }

    fn run_cycle(&mut self) -> f64 {
        let (comm, is_floating) = (self.equations.comm(), self.is_floating());
        let (Single { ones, unit, .. }, [r, z, ..]) = (&*self.state, &mut self.vectors);
        if is_floating {
            let mean = (comm.sum(dot_f32(r, ones)) / self.equations.components.sizes[0]) as f32;
            update(r, ones, move |r, one| r - mean * one);
        }
        comm.sum(self.cycle.precondition(r, z)) / *unit / *unit * self.cycle.gain()
    }
}

impl Residuals for Mixed<'_> {
    fn r(&mut self) -> &[f64] {
        let [r, ..] = &self.vectors;
        fill(self.wide, 0.0);
        self.cycle.add(1.0 / self.state.unit, r, self.wide);
        self.wide
    }

    fn z(&mut self) -> &[f64] {
        fill(self.wide, 0.0);
        let ([_, z, ..], factor) = (&self.vectors, self.cycle.gain() / self.state.unit);
        self.cycle.add(factor, z, self.wide);
        self.equations.components.remove_means(self.wide, self.sums);
        self.wide
    }

    fn largest_z(&mut self) -> Option<f64> {
        let ([_, z, ..], factor) = (&self.vectors, self.cycle.gain() / self.state.unit);
        (!self.is_floating()).then(|| factor * f64::from(largest_magnitude_f32(z)))
    }
}

impl Recurrence for Mixed<'_> {
    fn update_direction(&mut self, beta: f64) -> f64 {
        let [_, z, p, q] = &mut self.vectors;
        let Single { unit, unit_of_p, p_ap, .. } = &mut *self.state;
        let beta = (beta * *unit / std::mem::replace(unit_of_p, *unit)) as f32;
        match beta {
            0.0 => update(p, z, |_, z| z),
            _ => update(p, z, move |p, z| z + beta * p),
        }
        let product = self.equations.comm().sum(self.cycle.multiply(p, q));
        *p_ap = product / *unit / *unit * self.cycle.gain();
        *p_ap
    }

    fn update_solution(&mut self, [step, alpha]: [f64; 2], x: &mut [f64]) -> f64 {
        let [r, _, p, q] = &mut self.vectors;
        let Single { unit, r_norm, p_ap, drift, .. } = &mut *self.state;
        let factor = step * self.cycle.gain() / *unit;
        self.cycle.add(factor, p, x);
        let squares = tiles(r.len()).sum(&mut **r, |rows, r| {
            update_tile(r, &q[rows], move |r, q| r - alpha as f32 * q);
            dot_tile_f32(r, r)
        });
        // Each flow `a (p_i - p_j)` is rounded, and their squares add up to under `max(a) p . A p`.
        let flows = alpha * (self.equations.statistics.diagonal.max * *p_ap).sqrt();
        *drift += f64::from(f32::EPSILON) / 2.0 * (*r_norm + flows);
        *r_norm = self.equations.comm().sum(squares).sqrt() / *unit;
        *r_norm * *r_norm
    }

    fn precondition(&mut self, x: &mut [f64]) -> f64 {
        let Single { r_norm, drift, is_at_floor, .. } = *self.state;
        if drift > MOST_DRIFT * r_norm && !is_at_floor {
            let mut fresh = self.system.packed_residual(x, self.scale, self.wide);
            if !self.equations.scales.is_empty() {
                fresh = norm(self.wide);
            }
            match fresh <= AGREED * r_norm {
                true => self.load(None, fresh),
                false => self.state.is_at_floor = true,
            }
        }
        self.run_cycle()
    }

    /// A drift that is small in norm can be a net source in a region that hangs on by weak links,
    /// and then swamps `z`. Without it, `alpha z . A p = -r . z`.
    fn is_conjugate(&mut self, rho: f64, alpha: f64) -> bool {
        let [_, z, _, q] = &self.vectors;
        let Single { unit, unit_of_p, drift, .. } = &*self.state;
        if *drift > 0.0 {
            return true;
        }
        let z_q = self.equations.comm().sum(dot_f32(z, q)) / unit / unit_of_p * self.cycle.gain();
        (alpha * z_q + rho).abs() <= MOST_DISTURBANCE * rho
    }
}
