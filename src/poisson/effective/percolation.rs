//! The connected clusters of a medium, and which of them carry a flow across it.

use std::collections::BTreeMap;

use crate::kernel::Buffer;
use crate::poisson::assembly::Model;
use crate::sparse::analysis::{Coefficients, roots};

/// The clusters of a box that is not periodic. Each is known by its first row.
pub(super) struct Clusters<'a> {
    model: &'a Model,
    /// `None` if every cell conducts, so that they are all one.
    roots: Option<Buffer<u32>>,
}

/// A link through a pair of periodic walls, from the last cell along `axis` to the first.
pub(super) struct Seam {
    pub axis: usize,
    pub rows: [usize; 2],
    pub conductance: f64,
}

impl<'a> Clusters<'a> {
    pub fn of(model: &'a Model) -> Self {
        let has_solids = model.cells.labels.values().is_some() || !model.cells.cuts.is_empty();
        let roots = has_solids.then(|| roots(&Coefficients::Stencil(model.stencil.clone()), 0.0));
        Self { model, roots }
    }

    pub fn of_row(&self, row: usize) -> usize {
        self.roots.as_ref().map_or(0, |roots| roots[row] as usize)
    }

    fn none(&self) -> Vec<bool> {
        vec![false; self.roots.as_ref().map_or(1, |roots| roots.len())]
    }

    /// Whether each cluster touches the lower wall that has boundary faces, and the upper one.
    pub fn at_walls(&self) -> [Vec<bool>; 2] {
        let mut touches = [self.none(), self.none()];
        for (face, row) in self.model.boundary.faces.iter().zip(self.model.boundary_rows()) {
            touches[usize::from(face.is_upper)][self.of_row(row)] |= face.conductance > 0.0;
        }
        touches
    }

    /// For each axis, whether each cluster goes on for ever along it once the `seams` join them.
    ///
    /// Each cluster is placed in the period in which a walk over the seams first reaches it. A seam
    /// that leads to another copy of a placed cluster closes a loop round the torus.
    pub fn winding(&self, seams: &[Seam]) -> [Vec<bool>; 3] {
        let mut links: BTreeMap<usize, Vec<(usize, usize, i64)>> = BTreeMap::new();
        for seam in seams {
            let [last, first] = seam.rows.map(|row| self.of_row(row));
            for (from, link) in [(last, (first, seam.axis, 1)), (first, (last, seam.axis, -1))] {
                let own = links.entry(from).or_default();
                if own.last() != Some(&link) {
                    own.push(link);
                }
            }
        }
        let (mut periods, mut winds) = (BTreeMap::new(), [self.none(), self.none(), self.none()]);
        for &start in links.keys() {
            if periods.contains_key(&start) {
                continue;
            }
            periods.insert(start, [0; 3]);
            let (mut group, mut visited, mut has_loop) = (vec![start], 0, [false; 3]);
            while let Some(&from) = group.get(visited) {
                for &(to, axis, step) in &links[&from] {
                    let mut period = periods[&from];
                    period[axis] += step;
                    let placed = *periods.entry(to).or_insert_with(|| {
                        group.push(to);
                        period
                    });
                    (0..3).for_each(|axis| has_loop[axis] |= placed[axis] != period[axis]);
                }
                visited += 1;
            }
            for (winds, has_loop) in winds.iter_mut().zip(has_loop) {
                group.iter().for_each(|&cluster| winds[cluster] = has_loop);
            }
        }
        winds
    }
}
