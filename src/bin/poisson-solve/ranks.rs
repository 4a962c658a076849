//! The processes that `mpirun` started. Usually there is one, and nothing here does anything.

use ndarray::{CowArray, IxDyn};
#[cfg(feature = "mpi")]
use poisson_solve::distributed::World;
use poisson_solve::io::Output;
use poisson_solve::{Error, Problem, Result, Solution};

use crate::args::{Command, OutputArguments};

/// Where Open MPI and MPICH leave the number of ranks and each one's own.
const LAUNCHERS: [[&str; 2]; 2] =
    [["OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_RANK"], ["PMI_SIZE", "PMI_RANK"]];

pub struct Ranks {
    count: usize,
    rank: usize,
    world: Option<World>,
}

impl Ranks {
    pub fn start() -> Self {
        let number = |name| std::env::var(name).ok()?.parse().ok();
        let launched = LAUNCHERS.iter().find_map(|[count, rank]| number(count).zip(number(rank)));
        // Starting MPI takes longer than most solves, so a plain run goes without.
        let is_shared =
            launched.map_or(std::env::var_os("PMIX_RANK").is_some(), |(count, _)| count > 1);
        let world = if is_shared { World::join() } else { None };
        let (count, rank) = world
            .as_ref()
            .map(|world| (world.ranks(), world.rank()))
            .or(launched)
            .unwrap_or((1, 0));
        Self { count, rank, world }
    }

    fn shared(&self) -> Option<&World> {
        self.world.as_ref().filter(|_| self.count > 1)
    }

    pub fn count(&self) -> usize {
        self.count
    }

    pub fn is_first(&self) -> bool {
        self.rank == 0
    }

    /// This rank's share of the cores; 0 leaves it to rayon.
    pub fn default_threads(&self) -> usize {
        let cores = || std::thread::available_parallelism().map_or(1, usize::from);
        self.shared().map_or(0, |world| (cores() / world.ranks_here()).max(1))
    }

    pub fn check(&self, command: Option<&Command>) -> Result<()> {
        match (self.count, command) {
            (0 | 1, _) => Ok(()),
            (count, _) if self.world.is_none() => Err(Error::Invalid(format!(
                "this build has no MPI, so each of the {count} ranks would solve the whole problem; build it with \
                 --features mpi, or run it without mpirun"
            ))),
            (_, None) => Ok(()),
            (_, Some(_)) => refuse("a subcommand (compare, bench, effective)"),
        }
    }

    pub fn check_outputs(&self, wanted: &OutputArguments) -> Result<()> {
        let is_npy = |path: &std::path::PathBuf| {
            path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("npy"))
        };
        let unshared = [
            ("--flux", wanted.flux.is_some()),
            ("--export-matrix", wanted.export_matrix.is_some()),
            ("--export-rhs", wanted.export_rhs.is_some()),
            ("-o in a format other than .npy", !wanted.output.iter().all(is_npy)),
        ];
        unshared
            .iter()
            .find(|(_, is_wanted)| *is_wanted && self.count > 1)
            .map_or(Ok(()), |(what, _)| refuse(what))
    }

    pub fn agree<T>(&self, own: Result<T>) -> Result<T> {
        if let Some(world) = self.shared() { world.agree(own) } else { own }
    }

    pub fn share<'a>(&self, problem: Problem<'a>) -> Problem<'a> {
        if let Some(world) = self.shared() { world.share(problem) } else { problem }
    }

    /// The solution, or as much of it as a picture can show.
    pub fn overview<'a>(&self, solution: &'a Solution) -> CowArray<'a, f64, IxDyn> {
        self.shared()
            .map_or_else(|| solution.values().into(), |world| world.overview(solution).into())
    }

    pub fn write_field(&self, output: &Output, solution: &Solution) -> Result<()> {
        match self.shared() {
            Some(world) => world.write_npy(output.path(), solution),
            None => output.write_field(
                solution.values(),
                solution.grid().origin(),
                solution.grid().spacing(),
            ),
        }
    }
}

fn refuse(what: &str) -> Result<()> {
    Err(Error::Invalid(format!("{what} does not run on several ranks; use one process")))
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
    fn share<'a>(&self, _: Problem<'a>) -> Problem<'a> { match *self {} }
    fn overview(&self, _: &Solution) -> ndarray::ArrayD<f64> { match *self {} }
    fn write_npy(&self, _: &std::path::Path, _: &Solution) -> Result<()> { match *self {} }
}
