//! From the labels of a segmented image to conductivities.

use std::ops::RangeInclusive;

use crate::kernel::vector::tiles;

/// Replaces each of `labels` by its conductivity among `phases`, where a later one overrides. A
/// phase is a range of labels, with its `k`.
///
/// ```
/// use poisson_solve::poisson::assign_phases;
///
/// let mut cells = [0.0, 89.0, 90.0, 255.0];
/// assert_eq!(assign_phases(&mut cells, &[(0.0..=89.0, 1.0), (90.0..=255.0, 4.0)]), Ok(()));
/// assert_eq!(cells, [1.0, 1.0, 4.0, 4.0]);
/// assert_eq!(assign_phases(&mut cells, &[(1.0..=1.0, 0.5)]), Err(4.0));
/// ```
///
/// # Errors
/// The first label that no phase has.
pub fn assign_phases(labels: &mut [f64], phases: &[(RangeInclusive<f64>, f64)]) -> Result<(), f64> {
    let assign = |cell: &mut f64| {
        phases
            .iter()
            .rfind(|phase| phase.0.contains(cell))
            .map(|phase| *cell = phase.1)
            .ok_or(*cell)
    };
    tiles(labels.len()).try_each(labels, |_, cells| cells.iter_mut().try_for_each(assign))
}
