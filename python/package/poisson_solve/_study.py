"""One problem on a series of grids, for the error that the grid leaves in its results."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal, Unpack

from . import _native
from ._arrays import floats
from ._errors import NotSolvedError
from ._fields import Field, Geometry, cell_counts
from ._keywords import native_options
from ._problem import Description, array_cells, checked, read
from ._reader import Reader
from ._solution import SolvedField

_DEFAULT_CELLS = 32


@dataclass(frozen=True)
class Quantity:
    """A flow, probe or integral on each grid, and in the continuum."""

    values: list[float]
    """On each grid, from the coarsest."""
    order: float
    """The observed order, which is a mean one if the convergence is erratic; NaN if it has none."""
    value: float
    """The extrapolated value."""
    uncertainty: float
    """The continuum's value lies within this of `value`, at least 19 times in 20."""
    relative_uncertainty: float
    """Over `value`; if that cannot be told from zero, over the others of its kind."""
    convergence: Literal["exact", "steady", "unconfirmed", "erratic", "diverging", "unknown"]


@dataclass(frozen=True)
class Study:
    """What `study` returns. `study["fix1"]` is `study.quantities["fix1"]`."""

    grids: list[tuple[int, ...]]
    """The cells of each grid, with x first."""
    quantities: dict[str, Quantity]
    iterations: list[int]
    seconds: list[float]
    solution: SolvedField
    """On the finest grid."""

    def __getitem__(self, name: str) -> Quantity:
        return self.quantities[name]


class AccuracyError(NotSolvedError):
    """The accuracy is out of reach. `study` holds what the grids so far have shown."""

    def __init__(self, message: str, study: Study | None = None) -> None:
        super().__init__(message)
        self.study = study

    def __reduce__(self) -> tuple[Any, ...]:
        """A solution cannot be pickled, so only the message passes to another process."""
        return type(self), self.args


def study(
    source: Field = 0.0,
    *,
    accuracy: float | None = None,
    probes: Sequence[Sequence[float]] = (),
    quantities: str | Sequence[str] = (),
    conductances: bool = False,
    **description: Unpack[Description],
) -> Study:
    """Solves a problem of `poisson` on a series of grids, and extrapolates its results.

    The series ends at `grid`. Functions are called for each grid. Arrays are never coarsened: their
    cells are split, up to `grid` if that is a multiple of their shape, and at least twice.

    Args:
        accuracy: go on to finer grids until each quantity has this relative uncertainty.
        probes: the points of the quantities `probe1`, `probe2` and so on.
        quantities: the only names to follow, which may also be `min`, `max`, `source` or
            `peak_flux_fix1`. By default: the flows, probes, integral and floating values.
        conductances: whether to follow `conductance_fix1_fix2` and so on too.
    """
    given = checked(description)
    finest = None if given.get("grid") is None else cell_counts(given["grid"])
    given["grid"] = _first_grid(source, given, finest)
    options = dict(given)
    _, reader = read(source, None, options)
    settings, box = native_options(options), reader.geometry
    points = [floats(point, "a probe").ravel().tolist() for point in probes]
    names = [quantities] if isinstance(quantities, str) else list(quantities)
    native = _native.Study(box, reader.has_arrays, finest, accuracy, points, conductances, names)

    def resized(cells: list[int], faces: list[tuple[str, list[float]]]) -> Geometry:
        domain = [reader.faces(axis)[[0, -1]].tolist() for axis in "xyz"[: len(cells)]]
        return box._replace(cells=cells, domain=domain, faces=faces)

    while grid := native.next_grid():
        native.solve_next(read(source, None, dict(given), resized(*grid))[0], settings)
    last = native.solution(settings)
    assert last is not None
    cells, iterations, seconds = zip(*native.steps(), strict=True)
    found = Study(
        [tuple(own) for own in cells],
        {name: Quantity(**figures) for name, figures in native.quantities()},
        list(iterations),
        list(seconds),
        SolvedField(last[0], Reader(resized(*last[1]), {}, {})),
    )
    if failure := native.failure():
        raise AccuracyError(failure, found)
    return found


def _first_grid(source: Field, given: dict[str, Any], finest: list[int] | None) -> list[int] | None:
    """The cells that the problem is described on; `None` if its faces give them."""
    own = array_cells(source, given)
    if finest is not None:
        is_whole = own is not None and len(own) == len(finest) and min(own) > 1
        return own if is_whole else finest
    if own is not None or {"x", "y"} <= given.get("faces", {}).keys():
        return own
    return [_DEFAULT_CELLS] * (2 if given.get("domain") is None else len(given["domain"]))
