//! Coarsens level after level, until one is cheap to factor or the smoother has to serve alone.

use std::ops::Range;
use std::sync::Arc;

use super::colouring::Colouring;
use super::interpolation::{self, Entry, WIDTH};
use super::level::{Level, Transfer};
use super::smooth_vector::{self, Prolongation};
use super::sweep::Sweep;
use super::unknowns::Unknowns;
use super::upwind::{Values, lean_upstream, upwinded};
use super::{Settings, coarsening, galerkin, strength};
use crate::kernel::blocks::{WORTH_SHARING, join};
use crate::kernel::{Buffer, Real};
use crate::precond::direct::{Factor, Ordering};
use crate::precond::lu::Lu;
use crate::precond::{Prepared, Singularity};
use crate::sparse::{LooseCsr, Rows};

/// A level is factored once it has under this part of the finest one's entries, which keeps that
/// serial work near 1% of the whole. A system's bending modes lose much on each level, so there it
/// is factored sooner.
const FACTORED: f64 = 1.0 / 256.0;
const FACTORED_IN_A_SYSTEM: f64 = 1.0 / 16.0;
/// A level with so few entries is always factored.
const TINY: f64 = 1000.0;
/// After the first, levels are coarsened aggressively until they have this many times fewer entries.
const DEAR: usize = 8;
/// The set-up is done again, from a better smooth vector, while over this share of the rows misfit
/// and that share keeps falling by the second factor. Rows near a fixed boundary always do.
const FEW_MISFITS: f64 = 0.05;
const PROGRESS: f64 = 0.6;
/// A coarse diagonal entry this far below zero, against its fine one, is beyond the rounding of `f32`.
const NEGATIVE: f64 = 1e-3;
/// Upwinding makes each coarse level too diffusive, and a second visit makes up for that. The
/// visits to a level may cost this many times the finest one.
const MOST_VISITED: usize = 4;

pub(super) struct Levels<T> {
    pub levels: Vec<Level<T>>,
    pub coarsest: Option<(Arc<dyn Prepared>, Buffer<f64>)>,
    /// The finest level's, if it was upwinded.
    pub diagonal: Option<Buffer<f64>>,
}

/// A coarse level before it is packed.
struct Coarse {
    matrix: LooseCsr,
    diagonal: Buffer<f64>,
    /// The two forms of an unsymmetric one. The first has given up its diagonal.
    upwinded: Option<[Values; 2]>,
    unknowns: Unknowns,
}

pub(super) fn levels<T: Real>(
    matrix: Rows,
    diagonal: &[f64],
    unknowns: &Unknowns,
    settings: Settings,
) -> Levels<T> {
    let finest =
        (!settings.is_symmetric).then(|| upwinded(matrix, diagonal, settings.is_transposed));
    let diagonal = finest.as_ref().map_or(diagonal, |forms| &forms[0].diagonal);
    let mut smooth = if settings.is_adaptive {
        smooth_vector::start(diagonal, unknowns)
    } else {
        Buffer::default()
    };
    let mut most_misfits = f64::INFINITY;
    loop {
        let mut builder = Builder {
            settings,
            finest_entries: matrix.nnz,
            visits: 1,
            levels: Vec::new(),
            prolongations: Vec::new(),
        };
        let coarsest = builder.build((matrix, finest.as_ref()), diagonal, unknowns, smooth);
        match smooth_vector::improved(&builder.prolongations, coarsest.as_ref()) {
            Some((better, misfits)) if (FEW_MISFITS..most_misfits).contains(&misfits) => {
                (smooth, most_misfits) = (better, PROGRESS * misfits);
            }
            _ => {
                let diagonal = finest.map(|[upwind, _]| upwind.diagonal);
                return Levels { levels: builder.levels, coarsest, diagonal };
            }
        }
    }
}

struct Builder<T> {
    settings: Settings,
    finest_entries: usize,
    /// How often a cycle comes to the last level so far.
    visits: usize,
    levels: Vec<Level<T>>,
    /// Kept only where the smooth vector is being found.
    prolongations: Vec<Prolongation>,
}

/// A level's matrix, with its two forms if it is unsymmetric.
type Forms<'a> = (Rows<'a>, Option<&'a [Values; 2]>);

impl<T: Real> Builder<T> {
    fn build(
        &mut self,
        matrix: Forms,
        diagonal: &[f64],
        unknowns: &Unknowns,
        smooth: Buffer<f64>,
    ) -> Option<(Arc<dyn Prepared>, Buffer<f64>)> {
        let mut coarse = self.add_level(matrix, diagonal, unknowns, smooth);
        loop {
            let Coarse { matrix, diagonal, upwinded, unknowns } = coarse?;
            let matrix = (matrix.rows(), upwinded.as_ref());
            if let Some(factor) = self.factor(matrix, &diagonal, &unknowns) {
                return Some((factor, diagonal));
            }
            let ones =
                Buffer::from_fn(if self.settings.is_adaptive { diagonal.len() } else { 0 }, |_| {
                    1.0
                });
            coarse = self.add_level(matrix, &diagonal, &unknowns, ones);
        }
    }

    fn factor(
        &self,
        (matrix, forms): Forms,
        diagonal: &[f64],
        unknowns: &Unknowns,
    ) -> Option<Arc<dyn Prepared>> {
        let share = if unknowns.fields.is_empty() { FACTORED } else { FACTORED_IN_A_SYSTEM };
        let most = (share * self.finest_entries as f64).max(TINY);
        if matrix.nnz as f64 > most {
            return None;
        }
        let matrix = forms.map_or(matrix, |[upwind, _]| upwind.on(matrix));
        let csr =
            matrix.to_csr(|row, column, value| if row == column { diagonal[row] } else { value });
        let ordering =
            Ordering::new(&csr).ok().filter(|ordering| ordering.entries <= 2.0 * most)?;
        if forms.is_some() {
            return Some(Arc::new(Lu::new(&csr).ok()?));
        }
        // A null vector must not amplify the rounding of a residual beyond its own size.
        let shift = if self.settings.null == Singularity::Known {
            f32::EPSILON.into()
        } else {
            4.0 * f64::EPSILON
        };
        Some(Arc::new(Factor::new(&ordering, &[], shift).ok()?))
    }

    /// Packs one level and makes the next. `smooth` is a guess at its smooth error, or empty if
    /// that is a constant.
    fn add_level(
        &mut self,
        (matrix, forms): Forms,
        diagonal: &[f64],
        unknowns: &Unknowns,
        smooth: Buffer<f64>,
    ) -> Option<Coarse> {
        let (depth, Settings { null, aggressive_levels, is_transposed, .. }) =
            (self.levels.len(), self.settings);
        let (matrix, symmetric, its_diagonal) = match forms {
            Some([upwind, symmetric]) => {
                (upwind.on(matrix), symmetric.on(matrix), &*symmetric.diagonal)
            }
            None => (matrix, matrix, diagonal),
        };
        let smooth = smooth_vector::relaxed(matrix, &unknowns.fields, smooth, depth);
        let mut strong =
            strength::strong_neighbours(symmetric, its_diagonal, &unknowns.fields, &smooth, depth);
        if let (Some(strong), Some(_)) = (&mut strong, forms) {
            lean_upstream(strong, [matrix, symmetric], is_transposed);
        }
        // Across a flow the smoother leaves errors that are too rough for a wide first step.
        let first = usize::from(forms.is_some());
        let is_dear = aggressive_levels > 0 && DEAR * matrix.nnz > self.finest_entries;
        let is_aggressive = depth >= first && (depth < first + aggressive_levels || is_dear);
        // A fit needs several weights in each row.
        let passes = if depth == 0 && unknowns.width == 0 { 1 } else { 2 };
        // A seam in the splitting that lies across a flow can double the steps.
        let sweep = if forms.is_some() { Sweep::serial(matrix) } else { Sweep::new(matrix) };
        // Where a sweep is serial, the other one hides it.
        let (colouring, chosen) = join(
            matrix.nnz > 4 * WORTH_SHARING,
            || Colouring::new([matrix, symmetric], sweep),
            move || choose_interpolation(strong?.rows(), sweep, is_aggressive, passes),
        );
        let coarsened = chosen.and_then(|(mut weights, points)| {
            let rescaled = (!smooth.is_empty()).then(|| unknowns.over(&smooth));
            let unknowns = rescaled.as_ref().unwrap_or(unknowns);
            unknowns.fit(&mut weights, &points);
            interpolation::scale_rows(&mut weights, &smooth);
            let a_p = galerkin::a_p(matrix, &weights, points.len())?;
            let transposed = galerkin::Transposed::new(&weights, points.len());
            let coarse = galerkin::pt_a_p(&transposed, a_p.rows())?;
            drop(a_p);
            // A graph with no small cuts fills in as it shrinks, and the smoother does well on it
            // anyway. A level of good conductors does so too, but needs the next and is small.
            if coarse.rows().nnz > (2 * matrix.nnz).max(self.finest_entries / 8) {
                return None;
            }
            let rows = coarse.rows();
            let fine = |at: usize| {
                let row = points[at] as usize;
                diagonal[row] * smooth.get(row).map_or(1.0, |v| v * v)
            };
            // Relaxation diverges on an indefinite level, and leaves no smooth vector to go on with.
            let is_negative = |at: usize| strength::diagonal(rows, at) < -NEGATIVE * fine(at);
            let has_negative = |mut own: Range<usize>, ()| own.any(is_negative);
            if !smooth.is_empty() && rows.blocks().reduce((), has_negative, |a, b| a | b) {
                return None;
            }
            let mut coarse_diagonal =
                rows.map(|at| null.guard(strength::diagonal(rows, at), fine(at)));
            let mut upwinded =
                forms.map(|_| upwinded(coarse.rows(), &coarse_diagonal, is_transposed));
            if let Some([upwind, _]) = &mut upwinded {
                coarse_diagonal = std::mem::take(&mut upwind.diagonal);
            }
            let transfer = Transfer::new(
                &colouring,
                &weights,
                &transposed,
                [diagonal, &coarse_diagonal],
                forms.is_none(),
            );
            self.prolongations
                .extend((!smooth.is_empty()).then_some(Prolongation { weights, smooth }));
            Some((
                transfer,
                Coarse {
                    matrix: coarse,
                    diagonal: coarse_diagonal,
                    upwinded,
                    unknowns: unknowns.of_rows(&points),
                },
            ))
        });
        let (transfer, coarse) = coarsened.unzip();
        let is_repeated = forms.is_some()
            && depth > 0
            && 2 * self.visits * matrix.nnz <= MOST_VISITED * self.finest_entries;
        self.visits <<= usize::from(is_repeated);
        self.levels
            .push(Level { is_repeated, ..Level::new(matrix, diagonal, colouring, transfer) });
        coarse
    }
}

/// The interpolation, and the unknown that each coarse one is. `None` where coarsening stalls.
pub(super) fn choose_interpolation(
    strong: Rows,
    sweep: Sweep,
    aggressive: bool,
    passes: usize,
) -> Option<(Buffer<[Entry; WIDTH]>, Buffer<u32>)> {
    let splitting = coarsening::split(strong, sweep, aggressive);
    if splitting.coarse.is_empty() || splitting.coarse.len() * 10 > strong.len() * 8 {
        return None;
    }
    Some((interpolation::interpolation(strong, &splitting, passes), splitting.coarse))
}
