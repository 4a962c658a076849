"""Quantities on a grid, and the grid that they imply."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ._arrays import Floats, floats


@dataclass(frozen=True)
class LevelSet:
    """`inside` where `level` is negative and `outside` elsewhere, resolved inside the cells.

    `level` is an array or a function, read at the cells' centres and interpolated linearly.
    """

    level: ArrayLike | Callable[..., ArrayLike]
    inside: float = 1.0
    outside: float = 0.0


class Formula(NamedTuple):
    text: str
    constants: list[tuple[str, float]]
    arrays: list[tuple[str, Floats]]


Field = ArrayLike | str | Callable[..., ArrayLike] | LevelSet
"""A number, an expression or a function of `x`, `y` and `z`, a `LevelSet`, or an array that
broadcasts to `[y, x]` or `[z, y, x]`."""
Domain = Sequence[Sequence[float]]


class Geometry(NamedTuple):
    cells: list[int]
    domain: Domain | None
    faces: Sequence[tuple[str, list[float]]] = ()
    axisymmetric: bool = False


@dataclass(frozen=True)
class SampledLevelSet:
    level: Floats
    inside: float
    outside: float
    geometry: Geometry


NativeField = float | Formula | Floats | SampledLevelSet


def geometry(
    grid: int | Sequence[int] | None, domain: Domain | None, fields: Iterable[Any]
) -> Geometry:
    """The cells are `grid`, or else those that the arrays among `fields` broadcast to."""
    ranges = None if domain is None else _ranges(domain)
    if grid is not None:
        return Geometry(cell_counts(grid), ranges)
    arrays: list[Any] = [own.level if isinstance(own, LevelSet) else own for own in fields]
    shapes = [shape for given in arrays if (shape := np.shape(given))]
    if not shapes:
        raise ValueError("there is nothing to solve; give grid=N, or a field as an array")
    shape = shapes[0]
    # Axes of one cell may be left out, so shapes that differ only in those are the same.
    if any(long_axes(other) != long_axes(shape) for other in shapes) or _is_mesh(shapes):
        with suppress(ValueError):
            shape = np.broadcast_shapes(*shapes)
    return Geometry([*shape[::-1], 1][: max(len(shape), 2)], ranges)


def long_axes(shape: Sequence[int]) -> list[int]:
    return [size for size in shape if size != 1]


def _is_mesh(shapes: Sequence[Sequence[int]]) -> bool:
    """Whether a row and a column are among them."""
    return len({tuple(shape) for shape in shapes if len(shape) == len(shapes[0])}) > 1


def cell_counts(grid: Any) -> list[int]:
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
