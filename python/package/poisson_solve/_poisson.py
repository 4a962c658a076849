"""Solves Poisson's equation on a grid."""

from collections.abc import Sequence
from itertools import chain
from typing import Unpack

from scipy import sparse

from . import _native
from ._arrays import filled, is_masked
from ._errors import ensure_solved
from ._fields import Domain, Field, NativeField, field, geometry
from ._keywords import native_options
from ._options import Callback, Options
from ._problem import Problem, Regions, regions
from ._report import Report
from ._solution import Solution
from ._walls import Conditions, conditions


def poisson(
    source: Field = 0.0,
    *,
    grid: int | Sequence[int] | None = None,
    domain: Domain | None = None,
    k: Field = 1.0,
    kx: Field | None = None,
    ky: Field | None = None,
    kz: Field | None = None,
    shift: Field = 0.0,
    bc: Conditions = 0.0,
    fix: Regions = (),
    pin: Regions = (),
    x0: Field | None = None,
    export: bool = False,
    callback: Callback | None = None,
    **options: Unpack[Options],
) -> Solution:
    """Solves `-div(k grad u) + shift u = source` on a 2D or 3D box, by finite volumes.

    A field is a number, an expression such as `"sin(pi*x)"`, or an array indexed `[y, x]` or
    `[z, y, x]`. The options are those of `solve`.

    Args:
        grid: `n` for n by n cells, `(nx, ny)` or `(nx, ny, nz)`; by default, the arrays' cells.
        domain: `[(x0, x1), (y0, y1), ...]`; by default, square cells with x from 0 to 1.
        k: the conductivity, where 0 or a masked cell is solid. `kx`, `ky` and `kz` replace it
            along one axis.
        bc: a condition for all walls, or a dictionary such as `{"left": 1, "y": "periodic"}`. A
            condition is a field of values, a `Neumann`, a `Robin`, `"neumann"` or `"periodic"`.
        fix: pairs `(region, value)`, where the value holds on the region's outer faces.
        pin: the same, where the value holds at the cells' centres.
        x0: where to start.
        export: whether to keep the matrix and the right-hand side, as `Solution.system`.
        callback: called with the field after each step.
    """
    settings = native_options(options)
    along = [_optional(kx, "kx"), _optional(ky, "ky"), _optional(kz, "kz")]
    if is_masked(k):
        if any(own is not None for own in along):
            raise ValueError(
                "k has a mask, but kx, ky or kz would conduct through it; "
                "give each of them 0 in the solid instead"
            )
        k = filled(k, 0, "k")
    f, conductivity, c = field(source, "the source"), field(k, "k"), field(shift, "the shift")
    fixed, pinned, guess = regions(fix, "fix"), regions(pin, "pin"), _optional(x0, "the guess")
    box = geometry(grid, domain, chain([conductivity, f, c], along, *fixed, *pinned, [guess]))
    problem = Problem(box, f, conductivity, along, c, conditions(bc), fixed, pinned)

    watch = None if callback is None else lambda u: callback(u.reshape(box.cells[::-1]))
    native, outcome, arrays = _native.poisson(problem, guess, export, settings, watch)
    system = None
    if arrays is not None:
        values, columns, offsets, b = arrays
        system = sparse.csr_array((values, columns, offsets), shape=(len(b), len(b))), b
    solution = Solution(native, Report(**outcome.fields()), system)
    ensure_solved(solution.u, solution.report)
    return solution


def _optional(given: Field | None, name: str) -> NativeField | None:
    return None if given is None else field(given, name)
