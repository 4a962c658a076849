"""Our sum beside NumPy's, which has one thread."""

import numpy as np

import measure
from measure import CORES, duration, print_heading, print_row, versus


def main() -> None:
    flags = measure.parser(__doc__)
    flags.add_argument("sizes", nargs="*", type=float, default=[1e6], help="numbers of values")
    arguments = flags.parse_args()
    print_heading("Values", "NumPy", "Ours, 1 thread", f"Ours, {CORES} threads")
    for size in map(int, arguments.sizes):
        rows = measure.bench(arguments.program, "sum", "--sizes", size, "--threads", CORES)
        theirs = measure.median_seconds(np.random.default_rng(1).random(size).sum)
        times = [
            measure.median_of(rows, operation="sum", method="poisson-solve", threads=threads)
            for threads in (1, CORES)
        ]
        print_row(size, duration(theirs), *(versus(time, theirs) for time in times))


if __name__ == "__main__":
    main()
