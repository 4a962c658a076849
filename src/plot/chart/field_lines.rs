//! Evenly spaced lines along a vector field, after Jobard and Lefer (1997): each is followed both
//! ways from its seed until it comes too near to an earlier one.

use ndarray::Array2;

use crate::plot::render::Point;

/// In pixels: how far from other lines one may start, and how near it may come.
const SEED_DISTANCE: f64 = 24.0;
const LEAST_DISTANCE: f64 = 7.0;
const STEP: f64 = 1.5;
const SHORTEST: f64 = 24.0;
/// Under this part of the strongest vector, a direction is the solver's noise.
const WEAKEST: f64 = 1e-7;
const ARROW: [Point; 3] = [(5.5, 0.0), (-4.5, 4.0), (-4.5, -4.0)];

/// The points of the lines so far, in squares of [`SEED_DISTANCE`].
struct Ink(Array2<Vec<Point>>);

impl Ink {
    fn square((x, y): Point) -> (usize, usize) {
        ((y / SEED_DISTANCE) as usize, (x / SEED_DISTANCE) as usize)
    }

    fn is_within(&self, distance: f64, at: Point) -> bool {
        let (row, column) = Self::square(at);
        let near = |at: usize| at.saturating_sub(1)..=at + 1;
        let squares = near(row).flat_map(|row| near(column).map(move |column| (row, column)));
        let mut points = squares.filter_map(|square| self.0.get(square)).flatten();
        points.any(|(x, y)| (x - at.0).powi(2) + (y - at.1).powi(2) < distance * distance)
    }
}

/// The lines along `vectors`, which has one for each pixel, pointing right and down. They end at NaN.
pub fn trace(vectors: &Array2<Point>) -> Vec<Vec<Point>> {
    let (height, width) = vectors.dim();
    let strength = |(x, y): Point| x.hypot(y);
    let least = WEAKEST * vectors.iter().copied().map(strength).fold(0.0, f64::max);
    let direction = |(x, y): Point| {
        let own = *vectors.get((y as usize, x as usize)).filter(|_| x >= 0.0 && y >= 0.0)?;
        let length = Some(strength(own)).filter(|&length| length > least)?;
        Some((own.0 / length, own.1 / length))
    };
    // The midpoint rule. A line that turns back has passed a source or a sink.
    let advance = |(x, y): Point, step: f64| {
        let first = direction((x, y))?;
        let (dx, dy) = direction((x + step * first.0 / 2.0, y + step * first.1 / 2.0))?;
        let next = (x + step * dx, y + step * dy);
        direction(next).filter(|last| last.0 * first.0 + last.1 * first.1 > 0.0).map(|_| next)
    };
    let (rows, columns) = Ink::square((width as f64, height as f64));
    let (mut ink, mut lines) = (Ink(Array2::default((rows + 1, columns + 1))), Vec::new());
    let lattice = |count: usize| (2..count).step_by(4);
    let mut seeds: Vec<_> =
        lattice(height).flat_map(|row| lattice(width).map(move |column| (row, column))).collect();
    // Lines spread out from where the field is strong, so those that start there are the longest.
    seeds.sort_by_cached_key(|&seed| std::cmp::Reverse(strength(vectors[seed]).max(0.0).to_bits()));
    for seed in seeds.into_iter().map(|(row, column)| (column as f64 + 0.5, row as f64 + 0.5)) {
        if direction(seed).is_none() || ink.is_within(SEED_DISTANCE, seed) {
            continue;
        }
        let follow = |step: f64| -> Vec<Point> {
            let points = std::iter::successors(Some(seed), |&at| advance(at, step));
            let clear = points.take_while(|&at| !ink.is_within(LEAST_DISTANCE, at));
            clear.take(2 * (width + height)).collect()
        };
        let line: Vec<Point> =
            follow(-STEP).into_iter().skip(1).rev().chain(follow(STEP)).collect();
        if line.len() as f64 * STEP >= SHORTEST {
            line.iter().for_each(|&at| ink.0[Ink::square(at)].push(at));
            lines.push(line);
        }
    }
    lines
}

/// An arrowhead at the middle of a traced line.
pub fn arrow(line: &[Point]) -> [Point; 3] {
    let ((x, y), next) = (line[line.len() / 2], line[line.len() / 2 + 1]);
    let (dx, dy) = ((next.0 - x) / STEP, (next.1 - y) / STEP);
    ARROW.map(|(ahead, aside)| (x + ahead * dx - aside * dy, y + ahead * dy + aside * dx))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_lines_of_a_point_charge_run_straight_outwards() {
        let outwards = |(row, column)| (column as f64 + 0.5 - 100.0, row as f64 + 0.5 - 100.0);
        let lines = trace(&Array2::from_shape_fn((200, 200), outwards));
        assert!(lines.len() > 12);
        for line in lines {
            let [a, b] =
                [line[line.len() / 2], line[line.len() - 1]].map(|(x, y)| (x - 100.0, y - 100.0));
            let sine = (a.0 * b.1 - a.1 * b.0) / (a.0.hypot(a.1) * b.0.hypot(b.1));
            assert!(sine.abs() < 0.01 && a.0.hypot(a.1) < b.0.hypot(b.1));
        }
    }
}
