"""What the generators of benchmark systems share."""

from collections.abc import Sequence
from functools import partial, reduce
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp
from scipy.ndimage import gaussian_filter

from measure import Array

Random = np.random.Generator


class Workload(NamedTuple):
    matrix: sp.csr_matrix
    grid: list[int] | None = None
    """The array shape, slowest axis first, of a symmetric 5- or 7-point system."""
    points: Array | None = None
    """One row of coordinates for each node of an elastic body, whose unknowns are adjacent."""


def smooth_noise(rng: Random, shape: Sequence[int], length: float) -> Array:
    field: Array = gaussian_filter(rng.standard_normal(shape), length)
    return field / float(field.std())


def tensor_product(pairs: Sequence[Sequence[sp.csr_matrix]]) -> sp.csr_matrix:
    """The sum over axes of that axis's stiffness times the other axes' masses."""
    terms = (
        [pair[axis != other] for other, pair in enumerate(pairs)] for axis in range(len(pairs))
    )
    return sp.csr_matrix(sum(reduce(partial(sp.kron, format="csr"), term) for term in terms))
