"""Solves with a given matrix."""

import threading
from collections.abc import Callable
from functools import reduce
from typing import Self, Unpack

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse.linalg import LinearOperator

from . import _native
from ._arrays import Floats, Matrix, columns, csr, dense, vector
from ._errors import ensure_solved
from ._keywords import check_names, native_options
from ._options import Callback, MatrixOptions, Options, Tolerance
from ._report import Report, Result, Summary


def solve(
    A: Matrix,
    b: Matrix,
    x0: ArrayLike | None = None,
    *,
    callback: Callback | None = None,
    **options: Unpack[MatrixOptions],
) -> Result:
    """Solves `A x = b` for a square real `A`. Each may be sparse or dense.

    `b` is one vector, or one in each column, and the guess `x0` has its shape. `callback(x)`
    follows each step. The options are `rtol`, `atol`, `maxiter`, `precond`, `method`, `storage`,
    `balance`, `threads`, `block_size`, `points` and `near_null`.
    Raises `NotSolvedError` rather than return anything but a solution.
    """
    side = dense(b)
    if np.ndim(side) > 1:
        return Solver(A, **options).solve(side, x0, callback=callback)
    matrix, chosen = csr(A), native_options(options, MatrixOptions)
    return _solve_columns(
        lambda b, x: _native.solve(matrix, b, x, chosen, callback), matrix.shape[0], side, x0
    )


def _solve_columns(
    improve: Callable[[Floats, Floats], list[_native.Outcome]],
    rows: int,
    b: ArrayLike,
    x0: ArrayLike | None,
) -> Result:
    sides = columns(b, "the right-hand side", rows)
    guesses = np.zeros(sides.shape) if x0 is None else columns(x0, "the guess", rows).copy()
    if len(guesses) != len(sides):
        raise ValueError(f"there are {len(guesses)} guesses for {len(sides)} right-hand sides")
    outcomes = improve(sides.reshape(-1), guesses.reshape(-1))
    x, reports = guesses.T.reshape(np.shape(b)), [Report(**one.fields()) for one in outcomes]
    for column, report in enumerate(reports):
        try:
            ensure_solved(x, report)
        except Exception as error:
            if len(sides) > 1:
                error.add_note(f"in column {column} (from 0) of the right-hand side")
            raise
    worst = reduce(_native.Outcome.worst, outcomes)
    return Result(x, tuple(reports), Report(**worst.fields()) if reports[1:] else reports[0])


class Solver:
    """A matrix that is analysed and set up once, for any number of solves.

    It takes the options of `solve` and keeps its own copy of `A`. Threads that share a solver
    take turns; give each a `copy()` to solve at the same time.
    """

    def __init__(self, A: Matrix, **options: Unpack[MatrixOptions]) -> None:
        matrix = csr(A)
        self._native = _native.Solver(matrix, native_options(options, MatrixOptions))
        self._options = {
            key: value for key, value in options.items() if key in Options.__annotations__
        }
        self._rows = matrix.shape[0]
        self._turn = threading.RLock()
        self._transposed: Self | None = None

    @property
    def shape(self) -> tuple[int, int]:
        """The shape of the matrix."""
        return (self._rows, self._rows)

    @property
    def dtype(self) -> np.dtype[np.float64]:
        """The type of the solutions."""
        return np.dtype(np.float64)

    def matvec(self, b: ArrayLike) -> Floats:
        """The solution for `b`. This makes a solver the inverse operator, as `eigsh` takes it."""
        return self.solve(b).x

    matmat = matvec

    def rmatvec(self, b: ArrayLike) -> Floats:
        """The solution for `b` and the transposed matrix, which is set up at the first call."""
        return self._transpose().matvec(b)

    @property
    def summary(self) -> Summary:
        """What was found in the matrix, and what was chosen for it."""
        with self._turn:
            return Summary(**self._native.summary())

    def solve(
        self,
        b: Matrix,
        x0: ArrayLike | None = None,
        *,
        callback: Callback | None = None,
        **tolerance: Unpack[Tolerance],
    ) -> Result:
        """Solves as `solve` does. `rtol`, `atol` and `maxiter` hold for this call only."""
        check_names(tolerance, Tolerance.__annotations__)
        options = native_options({**self._options, **tolerance})
        with self._turn:
            return _solve_columns(
                lambda b, x: self._native.solve(b, x, options, callback), self._rows, dense(b), x0
            )

    def update(self, A: Matrix) -> None:
        """Takes a new matrix of the same size, and keeps the preconditioner while it stays good."""
        with self._turn:
            self._native.update(csr(A))
            self._transposed = None

    def aspreconditioner(self) -> "LinearOperator[np.float64]":
        """One application of the preconditioner, to pass as `M` to SciPy's solvers."""
        return LinearOperator(
            self.shape,
            matvec=self._precondition,
            rmatvec=lambda r: self._transpose()._precondition(r),
            dtype=np.float64,
        )

    def copy(self) -> Self:
        """A solver that shares this one's set-up, and can solve at the same time."""
        with self._turn:
            return self._with(self._native.copy())

    __copy__ = copy

    def _transpose(self) -> Self:
        with self._turn:
            self._transposed = self._transposed or self._with(self._native.transposed())
            return self._transposed

    def _with(self, native: _native.Solver) -> Self:
        clone = object.__new__(type(self))
        vars(clone).update(vars(self), _native=native, _turn=threading.RLock(), _transposed=None)
        return clone

    def _precondition(self, r: ArrayLike) -> Floats:
        z = np.empty(self._rows)
        with self._turn:
            self._native.precondition(vector(r, "the vector", self._rows), z)
        return z
