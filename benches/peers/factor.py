"""Our Python package beside CHOLMOD, both in this process.

First on each matrix of a folder that takes CHOLMOD over a millisecond, and then for many
right-hand sides on the element workloads.
"""

import argparse
import statistics
import timeit
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import poisson_solve as ps
import scipy.sparse as sp
from sksparse.cholmod import CholmodError, cholesky

import workloads
from matrices import read
from measure import Array, duration, print_heading, print_row, versus

COLUMNS = 32
STEPS = 50


def least(runs: int, work: Callable[[], object]) -> float:
    return min(timeit.repeat(work, number=1, repeat=runs))


def cholmod_steps(matrix: sp.csc_matrix, sources: list[Array]) -> None:
    factor = cholesky(matrix)
    for b in sources:
        factor(b)


def our_steps(matrix: sp.csr_matrix, sources: list[Array]) -> None:
    solver = ps.Solver(matrix)
    for b in sources:
        solver.solve(b)


def single_solves(folder: Path) -> None:
    print_heading("Matrix", "CHOLMOD", "Ours")
    ratios = []
    for path in sorted(folder.glob("*.mtx*")):
        system = read(path)
        try:
            theirs = least(7, partial(cholmod_steps, system.matrix.tocsc(), [system.rhs]))
        except CholmodError:
            continue
        if theirs > 1e-3:
            own = least(7, partial(ps.solve, system.matrix, system.rhs))
            print_row(path.name.split(".")[0], duration(theirs), versus(own, theirs))
            ratios.append(theirs / own)
    print_row("Geometric mean", "", f"**{statistics.geometric_mean(ratios):.2f}x**")


def many_solves(name: str, folder: Path, has_steps: bool) -> None:
    matrix = sp.load_npz(folder / "A.npz")
    sources = np.random.default_rng(1).standard_normal((STEPS, matrix.shape[0]))
    one = least(2, partial(ps.solve, matrix, sources[0]))
    each = least(2, partial(ps.solve, matrix, sources[:COLUMNS].T)) / COLUMNS
    steps = ["", ""]
    if has_steps:
        theirs = least(1, partial(cholmod_steps, matrix.tocsc(), list(sources)))
        own = least(1, partial(our_steps, matrix, list(sources)))
        steps = [duration(theirs), versus(own, theirs)]
    print_row(name, duration(one), versus(each, one), *steps)


def main() -> None:
    flags = argparse.ArgumentParser(description=__doc__)
    flags.add_argument("folder", type=Path, help="holds .mtx or .mtx.gz files")
    workloads.add_flags(flags, ["fem2d", "fem3d"])
    arguments = flags.parse_args()
    single_solves(arguments.folder)
    print_heading("System", "One", f"Each of {COLUMNS}", f"CHOLMOD, {STEPS} in turn", "Ours")
    for chosen in arguments.workloads:
        many_solves(str(chosen), workloads.ready(chosen, arguments), "2d" in chosen.name)


if __name__ == "__main__":
    main()
