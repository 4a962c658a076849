"""Solves Poisson's equation on a grid."""

from collections.abc import Mapping
from typing import Any, Unpack

from scipy import sparse

from . import _native
from ._arrays import Floats
from ._errors import ensure_solved
from ._fields import Field
from ._keywords import native_options
from ._options import Callback
from ._problem import Description, checked, read
from ._report import Report
from ._solution import Conductances, Solution
from ._walls import Neumann, Robin


def poisson(
    source: Field = 0.0,
    *,
    x0: Field | None = None,
    export: bool = False,
    conductances: bool = False,
    callback: Callback | None = None,
    **description: Unpack[Description],
) -> Solution:
    """Solves `-div(k grad u) + shift u = source` on a 2D or 3D box, by finite volumes.

    A field is a number, an expression such as `"sin(pi*x)"`, a function of the coordinates, a
    `LevelSet`, or an array that broadcasts to `[y, x]` or `[z, y, x]`. Expressions and level sets
    are resolved inside the cells. The options are those of `solve`.

    Args:
        grid: `n` for n by n cells, `(nx, ny)` or `(nx, ny, nz)`; by default, the arrays' cells.
        domain: `[(x0, x1), (y0, y1), ...]`; by default, square cells with x from 0 to 1.
        spacing: for some axes, an expression or a function that the cells' widths follow.
        faces: for some axes, the coordinates of the faces.
        axisymmetric: whether x is the radius and y the axis of a body of revolution.
        constants: numbers and arrays, by the names that expressions use for them.
        shift: the coefficient of `u`.
        k: the conductivity, where 0 or a masked cell is solid. `kx`, `ky` and `kz` replace it
            along one axis.
        bc: a condition for all walls, or a dictionary such as `{"left": 1, "y": "periodic"}`. A
            condition is a field of values, a `Neumann`, a `Robin`, `"neumann"`, `"periodic"` or
            `"open"`.
        fix: pairs `(region, condition)`, for the region's surface: a field of values, a
            `Neumann`, a `Robin` or a `Floating`.
        pin: pairs `(region, value)`, where the value holds at the cells' centres.
        point_sources: pairs `(point, strength)`.
        conductances: whether to find `Solution.conductances` too.
        x0: where to start.
        export: whether to keep the matrix and the right-hand side, as `Solution.system`.
        callback: called with the field after each step.
    """
    solver = GridSolver.__new__(GridSolver)
    solver._set_up(source, x0, checked(description), is_reused=False)
    return solver._solve(callback, export=export, conductances=conductances, is_last=True)


class GridSolver:
    """A problem of `poisson` that is set up once, and solved for source after source."""

    def __init__(self, source: Field = 0.0, **description: Unpack[Description]) -> None:
        self._set_up(source, None, checked(description), is_reused=True)

    def solve(
        self,
        source: Field | None = None,
        *,
        bc: Field | Mapping[str, Field] | None = None,
        x0: Field | None = None,
        callback: Callback | None = None,
    ) -> Solution:
        """Solves from the last solution, or from `x0`. What is not given stays as it was.

        `bc` replaces the value, the inflow or the ambient value on walls, which keep their kind.
        """
        field = self._reader.field
        if source is not None:
            self._native.set_source(field(source, "the source"))
        walls: Any = () if bc is None else self._reader.each_wall(bc)
        for wall, given in walls:
            if isinstance(given, Neumann | Robin):
                raise TypeError(f"{wall} keeps its kind of condition; give its new values alone")
            self._native.set_wall_values(wall, field(given, f"the condition on {wall}", wall))
        if x0 is not None:
            self._native.set_guess(field(x0, "the guess"))
        return self._solve(callback, export=False, conductances=False, is_last=False)

    def conductances(self) -> Conductances:
        """The flows from each region of `fix`, for a unit value on each in turn."""
        return Conductances(*self._native.conductances())

    def _set_up(
        self, source: Field, guess: Field | None, given: dict[str, Any], *, is_reused: bool
    ) -> None:
        problem, self._reader = read(source, guess, given)
        self._native = _native.GridSolver(problem, native_options(given), is_reused)
        self._is_open = any(
            getattr(own, "text", "").strip() == "open" for own in dict(problem.walls).values()
        )
        if guess is not None:
            self._native.set_guess(self._reader.field(guess, "the guess"))

    def _solve(
        self, callback: Callback | None, *, export: bool, conductances: bool, is_last: bool
    ) -> Solution:
        if callback is not None and self._is_open:
            raise ValueError("a callback cannot be shown the field while a wall is open")

        def watch(u: Floats) -> object:
            return callback and callback(u.reshape(self._reader.shape))

        report = Report(**self._native.solve(None if callback is None else watch).fields())
        system = None
        if export:
            values, columns, offsets, b = self._native.system()
            if len(values) < 2**31:
                # PyAMG takes only these, and SciPy would widen the unsigned ones.
                columns, offsets = columns.view("int32"), offsets.view("int32")
            system = sparse.csr_array((values, columns, offsets), shape=(len(b), len(b))), b
        matrix = self.conductances() if conductances and not report.failure else None
        solution = Solution(self._native.solution(is_last), self._reader, report, system, matrix)
        ensure_solved(solution.u, report)
        return solution
