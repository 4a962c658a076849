//! What a caller can choose.

use ndarray::{ArrayView2, ShapeBuilder};
use poisson_solve::{Krylov, NearNull, Options, Precond, Result, Summary, Tolerance};

use crate::arrays::{optional, size};
use crate::refuse;

/// Chosen from the matrix, and changed if it converges slowly.
pub const POISSON_PRECOND_AUTO: i32 = 0;
/// None.
pub const POISSON_PRECOND_NONE: i32 = 1;
/// The diagonal.
pub const POISSON_PRECOND_JACOBI: i32 = 2;
/// Geometric multigrid, for 5- and 7-point matrices.
pub const POISSON_PRECOND_MG: i32 = 3;
/// Algebraic multigrid.
pub const POISSON_PRECOND_AMG: i32 = 4;
/// Transforms, for a box whose stencil separates along the axes.
pub const POISSON_PRECOND_FFT: i32 = 5;
/// A sparse factorisation.
pub const POISSON_PRECOND_DIRECT: i32 = 6;

/// CG wherever it can serve, and otherwise the method that suits the matrix.
pub const POISSON_METHOD_AUTO: i32 = 0;
/// Conjugate gradients, for a definite matrix.
pub const POISSON_METHOD_CG: i32 = 1;
/// MINRES, for any symmetric matrix.
pub const POISSON_METHOD_MINRES: i32 = 2;
/// Restarted GMRES, for any matrix.
pub const POISSON_METHOD_GMRES: i32 = 3;

const PRECONDS: &[(i32, Precond)] = &[
    (POISSON_PRECOND_AUTO, Precond::Auto),
    (POISSON_PRECOND_NONE, Precond::None),
    (POISSON_PRECOND_JACOBI, Precond::Jacobi),
    (POISSON_PRECOND_MG, Precond::Mg),
    (POISSON_PRECOND_AMG, Precond::Amg),
    (POISSON_PRECOND_FFT, Precond::Fft),
    (POISSON_PRECOND_DIRECT, Precond::Direct),
];
const METHODS: &[(i32, Krylov)] = &[
    (POISSON_METHOD_AUTO, Krylov::Auto),
    (POISSON_METHOD_CG, Krylov::Cg),
    (POISSON_METHOD_MINRES, Krylov::Minres),
    (POISSON_METHOD_GMRES, Krylov::Gmres),
];

fn decode<T: Copy>(name: &str, all: &[(i32, T)], constant: i32) -> Result<T> {
    let Some(&(_, kind)) = all.iter().find(|one| one.0 == constant) else {
        refuse!(
            "options.{name} is {constant}, which is no POISSON_{}_ constant",
            name.to_uppercase()
        )
    };
    Ok(kind)
}

/// The constants of the method and the preconditioner that are in use.
pub fn choices(summary: &Summary) -> [i32; 2] {
    let method = METHODS.iter().find(|one| one.1 == summary.method).map(|one| one.0);
    let precond = PRECONDS.iter().find(|one| one.1 == summary.precond).map(|one| one.0);
    [method.unwrap_or(POISSON_METHOD_AUTO), precond.unwrap_or(POISSON_PRECOND_AUTO)]
}

/// How to solve. Start from poisson_default_options(); a NULL in its place means the same.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct poisson_options {
    /// Converged when |r| <= rtol |b|, and the error is within about 100 rtol of the solution's
    /// spread. The default is 1e-8.
    pub rtol: f64,
    /// Also converged when |r| <= atol. The default is 0.
    pub atol: f64,
    /// The most steps. The default, -1, is ten for each unknown, and at least 1000.
    pub max_iterations: i32,
    /// A POISSON_METHOD_ constant. Grids and several ranks have CG alone.
    pub method: i32,
    /// A POISSON_PRECOND_ constant.
    pub precond: i32,
    /// If not 0, the net source of a singular system is subtracted instead of refused.
    pub balance: i32,
    /// The unknowns of each node, which are adjacent. The default, 0, finds it from the matrix.
    pub block_size: i32,
    /// For elasticity, the coordinates of each node in turn; or NULL. It needs block_size.
    pub points: *const f64,
    /// The matrix's smooth errors, one vector after another; or NULL.
    pub near_null: *const f64,
    /// How many coordinates each of the points has: 2 or 3.
    pub point_dimensions: i32,
    /// How many vectors near_null has.
    pub near_null_count: i32,
}

/// The options that suit every system.
#[unsafe(no_mangle)]
pub extern "C" fn poisson_default_options() -> poisson_options {
    let Tolerance { rtol, atol, .. } = Tolerance::default();
    poisson_options {
        rtol,
        atol,
        max_iterations: -1,
        method: POISSON_METHOD_AUTO,
        precond: POISSON_PRECOND_AUTO,
        balance: 0,
        block_size: 0,
        points: std::ptr::null(),
        near_null: std::ptr::null(),
        point_dimensions: 0,
        near_null_count: 0,
    }
}

pub fn tolerance(rtol: f64, atol: f64, max_iterations: i32) -> Result<Tolerance> {
    let limit = (max_iterations != -1).then(|| size("max_iterations", max_iterations));
    let tolerance =
        Tolerance { rtol, atol, max_iterations: limit.transpose()?, ..Tolerance::default() };
    tolerance.check().map(|()| tolerance)
}

impl poisson_options {
    pub unsafe fn or_default(given: *const Self) -> Self {
        unsafe { given.as_ref() }.copied().unwrap_or_else(|| poisson_default_options())
    }

    pub fn read(&self) -> Result<Options> {
        Ok(Options {
            method: decode("method", METHODS, self.method)?,
            precond: decode("precond", PRECONDS, self.precond)?,
            tolerance: tolerance(self.rtol, self.atol, self.max_iterations)?,
            balance: self.balance != 0,
            block_size: Some(size("block_size", self.block_size)?).filter(|&size| size > 0),
            ..Options::default()
        })
    }

    /// [`Self::read`] for a box, which has one unknown a cell.
    pub fn read_scalar(&self) -> Result<Options> {
        if self.block_size > 1 || !self.points.is_null() || !self.near_null.is_null() {
            refuse!("block_size, points and near_null are for CSR matrices");
        }
        self.read()
    }

    /// For a matrix of that many `rows`.
    pub unsafe fn near_null(&self, rows: usize) -> Result<Option<NearNull>> {
        let (width, count) = (
            size("point_dimensions", self.point_dimensions)?,
            size("near_null_count", self.near_null_count)?,
        );
        let nodes = rows.checked_div(size("block_size", self.block_size)?).unwrap_or(0);
        let points = unsafe { optional("points", self.points, nodes * width) }?;
        let vectors = unsafe { optional("near_null", self.near_null, rows * count) }?;
        let fits = "the shape is that of the values";
        match (points, vectors) {
            (None, None) => Ok(None),
            (Some(_), Some(_)) => refuse!("give points or near_null, not both"),
            (Some(_), None) if nodes == 0 => {
                refuse!("points need block_size, the unknowns of each node")
            }
            (Some(points), None) => {
                NearNull::from_points(ArrayView2::from_shape((nodes, width), points).expect(fits))
                    .map(Some)
            }
            (None, Some(vectors)) => NearNull::from_vectors(
                ArrayView2::from_shape((rows, count).f(), vectors).expect(fits),
            )
            .map(Some),
        }
    }
}
