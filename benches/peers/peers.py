"""Times the peers on a system written by workloads.py: `peers.py DIR [PEER...]`.

Each time is set-up plus solve from a matrix in memory, on all cores, from x = 0 to a relative
residual of 1e-8, which is checked here. Each peer tries several settings and keeps its best.
Prints one JSON line a peer.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyamg
import scipy.fft
import scipy.sparse as sp
import scipy.sparse.linalg
from sksparse.cholmod import cholesky

from measure import CORES, Array

PETSC_CG = Path(__file__).with_name("petsc_cg.py")
PROGRAMS = Path(sys.base_prefix) / "bin"
ON_ALL_CORES = f"--allow-run-as-root --mca pml ob1 --mca btl self,vader -n {CORES}".split()
RANK_ENVIRONMENT = {"GLIBC_TUNABLES": "glibc.malloc.hugetlb=1", "OMP_NUM_THREADS": "1"}
ACCEPTED_RESIDUAL = 2e-8
# PyAMG inverts its coarsest level as a dense matrix, however early the coarsening stalls.
LARGEST_DENSE = 3000

# The seconds, the iterations and the solution.
Outcome = tuple[float, int, Array]
Settings = dict[str, Callable[[], Outcome]]


class Timing(NamedTuple):
    seconds: float
    iterations: int
    setting: str


class Cycle(NamedTuple):
    """A setting of PFMG, in the order of pfmg.c's arguments."""

    relax: int
    pre: int
    post: int
    skip: bool = True
    non_galerkin: bool = True
    constant: bool = False
    alone: bool = False

    def __str__(self) -> str:
        smoother = {1: "weighted Jacobi", 2: "symmetric red-black", 3: "red-black"}[self.relax]
        parts = {
            "alone" if self.alone else "under CG": True,
            f"{smoother} V({self.pre},{self.post})": True,
            "Galerkin": not self.non_galerkin,
            "no skipping": not self.skip,
            "constant entries": self.constant,
        }
        return ", ".join(part for part, applies in parts.items() if applies)


CYCLES = [
    Cycle(1, 1, 1, non_galerkin=False),
    Cycle(1, 2, 2, non_galerkin=False),
    Cycle(1, 1, 1, non_galerkin=False, skip=False),
    Cycle(2, 1, 1),
    Cycle(2, 1, 1, skip=False),
    Cycle(2, 2, 2),
    Cycle(3, 1, 1, alone=True),
    Cycle(3, 1, 2, alone=True),
    Cycle(1, 1, 1, constant=True, non_galerkin=False),
    Cycle(2, 1, 1, constant=True),
    Cycle(2, 2, 2, constant=True),
    Cycle(3, 1, 1, constant=True, alone=True),
    Cycle(3, 1, 2, constant=True, alone=True),
    Cycle(3, 2, 2, constant=True, alone=True),
]


@dataclass
class System:
    path: Path
    matrix: sp.csr_matrix
    rhs: Array
    grid: list[int] | None = None

    @classmethod
    def read(cls, folder: Path) -> "System":
        grid = json.loads((folder / "grid.json").read_text())
        return cls(folder, sp.load_npz(folder / "A.npz"), np.load(folder / "b.npy"), grid)

    @cached_property
    def is_symmetric(self) -> bool:
        return bool(abs(self.matrix - self.matrix.T).max() <= 1e-12 * abs(self.matrix).max())

    def is_solved_by(self, x: Array) -> bool:
        residual = np.linalg.norm(self.rhs - self.matrix @ x)
        return bool(residual <= ACCEPTED_RESIDUAL * np.linalg.norm(self.rhs))


def run_on_ranks(command: Callable[[Path], list[object]]) -> Outcome:
    """Runs `command(scratch)`, which leaves x.f64 in that folder."""
    with tempfile.TemporaryDirectory() as scratch:
        words = [
            str(word) for word in (PROGRAMS / "mpirun", *ON_ALL_CORES, *command(Path(scratch)))
        ]
        printed = subprocess.check_output(words, text=True, env=os.environ | RANK_ENVIRONMENT)
        seconds, iterations = printed.split()[-2:]
        return float(seconds), int(iterations), np.fromfile(Path(scratch) / "x.f64")


def run_pfmg(bands: Array, grid: list[int], cycle: Cycle) -> Outcome:
    def command(scratch: Path) -> list[object]:
        bands.tofile(scratch / "bands.f64")
        return [PROGRAMS / "pfmg", scratch, *map(int, cycle), *reversed(grid)]

    return run_on_ranks(command)


def run_petsc(system: System, options: str) -> Outcome:
    script = [sys.executable, "-B", PETSC_CG, system.path]
    return run_on_ranks(lambda scratch: [*script, scratch / "x.f64", *options.split()])


def run_scipy(system: System, set_up: Callable[[sp.csr_matrix], Any], limit: int) -> Outcome:
    """SciPy's CG; a set-up that fails gives no solution."""
    steps: list[None] = []
    start = time.perf_counter()
    try:
        x, _ = scipy.sparse.linalg.cg(
            system.matrix,
            system.rhs,
            rtol=1e-8,
            maxiter=limit,
            M=set_up(system.matrix),
            callback=lambda _: steps.append(None),
        )
    except ValueError:
        x = np.zeros_like(system.rhs)
    return time.perf_counter() - start, len(steps), x


def pfmg(system: System) -> Settings:
    if not (grid := system.grid):
        return {}
    strides = [int(np.prod(grid[axis + 1 :])) for axis in reversed(range(len(grid)))]
    bands = [np.concatenate([np.zeros(s), system.matrix.diagonal(-s)]) for s in [0, *strides]]
    size = len(system.rhs)
    is_constant = all(
        np.count_nonzero(band == band[-1]) == size - size // side
        for band, side in zip(bands[1:], reversed(grid), strict=True)
    )
    run = partial(run_pfmg, np.concatenate([*bands, system.rhs]), grid)
    return {str(c): partial(run, c) for c in CYCLES if is_constant or not c.constant}


def petsc(system: System, settings: dict[str, str]) -> Settings:
    """Each of `settings` under CG, or else under both methods for an unsymmetric matrix."""
    if not system.is_symmetric:
        settings = {
            f"{name}, under {method}": f"{options} -ksp_type {kind} -ksp_pc_side right"
            for name, options in settings.items()
            for method, kind in [("GMRES", "gmres"), ("BiCGStab", "bcgs")]
        }
    return {name: partial(run_petsc, system, options) for name, options in settings.items()}


def boomeramg(system: System) -> Settings:
    option = "-pc_hypre_boomeramg_"
    lean = (
        f"-pc_type hypre -ksp_max_it 300 {option}coarsen_type HMIS {option}interp_type ext+i"
        f" {option}P_max 4 {option}no_CF {option}relax_type_down l1-Gauss-Seidel"
        f" {option}relax_type_up backward-l1-Gauss-Seidel"
    )
    coarsenings = {"HMIS": lean, "aggressive": f"{lean} {option}agg_nl 1"}
    settings = {
        f"{name}, threshold {threshold}": f"{options} {option}strong_threshold {threshold}"
        for name, options in coarsenings.items()
        for threshold in (0.25, 0.5)
    }
    return petsc(system, settings)


def gamg(system: System) -> Settings:
    base = "-pc_type gamg -ksp_max_it 300"
    settings = {
        "default": base,
        "threshold 0.02": f"{base} -pc_gamg_threshold 0.02",
        "no aggressive coarsening": f"{base} -pc_gamg_aggressive_coarsening 0",
    }
    return petsc(system, settings)


def cholmod(system: System) -> Settings:
    """The sparse Cholesky factorisation of SuiteSparse."""

    def solve() -> Outcome:
        start = time.perf_counter()
        x = cholesky(system.matrix.T)(system.rhs)
        return time.perf_counter() - start, 0, x

    return {"default": solve} if system.is_symmetric else {}


def pyamg_cg(system: System, limit: int = 300) -> Settings:
    def cycle(build: Callable[[sp.csr_matrix], Any], matrix: sp.csr_matrix) -> Any:
        hierarchy = build(matrix)
        if hierarchy.levels[-1].A.shape[0] > LARGEST_DENSE:
            raise ValueError("the coarsening stalled")
        return hierarchy.aspreconditioner()

    builds = {
        "classical": pyamg.ruge_stuben_solver,
        "aggregation": pyamg.smoothed_aggregation_solver,
    }
    return {
        name: partial(run_scipy, system, partial(cycle, build), limit)
        for name, build in builds.items()
    }


def scipy_cg(system: System) -> Settings:
    return {
        "plain": partial(run_scipy, system, lambda _: None, 20000),
        "Jacobi": partial(run_scipy, system, lambda a: sp.diags(1 / a.diagonal()), 20000),
    }


def sine_transform(system: System) -> Settings:
    """The direct solver; it passes the residual check on the plain Laplacian only."""

    def solve(grid: list[int]) -> Outcome:
        start = time.perf_counter()
        modes = [2 - 2 * np.cos(np.pi * np.arange(1, n + 1) / (n + 1)) for n in grid]
        spectrum = scipy.fft.dstn(system.rhs.reshape(grid), type=1, workers=CORES)
        spectrum /= sum(np.ix_(*modes))
        x = scipy.fft.idstn(spectrum, type=1, workers=CORES, overwrite_x=True).ravel()
        return time.perf_counter() - start, 0, x

    return {"scipy.fft.dstn": partial(solve, system.grid)} if system.grid else {}


PEERS: dict[str, Callable[[System], Settings]] = {
    "pfmg": pfmg,
    "boomeramg": boomeramg,
    "gamg": gamg,
    "pyamg": lambda system: pyamg_cg(system) if system.is_symmetric else {},
    "cholmod": cholmod,
    "dst": sine_transform,
    "petsc-plain-cg": lambda system: petsc(system, {"plain": "-pc_type none"}),
    "scipy-cg": scipy_cg,
}
MULTIGRIDS = ["pfmg", "boomeramg", "gamg", "pyamg"]


def best(system: System, settings: Settings, runs: int = 3) -> Timing | None:
    """The quickest setting that reaches the residual; a short one is the best of `runs`."""
    solved = []
    for name, run in settings.items():
        try:
            seconds, iterations, x = run()
        except subprocess.CalledProcessError:
            # Its own message is on the terminal; the other settings may still work.
            print(f"the setting `{name}` failed", file=sys.stderr)
            continue
        if system.is_solved_by(x):
            solved.append(Timing(seconds, iterations, name))
    if not solved:
        return None
    first = min(solved)
    repeats = [settings[first.setting]()[0] for _ in range(runs - 1 if first.seconds < 3 else 0)]
    return first._replace(seconds=min([first.seconds, *repeats]))


def main() -> None:
    system = System.read(Path(sys.argv[1]))
    for peer in sys.argv[2:] or [*MULTIGRIDS, "dst"]:
        timing = best(system, PEERS[peer](system))
        results = timing._asdict() if timing else {"seconds": None}
        print(json.dumps({"peer": peer, **results}), flush=True)


if __name__ == "__main__":
    main()
