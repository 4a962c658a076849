//! The processes that share a handle. Usually there is one, and nothing here does anything.

use std::fmt::Debug;
use std::ops::Range;

#[cfg(feature = "mpi")]
use poisson_solve::distributed::{Duplicate, World};
use poisson_solve::{Grid, Problem, Result};

use crate::{arrays, refuse, threads};

#[cfg(not(feature = "mpi"))]
pub enum World {}

#[derive(Default)]
pub struct Ranks(pub Option<World>);

/// A box, and the part of its last axis that this process holds.
pub struct Slab {
    pub cells: Vec<usize>,
    pub layers: Range<usize>,
}

impl Slab {
    pub fn len(&self) -> usize {
        self.cells.iter().rev().skip(1).product::<usize>() * self.layers.len()
    }
}

impl Ranks {
    /// Joins the processes of `comm`, if there is one, and stacks their slabs.
    pub unsafe fn join(
        comm: *const i32,
        dimensions: i32,
        cells: *const i32,
    ) -> Result<(Self, Slab)> {
        let cells = unsafe { arrays::cells(dimensions, cells) };
        let own = cells.as_ref().map_or(0, |cells| cells[cells.len() - 1]);
        let (ranks, layers, all) = match unsafe { comm.as_ref() } {
            Some(&handle) => unsafe { Self::adopt(handle, own) }?,
            None => (Self(None), 0..own, own),
        };
        ranks.agree(threads::start(ranks.neighbours()))?;
        let mut cells = ranks.agree(cells)?;
        cells.pop();
        cells.push(all);
        ranks.require_same("cells along the other axes", &cells)?;
        Grid::new(&cells[..]).check()?;
        Ok((ranks, Slab { cells, layers }))
    }

    pub fn is_alone(&self) -> bool {
        self.0.is_none()
    }

    pub fn any(&self, own: bool) -> bool {
        if self.is_alone() { own } else { self.gather(&[own.into()]).concat().contains(&1) }
    }

    /// Ranks that took different paths would wait for each other for ever.
    pub fn require_same(&self, what: &str, own: impl Debug) -> Result<()> {
        if !self.is_alone() {
            let all = self.gather(format!("{own:?}").as_bytes());
            if let Some(rank) = all.iter().position(|other| *other != all[0]) {
                refuse!("ranks 0 and {rank} differ in their {what}");
            }
        }
        Ok(())
    }
}

#[cfg(feature = "mpi")]
impl Ranks {
    unsafe fn adopt(handle: i32, layers: usize) -> Result<(Self, Range<usize>, usize)> {
        // SAFETY: the caller vouches for the handle, and the pool's first worker is this thread.
        let world = World::adopt(unsafe { Duplicate::of_handle(handle) }?, layers);
        let (own, all) = world.layers().expect("the layers were just given");
        Ok((Self((world.ranks() > 1).then_some(world)), own, all))
    }

    fn neighbours(&self) -> usize {
        self.0.as_ref().map_or(1, World::ranks_here)
    }

    pub fn agree<T>(&self, own: Result<T>) -> Result<T> {
        if let Some(world) = &self.0 { world.agree(own) } else { own }
    }

    pub fn gather(&self, own: &[u8]) -> Vec<Vec<u8>> {
        self.0.as_ref().map_or_else(|| vec![own.to_vec()], |world| world.gather(own))
    }

    pub fn share<'a>(&self, problem: Problem<'a>) -> Problem<'a> {
        if let Some(world) = &self.0 { world.share(problem) } else { problem }
    }
}

#[cfg(not(feature = "mpi"))]
impl Ranks {
    unsafe fn adopt(_: i32, _: usize) -> Result<(Self, Range<usize>, usize)> {
        refuse!("this library was built without MPI; configure it with -DPOISSON_SOLVE_MPI=ON")
    }

    fn neighbours(&self) -> usize {
        1
    }

    pub fn agree<T>(&self, own: Result<T>) -> Result<T> {
        own
    }

    pub fn gather(&self, own: &[u8]) -> Vec<Vec<u8>> {
        vec![own.to_vec()]
    }

    pub fn share<'a>(&self, problem: Problem<'a>) -> Problem<'a> {
        problem
    }
}
