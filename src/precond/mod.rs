//! The preconditioners. Each is set up once, and gives each solve an instance with its own workspace.

mod algebraic;
mod direct;
mod fft;
mod geometric;
mod jacobi;
mod lu;

use std::sync::Arc;

use self::algebraic::Settings;
pub(crate) use self::direct::Ordering;
pub(crate) use self::geometric::{Finest, geometric, is_graded, lattice_of, uniform_lattice_of};
use crate::Result;
use crate::kernel::Buffer;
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

/// The right-hand sides that go through a cycle together: a vector register of `f32`.
pub(crate) const BLOCK: usize = 8;

/// A matrix, with what algebraic multigrid needs to know of it.
#[derive(Clone, Copy)]
pub(crate) struct Input<'a> {
    pub matrix: &'a Csr,
    pub coefficients: &'a Coefficients,
    pub statistics: &'a MatrixStatistics,
    pub is_decoupled: Option<&'a [u8]>,
    pub structure: &'a Structure,
    pub has_smooth_constants: bool,
}

/// A preconditioner that has been set up.
pub(crate) trait Prepared: Send + Sync {
    fn instance(self: Arc<Self>) -> Box<dyn Preconditioner>;

    /// An instance for [`BLOCK`] interleaved vectors, if that is quicker than one at a time.
    fn block_instance(self: Arc<Self>) -> Option<Box<dyn Preconditioner>> {
        None
    }

    fn levels(&self) -> Vec<LevelSize> {
        Vec::new()
    }

    /// Whether it is the matrix's inverse, but for rounding.
    fn is_exact(&self) -> bool {
        false
    }

    /// The type that it computes in.
    fn precision(&self) -> &'static str {
        "f64"
    }
}

/// What is known of a system's smooth errors.
#[derive(Clone, Default)]
pub(crate) struct Structure {
    /// The unknowns of a node, which are adjacent.
    pub block_size: usize,
    /// `width` values of the near-null vectors for each row.
    pub near_null: Buffer<f64>,
    pub width: usize,
    /// Whether they are those of the transposed matrix, whose cycle this one must transpose.
    pub is_transposed: bool,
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
enum Singularity {
    None,
    Known,
}

impl Singularity {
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

pub(crate) fn direct(ordering: &Ordering, grounded: &[usize]) -> Result<Arc<dyn Prepared>> {
    Ok(Arc::new(direct::Factor::new(ordering, grounded, 0.0)?))
}

pub(crate) fn lu(matrix: &Csr) -> Result<Arc<dyn Prepared>> {
    Ok(Arc::new(lu::Lu::new(matrix)?))
}

pub(crate) fn jacobi(coefficients: &Coefficients) -> Arc<dyn Prepared> {
    Arc::new(jacobi::Jacobi::new(coefficients))
}

pub(crate) fn fft(stencil: &Stencil) -> Result<Arc<dyn Prepared>> {
    Ok(Arc::new(fft::Inverse::new(stencil)?))
}

/// The predicted cost of the transforms for each unknown, if they apply.
pub(crate) fn fft_work(stencil: &Stencil) -> Option<f64> {
    fft::work(stencil)
}

pub(crate) fn algebraic(input: Input, is_singular: bool, is_symmetric: bool) -> Arc<dyn Prepared> {
    let statistics = input.statistics;
    let is_f32 = suits_f32(statistics, is_singular);
    // Flows keep their digits only where a smooth error differs little between neighbours.
    let has_small_flows = input.has_smooth_constants && input.structure.block_size <= 1;
    let settings = Settings {
        null: Singularity::of(statistics, is_singular),
        is_f32,
        has_product: is_f32 && is_symmetric && has_small_flows,
        aggressive_levels: 2,
        is_adaptive: is_symmetric && !input.has_smooth_constants,
        is_symmetric,
        is_transposed: input.structure.is_transposed,
    };
    algebraic::prepare(input, settings)
}
