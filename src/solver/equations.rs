//! A matrix as the iteration sees it: analysed, packed, and with CG's passes fused.

use std::sync::Arc;

use super::deflation::Deflation;
use crate::grid::Communicator;
use crate::kernel::vector::{TILE, Tile, add_scaled_pair, update, update_tile};
use crate::kernel::{Buffer, dot};
use crate::krylov::{Operator, System, next_direction, update_solution};
use crate::precond::Structure;
use crate::sparse::analysis::{
    Cleaned, Coefficients, Components, MatrixStatistics, ROUGHEST_ROW_SUM, Support, clean,
    rounded_singular_rows, with_zero_row_sums,
};
use crate::sparse::{Csr, Packed, Stencil};
use crate::{MatrixFault, Result};

pub(crate) struct Equations {
    /// The matrix with a positive diagonal and its Dirichlet rows decoupled, unless it is
    /// matrix-free.
    pub matrix: Option<Csr>,
    /// The matrix as given, if that differs.
    pub original: Option<Csr>,
    /// -1 if the coupled rows were negated.
    pub sign: f64,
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
        Self::new(matrix, Coefficients::Stencil(stencil), statistics, true)
    }

    pub fn of_matrix(given: &Csr) -> Result<Self> {
        let (rows, columns) = (given.nrows(), given.ncols());
        if rows != columns {
            return Err(MatrixFault::NotSquare { rows, columns }.into());
        }
        let (mut coefficients, mut statistics, is_symmetric) = examine(given);
        let (mut matrix, mut original, mut sign) = (given.clone(), None, 1.0);
        if !is_symmetric || statistics.diagonal.min <= 0.0 || statistics.has_penalty_rows() {
            let dropped;
            Cleaned { matrix, sign, dropped } = clean(given)?;
            if sign < 0.0 || dropped {
                (coefficients, statistics, _) = examine(&matrix);
                original = Some(given.clone());
            }
        }
        let mut equations = Self::new(Some(matrix.clone()), coefficients, statistics, false);
        let may_be_rounded = equations.components.count() > 1
            || statistics.relative_row_sums.largest_magnitude() <= ROUGHEST_ROW_SUM;
        let rounded = may_be_rounded.then(|| rounded_singular_rows(&matrix, &equations.components));
        if let Some((rows, rounding)) = rounded.flatten() {
            let singular = with_zero_row_sums(&matrix, &rows);
            let (coefficients, statistics, _) = examine(&singular);
            equations =
                Self { rounding, ..Self::new(Some(singular), coefficients, statistics, false) };
            original = original.map(|original| with_zero_row_sums(&original, &rows));
        }
        let unpacked = original.as_ref().map_or(equations.unpacked, Packed::unpacked);
        Ok(Self { original, sign, unpacked, ..equations })
    }

    fn new(
        matrix: Option<Csr>,
        coefficients: Coefficients,
        statistics: MatrixStatistics,
        is_grid: bool,
    ) -> Self {
        let packed = match &coefficients {
            Coefficients::Stencil(stencil) => Packed::stencil(stencil.clone()),
            Coefficients::Stored { matrix, .. } => Packed::unpacked(matrix),
        };
        let is_decoupled = coefficients.decoupled_rows(&statistics);
        let components = Components::find(&coefficients, &statistics, is_decoupled.as_deref());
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
        self.packed.form() == "stencil" && self.stencil().is_some_and(Stencil::is_compact)
    }
}

/// The third result is whether the matrix is known to be symmetric.
fn examine(matrix: &Csr) -> (Coefficients, MatrixStatistics, bool) {
    let Some(stencil) = Stencil::recognise(matrix) else { return Coefficients::of_csr(matrix) };
    let statistics = MatrixStatistics::of_stencil(&stencil);
    (Coefficients::Stencil(Arc::new(stencil)), statistics, true)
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
