//! A communicator's messages, over MPI.

use mpi::datatype::PartitionMut;
use mpi::request::multiple_scope;
use mpi::traits::{Communicator, CommunicatorCollectives, Destination, Source};

use crate::grid::Transport;
use crate::kernel::mpi::Duplicate;

/// MPI counts in 32 bits, and a layer of a large grid's coefficients can outgrow that.
const LONGEST_MESSAGE: usize = 1 << 30;

pub(super) struct Mpi {
    pub comm: Duplicate,
    rank: usize,
    ranks: usize,
    pub bounds: Option<Vec<usize>>,
}

impl Mpi {
    pub fn new(comm: Duplicate) -> Self {
        let (rank, ranks) = (comm.get().rank() as usize, comm.get().size() as usize);
        Self { comm, rank, ranks, bounds: None }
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
        let (world, mut counts) = (self.comm.get(), vec![0; self.ranks]);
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
        let world = self.comm.get();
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
