//! Contour lines, by marching squares.

use std::collections::{BTreeMap, BTreeSet};

use ndarray::ArrayView2;

use crate::plot::render::{Point, between};

/// A node of the lattice: its row and column.
type Node = (usize, usize);
/// An edge that a contour crosses: its node under the level, then its node over it.
type Crossing = (Node, Node);

/// The lines along which `values` equals `level`, given where each node lies. They stop at NaN.
pub fn trace(
    values: ArrayView2<f64>,
    level: f64,
    place: impl Fn(Node) -> Point,
) -> Vec<Vec<Point>> {
    follow(values, level, |(under, over)| {
        let (low, high) = (values[under], values[over]);
        between(place(under), place(over), (level - low) / (high - low))
    })
}

/// The same lines, through the point that `locate` finds on each edge.
pub fn follow(
    values: ArrayView2<f64>,
    level: f64,
    locate: impl Fn(Crossing) -> Point,
) -> Vec<Vec<Point>> {
    let mut next = links(values, level);
    // Open lines are followed from their starts. What is left then is closed loops.
    let reached: BTreeSet<Crossing> = next.values().copied().collect();
    let (others, starts): (Vec<_>, Vec<_>) = next.keys().partition(|from| reached.contains(from));
    let follow = |start| -> Vec<Point> {
        std::iter::successors(Some(start), |crossing| next.remove(crossing)).map(&locate).collect()
    };
    starts.into_iter().chain(others).map(follow).filter(|line| line.len() > 1).collect()
}

/// For each edge by which a contour enters a square, the edge by which it leaves.
fn links(values: ArrayView2<f64>, level: f64) -> BTreeMap<Crossing, Crossing> {
    let mut links = BTreeMap::new();
    for row in 1..values.nrows() {
        for column in 1..values.ncols() {
            let nodes =
                [(row - 1, column - 1), (row - 1, column), (row, column), (row, column - 1)];
            let is_over = nodes.map(|node| values[node] >= level);
            if is_over == [is_over[0]; 4] || nodes.iter().any(|&node| values[node].is_nan()) {
                continue;
            }
            // Going round the square, a contour enters at each rise and leaves at the next fall.
            for rise in (0..4).filter(|&side| !is_over[side] && is_over[(side + 1) % 4]) {
                let node = |steps: usize| nodes[(rise + steps) % 4];
                let run = (1..4).take_while(|steps| is_over[(rise + steps) % 4]).count();
                links.insert((node(0), node(1)), (node(run + 1), node(run)));
            }
        }
    }
    links
}

#[cfg(test)]
mod tests {
    use ndarray::Array2;

    use super::*;

    fn place((row, column): Node) -> Point {
        (column as f64 - 10.0, row as f64 - 10.0)
    }

    fn cone() -> Array2<f64> {
        Array2::from_shape_fn((21, 21), |node| place(node).0.hypot(place(node).1))
    }

    #[test]
    fn a_cone_has_one_closed_circle_at_each_level() {
        let lines = trace(cone().view(), 6.5, place);
        assert_eq!(lines.len(), 1);
        assert_eq!(lines[0].first(), lines[0].last());
        assert!(lines[0].iter().all(|(x, y)| (x.hypot(*y) - 6.5).abs() < 0.03));
    }

    #[test]
    fn a_wall_of_nan_cuts_the_circle_in_two() {
        let mut values = cone();
        values.column_mut(10).fill(f64::NAN);
        let lines = trace(values.view(), 6.5, place);
        assert_eq!(lines.len(), 2);
        assert!(lines.concat().iter().all(|(x, _)| x.abs() >= 1.0));
    }
}
