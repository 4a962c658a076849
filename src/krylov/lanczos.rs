//! The eigenvalues that CG's own coefficients reveal.
//!
//! They form a tridiagonal matrix `T = L D L'`, with `d = 1 / alpha` and `l^2 = beta`. Its extreme
//! eigenvalues, the Ritz values, approach those of `M A` from inside (Saad, Iterative Methods for
//! Sparse Linear Systems, section 6.7.3).

#[derive(Default)]
pub(crate) struct Lanczos {
    /// Each step's `1 / alpha`, and the `beta` that made its direction.
    steps: Vec<[f64; 2]>,
}

impl Lanczos {
    pub fn with_capacity(steps: usize) -> Self {
        Self { steps: Vec::with_capacity(steps) }
    }

    pub fn clear(&mut self) {
        self.steps.clear();
    }

    /// A `beta` of zero marks a restart, and starts a new block of `T`.
    pub(super) fn push(&mut self, alpha: f64, beta: f64) {
        self.steps.push([1.0 / alpha, beta]);
    }

    /// The least Ritz value, if there has been a step.
    pub fn least(&self) -> Option<f64> {
        (!self.steps.is_empty()).then(|| self.eigenvalue(0))
    }

    pub fn condition(&self) -> f64 {
        self.least().map_or(1.0, |least| self.eigenvalue(self.steps.len() - 1) / least)
    }

    /// The eigenvalue that has `rank` others below it, to four digits, by bisecting its logarithm.
    fn eigenvalue(&self, rank: usize) -> f64 {
        let largest = |most: f64, &[d, beta]: &[f64; 2]| most.max(d).max(d * beta);
        let greatest_beta = self.steps.iter().fold(1.0, |most, step| step[1].max(most));
        let unit = 8.0 * self.steps.iter().fold(0.0, largest) * greatest_beta;
        let (mut low, mut high) = (1e-60, 1.0_f64);
        for _ in 0..21 {
            let middle = (low * high).sqrt();
            *(if self.count_below(middle * unit) > rank { &mut high } else { &mut low }) = middle;
        }
        high * unit
    }

    /// Counts the negative pivots of `T - shift I` by the stationary qd transform, which never
    /// forms `T` and so finds tiny eigenvalues to full relative accuracy.
    fn count_below(&self, shift: f64) -> usize {
        // The last row's `d s / pivot`.
        let mut carried = 0.0;
        let is_negative = |&&[d, beta]: &&[f64; 2]| {
            let s = if beta == 0.0 { 0.0 } else { beta * carried } - shift;
            carried = d * if s.is_finite() { s / (d + s) } else { 1.0 };
            d + s < 0.0
        };
        self.steps.iter().filter(is_negative).count()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_tiny_ritz_value_keeps_its_digits() {
        // T = [[1, 1], [1, 1 + 1e-20]] has the eigenvalues 2 and 5e-21.
        let mut lanczos = Lanczos::default();
        lanczos.push(1.0, 0.0);
        lanczos.push(1e20, 1.0);
        assert!((lanczos.least().unwrap() / 5e-21 - 1.0).abs() < 1e-3);
        assert!((lanczos.condition() / 4e20 - 1.0).abs() < 1e-3);
    }
}
