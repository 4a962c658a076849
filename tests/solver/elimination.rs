//! Gaussian elimination within the envelope, in `f64` and in twice that precision.

use std::ops::{Add, Div, Mul, Sub};

use poisson_solve::Csr;

/// A number as the unevaluated sum of two (Dekker, 1971).
#[derive(Clone, Copy, PartialEq)]
pub struct Double(f64, f64);

impl Double {
    fn sum(a: f64, b: f64) -> Self {
        let sum = a + b;
        Self(sum, (a - (sum - (sum - a))) + (b - (sum - a)))
    }
}

impl From<f64> for Double {
    fn from(value: f64) -> Self {
        Self(value, 0.0)
    }
}

impl From<Double> for f64 {
    fn from(value: Double) -> Self {
        value.0
    }
}

impl Add for Double {
    type Output = Self;
    fn add(self, other: Self) -> Self {
        let (high, low) = (Self::sum(self.0, other.0), Self::sum(self.1, other.1));
        let high = Self::sum(high.0, high.1 + low.0);
        Self::sum(high.0, high.1 + low.1)
    }
}

impl Sub for Double {
    type Output = Self;
    fn sub(self, other: Self) -> Self {
        self.add(Self(-other.0, -other.1))
    }
}

impl Mul for Double {
    type Output = Self;
    fn mul(self, other: Self) -> Self {
        let high = self.0 * other.0;
        Self::sum(high, self.0.mul_add(other.0, -high) + (self.0 * other.1 + self.1 * other.0))
    }
}

impl Div for Double {
    type Output = Self;
    fn div(self, other: Self) -> Self {
        let first = self.0 / other.0;
        Self::sum(first, (self - other * first.into()).0 / other.0)
    }
}

pub trait Number:
    Copy
    + PartialEq
    + From<f64>
    + Into<f64>
    + Add<Output = Self>
    + Sub<Output = Self>
    + Mul<Output = Self>
    + Div<Output = Self>
{
}

impl Number for f64 {}
impl Number for Double {}

/// Solves a symmetric system. Each of the `floating` sets of rows is taken to add up to zero
/// exactly, and gets the solution of least norm.
pub fn eliminate<T: Number>(matrix: &Csr, b: &[f64], floating: &[Vec<usize>]) -> Vec<f64> {
    let (size, zero) = (b.len(), T::from(0.0));
    let width =
        1 + matrix.entries().map(|(row, column, _)| row.abs_diff(column)).max().unwrap_or(0);
    let (mut upper, mut sums) = (vec![vec![zero; width]; size], vec![zero; size]);
    for (row, column, value) in matrix.entries() {
        sums[row] = sums[row] + value.into();
        if column >= row {
            upper[row][column - row] = value.into();
        }
    }
    let (mut x, mut is_grounded): (Vec<T>, _) =
        (b.iter().map(|&b| b.into()).collect(), vec![false; size]);
    let centre = |x: &mut [T]| {
        for rows in floating {
            let mean =
                rows.iter().fold(zero, |sum, &row| sum + x[row]) / (rows.len() as f64).into();
            rows.iter().for_each(|&row| x[row] = x[row] - mean);
        }
    };
    for rows in floating {
        rows.iter().for_each(|&row| upper[row][0] = upper[row][0] - sums[row]);
        is_grounded[rows[rows.len() - 1]] = true;
    }
    centre(&mut x);
    for row in (0..size).filter(|&row| !is_grounded[row]) {
        let pivot = upper[row].clone();
        for step in (1..width).filter(|&step| pivot[step] != zero) {
            let factor = pivot[step] / pivot[0];
            x[row + step] = x[row + step] - factor * x[row];
            for (entry, &above) in upper[row + step].iter_mut().zip(&pivot[step..]) {
                *entry = *entry - factor * above;
            }
        }
    }
    for row in (0..size).rev() {
        let rest =
            upper[row].iter().zip(&x[row..]).skip(1).fold(x[row], |rest, (&a, &x)| rest - a * x);
        x[row] = if is_grounded[row] { zero } else { rest / upper[row][0] };
    }
    centre(&mut x);
    x.into_iter().map(Into::into).collect()
}

/// Solves any regular system, with partial pivoting on rows that are scaled to one size.
pub fn eliminate_with_pivots<T: Number>(matrix: &Csr, b: &[f64]) -> Vec<f64> {
    let (size, zero) = (b.len(), T::from(0.0));
    let (mut rows, mut largest) = (vec![vec![zero; size + 1]; size], vec![0.0_f64; size]);
    matrix.entries().for_each(|(row, _, value)| largest[row] = largest[row].max(value.abs()));
    let sides = b.iter().enumerate().map(|(row, &b)| (row, size, b));
    for (row, column, value) in matrix.entries().chain(sides) {
        rows[row][column] = (value / largest[row].log2().round().exp2()).into();
    }
    for step in 0..size {
        let magnitude = |row: usize| Into::<f64>::into(rows[row][step]).abs();
        let best = (step..size).max_by(|&a, &b| magnitude(a).total_cmp(&magnitude(b))).unwrap();
        rows.swap(step, best);
        let (done, rest) = rows.split_at_mut(step + 1);
        let pivot = &done[step];
        let columns: Vec<_> = (step + 1..=size).filter(|&at| pivot[at] != zero).collect();
        for row in rest.iter_mut().filter(|row| row[step] != zero) {
            let factor = row[step] / pivot[step];
            columns.iter().for_each(|&at| row[at] = row[at] - factor * pivot[at]);
        }
    }
    let mut x = vec![zero; size];
    for (at, row) in rows.iter().enumerate().rev() {
        let known = (at + 1..size).filter(|&column| row[column] != zero);
        x[at] = known.fold(row[size], |rest, column| rest - row[column] * x[column]) / row[at];
    }
    x.into_iter().map(Into::into).collect()
}
