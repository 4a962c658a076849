//! Writes a stencil's rows as CSR, in parallel and straight into their places.

use std::ops::Range;

use super::Stencil;
use crate::Result;
use crate::grid::Place;
use crate::kernel::Buffer;
use crate::kernel::blocks::{Blocks, Ragged, Wide};
use crate::kernel::vector::update_tile;
use crate::sparse::{Csr, accumulate, sort_row};

impl Stencil {
    /// The entries of each line: every diagonal one, and the others that are not zero.
    pub fn entries_by_line(&self) -> Vec<usize> {
        let mut counts = vec![0; self.slab.lines()];
        self.shares().each(&mut counts[..], |lines, counts| {
            let open = |faces: &[f64]| faces.iter().filter(|&&face| face != 0.0).count();
            for (at, number) in lines.enumerate() {
                counts[at] = if at > 0 && self.are_duplicates(number - 1, number) {
                    counts[at - 1]
                } else {
                    let line = self.line(self.slab.place(number));
                    let across = [line.south, line.upper[1], line.down, line.upper[2]].map(open);
                    line.row_sum.len() + 2 * open(line.upper[0]) + across.iter().sum::<usize>()
                };
            }
        });
        counts
    }

    /// The matrix of a stencil that one process owns whole.
    pub fn to_csr(&self) -> Result<Csr> {
        let (size, nx) = (self.slab.len(), self.lattice().line_len());
        let counts = self.entries_by_line();
        let entries = counts.iter().sum();
        Csr::check_size(size, size, entries)?;
        let mut starts: Vec<u32> = [0].iter().chain(&counts).map(|&count| count as u32).collect();
        accumulate(&mut starts);

        let (mut offsets, mut columns, mut values) =
            (Buffer::zeros(size + 1), Buffer::zeros(entries), Buffer::zeros(entries));
        let output = (
            Wide(&mut offsets[1..], nx),
            (Ragged(&mut columns, &starts), Ragged(&mut values, &starts)),
        );
        self.shares().each(
            output,
            |lines, (Wide(ends, _), (Ragged(columns, starts), Ragged(values, _)))| {
                let span = |at: usize| {
                    (starts[at] - starts[0]) as usize..(starts[at + 1] - starts[0]) as usize
                };
                let mut diagonal = vec![0.0; nx];
                for (at, number) in lines.enumerate() {
                    if at > 0 && self.is_shifted_copy(number) {
                        let entries = span(at).len() as u32;
                        repeat_shifted(ends, (at - 1) * nx..at * nx, entries);
                        repeat_shifted(columns, span(at - 1), nx as u32);
                        values.copy_within(span(at - 1), span(at).start);
                    } else {
                        let ends = &mut ends[at * nx..][..nx];
                        self.write_line(
                            number,
                            &mut diagonal,
                            ends,
                            &mut columns[span(at)],
                            &mut values[span(at)],
                        );
                        ends.iter_mut().for_each(|end| *end += starts[at]);
                    }
                }
            },
        );
        Ok(Csr::assembled(size, offsets, columns, values))
    }

    fn shares(&self) -> Blocks {
        Blocks::per_thread(self.slab.lines(), 4 * self.lattice().line_len())
    }

    /// Whether a line's rows are the previous line's, moved along by one line.
    fn is_shifted_copy(&self, number: usize) -> bool {
        let ([_, ny, nz], Place { y, z }) = (self.lattice().size, self.slab.place(number));
        let neither_wraps =
            if ny > 1 { (2..ny - 1).contains(&y) } else { (2..nz - 1).contains(&z) };
        neither_wraps && self.are_duplicates(number - 1, number)
    }

    fn write_line(
        &self,
        number: usize,
        diagonal: &mut [f64],
        ends: &mut [u32],
        columns: &mut [u32],
        values: &mut [f64],
    ) {
        let (lattice, place) = (self.lattice(), self.slab.place(number));
        let (line, strides) = (self.line(place), lattice.strides());
        let wraps = lattice.periodic.contains(&true);
        line.diagonal(0, diagonal);
        let mut next = 0;
        for (x, end) in ends.iter_mut().enumerate() {
            let (row, position, start) = (number * strides[1] + x, [x, place.y, place.z], next);
            let mut push = |column: usize, value| {
                (columns[next], values[next]) = (column as u32, value);
                next += 1;
            };
            let round = |axis: usize| (lattice.size[axis] - 1) * strides[axis];
            for (axis, conductance) in line.lower(x).into_iter().enumerate().rev() {
                if conductance != 0.0 {
                    push(
                        if position[axis] == 0 { row + round(axis) } else { row - strides[axis] },
                        -conductance,
                    );
                }
            }
            push(row, diagonal[x]);
            for (axis, conductance) in line.upper.map(|faces| faces[x]).into_iter().enumerate() {
                if conductance != 0.0 {
                    let is_last = position[axis] + 1 == lattice.size[axis];
                    push(
                        if is_last { row - round(axis) } else { row + strides[axis] },
                        -conductance,
                    );
                }
            }
            if wraps {
                sort_row(&mut columns[start..next], &mut values[start..next]);
            }
            *end = next as u32;
        }
    }
}

/// Copies `source` to just after itself, adding `shift`.
fn repeat_shifted(values: &mut [u32], source: Range<usize>, shift: u32) {
    let (before, after) = values.split_at_mut(source.end);
    update_tile(after, &before[source.start..], move |_, value| value + shift);
}
