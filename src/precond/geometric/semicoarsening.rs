//! Leaves out some planes across one axis, so that a graded grid becomes uniform level by level.
//!
//! A cell that is left out takes its value from its two neighbours along the axis, and hands them
//! its other links in the same proportions. The coarse matrix thus keeps its 5 or 7 points (Ashby
//! and Falgout, Nucl. Sci. Eng. 124, 1996).

use crate::grid::{Place, Slab};
use crate::kernel::blocks::{Blocks, Wide};
use crate::kernel::simd::vectorised;
use crate::kernel::vector::update_tile;
use crate::kernel::{Buffer, Real};
use crate::sparse::Stencil;
use crate::sparse::stencil::NewLine;

pub(super) struct Semicoarsening<T> {
    axis: usize,
    fine: Slab,
    pub coarse: Slab,
    /// The fine plane that each coarse one is.
    kept: Vec<u32>,
    /// Each plane that is left out, with the coarse ones on either side. Past a wall the weight is
    /// zero, so the other one serves.
    left_out: Vec<[u32; 3]>,
    /// The coarse planes that lie before each fine one, and before the end.
    before: Vec<u32>,
    /// For each line that has cells left out, their weights for the lower neighbours and then for
    /// the upper ones.
    weights: Buffer<T>,
}

impl<T: Real> Semicoarsening<T> {
    /// Leaves out the planes that are `is_fine`, of which no two are adjacent.
    pub fn new(stencil: &Stencil, axis: usize, is_fine: &[bool]) -> (Self, Stencil) {
        let kept: Vec<u32> =
            (0..is_fine.len() as u32).filter(|&at| !is_fine[at as usize]).collect();
        let before: Vec<u32> = (0..=is_fine.len() as u32)
            .map(|at| kept.partition_point(|&kept| kept < at) as u32)
            .collect();
        let (fine, coarse) = (stencil.slab.clone(), stencil.slab.thinned(axis, &before));
        let sides = |at: usize| {
            [at as u32, before[at].saturating_sub(1), before[at].min(kept.len() as u32 - 1)]
        };
        let left_out = (0..is_fine.len()).filter(|&at| is_fine[at]).map(sides).collect();
        let mut new =
            Self { axis, fine, coarse, kept, left_out, before, weights: Buffer::default() };
        let places: Vec<Place> = (0..new.fine.lines())
            .map(|line| new.fine.place(line))
            .filter(|&place| axis == 0 || is_fine[new.plane(place)])
            .collect();
        let (nx, width) = (new.fine.lattice.line_len(), 2 * new.cells_left_out());
        let cells: Vec<usize> = (0..nx).filter(|&cell| axis > 0 || is_fine[cell]).collect();
        let mut weights = Buffer::zeros(width * places.len());
        Blocks::per_thread(places.len(), 8 * nx).each(
            Wide(&mut weights, width),
            |own, Wide(out, _)| {
                let mut coupling = vec![0.0; nx];
                for (&place, out) in places[own].iter().zip(out.chunks_exact_mut(width)) {
                    write_weights(stencil, (axis, place, &cells), &mut coupling, out);
                }
            },
        );
        new.weights = weights;
        let coarse = new.coarse_stencil(stencil);
        (new, coarse)
    }

    /// The plane that a line lies in, unless the axis is x.
    fn plane(&self, place: Place) -> usize {
        if self.axis == 1 { place.y } else { place.z }
    }

    fn at_plane(&self, place: Place, plane: usize) -> Place {
        match self.axis {
            0 => place,
            1 => Place { y: plane, ..place },
            _ => Place { z: plane, ..place },
        }
    }

    fn is_fine(&self, plane: usize) -> bool {
        plane < self.before.len() - 1 && self.before[plane] == self.before[plane + 1]
    }

    fn weights(&self, place: Place) -> [&[T]; 2] {
        let coarse_lines = match self.axis {
            0 => 0,
            1 => self.coarse.line(Place { y: self.before[place.y] as usize, ..place }),
            _ => self.coarse.line(Place { y: 0, z: self.before[place.z] as usize }),
        };
        let len = self.cells_left_out();
        let (lower, upper) =
            self.weights[2 * len * (self.fine.line(place) - coarse_lines)..].split_at(len);
        [lower, &upper[..len]]
    }

    /// In a line that has any.
    fn cells_left_out(&self) -> usize {
        if self.axis == 0 { self.left_out.len() } else { self.fine.lattice.line_len() }
    }

    /// The fine line that a coarse one lies on.
    fn source(&self, place: Place) -> Place {
        if self.axis == 0 {
            place
        } else {
            self.at_plane(place, self.kept[self.plane(place)] as usize)
        }
    }

    /// Writes a line of `P' v`. `own` is `v` on the fine line at `place`, and `lines` gives any.
    fn restrict_line<'a, V: Real>(
        &self,
        (place, own): (Place, &[V]),
        lines: impl Fn(Place) -> &'a [V],
        out: &mut [V],
    ) {
        let times = |weight: T, value: V| V::narrow(weight.widen()) * value;
        if self.axis == 0 {
            let ([lower, upper], values) = (self.weights(place), lines(place));
            out.iter_mut().zip(&self.kept).for_each(|(out, &at)| *out = own[at as usize]);
            for ((&[at, west, east], &lower), &upper) in self.left_out.iter().zip(lower).zip(upper)
            {
                out[west as usize] += times(lower, values[at as usize]);
                out[east as usize] += times(upper, values[at as usize]);
            }
            return;
        }
        out.copy_from_slice(own);
        for (plane, side) in [(self.plane(place).wrapping_sub(1), 1), (self.plane(place) + 1, 0)] {
            if self.is_fine(plane) {
                let place = self.at_plane(place, plane);
                add_products(out, self.weights(place)[side], lines(place), times);
            }
        }
    }

    fn coarse_stencil(&self, fine: &Stencil) -> Stencil {
        let nx = fine.lattice().line_len();
        Stencil::build(
            self.coarse.clone(),
            |_| None,
            || {
                let mut held = vec![0.0; nx];
                move |number, NewLine { row_sum, upper }| {
                    let place = self.source(self.coarse.place(number));
                    let line = fine.line(place);
                    // A decoupled cell may come to stand for others, which its diagonal must not hold.
                    line.coupling(0, &mut held);
                    update_tile(
                        &mut held,
                        line.row_sum,
                        |coupling, sum| if coupling == 0.0 { 0.0 } else { sum },
                    );
                    self.restrict_line((place, &held), |place| fine.line(place).row_sum, row_sum);
                    for (axis, out) in
                        upper.into_iter().enumerate().filter(|(_, out)| !out.is_empty())
                    {
                        match axis == self.axis {
                            true => self.write_series(place, line.upper[axis], out),
                            false => self.restrict_line(
                                (place, line.upper[axis]),
                                |place| fine.line(place).upper[axis],
                                out,
                            ),
                        }
                    }
                }
            },
        )
    }

    /// Writes the `links` along the axis, each in series with the next where a cell is left out.
    fn write_series(&self, place: Place, links: &[f64], out: &mut [f64]) {
        if self.axis == 0 {
            out.iter_mut().zip(&self.kept).for_each(|(out, &at)| *out = links[at as usize]);
            for (&[at, west, _], upper) in self.left_out.iter().zip(self.weights(place)[1]) {
                out[west as usize] *= if at > 0 { upper.widen() } else { 1.0 };
            }
        } else if self.is_fine(self.plane(place) + 1) {
            let upper = self.weights(self.at_plane(place, self.plane(place) + 1))[1];
            add_products(out, upper, links, |weight, link| weight.widen() * link);
        } else {
            out.copy_from_slice(links);
        }
    }

    /// `coarse = P' fine`
    pub fn restrict(&self, fine: &[T], coarse: &mut [T]) {
        let nx = self.fine.lattice.line_len();
        let lines = |place| &fine[self.fine.line(place) * nx..][..nx];
        each_line(&self.coarse, coarse, |place, out| {
            let place = self.source(place);
            self.restrict_line((place, lines(place)), lines, out);
        });
    }

    /// `fine = P coarse`
    pub fn interpolate(&self, coarse: &[T], fine: &mut [T]) {
        let nx = self.coarse.lattice.line_len();
        let lines = |place| &coarse[self.coarse.line(place) * nx..][..nx];
        each_line(&self.fine, fine, |place, out| {
            if self.axis == 0 {
                let ([lower, upper], values) = (self.weights(place), lines(place));
                for ((&[at, west, east], &lower), &upper) in
                    self.left_out.iter().zip(lower).zip(upper)
                {
                    out[at as usize] =
                        lower * values[west as usize] + upper * values[east as usize];
                }
                return self
                    .kept
                    .iter()
                    .zip(values)
                    .for_each(|(&at, &value)| out[at as usize] = value);
            }
            let (plane, line) =
                (self.plane(place), |plane: u32| lines(self.at_plane(place, plane as usize)));
            if !self.is_fine(plane) {
                return out.copy_from_slice(line(self.before[plane]));
            }
            out.fill(T::ZERO);
            let sides = &self.left_out[plane - self.before[plane] as usize][1..];
            for (weights, &side) in self.weights(place).into_iter().zip(sides) {
                add_products(out, weights, line(side), T::mul);
            }
        });
    }
}

/// Writes the lower weights of some `cells` of a line, and then the upper ones.
fn write_weights<T: Real>(
    stencil: &Stencil,
    (axis, place, cells): (usize, Place, &[usize]),
    coupling: &mut [f64],
    out: &mut [T],
) {
    let (line, (to_lower, to_upper)) = (stencil.line(place), out.split_at_mut(cells.len()));
    line.coupling(0, coupling);
    for (at, &cell) in cells.iter().enumerate().filter(|(_, cell)| coupling[**cell] != 0.0) {
        let (lower, upper) = (line.lower(cell)[axis], line.upper[axis][cell]);
        // A flow through a wall lowers the values only across that wall, not along it.
        let total =
            lower + upper + if lower == 0.0 || upper == 0.0 { line.row_sum[cell] } else { 0.0 };
        (to_lower[at], to_upper[at]) = match lower + upper > 0.0 {
            true => (T::narrow(lower / total), T::narrow(upper / total)),
            // A slit moves to the solid beside it.
            false if [cell, place.y, place.z][axis] > 0 => (T::narrow(1.0), T::ZERO),
            false => (T::ZERO, T::narrow(1.0)),
        };
    }
}

fn add_products<T: Real, V: Real>(
    out: &mut [V],
    weights: &[T],
    values: &[V],
    times: impl Fn(T, V) -> V,
) {
    vectorised(
        #[inline(always)]
        move || {
            for ((out, &weight), &value) in out.iter_mut().zip(weights).zip(values) {
                *out += times(weight, value);
            }
        },
    );
}

fn each_line<T: Send>(slab: &Slab, values: &mut [T], write: impl Fn(Place, &mut [T]) + Sync) {
    let nx = slab.lattice.line_len();
    Blocks::per_thread(slab.lines(), 2 * nx).each(Wide(values, nx), |lines, Wide(values, _)| {
        lines.zip(values.chunks_exact_mut(nx)).for_each(|(line, out)| write(slab.place(line), out));
    });
}
