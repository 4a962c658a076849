"""The keywords that the solvers share."""

from collections.abc import Callable
from typing import Literal, TypedDict

from numpy.typing import ArrayLike

from ._arrays import Floats

Callback = Callable[[Floats], object]


class Tolerance(TypedDict, total=False):
    """When to stop."""

    rtol: float
    """Relative to `|b|`; the estimated error must be small too. The default is 1e-8."""
    atol: float
    """A residual that is small enough whatever `b` is. The default is 0."""
    maxiter: int | None
    """The most steps to take. The default is ten for each unknown, and at least 1000."""


class Options(Tolerance, total=False):
    """How to solve. The defaults suit every system."""

    precond: Literal["auto", "none", "jacobi", "mg", "amg", "fft", "direct"]
    storage: Literal["auto", "csr", "matrix-free"]
    balance: bool
    """Subtract each floating component's net source instead of refusing it."""
    threads: int | None
    """The default is one for each core. The result does not depend on it."""


class MatrixOptions(Options, total=False):
    """What may be known of a given matrix, too."""

    method: Literal["auto", "cg", "minres", "gmres"]
    """The Krylov method. The default is CG wherever that can serve."""
    block_size: int | None
    """The unknowns of a node, which are adjacent. By default it is found from the matrix."""
    points: ArrayLike | None
    """One row of coordinates a node, for an elastic body's rigid motions."""
    near_null: ArrayLike | None
    """The smooth errors, one a column."""
