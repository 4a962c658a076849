//! The system that elimination leaves, as refinement sees it.

use std::ops::Range;

use super::eliminate::{Discretisation, Elimination, clear_decoupled, relax_decoupled};
use super::equations::{Accurate, Equations};
use super::null_space::NullSpace;
use super::refinable::Refinable;
use crate::kernel::vector::{TILE, Tile, fill, tiles, update_tile};
use crate::kernel::{Compensated, dot, sum};
use crate::krylov::System;
use crate::sparse::Packed;
use crate::sparse::analysis::Support;

/// Above this ratio of links, an error too small to see in `x` can swamp a flow that a caller
/// computes from it.
const STIFF_FLOWS: f64 = 100.0;

pub(super) struct Reduced<'a> {
    pub equations: &'a Equations,
    pub accurate: Accurate<'a>,
    pub null_space: &'a NullSpace,
    pub grid: Option<&'a dyn Discretisation>,
    pub b: &'a [f64],
    pub elimination: &'a Elimination,
}

impl Reduced<'_> {
    /// Whether every row of a residual counts as it stands.
    fn is_plain(&self) -> bool {
        self.equations.is_decoupled.is_none() && !self.equations.components.has(Support::Floating)
    }

    /// Turns some `rows` of `A x` into those of `scale (b - A x)`, and returns their sum of squares.
    fn subtract_from_b(&self, rows: Range<usize>, scale: f64, product: &mut [f64]) -> f64 {
        let factor = self.equations.sign * scale;
        update_tile(product, &self.b[rows], move |product, b| factor * (b - product));
        dot(product, product)
    }

    fn residual_by(&self, matrix: &Packed, x: &[f64], scale: f64, r: &mut [f64]) -> f64 {
        let Self { equations, elimination, .. } = *self;
        let squares = matrix.fused(x, &mut *r, |rows, r, product| {
            product(r);
            let squares = self.subtract_from_b(rows.clone(), scale, r);
            update_tile(r, equations.scales.get(rows).unwrap_or_default(), |r, scale| scale * r);
            squares
        });
        if self.is_plain() {
            return equations.comm().sum(squares).sqrt();
        }
        equations.subtract_sources(r, |at| scale * elimination.nets[at]);
        clear_decoupled(equations, r);
        equations.residual_norm(r)
    }

    /// Writes `b - A x`, less the net sources, on all the rows.
    pub fn write_exact_residual(&self, x: &[f64], r: &mut [f64], scratch: &mut [f64]) {
        let Self { equations, b, elimination, .. } = *self;
        fill(r, 0.0);
        if equations.components.has(Support::Floating) {
            equations.subtract_sources(r, |at| elimination.nets[at]);
            equations.unscale_rows(r);
        }
        if let Some(grid) = self.grid {
            grid.add_residual(x, r, scratch);
        } else if let Some(matrix) = equations.given() {
            let finish = |row: usize, offset: f64, product| {
                -Compensated::plus(product, -b[row]).plus(-offset).value()
            };
            matrix.multiply_compensated(x, &equations.is_floating, r, finish);
        }
    }
}

impl Refinable for Reduced<'_> {
    fn known(&self) -> Option<(&Equations, &NullSpace)> {
        Some((self.equations, self.null_space))
    }

    fn operator(&self, is_accurate: bool) -> &dyn System {
        if is_accurate { &self.accurate } else { self.equations }
    }

    fn is_driven(&self) -> &[bool] {
        &self.elimination.is_driven
    }

    fn clear(&self, x: &mut [f64]) {
        self.equations.components.runs(None).for_each(|(rows, _)| fill(&mut x[rows], 0.0));
    }

    fn plain_residual(&self, x: &mut [f64], scale: f64, r: &mut [f64]) -> f64 {
        self.residual_by(&self.equations.unpacked, x, scale, r)
    }

    fn plain_residual_norm(&self, x: &mut [f64], scale: f64, scratch: &mut [f64]) -> f64 {
        if !self.is_plain() {
            return self.plain_residual(x, scale, scratch);
        }
        let squares = self.equations.unpacked.fused(x, (), |rows, (), product| {
            let r = &mut Tile([0.0; TILE]).0[..rows.len()];
            product(r);
            self.subtract_from_b(rows, scale, r)
        });
        self.equations.comm().sum(squares).sqrt()
    }

    fn packed_residual(&self, x: &mut [f64], scale: f64, r: &mut [f64]) -> f64 {
        // Only the matrix as given goes with `b` as given.
        let Equations { packed, unpacked, original, .. } = self.equations;
        self.residual_by(if original.is_some() { unpacked } else { packed }, x, scale, r)
    }

    fn residual(&self, x: &mut [f64], r: &mut [f64], scratch: &mut [f64]) {
        let equations = self.equations;
        self.write_exact_residual(x, r, scratch);
        if equations.original.is_some() {
            // A penalty row still feels its neighbours a little.
            relax_decoupled(equations, r, x);
            equations.scale_rows(r);
        }
        clear_decoupled(equations, r);
    }

    fn throughput(&self, x: &[f64], low: Option<&[f64]>) -> f64 {
        let equations = self.equations;
        if let Some(grid) = self.grid {
            return grid.throughput(x, low);
        }
        if !equations.statistics.is_diagonally_dominant()
            || equations.components.link_ratio <= STIFF_FLOWS
        {
            return f64::INFINITY;
        }
        // Row `i` takes in `b_i - s_i x_i` from outside, where `s_i` is its sum.
        tiles(x.len()).sum((), |rows, ()| {
            let ([flows, b], sign) = (&mut [[0.0; TILE]; 2], equations.sign);
            let (flows, b) = (&mut flows[..rows.len()], &mut b[..rows.len()]);
            b.copy_from_slice(&self.b[rows.clone()]);
            update_tile(b, equations.scales.get(rows.clone()).unwrap_or_default(), |b, it| b * it);
            equations.coefficients.write_row_sums(rows.clone(), flows);
            update_tile(flows, &x[rows.clone()], |row_sum, x| row_sum * x);
            update_tile(flows, b, move |out, b| (sign * b - out).abs() + f64::EPSILON * out.abs());
            if let Some(mask) = &equations.is_decoupled {
                update_tile(flows, &mask[rows], |flow, mask| if mask == 1 { 0.0 } else { flow });
            }
            sum(flows) / 2.0
        })
    }
}
