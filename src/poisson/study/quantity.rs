//! One quantity over the grids of a study, and whether more grids can make it accurate.

use super::extrapolation::{Convergence, Estimate, Sample, extrapolate};
use super::grids::FEWEST_GRIDS;
use super::readings::Reading;

/// No order is expected to rise by more than this on finer grids.
const HOPED_FOR_GAIN: f64 = 0.5;

/// A flow, probe or integral on each grid of a [`Study`](super::Study), and in the continuum.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Quantity {
    /// `xmin`, `fix1`, `probe1`, `integral` and so on.
    pub name: String,
    /// Its value on each grid, from the coarsest.
    pub values: Vec<f64>,
    /// What was known after each grid. The last is [`Quantity::estimate`].
    pub estimates: Vec<Estimate>,
    scale: f64,
    /// The part of the uncertainty that no grid takes away, and its chief cause.
    floor: (f64, &'static str),
}

impl Quantity {
    /// From each grid's width of cells and reading, starting with the coarsest.
    pub(super) fn new(grids: &[(f64, &Reading)]) -> Self {
        let noise = |grids: &[(f64, &Reading)]| {
            grids.iter().rev().take(FEWEST_GRIDS).fold(0.0, |most, own| own.1.noise.max(most))
        };
        let after = |count: usize| {
            let (grids, last) = (&grids[..count], grids[count - 1].1);
            let sample = |&(h, reading): &(f64, &Reading)| Sample { h, value: reading.value };
            let samples: Vec<_> = grids.iter().rev().map(sample).collect();
            let found = extrapolate(&samples, noise(grids), last.unseen.order);
            // A probe in a solid is NaN, which `max` drops.
            let unseen = (last.unseen.bias.0 + last.unseen.quadrature) * last.value.abs().max(0.0);
            Estimate { uncertainty: found.uncertainty + noise(grids) + unseen, ..found }
        };
        let last = grids[grids.len() - 1].1;
        let (bias, cause) = (last.unseen.bias.0 * last.value.abs(), last.unseen.bias.1);
        let cause = if bias > noise(grids) { cause } else { "the solver's tolerance and rounding" };
        Self {
            name: last.name.clone(),
            values: grids.iter().map(|own| own.1.value).collect(),
            estimates: (1..=grids.len()).map(after).collect(),
            scale: last.scale,
            floor: (noise(grids) + bias, cause),
        }
    }

    /// What all the grids say of it.
    pub fn estimate(&self) -> Estimate {
        self.estimates[self.estimates.len() - 1]
    }

    /// The uncertainty over the value. A value that cannot be told from zero is measured against
    /// the others of its kind: the total flow, or the largest `|u|`. It is NaN for a probe in a solid.
    pub fn relative_uncertainty(&self) -> f64 {
        match self.estimate() {
            Estimate { value, .. } if value.is_nan() => f64::NAN,
            Estimate { uncertainty: 0.0 | f64::INFINITY, .. } => self.estimate().uncertainty,
            Estimate { uncertainty, .. } => uncertainty / self.size(),
        }
    }

    fn size(&self) -> f64 {
        let Estimate { value, uncertainty, .. } = self.estimate();
        if value.abs() > uncertainty { value.abs() } else { self.scale }
    }

    /// Why `accuracy` is out of reach, if that is clear. `halvings` of the cells' width are left
    /// before memory runs out, if the grids are fine enough to predict from.
    pub(super) fn obstacle(&self, accuracy: f64, halvings: Option<f64>) -> Option<String> {
        let (Estimate { uncertainty, order, convergence, .. }, name) =
            (self.estimate(), &self.name);
        let ((floor, cause), relative) = (self.floor, self.relative_uncertainty());
        if floor > accuracy * self.size() && uncertainty <= 3.0 * floor {
            return Some(format!("{name} is known to {relative:.1e}, a limit set by {cause}"));
        }
        let halvings = halvings?;
        match convergence {
            Convergence::Diverging => Some(format!(
                "{name} does not converge, like any flow where a given value jumps; \
                 choose the quantities to leave it out"
            )),
            Convergence::Unknown => None,
            _ => {
                let hoped =
                    HOPED_FOR_GAIN + if convergence == Convergence::Steady { order } else { 2.0 };
                (relative * (-hoped * halvings).exp2() > accuracy).then(|| {
                    format!(
                        "{name} is known to {relative:.1e}, and at an order of {order:.1} it needs \
                         a finer grid than fits in memory"
                    )
                })
            }
        }
    }
}
