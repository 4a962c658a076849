"""The replacement for `scipy.sparse.linalg.cg`."""

from collections.abc import Callable
from typing import Any, Literal, Never

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse.linalg import LinearOperator, aslinearoperator

from . import _native
from ._arrays import Csr, Floats, Matrix, csr, vector
from ._keywords import check_names, native_options
from ._options import Callback


def cg(
    A: "Matrix | LinearOperator[Any]",
    b: ArrayLike,
    x0: ArrayLike | Literal["Mb"] | None = None,
    *,
    rtol: float = 1e-5,
    atol: float = 0.0,
    maxiter: int | None = None,
    M: "Matrix | LinearOperator[Any] | None" = None,
    callback: Callback | None = None,
    threads: int | None = None,
    **unknown: Never,
) -> tuple[Floats, int]:
    """Solves the real system `A x = b` as `scipy.sparse.linalg.cg` does, and returns `(x, info)`.

    A matrix with no `M` gets the automatic preconditioner. `info` is 0 if the system is solved, the
    number of steps if `maxiter` came first, -1 if `A` is indefinite, -2 after a breakdown, and -3
    if `A` is too ill-conditioned for `float64`.
    """
    given = {"rtol": rtol, "atol": atol, "maxiter": maxiter, "threads": threads}
    check_names(unknown, given)
    options = native_options(given)
    operator, shape = _linear_map(A, "the matrix")
    inverse, inverse_shape = (None, shape) if M is None else _linear_map(M, "the preconditioner")
    if inverse_shape != shape:
        raise ValueError(f"the preconditioner has the shape {inverse_shape}, not {shape}")
    rows = shape[0]
    side = vector(b, "the right-hand side", rows)
    if isinstance(x0, str) and x0 == "Mb":
        x0 = side if M is None else _as_operator(M).matvec(side.copy())
    x = np.zeros(rows) if x0 is None else vector(x0, "the guess", rows).copy()
    return x, _native.cg(operator, inverse, side, x, options, callback)


def _linear_map(given: Any, name: str) -> tuple[Csr | Callable[[Floats], Floats], tuple[int, ...]]:
    entries = None if hasattr(given, "matvec") else csr(given, name)
    rows, columns = shape = tuple(given.shape if entries is None else entries.shape)
    if rows != columns:
        raise ValueError(
            f"{name} has {rows} rows and {columns} columns, but only a square one can be solved"
        )
    if entries is not None:
        return entries, shape
    operator = _as_operator(given)
    return lambda x: vector(operator.matvec(x), f"the product with {name}", rows), shape


def _as_operator(given: Any) -> "LinearOperator[Any]":
    return aslinearoperator(given)
