"""Elasticity, blocks of columns, and a solver as another method's preconditioner or inverse."""

import numpy as np
import pytest
import scipy.sparse as sp
from scipy.sparse.linalg import eigsh, lobpcg, spsolve

import poisson_solve as ps


def laplacian(side):
    """Shuffled, so that no grid can be seen in it."""
    line = sp.diags([-1.0, 2.0, -1.0], [-1, 0, 1], shape=(side, side))
    order = np.random.default_rng(1).permutation(side**2)
    return sp.kronsum(line, line).tocsr()[order][:, order]


def truss(nx, ny):
    """A free lattice of bars with both diagonals, and its nodes."""
    points = np.indices((nx, ny)).reshape(2, -1).T.astype(float)
    steps = points[:, None] - points[None]
    first, second = np.nonzero(np.triu(np.abs(steps).max(axis=2) == 1))
    along = steps[first, second] / np.linalg.norm(steps[first, second], axis=1, keepdims=True)
    columns = np.column_stack([2 * first, 2 * first + 1, 2 * second, 2 * second + 1])
    bars = np.repeat(np.arange(len(first)), 4)
    strain = sp.csr_matrix((np.hstack([along, -along]).ravel(), (bars, columns.ravel())))
    return (strain.T @ strain).tocsr(), points


@pytest.mark.parametrize("precond", ["auto", "amg", "direct"])
@pytest.mark.parametrize("hint", ["points", "near_null", "block_size"])
def test_a_free_truss_gets_the_solution_of_least_norm(precond, hint):
    matrix, points = truss(20, 8)
    turn = np.column_stack([-points[:, 1], points[:, 0]]).ravel()
    modes = np.column_stack([np.tile(np.eye(2), (len(points), 1)), turn])
    given = {hint: {"points": points, "near_null": modes, "block_size": 2}[hint]}
    b = matrix @ np.random.default_rng(2).standard_normal(matrix.shape[0])
    x = ps.solve(matrix, b, precond=precond, **given).x
    np.testing.assert_allclose(x, np.linalg.pinv(matrix.toarray(), 1e-12) @ b, atol=1e-5)
    with pytest.raises(ps.NoSolutionError):
        ps.solve(matrix, turn - modes[:, :2] @ turn.reshape(-1, 2).mean(axis=0), **given)


def test_points_that_do_not_fit_are_refused():
    matrix, points = truss(5, 4)
    with pytest.raises(ValueError, match="19 points"):
        ps.Solver(matrix, points=points[1:])
    with pytest.raises(TypeError, match="no option points="):
        ps.poisson(1.0, grid=8, points=points)


def test_many_columns_match_a_direct_solve():
    matrix = laplacian(50)
    b = np.random.default_rng(3).standard_normal((2500, 11))
    result = ps.solve(matrix, b, precond="amg")
    np.testing.assert_allclose(result.x, spsolve(matrix.tocsc(), b), atol=1e-5)


def test_eigenvalue_solvers_find_the_lowest_mode():
    matrix, lowest = laplacian(40), 4 - 4 * np.cos(np.pi / 41)
    solver, start = ps.Solver(matrix), np.random.default_rng(4).standard_normal((1600, 1))
    found = lobpcg(matrix, start, M=solver.aspreconditioner(), largest=False, tol=1e-6)[0]
    assert found[0] == pytest.approx(lowest, rel=1e-6)
    assert eigsh(matrix, k=1, sigma=0, OPinv=solver)[0][0] == pytest.approx(lowest, rel=1e-6)


def test_cg_is_right_under_a_preconditioner_that_is_blind_to_a_region():
    links = np.ones(199)
    links[99] = 1e-10
    matrix = sp.csgraph.laplacian(sp.diags([links, links], [-1, 1])).tolil()
    matrix[0, 0] += 1
    matrix, b = matrix.tocsr(), np.eye(200)[0]
    x, info = ps.cg(matrix, b, M=sp.diags(1 / matrix.diagonal()))
    assert info == 0
    np.testing.assert_allclose(x, 1, atol=1e-3)
