"""What asymmetry costs us: convection at each Peclet number, and a Laplacian with ghost points."""

import tempfile
from pathlib import Path

import numpy as np
import scipy.sparse as sp

import measure
import ours
from measure import Array, duration, print_heading, print_row
from peers import Timing
from volumes import convection

PECLET_NUMBERS = [1.0, 1e1, 1e2, 1e3, 1e4, 1e5]


def solve(program: Path, runs: int, matrix: sp.csr_matrix, rhs: Array) -> Timing:
    with tempfile.TemporaryDirectory() as scratch:
        files = Path(scratch, "A.npz"), Path(scratch, "b.npy")
        sp.save_npz(files[0], matrix, compressed=False)
        np.save(files[1], rhs)
        timing, is_solved = ours.best_of(runs, program, "--matrix", files[0], "--rhs", files[1])
    if not is_solved:
        raise RuntimeError("a system was not solved")
    return timing


def cell(timing: Timing) -> str:
    return f"{duration(timing.seconds)} ({timing.iterations}) {timing.setting}"


def ghost_points(side: int) -> tuple[sp.csr_matrix, Array]:
    """The Neumann Laplacian on nodes, and the volumes that make it symmetric."""
    line = sp.lil_matrix(2 * np.eye(side) - np.eye(side, k=1) - np.eye(side, k=-1))
    line[0, 1] = line[-1, -2] = -2
    widths = np.ones(side)
    widths[[0, -1]] = 0.5
    return sp.csr_matrix(sp.kronsum(line, line, format="csr")), np.outer(widths, widths).ravel()


def main() -> None:
    flags = measure.parser(__doc__)
    flags.add_argument("side_2d", type=int, nargs="?", default=1000)
    flags.add_argument("side_3d", type=int, nargs="?", default=100)
    arguments = flags.parse_args()
    program, rng = arguments.program, np.random.default_rng(1)

    matrix, volumes = ghost_points(arguments.side_2d)
    rhs = rng.standard_normal(len(volumes))
    rhs -= np.average(rhs, weights=volumes)
    given = solve(program, 7, matrix, rhs)
    symmetric = solve(program, 7, sp.csr_matrix(sp.diags(volumes) @ matrix), volumes * rhs)
    print_heading("With ghost points", "Scaled to be symmetric", "Ratio")
    print_row(cell(given), cell(symmetric), f"{given.seconds / symmetric.seconds:.2f}")

    print_heading("Peclet number", "convection2d", "convection3d")
    for peclet in PECLET_NUMBERS:
        sides = [(arguments.side_2d, 2), (arguments.side_3d, 3)]
        matrices = (convection(side, dims, peclet).matrix for side, dims in sides)
        timings = [solve(program, 1, it, rng.standard_normal(it.shape[0])) for it in matrices]
        print_row(f"{peclet:g}", *map(cell, timings))


if __name__ == "__main__":
    main()
