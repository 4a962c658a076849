"""Kinds of matrix that break other solvers, through both `solve` and `cg`."""

import numpy as np
import pytest
from scipy import sparse

import poisson_solve as ps
from systems import assert_close, direct, laplacian, line, noise, penalised, system


def by_cg(A, b):
    x, info = ps.cg(A, b, rtol=1e-8)
    if info:
        raise ps.NotSolvedError("indefinite" if info == -1 else "not solved")
    return x


@pytest.fixture(params=[lambda A, b: ps.solve(A, b).x, by_cg], ids=["solve", "cg"])
def solve(request):
    return request.param


def test_nothing_to_solve_takes_no_steps():
    A, b, x = system(40)
    assert ps.solve(A, 0 * b).report.iterations == 0
    assert ps.solve(A, b, x).report.iterations == 0


@pytest.mark.parametrize(("a", "c"), [(1e150, 1), (1e-150, 1), (1, 1e150), (1, 1e-150), (-1, 1)])
def test_scale_and_sign_do_not_matter(solve, a, c):
    A, b, x = system(40)
    assert_close(solve(a * A, c * b), x * c / a)


@pytest.mark.parametrize("sign", [1, -1])
def test_identity_rows_may_keep_their_columns(solve, sign):
    A, b = (sign * laplacian(20)).tolil(), noise(400)
    A[:20] = sparse.eye_array(20, 400)
    assert_close(solve(A, b), direct(A, b))


def test_a_penalty_does_not_hide_the_interior(solve):
    A, b, x = penalised()
    assert_close(solve(A, b), x)


@pytest.mark.parametrize("sign", [1, -1])
def test_each_sealed_pocket_gets_a_zero_mean(solve, sign):
    pockets = [laplacian(7, sealed=True), sparse.csr_array((1, 1)), line(9, sealed=True)]
    A = sign * sparse.block_diag(pockets)
    b = A @ noise(59)
    assert_close(solve(A, b), np.linalg.pinv(A.toarray()) @ b)


def test_a_net_source_is_refused_unless_it_is_balanced(solve):
    A, b = laplacian(7, sealed=True), noise(49) + 1
    with pytest.raises(ps.NoSolutionError, match=r"49 rows.*with balance=True$"):
        solve(A, b)
    result = ps.solve(A, b, balance=True)
    assert_close(result.x, np.linalg.pinv(A.toarray()) @ b)
    assert result.report.removed_source == pytest.approx(b.sum())


def test_asymmetry_from_rounding_is_taken(solve):
    A, b, x = system()
    A.data *= 1 + 1e-13 * noise(A.nnz)
    assert_close(solve(A, b), x)


def test_what_cg_cannot_solve_is_refused(solve):
    A, b, _ = system()
    with pytest.raises(ValueError, match="triangle"):
        solve(sparse.tril(A), b)
    with pytest.raises(ValueError, match="square"):
        solve(A[:, :99], b)


def test_an_indefinite_matrix_is_never_a_false_success(solve):
    A, b = laplacian(20) - 1.5 * sparse.eye_array(400), noise(400)
    try:
        outcome = solve(A, b)
    except ps.NotSolvedError as error:
        outcome = str(error)
    if isinstance(outcome, str):
        assert "indefinite" in outcome
    else:
        assert_close(outcome, direct(A, b))


def test_a_diagonal_matrix_and_a_dense_row_are_solved(solve):
    n = 20_000
    x, diagonal = noise(n), sparse.diags_array(2 + noise(n, seed=2) ** 2)
    row = sparse.coo_array((np.full(n, -1 / n), (np.zeros(n, int), np.arange(n))), shape=(n, n))
    for A in (diagonal, diagonal + row + row.T):
        assert_close(solve(A, A @ x), x)


def test_an_unreachable_tolerance_ends_at_the_rounding_floor():
    A, b, x = system(40)
    result = ps.solve(A, b, rtol=1e-30)
    assert result.report.status == "rounding-floor"
    assert result.report.iterations < 100
    assert_close(result.x, x, 1e-12)


@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_a_value_that_is_not_finite_is_named(solve, bad):
    A, b, _ = system()
    with pytest.raises(ValueError, match="row 5"):
        solve(A, np.where(np.arange(100) == 5, bad, b))
    A[3, 4] = bad
    with pytest.raises(ValueError, match="row 3, column 4"):
        solve(A, b)
