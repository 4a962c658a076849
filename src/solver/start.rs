//! A better start than zero: on each component, the constant of least energy.
//!
//! It saves the digits that walls far from zero would use up. A pore that touches only one wall is
//! then solved already, where its error would be judged against a spread of nothing.

use std::ops::Range;

use super::equations::Equations;
use crate::kernel::simd::lanes;
use crate::kernel::vector::tiles;
use crate::kernel::{dot, sum};
use crate::krylov::System;

/// A constant `c` is taken if `|c A 1|` is within this of `|b|`, so that it explains most of `b`.
const EXPLAINED: Range<f64> = 0.7..1.4;

/// For each component, the sum and the sum of squares of `b`, and of the row sums.
#[derive(Default)]
pub(super) struct Constants(Vec<[f64; 4]>);

impl Constants {
    /// Adds to `x` those that explain the reduced right-hand side `b`, whose norm is `reference`.
    /// Returns whether there are any.
    pub fn add(
        &mut self,
        equations: &Equations,
        (b, reference): (&[f64], f64),
        x: &mut [f64],
        row_sums: &mut [f64],
    ) -> bool {
        let (components, statistics) = (&equations.components, &equations.statistics);
        self.0.clear();
        self.0.resize(components.count(), [0.0; 4]);
        if let [whole] = &mut self.0[..] {
            let (net, ratio) = (equations.comm().sum(sum(b)), statistics.row_sum_norm / reference);
            *whole = [net, 1.0, statistics.row_sum, ratio * ratio];
        } else {
            let write = |rows, out: &mut [f64]| equations.coefficients.write_row_sums(rows, out);
            tiles(b.len()).each(&mut *row_sums, write);
            let of_run = |run: Range<usize>| {
                let (b, s) = (&b[run.clone()], &row_sums[run]);
                [sum(b), dot(b, b), sum(s), dot(s, s)]
            };
            components
                .reduce(None, (&mut self.0, [0.0; 4]), of_run, |a, b| lanes(|at| a[at] + b[at]));
            components.comm.combine(self.0.as_flattened_mut(), |a, b| a + b);
        }
        let constant = |at: usize| {
            let [net, b_b, row_sum, s_s] = self.0[at];
            let explained = (net / row_sum).abs() * (s_s / b_b).sqrt();
            (row_sum > 0.0 && EXPLAINED.contains(&explained)).then_some(net / row_sum)
        };
        let has_any = (0..components.count()).any(|at| constant(at).is_some());
        if has_any {
            components.add(None, x, |at| constant(at).unwrap_or(0.0));
        }
        has_any
    }
}
