"""Brings a system of any type that SciPy takes to real numbers in double precision, and back.

A complex vector is its real part followed by its imaginary one. A Hermitian matrix is then a
symmetric one, on which CG takes the same steps.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray
from scipy import sparse
from scipy.sparse.linalg import aslinearoperator

from ._arrays import Csr, Floats, csr, dense, floats, is_masked, vector


def as_array(given: Any) -> Any:
    """An operator, a sparse array or one with a mask as it is, and anything else as an ndarray."""
    is_kept = hasattr(given, "matvec") or sparse.issparse(given) or is_masked(given)
    return given if is_kept else np.asarray(given)


class RealForm:
    """For a matrix and a right-hand side of these types."""

    def __init__(self, *types: DTypeLike) -> None:
        codes = [np.dtype(one).char for one in types]
        self.is_complex = any(code in "FDG" for code in codes)
        self.is_single = all(code in "fF" for code in codes)
        self.dtype = self._type(self.is_single)

    def split(self, values: Any) -> Any:
        """The real form of one vector, or of one in each column."""
        if not self.is_complex or is_masked(values):
            return values
        return np.concatenate([np.real(values), np.imag(values)])

    def join(self, values: Floats, dtype: DTypeLike | None = None) -> NDArray[Any]:
        """The way back, by default to the type that SciPy would work in."""
        half = len(values) // 2
        joined = values[:half] + 1j * values[half:] if self.is_complex else values
        return joined.astype(dtype or self.dtype, copy=False)

    def vector(self, values: Any, name: str, rows: int) -> Floats:
        values = as_array(dense(values))
        if not self.is_complex:
            return vector(values, name, rows)
        return floats(
            [vector(part, name, rows) for part in (values.real, values.imag)], name
        ).ravel()

    def matrix(self, given: Any) -> Any:
        if not self.is_complex or hasattr(given, "matvec") or is_masked(given):
            return given
        real, imaginary = (sparse.csr_array(part, copy=True) for part in (given.real, given.imag))
        for part in (real, imaginary):
            part.eliminate_zeros()
        return sparse.block_array([[real, -imaginary], [imaginary, real]], format="csr")

    def linear_map(
        self, given: Any, name: str, may_narrow: bool = False
    ) -> Csr | Callable[[Floats], Floats]:
        """An operator gets vectors of SciPy's type, or if it `may_narrow` them, of its own."""
        entries = None if hasattr(given, "matvec") else csr(self.matrix(given), name)
        rows, columns = given.shape
        if rows != columns:
            raise ValueError(
                f"{name} has {rows} rows and {columns} columns, but only a square one can be solved"
            )
        if entries is not None:
            return entries
        operator = aslinearoperator(given)
        dtype = self._type(self.is_single or (may_narrow and np.dtype(operator.dtype).char in "fF"))
        product = f"the product with {name}"
        return lambda x: self.vector(operator.matvec(self.join(x, dtype)), product, rows)

    def _type(self, is_single: bool) -> np.dtype[Any]:
        return np.dtype(("dD", "fF")[is_single][self.is_complex])
