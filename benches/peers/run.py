"""Our set-up plus solve beside the peers', in one run, as Markdown tables."""

import argparse
import tempfile
from pathlib import Path

import numpy as np

import measure
import ours
import peers
import workloads
from measure import CORES, duration, print_heading, print_row, versus
from peers import System, Timing

# Each system's best peer and its best setting, or both where two are close.
BEST_KNOWN = {
    "laplace2d": ("pfmg", "2 2 1 1", "2 1 0 1"),
    "lognormal2d": ("pfmg", "1 1 1 0"),
    "jumps2d": ("boomeramg", "aggressive"),
    "aniso2d": ("pfmg", "2 1 0 1"),
    "laplace3d": ("pfmg", "2 2 1 1", "1 2 1 0"),
    "jumps3d": ("pfmg", "1 1 1 0"),
    "porous3d": ("boomeramg", "aggressive"),
    "spe10": ("boomeramg", "aggressive 0.5", "aggressive"),
    "fem2d": ("boomeramg", "aggressive"),
    "fem3d": ("boomeramg", "aggressive"),
}
# The workloads that flags can describe.
GRID_FLAGS = {"laplace2d": [], "laplace3d": [], "aniso2d": ["--kx", "1e-3"]}
PLAIN_STEPS = 200


def parse() -> argparse.Namespace:
    flags = measure.parser(__doc__)
    measure.add_workloads(flags, [name for name in BEST_KNOWN if name != "spe10"])
    which = flags.add_mutually_exclusive_group()
    which.add_argument("--peers", nargs="+", choices=peers.PEERS, default=peers.MULTIGRIDS)
    which.add_argument("--quick", action="store_true", help="only the best known peer and setting")
    flags.add_argument("--runs", type=int, default=3, help="each time is the best of so many")
    flags.add_argument("--plain-cg", action="store_true", help="also time plain CG's iterations")
    flags.add_argument("--mpi-program", type=Path, help="our build with MPI")
    flags.add_argument("--mpirun", default="mpirun", help="the Open MPI launcher of that build")
    arguments = flags.parse_args()
    for name in set(arguments.workloads) - set(BEST_KNOWN):
        flags.error(f"{name} is no workload; use {' '.join(BEST_KNOWN)}")
    return arguments


def time_peers(name: str, system: System, flags: argparse.Namespace) -> dict[str, Timing | None]:
    if flags.quick:
        peer, *settings = BEST_KNOWN[name]
        chosen = {peer: {setting: peers.PEERS[peer](system)[setting] for setting in settings}}
    else:
        chosen = {peer: peers.PEERS[peer](system) for peer in flags.peers}
    return {peer: peers.best(system, own, flags.runs) for peer, own in chosen.items() if own}


def given(system: System, program: Path) -> list[object]:
    return [program, "--matrix", system.path / "A.npz", "--rhs", system.path / "b.npy"]


def our_commands(
    name: str, system: System, flags: argparse.Namespace, scratch: Path
) -> dict[str, list[object]]:
    matrix = given(system, flags.program)
    commands = {"`--matrix`": matrix, "`--precond amg`": [*matrix, "--precond", "amg"]}
    if name in GRID_FLAGS:
        np.save(scratch / "source.npy", system.rhs.reshape(system.grid or -1))
        grid = ["--source", scratch / "source.npy", *GRID_FLAGS[name]]
        commands["`--grid`"] = [flags.program, *grid]
        commands["`--grid --precond fft`"] = [flags.program, *grid, "--precond", "fft"]
        if flags.mpi_program:
            launch = [flags.mpirun, *peers.ON_ALL_CORES, flags.mpi_program]
            commands[f"`--grid`, {CORES} ranks"] = [*launch, *grid, "--threads", 1]
    return commands


def compare_solves(name: str, system: System, flags: argparse.Namespace) -> None:
    theirs = time_peers(name, system, flags)
    quickest = min((timing.seconds for timing in theirs.values() if timing), default=None)

    def row(solver: str, timing: Timing | None) -> None:
        if not timing:
            return print_row(name, solver, "", "", "not solved", "")
        ratio = f"{quickest / timing.seconds:.2f}x" if quickest else ""
        print_row(name, solver, timing.setting, timing.iterations, duration(timing.seconds), ratio)

    for peer, timing in theirs.items():
        row(peer, timing)
    with tempfile.TemporaryDirectory() as scratch:
        for label, command in our_commands(name, system, flags, Path(scratch)).items():
            timing, is_solved = ours.best_of(flags.runs, *command)
            row(f"ours, {label}", timing if is_solved else None)


def compare_plain_steps(name: str, system: System, flags: argparse.Namespace) -> None:
    options = f"-pc_type none -ksp_max_it {PLAIN_STEPS}"
    outcomes = (peers.run_petsc(system, options) for _ in range(flags.runs))
    theirs = min(seconds / steps for seconds, steps, _ in outcomes)
    plain = [*given(system, flags.program), "--precond", "none", "--max-iter", PLAIN_STEPS]
    timings = [ours.best_of(flags.runs, *plain, "--storage", form)[0] for form in ("csr", "auto")]
    print_row(name, duration(theirs), *(versus(t.seconds / t.iterations, theirs) for t in timings))


def main() -> None:
    flags = parse()
    folders = {name: workloads.ready(name, flags.systems) for name in flags.workloads}
    print_heading("System", "Solver", "Setting", "Iterations", "Time", "Speed over the best peer")
    for name, folder in folders.items():
        compare_solves(name, System.read(folder), flags)
    if flags.plain_cg:
        print_heading("An iteration of plain CG", "PETSc", "Ours, CSR", "Ours, packed")
        for name, folder in folders.items():
            compare_plain_steps(name, System.read(folder), flags)


if __name__ == "__main__":
    main()
