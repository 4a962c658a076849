//! The left-looking supernodal factorisation (Ng and Peyton, SIAM J. Sci. Comput. 14, 1993).

use std::ops::Range;
use std::sync::Mutex;

use faer::dyn_stack::{MemBuffer, MemStack};
use faer::linalg::cholesky::llt::factor::{cholesky_in_place, cholesky_in_place_scratch};
use faer::linalg::matmul::matmul;
use faer::linalg::triangular_solve::solve_lower_triangular_in_place;
use faer::reborrow::{Reborrow, ReborrowMut};
use faer::{Accum, MatMut, MatRef, Par};

use super::panels::{Panel, Panels};
use super::tasks::{Part, Tasks};
use crate::kernel::blocks::{Blocks, Split, Wide};
use crate::kernel::prefetch;
use crate::kernel::simd::vectorised;
use crate::sparse::Rows;

/// The multiplications that take as long as a call of a dense kernel, and as waking a thread.
const CALL: usize = 4000;
const WORTH_A_THREAD: usize = 500_000;
/// The most rows that threads take of a panel at a time.
const TALLEST: usize = 192;
/// Up to this width, plain loops factor a panel sooner than the dense kernels.
const NARROW: usize = 16;
/// How many rows ahead to ask for the matrix, whose rows come in a scattered order.
const AHEAD: usize = 8;

impl Split for MatMut<'_, f64> {
    fn split(self, at: usize) -> (Self, Self) {
        self.split_at_row_mut(at)
    }
}

/// A matrix, the scale of each row and column, and the diagonal that it then has.
type Scaled<'a> = (Rows<'a>, &'a [f64], &'a [f64]);

#[derive(Default)]
struct Scratch {
    /// Where each row stands in the present panel. It is 0 for the others.
    places: Vec<u32>,
    /// An update's product, and where each of its rows goes.
    products: Vec<f64>,
    targets: Vec<u32>,
}

/// Some rows of a panel, and of the scratch for its updates.
type Block<'a> = (MatMut<'a, f64>, (Wide<'a, f64>, &'a mut [u32]));

/// Writes the factor to `values`. Returns `false` if a pivot is not positive.
pub(super) fn factor(panels: &Panels, matrix: Scaled, values: &mut [f64]) -> bool {
    let (tasks, spare) =
        (Tasks::new(panels, |at| work(panels, at), WORTH_A_THREAD), Mutex::new(Vec::new()));
    let lock = || spare.lock().expect("nothing panics under the lock");
    let in_turn = |mut range: Range<usize>, Part { values, start }: Part| {
        let fresh = || Scratch { places: vec![0; matrix.0.len()], ..Scratch::default() };
        let mut scratch = lock().pop().unwrap_or_else(fresh);
        let is_positive = range.all(|at| {
            let panel = &panels.all[at];
            let (earlier, own) = values.split_at_mut(panel.values - start);
            let own = &mut own[..panel.width * panel.height];
            load(panels, panel, matrix, &mut scratch.places, own);
            update(panels, at, (earlier, start), &mut scratch, own);
            panels.rows(panel).iter().for_each(|&row| scratch.places[row as usize] = 0);
            if panel.width <= NARROW { factor_narrow(panel, own) } else { factor_wide(panel, own) }
        });
        lock().push(scratch);
        is_positive
    };
    tasks.run(Part { values, start: 0 }, (&|at| panels.all[at].values, false), &in_turn)
}

/// About the time of the panel `at`, in multiplications.
fn work(panels: &Panels, at: usize) -> usize {
    let of_update = |(source, rows): (&Panel, Range<usize>)| {
        CALL + (source.height - rows.start) * rows.len() * (source.width + 8)
    };
    let Panel { width, height, .. } = panels.all[at];
    CALL + height * width * (width + 8) + panels.updates(at).map(of_update).sum::<usize>()
}

/// Blocks of `rows` for that much `work`. They depend on the problem alone.
fn row_blocks(rows: usize, work: usize) -> Blocks {
    let count = if work > 2 * WORTH_A_THREAD { 2 * rows.div_ceil(2 * TALLEST) } else { 1 };
    Blocks::new(rows, rows.div_ceil(count.max(1)).next_multiple_of(8), work / rows.max(1))
}

/// Writes the panel's columns of the matrix, which are its rows, and the `places` of its rows.
fn load(panels: &Panels, panel: &Panel, matrix: Scaled, places: &mut [u32], out: &mut [f64]) {
    let ((matrix, scales, diagonal), rows) = (matrix, panels.rows(panel));
    rows.iter().zip(0..).for_each(|(&row, place)| places[row as usize] = place);
    out.fill(0.0);
    let sources = panels.forward[panel.columns()].iter().map(|&source| source as usize);
    for (at, (source, out)) in sources.zip(out.chunks_exact_mut(panel.height)).enumerate() {
        if let Some(&later) = panels.forward.get(panel.first + at + AHEAD) {
            prefetch::start_of(&matrix.columns[matrix.span(later as usize)]);
            prefetch::start_of(&matrix.values[matrix.span(later as usize)]);
        }
        for (other, value) in matrix.entries(source) {
            // A row that the panel lacks goes to its first place, which is not below the diagonal.
            let place = places[panels.inverse[other] as usize];
            out[place as usize] = scales[source] * value * scales[other];
        }
        out[at] = diagonal[source];
    }
}

/// Subtracts the products of the `earlier` panels' rows with their rows in this one's columns.
fn update(
    panels: &Panels,
    at: usize,
    (earlier, start): (&[f64], usize),
    Scratch { places, products, targets }: &mut Scratch,
    own: &mut [f64],
) {
    let (panel, places) = (&panels.all[at], &places[..]);
    let place = |row: u32| places[row as usize] as usize;
    products.resize(products.len().max(own.len()), 0.0);
    targets.resize(targets.len().max(panel.height), 0);
    let own = MatMut::from_column_major_slice_mut(own, panel.height, panel.width);
    let of_block = |block: Range<usize>, (mut own, (Wide(products, _), targets)): Block| {
        for (source, inside) in panels.updates(at) {
            let (all, values) = (panels.rows(source), &earlier[source.values - start..]);
            let reach = |end: usize| {
                inside.start + all[inside.start..].partition_point(|&row| place(row) < end)
            };
            let below = match block.len() == panel.height {
                true => inside.start..all.len(),
                false => reach(block.start)..reach(block.end),
            };
            let (rows, columns) = (&all[below.clone()], &all[inside.clone()]);
            let Some(&first) = rows.first() else { continue };
            let values = &values[..source.height * source.width];
            let values = MatRef::from_column_major_slice(values, source.height, source.width);
            let (left, right) =
                (values.get(below.clone(), ..), values.get(inside.clone(), ..).transpose());
            let is_run = |rows: &[u32]| place(rows[rows.len() - 1]) - place(rows[0]) < rows.len();
            if is_run(rows) && is_run(columns) {
                let (row, column) = (place(first) - block.start, place(columns[0]));
                let out = own.rb_mut().submatrix_mut(row, column, rows.len(), columns.len());
                matmul(out, Accum::Add, left, right, -1.0, Par::Seq);
                continue;
            }
            let product = &mut products[..rows.len() * columns.len()];
            let out = MatMut::from_column_major_slice_mut(product, rows.len(), columns.len());
            matmul(out, Accum::Replace, left, right, 1.0, Par::Seq);
            let targets = &mut targets[..rows.len()];
            for (target, &row) in targets.iter_mut().zip(rows) {
                *target = (place(row) - block.start) as u32;
            }
            for (diagonal, product) in inside.zip(product.chunks_exact(rows.len())) {
                let out = own.rb_mut().col_mut(place(all[diagonal])).try_as_col_major_mut();
                let out = out.expect("a panel is stored by columns").as_slice_mut();
                let above = diagonal.saturating_sub(below.start).min(rows.len());
                for (&target, product) in targets[above..].iter().zip(&product[above..]) {
                    out[target as usize] -= product;
                }
            }
        }
    };
    row_blocks(panel.height, work(panels, at))
        .each((own, (Wide(products, panel.width), &mut targets[..])), of_block);
}

fn factor_narrow(panel: &Panel, values: &mut [f64]) -> bool {
    vectorised(
        #[inline(always)]
        || {
            for at in 0..panel.width {
                let (earlier, own) = values.split_at_mut(at * panel.height);
                let own = &mut own[at..panel.height];
                for column in earlier.chunks_exact(panel.height) {
                    let (factor, column) = (column[at], &column[at..]);
                    own.iter_mut().zip(column).for_each(|(own, entry)| *own -= factor * entry);
                }
                if !(own[0] > 0.0 && own[0].is_finite()) {
                    return false;
                }
                let inverse = 1.0 / own[0].sqrt();
                own.iter_mut().for_each(|entry| *entry *= inverse);
                own[0] = inverse;
            }
            true
        },
    )
}

fn factor_wide(&Panel { width, height, .. }: &Panel, values: &mut [f64]) -> bool {
    let panel = MatMut::from_column_major_slice_mut(values, height, width);
    let (mut top, below) = panel.split_at_row_mut(width);
    let mut scratch =
        MemBuffer::new(cholesky_in_place_scratch::<f64>(width, Par::Seq, Default::default()));
    let (stack, plain) = (MemStack::new(&mut scratch), Default::default());
    if cholesky_in_place(top.rb_mut(), plain, Par::Seq, stack, Default::default()).is_err() {
        return false;
    }
    row_blocks(below.nrows(), 2 * below.nrows() * width * width).each(below, |_, rows| {
        solve_lower_triangular_in_place(top.rb(), rows.transpose_mut(), Par::Seq)
    });
    (0..width).for_each(|at| top[(at, at)] = top[(at, at)].recip());
    true
}
