//! A matrix in whichever form multiplies fastest.

use std::ops::Range;
use std::sync::Arc;

use super::{Csr, Sorted, Stencil};
use crate::kernel::blocks::{Blocks, Split};
use crate::kernel::vector::TILE;

/// Shorter lines cost a stencil more to find than to multiply.
const SHORT_LINE: usize = 40;

/// A square matrix repacked for fast products, in a form chosen by inspecting it.
#[derive(Clone)]
pub struct Packed {
    form: Form,
    size: usize,
    /// What a row costs, in steps of a vector loop.
    cost: usize,
}

#[derive(Clone)]
enum Form {
    Csr(Csr),
    Sliced(Arc<Sorted<f64>>),
    Stencil(Arc<Stencil>),
}

impl Packed {
    /// Packs a grid's 5- or 7-point matrix as a stencil, and any other as slices of rows.
    ///
    /// # Panics
    /// If the matrix is not square.
    pub fn new(matrix: &Csr) -> Self {
        assert_eq!(matrix.nrows(), matrix.ncols(), "the matrix is not square");
        Stencil::recognise(matrix)
            .filter(|stencil| stencil.lattice().line_len() >= SHORT_LINE)
            .map_or_else(|| Self::sliced(matrix), |stencil| Self::stencil(Arc::new(stencil)))
    }

    pub(crate) fn unpacked(matrix: &Csr) -> Self {
        Self {
            form: Form::Csr(matrix.clone()),
            size: matrix.nrows(),
            cost: 2 * matrix.rows().width(),
        }
    }

    pub(crate) fn sliced(matrix: &Csr) -> Self {
        let rows = matrix.rows();
        let sliced = Sorted::new(
            [rows.len(), rows.width()],
            |row| rows.span(row).len(),
            |row, out| {
                rows.entries(row).for_each(|(at, value)| out.push_if(true, at as u32, value))
            },
        );
        // A few very long rows pad their slices until plain rows are quicker.
        if sliced.stored() > 2 * matrix.nnz() {
            return Self::unpacked(matrix);
        }
        Self { form: Form::Sliced(Arc::new(sliced)), ..Self::unpacked(matrix) }
    }

    pub(crate) fn stencil(stencil: Arc<Stencil>) -> Self {
        Self { size: stencil.slab.len(), form: Form::Stencil(stencil), cost: 2 }
    }

    /// The form's name: `stencil`, `sliced`, or `csr` where packing would not pay.
    pub fn form(&self) -> &'static str {
        match self.form {
            Form::Csr(_) => "csr",
            Form::Sliced(_) => "sliced",
            Form::Stencil(_) => "stencil",
        }
    }

    /// The number of rows.
    pub fn size(&self) -> usize {
        self.size
    }

    /// What a product costs, in steps of a vector loop.
    pub(crate) fn cost(&self) -> usize {
        self.size * self.cost
    }

    /// The bytes of coefficients and indices that a product reads.
    pub fn bytes(&self) -> usize {
        match &self.form {
            Form::Csr(matrix) => 12 * matrix.nnz() + 4 * self.size,
            Form::Sliced(sliced) => 12 * sliced.stored() + 2 * self.size,
            Form::Stencil(stencil) => 8 * stencil.stored(),
        }
    }

    /// `y = A x`. Allocates nothing.
    ///
    /// # Panics
    /// If `x` or `y` has the wrong length.
    pub fn multiply(&self, x: &[f64], y: &mut [f64]) {
        assert_eq!((x.len(), y.len()), (self.size, self.size), "the vectors do not fit the matrix");
        self.fused(x, y, |_, y, product| {
            product(y);
            0.0
        });
    }

    /// Sums `work(rows, output, product)` over tiles, where `product` writes those rows of `A x`.
    pub(crate) fn fused<D: Split>(
        &self,
        x: &[f64],
        output: D,
        work: impl Fn(Range<usize>, D, &dyn Fn(&mut [f64])) -> f64 + Sync,
    ) -> f64 {
        let over_tiles = |product: &(dyn Fn(Range<usize>, &mut [f64]) + Sync)| {
            let tile = |rows: Range<usize>, part| {
                work(rows.clone(), part, &|out| product(rows.clone(), out))
            };
            Blocks::new(self.size, TILE, self.cost).sum(output, tile)
        };
        match &self.form {
            Form::Csr(matrix) => over_tiles(&|rows, out| matrix.multiply_rows(x, rows.start, out)),
            Form::Sliced(sliced) => over_tiles(&|rows, out| sliced.multiply(rows.start, x, out)),
            Form::Stencil(stencil) => {
                let x = stencil.slab.layers(x, 1);
                over_tiles(&|rows, out| stencil.multiply_rows(&x, rows, out))
            }
        }
    }
}
