"""Checks an MPI build against itself in one process: `ranks.py MPI_PROGRAM [PLAIN_PROGRAM]`.

The ranks talk over shared memory only.
"""

import json
import os
import re
import shlex
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np

MPIRUN = ["mpirun", "--allow-run-as-root", "--oversubscribe", "--bind-to", "none"]
MPIRUN += ["--mca", "pml", "ob1", "--mca", "btl", "self,vader", "--mca", "mpi_yield_when_idle", "1"]

SOLVED = [
    "--grid 301x203",
    "--grid 200x199 --case neumann",
    "--grid 45x38x41",
    "--grid 9x3",
    "--grid 12x11x2 --source 1 --precond jacobi",
    "--k k.npy --source source.npy --bc top=robin:3:x --bc left=neumann:1 --probe 0.5,0.5",
    "--grid 160x151 --source 'sin(2*pi*x)+x*y' --shift 1 --bc all=periodic",
    "--grid 33x30x35 --k '1+z' --source x-0.5 --bc all=neumann --bc z=periodic",
    "--grid 64x2 --source x --bc y=periodic",
    "--grid 200 --kx 1e-3 --source 1",
    "--grid 190 --fix '(x-.5)^2+(y-.5)^2<.02' 1+x --pin 'abs(y-.25)+abs(x-.2)<.1' 2",
    "--grid 620x590 --k '1+1e3*(sin(310*x)*sin(290*y+9*x)>.3)' --bc left=1",
    "--grid 100x80 --k 'abs(x-.5)>.02' --source 'cos(pi*y/.8)+1e-3*x' --shift 1e-3 --bc all=neumann",
    "--grid 90x87 --k '1+4*(x+y<.7)' --fix 'hypot(x-.6,y-.5)<.2' robin:2:1 --probe .39,.5 --point .2,.49 1",
    "--grid 80 --fix 'abs(y-.5)<.003 and x>.4' floating:1 --fix 'hypot(x,y)<.3' 1 --conductances",
    "--grid 70x73 --source 1+x --shift 9 --fix 'hypot(x-.5,y-.5)<.3' 1 --fix 'x>.91' 2",
    "--grid 30x61 --axisymmetric --spacing y=1+y --bc all=open --source 'hypot(x,y-1)<.4'",
    "--source '2*source.npy+y' --bc top,left=open",
    # Sealed strips and a ring, each of which spans the ranks.
    "--grid 180 --k 'abs(x-.3)>.02 and abs(x-.7)>.02' --source y --balance --bc y=neumann",
    "--grid 150 --k 'abs(hypot(x-.5,y-.5)-.3)>.02' --source y --balance --plots pictures",
]

REFUSED = [
    ("--grid 40 --source 'log(0.9-y)'", "source"),
    ("--grid 40 --k 0.9-y", "k is"),
    ("--grid 40 --source 1 --bc all=neumann", "--balance"),
    ("--grid 40 --source 1 --bc all=open", "1600 cells"),
    ("--grid 40 --precond amg", "amg"),
    ("--grid 40 --precond fft", "fft"),
    ("--matrix A.mtx", "--matrix"),
    ("--grid 40 -o u.csv", ".npy"),
    ("--grid 40 -o missing/u.npy", "missing"),
    ("bench sum", "bench"),
    ("--grid 40 --bc all=insulated", "the kinds are"),
]


def command(program: str, ranks: int, flags: str) -> list[str]:
    launcher = [*MPIRUN, "-n", str(ranks)] if ranks else []
    return [*launcher, program, *shlex.split(flags), "--threads", "1", "--json"]


def run(program: str, ranks: int, flags: str) -> subprocess.CompletedProcess[str]:
    words = command(program, ranks, flags)
    return subprocess.run(words, capture_output=True, text=True, timeout=300, check=False)


def agrees(program: str, flags: str) -> None:
    flags += " --rtol 1e-10" if "--precond" in flags else " --rtol 1e-10 --precond mg"
    alone = json.loads(run(program, 0, f"{flags} -o alone.npy").stdout)
    expected = np.load("alone.npy")
    for ranks in (1, 2, 3, 4):
        done = run(program, ranks, f"{flags} -o shared.npy")
        assert done.returncode == 0, done.stderr
        report = json.loads(done.stdout)
        assert report["ranks"] == ranks
        assert report["nonzeros"] == alone["nonzeros"]
        # The stretched cells beyond open walls take so many steps that rounding moves their number.
        steps = alone["iterations"] // 5 if "open" in flags else 1
        assert abs(report["iterations"] - alone["iterations"]) <= steps, (report, alone)
        slack = 1e-8 * np.nanmax(np.abs(expected))
        np.testing.assert_allclose(np.load("shared.npy"), expected, rtol=0, atol=slack)
        for name, flow in alone["flows"].items():
            assert abs(report["flows"][name] - flow) <= 1e-7 * (1 + abs(flow)), name
        for own, probe in zip(report["probes"], alone["probes"], strict=True):
            assert abs(own["value"] - probe["value"]) <= slack


def refuses(program: str, flags: str, cause: str) -> None:
    done = run(program, 3, flags)
    messages = [line for line in done.stderr.splitlines() if line.startswith("error:")]
    assert done.returncode == 2, done
    assert len(messages) == 1, done.stderr
    assert cause in messages[0], messages


def a_killed_rank_leaves_the_old_file(program: str) -> None:
    folder = Path("killed")
    folder.mkdir()
    (folder / "u.npy").write_text("earlier")
    words = command(program, 2, "--grid 2000 --precond none -o killed/u.npy")
    with subprocess.Popen(words, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as launcher:
        time.sleep(3)
        ranks = subprocess.check_output(["pgrep", "-P", str(launcher.pid)], text=True).split()
        os.kill(int(ranks[-1]), signal.SIGKILL)
        assert launcher.wait(timeout=60) != 0
    assert [path.read_text() for path in folder.iterdir()] == ["earlier"]


def run_script(script: str) -> subprocess.CompletedProcess[str]:
    """Runs a shell on each of three ranks, with its number in `$rank`."""
    words = [*MPIRUN, "-n", "3", "sh", "-c", f"rank=$OMPI_COMM_WORLD_RANK; {script}"]
    return subprocess.run(words, capture_output=True, text=True, timeout=300, check=False)


def each_rank_solves_its_own_case(program: str) -> None:
    with tempfile.TemporaryDirectory(dir=".") as folder:
        done = run_script(f"{program} --grid 1 --source 8+8*$rank -o {folder}/$rank.npy")
        assert done.returncode == 0, done
        found = [np.load(f"{folder}/{rank}.npy").item() for rank in range(3)]
    np.testing.assert_allclose(found, [1, 2, 3])


def every_rank_exits_as_the_first_does(program: str) -> None:
    for flags, status in [("--grid 40", 0), ("--grid 40 --max-iter 1", 1), ("--k -1 --grid 9", 2)]:
        done = run_script(f"{shlex.quote(program)} {flags} >/dev/null; echo $?")
        assert done.stdout.split() == [str(status)] * 3, done


def only_the_first_rank_needs_the_folder(program: str) -> None:
    Path("seen0").mkdir()
    # Each slab takes two messages.
    flags = "--grid 1300 --bc all=x+2*y --threads 1 -o seen$rank/u.npy"
    done = run_script(f"{shlex.quote(program)} {flags}")
    assert done.returncode == 0, done
    y, x = (np.indices((1300, 1300)) + 0.5) / 1300
    np.testing.assert_allclose(np.load("seen0/u.npy"), x + 2 * y, rtol=0, atol=1e-5)


def a_failed_write_ends_all_and_leaves_the_old_file(program: str) -> None:
    folder = Path("full")
    folder.mkdir()
    (folder / "u.npy").write_text("earlier")
    # 8 MB: more than MPI's shared memory needs, and less than the solution.
    limit = "trap '' XFSZ; ulimit -f 16000"
    done = run_script(f"{limit}; {shlex.quote(program)} --grid 1600 --threads 1 -o full/u.npy")
    assert done.returncode == 2, done
    assert "error: full/u.npy" in done.stderr, done
    assert [path.read_text() for path in folder.iterdir()] == ["earlier"]


def ranks_on_one_machine_share_its_memory(program: str) -> None:
    def available(ranks: int) -> float:
        message = run(program, ranks, "--grid 90000x90000x90000").stderr
        found = re.search(r"([\d.]+) ([MG])B is available", message)
        assert found, message
        return float(found[1]) * (1e9 if found[2] == "G" else 1e6)

    # Other processes take and free memory meanwhile.
    assert 2 < available(0) / available(4) < 8


def checks(program: str, plain: list[str]) -> Iterator[tuple[str, Callable[[], None]]]:
    yield from ((flags, partial(agrees, program, flags)) for flags in SOLVED)
    yield from ((flags, partial(refuses, program, flags, cause)) for flags, cause in REFUSED)
    yield "a killed rank", partial(a_killed_rank_leaves_the_old_file, program)
    yield "exit statuses", partial(every_rank_exits_as_the_first_does, program)
    yield "one writer", partial(only_the_first_rank_needs_the_folder, program)
    yield "a failed write", partial(a_failed_write_ends_all_and_leaves_the_old_file, program)
    yield "memory", partial(ranks_on_one_machine_share_its_memory, program)
    yield "--no-mpi", partial(each_rank_solves_its_own_case, f"{shlex.quote(program)} --no-mpi")
    for build in plain:
        yield "a build without MPI", partial(each_rank_solves_its_own_case, shlex.quote(build))


def main() -> None:
    program, *plain = (str(Path(path).resolve()) for path in sys.argv[1:])
    passed = failed = 0
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        random = np.random.default_rng(1)
        np.save("k.npy", np.exp(random.uniform(-1, 1, (170, 181))))
        np.save("source.npy", np.asfortranarray(random.standard_normal((170, 181)), "f4"))
        for name, check in checks(program, plain):
            try:
                check()
                passed += 1
            except (AssertionError, ValueError, subprocess.TimeoutExpired) as failure:
                print(f"FAILED {name}: {failure}")
                failed += 1
    print(f"{passed} passed, {failed} failed")
    sys.exit(failed > 0)


if __name__ == "__main__":
    main()
