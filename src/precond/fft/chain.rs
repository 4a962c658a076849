//! Splits a constant-coefficient matrix into one chain of cells for each axis.

use std::f64::consts::PI;

use crate::grid::Place;
use crate::kernel::blocks::Blocks;
use crate::sparse::Stencil;
use crate::{Result, Unsupported};

/// Coefficients that differ by less than this count as equal. CG mends what is left.
const SAME: f64 = 1e-11;

/// What lies beyond an end of a chain.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum End {
    Sealed,
    /// A fixed value one cell beyond, as in finite differences.
    FixedBeyond,
    /// A fixed value on the last cell's face.
    FixedOnFace,
}

impl End {
    /// Each kind, at the index that is its row sum over the chain's conductance.
    const BY_ROW_SUM: [Self; 3] = [Self::Sealed, Self::FixedBeyond, Self::FixedOnFace];

    pub fn row_sum(self) -> f64 {
        self as u8 as f64
    }

    /// Twice the distance from the last cell's centre to the mirror, in cells.
    fn reach(self) -> usize {
        1 + usize::from(self == Self::FixedBeyond)
    }
}

/// Equal cells in a row. Its modes are `cos(angle(k) (j + start) - phase)`.
#[derive(Clone)]
pub(super) struct Chain {
    pub len: usize,
    pub conductance: f64,
    /// `None` if it is a ring.
    pub ends: Option<[End; 2]>,
}

impl Chain {
    /// The chain of each axis, and what is left on the diagonal.
    pub fn separate(stencil: &Stencil) -> Result<([Self; 3], f64)> {
        let (lattice, first) = (stencil.lattice(), stencil.line(Place { y: 0, z: 0 }));
        let row_sum_at = |[x, y, z]: [usize; 3]| stencil.line(Place { y, z }).row_sum[x];
        let middle = lattice.size.map(|size| size / 2);
        let chains = [0, 1, 2].map(|axis| {
            let (len, conductance) = (lattice.size[axis], first.upper[axis][0]);
            let mut row_sums = [0, len - 1].map(|end| {
                row_sum_at(std::array::from_fn(
                    |other| if other == axis { end } else { middle[other] },
                ))
            });
            // Two cells have no inner one to compare with; what their ends share counts as a shift.
            let inner = if len > 2 { row_sum_at(middle) } else { row_sums[0].min(row_sums[1]) };
            row_sums = row_sums.map(|row_sum| ((row_sum - inner) / conductance).round());
            let ends = row_sums.map(|row_sum| End::BY_ROW_SUM[(row_sum as usize).min(2)]);
            Self { len, conductance, ends: (!lattice.periodic[axis]).then_some(ends) }
        });
        let walls =
            |cell: [usize; 3]| (0..3).map(|axis| chains[axis].row_sum(cell[axis])).sum::<f64>();
        let scale =
            2.0 * chains.iter().map(|chain| chain.conductance).sum::<f64>() + row_sum_at(middle);
        let shift = Some(row_sum_at(middle) - walls(middle))
            .filter(|&shift| shift > 8.0 * f64::EPSILON * scale)
            .unwrap_or(0.0);

        let misfit = |number: usize| {
            let place = stencil.slab.place(number);
            let line = stencil.line(place);
            (0..lattice.size[0]).find_map(|x| {
                let cell = [x, place.y, place.z];
                let differs = |axis: usize| {
                    (line.upper[axis][x] - chains[axis].link(cell[axis])).abs()
                        > SAME * chains[axis].conductance
                };
                let row = number * lattice.size[0] + x;
                if (0..3).any(differs) {
                    return Some((row, "k changes, or a solid or a fixed region begins"));
                }
                ((line.row_sum[x] - shift - walls(cell)).abs() > SAME * scale)
                    .then_some((row, "c changes, or the wall is of another kind"))
            })
        };
        let is_new = |&number: &usize| number == 0 || !stencil.are_duplicates(number - 1, number);
        let blocks = Blocks::new(stencil.slab.lines(), 128, lattice.size[0]);
        match blocks.reduce((), |lines, ()| lines.filter(is_new).find_map(misfit), Option::or) {
            None if chains.iter().all(|chain| chain.len == 1 || chain.conductance > 0.0) => {
                Ok((chains, shift))
            }
            found => {
                let (row, cause) = found.unwrap_or((0, "k is zero along an axis"));
                let reason = format!(
                    "needs constant coefficients on a box with Dirichlet, Neumann or periodic walls, but at {} {cause}",
                    lattice.describe(row)
                );
                Err(Unsupported::Precond { name: "fft", reason }.into())
            }
        }
    }

    /// The conductance from a cell to the next.
    fn link(&self, cell: usize) -> f64 {
        if cell + 1 < self.len || self.ends.is_none() { self.conductance } else { 0.0 }
    }

    pub fn row_sum(&self, cell: usize) -> f64 {
        let [lower, upper] = self.ends.unwrap_or([End::Sealed; 2]).map(End::row_sum);
        self.conductance * (lower * f64::from(cell == 0) + upper * f64::from(cell + 1 == self.len))
    }

    /// The length of the ring that the chain and its mirror image make, or its own if it is one.
    pub fn period(&self) -> usize {
        self.ends
            .map_or(self.len, |[lower, upper]| 2 * (self.len - 1) + lower.reach() + upper.reach())
    }

    /// The half turns that the lowest mode makes round that ring.
    pub fn half_turns(&self) -> usize {
        self.ends.map_or(0, |ends| ends.iter().filter(|&&end| end != End::Sealed).count())
    }

    /// The first cell's distance from the lower mirror, and the modes' phase there.
    pub fn origin(&self) -> (f64, f64) {
        match self.ends {
            None => (0.0, PI / 4.0),
            Some([lower, _]) => {
                (lower.reach() as f64 / 2.0, if lower == End::Sealed { 0.0 } else { PI / 2.0 })
            }
        }
    }

    pub fn angle(&self, mode: usize) -> f64 {
        PI * (2 * mode + self.half_turns()) as f64 / self.period() as f64
    }

    /// Twice the sum of a mode's squares. One that is constant or alternates has twice the usual,
    /// except on a ring.
    pub fn square_norm(&self, mode: usize) -> f64 {
        let is_flat = (2 * mode + self.half_turns()).is_multiple_of(self.period());
        self.period() as f64 / if self.ends.is_none() || is_flat { 1.0 } else { 2.0 }
    }

    pub fn eigenvalue(&self, mode: usize) -> f64 {
        4.0 * self.conductance * (self.angle(mode) / 2.0).sin().powi(2)
    }
}
