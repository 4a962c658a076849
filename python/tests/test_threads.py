"""Signals, callbacks, threads and forks."""

import multiprocessing
import os
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from scipy.sparse.linalg import LinearOperator

import poisson_solve as ps
from systems import LARGE, SMALL, assert_close, line, noise, system

both_sizes = pytest.mark.parametrize("side", [SMALL, LARGE])
on_unix = pytest.mark.skipif(os.name != "posix", reason="needs Unix's signals and fork")


def endless(rows):
    """Plain CG on a line whose scales span 1e12 takes many minutes."""
    scales = 10 ** np.random.default_rng(1).uniform(-3, 3, rows)
    A = line(rows).multiply(np.atleast_2d(scales)).multiply(scales[:, None]).tocsr()
    return A, noise(rows)


@on_unix
@pytest.mark.parametrize("rows", [5000, 200_000])
def test_ctrl_c_from_another_thread_stops_a_solve_and_leaves_the_solver_usable(rows):
    A, b = endless(rows)
    solver = ps.Solver(A, precond="none", maxiter=10**9)
    # The timer can only fire if the solve has released the GIL.
    timer = threading.Timer(0.3, os.kill, (os.getpid(), signal.SIGINT))
    began = time.monotonic()
    timer.start()
    try:
        with pytest.raises(KeyboardInterrupt):
            solver.solve(b)
    finally:
        timer.cancel()
    assert time.monotonic() - began < 10
    assert not solver.solve(0 * b).x.any()


@both_sizes
@pytest.mark.parametrize("place", ["A", "M", "cg", "solve", "poisson"])
@pytest.mark.parametrize("kind", [ZeroDivisionError, KeyboardInterrupt])
def test_an_exception_comes_back_as_itself_from_the_calling_thread(side, place, kind):
    A, b, _ = system(side)
    error, callers = kind(), []

    def fail(x):
        callers.append(threading.current_thread())
        raise error

    operator = LinearOperator(A.shape, fail, dtype=float)
    calls = {
        "A": lambda: ps.cg(operator, b),
        "M": lambda: ps.cg(A, b, M=operator),
        "cg": lambda: ps.cg(A, b, callback=fail),
        "solve": lambda: ps.solve(A, b, callback=fail),
        "poisson": lambda: ps.poisson(1, grid=side, callback=fail),
    }
    with pytest.raises(kind) as caught:
        calls[place]()
    assert caught.value is error
    assert callers == [threading.current_thread()]


@both_sizes
@pytest.mark.parametrize("threads", [1, 2])
def test_a_solve_may_run_inside_another(side, threads):
    A, b, x = system(side)
    M = ps.Solver(A, threads=threads).aspreconditioner()
    assert_close(ps.cg(A, b, M=M, rtol=1e-10, threads=threads)[0], x)


def test_a_callback_cannot_use_its_own_solver():
    A, b, _ = system()
    solver = ps.Solver(A)
    with pytest.raises(RuntimeError, match="borrowed"):
        solver.solve(b, callback=solver.solve)


def test_the_number_of_threads_changes_no_bit():
    A, b, _ = system(LARGE)
    first, *others = (ps.solve(A, b, threads=threads).x for threads in (1, 2, 3))
    assert all(np.array_equal(first, other) for other in others)


@both_sizes
@pytest.mark.parametrize("share", [lambda solver: solver, ps.Solver.copy], ids=["one", "copies"])
def test_threads_may_solve_at_once(side, share):
    A, b, x = system(side)
    solver = ps.Solver(A)
    with ThreadPoolExecutor(3) as pool:
        found = list(pool.map(lambda scale: share(solver).solve(scale * b).x / scale, range(1, 7)))
    assert_close(np.array(found), [x] * 6)


@on_unix
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.parametrize("side", [SMALL, 75, LARGE])
def test_a_process_forked_after_a_solve_can_solve(side):
    A, b, x = system(side)
    solver = ps.Solver(A)

    def solve_in_every_way():
        assert_close(solver.solve(b).x, x)
        assert_close(ps.solve(A, b, precond="amg").x, x)
        assert ps.poisson(1, grid=side).flows["xmin"] == pytest.approx(-0.25)

    solve_in_every_way()
    child = multiprocessing.get_context("fork").Process(target=solve_in_every_way, daemon=True)
    child.start()
    child.join(60)
    assert child.exitcode == 0


@pytest.mark.skipif(not os.path.exists("/proc/self/statm"), reason="needs Linux's /proc")
def test_a_thread_that_has_solved_leaves_no_memory_behind():
    # A fresh process, since memory that other tests have freed would hide a leak.
    script = """
import mmap, threading, poisson_solve as ps
def resident_after(count):
    for _ in range(count):
        thread = threading.Thread(target=lambda: ps.poisson(1, grid=2))
        thread.start()
        thread.join()
    return int(open("/proc/self/statm").read().split()[1]) * mmap.PAGESIZE
before = resident_after(500)
print((resident_after(2000) - before) / 2000)
"""
    bytes_a_thread = float(subprocess.check_output([sys.executable, "-c", script]))
    assert bytes_a_thread < 1000
