"""Multigrid Krylov solvers for Poisson problems and sparse linear systems.

>>> import poisson_solve as ps
>>> round(ps.poisson(1, grid=64).max, 5)
0.07366

`solve` and `Solver` take any SciPy sparse matrix, and `cg`, `minres`, `gmres` and `spsolve` replace
SciPy's. `poisson` solves -div(k grad u) + c u = f on a grid, `study` finds the error that the grid
leaves, and `effective` finds a medium's effective conductivity.
"""

from ._effective import Effective, effective
from ._errors import NoSolutionError, NotSolvedError
from ._fields import LevelSet
from ._native import VERSION
from ._options import Options
from ._poisson import GridSolver, poisson
from ._report import Report, Result, Summary
from ._scipy import cg, gmres, minres, spsolve
from ._solution import Conductances, Deviation, Solution, SolvedField
from ._solver import Solver, solve
from ._study import AccuracyError, Quantity, Study, study
from ._walls import Floating, Neumann, Robin

__version__ = VERSION

__all__ = [
    "AccuracyError",
    "Conductances",
    "Deviation",
    "Effective",
    "Floating",
    "GridSolver",
    "LevelSet",
    "Neumann",
    "NoSolutionError",
    "NotSolvedError",
    "Options",
    "Quantity",
    "Report",
    "Result",
    "Robin",
    "Solution",
    "SolvedField",
    "Solver",
    "Study",
    "Summary",
    "cg",
    "effective",
    "gmres",
    "minres",
    "poisson",
    "solve",
    "spsolve",
    "study",
]
