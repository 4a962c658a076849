//! The finest level of a CSR matrix whose rows are the 9 or 27 points round each cell of a lattice,
//! or some of them, as bilinear and trilinear elements have.

use std::ops::Range;

use super::grading::{GRADED, Grading};
use super::layout::Offset;
use super::matrix::{FEW_LAYERS, Matrix, Shape};
use super::planes::{Every, Planes};
use crate::grid::{Lattice, Slab};
use crate::kernel::blocks::Blocks;
use crate::sparse::Csr;

/// With fewer cells along x or y, a column could lie at more than one offset from its row.
const SHORTEST: usize = 3;

/// The lattice on which every entry of `matrix` joins two cells that touch.
pub(crate) fn lattice_of(matrix: &Csr) -> Option<Lattice> {
    let (rows, len) = (matrix.rows(), matrix.nrows());
    // The longest of a few rows lies inside, and its columns are within a cell of each stride.
    let row = (1..16)
        .map(|at| at * len / 16 + at * at)
        .filter(|&row| row < len)
        .max_by_key(|&row| rows.span(row).len())?;
    let bands: Vec<usize> =
        rows.entries(row).filter(|entry| entry.0 > row + 1).map(|entry| entry.0 - row).collect();
    let (&first, &last) = bands.first().zip(bands.last()).filter(|_| bands.len() <= 12)?;
    let near = |centre: usize, step: usize| [centre, centre + step, centre.saturating_sub(step)];
    let sizes = near(first, 1).into_iter().filter(|&nx| nx >= SHORTEST).flat_map(|nx| {
        let layers = near(last, nx).into_iter().flat_map(|layer| near(layer, 1));
        let layers =
            layers.filter(move |&layer| layer >= SHORTEST * nx && layer.is_multiple_of(nx));
        [nx].into_iter().chain(layers).map(move |layer| [nx, layer / nx, len / layer])
    });
    let lattices = sizes.map(|size| Lattice { size, periodic: [false; 3] });
    lattices
        .filter(|lattice| lattice.len() == len)
        .map(|lattice| Reader { matrix, lattice })
        .find(|reader| reader.fits(row..row + 1) && reader.fits_everywhere())
        .map(|reader| reader.lattice)
}

/// [`lattice_of`], unless the strong direction changes across it.
pub(crate) fn uniform_lattice_of(matrix: &Csr) -> Option<Lattice> {
    let lattice = lattice_of(matrix)?;
    let links = |cell: [usize; 3]| {
        let (row, mut sides) = (lattice.cell_at(cell, [0; 3]).unwrap_or(0), [[0.0_f64; 2]; 3]);
        for (offset, value) in (Reader { matrix, lattice }).entries(row) {
            for axis in (0..3).filter(|&axis| offset[axis] != 0) {
                sides[axis][usize::from(offset[axis] > 0)] -= value;
            }
        }
        sides.map(|[lower, upper]| lower.max(upper))
    };
    Grading::find(&Slab::whole(lattice), GRADED, links).is_none().then_some(lattice)
}

struct Reader<'a> {
    matrix: &'a Csr,
    lattice: Lattice,
}

impl Reader<'_> {
    /// A row's entries, each with the offset of least length that leads to its column.
    #[inline(always)]
    fn entries(&self, row: usize) -> impl Iterator<Item = (Offset, f64)> {
        let [_, line, layer] = self.lattice.strides().map(|stride| stride as isize);
        let nearest = |distance: isize, stride: isize| {
            isize::from(2 * distance > stride) - isize::from(2 * distance < -stride)
        };
        self.matrix.rows().entries(row).map(move |(column, value)| {
            let distance = column as isize - row as isize;
            let z = nearest(distance, layer);
            let y = nearest(distance - z * layer, line);
            ([distance - z * layer - y * line, y, z], value)
        })
    }

    fn fits(&self, mut rows: Range<usize>) -> bool {
        let [nx, ny, _] = self.lattice.size;
        rows.all(|row| {
            let cell = [row % nx, row / nx % ny, row / nx / ny];
            self.entries(row).all(|(offset, _)| {
                offset[0].abs() <= 1 && self.lattice.cell_at(cell, offset).is_some()
            })
        })
    }

    fn fits_everywhere(&self) -> bool {
        let (len, layers) = (self.lattice.layer_len(), self.lattice.size[2]);
        let fit = |mut own: Range<usize>, ()| {
            let rows = |z: usize| z * len..(z + 1) * len;
            own.all(|z| z > 0 && self.matrix.repeats_pattern(rows(z), len) || self.fits(rows(z)))
        };
        Blocks::per_thread(layers, self.matrix.nnz() / layers).reduce((), fit, |a, b| a && b)
    }

    /// Whether layer `z` is a copy of the one two below it.
    fn repeats(&self, z: usize) -> bool {
        let len = self.lattice.layer_len();
        self.matrix.repeats(z * len..(z + 1) * len, 2 * len)
    }
}

impl Matrix<f64> {
    /// The matrix times `gain`. Cells with no neighbours are never solved for, and get a 1.
    pub fn of_csr(matrix: &Csr, lattice: Lattice, gain: f64) -> Self {
        let (reader, [nx, ny, nz]) = (Reader { matrix, lattice }, lattice.size);
        let shape =
            Shape::new(Slab::whole(lattice), false, nz >= FEW_LAYERS && reader.repeats(nz / 2));
        let code = |[x, y, z]: Offset| (13 + x + 3 * y + 9 * z) as usize;
        let mut neighbours = [usize::MAX; 27];
        (0..shape.stored)
            .for_each(|neighbour| neighbours[code(shape.offsets[neighbour])] = neighbour);
        let write = |z: usize, record: &mut [f64]| {
            shape.prepare(record);
            for (x, y) in (0..ny).flat_map(|y| (0..nx).map(move |x| (x, y))) {
                let (row, slot) =
                    (x + nx * (y + ny * z), shape.layout.slot([x as isize, y as isize]));
                let (place, mut links) =
                    (|at| shape.layout.index(shape.array(slot.class, at), slot.at), 0);
                for (offset, value) in reader.entries(row) {
                    links += usize::from(offset != [0; 3] && value != 0.0);
                    if neighbours[code(offset)] < shape.stored {
                        record[place(neighbours[code(offset)])] = gain * value;
                    }
                }
                if links == 0 {
                    record[place(0)] = 1.0;
                }
            }
        };
        let layers = Planes::build(
            &shape.slab,
            Every::Layer,
            shape.record_len(),
            |z| reader.repeats(z),
            || write,
        );
        Self { shape, layers }
    }
}
