"""Brings arrays of any real type and layout into the form that the compiled half reads."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse

Floats = NDArray[np.float64]
Matrix = sparse.sparray | sparse.spmatrix | ArrayLike


def floats(values: object, name: str) -> Floats:
    """`values` as a C-ordered float64 array, which is the same memory if it already is one."""
    array = np.asarray(_real(values, name), np.float64, order="C")
    return array if array.flags.aligned else array.copy()


def vector(values: object, name: str, rows: int) -> Floats:
    """`values`, of the shape `(rows,)` or `(rows, 1)`, as a flat array."""
    array = floats(values, name)
    if array.shape not in ((rows,), (rows, 1)):
        raise ValueError(f"{name} has the shape {array.shape}, but the matrix has {rows} rows")
    return array.reshape(rows)


def columns(values: ArrayLike, name: str, rows: int) -> Floats:
    """One vector, or one in each column, as an array with a contiguous row for each vector."""
    array = _real(values, name)
    if array.ndim not in (1, 2) or len(array) != rows or 0 in array.shape[1:]:
        raise ValueError(
            f"{name} has the shape {array.shape}, but the matrix has {rows} rows; "
            "give one value a row, and one vector a column"
        )
    return np.atleast_2d(floats(array.T, name))


class Csr(NamedTuple):
    shape: tuple[int, int]
    offsets: NDArray[np.uint32 | np.int64]
    columns: NDArray[np.uint32 | np.int64]
    values: Floats


def csr(matrix: Any, name: str = "the matrix") -> Csr:
    """The CSR arrays of a sparse or dense matrix. Nothing is sorted or summed in the caller's."""
    if hasattr(matrix, "matvec"):
        raise TypeError(
            f"{name} is an operator, whose entries are unknown; use cg, minres or gmres"
        )
    if not sparse.issparse(matrix):
        matrix = floats(matrix, name)
    if matrix.ndim != 2:
        raise ValueError(f"{name} must have two axes, but has the shape {matrix.shape}")
    rows = sparse.csr_array(matrix) if isinstance(matrix, np.ndarray) else matrix.tocsr()
    return Csr(rows.shape, _indices(rows.indptr), _indices(rows.indices), floats(rows.data, name))


def dense(values: Any) -> Any:
    """A sparse array with its zeros filled in, and anything else as it is."""
    is_sparse: bool = sparse.issparse(values)
    return values.toarray() if is_sparse else values


def is_masked(values: object) -> bool:
    """Whether `values` has masked entries, which `np.asarray` would turn into data."""
    if isinstance(values, list | tuple):
        # By type first, which is quick on a long list of numbers.
        nests = any(issubclass(kind, list | tuple | np.ndarray) for kind in set(map(type, values)))
        return nests and any(map(is_masked, values))
    return isinstance(values, np.ma.MaskedArray) and bool(np.ma.is_masked(values))


def filled(values: Any, fill: float, name: str) -> Floats:
    """As `floats`, with `fill` in place of the masked entries."""
    if not is_masked(values):
        return floats(values, name)
    if isinstance(values, list | tuple):
        return np.stack([filled(part, fill, name) for part in values])
    return floats(np.where(values.mask, fill, floats(values.data, name)), name)


def _real(values: object, name: str) -> NDArray[Any]:
    if is_masked(values):
        raise ValueError(
            f"{name} has a mask, which only k may have; "
            "say what the masked entries are, as with .filled(0)"
        )
    array = np.asarray(dense(values))
    if array.dtype.kind not in "biuf":
        given = type(values).__name__ if array.dtype.kind == "O" else array.dtype
        raise TypeError(f"{name} must be an array of real numbers, not {given}")
    return array


def _indices(indices: NDArray[Any]) -> NDArray[np.uint32 | np.int64]:
    if indices.dtype == np.int32:
        return np.ascontiguousarray(indices).view(np.uint32)
    return np.ascontiguousarray(indices, np.int64)
