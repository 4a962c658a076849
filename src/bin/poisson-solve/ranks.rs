//! The processes that share one problem. Usually there is one, and nothing here does anything.

use ndarray::{CowArray, IxDyn};
#[cfg(feature = "mpi")]
use poisson_solve::distributed::World;
use poisson_solve::io::Output;
use poisson_solve::{Error, Problem, Result, Solution};

use crate::failure::Failure;

/// Where Open MPI and MPICH leave the number of ranks.
const RANK_COUNTS: [&str; 2] = ["OMPI_COMM_WORLD_SIZE", "PMI_SIZE"];

/// Only MPI itself says which rank this is. A launcher's variables are also inherited by programs
/// that a rank starts, and each of those has a case of its own.
pub struct Ranks(Option<World>);

impl Ranks {
    pub const ALONE: Self = Self(None);

    /// Starting MPI takes longer than most solves, so a run with no launcher goes without.
    pub fn start() -> Self {
        let count = RANK_COUNTS.iter().find_map(|name| std::env::var(name).ok()?.parse().ok());
        let is_launched =
            count.map_or(std::env::var_os("PMIX_RANK").is_some(), |count: usize| count > 1);
        Self(is_launched.then(World::join).flatten())
    }

    fn shared(&self) -> Option<&World> {
        self.0.as_ref().filter(|world| world.ranks() > 1)
    }

    pub fn count(&self) -> usize {
        self.shared().map_or(1, World::ranks)
    }

    pub fn is_first(&self) -> bool {
        self.shared().is_none_or(|world| world.rank() == 0)
    }

    /// This rank's share of the cores; 0 leaves it to rayon.
    pub fn default_threads(&self) -> usize {
        let cores = || std::thread::available_parallelism().map_or(1, usize::from);
        self.shared().map_or(0, |world| (cores() / world.ranks_here()).max(1))
    }

    /// Refuses `what` if there are several ranks.
    pub fn require_one(&self, what: &str) -> Result<()> {
        match self.count() {
            1 => Ok(()),
            _ => Err(Error::Invalid(format!(
                "{what} does not run on several ranks; use one process, or give each rank its \
                 own case and --no-mpi"
            ))),
        }
    }

    pub fn agree<T>(&self, own: Result<T>) -> Result<T> {
        if let Some(world) = self.shared() { world.agree(own) } else { own }
    }

    /// The failure of the lowest rank that has one, so that all exit with the same status.
    pub fn first_failure(&self, own: Option<Failure>) -> Option<Failure> {
        let Some(world) = self.shared() else { return own };
        let own = own.map(|own| [&[own.code], own.message.as_bytes()].concat());
        world.gather(&own.unwrap_or_default()).iter().find_map(|bytes| {
            let (&code, message) = bytes.split_first()?;
            Some(Failure { code, message: String::from_utf8_lossy(message).into_owned() })
        })
    }

    /// Runs `speak` on the first rank while the others wait, because the launcher kills them all
    /// as soon as one exits with a failure.
    pub fn on_first(&self, speak: impl FnOnce()) {
        if self.is_first() {
            speak();
        }
        if let Some(world) = self.shared() {
            world.gather(&[]);
        }
    }

    pub fn share<'a>(&self, problem: Problem<'a>) -> Problem<'a> {
        if let Some(world) = self.shared() { world.share(problem) } else { problem }
    }

    /// The solution, or as much of it as a picture can show.
    pub fn overview<'a>(&self, solution: &'a Solution) -> CowArray<'a, f64, IxDyn> {
        self.shared()
            .map_or_else(|| solution.values().into(), |world| world.overview(solution).into())
    }

    /// Writes the solution to each of `outputs`, of which there are `count` on the first rank and
    /// none on the others.
    pub fn write_field(&self, outputs: &[Output], count: usize, solution: &Solution) -> Result<()> {
        (0..count).try_for_each(|at| match self.shared() {
            Some(world) => {
                world.write_npy(outputs.get(at).map_or("".as_ref(), Output::path), solution)
            }
            None => outputs[at].write_solution(solution),
        })
    }
}

/// A build without MPI has no world to join, so none of these can be called.
#[cfg(not(feature = "mpi"))]
enum World {}

#[cfg(not(feature = "mpi"))]
#[rustfmt::skip]
impl World {
    fn join() -> Option<Self> { None }
    fn rank(&self) -> usize { match *self {} }
    fn ranks(&self) -> usize { match *self {} }
    fn ranks_here(&self) -> usize { match *self {} }
    fn agree<T>(&self, _: Result<T>) -> Result<T> { match *self {} }
    fn gather(&self, _: &[u8]) -> Vec<Vec<u8>> { match *self {} }
    fn share<'a>(&self, _: Problem<'a>) -> Problem<'a> { match *self {} }
    fn overview(&self, _: &Solution) -> ndarray::ArrayD<f64> { match *self {} }
    fn write_npy(&self, _: &std::path::Path, _: &Solution) -> Result<()> { match *self {} }
}
