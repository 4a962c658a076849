"""Quantities on a grid, and the grid that they imply."""

from collections.abc import Iterable, Sequence
from numbers import Integral
from typing import Any, NamedTuple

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
    ranges = None if domain is None else _ranges(domain)
    if grid is not None:
        return Geometry(_cells(grid), ranges)
    for values in fields:
        if isinstance(values, np.ndarray):
            return Geometry(list(np.atleast_2d(values).shape[::-1]), ranges)
    raise ValueError("there is nothing to solve; give grid=N, or a field as an array")


def _cells(grid: Any) -> list[int]:
    cells = list(grid) if isinstance(grid, Iterable) else [grid, grid]
    if not all(isinstance(count, Integral) for count in cells):
        raise TypeError(f"grid must be n, (nx, ny) or (nx, ny, nz) in whole numbers, not {grid!r}")
    if min(cells, default=0) < 1:
        raise ValueError(f"a grid needs at least one cell along each axis, but is {grid}")
    return cells


def _ranges(domain: Domain) -> Domain:
    try:
        ranges = floats(domain, "domain")
        if ranges.shape[1:] == (2,):
            return list(ranges.tolist())
    except (TypeError, ValueError):
        pass
    raise ValueError(
        "domain must have a (start, end) for each axis, x first, as in [(0, 1), (-1, 1)], "
        f"but is {domain!r}"
    )
