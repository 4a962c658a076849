"""A grid problem in the form that the compiled half reads."""

from collections.abc import Mapping, Sequence
from itertools import chain
from typing import Any, NamedTuple, TypedDict

import numpy as np
from numpy.typing import ArrayLike

from ._arrays import filled, floats, is_masked
from ._fields import Domain, Field, Geometry, NativeField, geometry
from ._keywords import check_names
from ._options import Options
from ._reader import Reader, Spacing
from ._walls import Condition, Conditions

_PAIRS = {
    "fix": "(region, value)",
    "pin": "(region, value)",
    "point_sources": "((x, y), strength)",
}
_DICTIONARIES = {"spacing": '{"x": "1 + x"}', "faces": '{"x": array}', "constants": '{"r": 0.3}'}


class Description(Options, TypedDict, total=False):
    """The keywords of `poisson` and `GridSolver` that describe a problem, and the options."""

    grid: int | Sequence[int] | None
    domain: Domain | None
    spacing: Spacing
    faces: Mapping[str, ArrayLike]
    axisymmetric: bool
    constants: Mapping[str, ArrayLike]
    k: Field
    kx: Field | None
    ky: Field | None
    kz: Field | None
    shift: Field
    bc: Conditions
    fix: Sequence[tuple[Field, Condition]]
    pin: Sequence[tuple[Field, Field]]
    point_sources: Sequence[tuple[Sequence[float], float]]


class Problem(NamedTuple):
    geometry: Geometry
    source: NativeField
    k: NativeField
    k_along: list[NativeField | None]
    shift: NativeField
    walls: list[tuple[str, Any]]
    fix: list[tuple[NativeField, Any]]
    pin: list[tuple[NativeField, NativeField]]
    point_sources: list[tuple[list[float], float]]


def checked(description: Mapping[str, Any]) -> dict[str, Any]:
    """A copy with its keywords checked, and with lists for any iterators of pairs."""
    check_names(description, Description.__annotations__)
    given = dict(description)
    for name, form in _PAIRS.items():
        given[name] = pairs = list(given.get(name, ()))
        if not all(isinstance(pair, tuple | list) and len(pair) == 2 for pair in pairs):
            raise TypeError(f"{name} must be a list of pairs, as in {name}=[{form}]")
    for name, form in _DICTIONARIES.items():
        if not isinstance(given.get(name, {}), Mapping):
            raise TypeError(f"{name} must be a dictionary, as in {name}={form}")
    return given


def array_cells(source: Field, given: dict[str, Any]) -> list[int] | None:
    """The cells that the problem's arrays imply, if it has any but on its walls."""
    fields = _fields(source, given)
    has_any = any(np.ndim(getattr(own, "level", own)) for own in fields)
    return geometry(None, None, fields).cells if has_any else None


def _fields(source: Field, given: dict[str, Any]) -> list[Any]:
    others = [given.get(name) for name in ("shift", "kx", "ky", "kz")]
    constants = given.get("constants", {}).values()
    return list(chain([given.get("k"), source], others, *given["fix"], *given["pin"], constants))


def read(
    source: Field, guess: Field | None, given: dict[str, Any], resized: Geometry | None = None
) -> tuple[Problem, Reader]:
    """Takes the problem's keywords out of `given`, and leaves the options."""
    fields = [*_fields(source, given), guess]
    k, shift = given.pop("k", 1.0), given.pop("shift", 0.0)
    along = {name: given.pop(name, None) for name in ("kx", "ky", "kz")}
    if is_masked(k):
        if any(own is not None for own in along.values()):
            raise ValueError(
                "k has a mask, but kx, ky or kz would conduct through it; "
                "give each of them 0 in the solid instead"
            )
        k = filled(k, 0, "k")
    fix, pin, points = (given.pop(name) for name in _PAIRS)
    constants = given.pop("constants", {})
    reader = Reader(_box(given, fields), constants, given.pop("spacing", {}), resized)
    field, condition = reader.field, reader.condition
    walls = reader.each_wall(given.pop("bc", 0.0))
    return Problem(
        reader.geometry,
        field(source, "the source"),
        field(k, "k"),
        [None if own is None else field(own, name) for name, own in along.items()],
        field(shift, "the shift"),
        [(wall, condition(own, f"the condition on {wall}", wall)) for wall, own in walls],
        [
            (field(a, f"the region of fix{n}"), condition(b, f"fix{n}"))
            for n, (a, b) in enumerate(fix, 1)
        ],
        [
            (field(a, f"the region of pin{n}"), field(b, f"pin{n}"))
            for n, (a, b) in enumerate(pin, 1)
        ],
        [(floats(at, "a point source").ravel().tolist(), float(size)) for at, size in points],
    ), reader


def _box(given: dict[str, Any], fields: list[Any]) -> Geometry:
    faces = {
        axis: floats(at, f"the faces along {axis}").ravel().tolist()
        for axis, at in given.pop("faces", {}).items()
    }
    grid = given.pop("grid", None)
    if grid is None and {"x", "y"} <= faces.keys():
        grid = [len(faces[axis]) - 1 for axis in "xyz" if axis in faces]
    box = geometry(grid, given.pop("domain", None), fields)
    for axis, cells in zip("xyz", box.cells, strict=False):
        if axis in faces and len(faces[axis]) != cells + 1:
            raise ValueError(
                f"{cells} cells along {axis} need {cells + 1} faces, not {len(faces[axis])}"
            )
    return box._replace(
        faces=list(faces.items()), axisymmetric=bool(given.pop("axisymmetric", False))
    )
