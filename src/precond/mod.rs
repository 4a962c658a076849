//! The preconditioners. Each is set up once, and gives each solve an instance with its own room.

mod algebraic;
mod envelope;
mod fft;
mod geometric;
mod jacobi;

use std::sync::Arc;

use self::algebraic::Settings;
use crate::Result;
use crate::cg::Preconditioner;
use crate::sparse::analysis::{Profile, Survey};
use crate::sparse::{Csr, Stencil};

/// Above this ratio of diagonal entries, `f32` blurs an island's weak links to the rest. It does so
/// sooner where an island must also be told from a null vector, or the matrix is not one of
/// diffusion.
const F32_CONTRAST: f64 = 1e10;
const F32_CONTRAST_IF_DELICATE: f64 = 1e5;
/// Below this ratio of a box's leak to its diagonal, `f32` loses the variation beside the level.
const F32_LEAK: f64 = 1e-5;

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
    fn of(survey: &Survey, is_singular: bool) -> Self {
        if is_singular && survey.contrast() < 1e7 { Self::Known } else { Self::None }
    }

    /// A coarse diagonal entry that is safe to divide by. When a floating region has shrunk to one
    /// point, all that is left of its entry is rounding; the `fine` one then stands in.
    #[inline(always)]
    fn guard(self, coarse: f64, fine: f64) -> f64 {
        let rounding = if self == Self::Known { 1e-9 } else { 1e-15 };
        if coarse > rounding * fine { coarse } else { fine }
    }
}

/// A box that is barely anchored is one island.
fn suits_f32(survey: &Survey, is_singular: bool) -> bool {
    let is_adrift = survey.leak > 0.0 && survey.leak < F32_LEAK * survey.diagonal.max;
    survey.contrast()
        <= if is_singular || !survey.is_diffusive() {
            F32_CONTRAST_IF_DELICATE
        } else {
            F32_CONTRAST
        }
        && !is_adrift
}

/// Whether [`algebraic`] would factor the matrix instead of building a hierarchy.
pub(crate) fn is_worth_factoring(matrix: &Csr, survey: &Survey) -> bool {
    // Far from diffusion a hierarchy takes hundreds of steps, unless the matrix is tiny.
    let is_hard = !survey.is_diffusive() && matrix.nrows() > 1000;
    envelope::is_affordable(matrix.rows(), if is_hard { 8 * FACTOR_BUDGET } else { FACTOR_BUDGET })
}

pub(crate) fn jacobi(profile: &Profile) -> Arc<dyn Prepared> {
    Arc::new(jacobi::Jacobi::new(profile))
}

pub(crate) fn geometric(
    stencil: &Stencil,
    survey: &Survey,
    is_singular: bool,
) -> Result<Arc<dyn Prepared>> {
    let null = NullSpace::of(survey, is_singular);
    Ok(match suits_f32(survey, is_singular) {
        true => Arc::new(geometric::Hierarchy::<f32>::new(stencil, survey, null)?),
        false => Arc::new(geometric::Hierarchy::<f64>::new(stencil, survey, null)?),
    })
}

pub(crate) fn fft(stencil: &Stencil) -> Result<Arc<dyn Prepared>> {
    Ok(Arc::new(fft::Inverse::new(stencil)?))
}

pub(crate) fn algebraic(
    matrix: &Csr,
    profile: &Profile,
    lone: Option<&[f64]>,
    survey: &Survey,
    is_singular: bool,
) -> Arc<dyn Prepared> {
    let settings = Settings {
        null: NullSpace::of(survey, is_singular),
        is_factored: is_worth_factoring(matrix, survey),
        is_f32: suits_f32(survey, is_singular),
        hard_levels: 2,
    };
    algebraic::prepare(matrix, profile, lone, survey, settings)
}
