//! A matrix as the iteration sees it: analysed, packed, and with CG's passes fused.

use std::sync::Arc;

use super::deflation::Deflation;
use super::general::General;
use crate::Result;
use crate::grid::Communicator;
use crate::kernel::vector::{TILE, Tile, add_scaled_pair, update, update_tile};
use crate::kernel::{Buffer, dot};
use crate::krylov::{Operator, System, next_direction, update_solution};
use crate::precond::Structure;
use crate::sparse::analysis::{Coefficients, Components, MatrixStatistics, Support};
use crate::sparse::{Csr, Packed, Stencil};

pub(crate) struct Equations {
    /// The matrix with its rows scaled and its Dirichlet rows decoupled, unless it is matrix-free.
    /// It is symmetric with a positive diagonal, unless it is `general`.
    pub matrix: Option<Csr>,
    /// The matrix as given, if that differs.
    pub original: Option<Csr>,
    /// -1 if the coupled rows were negated.
    pub sign: f64,
    /// What else each row was multiplied by, which is at most 1 in size; empty if nothing.
    pub scales: Buffer<f64>,
    /// The sum of their sizes on each floating component.
    pub volumes: Vec<f64>,
    /// The largest relative change that then made the matrix symmetric.
    pub asymmetry: f64,
    /// Present if CG does not apply.
    pub general: Option<General>,
    /// The largest relative change that made a rounded matrix singular again.
    pub rounding: f64,
    pub coefficients: Coefficients,
    pub statistics: MatrixStatistics,
    pub components: Arc<Components>,
    pub deflation: Deflation,
    pub structure: Structure,
    /// 1 on each row that is solved directly, if there are any.
    pub is_decoupled: Option<Buffer<u8>>,
    /// 1 on each row of a given matrix's floating components; empty if there are none.
    pub is_floating: Buffer<u8>,
    /// Whether it was assembled from a grid problem.
    pub is_grid: bool,
    /// What the iteration multiplies by.
    pub packed: Packed,
    /// What plain residuals are computed with: the CSR matrix, which checks the packing.
    pub unpacked: Packed,
}

impl Equations {
    pub fn of_grid(stencil: Arc<Stencil>, matrix: Option<Csr>) -> Self {
        let statistics = MatrixStatistics::of_stencil(&stencil);
        Self::with(matrix, Coefficients::Stencil(stencil), statistics, None, true)
    }

    /// For a given matrix. Its `components` are found unless they are known.
    pub(super) fn new(
        matrix: Option<Csr>,
        coefficients: Coefficients,
        statistics: MatrixStatistics,
        components: Option<Components>,
    ) -> Self {
        Self::with(matrix, coefficients, statistics, components, false)
    }

    fn with(
        matrix: Option<Csr>,
        coefficients: Coefficients,
        statistics: MatrixStatistics,
        components: Option<Components>,
        is_grid: bool,
    ) -> Self {
        let packed = match &coefficients {
            Coefficients::Stencil(stencil) => Packed::stencil(stencil.clone()),
            Coefficients::Stored { matrix, .. } => Packed::unpacked(matrix),
        };
        let is_decoupled = coefficients.decoupled_rows(&statistics);
        let components = components.unwrap_or_else(|| {
            Components::find(&coefficients, &statistics, is_decoupled.as_deref())
        });
        let mut equations = Self {
            unpacked: matrix.as_ref().map_or_else(|| packed.clone(), Packed::unpacked),
            is_floating: if is_grid {
                Buffer::default()
            } else {
                components.floating_mask(coefficients.len())
            },
            components: Arc::new(components),
            deflation: Deflation::default(),
            structure: Structure::default(),
            matrix,
            original: None,
            sign: 1.0,
            scales: Buffer::default(),
            volumes: Vec::new(),
            asymmetry: 0.0,
            general: None,
            rounding: 0.0,
            coefficients,
            statistics,
            is_decoupled,
            is_grid,
            packed,
        };
        equations.deflation =
            Deflation::new(&equations.components, &Accurate(&equations), equations.len());
        equations
    }

    pub fn stencil(&self) -> Option<&Stencil> {
        self.coefficients.stencil()
    }

    /// The rows of this process.
    pub fn len(&self) -> usize {
        self.coefficients.len()
    }

    /// The rows of all the processes.
    pub fn unknowns(&self) -> usize {
        self.stencil().map_or(self.len(), |stencil| stencil.lattice().len())
    }

    /// The caller's matrix, unless it is a grid's.
    pub fn given(&self) -> Option<&Csr> {
        self.original.as_ref().or(self.matrix.as_ref()).filter(|_| !self.is_grid)
    }

    /// Whether the one's preconditioner can serve the other's method.
    pub fn is_of_a_kind_with(&self, other: &Self) -> bool {
        let kind = |it: &Self| it.general.as_ref().map(|general| general.is_symmetric);
        kind(self) == kind(other)
    }

    /// Whether a constant on some component is a null vector, or nearly one.
    pub fn is_deflated(&self) -> bool {
        self.components.has(Support::Floating) || self.components.has(Support::Weak)
    }

    /// Whether constants are the smooth errors, and the only null vectors to expect. A free
    /// elastic body has rotations too.
    pub fn is_like_a_laplacian(&self) -> bool {
        let is_free_body = self.structure.block_size > 1 && self.components.has(Support::Floating);
        self.has_smooth_constants() && !is_free_body
    }

    /// Whether constants are the smooth errors, as in any discretisation of diffusion or elasticity.
    pub fn has_smooth_constants(&self) -> bool {
        let statistics = &self.statistics;
        let others = self.unknowns() - statistics.decoupled_rows - statistics.zero_sum_rows;
        // Eliminating a boundary seldom leaves a negative sum in such a row, but a scaling often does.
        let is_scaled = 10 * statistics.negative_sum_rows > others;
        statistics.is_diagonally_dominant() || statistics.zero_sum_rows > others && !is_scaled
    }

    pub fn to_csr(&self) -> Result<Csr> {
        match (&self.matrix, self.stencil()) {
            (Some(matrix), _) => Ok(matrix.clone()),
            (None, stencil) => stencil.expect("a system with no matrix has a stencil").to_csr(),
        }
    }

    /// Names a row by its global number, in the terms that the caller knows it by.
    pub fn describe(&self, row: usize) -> String {
        match self.stencil().filter(|_| self.is_grid) {
            Some(stencil) => stencil.lattice().describe(row),
            None => format!("row {row} (from 0)"),
        }
    }

    /// Whether multiplying twice moves fewer bytes than writing `A p` and reading it back.
    fn recomputes(&self) -> bool {
        self.packed.form() == "stencil" && self.stencil().is_some_and(Stencil::suits_energy)
    }
}

impl Operator for Equations {
    fn apply(&self, x: &[f64], y: &mut [f64]) {
        self.packed.multiply(x, y);
    }
}

impl System for Equations {
    fn comm(&self) -> &Communicator {
        &self.components.comm
    }

    fn update_direction(&self, z: &[f64], beta: f64, p: &mut [f64], q: &mut [f64]) -> f64 {
        if let Some(stencil) = self.stencil().filter(|_| self.recomputes()) {
            return stencil
                .energy_after(p, |rows, p| update_tile(p, &z[rows], next_direction(beta)));
        }
        update(p, z, next_direction(beta));
        self.packed.fused(p, q, |rows, q, product| {
            product(q);
            dot(&p[rows], q)
        })
    }

    fn update_solution(
        &self,
        steps: [f64; 2],
        p: &[f64],
        q: &[f64],
        x: &mut [f64],
        r: &mut [f64],
    ) -> f64 {
        if !self.recomputes() {
            return update_solution(steps, p, q, x, r);
        }
        self.packed.fused(p, (x, r), |rows, (x, r), product| {
            let q = &mut Tile([0.0; TILE]).0[..rows.len()];
            product(q);
            add_scaled_pair((x, steps[0], &p[rows]), (r, -steps[1], q))
        })
    }
}

/// The matrix with a product that keeps a weak link beside strong ones. A plain CSR product loses
/// it to the rounding of `a_ii x_i`. A grid's stencil adds up flows, and has no such term.
pub(super) struct Accurate<'a>(pub &'a Equations);

impl Operator for Accurate<'_> {
    fn apply(&self, x: &[f64], y: &mut [f64]) {
        match (&self.0.coefficients, &self.0.matrix) {
            (Coefficients::Stencil(stencil), _) if self.0.is_grid => {
                Packed::stencil(stencil.clone()).multiply(x, y);
            }
            (_, Some(matrix)) => {
                matrix.multiply_compensated(x, &self.0.is_floating, y, |_, _, sum| sum.value());
            }
            (_, None) => self.0.apply(x, y),
        }
    }
}

impl System for Accurate<'_> {
    fn comm(&self) -> &Communicator {
        self.0.comm()
    }
}
