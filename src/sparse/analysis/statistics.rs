//! Facts about all the rows together.

use super::ROUGHEST_ROW_SUM;
use crate::grid::Communicator;
use crate::kernel::blocks::Blocks;
use crate::kernel::vector::{Extremes, update_tile};
use crate::sparse::Stencil;

/// A row whose diagonal outweighs the rest by this much holds its unknown at a value.
pub(super) const PENALTY: f64 = 1e14;

/// Adjacent rows whose diagonal entries differ by this lie across a jump.
const JUMP: f64 = 100.0;

/// Rows with nothing off the diagonal are *decoupled*; they count in no other figure.
#[derive(Clone, Copy, Debug)]
pub(crate) struct MatrixStatistics {
    pub decoupled_rows: usize,
    pub diagonal: Extremes,
    /// The sizes of a row's other entries over that of its diagonal one.
    pub coupling: Extremes,
    /// A stencil's conductances, where they are not zero.
    pub links: Extremes,
    /// A row's sum over its diagonal entry, where it is not zero.
    pub relative_row_sums: Extremes,
    /// The sums of `coupling` and of `relative_row_sums`.
    pub total_coupling: f64,
    pub total_relative_row_sum: f64,
    /// The rows with a clearly negative sum, though no positive entry off the diagonal.
    pub negative_sum_rows: usize,
    /// The sum of the row sums, their 1-norm and their 2-norm.
    pub row_sum: f64,
    pub row_sum_magnitude: f64,
    pub row_sum_norm: f64,
    /// The number of rows that add up to zero.
    pub zero_sum_rows: usize,
    /// The faces inside a stencil's box where an open one is next to a closed one along x, or
    /// the reverse. It measures the surface of solids and fixed regions.
    pub edges: usize,
    /// The coupled rows whose diagonal entry is [`JUMP`] times that of the row before, or the
    /// reverse.
    pub jumps: usize,
    /// Whether it is a stencil with every face inside its box open, and so is in one piece.
    pub is_open_box: bool,
}

impl MatrixStatistics {
    pub(super) const EMPTY: Self = Self {
        decoupled_rows: 0,
        diagonal: Extremes::NONE,
        coupling: Extremes::NONE,
        links: Extremes::NONE,
        relative_row_sums: Extremes::NONE,
        row_sum_magnitude: 0.0,
        total_coupling: 0.0,
        total_relative_row_sum: 0.0,
        negative_sum_rows: 0,
        row_sum: 0.0,
        row_sum_norm: 0.0,
        zero_sum_rows: 0,
        edges: 0,
        jumps: 0,
        is_open_box: true,
    };

    /// From some rows: their diagonal entries, the sizes of their others, and their sums.
    pub(super) fn of_rows(diagonal: &[f64], coupling: &[f64], row_sum: &[f64]) -> Self {
        let mut statistics = Self { is_open_box: false, ..Self::EMPTY };
        let (mut largest_sum, mut before) = (0.0_f64, f64::NAN);
        for ((&diagonal, &coupling), &row_sum) in diagonal.iter().zip(coupling).zip(row_sum) {
            if coupling == 0.0 {
                statistics.decoupled_rows += 1;
                continue;
            }
            statistics.jumps +=
                usize::from((diagonal > JUMP * before) | (before > JUMP * diagonal));
            before = diagonal;
            statistics.diagonal = statistics.diagonal.with(diagonal);
            statistics.coupling = statistics.coupling.with(coupling / diagonal.abs());
            statistics.total_coupling += coupling / diagonal.abs();
            if row_sum == 0.0 {
                statistics.zero_sum_rows += 1;
            } else {
                statistics.row_sum += row_sum;
                statistics.total_relative_row_sum += row_sum / diagonal;
                let has_positive_entries = coupling > 1.000_001 * (diagonal - row_sum);
                statistics.negative_sum_rows +=
                    usize::from(row_sum < -ROUGHEST_ROW_SUM * diagonal && !has_positive_entries);
                statistics.row_sum_magnitude += row_sum.abs();
                statistics.relative_row_sums =
                    statistics.relative_row_sums.with(row_sum / diagonal);
                largest_sum = largest_sum.max(row_sum.abs());
            }
        }
        if largest_sum > 0.0 {
            let coupled = row_sum.iter().zip(coupling).filter(|(_, coupling)| **coupling != 0.0);
            statistics.row_sum_norm = largest_sum
                * coupled.map(|(row_sum, _)| (row_sum / largest_sum).powi(2)).sum::<f64>().sqrt();
        }
        statistics
    }

    pub fn of_stencil(stencil: &Stencil) -> Self {
        let [nx, ny, nz] = stencil.lattice().size;
        let own = Blocks::new(stencil.slab.lines(), 128, 4 * nx).reduce(
            (),
            |lines, ()| {
                let (mut diagonal, mut coupling) = (vec![0.0; nx], vec![0.0; nx]);
                let (mut all, mut last, mut repeats) = (Self::EMPTY, Self::EMPTY, 0);
                for number in lines.clone() {
                    if number == lines.start || !stencil.are_duplicates(number - 1, number) {
                        all = all.merge(last.times(std::mem::take(&mut repeats)));
                        let place = stencil.slab.place(number);
                        let line = stencil.line(place);
                        line.coupling(0, &mut coupling);
                        diagonal.copy_from_slice(&coupling);
                        update_tile(&mut diagonal, line.row_sum, |coupling, row_sum| {
                            coupling + row_sum
                        });
                        let [east, north, up] = line.upper;
                        let inner = [
                            &east[..nx - 1],
                            if place.y + 1 < ny { north } else { &[] },
                            if place.z + 1 < nz { up } else { &[] },
                        ];
                        let is_open_box = inner.iter().all(|faces| !faces.contains(&0.0));
                        let links = inner
                            .map(Extremes::of_positive)
                            .into_iter()
                            .fold(Extremes::NONE, Extremes::merge);
                        let edges = |faces: &&[f64]| {
                            faces
                                .iter()
                                .zip(faces.iter().skip(1))
                                .filter(|(a, b)| (**a == 0.0) != (**b == 0.0))
                                .count()
                        };
                        let edges = if is_open_box { 0 } else { inner.iter().map(edges).sum() };
                        last = Self {
                            edges,
                            is_open_box,
                            links,
                            ..Self::of_rows(&diagonal, &coupling, line.row_sum)
                        };
                    }
                    repeats += 1;
                }
                all.merge(last.times(repeats))
            },
            Self::merge,
        );
        own.over(&stencil.slab.comm)
    }

    /// Of `count` copies of the same rows.
    fn times(self, count: usize) -> Self {
        let factor = count as f64;
        Self {
            decoupled_rows: count * self.decoupled_rows,
            row_sum_magnitude: factor * self.row_sum_magnitude,
            row_sum: factor * self.row_sum,
            negative_sum_rows: count * self.negative_sum_rows,
            total_coupling: factor * self.total_coupling,
            total_relative_row_sum: factor * self.total_relative_row_sum,
            row_sum_norm: factor.sqrt() * self.row_sum_norm,
            zero_sum_rows: count * self.zero_sum_rows,
            edges: count * self.edges,
            jumps: count * self.jumps,
            ..self
        }
    }

    pub(super) fn merge(self, other: Self) -> Self {
        Self {
            decoupled_rows: self.decoupled_rows + other.decoupled_rows,
            diagonal: self.diagonal.merge(other.diagonal),
            coupling: self.coupling.merge(other.coupling),
            links: self.links.merge(other.links),
            relative_row_sums: self.relative_row_sums.merge(other.relative_row_sums),
            row_sum_magnitude: self.row_sum_magnitude + other.row_sum_magnitude,
            row_sum: self.row_sum + other.row_sum,
            negative_sum_rows: self.negative_sum_rows + other.negative_sum_rows,
            total_coupling: self.total_coupling + other.total_coupling,
            total_relative_row_sum: self.total_relative_row_sum + other.total_relative_row_sum,
            row_sum_norm: self.row_sum_norm.hypot(other.row_sum_norm),
            zero_sum_rows: self.zero_sum_rows + other.zero_sum_rows,
            edges: self.edges + other.edges,
            jumps: self.jumps + other.jumps,
            is_open_box: self.is_open_box && other.is_open_box,
        }
    }

    fn over(self, comm: &Communicator) -> Self {
        let [decoupled_rows, zero_sum_rows, edges, jumps] = comm
            .sums(
                [self.decoupled_rows, self.zero_sum_rows, self.edges, self.jumps]
                    .map(|count| count as f64),
            )
            .map(|count| count as usize);
        Self {
            decoupled_rows,
            diagonal: comm.extremes(self.diagonal),
            coupling: comm.extremes(self.coupling),
            links: comm.extremes(self.links),
            relative_row_sums: comm.extremes(self.relative_row_sums),
            row_sum_magnitude: comm.sum(self.row_sum_magnitude),
            row_sum: comm.sum(self.row_sum),
            negative_sum_rows: comm.sum(self.negative_sum_rows as f64) as usize,
            total_coupling: comm.sum(self.total_coupling),
            total_relative_row_sum: comm.sum(self.total_relative_row_sum),
            row_sum_norm: comm.norm(self.row_sum_norm),
            zero_sum_rows,
            edges,
            jumps,
            is_open_box: !comm.any(!self.is_open_box),
        }
    }

    /// The greatest diagonal entry over the least.
    pub fn contrast(&self) -> f64 {
        (self.diagonal.max / self.diagonal.min).max(1.0)
    }

    /// Whether every row is diagonally dominant, as in diffusion and networks.
    pub fn is_diagonally_dominant(&self) -> bool {
        self.coupling.max <= 1.0 + 1e-6
    }

    pub fn has_penalty_rows(&self) -> bool {
        self.coupling.min * PENALTY <= 1.0
    }
}
