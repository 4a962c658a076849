"""Times our program as the peers are timed: from the input in memory to the solution."""

from measure import report
from peers import Timing


def best_of(runs: int, *command: object) -> tuple[Timing, bool]:
    """The quickest of several runs, and whether it solved the system."""
    reports = [report(*command) for _ in range(runs)]
    timings = [
        Timing(
            sum(own["seconds"][phase] for phase in ("assemble", "setup", "solve")),
            own["iterations"],
            own["preconditioner"],
        )
        for own in reports
    ]
    return min(timings), reports[0]["status"] in ("converged", "rounding-floor")
