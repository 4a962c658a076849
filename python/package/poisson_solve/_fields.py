"""Quantities on a grid, and the grid that they imply."""

import operator
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ._arrays import Floats, floats

Field = ArrayLike | str
"""A number, an expression in `x`, `y` and `z`, or an array indexed `[y, x]` or `[z, y, x]`."""
NativeField = float | str | Floats
Domain = Sequence[Sequence[float]]


def field(given: Field, name: str) -> NativeField:
    if isinstance(given, str):
        return given
    values = floats(given, name)
    return values if values.ndim else float(values)


class Geometry(NamedTuple):
    cells: list[int]
    domain: Domain | None


def geometry(
    grid: int | Sequence[int] | None, domain: Domain | None, fields: Iterable[NativeField | None]
) -> Geometry:
    """The cells are `grid`, or else those of the first array among `fields`."""
    if grid is not None:
        cells = [operator.index(n) for n in (grid if isinstance(grid, Iterable) else [grid, grid])]
        if min(cells, default=0) < 1:
            raise ValueError(f"a grid needs at least one cell along each axis, but is {grid}")
        return Geometry(cells, domain)
    for values in fields:
        if isinstance(values, np.ndarray):
            return Geometry(list(np.atleast_2d(values).shape[::-1]), domain)
    raise ValueError("there is nothing to solve; give grid=N, or a field as an array")
