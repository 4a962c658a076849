"""`effective` beside TauFactor, on a porous cube of smoothed noise. It needs taufactor and torch.

Each side is timed from the voxels to the conductivity along one axis, with its default settings.
Ours also reads them from a file, and runs again at a tolerance of 1e-2. Errors are measured from
the flow of a solve at a tolerance of 1e-11.
"""

import ctypes
import tempfile
import time
from pathlib import Path

import numpy as np
import taufactor  # type: ignore[import-not-found, import-untyped, unused-ignore]

import measure
from generate import smooth_noise


def keep_freed_memory() -> None:
    """TauFactor makes new arrays in each sweep, and is far faster if glibc reuses their pages."""
    trim_threshold, mmap_max = -1, -4
    ctypes.CDLL(None).mallopt(trim_threshold, 2**31 - 1)
    ctypes.CDLL(None).mallopt(mmap_max, 0)


def run(program: Path, path: Path, rtol: float) -> tuple[float, float]:
    """Our seconds and our conductivity."""
    began = time.perf_counter()
    report = measure.report(program, "effective", path, "--axis", "z", "--rtol", rtol)
    return time.perf_counter() - began, report["conductivity"]["z"]


def main() -> None:
    keep_freed_memory()
    flags = measure.parser(__doc__)
    flags.add_argument("--side", type=int, default=256)
    flags.add_argument("--porosity", type=float, nargs="+", default=[0.5])
    flags.add_argument("--length", type=float, default=3, help="of the smoothing, in voxels")
    given = flags.parse_args()
    noise = smooth_noise(np.random.default_rng(1), [given.side] * 3, given.length)
    measure.print_heading(
        "Porosity", "TauFactor", "Its error", "Ours", "Our error", "At 1e-2", "Error"
    )
    for porosity in given.porosity:
        pores = (noise < np.quantile(noise, porosity)).astype(np.uint8)
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "pores.npy")
            np.save(path, pores)
            walls = ["--bc", "all=neumann", "--bc", "zmin=1", "--bc", "zmax=0"]
            exact = measure.report(given.program, "--k", path, *walls, "--rtol", 1e-11)
            ours = [run(given.program, path, rtol) for rtol in (1e-8, 1e-2)]
        began = time.perf_counter()
        solver = taufactor.Solver(pores, device="cpu")
        solver.solve(verbose=False)
        theirs, flow = time.perf_counter() - began, exact["flows"]["zmin"]
        cells = [f"{measure.duration(theirs)}, {solver.iter} sweeps"]
        cells.append(f"{abs(float(solver.D_eff[0]) / flow - 1):.0e}")
        for seconds, found in ours:
            cells += [measure.versus(seconds, theirs), f"{abs(found / flow - 1):.0e}"]
        measure.print_row(porosity, *cells)


if __name__ == "__main__":
    main()
