import pickle

import numpy as np
import pytest
from scipy import sparse
from scipy.sparse import linalg

import poisson_solve as ps
from systems import LARGE, SMALL, assert_close, direct, laplacian, noise, system


@pytest.mark.parametrize("side", [SMALL, LARGE])
def test_the_report_tells_the_true_residual(side):
    A, b, x = system(side)
    result = ps.solve(A, b)
    assert_close(result.x, x)
    report = result.report
    assert report.status == "converged"
    residual = np.linalg.norm(b - A @ result.x) / np.linalg.norm(b)
    assert report.relative_residual == pytest.approx(residual, rel=1e-3)
    assert len(result.history) == len(report.seconds) == report.iterations + 1


@pytest.mark.parametrize("precond", ["none", "jacobi", "mg", "amg", "fft"])
def test_each_preconditioner_gives_the_answer(precond):
    A, b, x = system(40)
    result = ps.solve(A, b, precond=precond)
    assert result.report.preconditioner == precond
    assert_close(result.x, x)


@pytest.mark.parametrize("count", [1, 3])
@pytest.mark.parametrize("order", "CF")
def test_each_column_is_a_right_hand_side(count, order):
    A, b = laplacian(SMALL), np.asarray(noise(100, count), order=order)
    result = ps.solve(A, b)
    assert_close(result.x, direct(A, b))
    assert len(result.reports) == count
    assert ps.solve(A, b, direct(A, b)).report.iterations == 0


def test_a_failure_names_its_column():
    b = noise(100, 3)
    b[7, 2] = np.nan
    with pytest.raises(ValueError, match=r"column 2.*row 7"):
        ps.solve(laplacian(SMALL), b)


def test_an_unsolved_system_raises_with_its_last_iterate():
    A, b, _ = system(LARGE)
    with pytest.raises(ps.NotSolvedError, match="not solved: max-iterations after 2") as caught:
        ps.solve(A, b, maxiter=2, precond="mg")
    error = pickle.loads(pickle.dumps(caught.value))
    assert error.report.status == "max-iterations"
    residual = np.linalg.norm(b - A @ error.x) / np.linalg.norm(b)
    assert error.report.relative_residual == pytest.approx(residual)


def test_a_tolerance_holds_for_one_call():
    A, b, _ = system(LARGE)
    solver = ps.Solver(A, rtol=1e-10, precond="mg")
    assert solver.solve(b, rtol=1e-2).report.relative_residual > 1e-8
    assert solver.solve(b).report.relative_residual <= 1e-10
    with pytest.raises(
        TypeError, match="no option precond= here; the options are rtol, atol, maxiter"
    ):
        solver.solve(b, precond="amg")


def test_an_update_changes_the_matrix_but_not_that_of_a_copy():
    A, b, x = system(40)
    solver = ps.Solver(A)
    twin = solver.copy()
    changed = A + sparse.diags_array(noise(1600) ** 2)
    solver.update(changed)
    assert_close(solver.solve(changed @ x).x, x)
    assert_close(twin.solve(b).x, x)
    with pytest.raises(ValueError, match="100 rows, not 1600"):
        solver.update(laplacian(SMALL))


def test_the_summary_shows_the_hierarchy():
    summary = ps.Solver(laplacian(40), precond="mg").summary
    assert (summary.grid, summary.levels[0]) == ("40x40", 1600)


@pytest.mark.parametrize("method", [linalg.cg, linalg.gmres, linalg.bicg, linalg.bicgstab])
def test_the_preconditioner_speeds_up_scipys_solvers(method):
    A, b, x = system(60)
    M = ps.Solver(A).aspreconditioner()
    found, info = method(A, b, M=M, rtol=1e-9, maxiter=3 if method is linalg.gmres else 20)
    assert info == 0
    assert_close(found, x)


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"precond": "ilu"}, ValueError, "`ilu` is no preconditioner"),
        ({"storage": "matrix-free"}, ValueError, "for grid problems"),
        ({"rtol": -1}, ValueError, "rtol must be"),
        ({"maxiter": -1}, ValueError, "maxiter must be at least 0"),
        ({"threads": 0}, ValueError, "threads must be at least 1"),
        ({"tol": 1e-3}, TypeError, "tol"),
        ({"x0": np.ones(99)}, ValueError, "the guess has the shape"),
        ({"x0": np.ones((100, 2))}, ValueError, "2 guesses for 1"),
    ],
)
def test_a_bad_option_is_named(options, error, message):
    with pytest.raises(error, match=message):
        ps.solve(*system()[:2], **options)


def test_the_report_of_several_columns_has_the_worst_of_each_figure():
    A, b, _ = system(40)
    result = ps.solve(A, np.stack([b, 0 * b, np.ones_like(b)], axis=1))
    for figure in ("iterations", "relative_residual", "condition_estimate"):
        worst = max(getattr(report, figure) for report in result.reports)
        assert getattr(result.report, figure) == worst
    assert len(result.history) == result.report.iterations + 1
