//! Writes a stencil as a sum of Kronecker products, one for each axis.
//!
//! The term of axis `a` is a tridiagonal matrix along `a` times a diagonal one along each other
//! axis. A transformed axis needs the same diagonal, its mass, in both of the other terms. The
//! direct axis, whose tridiagonal systems are solved, may hold anything positive.
//!
//! The factors are read from the three lines through the middle cell, and then checked everywhere.

use super::chain::{Chain, End};
use super::cost;
use super::dense::{Dense, Node};
use super::verify::{Misfit, NOISE, SAME, first_misfit};
use crate::grid::{Lattice, Place};
use crate::kernel::Buffer;
use crate::sparse::Stencil;

/// What a place along an axis gives to each axis's term, and then its row sum. To its own axis's
/// term it gives the link to the next place.
pub(super) type Factor = [f64; 4];
pub(super) const ROW_SUM: usize = 3;

/// The two other axes, in order.
pub(super) fn others(axis: usize) -> [usize; 2] {
    [[1, 2], [0, 2], [0, 1]][axis]
}

/// An axis that can be transformed, in units of the middle cell's mass and link.
#[derive(Clone)]
pub(super) enum Basis {
    Uniform(Chain),
    Graded(Vec<Node>),
}

impl Basis {
    fn node(&self, place: usize) -> Node {
        match self {
            Self::Uniform(chain) => {
                Node { mass: 1.0, link: chain.link(place), row_sum: chain.row_sum(place) }
            }
            Self::Graded(nodes) => nodes[place],
        }
    }
}

pub(super) struct Separation {
    pub direct: usize,
    /// Those of the other two axes.
    pub bases: [Basis; 2],
    pub factors: [Buffer<Factor>; 3],
    /// See [`cost::predict`].
    pub cost: f64,
}

impl Separation {
    /// The quickest of the ways that the stencil separates.
    pub fn find(stencil: &Stencil) -> Result<Self, Misfit> {
        let cross = Cross::read(stencil)?;
        let size = cross.lattice.size;
        let bases = [0, 1, 2].map(|axis| cross.basis(axis));
        let candidate = |direct: usize| {
            let [Some(fast), Some(slow)] = others(direct).map(|axis| bases[axis].clone()) else {
                return None;
            };
            let bases = [fast, slow];
            Some((cost::predict(&cross.lattice, direct, &bases), direct, bases))
        };
        let axes = (0..3).rev().filter(|&axis| size[axis] > 1 || size == [1; 3]);
        let mut candidates: Vec<_> = axes.filter_map(candidate).collect();
        candidates.sort_by(|a, b| a.0.total_cmp(&b.0));
        let cause = "two axes vary that are too long or too steeply graded to transform";
        let mut furthest = None;
        for (cost, direct, bases) in candidates {
            let factors = cross.factors(direct, &bases);
            match first_misfit(stencil, &factors) {
                None => return Ok(Self { direct, bases, factors, cost }),
                misfit => furthest = furthest.max(misfit),
            }
        }
        Err(furthest.unwrap_or(Misfit { cell: cross.cell(0, cross.middle[0]), cause }))
    }
}

/// The faces and row sums of the cells on the three lines through the middle.
struct Cross {
    lattice: Lattice,
    middle: [usize; 3],
    lines: [Buffer<Factor>; 3],
}

impl Cross {
    fn read(stencil: &Stencil) -> Result<Self, Misfit> {
        let lattice = *stencil.lattice();
        let (size, middle) = (lattice.size, lattice.size.map(|size| (size - 1) / 2));
        let lines = [0, 1, 2].map(|axis| {
            Buffer::from_fn(size[axis], |place| {
                let along = |own: usize| if own == axis { place } else { middle[own] };
                let (x, line) = (along(0), stencil.line(Place { y: along(1), z: along(2) }));
                let face = |axis: usize| if size[axis] > 1 { line.upper[axis][x] } else { 0.0 };
                [face(0), face(1), face(2), line.row_sum[x]]
            })
        });
        let cross = Self { lattice, middle, lines };
        for (axis, line) in cross.lines.iter().enumerate() {
            let is_closed = |(place, cell): (usize, &Factor)| {
                let is_wall = place + 1 == size[axis] && !lattice.periodic[axis];
                (0..3).any(|face| cell[face] <= 0.0 && size[face] > 1 && !(is_wall && face == axis))
            };
            if let Some(place) = line.iter().enumerate().position(is_closed) {
                let cause = "k is zero, or a solid or a fixed region begins";
                return Err(Misfit { cell: cross.cell(axis, place), cause });
            }
        }
        Ok(cross)
    }

    /// The number of the cell at `place` on the line along `axis`.
    fn cell(&self, axis: usize, place: usize) -> usize {
        let along = |own: usize| if own == axis { place } else { self.middle[own] };
        (0..3).map(|own| along(own) * self.lattice.strides()[own]).sum()
    }

    fn basis(&self, axis: usize) -> Option<Basis> {
        let (line, len) = (&self.lines[axis][..], self.lattice.size[axis]);
        if len == 1 {
            return Some(Basis::Uniform(Chain { len, ends: Some([End::Sealed; 2]) }));
        }
        let across = others(axis).into_iter().find(|&other| self.lattice.size[other] > 1)?;
        let middle = line[self.middle[axis]];
        let (per_mass, per_link) = (1.0 / middle[across], 1.0 / middle[axis]);
        let mass = |cell: &Factor| cell[across] * per_mass;
        // What the row sums share, in proportion to the masses, is left to the direct axis.
        let shift = line.iter().map(|cell| cell[ROW_SUM] / mass(cell)).fold(f64::MAX, f64::min);
        let node = |place: usize| {
            let cell = &line[place];
            let row_sum = (cell[ROW_SUM] - shift * mass(cell)).max(0.0) * per_link;
            Node { mass: mass(cell), link: cell[axis] * per_link, row_sum }
        };
        let end = |place: usize| End::BY_ROW_SUM[(node(place).row_sum.round() as usize).min(2)];
        let chain =
            Chain { len, ends: (!self.lattice.periodic[axis]).then(|| [end(0), end(len - 1)]) };
        let noise = (NOISE * 2.0 * middle[..ROW_SUM].iter().sum::<f64>() + SAME * shift) * per_link;
        let is_uniform = (0..len).all(|place| {
            let (Node { mass, link, row_sum }, wall) = (node(place), chain.row_sum(place));
            (mass - 1.0).abs() <= SAME
                && (link - chain.link(place)).abs() <= SAME
                && (row_sum - wall).abs() <= SAME * wall + noise
        });
        if is_uniform {
            Some(Basis::Uniform(chain))
        } else {
            Dense::admit(len, node).map(Basis::Graded)
        }
    }

    fn factors(&self, direct: usize, bases: &[Basis; 2]) -> [Buffer<Factor>; 3] {
        let [fast, slow] = others(direct);
        let walls = [bases[0].node(self.middle[fast]), bases[1].node(self.middle[slow])];
        [0, 1, 2].map(|axis| {
            let line = &self.lines[axis][..];
            Buffer::from_fn(line.len(), |place| {
                let mut factor = line[place];
                if axis == direct {
                    let theirs = walls[0].row_sum * factor[fast] + walls[1].row_sum * factor[slow];
                    factor[ROW_SUM] = (factor[ROW_SUM] - theirs).max(0.0);
                } else {
                    let node = bases[usize::from(axis == slow)].node(place);
                    factor = [node.mass; 4];
                    (factor[axis], factor[ROW_SUM]) = (node.link, node.row_sum);
                }
                factor
            })
        })
    }
}
