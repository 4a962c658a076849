"""What the drivers share: our program, a stopwatch, and Markdown tables."""

import argparse
import json
import os
import statistics
import subprocess
import sys
import timeit
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]
Report = dict[str, Any]

CORES = len(os.sched_getaffinity(0))
RELEASE_BUILD = Path(__file__).resolve().parents[2] / "target" / "release" / "poisson-solve"
SAMPLING_SECONDS = 1.0


def parser(description: str | None) -> argparse.ArgumentParser:
    flags = argparse.ArgumentParser(description=description)
    flags.add_argument("--program", type=Path, default=RELEASE_BUILD, help="our release build")
    return flags


class RefusedError(Exception):
    """Our program gave no report; this holds its message."""


def report(*command: object) -> Report:
    """Our program's JSON report, also of a run that ended unsolved."""
    words = [*map(str, command), "--json"]
    done = subprocess.run(words, capture_output=True, text=True, check=False)
    if not done.stdout:
        raise RefusedError(f"{' '.join(words)}\n{done.stderr}")
    return dict(json.loads(done.stdout))


def bench(program: Path, *words: object) -> list[Report]:
    """The rows of one of our benchmarks, sampled for as long as `median_seconds` samples."""
    results = report(program, "bench", *words, "--seconds", SAMPLING_SECONDS)
    if not results["rows"]:
        sys.exit("\n".join(results["left_out"]))
    return list(results["rows"])


def median_of(rows: Iterable[Report], **wanted: object) -> float:
    """The time of the first row that has the wanted values."""
    return float(next(row for row in rows if wanted.items() <= row.items())["seconds"]["median"])


def median_seconds(work: Callable[[], object]) -> float:
    """The median time of a call, after a warm-up."""
    once = min(timeit.repeat(work, number=1, repeat=3))
    calls = max(1, int(SAMPLING_SECONDS / 50 / once))
    samples = max(3, int(SAMPLING_SECONDS / (calls * once)))
    return statistics.median(timeit.repeat(work, number=calls, repeat=samples)) / calls


def duration(seconds: float) -> str:
    units = [(1.0, "s"), (1e-3, "ms"), (1e-6, "µs")]
    size, unit = next((u for u in units if seconds >= 0.9995 * u[0]), (1e-9, "ns"))
    return f"{seconds / size:.3g} {unit}"


def versus(ours: float, theirs: float) -> str:
    """Our time, and how many times as fast that is."""
    return f"{duration(ours)}, **{theirs / ours:.2f}x**"


def print_row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def print_heading(*cells: str) -> None:
    print()
    print_row(*cells)
    print_row(*["---"] * len(cells))
