//! Facts about all the rows together.

use crate::grid::Team;
use crate::kernel::blocks::Blocks;
use crate::kernel::vector::{Extremes, update_tile};
use crate::sparse::Stencil;

/// A row whose diagonal outweighs the rest by this much holds its unknown at a value.
pub(super) const PENALTY: f64 = 1e14;

const JUMP: f64 = 100.0;
const STIFF: f64 = 100.0;

/// Rows with nothing off the diagonal are *lone*; they count in no other figure.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Survey {
    pub lone_rows: usize,
    pub diagonal: Extremes,
    /// The sizes of a row's other entries over that of its diagonal one.
    pub coupling: Extremes,
    /// The greatest diagonal entry that does not far outweigh the rest of its row.
    pub usual_diagonal: f64,
    /// The sum of the row sums, and their norm.
    pub leak: f64,
    pub leak_norm: f64,
    /// The number of rows that add up to zero.
    pub sealed_rows: usize,
    /// The faces inside a stencil's box where an open one is next to a closed one along x, or
    /// the reverse. It measures the surface of solids and fixed regions.
    pub edges: usize,
    /// The coupled rows whose diagonal entry is [`JUMP`] times that of the row before, or the
    /// reverse.
    pub jumps: usize,
    /// Whether it is a stencil with every face inside its box open, and so is in one piece.
    pub is_open_box: bool,
}

impl Survey {
    pub(super) const EMPTY: Self = Self {
        lone_rows: 0,
        diagonal: Extremes::NONE,
        coupling: Extremes::NONE,
        usual_diagonal: 0.0,
        leak: 0.0,
        leak_norm: 0.0,
        sealed_rows: 0,
        edges: 0,
        jumps: 0,
        is_open_box: true,
    };

    /// Surveys some rows, from their diagonal entries, the sizes of their others, and their sums.
    pub(super) fn of_rows(diagonal: &[f64], coupling: &[f64], leak: &[f64]) -> Self {
        let mut survey = Self { is_open_box: false, ..Self::EMPTY };
        let (mut largest_leak, mut before) = (0.0_f64, f64::NAN);
        for ((&diagonal, &coupling), &leak) in diagonal.iter().zip(coupling).zip(leak) {
            if coupling == 0.0 {
                survey.lone_rows += 1;
                continue;
            }
            survey.jumps += usize::from((diagonal > JUMP * before) | (before > JUMP * diagonal));
            before = diagonal;
            survey.diagonal = survey.diagonal.with(diagonal);
            survey.coupling = survey.coupling.with(coupling / diagonal.abs());
            if diagonal > survey.usual_diagonal && diagonal < STIFF * coupling {
                survey.usual_diagonal = diagonal;
            }
            if leak == 0.0 {
                survey.sealed_rows += 1;
            } else {
                survey.leak += leak;
                largest_leak = largest_leak.max(leak.abs());
            }
        }
        if largest_leak > 0.0 {
            let coupled = leak.iter().zip(coupling).filter(|(_, coupling)| **coupling != 0.0);
            survey.leak_norm = largest_leak
                * coupled.map(|(leak, _)| (leak / largest_leak).powi(2)).sum::<f64>().sqrt();
        }
        survey
    }

    pub fn of_stencil(stencil: &Stencil) -> Self {
        let [nx, ny, nz] = stencil.lattice().size;
        let own = Blocks::new(stencil.slab.lines(), 128, 4 * nx).reduce(
            (),
            |lines, ()| {
                let (mut diagonal, mut coupling) = (vec![0.0; nx], vec![0.0; nx]);
                let (mut all, mut last) = (Self::EMPTY, Self::EMPTY);
                for number in lines.clone() {
                    if number == lines.start || !stencil.are_twins(number - 1, number) {
                        let place = stencil.slab.place(number);
                        let line = stencil.line(place);
                        line.coupling(0, &mut coupling);
                        diagonal.copy_from_slice(&coupling);
                        update_tile(&mut diagonal, line.leak, |coupling, leak| coupling + leak);
                        let [east, north, up] = line.upper;
                        let inner = [
                            &east[..nx - 1],
                            if place.y + 1 < ny { north } else { &[] },
                            if place.z + 1 < nz { up } else { &[] },
                        ];
                        let is_open_box = inner.iter().all(|faces| !faces.contains(&0.0));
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
                            ..Self::of_rows(&diagonal, &coupling, line.leak)
                        };
                    }
                    all = all.merge(last);
                }
                all
            },
            Self::merge,
        );
        own.over(&stencil.slab.team)
    }

    pub(super) fn merge(self, other: Self) -> Self {
        Self {
            lone_rows: self.lone_rows + other.lone_rows,
            diagonal: self.diagonal.merge(other.diagonal),
            coupling: self.coupling.merge(other.coupling),
            usual_diagonal: self.usual_diagonal.max(other.usual_diagonal),
            leak: self.leak + other.leak,
            leak_norm: self.leak_norm.hypot(other.leak_norm),
            sealed_rows: self.sealed_rows + other.sealed_rows,
            edges: self.edges + other.edges,
            jumps: self.jumps + other.jumps,
            is_open_box: self.is_open_box && other.is_open_box,
        }
    }

    fn over(self, team: &Team) -> Self {
        let [lone_rows, sealed_rows, edges, jumps] = team
            .sums(
                [self.lone_rows, self.sealed_rows, self.edges, self.jumps]
                    .map(|count| count as f64),
            )
            .map(|count| count as usize);
        Self {
            lone_rows,
            diagonal: team.extremes(self.diagonal),
            coupling: team.extremes(self.coupling),
            usual_diagonal: team.extremes(Extremes::NONE.with(self.usual_diagonal)).max,
            leak: team.sum(self.leak),
            leak_norm: team.norm(self.leak_norm),
            sealed_rows,
            edges,
            jumps,
            is_open_box: !team.any(!self.is_open_box),
        }
    }

    /// The greatest diagonal entry over the least.
    pub fn contrast(&self) -> f64 {
        (self.diagonal.max / self.diagonal.min).max(1.0)
    }

    /// Whether every row is diagonally dominant, as in diffusion and networks.
    pub fn is_diffusive(&self) -> bool {
        self.coupling.max <= 1.0 + 1e-6
    }

    /// Whether some rows far outweigh both their own couplings and all the other rows.
    pub fn has_stiff_rows(&self) -> bool {
        self.diagonal.max > STIFF * self.usual_diagonal
    }

    pub fn has_penalty_rows(&self) -> bool {
        self.coupling.min * PENALTY <= 1.0
    }
}
