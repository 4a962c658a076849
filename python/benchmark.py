"""Times the installed package against the Rust program, and against SciPy's `cg`.

Build both for release, and run `python python/benchmark.py target/release/poisson-solve`.
"""

import argparse
import json
import subprocess
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
from scipy import sparse
from scipy.sparse import linalg

import poisson_solve as ps

RTOL = 1e-8


def system(side):
    line = sparse.diags_array([-1.0, 2.0, -1.0], offsets=[-1, 0, 1], shape=(side, side))
    b = np.random.default_rng(1).standard_normal(side * side)
    return sparse.csr_array(sparse.kronsum(line, line)), b


def seconds(call):
    began = time.perf_counter()
    result = call()
    elapsed = time.perf_counter() - began
    del result  # The program does not count freeing its solution either.
    return elapsed


def best(call):
    """The least time of as many runs as fit in a second, and of one at least."""
    times = [seconds(call)]
    while sum(times) < 1:
        times.append(seconds(call))
    return min(times)


def program_seconds(program, flags, phases):
    run = subprocess.run([program, *flags, "--json"], check=True, capture_output=True)
    own = json.loads(run.stdout)["seconds"]
    return sum(own[phase] for phase in phases)


def against_the_program(program, side, repeats):
    A, b = system(side)
    print(f"{side * side:,} unknowns, best of {repeats}, with no reading or writing of files")
    print(f"{'call':<10}{'Rust ms':>10}{'Python ms':>12}{'overhead':>10}")
    with tempfile.TemporaryDirectory() as folder:
        matrix, rhs, source = (Path(folder, name) for name in ("A.npz", "b.npy", "f.npy"))
        sparse.save_npz(matrix, A, compressed=False)
        np.save(rhs, b)
        np.save(source, b.reshape(side, side))
        jobs = {
            "poisson": (partial(ps.poisson, b.reshape(side, side)), ["--source", source]),
            "solve": (partial(ps.solve, A, b), ["--matrix", matrix, "--rhs", rhs]),
        }
        for name, (call, flags) in jobs.items():
            in_rust = partial(program_seconds, program, flags, ["assemble", "setup", "solve"])
            # In turns, so that a busy spell slows both.
            rust, python = np.min([(in_rust(), seconds(call)) for _ in range(repeats)], axis=0)
            print(f"{name:<10}{1e3 * rust:>10.1f}{1e3 * python:>12.1f}{python / rust - 1:>10.1%}")


def against_scipy(sides):
    print(f"cg on a 2D Laplacian to rtol={RTOL}, set-up included")
    print(f"{'unknowns':>10}{'SciPy ms':>12}{'ours ms':>12}{'speed-up':>10}")
    for side in sides:
        A, b = system(side)
        x, info = ps.cg(A, b, rtol=RTOL)
        assert info == 0
        assert np.linalg.norm(b - A @ x) <= RTOL * np.linalg.norm(b)
        theirs, ours = (best(partial(cg, A, b, rtol=RTOL)) for cg in (linalg.cg, ps.cg))
        print(f"{side * side:>10,}{1e3 * theirs:>12.3f}{1e3 * ours:>12.3f}{theirs / ours:>10.1f}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", help="the path of poisson-solve")
    parser.add_argument("--side", type=int, default=1000, help="the largest grid's side")
    parser.add_argument("--repeats", type=int, default=9, help="runs against the program")
    arguments = parser.parse_args()
    against_the_program(arguments.program, arguments.side, arguments.repeats)
    print()
    against_scipy([*(n for n in (10, 18, 32, 100, 316) if n < arguments.side), arguments.side])


if __name__ == "__main__":
    main()
