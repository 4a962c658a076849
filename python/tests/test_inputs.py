import pickle

import numpy as np
import pytest
from scipy import sparse
from scipy.sparse.linalg import aslinearoperator

import poisson_solve as ps
from systems import SMALL, assert_close, direct, laplacian, system

TYPES = ["?", "i1", "u2", "i8", "f2", "f4", ">f8", np.longdouble]


@pytest.mark.parametrize("family", ["array", "matrix"])
@pytest.mark.parametrize("form", ["csr", "csc", "coo", "bsr", "dia", "lil", "dok"])
def test_every_sparse_format_is_taken(form, family):
    A, b, x = system()
    assert_close(ps.solve(getattr(sparse, f"{form}_{family}")(A), b).x, x)


def test_lists_are_taken():
    assert_close(ps.solve([[2, -1], [-1, 2]], [0, 3]).x, [1, 2])


@pytest.mark.parametrize("dtype", TYPES)
def test_vectors_and_fields_of_any_real_type_are_taken(dtype):
    A, b = laplacian(SMALL), np.arange(100) % 2
    assert_close(ps.solve(A, b.astype(dtype)).x, direct(A, b))
    source = b.reshape(10, 10)
    assert np.array_equal(ps.poisson(source.astype(dtype)).u, ps.poisson(source * 1.0).u)


@pytest.mark.parametrize("index", [np.int32, np.int64])
@pytest.mark.parametrize("dtype", ["i1", "i8", "f4", np.longdouble])
def test_matrices_of_any_real_type_are_taken(dtype, index):
    A, b, x = system()
    A = A.astype(dtype)
    A.indices, A.indptr = A.indices.astype(index), A.indptr.astype(index)
    assert_close(ps.solve(A, b).x, x)


def test_any_strides_are_taken():
    A, b, x = system()
    unaligned = np.frombuffer(b"." + b.tobytes(), offset=1)
    A.data, A.indices = np.repeat(A.data, 2)[::2], np.repeat(A.indices, 2)[::2]
    for view in (np.repeat(b, 3)[::3], b[::-1].copy()[::-1], unaligned):
        assert_close(ps.solve(A, view).x, x)
    assert_close(ps.solve(A, np.broadcast_to(1.0, 100)).x, direct(A, np.ones(100)))


@pytest.mark.parametrize("solve", [ps.solve, ps.cg])
@pytest.mark.parametrize("form", ["csr", "coo"])
def test_unsorted_duplicates_add_up_and_the_inputs_stay_as_they_were(solve, form):
    A = sparse.csr_array(([-1.0, 1, 1, 2, 0, -1], [1, 0, 0, 1, 1, 0], [0, 3, 6])).asformat(form)
    inputs = (A, np.array([0.0, 3.0]), np.ones(2))
    before = pickle.dumps(inputs)
    result = solve(*inputs)
    assert_close(result.x if solve is ps.solve else result[0], [1, 2])
    assert pickle.dumps(inputs) == before


def test_a_solver_keeps_its_own_matrix():
    A, b, x = system()
    solver = ps.Solver(A)
    A.data[:] = np.nan
    assert_close(solver.solve(b).x, x)


def test_an_empty_system_has_an_empty_solution():
    assert ps.solve(sparse.csr_array((0, 0)), []).x.shape == (0,)


@pytest.mark.parametrize(("index", "column"), [(np.int32, -1), (np.int64, -1), (np.int64, 2**32)])
def test_an_index_out_of_range_is_refused(index, column):
    A, b, _ = system()
    A.indices = A.indices.astype(index)
    A.indices[0] = column
    with pytest.raises(ValueError, match="row 0 has an entry in column"):
        ps.solve(A, b)


def test_what_is_not_a_real_array_is_refused():
    A, b, _ = system()
    for matrix, side in [(A * 1j, b), (A, b * 1j), (A, None), ("A", b)]:
        with pytest.raises(TypeError, match="real numbers"):
            ps.solve(matrix, side)
    with pytest.raises(TypeError, match="use cg"):
        ps.solve(aslinearoperator(A), b)
