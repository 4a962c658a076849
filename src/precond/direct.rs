//! A sparse Cholesky factor, by `faer`, in the approximate minimum degree order.
//!
//! It runs on one thread, since `faer` does not promise the same bits on several.

use std::sync::Arc;

use faer::dyn_stack::{MemBuffer, MemStack};
use faer::perm::PermRef;
use faer::sparse::linalg::cholesky::simplicial::SimplicialLltRef;
use faer::sparse::linalg::cholesky::{
    CholeskySymbolicParams, SymbolicCholesky, SymbolicCholeskyRaw, SymmetricOrdering,
    factorize_symbolic_cholesky,
};
use faer::sparse::linalg::{SupernodalThreshold, amd};
use faer::sparse::{SparseColMatRef, SymbolicSparseColMatRef};
use faer::{Conj, MatMut, Par, Side};

use super::{LevelSize, Prepared};
use crate::kernel::blocks::{self, Ragged, WORTH_SHARING, join};
use crate::kernel::simd::{lanes, vectorised};
use crate::kernel::vector::update_tile;
use crate::kernel::{Buffer, ensure_room};
use crate::krylov::Preconditioner;
use crate::sparse::{Csr, accumulate};
use crate::{Error, Result};

/// What is added to the unit diagonal, in turn, until the factor exists. A singular matrix needs
/// the first; CG then makes up for it. The last is for an indefinite one, which CG will expose.
const SHIFTS: [f64; 4] = [1e-10, 1e-5, 1.0, 1e10];

/// Supernodes pay from a quarter of the density at which `faer` would take them, as they make the
/// solves quicker too.
const SUPERNODAL: f64 = 0.25;

/// An order of elimination, and what the factor would cost in it.
pub(crate) struct Ordering {
    /// The entries up to the diagonal, which is last in each row. Stored zeros stay, since they
    /// usually complete a node's block, and the order is then better.
    triangle: Csr,
    forward: Vec<u32>,
    inverse: Vec<u32>,
    /// The entries of the factor, and the multiplications that make it.
    pub entries: f64,
    pub multiplications: f64,
}

/// The rows of a lower triangle are the columns of an upper one.
fn pattern(matrix: &Csr) -> SymbolicSparseColMatRef<'_, u32> {
    SymbolicSparseColMatRef::new_checked(
        matrix.nrows(),
        matrix.nrows(),
        matrix.offsets(),
        None,
        matrix.columns(),
    )
}

fn too_large(cause: impl std::fmt::Debug) -> Error {
    Error::TooLarge(format!(
        "the sparse factor is past the memory or the 32-bit indices at hand ({cause:?})"
    ))
}

fn lower_triangle(matrix: &Csr) -> Csr {
    let rows = matrix.rows();
    let below = |row: usize| rows.entries(row).take_while(move |entry| entry.0 < row);
    let mut offsets = Buffer::<u32>::zeros(rows.len() + 1);
    rows.blocks().each(&mut offsets[1..], |own, counts| {
        own.zip(counts).for_each(|(row, count)| *count = 1 + below(row).count() as u32)
    });
    accumulate(&mut offsets);
    let (mut columns, mut values) =
        (Buffer::zeros(offsets[rows.len()] as usize), Buffer::zeros(offsets[rows.len()] as usize));
    rows.blocks().each(
        (Ragged(&mut columns, &offsets), Ragged(&mut values, &offsets)),
        |own, (columns, values)| {
            let mut places = columns.0.iter_mut().zip(values.0);
            for row in own {
                for (entry, (column, value)) in
                    below(row).chain([(row, matrix.get(row, row))]).zip(&mut places)
                {
                    (*column, *value) = (entry.0 as u32, entry.1);
                }
            }
        },
    );
    Csr::assembled(rows.len(), offsets, columns, values)
}

impl Ordering {
    pub fn new(matrix: &Csr) -> Result<Self> {
        let (triangle, mut forward, mut inverse) =
            (lower_triangle(matrix), vec![0; matrix.nrows()], vec![0; matrix.nrows()]);
        let mut scratch = MemBuffer::try_new(amd::order_scratch::<u32>(
            matrix.nrows(),
            triangle.nnz() + matrix.nrows(),
        ))
        .map_err(too_large)?;
        let stack = MemStack::new(&mut scratch);
        let counts =
            amd::order(&mut forward, &mut inverse, pattern(&triangle), Default::default(), stack)
                .map_err(too_large)?;
        Ok(Self {
            triangle,
            forward,
            inverse,
            entries: counts.n_div,
            multiplications: counts.n_mult_subs_ldl,
        })
    }
}

/// `S A S + shift I = L L'`, where `S` makes the diagonal 1.
pub(super) struct Factor {
    symbolic: SymbolicCholesky<u32>,
    values: Buffer<f64>,
    scales: Buffer<f64>,
    is_exact: bool,
    entries: usize,
}

impl Factor {
    /// The diagonal entry of each `grounded` row is doubled. That makes a floating component
    /// definite, and changes its solutions only by a constant.
    pub fn new(ordering: &Ordering, grounded: &[usize], least_shift: f64) -> Result<Self> {
        let (triangle, len) = (&ordering.triangle, ordering.forward.len());
        ensure_room(12.0 * ordering.entries + 40.0 * triangle.nnz() as f64, "the sparse factor")?;
        let (pattern, rows) = (pattern(triangle), triangle.rows());
        let diagonal = |row: usize| triangle.offsets()[row + 1] as usize - 1;
        let analyse = || {
            let order = SymmetricOrdering::Custom(PermRef::new_checked(
                &ordering.forward,
                &ordering.inverse,
                len,
            ));
            let params = CholeskySymbolicParams {
                supernodal_flop_ratio_threshold: SupernodalThreshold(SUPERNODAL),
                ..Default::default()
            };
            factorize_symbolic_cholesky(pattern, Side::Upper, order, params)
        };
        let scale = || {
            let of_entry = |entry: f64| if entry > 0.0 { 1.0 / entry.sqrt() } else { 0.0 };
            let scales = Buffer::from_fn(len, |row| of_entry(triangle.values()[diagonal(row)]));
            let mut scaled = Buffer::from(triangle.values());
            for row in 0..len {
                let entries = scaled[rows.span(row)].iter_mut().zip(&rows.columns[rows.span(row)]);
                entries.for_each(|(value, &column)| {
                    *value = scales[row] * *value * scales[column as usize]
                });
            }
            (scales, scaled)
        };
        let (symbolic, (scales, mut scaled)) = join(triangle.nnz() > WORTH_SHARING, analyse, scale);
        let symbolic = symbolic.map_err(too_large)?;
        let mut values = Buffer::zeros(symbolic.len_val());
        let mut scratch = MemBuffer::try_new(
            symbolic.factorize_numeric_llt_scratch::<f64>(Par::Seq, Default::default()),
        )
        .map_err(too_large)?;
        for shift in
            [least_shift].into_iter().chain(SHIFTS.into_iter().filter(|&shift| shift > least_shift))
        {
            (0..len).for_each(|row| scaled[diagonal(row)] = 1.0 + shift);
            grounded.iter().for_each(|&row| scaled[diagonal(row)] += 1.0);
            let (unit, stack) =
                (SparseColMatRef::new(pattern, &scaled), MemStack::new(&mut scratch));
            if symbolic
                .factorize_numeric_llt(
                    &mut values,
                    unit,
                    Side::Upper,
                    Default::default(),
                    Par::Seq,
                    stack,
                    Default::default(),
                )
                .is_ok()
            {
                return Ok(Self {
                    symbolic,
                    values,
                    scales,
                    is_exact: shift == 0.0,
                    entries: 2 * triangle.nnz() - len,
                });
            }
        }
        Err(Error::Invalid("the matrix is too far from positive definite to be factored".into()))
    }

    /// `x = (L L')^-1 x`, in the order of elimination.
    fn solve(&self, x: &mut [f64], scratch: &mut [f64]) {
        let symbolic = match self.symbolic.raw() {
            SymbolicCholeskyRaw::Supernodal(symbolic) => symbolic,
            SymbolicCholeskyRaw::Simplicial(symbolic) => {
                let (len, stack) = (x.len(), MemStack::new(&mut []));
                let x = MatMut::from_column_major_slice_mut(x, len, 1);
                return SimplicialLltRef::new(symbolic, &self.values).solve_in_place_with_conj(
                    Conj::No,
                    x,
                    Par::Seq,
                    stack,
                );
            }
        };
        // Most supernodes are tiny, and `faer`'s own solve spends as long on its calls as on them.
        let supernode = |at: usize| {
            let (own, below) = (
                symbolic.supernode_begin()[at] as usize..symbolic.supernode_end()[at] as usize,
                symbolic.supernode(at).pattern(),
            );
            let (start, height) =
                (symbolic.col_ptr_for_val()[at] as usize, own.len() + below.len());
            (
                self.values[start..][..height * own.len()].chunks_exact(height).enumerate(),
                own,
                below,
                height,
            )
        };
        vectorised(
            #[inline(always)]
            || {
                for (columns, own, below, height) in (0..symbolic.n_supernodes()).map(supernode) {
                    let part = &mut scratch[..height];
                    part[..own.len()].copy_from_slice(&x[own.clone()]);
                    part[own.len()..].fill(0.0);
                    for (at, column) in columns {
                        let known = part[at] / column[at];
                        x[own.start + at] = known;
                        part[at + 1..]
                            .iter_mut()
                            .zip(&column[at + 1..])
                            .for_each(|(sum, entry)| *sum -= known * entry);
                    }
                    below
                        .iter()
                        .zip(&part[own.len()..])
                        .for_each(|(&row, sum)| x[row as usize] += sum);
                }
                for (columns, own, below, height) in
                    (0..symbolic.n_supernodes()).rev().map(supernode)
                {
                    let part = &mut scratch[..height];
                    part[own.len()..]
                        .iter_mut()
                        .zip(below)
                        .for_each(|(value, &row)| *value = x[row as usize]);
                    for (at, column) in columns.rev() {
                        part[at] = (x[own.start + at]
                            - short_dot(&column[at + 1..], &part[at + 1..]))
                            / column[at];
                        x[own.start + at] = part[at];
                    }
                }
            },
        );
    }
}

#[inline(always)]
fn short_dot(a: &[f64], b: &[f64]) -> f64 {
    let ((a, a_rest), (b, b_rest), mut sums) = (a.as_chunks::<8>(), b.as_chunks::<8>(), [0.0; 8]);
    for (a, b) in a.iter().zip(b) {
        sums = lanes(|lane| sums[lane] + a[lane] * b[lane]);
    }
    // Seeing the additions below, the compiler would narrow the loop above to their width.
    let sums = std::hint::black_box(sums);
    let halves: [f64; 4] = lanes(|lane| sums[lane] + sums[lane + 4]);
    (halves[0] + halves[2])
        + (halves[1] + halves[3])
        + a_rest.iter().zip(b_rest).map(|(a, b)| a * b).sum::<f64>()
}

impl Prepared for Factor {
    fn instance(self: Arc<Self>) -> Box<dyn Preconditioner> {
        let [mut x, mut scratch] = [self.scales.len(); 2].map(Buffer::zeros);
        Box::new(move |r: &[f64], z: &mut [f64]| {
            let (forward, inverse) = self.symbolic.perm().expect("it was given an order").arrays();
            let scales = &*self.scales;
            blocks::each(x.len(), &mut *x, |own, x| {
                update_tile(x, &forward[own], |_, row| scales[row as usize] * r[row as usize])
            });
            self.solve(&mut x, &mut scratch);
            blocks::each(z.len(), z, |own, z| {
                update_tile(z, &inverse[own.clone()], |_, at| x[at as usize]);
                update_tile(z, &scales[own], |z, scale| scale * z);
            });
        })
    }

    fn levels(&self) -> Vec<LevelSize> {
        vec![LevelSize { unknowns: self.scales.len(), entries: self.entries, grid: None }]
    }

    fn is_exact(&self) -> bool {
        self.is_exact
    }
}
