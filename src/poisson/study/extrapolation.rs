//! From one quantity's values on a series of grids to its limit and the uncertainty of that.
//!
//! The model is Richardson's, `value(h) = limit + C h^order`, with a factor of safety as in Roache's
//! grid convergence index. Surfaces that cut each grid differently make `C` vary from grid to grid,
//! so an observed order is trusted only when successive triples of grids agree on it.

use std::fmt;

/// The order of the discretisation where all is smooth.
pub(super) const FORMAL_ORDER: f64 = 2.0;
/// Under this order, the changes from grid to grid are not shrinking.
const LEAST_ORDER: f64 = 0.1;
/// Over this one, errors are cancelling by chance.
const GREATEST_ORDER: f64 = 2.5;
/// How far the last order may lie from the one before, and that from the one before it.
const AGREEMENT: [f64; 2] = [0.15, 0.4];
/// Two orders that lie within this of each other bound the true one, though it is not steady.
const LIKENESS: f64 = 0.5;
/// What each coarser grid counts for where there is no order. The last hardly resolve the problem.
const WEIGHTS: [f64; 4] = [1.0, 1.0, 0.75, 0.5];
/// The uncertainty over Richardson's correction: for a steady order, for one that a single triple
/// gives, and for an assumed order of 1 and of more. The last two cover 19 in 20 of each case in
/// `tests/results`.
const SAFETY: [f64; 4] = [0.5, 2.0, 3.0, 4.0];
/// The flow from a smooth conductor has this order or more, its links being corrected for the
/// curvature. It is assumed only where five grids bear it out.
const CORRECTED_ORDER: f64 = 3.0;

/// How a quantity behaves as the grid is refined.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Convergence {
    /// The last three grids agree to within the solver's tolerance.
    Exact,
    /// Successive triples of grids give the same order.
    Steady,
    /// Three grids give a plausible order, and there is no fourth to confirm it.
    Unconfirmed,
    /// The changes shrink with no steady order, so the uncertainty comes from the worst of them.
    Erratic,
    /// The changes keep their sign and do not shrink. There may be no limit.
    Diverging,
    /// There are fewer than three values, as for a probe in a solid.
    Unknown,
}

impl fmt::Display for Convergence {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.pad(match self {
            Self::Exact => "exact",
            Self::Steady => "steady",
            Self::Unconfirmed => "unconfirmed",
            Self::Erratic => "erratic",
            Self::Diverging => "diverging",
            Self::Unknown => "unknown",
        })
    }
}

/// What a series of grids says of a quantity in the continuum.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Estimate {
    /// The extrapolated value; the finest grid's if there is nothing to extrapolate by.
    pub value: f64,
    /// The continuum's value lies within this of `value`, at least 19 times in 20. It is infinite
    /// if the convergence is diverging or unknown.
    pub uncertainty: f64,
    /// The observed order, which is a mean one if the convergence is erratic; NaN if there is none.
    pub order: f64,
    /// How far that order can be trusted.
    pub convergence: Convergence,
}

/// A quantity on one grid, with the width of its cells in any unit.
#[derive(Clone, Copy)]
pub(super) struct Sample {
    pub h: f64,
    pub value: f64,
}

/// `samples` start with the finest grid, and have errors of up to `noise` from the solver.
/// `assumed_order` serves where none can be observed.
pub(super) fn extrapolate(samples: &[Sample], noise: f64, assumed_order: f64) -> Estimate {
    let finest = samples.first().map_or(f64::NAN, |sample| sample.value);
    let samples = &samples[..samples.iter().take_while(|one| one.value.is_finite()).count()];
    let estimate = |convergence, order, correction: f64, uncertainty| Estimate {
        value: finest + correction,
        uncertainty,
        order,
        convergence,
    };
    if samples.len() < 3 {
        return estimate(Convergence::Unknown, f64::NAN, 0.0, f64::INFINITY);
    }
    let spread = (samples[1].value - finest).abs().max((samples[2].value - finest).abs());
    if spread <= 2.0 * noise {
        return estimate(Convergence::Exact, f64::NAN, 0.0, spread);
    }
    let orders: Vec<f64> = samples.windows(3).take(3).map(observed_order).collect();
    let (order, recent) = (orders[0], &orders[..orders.len().min(2)]);
    if recent.iter().all(|&order| order < LEAST_ORDER) {
        return estimate(Convergence::Diverging, order, 0.0, f64::INFINITY);
    }
    if (LEAST_ORDER..GREATEST_ORDER).contains(&order) {
        let step =
            |at: usize| correction(samples[at], samples[at + 1], orders[at].min(FORMAL_ORDER));
        if orders.len() == 1 {
            return estimate(Convergence::Unconfirmed, order, step(0), SAFETY[1] * step(0).abs());
        }
        // The coarsest triple may have no order, since it need not resolve the problem.
        let is_unsettled = orders.get(2).is_some_and(|old| (orders[1] - old).abs() > AGREEMENT[1]);
        if (order - orders[1]).abs() < AGREEMENT[0] && orders[1] > 0.0 && !is_unsettled {
            let drift = (finest + step(0) - samples[1].value - step(1)).abs();
            let uncertainty = SAFETY[0] * step(0).abs() + drift;
            return estimate(Convergence::Steady, order, step(0), uncertainty);
        }
    }
    // Each coarser grid gives its own correction. An error of first order shows only on the finest
    // grids, as the others have larger ones of second order.
    let is_smooth = assumed_order >= FORMAL_ORDER;
    let (reach, safety) = if is_smooth { (4, SAFETY[3]) } else { (2, SAFETY[2]) };
    let assumed = match *recent {
        _ if is_smooth && samples.len() > reach && mean_order(samples) > CORRECTED_ORDER => {
            CORRECTED_ORDER
        }
        [a, b] if (a - b).abs() < LIKENESS => assumed_order.min(a.max(b)),
        _ => assumed_order,
    };
    let corrections: Vec<f64> =
        samples[1..].iter().take(reach).map(|&own| correction(samples[0], own, assumed)).collect();
    let mean = corrections.iter().sum::<f64>() / corrections.len() as f64;
    let weighted = corrections.iter().zip(WEIGHTS).map(|(own, weight)| weight * own.abs());
    estimate(Convergence::Erratic, mean_order(samples), mean, safety * weighted.fold(0.0, f64::max))
}

/// What Richardson's extrapolation adds to the value on the `fine` grid.
fn correction(fine: Sample, coarse: Sample, order: f64) -> f64 {
    (fine.value - coarse.value) / ((coarse.h / fine.h).powf(order) - 1.0)
}

/// The order of the curve through three samples; NaN unless they are monotone.
fn observed_order(three: &[Sample]) -> f64 {
    let ratio = (three[2].value - three[1].value) / (three[1].value - three[0].value);
    if !(ratio > 0.0 && ratio.is_finite()) {
        return f64::NAN;
    }
    // The ratio of the changes rises with the order, which no halving of this range makes zero.
    let (mut low, mut high) = (-8.0_f64, 16.0);
    for _ in 0..50 {
        let order = low.midpoint(high);
        let [fine, middle, coarse] = [0, 1, 2].map(|at| (three[at].h / three[1].h).powf(order));
        *(if (coarse - middle) / (middle - fine) < ratio { &mut low } else { &mut high }) = order;
    }
    low
}

/// The slope, by least squares, of the logarithms of the last changes against those of `h`.
fn mean_order(samples: &[Sample]) -> f64 {
    let change = |two: &[Sample]| (two[0].h.ln(), (two[0].value - two[1].value).abs().ln());
    let points: Vec<_> = samples.windows(2).take(4).map(change).collect();
    let middle = points.iter().map(|point| point.0).sum::<f64>() / points.len() as f64;
    let moment: f64 = points.iter().map(|(x, y)| (x - middle) * y).sum();
    let slope = moment / points.iter().map(|(x, _)| (x - middle).powi(2)).sum::<f64>();
    if slope.is_finite() { slope } else { f64::NAN }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn of(cells: &[u32], value: impl Fn(f64) -> f64) -> Estimate {
        let sample = |&n: &u32| Sample { h: 1.0 / f64::from(n), value: value(1.0 / f64::from(n)) };
        extrapolate(&cells.iter().map(sample).collect::<Vec<_>>(), 1e-12, FORMAL_ORDER)
    }

    #[test]
    fn a_power_law_gives_its_order_and_limit_at_any_ratio_of_grids() {
        for order in [0.3, 4.0 / 3.0, 2.0] {
            let found = of(&[100, 50, 25, 13], |h| 7.0 - 3.0 * h.powf(order));
            assert_eq!(found.convergence, Convergence::Steady);
            assert!((found.order - order).abs() < 1e-8 && (found.value - 7.0).abs() < 1e-8);
        }
    }

    #[test]
    fn each_kind_of_series_is_named() {
        let kind = |cells: &[u32], value: fn(f64) -> f64| of(cells, value).convergence;
        assert_eq!(kind(&[32, 16, 8], |h| 1.0 + 1e-12 * h), Convergence::Exact);
        assert_eq!(kind(&[32, 16, 8], |h| h), Convergence::Unconfirmed);
        assert_eq!(kind(&[32, 16, 8, 4], f64::ln), Convergence::Diverging);
        assert_eq!(kind(&[32, 16, 8], |h| (0.1 - h).sqrt()), Convergence::Unknown);
        let swinging = of(&[64, 32, 16, 8], |h| h * h * (std::f64::consts::PI * h.log2()).cos());
        assert_eq!(swinging.convergence, Convergence::Erratic);
        assert!(swinging.value.abs() < swinging.uncertainty && (swinging.order - 2.0).abs() < 1e-9);
    }
}
