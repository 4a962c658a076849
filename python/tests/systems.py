"""Test matrices and their answers, made without the package."""

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import spsolve

# One side that is solved on the calling thread, and one that is handed to workers.
SMALL, LARGE = 10, 200


def line(n, sealed=False):
    diagonal = np.full(n, 2.0)
    if sealed:
        diagonal[[0, -1]] = 1
    return sparse.diags_array([-np.ones(n - 1), diagonal, -np.ones(n - 1)], offsets=[-1, 0, 1])


def laplacian(n, sealed=False):
    return sparse.csr_array(sparse.kronsum(line(n, sealed), line(n, sealed)))


def noise(*shape, seed=1):
    return np.random.default_rng(seed).standard_normal(shape)


def system(n=SMALL):
    """A matrix, a right-hand side, and the solution that it was made from."""
    A, x = laplacian(n), noise(n * n)
    return A, A @ x, x


def penalised(n=30):
    """The first row of cells is held at 1 by 1e30 on the diagonal."""
    A, b = laplacian(n).tolil(), np.ones(n * n)
    inside = spsolve(A[n:, n:].tocsc(), b[n:] - A[n:, :n] @ np.ones(n))
    A[range(n), range(n)] = b[:n] = 1e30
    return A.tocsr(), b, np.concatenate([np.ones(n), inside])


def direct(A, b):
    return np.linalg.solve(A.toarray(), b)


def assert_close(found, expected, tolerance=1e-6):
    assert np.shape(found) == np.shape(expected)
    assert np.abs(found - expected).max() <= tolerance * np.abs(expected).max()
