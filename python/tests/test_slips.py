"""A slip in an argument is answered in the caller's terms."""

from typing import Any

import numpy as np
import pytest
from scipy.sparse.linalg import MatrixRankWarning

import poisson_solve as ps
from systems import system

A, B, _ = system()
K = np.ones((4, 4))
CALLS = {
    "solve": lambda **options: ps.solve(A, B, **options),
    "columns": lambda **options: ps.solve(A, B[:, None], **options),
    "Solver": lambda **options: ps.Solver(A, **options),
    "Solver.solve": lambda **options: ps.Solver(A).solve(B, **options),
    "cg": lambda **options: ps.cg(A, B, **options),
    "poisson": lambda **options: ps.poisson(K, **options),
    "effective": lambda **options: ps.effective(K, **options),
}


@pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)
@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"tol": 1e-6}, "no option tol= here; use rtol="),
        ({"omega": 1}, "no option omega= here; the options are rtol, atol, maxiter"),
        ({"rtol": "1e-6"}, "rtol must be a number, but is '1e-6'"),
        ({"maxiter": 1e3}, "maxiter must be a whole number"),
    ],
)
def test_a_wrong_option_is_named(call, options, message):
    with pytest.raises(TypeError, match=message):
        call(**options)


def test_an_axis_is_a_name():
    for call in (lambda: ps.effective(K, axis=0), lambda: ps.poisson(K).flux(0)):
        with pytest.raises(TypeError, match='axis must be a name such as "x", but is 0'):
            call()


@pytest.mark.parametrize("call", [ps.poisson, ps.effective])
@pytest.mark.parametrize("domain", [1, (0, 1), (0, 1, 0, 1), [(0, 1), 2], [(0, 1, 2)] * 2, "0:1"])
def test_a_wrong_domain_is_shown_the_right_form(call, domain):
    with pytest.raises(ValueError, match=r"domain must have a \(start, end\) for each axis"):
        call(K, domain=domain)


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({"grid": 10.0}, TypeError, "grid must be n, .* in whole numbers"),
        ({"grid": 4, "bc": {0: 1}}, TypeError, "bc names walls by strings"),
        ({"grid": 4, "bc": "insulated"}, ValueError, "`insulated` is no condition.* the kinds are"),
        ({"grid": 4, "bc": "neumann:z"}, ValueError, "uses z"),
        ({"grid": 4, "k": "k.npy"}, ValueError, "load it and pass the array"),
    ],
)
def test_a_wrong_description_of_a_grid_is_named(arguments, error, message):
    with pytest.raises(error, match=message):
        ps.poisson(**arguments)


def test_numpys_numbers_are_taken_for_pythons():
    numbers = {"rtol": np.float32(1e-9), "maxiter": np.int64(99), "balance": np.True_}
    solution = ps.poisson(1, grid=np.array([4, 4]), domain=np.array([[0, 1]] * 2), **numbers)
    assert solution.probe((0.5, 0.5)) == pytest.approx(ps.poisson(K).probe(0.5, 0.5))


def test_an_option_that_does_not_apply_is_given_its_keyword():
    with pytest.raises(ValueError, match=r'use precond="auto"$'):
        ps.poisson(1, grid=8, k="1+x*y", precond="fft")
    with pytest.raises(ValueError, match=r'use storage="auto"$'):
        ps.solve(A, B, storage="matrix-free")


def test_pairs_may_come_from_an_iterator() -> None:
    def problem() -> dict[str, Any]:
        return {"bc": {"y": "neumann"}, "fix": zip(["x < 0.5"], [1], strict=True)}

    assert ps.poisson(grid=8, **problem()).flows["fix1"] == pytest.approx(2)
    assert ps.study(**problem())["fix1"].value == pytest.approx(2)


def test_an_exception_keeps_its_type_in_a_column_or_a_study() -> None:
    singular, sides = np.array([[1.0, -1], [-1, 1]]), np.ones((2, 2))
    with pytest.raises(ps.NoSolutionError, match="column 0"):
        ps.solve(singular, sides)
    with pytest.warns(MatrixRankWarning):
        assert np.isnan(ps.spsolve(singular, sides)).all()
    with pytest.raises(ps.NotSolvedError):
        ps.study(1, k="1 + x*y", maxiter=1, precond="jacobi")
