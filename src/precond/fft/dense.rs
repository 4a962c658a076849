//! The modes of a graded axis, as a dense matrix: fast diagonalisation (Lynch, Rice and Thomas
//! 1964). They solve `K v = lambda M v` with `v^T M v = 1`, for the axis's stiffness and mass.

use fearless_simd::f64x8;
use fearless_simd::prelude::*;
use nalgebra::DMatrix;

use super::lanes::{Row, load};
use super::transform::Direction;

/// The eigensolver's time grows as the cube of the cells, and passes half a second here.
const MOST_CELLS: usize = 512;
/// The modes are wrong by about the rounding unit times the condition number.
const MOST_CONDITION: f64 = 1e9;
/// The outputs that are summed together. Their sums take 12 of AVX2's 16 registers.
const PANEL: usize = 6;

/// One cell of a graded axis.
#[derive(Clone, Copy)]
pub(super) struct Node {
    pub mass: f64,
    /// The conductance to the next cell; the last cell's wraps round.
    pub link: f64,
    pub row_sum: f64,
}

pub(super) struct Dense {
    len: usize,
    /// The matrix of each direction, in panels of rows, each stored column by column.
    panels: [Vec<[f64; PANEL]>; 2],
}

impl Dense {
    /// The `len` cells of an axis, if its modes can be found quickly and accurately.
    pub fn admit(len: usize, node: impl Fn(usize) -> Node) -> Option<Vec<Node>> {
        let nodes: Vec<_> = (len <= MOST_CELLS).then(|| (0..len).map(node).collect())?;
        // The highest eigenvalue is about a diagonal entry over its mass, and the lowest but one
        // is over 1 / (resistance * mass) for the whole axis.
        let diagonal =
            |j: usize| nodes[(j + len - 1) % len].link + nodes[j].link + nodes[j].row_sum;
        let highest = (0..len).map(|j| diagonal(j) / nodes[j].mass).fold(0.0, f64::max);
        let resistance: f64 = nodes[..len - 1].iter().map(|node| 1.0 / node.link).sum();
        let mass: f64 = nodes.iter().map(|node| node.mass).sum();
        (highest * resistance * mass <= MOST_CONDITION).then_some(nodes)
    }

    /// The transform, and each mode's eigenvalue.
    pub fn new(nodes: &[Node]) -> (Self, Vec<f64>) {
        let len = nodes.len();
        let scales: Vec<f64> = nodes.iter().map(|node| 1.0 / node.mass.sqrt()).collect();
        let mut matrix = DMatrix::<f64>::zeros(len, len);
        for (j, node) in nodes.iter().enumerate() {
            let next = (j + 1) % len;
            matrix[(j, j)] += (node.link + node.row_sum) / node.mass;
            matrix[(next, next)] += node.link / nodes[next].mass;
            matrix[(j, next)] -= node.link * scales[j] * scales[next];
            matrix[(next, j)] = matrix[(j, next)];
        }
        let eigen = matrix.symmetric_eigen();
        let mut modes = DMatrix::from_fn(len, len, |j, k| scales[j] * eigen.eigenvectors[(j, k)]);
        if nodes.iter().all(|node| node.row_sum == 0.0) {
            let mass: f64 = nodes.iter().map(|node| node.mass).sum();
            modes.column_mut(eigen.eigenvalues.imin()).fill(1.0 / mass.sqrt());
        }
        // As a sum of squares, a small eigenvalue keeps its digits, and the constant's is zero.
        let energy = |k: usize| {
            let of_cell = |(j, node): (usize, &Node)| {
                let (own, next) = (modes[(j, k)], modes[((j + 1) % len, k)]);
                node.link * (next - own).powi(2) + node.row_sum * own * own
            };
            nodes.iter().enumerate().map(of_cell).sum()
        };
        let panels = [pack(&modes.transpose()), pack(&modes)];
        (Self { len, panels }, (0..len).map(energy).collect())
    }

    pub fn spare(&self) -> usize {
        self.len.next_multiple_of(PANEL)
    }

    /// Transforms each group of `batch`.
    #[inline(always)]
    pub fn run<S: Simd>(
        &self,
        simd: S,
        direction: Direction,
        batch: &mut [Row],
        spare: &mut [Row],
    ) {
        for group in batch.chunks_exact_mut(self.len) {
            let panels = self.panels[direction as usize].chunks_exact(self.len);
            for (panel, outputs) in panels.zip(spare.as_chunks_mut::<PANEL>().0) {
                let mut sums = [f64x8::splat(simd, 0.0); PANEL];
                for (column, row) in panel.iter().zip(&*group) {
                    let values = load(simd, row);
                    for k in 0..PANEL {
                        sums[k] = values.mul_add(column[k], sums[k]);
                    }
                }
                for k in 0..PANEL {
                    sums[k].store_array(&mut outputs[k]);
                }
            }
            group.copy_from_slice(&spare[..self.len]);
        }
    }
}

fn pack(matrix: &DMatrix<f64>) -> Vec<[f64; PANEL]> {
    let entry = |row: usize, column: usize| matrix.get((row, column)).copied().unwrap_or(0.0);
    let panel = |first: usize| {
        (0..matrix.ncols()).map(move |column| std::array::from_fn(|k| entry(first + k, column)))
    };
    (0..matrix.nrows()).step_by(PANEL).flat_map(panel).collect()
}
