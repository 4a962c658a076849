//! Adds 0.1 many times. In order, the rounding errors pile up; in a pairwise tree they do not.

use poisson_solve::kernel::sum;

fn main() {
    println!("{:>10}  {:>10}  {:>10}", "values", "in order", "pairwise");
    for count in [100, 10_000, 1_000_000, 10_000_000] {
        let values = vec![0.1; count];
        // A fused multiply-add rounds only once, after the subtraction.
        let error = |total: f64| (0.1f64.mul_add(count as f64, -total) / total).abs();
        let (in_order, pairwise) = (error(values.iter().sum()), error(sum(&values)));
        println!("{count:>10}  {in_order:>10.1e}  {pairwise:>10.1e}");
    }
}
