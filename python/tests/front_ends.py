"""The program and the Python package behind one interface, so that a case is written once."""

import json
import subprocess
from dataclasses import asdict
from itertools import count

import numpy as np
from scipy import sparse

import poisson_solve as ps


class Package:
    """`solve` and `poisson` return the solution and the report, and raise as the package does."""

    balance = "balance=True"

    def solve(self, A, b, x0=None, **options):
        result = ps.solve(A, b, x0, **options)
        return result.x, asdict(result.report)

    def poisson(self, **problem):
        solution = ps.poisson(**problem)
        return solution.u, {**asdict(solution.report), "flows": solution.flows}

    def effective(self, k):
        return ps.effective(k).conductivity


class Program:
    """The same calls, as files and flags."""

    balance = "--balance"

    def __init__(self, path, folder):
        self.path, self.folder, self.numbers = path, folder, count()

    def solve(self, A, b, x0=None, **options):
        sparse.save_npz(self.folder / "A.npz", A if A.format == "coo" else sparse.csr_array(A))
        return self._solution("--matrix", "A.npz", *self._flags(rhs=b, guess=x0, **options))

    def poisson(self, *, grid=None, bc=None, domain=None, **rest):
        cells = grid if grid is None else "x".join(map(str, np.atleast_1d(grid)))
        box = domain and ",".join(f"{start}:{end}" for start, end in domain)
        walls = [f"--bc={names}={kind}" for names, kind in (bc or {}).items()]
        return self._solution(*walls, *self._flags(grid=cells, domain=box, **rest))

    def effective(self, k):
        return self.run("effective", self._word(k))["conductivity"]

    def run(self, *words):
        command = [self.path, *words, "--json"]
        done = subprocess.run(command, cwd=self.folder, capture_output=True, text=True, timeout=300)
        assert done.returncode in (0, 1, 2), done
        if done.returncode == 1:
            raise ps.NotSolvedError(done.stderr, report=json.loads(done.stdout))
        if done.returncode == 2:
            kinds = {"no solution exists": ps.NoSolutionError, "of memory": MemoryError}
            kind = next((kinds[words] for words in kinds if words in done.stderr), ValueError)
            raise kind(done.stderr)
        return json.loads(done.stdout)

    def _solution(self, *words):
        report = self.run(*words, "-o", "x.npy")
        return np.load(self.folder / "x.npy"), {**report, **report["analysis"]}

    def _flags(self, **options):
        return [
            f"--{name}" if value is True else f"--{name}={self._word(value)}"
            for name, value in options.items()
            if value is not None
        ]

    def _word(self, value):
        if not isinstance(value, np.ndarray):
            return str(value)
        name = f"input{next(self.numbers)}.npy"
        np.save(self.folder / name, value)
        return name
