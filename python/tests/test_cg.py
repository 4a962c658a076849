import inspect

import numpy as np
import pytest
from scipy import sparse
from scipy.sparse import linalg
from scipy.sparse.linalg import LinearOperator, aslinearoperator

import poisson_solve as ps
from systems import LARGE, SMALL, assert_close, direct, laplacian, line, noise, penalised, system

FORMS = [sparse.csr_array, aslinearoperator]


@pytest.mark.parametrize("name", ["cg", "minres", "gmres", "spsolve"])
def test_the_signature_starts_as_scipys_does(name):
    def parameters(function):
        return [
            (p.name, p.kind, p.default) for p in inspect.signature(function).parameters.values()
        ]

    theirs = parameters(getattr(linalg, name))
    assert parameters(getattr(ps, name))[: len(theirs)] == theirs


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
    for diagonal in ([1.0, -1, 2], [1.0, np.nan], [1.0, 0]):
        assert ps.cg(aslinearoperator(np.diag(diagonal)), np.ones(len(diagonal)))[1] > 0


def test_an_operator_may_return_its_argument():
    b = noise(5)
    assert_close(ps.cg(LinearOperator((5, 5), lambda x: x, dtype=float), b)[0], b)


def test_wrong_shapes_are_refused():
    A, b, _ = system()
    with pytest.raises(ValueError, match="the preconditioner has the shape"):
        ps.cg(A, b, M=np.eye(3))
    with pytest.raises(ValueError, match="the right-hand side has the shape"):
        ps.cg(A, noise(100, 2))


def convection(n=30):
    upwind = sparse.eye_array(n) - sparse.eye_array(n, k=-1)
    swirl = sparse.kron(sparse.diags_array(np.linspace(0, 5, n)), upwind)
    return sparse.csr_array(laplacian(n) + swirl)


@pytest.mark.parametrize("form", FORMS)
def test_a_hermitian_matrix_and_a_complex_right_hand_side_are_solved(form):
    skew = sparse.eye_array(100, k=1) - sparse.eye_array(100, k=-1)
    b = noise(100) + 1j * noise(100, seed=2)
    for A in (laplacian(10), sparse.csr_array(laplacian(10) + 0.05j * skew)):
        x, info = ps.cg(form(A), b, rtol=1e-10)
        assert (x.dtype, info) == (np.complex128, 0)
        assert_close(x, direct(A, b))


def test_single_precision_maps_get_their_own_type_and_end_at_their_floor():
    A, b = laplacian(40).astype(np.float32), np.ones(1600, np.float32)

    def strict(apply):
        def matvec(x):
            assert x.dtype == np.float32
            return apply(x)

        return LinearOperator(A.shape, matvec, dtype=np.float32)

    x, info = ps.cg(strict(A.dot), b, rtol=1e-10)
    assert (x.dtype, info) == (np.float32, 0)
    assert_close(x, direct(A.astype(float), b), 1e-4)
    x, info = ps.cg(A.astype(float), b, M=strict(lambda r: r / 4), rtol=1e-10)
    assert (x.dtype, info) == (np.float64, 0)
    sealed = laplacian(40, sealed=True).astype(np.float32)
    assert ps.cg(strict(sealed.dot), b)[1] > 0


def test_an_operators_psolve_is_its_preconditioner():
    A, b, _ = system(40)
    operator = aslinearoperator(A)
    assert ps.cg(operator, b, maxiter=3)[1] > 0
    operator.psolve = linalg.splu(A.tocsc()).solve
    assert ps.cg(operator, b, maxiter=3)[1] == 0


@pytest.mark.parametrize("scaled", [False, True])
def test_the_guess_keeps_its_part_in_the_null_space(scaled):
    scales = sparse.diags_array(1 + scaled * noise(100) ** 2)
    A = sparse.csr_array(scales @ laplacian(10, sealed=True) @ scales)
    b, x0 = A @ noise(100, seed=2), 3 + noise(100, seed=3)
    x, info = ps.cg(A, b, x0, rtol=1e-10)
    assert info == 0
    assert_close(x, x0 + np.linalg.pinv(A.toarray()) @ (b - A @ x0))


def test_a_system_with_no_solution_gets_the_least_squares_one_and_a_positive_info():
    A, b = laplacian(10, sealed=True), noise(100) + 1
    with pytest.warns(linalg.MatrixRankWarning, match="no solution exists"):
        x, info = ps.cg(A, b, rtol=1e-10)
    assert info > 0
    assert_close(x, np.linalg.pinv(A.toarray()) @ b)


@pytest.mark.parametrize("form", FORMS)
def test_gmres_solves_convection_and_a_triangle(form):
    for A in (convection(), sparse.csr_array(sparse.tril(laplacian(30)))):
        b, residuals = noise(900), []
        x, info = ps.gmres(form(A), b, rtol=1e-9, callback=residuals.append)
        assert info == 0
        assert residuals[-1] <= 1e-9
        assert_close(x, direct(A, b))


def test_gmres_counts_cycles_unless_its_callback_is_a_legacy_one():
    A, b = aslinearoperator(convection()), noise(900)
    for kind, steps in [("x", 12), ("pr_norm", 12), (None, 3)]:
        seen = []
        _, info = ps.gmres(A, b, restart=4, maxiter=3, callback=seen.append, callback_type=kind)
        assert (info, len(seen), np.ndim(seen[0])) == (3, steps, kind == "x")


@pytest.mark.parametrize("form", FORMS)
def test_minres_solves_a_shifted_matrix_by_scipys_steps(form):
    A, b, M = laplacian(10), noise(100), sparse.diags_array(1 + noise(100) ** 2)
    for given in (None, M):
        x, info = ps.minres(form(A), b, shift=0.7, rtol=1e-10, M=given)
        assert info == 0
        assert_close(x, direct(A - 0.7 * sparse.eye_array(100), b))
    ours, theirs = (f(form(A), b, maxiter=8, M=M)[0] for f in (ps.minres, linalg.minres))
    assert_close(ours, theirs, 1e-10)


def test_spsolve_returns_what_scipys_does():
    sides = sparse.csc_array(sparse.eye_array(900, 3))
    for A in (convection(), 1j * convection() + laplacian(30), sparse.triu(convection()).tocsr()):
        for b in (noise(900), noise(900, 1), noise(900, 2), sides, sides[:, [0]]):
            ours, theirs = ps.spsolve(A, b), linalg.spsolve(A, b)
            assert (type(ours), ours.dtype) == (type(theirs), theirs.dtype)
            assert_close(*(x.toarray() if sparse.issparse(x) else x for x in (ours, theirs)), 1e-10)
    with pytest.warns(linalg.MatrixRankWarning):
        assert np.isnan(ps.spsolve(line(5, sealed=True), np.ones(5))).all()


def test_an_unsymmetric_solver_is_an_operator_and_a_preconditioner_with_a_transpose():
    A, b = convection(), noise(900)
    solver = ps.Solver(A, precond="amg")
    assert solver.summary.method == solver.solve(b).report.method == "gmres"
    assert_close(solver.rmatvec(b), direct(A.T, b))
    for method in (linalg.bicgstab, linalg.bicg):
        assert method(A, b, M=solver.aspreconditioner(), rtol=1e-8, maxiter=30)[1] == 0
    with pytest.raises(ValueError, match=r"not symmetric.*method=.auto"):
        ps.solve(A, b, method="cg")


def test_a_sparse_right_hand_side_is_taken():
    A, sides = laplacian(10), sparse.eye_array(100, 2, format="csc")
    assert_close(ps.solve(A, sides).x, direct(A, sides.toarray()))
    assert_close(ps.cg(A, sides[:, [1]], rtol=1e-9)[0], direct(A, sides.toarray())[:, 1])
