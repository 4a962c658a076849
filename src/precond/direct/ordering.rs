//! The approximate minimum degree order of a matrix's nodes.
//!
//! Adjacent rows with the same columns, as the displacements of a point have, are one node
//! (Ashcraft, Compressed graphs and the minimum degree algorithm, 1995).

use faer::dyn_stack::{MemBuffer, MemStack};
use faer::sparse::SymbolicSparseColMatRef;
use faer::sparse::linalg::amd;

use super::too_large;
use crate::Result;
use crate::sparse::Csr;

/// The order does not weigh the nodes, so their sizes must stay alike.
const LARGEST_NODE: u32 = 8;

/// An order of elimination, and what the factor would cost in it.
pub(crate) struct Ordering {
    pub(super) matrix: Csr,
    pub(super) graph: Graph,
    /// The node at each place in the order, and the place of each node.
    pub(super) forward: Vec<u32>,
    pub(super) inverse: Vec<u32>,
    /// The entries of the factor, and the multiplications that make it.
    pub entries: f64,
    pub multiplications: f64,
}

/// Each node's neighbours before it. Stored zeros count, since they usually complete a node.
pub(super) struct Graph {
    /// The first row of each node, and the end of the last.
    pub first_rows: Vec<u32>,
    offsets: Vec<u32>,
    neighbours: Vec<u32>,
    /// The rows of a typical node, with each weighed by its entries.
    pub node_size: f64,
}

impl Graph {
    fn new(matrix: &Csr) -> Self {
        let rows = matrix.rows();
        let columns = |row: u32| &rows.columns[rows.span(row as usize)];
        let (mut first_rows, mut nodes) = (Vec::new(), Vec::with_capacity(rows.len()));
        for row in 0..rows.len() as u32 {
            let is_alike = |&first: &u32| {
                let own = columns(row);
                row - first < LARGEST_NODE && own.iter().eq(columns(first)) && own.contains(&row)
            };
            if !first_rows.last().is_some_and(is_alike) {
                first_rows.push(row);
            }
            nodes.push(first_rows.len() as u32 - 1);
        }
        let (mut offsets, mut neighbours) = (vec![0], Vec::with_capacity(rows.nnz / 2));
        for &first in &first_rows {
            let mut last = u32::MAX;
            for &column in columns(first).iter().take_while(|&&column| column < first) {
                let node = nodes[column as usize];
                neighbours.extend((std::mem::replace(&mut last, node) != node).then_some(node));
            }
            offsets.push(neighbours.len() as u32);
        }
        let blocks = (2 * neighbours.len() + first_rows.len()).max(1);
        let node_size = (rows.nnz as f64 / blocks as f64).sqrt().max(1.0);
        first_rows.push(rows.len() as u32);
        Self { first_rows, offsets, neighbours, node_size }
    }

    /// The rows of a lower triangle are the columns of an upper one.
    pub fn upper_triangle(&self) -> SymbolicSparseColMatRef<'_, u32> {
        let nodes = self.offsets.len() - 1;
        SymbolicSparseColMatRef::new_checked(nodes, nodes, &self.offsets, None, &self.neighbours)
    }
}

impl Ordering {
    pub fn new(matrix: &Csr) -> Result<Self> {
        let graph = Graph::new(matrix);
        let (nodes, size) = (graph.first_rows.len() - 1, graph.node_size);
        let (mut forward, mut inverse) = (vec![0; nodes], vec![0; nodes]);
        let room = amd::order_scratch::<u32>(nodes, graph.neighbours.len() + nodes);
        let mut scratch = MemBuffer::try_new(room).map_err(too_large)?;
        let (pattern, stack) = (graph.upper_triangle(), MemStack::new(&mut scratch));
        let counts = amd::order(&mut forward, &mut inverse, pattern, Default::default(), stack)
            .map_err(too_large)?;
        Ok(Self {
            matrix: matrix.clone(),
            graph,
            forward,
            inverse,
            entries: size * size * counts.n_div + (size - 1.0) / 2.0 * matrix.nrows() as f64,
            multiplications: size.powi(3) * counts.n_mult_subs_ldl,
        })
    }
}
