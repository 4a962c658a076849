//! An MPI communicator that any thread may hold.

#![allow(unsafe_code)]

use std::mem::ManuallyDrop;

use mpi::environment::{is_finalized, is_initialized};
use mpi::ffi;
use mpi::raw::{AsRaw, FromRaw};
use mpi::topology::SimpleCommunicator;
use mpi::traits::Communicator;

use crate::Result;
use crate::error::refuse;

/// A duplicate of a communicator, so that our messages never meet the caller's.
// It keeps Fortran's handle, which is a number; C's may be a pointer, and so is not `Send`.
pub struct Duplicate(i32);

impl Duplicate {
    /// Duplicates the communicator for which `MPI_Comm_c2f` gave `handle`.
    ///
    /// # Safety
    /// `handle` must be of a live communicator, and MPI's level of thread support must allow calls
    /// from the threads of the pool that solves.
    pub unsafe fn of_handle(handle: i32) -> Result<Self> {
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
            Ok(Self(ffi::RSMPI_Comm_c2f(own)))
        }
    }

    pub(crate) fn of_world() -> Self {
        let own = ManuallyDrop::new(SimpleCommunicator::world().duplicate());
        // SAFETY: the communicator is live.
        Self(unsafe { ffi::RSMPI_Comm_c2f(own.as_raw()) })
    }

    pub(crate) fn get(&self) -> ManuallyDrop<SimpleCommunicator> {
        // SAFETY: the handle is of our own duplicate, which only `drop` frees.
        ManuallyDrop::new(unsafe { SimpleCommunicator::from_raw(ffi::RSMPI_Comm_f2c(self.0)) })
    }
}

impl Drop for Duplicate {
    fn drop(&mut self) {
        if !is_finalized() {
            ManuallyDrop::into_inner(self.get());
        }
    }
}
