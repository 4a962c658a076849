"""A repeated solve with `--precond fft` beside type-II sine transforms from SciPy and ducc0.

The problem is the cell-centred Laplacian with u = 0 on the walls. Ours starts from zero and checks
its residual in the time; the peers' residuals are checked outside it.
"""

from functools import partial

import ducc0
import numpy as np
import scipy.fft

import measure
from measure import CORES, Array, duration, print_heading, print_row


def by_scipy(b: Array, inverse_eigenvalues: Array, _: Array) -> Array:
    spectrum = scipy.fft.dstn(b, type=2, workers=CORES)
    spectrum *= inverse_eigenvalues
    return np.asarray(scipy.fft.idstn(spectrum, type=2, workers=CORES, overwrite_x=True))


def by_ducc(b: Array, inverse_eigenvalues: Array, x: Array) -> Array:
    ducc0.fft.dst(b, type=2, out=x, nthreads=CORES)
    x *= inverse_eigenvalues
    ducc0.fft.dst(x, type=3, inorm=2, out=x, nthreads=CORES)
    return x


def laplacian(u: Array) -> Array:
    product = np.zeros_like(u)
    for axis in range(u.ndim):
        before, after = -u.take([0], axis), -u.take([-1], axis)
        product -= np.diff(u, 2, axis, prepend=before, append=after)
    return product


def time_peers(shape: list[int]) -> list[float]:
    b, x = np.random.default_rng(1).standard_normal(shape), np.empty(shape)
    modes = [2 - 2 * np.cos(np.pi * np.arange(1, n + 1) / n) for n in shape]
    inverse_eigenvalues = 1 / np.asarray(sum(np.ix_(*modes)))
    solves = [partial(solve, b, inverse_eigenvalues, x) for solve in (by_scipy, by_ducc)]
    for solve in solves:
        if not np.linalg.norm(b - laplacian(solve())) <= 1e-8 * np.linalg.norm(b):
            raise RuntimeError(f"{solve.func.__name__} does not solve the problem")
    return [measure.median_seconds(solve) for solve in solves]


def main() -> None:
    flags = measure.parser(__doc__)
    flags.add_argument("grids", nargs="*", default=["1000x1000", "100x100x100"], help="NXxNY[xNZ]")
    arguments = flags.parse_args()
    print_heading("Grid", "scipy.fft", "ducc0", "Ours", "Over SciPy", "Over ducc0")
    for grid in arguments.grids:
        wanted = ["--sizes", grid, "--precond", "fft", "--threads", CORES, "--limit", 60]
        (row,) = measure.bench(arguments.program, "solve", *wanted)
        ours = row["repeat_seconds"]["median"]
        theirs = time_peers([int(cells) for cells in reversed(row["grid"].split("x"))])
        ratios = [f"{seconds / ours:.2f}x" for seconds in theirs]
        print_row(row["grid"], *map(duration, [*theirs, ours]), *ratios)


if __name__ == "__main__":
    main()
