//! Checks every cell of a stencil against the product of its factors.

use std::ops::Range;

use super::separate::{Factor, ROW_SUM};
use crate::grid::Place;
use crate::kernel::Buffer;
use crate::kernel::blocks::Blocks;
use crate::kernel::simd::vectorised;
use crate::sparse::Stencil;

/// Coefficients whose ratio is this near to 1 count as equal. CG mends what is left.
pub(super) const SAME: f64 = 1e-11;
/// A row sum that came from a matrix holds the rounding of its diagonal entry, times up to this.
pub(super) const NOISE: f64 = 256.0 * f64::EPSILON;
/// The constant mode rests on the mean row sum, so noise may not pass this share of it.
const NOISE_OF_MEAN: f64 = 1e-4;

/// A cell that keeps a stencil from separating.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Misfit {
    pub cell: usize,
    pub cause: &'static str,
}

pub(super) fn first_misfit(stencil: &Stencil, factors: &[Buffer<Factor>; 3]) -> Option<Misfit> {
    let (product, [nx, ny, _]) = (Product::new(stencil, factors), stencil.lattice().size);
    let [_, along_y, along_z] = product.factors;
    let record = |place: Place| stencil.line(place).row_sum.as_ptr();
    let search = |lines: Range<usize>, ()| {
        let (mut place, mut before) = (stencil.slab.place(lines.start), std::ptr::null());
        for number in lines {
            // A line that repeats an earlier one, and should, fits if that one does.
            let (Place { y, z }, own) = (place, record(place));
            let is_below = || own == if ny == 1 { before } else { record(Place { y, z: z - 1 }) };
            let repeats = y > 0 && own == before && along_y[y] == along_y[y - 1]
                || z > 0 && along_z[z] == along_z[z - 1] && is_below();
            if !repeats && product.faults(place, 0..nx) != [false; 2] {
                return (0..nx).find_map(|x| {
                    let cause = match product.faults(place, x..x + 1) {
                        [true, _] => "k changes, or a solid or a fixed region begins",
                        [_, true] => "c changes, or the wall is of another kind",
                        _ => return None,
                    };
                    Some(Misfit { cell: number * nx + x, cause })
                });
            }
            (place, before) = (stencil.slab.after(place), own);
        }
        None
    };
    Blocks::per_thread(stencil.slab.lines(), nx).reduce((), search, Option::or)
}

struct Product<'a> {
    stencil: &'a Stencil,
    factors: [&'a [Factor]; 3],
    /// The factors along x, entry by entry, and then the sum of each cell's two links.
    along_x: [Vec<f64>; 5],
    most_noise: f64,
}

/// The sum of the links on both sides of a place along `axis`.
fn coupling(factors: &[Factor], axis: usize, place: usize) -> f64 {
    factors[place][axis] + factors[place.checked_sub(1).unwrap_or(factors.len() - 1)][axis]
}

impl<'a> Product<'a> {
    fn new(stencil: &'a Stencil, factors: &'a [Buffer<Factor>; 3]) -> Self {
        let factors = factors.each_ref().map(|factors| &factors[..]);
        let along_x = std::array::from_fn(|entry| {
            let value = |x: usize| {
                factors[0][x].get(entry).copied().unwrap_or_else(|| coupling(factors[0], 0, x))
            };
            (0..factors[0].len()).map(value).collect()
        });
        let [x, y, z] = factors.map(|factors| {
            let add = |sum: Factor, own: &Factor| std::array::from_fn(|at| sum[at] + own[at]);
            factors.iter().fold([0.0; 4], add)
        });
        let total = x[ROW_SUM] * y[0] * z[0] + x[1] * y[ROW_SUM] * z[1] + x[2] * y[2] * z[ROW_SUM];
        let most_noise = NOISE_OF_MEAN * total / stencil.slab.len() as f64;
        Self { stencil, factors, along_x, most_noise }
    }

    /// Whether any face, and whether any row sum, differs among some `cells` of a line.
    fn faults(&self, place: Place, cells: Range<usize>) -> [bool; 2] {
        let (line, size) = (self.stencil.line(place), self.stencil.lattice().size);
        let (y, z) = (self.factors[1][place.y], self.factors[2][place.z]);
        let of_row_sum = [y[0] * z[0], y[ROW_SUM] * z[1], y[2] * z[ROW_SUM]];
        let of_noise = [
            NOISE * y[0] * z[0],
            NOISE * coupling(self.factors[1], 1, place.y) * z[1],
            NOISE * y[2] * coupling(self.factors[2], 2, place.z),
        ];
        let (along_x, most_noise) =
            (self.along_x.each_ref().map(|own| &own[cells.clone()]), self.most_noise);
        vectorised(
            #[inline(always)]
            move || {
                let (mut faces_fit, mut sums_fit) = (true, true);
                for axis in (0..3).filter(|&axis| size[axis] > 1) {
                    for (found, factor) in line.upper[axis][cells.clone()].iter().zip(along_x[axis])
                    {
                        let expected = factor * (y[axis] * z[axis]);
                        faces_fit &= (found - expected).abs() <= SAME * found;
                    }
                }
                let [_, for_y, for_z, row_sums, couplings] = along_x;
                let factors = for_y.iter().zip(for_z).zip(row_sums.iter().zip(couplings));
                for (found, ((for_y, for_z), (row_sum, coupling))) in
                    line.row_sum[cells].iter().zip(factors)
                {
                    let expected =
                        row_sum * of_row_sum[0] + for_y * of_row_sum[1] + for_z * of_row_sum[2];
                    let noise = coupling * of_noise[0] + for_y * of_noise[1] + for_z * of_noise[2];
                    let excess = (found - expected).abs() - SAME * found;
                    sums_fit &= (excess <= noise) & (excess <= most_noise);
                }
                [!faces_fit, !sums_fit]
            },
        )
    }
}
