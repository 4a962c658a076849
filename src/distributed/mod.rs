//! Grid problems shared among MPI processes, each with a slab of layers.
//!
//! The assembler, CG and the multigrid are the usual ones; this module only carries their
//! messages. Every process makes the same calls in the same order, from one thread at a time.

mod output;
mod transport;

use std::sync::Arc;

use mpi::Threading;
use mpi::environment::Universe;
use mpi::traits::Communicator as _;

use self::transport::Mpi;
use crate::grid::Communicator;
use crate::kernel::share_machine;
use crate::{Problem, Result};

/// The processes that `mpirun` started. MPI ends when this is dropped.
pub struct World {
    comm: Communicator,
    neighbours: usize,
    _universe: Universe,
}

impl World {
    /// Starts MPI, unless this process has done so before. From then on the memory checks leave
    /// each process on this machine an equal share.
    pub fn join() -> Option<Self> {
        let (universe, _) = mpi::initialize_with_threading(Threading::Serialized)?;
        let world = universe.world();
        let (rank, ranks) = (world.rank() as usize, world.size() as usize);
        let comm = if ranks > 1 {
            Communicator(Some(Arc::new(Mpi { rank, ranks })))
        } else {
            Communicator::ALONE
        };
        let neighbours = world.split_shared(0).size() as usize;
        share_machine(neighbours);
        Some(Self { comm, neighbours, _universe: universe })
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
