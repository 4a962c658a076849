//! The preconditioners. Each is set up once, and gives each solve an instance with its own workspace.

mod algebraic;
mod envelope;
mod fft;
mod geometric;
mod jacobi;

use std::sync::Arc;

use self::algebraic::Settings;
use crate::Result;
use crate::krylov::Preconditioner;
use crate::sparse::analysis::{Coefficients, MatrixStatistics};
use crate::sparse::{Csr, Stencil};

/// Above this ratio of diagonal entries, `f32` blurs an island's weak links to the rest. It does so
/// sooner where an island must also be told from a null vector, or the matrix is not one of
/// diffusion.
const F32_CONTRAST: f64 = 1e10;
const F32_CONTRAST_IF_DELICATE: f64 = 1e5;
/// Below this ratio of the total row sum to the diagonal, the constant mode outgrows the rest of a
/// solution by more than `f32` can hold.
const F32_ROW_SUM: f64 = 1e-5;

/// The multiplications for each entry that a hierarchy's set-up and cycles take as long as.
const FACTOR_BUDGET: usize = 600;

/// A preconditioner that has been set up.
pub(crate) trait Prepared: Send + Sync {
    fn instance(self: Arc<Self>) -> Box<dyn Preconditioner>;

    fn levels(&self) -> Vec<LevelSize> {
        Vec::new()
    }

    /// The type that it computes in.
    fn precision(&self) -> &'static str {
        "f64"
    }
}

/// One level of a multigrid hierarchy.
#[derive(Clone, Debug, PartialEq)]
pub struct LevelSize {
    /// The rows of its matrix.
    pub unknowns: usize,
    /// The entries of its matrix; on a grid, the cells times the stencil's points.
    pub entries: usize,
    /// Its cells along each axis, such as `500x250`, if it is a grid.
    pub grid: Option<String>,
}

/// Whether a coarse unknown with next to no energy is to be taken for a null vector.
#[derive(Clone, Copy, PartialEq)]
enum NullSpace {
    None,
    Known,
}

impl NullSpace {
    /// At high contrast an island would pass for a null vector, and CG deflates the true ones.
    fn of(statistics: &MatrixStatistics, is_singular: bool) -> Self {
        if is_singular && statistics.contrast() < 1e7 { Self::Known } else { Self::None }
    }

    /// A coarse diagonal entry that is safe to divide by. When a floating region has shrunk to one
    /// point, all that is left of its entry is rounding; the `fine` one then stands in.
    #[inline(always)]
    fn guard(self, coarse: f64, fine: f64) -> f64 {
        let rounding = if self == Self::Known { 1e-9 } else { 1e-15 };
        if coarse > rounding * fine { coarse } else { fine }
    }
}

/// Whether a cycle in `f32` still sees the weakest links and the constant mode.
fn suits_f32(statistics: &MatrixStatistics, is_singular: bool) -> bool {
    let is_weakly_held =
        statistics.row_sum > 0.0 && statistics.row_sum < F32_ROW_SUM * statistics.diagonal.max;
    statistics.contrast()
        <= if is_singular || !statistics.is_diagonally_dominant() {
            F32_CONTRAST_IF_DELICATE
        } else {
            F32_CONTRAST
        }
        && !is_weakly_held
}

/// Whether [`algebraic`] would factor the matrix instead of building a hierarchy.
pub(crate) fn is_worth_factoring(matrix: &Csr, statistics: &MatrixStatistics) -> bool {
    // Far from diffusion a hierarchy takes hundreds of steps, unless the matrix is tiny.
    let is_hard = !statistics.is_diagonally_dominant() && matrix.nrows() > 1000;
    envelope::is_affordable(matrix.rows(), if is_hard { 8 * FACTOR_BUDGET } else { FACTOR_BUDGET })
}

pub(crate) fn jacobi(coefficients: &Coefficients) -> Arc<dyn Prepared> {
    Arc::new(jacobi::Jacobi::new(coefficients))
}

pub(crate) fn geometric(
    stencil: &Stencil,
    statistics: &MatrixStatistics,
    is_singular: bool,
) -> Result<Arc<dyn Prepared>> {
    let null = NullSpace::of(statistics, is_singular);
    Ok(match suits_f32(statistics, is_singular) {
        true => Arc::new(geometric::Hierarchy::<f32>::new(stencil, statistics, null)?),
        false => Arc::new(geometric::Hierarchy::<f64>::new(stencil, statistics, null)?),
    })
}

pub(crate) fn fft(stencil: &Stencil) -> Result<Arc<dyn Prepared>> {
    Ok(Arc::new(fft::Inverse::new(stencil)?))
}

pub(crate) fn algebraic(
    matrix: &Csr,
    coefficients: &Coefficients,
    is_decoupled: Option<&[u8]>,
    statistics: &MatrixStatistics,
    is_singular: bool,
) -> Arc<dyn Prepared> {
    let settings = Settings {
        null: NullSpace::of(statistics, is_singular),
        is_factored: is_worth_factoring(matrix, statistics),
        is_f32: suits_f32(statistics, is_singular),
        aggressive_levels: 2,
    };
    algebraic::prepare(matrix, coefficients, is_decoupled, statistics, settings)
}
