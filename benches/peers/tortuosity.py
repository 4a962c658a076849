"""`effective` beside TauFactor, on a porous cube of smoothed noise. It needs taufactor and torch.

Each side is timed from the voxels to the conductivity along one axis, with its default settings.
Ours also reads them from a file. Errors are from the flow of a solve at a tolerance of 1e-11.
"""

import tempfile
import time
from pathlib import Path

import numpy as np
import taufactor  # type: ignore[import-not-found, import-untyped, unused-ignore]

import measure
from generate import smooth_noise


def main() -> None:
    flags = measure.parser(__doc__)
    flags.add_argument("--side", type=int, default=256)
    flags.add_argument("--porosity", type=float, nargs="+", default=[0.5])
    flags.add_argument("--length", type=float, default=3, help="of the smoothing, in voxels")
    given = flags.parse_args()
    noise = smooth_noise(np.random.default_rng(1), [given.side] * 3, given.length)
    measure.print_heading("Porosity", "TauFactor", "Its error", "Ours", "Our error")
    for porosity in given.porosity:
        pores = (noise < np.quantile(noise, porosity)).astype(np.uint8)
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "pores.npy")
            np.save(path, pores)
            walls = ["--bc", "all=neumann", "--bc", "zmin=1", "--bc", "zmax=0"]
            exact = measure.report(given.program, "--k", path, *walls, "--rtol", 1e-11)
            began = time.perf_counter()
            ours = measure.report(given.program, "effective", path, "--axis", "z")
            our_seconds = time.perf_counter() - began
        began = time.perf_counter()
        solver = taufactor.Solver(pores, device="cpu")
        solver.solve(verbose=False)
        their_seconds = time.perf_counter() - began
        theirs, own = (
            f"{abs(found / exact['flows']['zmin'] - 1):.0e}"
            for found in (float(solver.D_eff[0]), ours["conductivity"]["z"])
        )
        their_time = f"{measure.duration(their_seconds)}, {solver.iter} sweeps"
        measure.print_row(
            porosity, their_time, theirs, measure.versus(our_seconds, their_seconds), own
        )


if __name__ == "__main__":
    main()
