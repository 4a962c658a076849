"""The effective conductivity of a medium."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, Unpack

import numpy as np
from numpy.typing import ArrayLike

from . import _native
from ._arrays import Floats, filled, floats
from ._errors import NotSolvedError
from ._fields import Domain, geometry
from ._keywords import axis_name, native_options
from ._options import Options
from ._reader import Reader
from ._solution import SolvedField

# The label that masked cells are given.
_MASKED = float(np.finfo(float).min)


@dataclass(frozen=True)
class Effective:
    """How a medium conducts. Each dictionary has an entry for each axis that was asked for."""

    conductivity: dict[str, float]
    """The uniform `k` that would carry the same flow; 0 if no path joins the two walls."""
    tortuosity: dict[str, float]
    """The mean of `k` over `conductivity`: 1 for straight channels, and infinite with no path."""
    iterations: dict[str, int]
    porosity: float
    """The part of the cells that are not solid."""
    error_estimate: dict[str, float]
    """The estimated largest error of `u`, which drops by 1."""
    percolating_porosity: dict[str, float]
    """The part of the cells in clusters that cross the sample, with their dead ends."""
    tensor: Floats | None = field(compare=False)
    """Under `periodic=True`, the `K` in `mean flux = -K mean gradient`, with x first."""
    fields: dict[str, SolvedField] = field(compare=False)
    """Under `fields=True`, the solutions."""


def effective(
    k: ArrayLike,
    *,
    phases: Mapping[Any, float] | None = None,
    axis: Literal["x", "y", "z", "all"] = "all",
    domain: Domain | None = None,
    periodic: bool = False,
    fields: bool = False,
    **options: Unpack[Options],
) -> Effective:
    """Drops `u` by 1 along each axis of a medium, with the other walls sealed.

    `k` holds each cell's conductivity, or else a label that `phases` maps to one; 0 or a
    masked cell is solid. A key of `phases` is a label, a pair `(first, last)` or a `range`, and a
    later one overrides. `domain` is as in `poisson`, and the options are those of `solve`.
    `periodic` makes the sample one period of an endless medium, and gives the whole `tensor`.
    `fields` keeps the solutions.
    """
    settings = native_options(options)
    labels = None if phases is None else [*_phases(phases), (_MASKED, _MASKED, 0.0)]
    values = filled(k, 0 if phases is None else _MASKED, "k")
    box = geometry(None, domain, [values])
    wanted = None if axis == "all" else axis_name(axis), bool(periodic), bool(fields)
    found, tensor, solutions = _native.effective(values, labels, box, wanted, settings)
    for _, along in found:
        if along["failure"]:
            raise NotSolvedError(along["failure"])
    figures = ("conductivity", "tortuosity", "iterations", "error_estimate", "percolating_porosity")
    by_axis = {figure: {name: along[figure] for name, along in found} for figure in figures}
    reader = Reader(box, {}, {})
    kept = {own[0]: SolvedField(u, reader) for own, u in zip(found, solutions, strict=False)}
    return Effective(**by_axis, porosity=along["porosity"], tensor=tensor, fields=kept)


def _phases(phases: object) -> list[tuple[float, float, float]]:
    """The first label, the last label and the `k` of each phase."""
    if not isinstance(phases, Mapping):
        raise TypeError("phases must be a dictionary from labels to k, as in {0: 0, (1, 255): 4}")
    return [(*_labels(key), float(floats(k, f"k of phase {key!r}"))) for key, k in phases.items()]


def _labels(key: object) -> tuple[float, float]:
    given = (key.start, key.stop - 1) if isinstance(key, range) else key
    ends = floats(given, "a phase's label")
    if ends.shape not in ((), (2,)) or getattr(key, "step", 1) != 1:
        raise ValueError(f"the phase {key!r} is no label, (first, last) or range of step 1")
    first, last = np.broadcast_to(ends, 2).tolist()
    if not first <= last:
        raise ValueError(f"the phase {key!r} holds no label; give the lower one first")
    return first, last
