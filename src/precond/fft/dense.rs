//! The modes of a graded axis, as a dense matrix: fast diagonalisation (Lynch, Rice and Thomas
//! 1964). They solve `K v = lambda M v` with `v^T M v = 1`, for the axis's stiffness and mass.

use faer::dyn_stack::{MemBuffer, MemStack};
use faer::linalg::evd::{
    ComputeEigenvectors, self_adjoint_evd_scratch, tridiagonal_self_adjoint_evd,
};
use faer::{Col, MatMut, Par};
use fearless_simd::f64x8;
use fearless_simd::prelude::*;
use nalgebra::DMatrix;

use super::lanes::{Row, load};
use super::transform::Direction;
use crate::kernel::Buffer;
use crate::kernel::blocks::{WORTH_SHARING, join};

/// The nanoseconds that the modes take, over the cube of the cells, for a chain and for a ring.
const CUBIC_COST: [f64; 2] = [0.06, 2.0];
/// They are not sought if that comes to more than this.
const MOST_COST: f64 = 1e9;
/// The modes are wrong by about the rounding unit times the condition number.
const MOST_CONDITION: f64 = 1e11;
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
    panels: [Buffer<[f64; PANEL]>; 2],
}

impl Dense {
    /// The `len` cells of an axis, if its modes can be found quickly and accurately.
    pub fn admit(len: usize, node: impl Fn(usize) -> Node) -> Option<Vec<Node>> {
        let is_quick = Self::cost(len, node(len - 1)) <= MOST_COST;
        let nodes: Vec<_> = is_quick.then(|| (0..len).map(node).collect())?;
        // The highest eigenvalue is about a diagonal entry over its mass, and the lowest but one
        // is over 1 / (resistance * mass) for the whole axis.
        let diagonal =
            |j: usize| nodes[(j + len - 1) % len].link + nodes[j].link + nodes[j].row_sum;
        let highest = (0..len).map(|j| diagonal(j) / nodes[j].mass).fold(0.0, f64::max);
        let resistance: f64 = nodes[..len - 1].iter().map(|node| 1.0 / node.link).sum();
        let mass: f64 = nodes.iter().map(|node| node.mass).sum();
        (highest * resistance * mass <= MOST_CONDITION).then_some(nodes)
    }

    /// The nanoseconds that the modes of `len` cells take, given the `last` of them.
    pub fn cost(len: usize, last: Node) -> f64 {
        CUBIC_COST[usize::from(last.link != 0.0)] * (len as f64).powi(3)
    }

    /// The transform, and each mode's eigenvalue.
    pub fn new(nodes: &[Node]) -> (Self, Vec<f64>) {
        let len = nodes.len();
        let scales: Vec<f64> = nodes.iter().map(|node| 1.0 / node.mass.sqrt()).collect();
        let diagonal = |j: usize| {
            (nodes[(j + len - 1) % len].link + nodes[j].link + nodes[j].row_sum) / nodes[j].mass
        };
        let link = |j: usize| -nodes[j].link * scales[j] * scales[(j + 1) % len];
        let (mut modes, lowest) =
            eigenvectors(&Col::from_fn(len, diagonal), &Col::from_fn(len, link));
        for mut mode in modes.column_iter_mut() {
            mode.iter_mut().zip(&scales).for_each(|(value, scale)| *value *= scale);
        }
        if nodes.iter().all(|node| node.row_sum == 0.0) {
            let mass: f64 = nodes.iter().map(|node| node.mass).sum();
            modes.column_mut(lowest).fill(1.0 / mass.sqrt());
        }
        // As a sum of squares, a small eigenvalue keeps its digits, and the constant's is zero.
        let energy = |k: usize| {
            let of_cell = |(j, node): (usize, &Node)| {
                let (own, next) = (modes[(j, k)], modes[(if j + 1 < len { j + 1 } else { 0 }, k)]);
                node.link * (next - own).powi(2) + node.row_sum * own * own
            };
            nodes.iter().enumerate().map(of_cell).sum()
        };
        let (forward, (backward, eigenvalues)) = join(
            len * len > WORTH_SHARING,
            || pack(len, |row, column| modes[(column, row)]),
            || (pack(len, |row, column| modes[(row, column)]), (0..len).map(energy).collect()),
        );
        (Self { len, panels: [forward, backward] }, eigenvalues)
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

/// The eigenvectors of a symmetric matrix whose `links` join each row to the next, and the last to
/// the first; and which of them has the least eigenvalue.
fn eigenvectors(diagonal: &Col<f64>, links: &Col<f64>) -> (DMatrix<f64>, usize) {
    let len = diagonal.nrows();
    let (mut matrix, mut eigenvalues) = (DMatrix::zeros(len, len), Col::zeros(len));
    // Divide and conquer (Cuppen 1981) is some 30 times as quick, but only for a chain.
    if links[len - 1] == 0.0 {
        let room = self_adjoint_evd_scratch::<f64>(
            len,
            ComputeEigenvectors::Yes,
            Par::Seq,
            Default::default(),
        );
        let found = tridiagonal_self_adjoint_evd(
            diagonal.as_diagonal(),
            links.as_diagonal(),
            eigenvalues.as_diagonal_mut(),
            Some(MatMut::from_column_major_slice_mut(matrix.as_mut_slice(), len, len)),
            Par::Seq,
            MemStack::new(&mut MemBuffer::new(room)),
            Default::default(),
        );
        if found.is_ok() {
            return (matrix, 0);
        }
        matrix.fill(0.0);
    }
    for (j, next) in (0..len).map(|j| (j, (j + 1) % len)) {
        matrix[(j, j)] += diagonal[j];
        matrix[(j, next)] += links[j];
        matrix[(next, j)] += links[j];
    }
    let eigen = matrix.symmetric_eigen();
    (eigen.eigenvectors, eigen.eigenvalues.imin())
}

fn pack(len: usize, entry: impl Fn(usize, usize) -> f64) -> Buffer<[f64; PANEL]> {
    let mut panels = Buffer::zeros(len.div_ceil(PANEL) * len);
    for (first, panel) in (0..len).step_by(PANEL).zip(panels.chunks_exact_mut(len)) {
        for (column, out) in panel.iter_mut().enumerate() {
            *out =
                std::array::from_fn(
                    |k| if first + k < len { entry(first + k, column) } else { 0.0 },
                );
        }
    }
    panels
}
