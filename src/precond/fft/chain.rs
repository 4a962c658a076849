//! Equal cells in a row, whose modes are sines and cosines.

use std::f64::consts::PI;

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
    /// Each kind, at the index that is its row sum.
    pub const BY_ROW_SUM: [Self; 3] = [Self::Sealed, Self::FixedBeyond, Self::FixedOnFace];

    pub fn row_sum(self) -> f64 {
        self as u8 as f64
    }

    /// Twice the distance from the last cell's centre to the mirror, in cells.
    fn reach(self) -> usize {
        1 + usize::from(self == Self::FixedBeyond)
    }
}

/// Cells joined by unit conductances. Its modes are `cos(angle(k) (j + start) - phase)`.
#[derive(Clone, Copy)]
pub(super) struct Chain {
    pub len: usize,
    /// `None` if it is a ring.
    pub ends: Option<[End; 2]>,
}

impl Chain {
    /// The conductance from a cell to the next.
    pub fn link(&self, cell: usize) -> f64 {
        f64::from(cell + 1 < self.len || self.ends.is_none())
    }

    pub fn row_sum(&self, cell: usize) -> f64 {
        let [lower, upper] = self.ends.unwrap_or([End::Sealed; 2]).map(End::row_sum);
        lower * f64::from(cell == 0) + upper * f64::from(cell + 1 == self.len)
    }

    /// The length of the ring that the chain and its mirror image make, or its own if it is one.
    pub fn period(&self) -> usize {
        self.ends
            .map_or(self.len, |[lower, upper]| 2 * (self.len - 1) + lower.reach() + upper.reach())
    }

    /// The length of the FFT that gives its modes. Ends of one kind halve it.
    pub fn fft_len(&self) -> usize {
        self.period() / if self.ends.is_some_and(|[lower, upper]| lower == upper) { 2 } else { 1 }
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
        4.0 * (self.angle(mode) / 2.0).sin().powi(2)
    }
}
