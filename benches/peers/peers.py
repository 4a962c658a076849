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
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyamg
import scipy.fft
import scipy.sparse as sp
import scipy.sparse.linalg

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


def run_pfmg(system: System, grid: list[int], setting: str) -> Outcome:
    def command(scratch: Path) -> list[object]:
        strides = [int(np.prod(grid[axis + 1 :])) for axis in reversed(range(len(grid)))]
        bands = [np.concatenate([np.zeros(s), system.matrix.diagonal(-s)]) for s in [0, *strides]]
        np.concatenate([*bands, system.rhs]).tofile(scratch / "bands.f64")
        return [PROGRAMS / "pfmg", scratch, *setting.split(), *reversed(grid)]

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
    """A setting is the relaxation, its sweeps, whether to skip some, and the kind of RAP."""
    settings = ["1 1 1 0", "1 2 1 0", "1 1 0 0", "2 1 1 1", "2 1 0 1", "2 2 1 1"]
    grid = system.grid
    return {setting: partial(run_pfmg, system, grid, setting) for setting in settings if grid}


def boomeramg(system: System) -> Settings:
    option = "-pc_hypre_boomeramg_"
    lean = (
        f"-pc_type hypre -ksp_max_it 300 {option}coarsen_type HMIS {option}interp_type ext+i"
        f" {option}P_max 4 {option}no_CF {option}relax_type_down l1-Gauss-Seidel"
        f" {option}relax_type_up backward-l1-Gauss-Seidel"
    )
    aggressive = f"{lean} {option}agg_nl 1"
    settings = {
        "lean": lean,
        "aggressive": aggressive,
        "aggressive 0.5": f"{aggressive} {option}strong_threshold 0.5",
    }
    return {name: partial(run_petsc, system, options) for name, options in settings.items()}


def gamg(system: System) -> Settings:
    base = "-pc_type gamg -ksp_max_it 300"
    return {
        "default": partial(run_petsc, system, base),
        "threshold 0.02": partial(run_petsc, system, f"{base} -pc_gamg_threshold 0.02"),
    }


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
    "pyamg": pyamg_cg,
    "dst": sine_transform,
    "petsc-plain-cg": lambda system: {"plain": partial(run_petsc, system, "-pc_type none")},
    "scipy-cg": scipy_cg,
}
MULTIGRIDS = ["pfmg", "boomeramg", "gamg", "pyamg"]


def best(system: System, settings: Settings, runs: int = 3) -> Timing | None:
    """The quickest setting that reaches the residual; a short one is the best of `runs`."""
    solved = []
    for name, run in settings.items():
        seconds, iterations, x = run()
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
