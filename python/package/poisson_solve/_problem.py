"""A grid problem in the form that the compiled half reads."""

from collections.abc import Sequence
from typing import NamedTuple

from ._fields import Field, Geometry, NativeField, field
from ._walls import Condition

Regions = Sequence[tuple[Field, Field]]
NativeRegions = list[tuple[NativeField, NativeField]]


class Problem(NamedTuple):
    geometry: Geometry
    source: NativeField
    k: NativeField
    k_along: list[NativeField | None]
    shift: NativeField
    walls: list[tuple[str, Condition]]
    fix: NativeRegions
    pin: NativeRegions


def regions(given: Regions, name: str) -> NativeRegions:
    if not all(isinstance(pair, tuple | list) and len(pair) == 2 for pair in given):
        raise TypeError(f"{name} must be a list of pairs, as in {name}=[(region, value)]")
    return [
        (field(region, f"the region of {name}{number}"), field(value, f"{name}{number}"))
        for number, (region, value) in enumerate(given, 1)
    ]
