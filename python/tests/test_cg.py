import inspect

import numpy as np
import pytest
from scipy import sparse
from scipy.sparse import linalg
from scipy.sparse.linalg import LinearOperator, aslinearoperator

import poisson_solve as ps
from systems import LARGE, SMALL, assert_close, noise, penalised, system

FORMS = [sparse.csr_array, aslinearoperator]


def test_the_signature_starts_as_scipys_does():
    def parameters(function):
        return [
            (p.name, p.kind, p.default) for p in inspect.signature(function).parameters.values()
        ]

    assert parameters(ps.cg)[:8] == parameters(linalg.cg)


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("side", [SMALL, LARGE])
def test_success_means_scipys_bound_on_the_residual(form, side):
    A, b, _ = system(side)
    x, info = ps.cg(form(A), b[:, None])
    assert (x.shape, info) == (b.shape, 0)
    assert np.linalg.norm(b - A @ x) <= 1e-5 * np.linalg.norm(b)


@pytest.mark.parametrize("form", [*FORMS, lambda M: M.toarray()])
@pytest.mark.parametrize("x0", [None, "Mb", noise(100, seed=3)])
def test_a_given_preconditioner_gives_scipys_iterates(form, x0):
    A, b, _ = system()
    M, ours, theirs = form(sparse.diags_array(1 + noise(100) ** 2)), [], []
    _, info = ps.cg(A, b, x0, M=M, maxiter=5, callback=ours.append)
    _, expected = linalg.cg(A, b, x0, M=M, maxiter=5, callback=lambda x: theirs.append(x.copy()))
    assert info == expected == 5
    assert_close(np.array(ours), theirs, 1e-12)


def test_a_matrix_gets_the_automatic_preconditioner():
    A, b, _ = system(LARGE)
    assert ps.cg(A, b, rtol=1e-8, maxiter=20)[1] == 0


@pytest.mark.parametrize("form", FORMS)
def test_no_steps_are_no_success(form):
    A, b, x = system()
    assert ps.cg(form(A), b, maxiter=0)[1] > 0
    assert ps.cg(form(A), b, x, maxiter=0)[1] == 0


def test_a_negative_definite_operator_is_solved():
    A, b, x = system(40)
    for M in (None, ps.Solver(-A).aspreconditioner(), ps.Solver(A).aspreconditioner()):
        found, info = ps.cg(aslinearoperator(-A), -b, M=M, rtol=1e-10)
        assert info == 0
        assert_close(found, x)


def test_a_penalty_does_not_hide_the_interior_from_a_given_preconditioner():
    A, b, x = penalised()
    found, info = ps.cg(A, b, M=sparse.diags_array(1 / A.diagonal()), rtol=1e-8)
    assert info == 0
    assert_close(found, x)


def test_a_penalty_does_not_hide_the_interior_of_an_operator():
    A, b, x = penalised()
    found, info = ps.cg(aslinearoperator(A), b, rtol=1e-8)
    assert info == 0
    assert_close(found, x)


def test_an_operator_that_cg_cannot_solve_is_no_success():
    assert ps.cg(aslinearoperator(np.diag([1.0, -1, 2])), np.ones(3))[1] == -1
    assert ps.cg(aslinearoperator(np.diag([1.0, np.nan])), np.ones(2))[1] == -2
    assert ps.cg(aslinearoperator(np.diag([1.0, 0])), np.ones(2))[1] != 0


def test_an_operator_may_return_its_argument():
    b = noise(5)
    assert_close(ps.cg(LinearOperator((5, 5), lambda x: x, dtype=float), b)[0], b)


def test_a_complex_operator_and_wrong_shapes_are_refused():
    A, b, _ = system()
    with pytest.raises(TypeError, match="real numbers"):
        ps.cg(aslinearoperator(A * 1j), b)
    with pytest.raises(ValueError, match="the preconditioner has the shape"):
        ps.cg(A, b, M=np.eye(3))
    with pytest.raises(ValueError, match="the right-hand side has the shape"):
        ps.cg(A, noise(100, 2))
