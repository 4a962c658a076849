"""Brings fields and conditions into the form that the compiled half reads, on one grid."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from . import _native
from ._arrays import Floats, floats
from ._fields import Field, Formula, Geometry, LevelSet, NativeField, SampledLevelSet, long_axes
from ._walls import Condition, Floating, Neumann, Robin

T = TypeVar("T")
Spacing = Mapping[str, str | Callable[[float], float]]


class Reader:
    def __init__(
        self,
        box: Geometry,
        constants: Mapping[str, ArrayLike],
        spacing: Spacing,
        resized: Geometry | None = None,
    ) -> None:
        """Functions are called on the `resized` grid, if there is one."""
        self.geometry = box
        self._resized = None if resized is None else Reader(resized, {}, {})
        self.shape = tuple(box.cells[::-1])
        named = [(name, self._values(value, name, None)) for name, value in constants.items()]
        self._numbers = [(name, value) for name, value in named if isinstance(value, float)]
        self._arrays = [(name, value) for name, value in named if not isinstance(value, float)]
        self.has_arrays = bool(self._arrays)
        for axis, width in spacing.items():
            if axis in dict(box.faces):
                raise ValueError(f"{axis} has both faces and a spacing; give one")
            faces = _native.faces(box, axis, width if callable(width) else self._formula(width))
            self.geometry = self.geometry._replace(faces=[*self.geometry.faces, (axis, faces)])

    def faces(self, axis: str) -> Floats:
        return np.array(_native.faces(self.geometry, axis, None))

    def field(self, given: Field, name: str, wall: str | None = None) -> NativeField:
        if isinstance(given, str):
            return self._formula(given)
        if self._resized and callable(getattr(given, "level", given)):
            return self._resized.field(given, name, wall)
        if isinstance(given, LevelSet):
            level = self._values(given.level, name, None)
            full = np.full(self.shape, level) if isinstance(level, float) else level
            return SampledLevelSet(full, given.inside, given.outside, self.geometry)
        values = self._values(given, name, wall)
        self.has_arrays |= not callable(given) and not isinstance(values, float)
        return values

    def condition(self, given: Condition, name: str, wall: str | None = None) -> Any:
        read: Callable[..., Any] = self.field
        if isinstance(given, Neumann):
            return Neumann(read(given.inflow, name, wall))
        if isinstance(given, Robin):
            return Robin(*(read(own, name, wall) for own in (given.transfer, given.ambient)))
        return given if isinstance(given, Floating) else self.field(given, name, wall)

    def each_wall(self, given: T | Mapping[str, T]) -> Iterator[tuple[str, T]]:
        """Each wall that `given` names, or all, with what is given for it."""
        for names, own in given.items() if isinstance(given, Mapping) else [("all", given)]:
            if not isinstance(names, str):
                raise TypeError(
                    f'bc names walls by strings such as "left" or "left,top", not {names!r}'
                )
            yield from ((wall, own) for wall in _native.walls(names, self.geometry))

    def _formula(self, text: str) -> Formula:
        return Formula(str(text), self._numbers, self._arrays)

    def _values(self, given: Any, name: str, wall: str | None) -> float | Floats:
        """A function is called once, with the coordinates of the centres or of a wall's faces."""
        axes = "xyz"[: len(self.shape)]
        shape = tuple(
            1 if wall and wall[0] == axis else size
            for axis, size in zip(axes[::-1], self.shape, strict=False)
        )
        if callable(given):
            points = [self._points(axis, wall) for axis in axes[::-1]]
            given = given(*np.meshgrid(*points, indexing="ij", sparse=True)[::-1])
        values = floats(given, name)
        if not values.ndim:
            return float(values)
        if long_axes(values.shape) in (long_axes(shape), long_axes(self.shape)):
            return values
        # An array that does not broadcast is refused later, with the shape that it needs.
        for wanted in (shape, self.shape):
            with suppress(ValueError):
                return np.ascontiguousarray(np.broadcast_to(values, wanted))
        return values

    def _points(self, axis: str, wall: str | None) -> Floats:
        faces = self.faces(axis)
        if wall and wall[0] == axis:
            return faces[:1] if wall.endswith("min") else faces[-1:]
        return (faces[:-1] + faces[1:]) / 2
