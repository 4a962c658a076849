//! A sparse LU factor with partial pivoting, by `faer`, in the column minimum degree order.
//!
//! It runs on one thread, since `faer` does not promise the same bits on several.

use std::sync::Arc;

use faer::dyn_stack::{MemBuffer, MemStack};
use faer::sparse::linalg::lu::{
    LuRef, LuSymbolicParams, NumericLu, SymbolicLu, factorize_symbolic_lu,
};
use faer::sparse::linalg::{LuError, SupernodalThreshold};
use faer::sparse::{SparseColMatRef, SymbolicSparseColMatRef};
use faer::{Conj, MatMut, Par};

use super::{LevelSize, Prepared};
use crate::kernel::vector::update;
use crate::kernel::{Buffer, normaliser};
use crate::krylov::Preconditioner;
use crate::sparse::Csr;
use crate::sparse::analysis::row_sizes;
use crate::{Error, Result};

/// `S A = L U` but for the order, where `S` brings each row's 1-norm near 1. That also keeps a
/// dense row from being a pivot before the end.
pub(super) struct Lu {
    symbolic: SymbolicLu<u32>,
    numeric: NumericLu<u32, f64>,
    scales: Buffer<f64>,
    entries: usize,
}

fn too_large(cause: impl std::fmt::Debug) -> Error {
    Error::TooLarge(format!(
        "the LU factor is past the memory or the 32-bit indices at hand ({cause:?})"
    ))
}

impl Lu {
    pub fn new(matrix: &Csr) -> Result<Self> {
        let (rows, len) = (matrix.rows(), matrix.nrows());
        let sizes = row_sizes(matrix);
        let scales =
            Buffer::from_fn(len, |row| if sizes[row] > 0.0 { normaliser(sizes[row]) } else { 1.0 });
        // An empty row is solved apart, and must not make the rest singular.
        let scaled = |row: usize, column, value| {
            if sizes[row] > 0.0 { scales[row] * value } else { f64::from(row == column) }
        };
        let columns = matrix.mapped(scaled).transpose()?;
        let pattern = SymbolicSparseColMatRef::new_checked(
            len,
            len,
            columns.offsets(),
            None,
            columns.columns(),
        );
        // Supernodes come from the pattern of `A'A`, which one dense row fills.
        let has_dense_row = (0..len).any(|row| rows.span(row).len().pow(2) > 4 * matrix.nnz());
        let params = LuSymbolicParams {
            supernodal_flop_ratio_threshold: match has_dense_row {
                true => SupernodalThreshold::FORCE_SIMPLICIAL,
                false => SupernodalThreshold::AUTO,
            },
            ..Default::default()
        };
        let symbolic = factorize_symbolic_lu(pattern, params).map_err(too_large)?;
        let room = symbolic.factorize_numeric_lu_scratch::<f64>(Par::Seq, Default::default());
        let (mut numeric, mut scratch) =
            (NumericLu::new(), MemBuffer::try_new(room).map_err(too_large)?);
        let (scaled, stack) =
            (SparseColMatRef::new(pattern, columns.values()), MemStack::new(&mut scratch));
        match symbolic.factorize_numeric_lu(
            &mut numeric,
            scaled,
            Par::Seq,
            stack,
            Default::default(),
        ) {
            Ok(_) => Ok(Self { symbolic, numeric, scales, entries: matrix.nnz() }),
            Err(LuError::SymbolicSingular { .. }) => {
                Err(Error::Invalid("the matrix is singular, and has no LU factor".into()))
            }
            Err(cause) => Err(too_large(cause)),
        }
    }
}

impl Prepared for Lu {
    fn instance(self: Arc<Self>) -> Box<dyn Preconditioner> {
        let mut scratch = MemBuffer::new(self.symbolic.solve_in_place_scratch::<f64>(1, Par::Seq));
        Box::new(move |r: &[f64], z: &mut [f64]| {
            z.copy_from_slice(r);
            update(z, &self.scales, |r, scale| scale * r);
            LuRef::new_unchecked(&self.symbolic, &self.numeric).solve_in_place_with_conj(
                Conj::No,
                MatMut::from_column_major_slice_mut(z, r.len(), 1),
                Par::Seq,
                MemStack::new(&mut scratch),
            );
        })
    }

    fn levels(&self) -> Vec<LevelSize> {
        vec![LevelSize { unknowns: self.scales.len(), entries: self.entries, grid: None }]
    }
}
