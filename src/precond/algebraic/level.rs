//! One level, packed for the cycle.
//!
//! Every row is divided by its diagonal entry. All the vectors are then in the solution's units
//! and all the entries near 1, which suits `f32`.

use std::ops::Range;

use super::colouring::Colouring;
use super::galerkin::Transposed;
use super::interpolation::{Entry, WIDTH, column, weight};
use crate::kernel::blocks::Blocks;
use crate::kernel::{Buffer, Real};
use crate::sparse::{Packer, Rows, Sliced, windows};

pub(super) struct Level<T> {
    pub colouring: Colouring,
    /// The entries in the colours before each row's own, and in those after it. The columns of
    /// the latter count from the end of the row's colour.
    pub earlier: Sliced<T>,
    pub later: Sliced<T>,
    pub transfer: Option<Transfer<T>>,
    pub entries: usize,
    /// Whether the level above runs the cycle from here down a second time.
    pub is_repeated: bool,
}

/// To and from the next level, whose vectors are in their own order.
pub(super) struct Transfer<T> {
    pub restriction: Sliced<T>,
    pub interpolation: Sliced<T>,
}

/// The rows of the restriction that are sorted and multiplied together.
pub(super) const COARSE_WINDOW: usize = 512;

impl<T: Real> Level<T> {
    pub fn new(
        matrix: Rows,
        diagonal: &[f64],
        mut colouring: Colouring,
        transfer: Option<Transfer<T>>,
    ) -> Self {
        let len = colouring.block_len;
        let pack = |blocks: Range<usize>, ()| {
            let rows =
                |blocks: Range<usize>| blocks.start * len..matrix.len().min(blocks.end * len);
            let mut packers =
                [(); 2].map(|()| Packer::new(rows(blocks.clone()).len() * matrix.width() / 2));
            let mut halves =
                [(); 2].map(|()| Half { offsets: vec![0; len + 1], entries: Vec::new() });
            for block in blocks {
                split_rows(matrix, diagonal, &colouring, rows(block..block + 1), &mut halves);
                for colour in 0..colouring.colours {
                    let starts = &colouring.starts_of(colour)[block..];
                    let window = &colouring.rows[starts[0] as usize..starts[1] as usize];
                    for (packer, half) in packers.iter_mut().zip(&halves) {
                        let entries = |row: usize| half.row(window[row] as usize - block * len);
                        packer.push((0..window.len()).map(|row| entries(row).len()), |row| {
                            entries(row).iter().copied()
                        });
                    }
                }
            }
            packers.into()
        };
        let packers =
            Blocks::per_thread(colouring.blocks, 8 * len.min(matrix.len()) * matrix.width())
                .map((), pack);
        colouring.colour_of = Buffer::default();
        let (earlier, later): (Vec<_>, Vec<_>) = packers.into_iter().unzip();
        Self {
            colouring,
            earlier: earlier.into_iter().collect(),
            later: later.into_iter().collect(),
            transfer,
            entries: matrix.nnz,
            is_repeated: false,
        }
    }
}

/// One block's entries on one side of their rows' colours.
struct Half<T> {
    offsets: Vec<u32>,
    entries: Vec<(u32, T)>,
}

impl<T> Half<T> {
    #[inline(always)]
    fn row(&self, row: usize) -> &[(u32, T)] {
        &self.entries[self.offsets[row] as usize..self.offsets[row + 1] as usize]
    }
}

fn split_rows<T: Real>(
    matrix: Rows,
    diagonal: &[f64],
    colouring: &Colouring,
    rows: Range<usize>,
    [earlier, later]: &mut [Half<T>; 2],
) {
    let room = 1 + rows.clone().map(|row| matrix.span(row).len()).sum::<usize>();
    let [to_earlier, to_later] = [&mut earlier.entries, &mut later.entries].map(|entries| {
        entries.resize(entries.len().max(room), (0, T::ZERO));
        &mut entries[..]
    });
    let (positions, mut ends) = (&*colouring.positions, [0; 2]);
    for (at, (row, &colour)) in rows.clone().zip(&colouring.colour_of[rows]).enumerate() {
        let (own, scale) = (colouring.positions_of(colour as usize), 1.0 / diagonal[row]);
        // Each entry is written to both sides and kept on one, which costs less than a branch.
        for (column, value) in matrix.stream(row) {
            let (position, scaled) = (positions[column], T::narrow(scale * value));
            to_earlier[ends[0]] = (position, scaled);
            to_later[ends[1]] = (position.wrapping_sub(own.end as u32), scaled);
            ends[0] += usize::from((position < own.start as u32) & (value != 0.0));
            ends[1] += usize::from((position >= own.end as u32) & (value != 0.0));
        }
        (earlier.offsets[at + 1], later.offsets[at + 1]) = (ends[0] as u32, ends[1] as u32);
    }
}

impl<T: Real> Transfer<T> {
    pub fn new(
        colouring: &Colouring,
        weights: &[[Entry; WIDTH]],
        transposed: &Transposed,
        [fine, coarse]: [&[f64]; 2],
    ) -> Self {
        let (rows, positions, sources) =
            (&*colouring.rows, &*colouring.positions, transposed.rows());
        // A forward sweep leaves the last colour no residual, and a backward one overwrites it.
        let last = colouring.positions_of(colouring.colours - 1).start;
        let kept = |row| {
            sources(row).iter().filter(move |&&entry| (positions[column(entry)] as usize) < last)
        };
        let restriction = Sliced::new(
            &windows(coarse.len(), COARSE_WINDOW),
            transposed.nnz(),
            |row| kept(row).count(),
            |row| {
                let scale = 1.0 / coarse[row];
                let scaled = move |entry: Entry| {
                    T::narrow(scale * f64::from(weight(entry)) * fine[column(entry)])
                };
                kept(row).map(move |&entry| (positions[column(entry)], scaled(entry)))
            },
        );
        let length = |position: usize| {
            let row = if position < last { &weights[rows[position] as usize][..] } else { &[] };
            row.iter().filter(|&&entry| column(entry) < coarse.len()).count()
        };
        let interpolation =
            Sliced::new(&colouring.windows(), transposed.nnz(), length, |position| {
                let entries = &weights[rows[position] as usize][..length(position)];
                entries.iter().map(|&entry| (column(entry) as u32, T::narrow(weight(entry).into())))
            });
        Self { restriction, interpolation }
    }
}

/// `gain` over each diagonal entry that is positive, in order of colour.
pub(super) fn inverse_diagonal<T: Real>(
    diagonal: &[f64],
    colouring: &Colouring,
    gain: f64,
) -> Buffer<T> {
    let rows = &*colouring.rows;
    Buffer::from_fn(rows.len(), |position| {
        let entry = diagonal[rows[position] as usize];
        T::narrow(if entry > 0.0 { (gain / entry).min(T::LARGE) } else { 0.0 })
    })
}
