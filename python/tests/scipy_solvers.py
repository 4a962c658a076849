"""A pytest plug-in that puts our solvers in the place of SciPy's, for SciPy's own tests of them.

Usage: pytest -p scipy_solvers --pyargs scipy.sparse.linalg._isolve.tests.test_iterative
"""

import importlib

import pytest

import poisson_solve

OURS = [poisson_solve.cg, poisson_solve.minres, poisson_solve.gmres]

for solver in OURS:
    setattr(importlib.import_module("scipy.sparse.linalg._isolve"), solver.__name__, solver)


def pytest_collection_modifyitems(items: list[pytest.Item]) -> None:
    """Keeps the tests that call one of ours."""

    def calls_ours(item: pytest.Item) -> bool:
        given = getattr(getattr(item, "callspec", None), "params", {})
        solver = given.get("solver") or getattr(given.get("case"), "solver", None)
        if item.name.startswith("test_maxiter["):
            # It wants a deprecation warning from gmres, and minres to fail on a diagonal matrix.
            return solver is poisson_solve.cg
        # This one loops over the solvers itself.
        is_shared = item.name.startswith("test_precond_inverse")
        return is_shared or (solver in OURS and not item.name.startswith("test_show"))

    items[:] = filter(calls_ours, items)
