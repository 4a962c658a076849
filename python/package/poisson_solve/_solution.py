"""A solved field, and what can be read off it."""

from functools import cached_property
from os import PathLike
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import DTypeLike, NDArray
from scipy import sparse

from . import _native
from ._arrays import Floats, floats
from ._fields import Field
from ._keywords import axis_name
from ._reader import Reader
from ._report import Report


class Deviation(NamedTuple):
    """The largest and the root mean square difference, over the free and fixed cells."""

    max: float
    rms: float


class Conductances(NamedTuple):
    """`matrix[i, j]` flows from region `i` when region `j` is at 1 and all else at 0."""

    names: list[str]
    matrix: Floats


class SolvedField:
    """A solution on a grid, and what can be read off it. NumPy takes it as the array `u`."""

    u: Floats
    """The read-only field, indexed `[y, x]` or `[z, y, x]`. Solid cells are NaN."""

    def __init__(self, native: _native.Solution, reader: Reader) -> None:
        self._native = native
        self._reader = reader
        self.u = native.values()

    @property
    def min(self) -> float:
        """The least value in a free or fixed cell."""
        return self._statistics[0]

    @property
    def max(self) -> float:
        """The greatest value in a free or fixed cell."""
        return self._statistics[1]

    @property
    def integral(self) -> float:
        """The integral of `u` over the free and fixed cells."""
        return self._statistics[2]

    @cached_property
    def flows(self) -> dict[str, float]:
        """What enters through each wall (`xmin`, ...) and region (`fix1`, `pin1`, ...)."""
        return dict(self._native.flows())

    @cached_property
    def peak_flux(self) -> dict[str, float]:
        """The largest `|k grad u|` on each region's surface."""
        return dict(self._native.peak_flux())

    @property
    def floating(self) -> dict[str, float]:
        """The value of each floating region."""
        return dict(self._native.floating())

    def faces(self, axis: Literal["x", "y", "z"]) -> Floats:
        """The coordinates of the faces along `axis`."""
        return self._reader.faces(axis_name(axis))

    def flux(self, axis: Literal["x", "y", "z"]) -> Floats:
        """`-k grad u` on the faces across `axis`, along which it has one more entry than `u`."""
        return self._native.flux(axis_name(axis))

    def centred_flux(self, axis: Literal["x", "y", "z"]) -> Floats:
        """`-k grad u` along `axis` at the cells' centres; 0 in solids and regions."""
        return self._native.centred_flux(axis_name(axis))

    def gradient(self, axis: Literal["x", "y", "z"]) -> Floats:
        """`grad u` along `axis` at the cells' centres; NaN in solids, and 0 in other regions."""
        return self._native.gradient(axis_name(axis))

    @cached_property
    def labels(self) -> NDArray[np.int32]:
        """0 in a free cell, -1 where `k` is 0, or the region's number: `fix` from 1, then `pin`."""
        return self._native.labels()

    def save(self, path: str | PathLike[str]) -> None:
        """Writes `u` as the program's `-o` does; `.vti` and `.vtr` hold the other fields too."""
        self._native.save(path)

    def probe(self, *point: float) -> float:
        """`u` at `x, y` or `x, y, z`, interpolated linearly and with the walls' conditions."""
        at = floats(point, "the point")
        return self._native.probe(at.ravel().tolist())

    def error(self, exact: Field) -> Deviation:
        """The distance from `exact`, up to a constant on each floating component."""
        return Deviation(*self._native.error(self._reader.field(exact, "the exact solution")))

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        return np.array(self.u, dtype) if copy else np.asarray(self.u, dtype)

    def __repr__(self) -> str:
        return f"SolvedField(shape={self.u.shape})"

    @cached_property
    def _statistics(self) -> tuple[float, float, float]:
        return self._native.statistics()


class Solution(SolvedField):
    """What `poisson` returns: the field, and how it was solved."""

    report: Report
    system: "tuple[sparse.csr_array[np.float64], Floats] | None"
    """The matrix and the right-hand side as they were solved, under `export=True`."""
    conductances: Conductances | None
    """The conductance matrix, under `conductances=True`."""

    def __init__(
        self,
        native: _native.Solution,
        reader: Reader,
        report: Report,
        system: Any,
        conductances: Conductances | None,
    ) -> None:
        super().__init__(native, reader)
        self.conductances = conductances
        self.report = report
        self.system = system

    @property
    def history(self) -> list[float]:
        """The relative residual at the start and after each step."""
        return self.report.history

    def __repr__(self) -> str:
        return f"Solution(shape={self.u.shape}, report={self.report})"
