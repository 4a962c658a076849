"""Our set-up plus solve beside the peers', in one run, as Markdown tables."""

import argparse
import os
import sys
import tempfile
from pathlib import Path

import numpy as np

import measure
import ours
import peers
import workloads
from measure import CORES, duration, print_heading, print_row, versus
from peers import System, Timing
from workloads import WORKLOADS, Choice

# The peers that have been quickest, or close to it, where that is not BoomerAMG alone.
BEST_KNOWN = {
    **dict.fromkeys(["laplace2d", "laplace3d", "aniso2d", "lognormal2d"], ("pfmg",)),
    **dict.fromkeys(["jumps3d", "stretched3d"], ("pfmg", "boomeramg")),
    "elastic2d": ("boomeramg", "gamg", "cholmod"),
    "elastic3d": ("boomeramg", "gamg"),
}
# The workloads that flags can describe.
GRID_FLAGS = {"laplace2d": [], "laplace3d": [], "aniso2d": ["--kx", "1e-3"]}
PLAIN_STEPS = 200


def parse() -> argparse.Namespace:
    flags = measure.parser(__doc__)
    has_data = "SPE10_DIR" in os.environ
    workloads.add_flags(flags, [name for name in WORKLOADS if name != "spe10" or has_data])
    which = flags.add_mutually_exclusive_group()
    which.add_argument("--peers", nargs="*", choices=peers.PEERS, default=peers.MULTIGRIDS)
    which.add_argument("--quick", action="store_true", help="only each system's best known peers")
    flags.add_argument("--runs", type=int, default=3, help="each time is the best of so many")
    flags.add_argument("--baseline", type=Path, help="another build of ours, to time as well")
    flags.add_argument("--plain-cg", action="store_true", help="also time plain CG's iterations")
    flags.add_argument("--mpi-program", type=Path, help="our build with MPI")
    flags.add_argument("--mpirun", default="mpirun", help="the Open MPI launcher of that build")
    return flags.parse_args()


def time_peers(name: str, system: System, flags: argparse.Namespace) -> dict[str, Timing | None]:
    chosen = BEST_KNOWN.get(name, ["boomeramg"]) if flags.quick else flags.peers
    settings = {peer: peers.PEERS[peer](system) for peer in chosen}
    return {peer: peers.best(system, own, flags.runs) for peer, own in settings.items() if own}


def given(system: System, program: Path) -> list[object]:
    return [program, "--matrix", system.path / "A.npz", "--rhs", system.path / "b.npy"]


def our_commands(
    name: str, system: System, flags: argparse.Namespace, scratch: Path
) -> dict[str, list[object]]:
    matrix = given(system, flags.program)
    commands = {"`--matrix`": matrix, "`--precond amg`": [*matrix, "--precond", "amg"]}
    if (points := system.path / "points.npy").exists():
        commands["`--points`"] = [*matrix, "--points", points]
    if flags.baseline:
        commands["baseline"] = given(system, flags.baseline)
    if name in GRID_FLAGS:
        np.save(scratch / "source.npy", system.rhs.reshape(system.grid or -1))
        grid = ["--source", scratch / "source.npy", *GRID_FLAGS[name]]
        commands["`--precond mg`"] = [*matrix, "--precond", "mg"]
        commands["`--grid`"] = [flags.program, *grid]
        commands["`--grid --precond mg`"] = [flags.program, *grid, "--precond", "mg"]
        if flags.mpi_program:
            launch = [flags.mpirun, *peers.ON_ALL_CORES, flags.mpi_program]
            commands[f"`--grid`, {CORES} ranks"] = [*launch, *grid, "--threads", 1]
    return commands


def time_ours(runs: int, command: list[object]) -> Timing | str:
    """The time, or why there is none."""
    try:
        timing, is_solved = ours.best_of(runs, *command)
    except measure.RefusedError as refusal:
        print(refusal, end="", file=sys.stderr)
        return "refused"
    return timing if is_solved else "not solved"


def cell(timing: Timing | str) -> str:
    if isinstance(timing, str):
        return timing
    return f"{duration(timing.seconds)} ({timing.iterations})"


def compare_solves(chosen: Choice, system: System, flags: argparse.Namespace) -> list[object]:
    """Prints a row for each solver, and returns the system's row of the summary."""
    theirs = time_peers(chosen.name, system, flags)
    best = min(((timing, peer) for peer, timing in theirs.items() if timing), default=None)

    def ratio(timing: Timing | str) -> str:
        if best is None or isinstance(timing, str):
            return ""
        return f"{best[0].seconds / timing.seconds:.2f}x"

    def row(solver: str, timing: Timing | str) -> None:
        setting = timing.setting if isinstance(timing, Timing) else ""
        print_row(chosen, solver, setting, cell(timing), ratio(timing))

    for peer, timing in theirs.items():
        row(peer, timing or "not solved")
    own = []
    with tempfile.TemporaryDirectory() as scratch:
        for label, command in our_commands(chosen.name, system, flags, Path(scratch)).items():
            own.append(time_ours(flags.runs, command))
            row(f"ours, {label}", own[-1])
    peer_cells = [f"{best[1]} {cell(best[0])}", best[0].setting] if best else ["", ""]
    return [chosen, cell(own[0]), *peer_cells, ratio(own[0])]


def compare_plain_steps(name: str, system: System, flags: argparse.Namespace) -> None:
    options = f"-pc_type none -ksp_max_it {PLAIN_STEPS}"
    outcomes = (peers.run_petsc(system, options) for _ in range(flags.runs))
    theirs = min(seconds / steps for seconds, steps, _ in outcomes)
    plain = [*given(system, flags.program), "--precond", "none", "--max-iter", PLAIN_STEPS]
    timings = [ours.best_of(flags.runs, *plain, "--storage", form)[0] for form in ("csr", "auto")]
    print_row(name, duration(theirs), *(versus(t.seconds / t.iterations, theirs) for t in timings))


def main() -> None:
    flags = parse()
    # All are written first, so that nothing runs between the timings.
    folders = {chosen: workloads.ready(chosen, flags) for chosen in flags.workloads}
    print_heading("System", "Solver", "Setting", "Time (iterations)", "Speed over the best peer")
    summary = [compare_solves(one, System.read(folder), flags) for one, folder in folders.items()]
    print_heading("System", "Ours", "Best peer", "Its setting", "Our speed over it")
    for cells in summary:
        print_row(*cells)
    if flags.plain_cg:
        print_heading("An iteration of plain CG", "PETSc", "Ours, CSR", "Ours, packed")
        for chosen, folder in folders.items():
            if (system := System.read(folder)).is_symmetric:
                compare_plain_steps(str(chosen), system, flags)


if __name__ == "__main__":
    main()
