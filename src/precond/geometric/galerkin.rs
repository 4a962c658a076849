//! The coarse matrix `P' A P`, a layer at a time.

use std::array::from_fn;
use std::collections::{BTreeMap, BTreeSet};

use super::interpolation::{Interpolation, Pattern};
use super::layout::{ALL_CELLS, Offset, by_class};
use super::matrix::{Matrix, Shape};
use super::planes::{Every, Planes};
use super::terms::{Terms, write_sums};
use crate::kernel::Buffer;
use crate::kernel::vector::update_tile;
use crate::precond::Singularity;

pub(super) fn coarse_matrix(
    fine: &Matrix<f64>,
    interpolation: &Interpolation<f64>,
    null: Singularity,
) -> Matrix<f64> {
    let halved = interpolation.pattern.halved;
    let shape = Shape::new(fine.shape.slab.coarsened(halved), false, fine.shape.is_compact);
    let plan = Plan::new(&fine.shape, &shape, &interpolation.pattern);
    let reach = isize::from(halved[2]);
    let repeats = |coarse_z: usize| {
        let (z, back) = (coarse_z << reach, 2 << reach);
        (-reach..=reach).all(|step| fine.repeats(z, step, back))
            && (-reach - 1..=reach + 1).all(|step| interpolation.repeats(z, step, back))
    };
    let layers = Planes::build(&shape.slab, Every::Layer, shape.record_len(), repeats, || {
        let mut builder = Builder::new(fine, interpolation, &plan, &shape);
        move |coarse_z, record: &mut [f64]| builder.write(coarse_z << reach, null, record)
    });
    Matrix { shape, layers }
}

/// A class of fine cells, and the offset from each to a coarse cell.
type Key = (usize, Offset);

/// What a layer has below and above it. Only an odd periodic seam puts two of kind 0 side by side
/// along a halved axis.
type Neighbours = [usize; 3];

struct Plan {
    /// For each kind of layer, the arrays of `A P`.
    keys: [Vec<Key>; 2],
    /// The sums for those arrays, by the kinds of the three layers.
    products: BTreeMap<Neighbours, Vec<Terms>>,
    /// For each coarse neighbour, the sum for each class that holds coarse cells.
    entries: Vec<Vec<(usize, Terms)>>,
}

impl Plan {
    fn new(fine: &Shape, coarse: &Shape, pattern: &Pattern) -> Self {
        let cases: &[Neighbours] = match (pattern.halved[2], fine.lattice().has_odd_seam(2)) {
            (false, _) => &[[0, 0, 0]],
            (true, false) => &[[0, 1, 0], [1, 0, 1]],
            (true, true) => &[[0, 1, 0], [1, 0, 1], [0, 0, 1], [1, 0, 0]],
        };
        let sums: Vec<_> =
            cases.iter().map(|&kinds| (kinds, product_terms(fine, pattern, kinds))).collect();
        let keys: [Vec<Key>; 2] = from_fn(|kind| {
            let keys = sums
                .iter()
                .filter(|case| case.0[1] == kind)
                .flat_map(|case| case.1.keys().copied());
            keys.collect::<BTreeSet<_>>().into_iter().collect()
        });
        let in_order = |(kinds, mut sums): (Neighbours, BTreeMap<Key, Terms>)| {
            (kinds, keys[kinds[1]].iter().map(|key| sums.remove(key).unwrap_or_default()).collect())
        };
        let products = sums.into_iter().map(in_order).collect();

        let layout = &fine.layout;
        let coarse_classes =
            (0..layout.classes).filter(|&class| pattern.between(0, class) == [false; 3]);
        let mut entries =
            vec![
                coarse_classes.map(|class| (class, Terms::default())).collect::<Vec<_>>();
                coarse.offsets.len()
            ];
        for (place, &(class, _)) in entries[0].clone().iter().enumerate() {
            for (kind, weights, back, slot) in pattern.sources(layout, class) {
                for (product, (_, onward)) in
                    keys[kind].iter().enumerate().filter(|(_, key)| key.0 == slot.class)
                {
                    // Along an axis of one coarse cell, a periodic neighbour is the cell itself.
                    let step = |axis: usize| {
                        (back[axis] + onward[axis]) >> usize::from(pattern.halved[axis])
                    };
                    let offset =
                        from_fn(
                            |axis| if coarse.lattice().size[axis] > 1 { step(axis) } else { 0 },
                        );
                    let neighbour = coarse
                        .offsets
                        .iter()
                        .position(|&known| known == offset)
                        .expect("steps are at most one");
                    entries[neighbour][place].1.push(
                        back[2],
                        layout.index(weights, slot.at),
                        layout.index(product, slot.at),
                    );
                }
            }
        }
        Self { keys, products, entries }
    }
}

fn product_terms(fine: &Shape, pattern: &Pattern, kinds: Neighbours) -> BTreeMap<Key, Terms> {
    let (layout, mut sums) = (&fine.layout, BTreeMap::<Key, Terms>::new());
    for class in 0..layout.classes {
        for (neighbour, &offset) in fine.offsets.iter().enumerate() {
            let (slot, kind) = (layout.neighbour(class, offset), kinds[(offset[2] + 1) as usize]);
            let skipped = [0, 0, if pattern.halved[2] && kind == kinds[1] { offset[2] } else { 0 }];
            for (weights, corner) in pattern.of_class(kind, slot.class) {
                let terms = sums
                    .entry((class, from_fn(|axis| offset[axis] + skipped[axis] + corner[axis])))
                    .or_default();
                terms.push(offset[2], fine.start(class, neighbour), layout.index(weights, slot.at));
            }
        }
    }
    sums
}

/// One thread's room for work.
struct Builder<'a> {
    fine: &'a Matrix<f64>,
    interpolation: &'a Interpolation<f64>,
    plan: &'a Plan,
    coarse: &'a Shape,
    /// `A P` below, on and above the coarse layer, each with the number of the layer that it holds.
    products: [(Option<usize>, Buffer<f64>); 3],
    on_fine_cells: Buffer<f64>,
    in_order: Vec<f64>,
    fine_diagonal: Vec<f64>,
}

impl<'a> Builder<'a> {
    fn new(
        fine: &'a Matrix<f64>,
        interpolation: &'a Interpolation<f64>,
        plan: &'a Plan,
        coarse: &'a Shape,
    ) -> Self {
        let (layout, cells) = (&fine.shape.layout, coarse.lattice().layer_len());
        let products =
            [1, 0, 1].map(|kind| (None, Buffer::zeros(layout.len(plan.keys[kind].len()))));
        let on_fine_cells = Buffer::zeros(layout.len(layout.classes));
        Self {
            fine,
            interpolation,
            plan,
            coarse,
            products,
            on_fine_cells,
            in_order: vec![0.0; cells],
            fine_diagonal: vec![0.0; cells],
        }
    }

    /// Writes the coarse layer that lies on fine layer `z`.
    fn write(&mut self, z: usize, null: Singularity, record: &mut [f64]) {
        let (shape, pattern, coarse) = (&self.fine.shape, &self.interpolation.pattern, self.coarse);
        let sources = pattern.source_layers(shape.lattice(), z);
        // The layer above the last coarse one is usually the layer below this one.
        self.products.swap(0, 2);
        for (place, source) in sources.into_iter().enumerate() {
            if let Some(source) = source.filter(|_| source != self.products[place].0) {
                self.write_product(source, place);
            }
        }
        let weights =
            sources.map(|source| source.map_or(&[][..], |z| self.interpolation.weights(z)));
        let products = self.products.each_ref().map(|product| &*product.1);

        coarse.prepare(record);
        for (neighbour, sums) in self.plan.entries[..coarse.stored].iter().enumerate() {
            for (class, terms) in sums {
                let out =
                    &mut self.on_fine_cells[shape.layout.index(*class, 0)..][..shape.layout.span];
                write_sums(terms, weights, products, out);
            }
            shape.layout.take(
                pattern.halved,
                &mut self.in_order,
                (&self.on_fine_cells, by_class),
                |_, value| value,
            );
            if neighbour == 0 {
                let diagonals = (self.fine.layers.get(z), |class| shape.array(class, 0));
                shape.layout.take(
                    pattern.halved,
                    &mut self.fine_diagonal,
                    diagonals,
                    |_, value| value,
                );
                update_tile(&mut self.in_order, &self.fine_diagonal, |coarse, fine| {
                    null.guard(coarse, fine)
                });
            }
            coarse.layout.put(
                ALL_CELLS,
                &self.in_order,
                (record, |class| coarse.array(class, neighbour)),
                |value| value,
            );
        }
    }

    fn write_product(&mut self, z: usize, place: usize) {
        let (shape, pattern) = (&self.fine.shape, &self.interpolation.pattern);
        let (layout, kind) = (&shape.layout, pattern.kind(z));
        let around = [-1, 0, 1].map(|step| shape.lattice().wrap(2, z as isize + step));
        let kinds = around.map(|layer| layer.map_or(pattern.kind(z + 1), |z| pattern.kind(z)));
        let weights = around.map(|layer| layer.map_or(&[][..], |z| self.interpolation.weights(z)));
        let (held, product) = &mut self.products[place];
        for (array, (terms, key)) in
            self.plan.products[&kinds].iter().zip(&self.plan.keys[kind]).enumerate()
        {
            write_sums(
                terms,
                self.fine.around(z),
                weights,
                &mut product[layout.index(array, 0)..][..layout.span],
            );
            // Only a cell between coarse ones is read from beyond a wall, and it keeps its class
            // there.
            for image in layout.images.iter().filter(|image| image.slot.class == key.0) {
                let is_same_cell = image.source.class == key.0;
                let value =
                    if is_same_cell { product[layout.index(array, image.source.at)] } else { 0.0 };
                product[layout.index(array, image.slot.at)] = value;
            }
        }
        *held = Some(z);
    }
}

#[cfg(test)]
mod tests {
    use nalgebra::DMatrix;

    use super::super::coarse_solver::to_csr;
    use super::*;
    use crate::sparse::Stencil;
    use crate::{Axis, Boundary, Grid, Point, Problem};

    fn dense(matrix: &Matrix<f64>) -> DMatrix<f64> {
        let len = matrix.shape.lattice().len();
        let mut dense = DMatrix::zeros(len, len);
        to_csr(matrix)
            .unwrap()
            .entries()
            .for_each(|(row, column, value)| dense[(row, column)] = value);
        dense
    }

    fn dense_interpolation(fine: &Shape, interpolation: &Interpolation<f64>) -> DMatrix<f64> {
        let (lattice, layout, pattern) = (fine.lattice(), &fine.layout, &interpolation.pattern);
        let (coarse, [nx, ny, _]) = (lattice.coarsened(pattern.halved), lattice.size);
        let mut p = DMatrix::zeros(lattice.len(), coarse.len());
        for row in 0..lattice.len() {
            let cell = [row % nx, row / nx % ny, row / nx / ny];
            let slot = layout.slot([cell[0] as isize, cell[1] as isize]);
            for (array, corner) in pattern.of_class(pattern.kind(cell[2]), slot.class) {
                let step = from_fn(|axis| {
                    (cell[axis] as isize + corner[axis]) >> usize::from(pattern.halved[axis])
                });
                if let Some(column) = coarse.cell_at([0; 3], step) {
                    p[(row, column)] +=
                        interpolation.weights(cell[2])[layout.index(array, slot.at)];
                }
            }
        }
        p
    }

    #[test]
    fn each_coarse_matrix_is_the_plain_triple_product() {
        let k = |p: Point| (3.0 * (17.0 * p.x * p.y + 5.0 * p.z).sin()).exp();
        for (cells, halved) in [
            (&[13, 10][..], [true, false, true]),
            (&[9, 7, 6], [true; 3]),
            (&[8, 6, 7], [false, true, true]),
        ] {
            let problem = Problem::new(Grid::new(cells)).conductivity(k);
            for problem in [problem.clone().walls(Axis::Y.walls(), Boundary::Periodic), problem] {
                let stencil =
                    Stencil::recognise(&problem.assemble().unwrap().matrix().unwrap()).unwrap();
                let mut fine = Matrix::of_stencil(&stencil, 1.0);
                for _ in 0..2 {
                    let interpolation = Interpolation::new(&fine, halved);
                    let coarse = coarse_matrix(&fine, &interpolation, Singularity::None);
                    let p = dense_interpolation(&fine.shape, &interpolation);
                    let expected = p.transpose() * dense(&fine) * &p;
                    assert!(
                        (dense(&coarse) - &expected).amax() < 1e-13 * expected.amax(),
                        "{cells:?}"
                    );
                    fine = coarse;
                }
            }
        }
    }
}
