"""Each kind of job through the library, the program and Python, from 100 unknowns up.

It needs our Python package. The library's time is what the program reports for its own calls.
"""

import subprocess
import tempfile
import timeit
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
import poisson_solve as ps
import scipy.sparse as sp

import elements
import measure
from measure import duration, print_heading, print_row
from volumes import convection, diffusion

# The name, the program's arguments, and the same job in Python.
Job = tuple[str, list[object], Callable[[], object]]

K = "exp(sin(9*x*y))"
DISC = "(x-0.5)^2 + (y-0.5)^2 < 0.1"
# From here on, only grids with no CSR matrix are timed.
HUGE = 10**7


def grids(unknowns: int) -> Iterator[Job]:
    side, edge = round(unknowns ** (1 / 2)), round(unknowns ** (1 / 3))
    storage = "matrix-free" if unknowns > HUGE else "auto"
    flags = ["--storage", storage, "--source", 1, "--grid"]
    solve = partial(ps.poisson, 1, storage=storage)
    yield "Constant `k`", [*flags, side], partial(solve, grid=side)
    yield "Varying `k`", [*flags, side, "--k", K], partial(solve, grid=side, k=K)
    if unknowns <= HUGE:
        cube = [*flags, f"{edge}x{edge}x{edge}", "--k", K]
        yield "The same in 3D", cube, partial(solve, grid=(edge,) * 3, k=K)
        electrode = partial(solve, grid=side, fix=[(DISC, 1)])
        yield "An electrode", [*flags, side, "--fix", DISC, 1], electrode


def files(unknowns: int, folder: Path) -> Iterator[Job]:
    side, rng = round(unknowns ** (1 / 2)), np.random.default_rng(1)
    matrix_file, array_file = folder / "A.npz", folder / "b.npy"
    matrices = {
        "A given Laplacian": diffusion(np.ones((side, side))),
        "Triangles": elements.linear(rng, side, 2),
        "Convection": convection(side, 2),
    }
    for name, workload in matrices.items():
        matrix, b = workload.matrix, rng.standard_normal(workload.matrix.shape[0])
        sp.save_npz(matrix_file, matrix, compressed=False)
        np.save(array_file, b)
        yield name, ["--matrix", matrix_file, "--rhs", array_file], partial(ps.solve, matrix, b)


def least_seconds(work: Callable[[], object]) -> float:
    """Of as many runs as fit in a second, and of two at least unless one takes ten."""
    once = timeit.timeit(work, number=1)
    runs = 0 if once > 10 else min(max(1, int(1 / once)), 30)
    return min([once, *timeit.repeat(work, number=1, repeat=runs)])


def times(command: list[object], in_python: Callable[[], object]) -> str:
    calls: list[float] = []

    def run() -> None:
        phases = measure.report(*command)["seconds"]
        calls.append(sum(phases[phase] for phase in ("assemble", "setup", "solve")))

    whole = least_seconds(run)
    return " / ".join(map(duration, [min(calls), whole, least_seconds(in_python)]))


def main() -> None:
    flags = measure.parser(__doc__)
    flags.add_argument("sizes", type=float, nargs="*", default=[1e2, 1e4, 1e6], help="unknowns")
    arguments = flags.parse_args()
    version = [arguments.program, "--version"]
    start = least_seconds(lambda: subprocess.run(version, capture_output=True, check=True))
    print(f"Starting the program takes {duration(start)}.")
    print_heading("Job", "Unknowns", "Library / program / Python")
    with tempfile.TemporaryDirectory() as folder:
        for size in map(int, arguments.sizes):
            for jobs in [grids(size), files(size, Path(folder)) if size <= HUGE else []]:
                for name, words, call in jobs:
                    print_row(name, f"{size:g}", times([arguments.program, *words], call))


if __name__ == "__main__":
    main()
