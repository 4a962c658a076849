"""The effective conductivity of a medium."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal, Unpack

from numpy.typing import ArrayLike

from . import _native
from ._arrays import floats
from ._errors import NotSolvedError
from ._fields import Domain, geometry
from ._options import Options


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


def effective(
    k: ArrayLike,
    *,
    phases: Mapping[float, float] | None = None,
    axis: Literal["x", "y", "z", "all"] = "all",
    domain: Domain | None = None,
    **options: Unpack[Options],
) -> Effective:
    """Drops `u` by 1 along each axis of a medium, with the other walls sealed.

    `k` holds each cell's conductivity, or else a label that `phases` maps to one; 0 is solid.
    `domain` is as in `poisson`, and the options are those of `solve`.
    """
    values, settings = floats(k, "k"), _native.Options(**options)
    box = geometry(None, domain, [values])
    labels = None if phases is None else list(phases.items())
    found = {}
    for name in "xyz"[: len(box.cells)] if axis == "all" else [axis]:
        found[name] = along = _native.effective(values, labels, box, name, settings)
        if along["failure"]:
            raise NotSolvedError(along["failure"])
    conductivity, tortuosity, iterations = (
        {name: along[figure] for name, along in found.items()}
        for figure in ("conductivity", "tortuosity", "iterations")
    )
    return Effective(conductivity, tortuosity, iterations, along["porosity"])
