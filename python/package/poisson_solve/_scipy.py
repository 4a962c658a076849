"""The replacements for `cg`, `minres`, `gmres` and `spsolve` of `scipy.sparse.linalg`."""

import sys
import warnings
from collections.abc import Callable, Mapping
from typing import Any, Literal, Never

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse
from scipy.sparse.linalg import LinearOperator, MatrixRankWarning, aslinearoperator

from . import _native
from ._arrays import Matrix, dense
from ._errors import NoSolutionError, NotSolvedError
from ._keywords import check_names, native_options
from ._options import MatrixOptions
from ._real_form import RealForm, as_array
from ._solver import Solver

Array = NDArray[Any]
Guess = ArrayLike | Literal["Mb"] | None
Watcher = Callable[[Any], object] | None

# What rounding leaves of a residual in single precision, over |A| |x|, and the most that may count.
_SINGLE_FLOOR = 16 * float(np.finfo(np.float32).eps)
_WORST_SINGLE_RESIDUAL = 0.1
# A direct solver's residual, but for the last digits.
_DIRECT_RTOL = 1e-12
_SCIPYS_RESTART = 20


def cg(
    A: "Matrix | LinearOperator[Any]",
    b: Matrix,
    x0: Guess = None,
    *,
    rtol: float = 1e-5,
    atol: float = 0.0,
    maxiter: int | None = None,
    M: "Matrix | LinearOperator[Any] | None" = None,
    callback: Watcher = None,
    threads: int | None = None,
    **unknown: Never,
) -> tuple[Array, int]:
    """Solves `A x = b` as `scipy.sparse.linalg.cg` does, and returns `(x, info)`.

    A matrix with no `M` gets the automatic method and preconditioner. `info` is 0 if the system is
    solved, and otherwise the number of steps, or 1 if there were none.
    """
    given = {"rtol": rtol, "atol": atol, "maxiter": maxiter, "threads": threads}
    check_names(unknown, given)
    return _iterate("cg", (A, M), (b, x0), callback, given)


def minres(
    A: "Matrix | LinearOperator[Any]",
    b: Matrix,
    x0: Guess = None,
    *,
    rtol: float = 1e-5,
    shift: float = 0.0,
    maxiter: int | None = None,
    M: "Matrix | LinearOperator[Any] | None" = None,
    callback: Watcher = None,
    show: bool = False,
    check: bool = False,
    threads: int | None = None,
    **unknown: Never,
) -> tuple[Array, int]:
    """Solves the symmetric system `(A - shift I) x = b` as `scipy.sparse.linalg.minres` does.

    It is otherwise as `cg`, and so `rtol` is relative to `b`. `show` and `check` do nothing.
    """
    given = {"rtol": rtol, "maxiter": maxiter, "threads": threads}
    check_names(unknown, given)
    return _iterate("minres", (_shifted(A, shift) if shift else A, M), (b, x0), callback, given)


def gmres(
    A: "Matrix | LinearOperator[Any]",
    b: Matrix,
    x0: Guess = None,
    *,
    rtol: float = 1e-5,
    atol: float = 0.0,
    restart: int | None = None,
    maxiter: int | None = None,
    M: "Matrix | LinearOperator[Any] | None" = None,
    callback: Watcher = None,
    callback_type: Literal["x", "pr_norm", "legacy"] | None = None,
    threads: int | None = None,
    **unknown: Never,
) -> tuple[Array, int]:
    """Solves any system `A x = b` as `scipy.sparse.linalg.gmres` does, and is otherwise as `cg`.

    `maxiter` counts cycles of `restart` steps, or steps under a legacy callback; the restarts
    themselves are automatic. After each step `callback` gets the relative residual, or `x` if that
    is its type.
    """
    given = {"rtol": rtol, "atol": atol, "maxiter": maxiter, "threads": threads}
    check_names(unknown, given)
    if callback_type not in (None, "x", "pr_norm", "legacy"):
        raise ValueError(f'callback_type must be "x", "pr_norm" or "legacy", not {callback_type!r}')
    if maxiter and not (callback and callback_type in (None, "legacy")):
        given["maxiter"] = maxiter * (restart or _SCIPYS_RESTART)

    def tell_residual(x: Array) -> object:
        return callback and callback(np.linalg.norm(_residual(A, b, x)) / np.linalg.norm(dense(b)))

    watcher = tell_residual if callback and callback_type != "x" else callback
    x, info = _iterate("gmres", (A, M), (b, x0), watcher, given)
    return x, min(info, maxiter or info)


def spsolve(
    A: Matrix,
    b: Matrix,
    permc_spec: str | None = None,
    use_umfpack: bool = True,
    *,
    threads: int | None = None,
) -> Any:
    """Solves `A x = b` as `scipy.sparse.linalg.spsolve` does, to a residual of 1e-12 or the floor.

    It warns with `MatrixRankWarning` if it finds no solution, and `x` is then NaN. `permc_spec` and
    `use_umfpack` do nothing.
    """
    matrix, sides = as_array(A), as_array(dense(b))
    form = RealForm(matrix.dtype, sides.dtype)
    entries, sides = form.matrix(matrix), form.split(sides)
    try:
        solver = Solver(entries, threads=threads)
    except ValueError:
        # A triangle is a system here. Any other fault is raised again.
        solver = Solver(entries, threads=threads, method="gmres")
    try:
        x = form.join(solver.solve(sides, rtol=_DIRECT_RTOL).x)
    except (NoSolutionError, NotSolvedError) as error:
        warnings.warn(str(error), MatrixRankWarning, stacklevel=2)
        x = form.join(np.full(sides.shape, np.nan))
    if x.shape[1:] in ((), (1,)):
        return x.ravel()
    if not sparse.issparse(b):
        return x
    is_compressed = getattr(matrix, "format", None) in ("csr", "csc")
    return (type(matrix) if is_compressed else sparse.csc_array)(x)


def _iterate(
    method: str,
    maps: tuple[Any, Any],
    vectors: tuple[Any, Any],
    callback: Watcher,
    given: Mapping[str, Any],
) -> tuple[Array, int]:
    (A, M), (b, x0) = maps, vectors
    A, b = as_array(A), as_array(dense(b))
    if M is None and hasattr(A, "psolve"):
        M = LinearOperator(A.shape, matvec=A.psolve, dtype=aslinearoperator(A).dtype)
    M = None if M is None else as_array(M)
    if isinstance(x0, str) and x0 == "Mb":
        x0 = b if M is None else aslinearoperator(M).matvec(b.ravel().copy())
    form = RealForm(A.dtype if hasattr(A, "dtype") else aslinearoperator(A).dtype, b.dtype)
    operator = form.linear_map(A, "the matrix")
    inverse = None if M is None else form.linear_map(M, "the preconditioner", may_narrow=True)
    if M is not None and tuple(M.shape) != tuple(A.shape):
        raise ValueError(f"the preconditioner has the shape {M.shape}, not {A.shape}")
    side = form.vector(b, "the right-hand side", A.shape[0])
    guess = np.zeros(len(side)) if x0 is None else form.vector(x0, "the guess", A.shape[0])
    watcher = None if callback is None else lambda x: callback(form.join(x))

    def run(balance: bool) -> tuple[Array, str, int]:
        x = guess.copy()
        chosen = {**_tolerances(given), "method": method, "balance": balance}
        status, steps = _native.cg(
            operator, inverse, side, x, native_options(chosen, MatrixOptions), watcher
        )
        return form.join(x), status, max(steps, 1)

    try:
        x, status, steps = run(balance=False)
    except NoSolutionError as error:
        warnings.warn(str(error), MatrixRankWarning, stacklevel=3)
        x, _, steps = run(balance=True)
        return x, steps
    is_stalled = status in ("ill-conditioned", "breakdown") and callable(operator)
    is_at_floor = is_stalled and form.is_single and _is_at_single_floor(A, b, x)
    return x, 0 if is_at_floor or status in ("converged", "rounding-floor") else steps


def _tolerances(given: Mapping[str, Any]) -> dict[str, Any]:
    """SciPy takes infinite ones, and refuses an `atol` that is no number as a bad value."""
    if (atol := given.get("atol", 0)) is None or isinstance(atol, str):
        raise ValueError(f"atol must be zero or a positive number, but is {atol!r}")
    ceilings = {"rtol": 1.0, "atol": sys.float_info.max}
    return {key: ceilings.get(key) if value == np.inf else value for key, value in given.items()}


def _is_at_single_floor(A: Any, b: Array, x: Array) -> bool:
    """Whether rounding `x` explains its residual. Random signs show how large that can be."""
    signs = np.random.default_rng(0).choice([-1, 1], len(x)).astype(x.real.dtype)
    floor = _SINGLE_FLOOR * np.linalg.norm(aslinearoperator(A).matvec(signs * x))
    residual = np.linalg.norm(_residual(A, b, x))
    return bool(residual <= min(floor, _WORST_SINGLE_RESIDUAL * np.linalg.norm(b)))


def _residual(A: Any, b: Any, x: Array) -> Array:
    difference: Array = np.ravel(dense(b)) - aslinearoperator(as_array(A)).matvec(x)
    return difference


def _shifted(A: Any, shift: float) -> Any:
    A = as_array(A)
    multiple = shift * sparse.eye_array(*A.shape, format="csr")
    if hasattr(A, "matvec"):
        return aslinearoperator(A) - aslinearoperator(multiple)
    return sparse.csr_array(A) - multiple
