//! The layers that this process owns, and its copies of its neighbours' nearest ones.

use std::collections::BTreeSet;
use std::ops::Range;

use bytemuck::Pod;

use super::{Communicator, Lattice};
use crate::kernel::blocks::Blocks;

/// Where a line lies: its place in its layer, and the global number of that layer.
#[derive(Clone, Copy)]
pub(crate) struct Place {
    pub y: usize,
    pub z: usize,
}

#[derive(Clone)]
pub(crate) struct Slab {
    pub lattice: Lattice,
    pub comm: Communicator,
    /// The layers of this process.
    pub owned: Range<usize>,
    /// The first layer of each rank, and the end of the last.
    bounds: Vec<usize>,
}

impl Slab {
    pub fn whole(lattice: Lattice) -> Self {
        Self::shared(lattice, Communicator::ALONE)
    }

    pub fn shared(lattice: Lattice, comm: Communicator) -> Self {
        Self::around(lattice, comm, 0..lattice.size[2])
    }

    /// Even shares of the layers; with more ranks than layers, some are empty. But if the caller
    /// has shared out the `inner` ones, the others go with the first and the last of those.
    pub fn around(lattice: Lattice, comm: Communicator, inner: Range<usize>) -> Self {
        let bound = |rank: usize| match comm.bounds().map(|bounds| bounds[rank]) {
            None => (rank * lattice.size[2]).div_ceil(comm.ranks()),
            Some(0) => 0,
            Some(bound) if bound == inner.len() => lattice.size[2],
            Some(bound) => inner.start + bound,
        };
        let bounds = (0..=comm.ranks()).map(bound).collect();
        Self::between(lattice, comm, bounds)
    }

    /// As a stencil has it: two cells that touch twice touch once, with twice the conductance.
    pub fn with_merged_faces(&self) -> Self {
        let Lattice { size, periodic } = self.lattice;
        let periodic = [0, 1, 2].map(|axis| periodic[axis] && size[axis] > 2);
        Self { lattice: Lattice { size, periodic }, ..self.clone() }
    }

    fn between(lattice: Lattice, comm: Communicator, bounds: Vec<usize>) -> Self {
        Self { lattice, owned: bounds[comm.rank()]..bounds[comm.rank() + 1], comm, bounds }
    }

    /// Each process keeps the coarse layers that lie on its own fine ones.
    pub fn coarsened(&self, halved: [bool; 3]) -> Self {
        let bounds = self
            .bounds
            .iter()
            .map(|&bound| if halved[2] { bound.div_ceil(2) } else { bound })
            .collect();
        Self::between(self.lattice.coarsened(halved), self.comm.clone(), bounds)
    }

    /// With some planes across `axis` left out. `before` counts those that remain before each
    /// plane, and before the end.
    pub fn thinned(&self, axis: usize, before: &[u32]) -> Self {
        let mut lattice = self.lattice;
        lattice.size[axis] = before[lattice.size[axis]] as usize;
        let moved = |&bound: &usize| if axis == 2 { before[bound] as usize } else { bound };
        Self::between(lattice, self.comm.clone(), self.bounds.iter().map(moved).collect())
    }

    /// The first layer of each rank, and the end of the last.
    pub fn bounds(&self) -> &[usize] {
        &self.bounds
    }

    /// The number of cells that this process owns.
    pub fn len(&self) -> usize {
        self.owned.len() * self.lattice.layer_len()
    }

    /// The number of lines that this process owns.
    pub fn lines(&self) -> usize {
        self.owned.len() * self.lattice.size[1]
    }

    /// Blocks of those lines.
    pub fn blocks(&self) -> Blocks {
        let nx = self.lattice.line_len();
        Blocks::new(self.lines(), 8192 / nx, 2 * nx)
    }

    /// Where this process's line number `line` lies.
    #[inline(always)]
    pub fn place(&self, line: usize) -> Place {
        let ny = self.lattice.size[1];
        Place { y: line % ny, z: self.owned.start + line / ny }
    }

    /// The line that follows in memory.
    #[inline(always)]
    pub fn after(&self, Place { y, z }: Place) -> Place {
        if y + 1 < self.lattice.size[1] { Place { y: y + 1, z } } else { Place { y: 0, z: z + 1 } }
    }

    /// The converse of [`Slab::place`].
    #[inline(always)]
    pub fn line(&self, Place { y, z }: Place) -> usize {
        (z - self.owned.start) * self.lattice.size[1] + y
    }

    /// The global number of this process's first cell.
    pub fn first_cell(&self) -> usize {
        self.owned.start * self.lattice.layer_len()
    }

    /// Fetches the layers within `depth` of this slab that others own. `own` gives one of this
    /// process's layers and `len` the length of any.
    pub fn ghosts<'a, T: Pod>(
        &self,
        depth: usize,
        len: impl Fn(usize) -> usize,
        own: impl Fn(usize) -> &'a [T],
    ) -> Ghosts<T> {
        let Some(transport) = &self.comm.0 else { return Ghosts(Vec::new()) };
        let others = (0..transport.ranks()).filter(|&rank| rank != transport.rank());
        let wanted =
            others.flat_map(|rank| self.wanted_by(rank, depth).map(move |layer| (rank, layer)));
        let outgoing: Vec<_> = wanted
            .filter(|(_, layer)| self.owned.contains(layer))
            .map(|(rank, layer)| (rank, bytemuck::cast_slice(own(layer))))
            .collect();
        let mut ghosts: Vec<_> = self
            .wanted_by(transport.rank(), depth)
            .map(|layer| (layer, vec![T::zeroed(); len(layer)]))
            .collect();
        let owner = |layer| self.bounds.partition_point(|&bound| bound <= layer) - 1;
        let mut incoming: Vec<_> = ghosts
            .iter_mut()
            .map(|(layer, values)| (owner(*layer), bytemuck::cast_slice_mut(values)))
            .collect();
        transport.exchange(&outgoing, &mut incoming);
        Ghosts(ghosts)
    }

    fn wanted_by(&self, rank: usize, depth: usize) -> impl Iterator<Item = usize> + use<> {
        let (start, end) = (self.bounds[rank], self.bounds[rank + 1]);
        let near =
            (0..depth as isize).flat_map(|step| [start as isize - 1 - step, end as isize + step]);
        let layers = near.filter_map(|layer| self.lattice.wrap(2, layer));
        layers.filter(|layer| !(start..end).contains(layer)).collect::<BTreeSet<_>>().into_iter()
    }

    /// This process's part of a vector, with the ghost layers within `depth`.
    pub fn layers<'a, T: Pod>(&self, values: &'a [T], depth: usize) -> Layers<'a, T> {
        self.padded_layers(values, self.lattice.layer_len(), depth)
    }

    /// The same for a vector with `len` values in each layer.
    pub fn padded_layers<'a, T: Pod>(
        &self,
        values: &'a [T],
        len: usize,
        depth: usize,
    ) -> Layers<'a, T> {
        let owned = self.owned.clone();
        let ghosts =
            self.ghosts(depth, |_| len, |layer| &values[(layer - owned.start) * len..][..len]);
        Layers { values, len, owned, ghosts }
    }
}

/// Copies of other processes' layers, in order.
pub(crate) struct Ghosts<T>(Vec<(usize, Vec<T>)>);

impl<T> Ghosts<T> {
    pub fn get(&self, layer: usize) -> &[T] {
        &self.0[self.0.partition_point(|ghost| ghost.0 < layer)].1
    }

    pub fn map<U: Pod>(self, convert: impl Fn(&[T], &mut [U])) -> Ghosts<U> {
        let converted = |(layer, values): (usize, Vec<T>)| {
            let mut out = vec![U::zeroed(); values.len()];
            convert(&values, &mut out);
            (layer, out)
        };
        Ghosts(self.0.into_iter().map(converted).collect())
    }
}

/// A vector, read by global layer.
pub(crate) struct Layers<'a, T> {
    values: &'a [T],
    len: usize,
    owned: Range<usize>,
    ghosts: Ghosts<T>,
}

impl<'a, T> Layers<'a, T> {
    pub fn into_ghosts(self) -> Ghosts<T> {
        self.ghosts
    }

    #[inline(always)]
    pub fn get(&self, layer: usize) -> &[T] {
        if self.owned.contains(&layer) {
            &self.values[(layer - self.owned.start) * self.len..][..self.len]
        } else {
            self.ghosts.get(layer)
        }
    }
}
