"""Kinds of matrix that break other solvers, through `solve`, `cg` and the program."""

import numpy as np
import pytest
from scipy import sparse
from scipy.linalg import hilbert
from scipy.sparse.linalg import aslinearoperator

import poisson_solve as ps
from front_ends import Package
from systems import assert_close, direct, laplacian, line, noise, penalised, system


def by_cg(A, b):
    x, info = ps.cg(A, b, rtol=1e-8)
    if info:
        raise ps.NotSolvedError("not solved")
    return x


@pytest.fixture(params=["solve", "cg", "program"])
def solve(request):
    if request.param == "cg":
        return by_cg
    front = Package() if request.param == "solve" else request.getfixturevalue("program")
    return lambda A, b: front.solve(A, b)[0]


def test_nothing_to_solve_takes_no_steps(front):
    A, b, x = system(40)
    assert front.solve(A, 0 * b)[1]["iterations"] == 0
    assert front.solve(A, b, x)[1]["iterations"] == 0


@pytest.mark.parametrize(
    ("a", "c"),
    [(1e150, 1), (1e-150, 1), (1, 1e150), (1, 1e-150), (1, 1e-20), (8.85e-12, 1.6e-19), (-1, 1)],
)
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


def test_a_net_source_is_refused_unless_it_is_balanced(front):
    A, b = laplacian(7, sealed=True), noise(49) + 1
    with pytest.raises(ps.NoSolutionError, match=rf"49 rows.*{front.balance}$") as caught:
        front.solve(A, b)
    assert f"{b.sum():.6f}".replace(".", "")[:5] in str(caught.value).replace(".", "")
    x, report = front.solve(A, b, balance=True)
    assert_close(x, np.linalg.pinv(A.toarray()) @ b)
    assert report["removed_source"] == pytest.approx(b.sum())


def test_asymmetry_from_rounding_is_taken(solve):
    A, b, x = system()
    A.data *= 1 + 1e-13 * noise(A.nnz)
    assert_close(solve(A, b), x)


def test_stored_zeros_and_unsorted_duplicates_add_up(solve):
    rows, columns = [0, 0, 0, 1, 1, 1, 0, 2], [1, 0, 0, 1, 1, 0, 2, 2]
    A = sparse.coo_array(([-1.0, 1, 1, 2, 0, -1, 0, 4], (rows, columns)))
    assert_close(solve(A, np.array([0.0, 3, 12])), [1, 2, 3])


def test_entries_that_cancel_do_not_pass_for_symmetry(solve):
    A = 1.5 * sparse.eye_array(7) - sparse.coo_array(([1, 1, 1], ([0, 4, 5], [6, 2, 1])), (7, 7))
    # The three entries lie in the columns of decoupled rows, which are eliminated.
    assert_close(solve(A, noise(7)), direct(A, noise(7)))
    assert_close(solve(A + line(7), noise(7)), direct(A + line(7), noise(7)))


def test_convection_is_solved(solve):
    A = line(50) + sparse.eye_array(50) - sparse.eye_array(50, k=-1)
    assert_close(solve(A, np.ones(50)), direct(A, np.ones(50)))


def test_a_triangle_and_a_rectangle_are_refused(solve):
    A, b, _ = system()
    with pytest.raises(ValueError, match="triangle"):
        solve(sparse.tril(A), b)
    with pytest.raises(ValueError, match="square"):
        solve(A[:, :99], b)


def test_an_indefinite_matrix_is_solved(solve):
    A, b = laplacian(20) - 1.5 * sparse.eye_array(400), noise(400)
    assert_close(solve(A, b), direct(A, b))


def test_matrices_that_do_not_coarsen_and_a_dense_row_are_solved(solve):
    n = 20_000
    x, diagonal = noise(n), sparse.diags_array(2 + noise(n, seed=2) ** 2)
    row = sparse.coo_array((np.full(n, -1 / n), (np.zeros(n, int), np.arange(n))), shape=(n, n))
    for A in (diagonal, diagonal + 1e-3 * abs(line(n)), diagonal + row + row.T):
        assert_close(solve(A, A @ x), x)


def test_an_unreachable_tolerance_ends_at_the_rounding_floor(front):
    A, b, x = system(40)
    found, report = front.solve(A, b, rtol=1e-30)
    assert report["status"] == "rounding-floor"
    assert report["iterations"] < 100
    assert_close(found, x, 1e-12)


@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_a_value_that_is_not_finite_is_named(solve, bad):
    A, b, _ = system()
    with pytest.raises(ValueError, match="row 5"):
        solve(A, np.where(np.arange(100) == 5, bad, b))
    A[3, 4] = bad
    with pytest.raises(ValueError, match="row 3, column 4"):
        solve(A, b)


def test_a_system_past_what_f64_can_resolve_is_not_claimed(front):
    # The condition number is 2e18.
    with pytest.raises(ps.NoSolutionError, match="singular"):
        front.solve(sparse.csr_array(hilbert(13)), noise(13))


def test_an_operator_whose_own_rounding_hides_the_answer_is_no_success():
    # The condition number is 5e14, and there are no entries to take an accurate residual from.
    assert ps.cg(aslinearoperator(hilbert(11)), noise(11), maxiter=100_000)[1] > 0


@pytest.mark.parametrize(
    ("text", "cause"),
    [("3 3 3\n1 1 1\n", "3 entries"), ("9 9 1000000000000000000\n1 1 1\n", "A.mtx")],
    ids=["truncated", "vast"],
)
def test_a_file_that_lacks_the_entries_it_claims_is_refused(program, text, cause):
    (program.folder / "A.mtx").write_text(f"%%MatrixMarket matrix coordinate real general\n{text}")
    with pytest.raises((ValueError, MemoryError), match=cause):
        program.run("--matrix", "A.mtx")
