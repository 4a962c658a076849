"""The package's own exceptions. Other bad input is a ValueError, TypeError or MemoryError."""

from ._arrays import Floats
from ._report import Report


class NoSolutionError(ValueError):
    """A floating component has a net source. `balance=True` subtracts it."""


class NotSolvedError(RuntimeError):
    """The iteration ended without a solution. `x` and `report` show where, if there are any."""

    def __init__(self, message: str, x: Floats | None = None, report: Report | None = None) -> None:
        super().__init__(message)
        self.x = x
        self.report = report


def ensure_solved(x: Floats, report: Report) -> None:
    if report.failure:
        raise NotSolvedError(report.failure, x, report)
