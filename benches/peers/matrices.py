"""Our default solve beside SciPy's CG, PyAMG and CHOLMOD, on each matrix of a folder."""

import statistics
import warnings
from pathlib import Path

import numpy as np
import scipy.io
import scipy.sparse as sp

import measure
import ours
import peers
from measure import duration, print_heading, print_row
from peers import System, Timing

METHODS = ["plain", "Jacobi", "aggregation", "classical", "CHOLMOD"]
RUNS = 3


def read(path: Path) -> System:
    """The matrix, with the right-hand side that our program takes when it is given none."""
    matrix = sp.csr_matrix(scipy.io.mmread(path), dtype=float)
    return System(path, matrix, matrix @ (1 + np.arange(matrix.shape[0]) % 7 / 7))


def time_peers(system: System) -> list[Timing | None]:
    """Each method's time, and then the best of them."""
    settings = peers.scipy_cg(system) | peers.pyamg_cg(system, limit=2000)
    settings["CHOLMOD"] = peers.cholmod(system)["default"]
    # A method that breaks down warns at each step, and the table says that it failed.
    with warnings.catch_warnings(record=True):
        timings = [peers.best(system, {name: settings[name]}, RUNS) for name in METHODS]
    return [*timings, min(filter(None, timings), default=None)]


def cell(timing: Timing | None) -> str:
    return f"{duration(timing.seconds)} ({timing.iterations})" if timing else "not solved"


def main() -> None:
    flags = measure.parser(__doc__)
    flags.add_argument("folder", type=Path, help="holds .mtx or .mtx.gz files")
    arguments = flags.parse_args()
    print_heading("Matrix", "Ours", *METHODS, "Speed over the best")
    ratios: list[list[float]] = [[] for _ in range(len(METHODS) + 1)]
    for path in sorted(arguments.folder.glob("*.mtx*")):
        own, is_solved = ours.best_of(RUNS, arguments.program, "--matrix", path)
        theirs = time_peers(read(path))
        for column, timing in zip(ratios, theirs, strict=True):
            if is_solved and timing:
                column.append(timing.seconds / own.seconds)
        ratio = f"{ratios[-1][-1]:.2f}x" if is_solved and theirs[-1] else ""
        our_cell = f"{cell(own if is_solved else None)} {own.setting}"
        print_row(path.name.split(".")[0], our_cell, *map(cell, theirs[:-1]), ratio)
    means = [f"**{statistics.geometric_mean(r):.2f}x** on {len(r)}" if r else "" for r in ratios]
    print_row("Our speed over each, geometric mean", "", *means)


if __name__ == "__main__":
    main()
