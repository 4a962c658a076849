"""What a solve tells its caller."""

from dataclasses import dataclass, field
from typing import Literal

from ._arrays import Floats


@dataclass(frozen=True)
class Report:
    """The outcome of one solve."""

    status: Literal[
        "converged",
        "rounding-floor",
        "ill-conditioned",
        "max-iterations",
        "indefinite",
        "breakdown",
    ]
    iterations: int
    relative_residual: float
    """`|b - A x| / |b|`, computed afresh from the solution; 0 when `b` is 0."""
    error_estimate: float
    """The estimated largest error of `x`, over the spread of `x`; NaN if nothing is known."""
    condition_estimate: float
    """The preconditioned matrix's condition number, estimated from below; NaN but under CG."""
    method: str
    preconditioner: str
    removed_source: float
    """The total size of the net sources that were taken out of floating components."""
    history: list[float] = field(repr=False)
    """The relative residual at the start and after each step."""
    seconds: list[float] = field(repr=False)
    """The time of each entry of `history`, from the start of the iteration."""
    failure: str | None = field(repr=False)
    """Why the system was not solved, if it was not."""


@dataclass(frozen=True, eq=False)
class Result:
    """A solution `x` with the shape of `b`, and a report for each right-hand side."""

    x: Floats
    reports: tuple[Report, ...]
    report: Report
    """Of several, the worst of each figure, with the longest history."""

    @property
    def history(self) -> list[float]:
        """The relative residual at the start and after each step of `report`."""
        return self.report.history


@dataclass(frozen=True)
class Summary:
    """What a `Solver` found in its matrix, and what it chose."""

    method: str
    preconditioner: str
    precision: str
    """The type that the preconditioner computes in. The method itself is always in `f64`."""
    levels: list[int]
    """The unknowns on each level of a multigrid, the finest first."""
    operator_complexity: float
    """The entries of all the levels over those of the finest."""
    storage: str
    grid: str | None
    """The grid that the rows lie on, such as `1000x1000`, if they do."""
    is_negative: bool
    fixed_rows: int
    """The rows that are solved directly: fixed values and empty rows."""
    unanchored_regions: int
    """The floating components, on which a constant is a null vector."""
