//! Brings a given matrix into the form that CG needs, or else into the one that the other methods do.

use std::sync::Arc;

use super::equations::Equations;
use super::general::General;
use super::{Krylov, NearNull, Options};
use crate::error::refuse;
use crate::kernel::vector::Extremes;
use crate::kernel::{Buffer, ensure_room};
use crate::krylov::restart_length;
use crate::precond::Structure;
use crate::sparse::analysis::{
    ADDED_CONTRAST, ASYMMETRY, Cleaned, Coefficients, Components, MatrixStatistics,
    ROUGHEST_ROW_SUM, Symmetrised, block_size, clean, definite_part, grounds, natural_scales,
    padded, rounded_singular_rows, row_sizes, symmetrised, triangle_entry, unsymmetric_entry,
    with_zero_row_sums,
};
use crate::sparse::{Csr, Packed, Stencil};
use crate::{MatrixFault, Result};

/// What cancellation leaves in an entry, over the diagonal.
const CANCELLATION: f64 = 32.0 * f64::EPSILON;

pub(super) fn analyse(
    matrix: &Csr,
    options: Options,
    near_null: Option<&NearNull>,
) -> Result<Equations> {
    let (equations, rows) = (Equations::of_matrix(matrix, options.method)?, matrix.nrows());
    if let Some(size) =
        options.block_size.filter(|&size| !(1..=255).contains(&size) || !rows.is_multiple_of(size))
    {
        refuse!(
            "the block size must be from 1 to 255 and divide the matrix's {rows} rows, but is {size}"
        );
    }
    let is_scalar = options.block_size.is_some() || equations.statistics.is_diagonally_dominant();
    let found = equations.matrix.as_ref().filter(|_| !is_scalar).map_or(1, block_size);
    let structure = match near_null {
        Some(near_null) => near_null.structure(rows, options.block_size, found)?,
        None => {
            Structure { block_size: options.block_size.unwrap_or(found), ..Structure::default() }
        }
    };
    Ok(Equations { structure, ..equations })
}

/// A matrix, with what one pass over it finds.
struct Examined {
    matrix: Csr,
    coefficients: Coefficients,
    statistics: MatrixStatistics,
    /// Whether it is known to be.
    is_symmetric: bool,
}

impl Examined {
    fn new(matrix: Csr) -> Self {
        Self::stencil(&matrix).unwrap_or_else(|| Self::stored(matrix))
    }

    fn stencil(matrix: &Csr) -> Option<Self> {
        let stencil = Stencil::recognise(matrix)?;
        let statistics = MatrixStatistics::of_stencil(&stencil);
        let coefficients = Coefficients::Stencil(Arc::new(stencil));
        Some(Self { matrix: matrix.clone(), coefficients, statistics, is_symmetric: true })
    }

    fn stored(matrix: Csr) -> Self {
        let (coefficients, statistics, is_symmetric) = Coefficients::of_csr(&matrix);
        Self { matrix, coefficients, statistics, is_symmetric }
    }

    fn definite(self) -> Equations {
        Equations::new(Some(self.matrix), self.coefficients, self.statistics, None)
    }
}

impl Equations {
    fn of_matrix(given: &Csr, method: Krylov) -> Result<Self> {
        let (rows, columns) = (given.nrows(), given.ncols());
        if rows != columns {
            return Err(MatrixFault::NotSquare { rows, columns }.into());
        }
        let may_be_cg = matches!(method, Krylov::Auto | Krylov::Cg);
        if may_be_cg && let Some(equations) = Self::of_scaled_grid(given) {
            return Ok(equations);
        }
        let (mut found, mut original, mut sign) = (Examined::new(given.clone()), None, 1.0);
        if !found.is_symmetric
            && method != Krylov::Gmres
            && let Some((row, column, value)) = triangle_entry(given)
        {
            return Err(MatrixFault::OneTriangle { row, column, value }.into());
        }
        let statistics = &found.statistics;
        if (!found.is_symmetric && statistics.decoupled_rows > 0
            || statistics.diagonal.min <= 0.0
            || statistics.has_penalty_rows())
            && let Some(Cleaned { matrix, sign: own }) = clean(given)?
        {
            (found, original, sign) = (Examined::new(matrix), Some(given.clone()), own);
        }
        let cleaned = found.matrix.clone();
        let beyond = |tolerance| unsymmetric_entry(&cleaned, tolerance);
        let asymmetry = (!found.is_symmetric).then(|| beyond(CANCELLATION)).flatten();
        let is_positive = may_be_cg && found.statistics.diagonal.min > 0.0;
        let equations = if is_positive && asymmetry.is_none() {
            Self { original, ..found.definite() }.unrounded(&cleaned)
        } else if let Some(Symmetrised { matrix, scales, change }) =
            asymmetry.filter(|_| may_be_cg).and_then(|_| symmetrised(&cleaned))
        {
            let (original, definite) = (Some(given.clone()), Examined::new(matrix).definite());
            Self { original, ..definite }.with_scales(scales, change).unrounded(&cleaned)
        } else if is_positive && beyond(ASYMMETRY).is_none() {
            // It may be noise, or a true flow through weak links, on which CG will fail.
            Self { original, asymmetry: ASYMMETRY, ..found.definite() }.unrounded(&cleaned)
        } else if let (Some((row, column)), Krylov::Cg | Krylov::Minres) =
            (asymmetry.and_then(|_| beyond(ASYMMETRY)), method)
        {
            let (value, mirror) = (given.get(row, column), given.get(column, row));
            return Err(MatrixFault::NotSymmetric { row, column, value, mirror }.into());
        } else if method == Krylov::Cg {
            let is_unfit = |&row: &usize| {
                cleaned.get(row, row) <= 0.0
                    && cleaned.rows().entries(row).any(|entry| entry.0 != row && entry.1 != 0.0)
            };
            let row = (0..rows).find(is_unfit).unwrap_or(0);
            return Err(MatrixFault::Indefinite { row, diagonal: given.get(row, row) }.into());
        } else {
            let general = Self::general(found, asymmetry.is_none() || method == Krylov::Minres)?;
            let is_changed = original.is_some() || general.original.is_some();
            Self { original: is_changed.then(|| given.clone()), ..general }
        };
        let unpacked = equations.original.as_ref().map_or(equations.unpacked, Packed::unpacked);
        Ok(Self { sign, unpacked, ..equations })
    }

    /// A short cut, on which finding the stencil is all the test that the scales need.
    fn of_scaled_grid(given: &Csr) -> Option<Self> {
        let (scales, sign) = (natural_scales(given)?, given.get(0, 0).signum());
        let factors = &*scales;
        let found = Examined::stencil(&given.mapped(|row, _, value| sign * factors[row] * value))?;
        if found.statistics.has_penalty_rows() || found.statistics.contrast() > ADDED_CONTRAST {
            return None;
        }
        let definite = Self { original: Some(given.clone()), ..found.definite() };
        let equations = definite.with_scales(scales, 0.0).unrounded(given);
        Some(Self { sign, unpacked: Packed::unpacked(equations.original.as_ref()?), ..equations })
    }

    /// Makes singular again what was so before the entries of `unscaled` were rounded.
    fn unrounded(self, unscaled: &Csr) -> Self {
        let may_be_rounded = self.components.count() > 1
            || self.statistics.relative_row_sums.largest_magnitude() <= ROUGHEST_ROW_SUM;
        let rounded = may_be_rounded.then(|| rounded_singular_rows(unscaled, &self.components));
        let (Some((rows, rounding)), Some(matrix)) = (rounded.flatten(), &self.matrix) else {
            return self;
        };
        let singular = Examined::new(with_zero_row_sums(matrix, &rows)).definite();
        let original = self.original.map(|original| with_zero_row_sums(&original, &rows));
        Self { rounding, original, ..singular }.with_scales(self.scales, self.asymmetry)
    }

    /// It has an `original` if it negated some rows or grounded some.
    fn general(mut found: Examined, is_symmetric: bool) -> Result<Self> {
        let (given, len) = (found.matrix.clone(), found.matrix.nrows());
        let vectors = if is_symmetric { 8 } else { 2 + 2 * restart_length(len) };
        ensure_room((8 * vectors * len + 36 * given.nnz()) as f64, "the Krylov method")?;
        let (mut matrix, mut scales) = (padded(&given)?, Buffer::default());
        let (diagonal, sizes) = (found.coefficients.diagonal(), row_sizes(&given));
        let is_decoupled = found.coefficients.decoupled_rows(&found.statistics);
        let components =
            Components::of_general(&found.coefficients, &given, is_decoupled.as_deref());
        let row_sums = found.coefficients.row_sums();
        let grounds = grounds(&matrix, &components, &row_sums, |row| diagonal[row] <= 0.0);
        if !grounds.is_empty() {
            matrix = matrix.mapped(|row, column, value| {
                let is_ground = || grounds.binary_search_by_key(&row, |it| it.row).is_ok();
                let added = if value > 0.0 { sizes[row] } else { -sizes[row] };
                if row == column && is_ground() { value + added } else { value }
            });
        }
        // A boundary's row often has the other sign. Only symmetry is a reason to leave it so.
        if !is_symmetric && found.statistics.diagonal.min < 0.0 {
            scales = Buffer::from_fn(len, |row| if diagonal[row] < 0.0 { -1.0 } else { 1.0 });
            matrix = matrix.mapped(|row, _, value| scales[row] * value);
        }
        let original = (!grounds.is_empty() || !scales.is_empty()).then_some(given);
        if original.is_some()
            || matrix.nnz() > found.matrix.nnz()
            || found.coefficients.stencil().is_some()
        {
            found = Examined::stored(matrix);
        }
        let coupled = components.runs(None).map(|run| Extremes::of(&sizes[run.0]).min);
        let least_size = coupled.fold(f64::MAX, f64::min);
        let weights = Buffer::from_fn(len, |row| (least_size / sizes[row]).min(1.0));
        let general = Some(General { is_symmetric, weights, least_size, grounds });
        let Examined { matrix, coefficients, statistics, .. } = found;
        let equations = Self::new(Some(matrix), coefficients, statistics, Some(components));
        Ok(Self { general, scales, original, ..equations })
    }

    /// What a preconditioner is built on, if not on the matrix itself.
    pub(super) fn definite_part(&self) -> Option<Self> {
        let (general, matrix) = (self.general.as_ref()?, self.matrix.as_ref()?);
        let mut part = (general.is_symmetric || self.statistics.diagonal.min <= 0.0)
            .then(|| Examined::new(definite_part(matrix)).definite())?;
        // A constraint has no links there, but unlike a fixed row it has a residual.
        let diagonal = part.coefficients.diagonal();
        let coupled = self.components.runs(None).map(|run| Extremes::of(&diagonal[run.0]));
        part.statistics.diagonal = coupled.fold(Extremes::NONE, Extremes::merge);
        part.statistics.decoupled_rows = self.statistics.decoupled_rows;
        let (structure, is_decoupled) = (self.structure.clone(), self.is_decoupled.clone());
        Some(Self { structure, is_decoupled, ..part })
    }
}
