//! Sums and dot products that are as accurate as if computed in twice the precision.
//!
//! Ogita, Rump and Oishi, Accurate sum and dot product, SIAM J. Sci. Comput. 26 (2005).

/// The rounded sum, and exactly what the rounding lost (Knuth's TwoSum).
#[inline(always)]
pub(crate) fn two_sum(a: f64, b: f64) -> (f64, f64) {
    let sum = a + b;
    let part_of_b = sum - a;
    (sum, (a - (sum - part_of_b)) + (b - part_of_b))
}

/// A running sum, with the rounding errors of its terms added up apart.
#[derive(Clone, Copy, Default)]
pub(crate) struct Compensated {
    pub sum: f64,
    pub error: f64,
}

impl Compensated {
    #[inline(always)]
    pub fn plus(self, term: f64) -> Self {
        let (sum, lost) = two_sum(self.sum, term);
        Self { sum, error: self.error + lost }
    }

    /// Adds `a b`. Call it inside `vectorised`, or the fused multiply-add is a library call.
    #[inline(always)]
    pub fn plus_product(self, a: f64, b: f64) -> Self {
        let product = a * b;
        let Self { sum, error } = self.plus(product);
        Self { sum, error: error + a.mul_add(b, -product) }
    }

    /// Adds `conductance (from - to)`.
    #[inline(always)]
    pub fn plus_flow(self, conductance: f64, from: f64, to: f64) -> Self {
        let (drop, lost) = two_sum(from, -to);
        let Self { sum, error } = self.plus_product(conductance, drop);
        Self { sum, error: error + conductance * lost }
    }

    #[inline(always)]
    pub fn value(self) -> f64 {
        self.sum + self.error
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn products_that_cancel_leave_their_exact_difference() {
        let (a, b) = (1.0 + 2f64.powi(-30), 1.0 - 2f64.powi(-30));
        assert_eq!(Compensated::default().plus_product(a, b).plus(-1.0).value(), -2f64.powi(-60));
        let flow = Compensated::default().plus_flow(3.0, 1e20, 1.0).plus_product(-3.0, 1e20);
        assert_eq!(flow.value(), -3.0);
    }
}
