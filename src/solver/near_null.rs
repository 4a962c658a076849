//! What a caller knows of a matrix's smooth errors.

use ndarray::ArrayView2;

use crate::Result;
use crate::error::refuse;
use crate::kernel::Buffer;
use crate::precond::Structure;

/// The vectors that a matrix nearly annihilates, such as an elastic body's rigid motions.
///
/// Algebraic multigrid interpolates them, and those that are null vectors are kept out of the
/// solution. Pass them to [`Solver::with_near_null`](super::Solver::with_near_null).
#[derive(Clone, Debug)]
pub struct NearNull {
    values: Buffer<f64>,
    columns: usize,
    are_points: bool,
}

impl NearNull {
    /// The rigid-body modes, from one row of two or three coordinates for each node. A node's
    /// unknowns are adjacent: its displacements, and then any rotations.
    pub fn from_points(points: ArrayView2<f64>) -> Result<Self> {
        if !(2..=3).contains(&points.ncols()) {
            refuse!(
                "the points have {} coordinates each; give one row of 2 or 3 for each node",
                points.ncols()
            );
        }
        Self::new(points, true)
    }

    /// Any vectors, one a column.
    pub fn from_vectors(vectors: ArrayView2<f64>) -> Result<Self> {
        if !(1..=32).contains(&vectors.ncols()) {
            refuse!(
                "there are {} near-null vectors; give from 1 to 32, one a column",
                vectors.ncols()
            );
        }
        Self::new(vectors, false)
    }

    fn new(array: ArrayView2<f64>, are_points: bool) -> Result<Self> {
        if let Some(((row, _), value)) = array.indexed_iter().find(|entry| !entry.1.is_finite()) {
            let name = if are_points { "points" } else { "near-null vectors" };
            refuse!("the {name} hold {value} in row {row} (from 0); they must be finite");
        }
        Ok(Self {
            values: array.iter().copied().collect::<Vec<_>>().into(),
            columns: array.ncols(),
            are_points,
        })
    }

    /// For a matrix of `rows`, whose block size may have been given and otherwise is `found`.
    pub(super) fn structure(
        &self,
        rows: usize,
        given: Option<usize>,
        found: usize,
    ) -> Result<Structure> {
        let (count, axes) = (self.values.len() / self.columns, self.columns);
        if !self.are_points {
            if count != rows {
                refuse!(
                    "the near-null vectors have {count} values each, but the matrix has {rows} rows"
                );
            }
            return Ok(Structure {
                block_size: given.unwrap_or(found),
                near_null: self.values.clone(),
                width: axes,
                ..Structure::default()
            });
        }
        let (block_size, turns) = (given.unwrap_or(rows / count.max(1)), axes * (axes - 1) / 2);
        if block_size * count != rows || block_size > u8::MAX.into() {
            refuse!(
                "there are {count} points for the matrix's {rows} rows; give one for each node that is not eliminated"
            );
        }
        if block_size != axes && block_size != axes + turns {
            return Ok(Structure { block_size: block_size.max(1), ..Structure::default() });
        }
        // About the centroid, so that points far from the origin keep their digits.
        let centre = |axis| self.values.iter().skip(axis).step_by(axes).sum::<f64>() / count as f64;
        let (centre, width) = ((0..axes).map(centre).collect::<Vec<_>>(), axes + turns);
        let mode = |at: usize| {
            let (row, mode) = (at / width, at % width);
            let (field, point) = (row % block_size, |axis: usize| {
                self.values[row / block_size * axes + axis] - centre[axis]
            });
            // A turn about x, y or z takes `from` towards `to`; in the plane it is about z.
            let [from, to] = [1, 2].map(|step| (mode + 3 - turns + 3 - axes + step) % 3);
            match mode {
                _ if field == mode => 1.0,
                _ if mode < axes || field >= axes => 0.0,
                _ if field == from => -point(to),
                _ if field == to => point(from),
                _ => 0.0,
            }
        };
        let near_null = Buffer::from_fn(rows * width, mode);
        Ok(Structure { block_size, near_null, width, ..Structure::default() })
    }
}
