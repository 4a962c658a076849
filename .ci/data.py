"""Solves published matrices with default settings, and checks each residual with SciPy.

Usage: data.py PROGRAM DATA_DIR

Every square matrix in DATA_DIR/matrices and DATA_DIR/not-spd must be solved, and every other one
refused.
"""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from scipy.io import mmread
from scipy.sparse import csr_array

# The default tolerance, with room for the rounding of a product summed in another order.
TOLERANCE = 1.01e-8
PATIENCE_SECONDS = 300
REFUSED = 2


def check(program: Path, path: Path) -> tuple[bool, str]:
    """Returns whether the program did right by one matrix, and what it did."""
    matrix = csr_array(mmread(path))
    b = matrix @ (1 + np.arange(matrix.shape[1]) % 7 / 7)
    with tempfile.TemporaryDirectory() as folder:
        rhs, solution = Path(folder, "b.npy"), Path(folder, "x.npy")
        np.save(rhs, b)
        try:
            run = subprocess.run(
                [program, "--matrix", path, "--rhs", rhs, "-o", solution],
                capture_output=True,
                text=True,
                timeout=PATIENCE_SECONDS,
                check=False,
            )
        except subprocess.TimeoutExpired:
            return False, f"no answer in {PATIENCE_SECONDS} s"
        if run.returncode != 0:
            is_refused = run.returncode == REFUSED and not solution.exists()
            is_square = matrix.shape[0] == matrix.shape[1]
            return is_refused and not is_square, f"exit {run.returncode}, {run.stderr.strip()}"
        residual = float(np.linalg.norm(b - matrix @ np.load(solution)) / np.linalg.norm(b))
    return residual <= TOLERANCE, f"residual {residual:.1e}"


def main() -> int:
    parser = argparse.ArgumentParser(description="Solves published matrices and checks them.")
    parser.add_argument("program", type=Path)
    parser.add_argument("data", type=Path)
    arguments = parser.parse_args()
    verdicts: list[bool] = []
    for folder in ["matrices", "not-spd"]:
        paths = sorted((arguments.data / folder).glob("*.mtx*"))
        if not paths:
            parser.error(f"there are no matrices in {arguments.data / folder}")
        for path in paths:
            passed, outcome = check(arguments.program.resolve(), path)
            print(f"{'ok  ' if passed else 'FAIL'} {folder}/{path.name}: {outcome}", flush=True)
            verdicts.append(passed)
    print(f"{verdicts.count(True)} passed, {verdicts.count(False)} failed")
    return 0 if all(verdicts) else 1


if __name__ == "__main__":
    sys.exit(main())
