from collections.abc import Callable, Sequence
from typing import Any, Self, final

import numpy as np
from numpy.typing import NDArray

from ._arrays import Csr, Floats
from ._fields import Geometry, NativeField
from ._options import Callback
from ._problem import Problem

VERSION: str

@final
class Options:
    def __new__(
        cls,
        *,
        rtol: float = ...,
        atol: float = ...,
        maxiter: int | None = None,
        precond: str = "auto",
        storage: str = "auto",
        balance: bool = False,
        threads: int | None = None,
        block_size: int | None = None,
        points: Floats | None = None,
        near_null: Floats | None = None,
    ) -> Self: ...

@final
class Outcome:
    def worst(self, later: Outcome) -> Outcome: ...
    def fields(self) -> dict[str, Any]: ...

@final
class Solver:
    def __new__(cls, matrix: Csr, options: Options) -> Self: ...
    def solve(
        self, b: Floats, x: Floats, options: Options, callback: Callback | None
    ) -> list[Outcome]: ...
    def precondition(self, r: Floats, z: Floats) -> None: ...
    def update(self, matrix: Csr) -> None: ...
    def copy(self) -> Self: ...
    def summary(self) -> dict[str, Any]: ...

@final
class Solution:
    def values(self) -> Floats: ...
    def statistics(self) -> tuple[float, float, float]: ...
    def flows(self) -> list[tuple[str, float]]: ...
    def flux(self, axis: str) -> Floats: ...
    def probe(self, point: Sequence[float]) -> float: ...
    def error(self, exact: NativeField) -> tuple[float, float]: ...

def solve(
    matrix: Csr, b: Floats, x: Floats, options: Options, callback: Callback | None
) -> list[Outcome]: ...
def cg(
    a: Csr | Callable[[Floats], Floats],
    m: Csr | Callable[[Floats], Floats] | None,
    b: Floats,
    x: Floats,
    options: Options,
    callback: Callback | None,
) -> int: ...
def poisson(
    problem: Problem,
    guess: NativeField | None,
    export: bool,
    options: Options,
    callback: Callback | None,
) -> tuple[
    Solution, Outcome, tuple[Floats, NDArray[np.uint32], NDArray[np.uint32], Floats] | None
]: ...
def effective(
    values: Floats,
    phases: list[tuple[float, float, float]] | None,
    geometry: Geometry,
    axis: str,
    options: Options,
) -> dict[str, Any]: ...
