//! The condition number that CG's own coefficients reveal.
//!
//! They form a tridiagonal matrix whose extreme eigenvalues approach those of the preconditioned
//! one from inside (Saad, Iterative Methods for Sparse Linear Systems, section 6.7.3).

pub(super) struct Lanczos {
    /// Each row's diagonal entry, and the square of the entry before it.
    rows: Vec<[f64; 2]>,
    /// The first step's length, by which the rest are scaled so that squares stay in range.
    unit: f64,
    last_alpha: f64,
}

impl Lanczos {
    pub fn with_capacity(steps: usize) -> Self {
        Self { rows: Vec::with_capacity(steps), unit: 1.0, last_alpha: 1.0 }
    }

    pub fn clear(&mut self) {
        self.rows.clear();
    }

    pub fn is_empty(&self) -> bool {
        self.rows.is_empty()
    }

    /// `beta` is the one that made this step's direction, and so is zero after a restart.
    pub fn push(&mut self, alpha: f64, beta: f64) {
        if self.rows.is_empty() {
            self.unit = alpha;
        }
        let alpha = alpha / self.unit;
        self.rows.push([1.0 / alpha + beta / self.last_alpha, beta / self.last_alpha.powi(2)]);
        self.last_alpha = alpha;
    }

    pub fn condition(&self) -> f64 {
        if self.rows.len() < 2 {
            1.0
        } else {
            self.eigenvalue(self.rows.len() - 1) / self.eigenvalue(0)
        }
    }

    /// The most that one step can leave of the error, once there are steps enough to tell.
    pub fn contraction(&self) -> f64 {
        if (4..20).contains(&self.rows.len()) {
            1.0 - 2.0 / (1.1 * self.condition() + 1.0)
        } else {
            1.0
        }
    }

    /// The eigenvalue that has `rank` others below it, to four digits, by bisecting its logarithm.
    fn eigenvalue(&self, rank: usize) -> f64 {
        let mut high = 4.0 * self.rows.iter().fold(0.0, |most, row| row[0].max(most));
        let mut low = high * 1e-20;
        for _ in 0..19 {
            let middle = (low * high).sqrt();
            *(if self.count_below(middle) > rank { &mut high } else { &mut low }) = middle;
        }
        high
    }

    /// Counts the negative pivots of the matrix less `shift` (Sturm's sequence).
    fn count_below(&self, shift: f64) -> usize {
        let mut pivot = 1.0;
        let is_negative = |&&[diagonal, square]: &&[f64; 2]| {
            pivot = diagonal - shift - if square == 0.0 { 0.0 } else { square / pivot };
            pivot < 0.0
        };
        self.rows.iter().filter(is_negative).count()
    }
}
