//! Grid problems and stencils shared among MPI processes, each with a slab of layers.
//!
//! The assembler, CG and the multigrid are the usual ones; this module only carries their
//! messages. Every process makes the same calls in the same order, from one thread at a time.

mod output;
mod rows;
mod stencil;
mod transport;

use std::ops::Range;
use std::sync::Arc;

use mpi::Threading;
use mpi::environment::Universe;
use mpi::traits::Communicator as _;

pub use self::rows::StencilRows;
pub use self::stencil::StencilSolver;
use self::transport::Mpi;
use crate::grid::{Communicator, Transport};
pub use crate::kernel::mpi::Duplicate;
use crate::kernel::share_machine;
use crate::{Problem, Result};

/// The processes that share a problem.
pub struct World {
    comm: Communicator,
    mpi: Arc<Mpi>,
    neighbours: usize,
    _universe: Option<Universe>,
}

impl World {
    /// Starts MPI, unless this process has done so before, and ends it when dropped. From then on
    /// the memory checks leave each process on this machine an equal share.
    pub fn join() -> Option<Self> {
        let (universe, _) = mpi::initialize_with_threading(Threading::Serialized)?;
        Some(Self::new(Mpi::new(Duplicate::of_world()), Some(universe)))
    }

    /// The processes of a communicator in a program that runs MPI itself. This process holds that
    /// many `layers` of the last axis, which may be none, and which follow those of the ranks
    /// before it.
    pub fn adopt(comm: Duplicate, layers: usize) -> Self {
        let mut mpi = Mpi::new(comm);
        let counts = mpi.gather(bytemuck::bytes_of(&layers));
        let ends = counts.iter().scan(0, |end, count| {
            *end += bytemuck::pod_read_unaligned::<usize>(count);
            Some(*end)
        });
        mpi.bounds = Some([0].into_iter().chain(ends).collect());
        Self::new(mpi, None)
    }

    fn new(mpi: Mpi, universe: Option<Universe>) -> Self {
        let (neighbours, mpi) = (mpi.comm.get().split_shared(0).size() as usize, Arc::new(mpi));
        share_machine(neighbours);
        let comm = Communicator((mpi.ranks() > 1).then(|| mpi.clone() as _));
        Self { comm, mpi, neighbours, _universe: universe }
    }

    /// This process's layers and the number of all, if they were given to [`World::adopt`].
    pub fn layers(&self) -> Option<(Range<usize>, usize)> {
        let (bounds, rank) = (self.mpi.bounds()?, self.rank());
        Some((bounds[rank]..bounds[rank + 1], bounds[self.ranks()]))
    }

    /// This process's number, from 0.
    pub fn rank(&self) -> usize {
        self.comm.rank()
    }

    /// The number of processes.
    pub fn ranks(&self) -> usize {
        self.comm.ranks()
    }

    /// The number of processes on this machine.
    pub fn ranks_here(&self) -> usize {
        self.neighbours
    }

    /// Makes all the processes fail if one did, so that none is left waiting.
    pub fn agree<T>(&self, own: Result<T>) -> Result<T> {
        self.comm.agree(own)
    }

    /// Every process's bytes, by rank.
    #[doc(hidden)]
    pub fn gather(&self, own: &[u8]) -> Vec<Vec<u8>> {
        self.comm.gather(own)
    }

    /// The same problem, of which each process assembles, stores and solves one slab. Drop its
    /// solver and solution before the world.
    pub fn share<'a>(&self, mut problem: Problem<'a>) -> Problem<'a> {
        problem.comm = self.comm.clone();
        problem
    }
}
