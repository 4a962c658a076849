//! A communicator's messages, over MPI.

use std::mem::ManuallyDrop;

use mpi::datatype::PartitionMut;
use mpi::environment::{is_finalized, is_initialized};
use mpi::ffi;
use mpi::raw::{AsRaw, FromRaw};
use mpi::request::multiple_scope;
use mpi::topology::SimpleCommunicator;
use mpi::traits::{Communicator, CommunicatorCollectives, Destination, Source};

use crate::Result;
use crate::error::refuse;
use crate::grid::Transport;

/// MPI counts in 32 bits, and a layer of a large grid's coefficients can outgrow that.
const LONGEST_MESSAGE: usize = 1 << 30;

/// A duplicate of a communicator, so that our messages never meet the caller's.
pub(super) struct Mpi {
    /// Its handle as Fortran has it, which unlike C's is a number that any thread may hold.
    handle: i32,
    rank: usize,
    ranks: usize,
    pub bounds: Option<Vec<usize>>,
}

#[allow(unsafe_code)]
impl Mpi {
    pub fn world() -> Self {
        Self::owning(SimpleCommunicator::world().duplicate())
    }

    /// # Safety
    /// MPI may take any `handle` for a live communicator.
    pub unsafe fn duplicate(handle: i32) -> Result<Self> {
        if !is_initialized() || is_finalized() {
            refuse!("MPI is not running; make the solver after MPI_Init and before MPI_Finalize");
        }
        // SAFETY: MPI is running, the caller vouches for the handle, and the duplicate is ours alone.
        unsafe {
            let (given, mut own, mut is_inter) =
                (ffi::RSMPI_Comm_f2c(handle), ffi::RSMPI_COMM_NULL, 0);
            // Open MPI turns a number that it does not know into a null pointer.
            if given == ffi::RSMPI_COMM_NULL || given == std::mem::zeroed() {
                refuse!("{handle} is no communicator; from C, pass MPI_Comm_c2f(comm)");
            }
            ffi::MPI_Comm_test_inter(given, &mut is_inter);
            if is_inter != 0 || ffi::MPI_Comm_dup(given, &mut own) != 0 {
                refuse!("the communicator joins two groups, or MPI cannot duplicate it");
            }
            Ok(Self::owning(SimpleCommunicator::from_raw(own)))
        }
    }

    fn owning(comm: SimpleCommunicator) -> Self {
        let comm = ManuallyDrop::new(comm);
        // SAFETY: the communicator is live.
        let handle = unsafe { ffi::RSMPI_Comm_c2f(comm.as_raw()) };
        Self { handle, rank: comm.rank() as usize, ranks: comm.size() as usize, bounds: None }
    }

    pub fn comm(&self) -> ManuallyDrop<SimpleCommunicator> {
        // SAFETY: the handle is of our own duplicate, which only `drop` frees.
        ManuallyDrop::new(unsafe { SimpleCommunicator::from_raw(ffi::RSMPI_Comm_f2c(self.handle)) })
    }
}

impl Drop for Mpi {
    fn drop(&mut self) {
        if !is_finalized() {
            ManuallyDrop::into_inner(self.comm());
        }
    }
}

impl Transport for Mpi {
    fn rank(&self) -> usize {
        self.rank
    }

    fn ranks(&self) -> usize {
        self.ranks
    }

    fn bounds(&self) -> Option<&[usize]> {
        self.bounds.as_deref()
    }

    fn gather(&self, own: &[u8]) -> Vec<Vec<u8>> {
        let (world, mut counts) = (self.comm(), vec![0; self.ranks]);
        world.all_gather_into(&(own.len() as i32), &mut counts[..]);
        let starts: Vec<i32> = counts
            .iter()
            .scan(0, |end, count| Some(std::mem::replace(end, *end + count)))
            .collect();
        let mut all = vec![0; counts.iter().sum::<i32>() as usize];
        if !all.is_empty() {
            world.all_gather_varcount_into(
                own,
                &mut PartitionMut::new(&mut all[..], &counts[..], &starts[..]),
            );
        }
        starts
            .iter()
            .zip(&counts)
            .map(|(&start, &count)| all[start as usize..][..count as usize].to_vec())
            .collect()
    }

    fn exchange(&self, outgoing: &[(usize, &[u8])], incoming: &mut [(usize, &mut [u8])]) {
        let world = self.comm();
        multiple_scope(outgoing.len() + incoming.len(), |scope, requests| {
            for (rank, bytes) in incoming {
                for part in bytes.chunks_mut(LONGEST_MESSAGE) {
                    requests.add(
                        world.process_at_rank(*rank as i32).immediate_receive_into(scope, part),
                    );
                }
            }
            for (rank, bytes) in outgoing {
                for part in bytes.chunks(LONGEST_MESSAGE) {
                    requests.add(world.process_at_rank(*rank as i32).immediate_send(scope, part));
                }
            }
            requests.wait_all(&mut Vec::new());
        });
    }
}
