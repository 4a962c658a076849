"""Our products beside MKL's, after its own inspection of the matrix, all on every core."""

import ctypes
import importlib.metadata
from typing import Any

import numpy as np
import scipy.sparse as sp

import measure
import workloads
from measure import CORES, duration, print_heading, print_row, versus

# The values of MKL's enumerations in mkl_spblas.h.
ZERO_BASED, NOT_TRANSPOSED, GENERAL, LOWER, NOT_UNIT = 0, 10, 20, 40, 50
EXPECTED_CALLS = 100_000


class Description(ctypes.Structure):
    _fields_ = (("type", ctypes.c_int), ("mode", ctypes.c_int), ("diag", ctypes.c_int))


def load_mkl() -> ctypes.CDLL:
    files = importlib.metadata.files("mkl") or []
    mkl = ctypes.CDLL(str(next(f for f in files if f.name.startswith("libmkl_rt.so")).locate()))
    mkl.MKL_Set_Num_Threads(CORES)
    return mkl


def time_mkl(mkl: ctypes.CDLL, matrix: sp.csr_matrix) -> float:
    def call(name: str, *arguments: Any) -> None:
        if status := getattr(mkl, f"mkl_sparse_{name}")(*arguments):
            raise RuntimeError(f"mkl_sparse_{name} returned {status}")

    def pointers(*arrays: Any) -> list[ctypes.c_void_p]:
        return [ctypes.c_void_p(array.ctypes.data) for array in arrays]

    offsets, columns = matrix.indptr.astype(np.int32), matrix.indices.astype(np.int32)
    x, y = np.arange(1.0, matrix.shape[1] + 1), np.zeros(matrix.shape[0])
    handle, kind = ctypes.c_void_p(), Description(GENERAL, LOWER, NOT_UNIT)
    arrays = pointers(offsets, offsets[1:], columns, matrix.data)
    call("d_create_csr", ctypes.byref(handle), ZERO_BASED, *matrix.shape, *arrays)
    call("set_mv_hint", handle, NOT_TRANSPOSED, kind, EXPECTED_CALLS)
    call("optimize", handle)
    (at_x, at_y), one, zero = pointers(x, y), ctypes.c_double(1), ctypes.c_double(0)
    seconds = measure.median_seconds(
        lambda: call("d_mv", NOT_TRANSPOSED, one, handle, kind, at_x, zero, at_y)
    )
    call("destroy", handle)
    if not np.all(abs(y - matrix @ x) <= 1e-13 * (abs(matrix) @ x)):
        raise RuntimeError("MKL's product differs from SciPy's")
    return seconds


def main() -> None:
    flags = measure.parser(__doc__)
    workloads.add_flags(flags, ["laplace2d", "lognormal2d", "fem2d", "fem3d"])
    arguments, mkl = flags.parse_args(), load_mkl()
    print_heading("Matrix", "MKL", "Ours, CSR", "Ours, packed")
    for chosen in arguments.workloads:
        path = workloads.ready(chosen, arguments) / "A.npz"
        rows = measure.bench(arguments.program, "spmv", "--matrix", path, "--threads", CORES)
        theirs = time_mkl(mkl, sp.load_npz(path))
        times = [
            measure.median_of(rows, method=form, threads=CORES)
            for form in ("our CSR", "our packed")
        ]
        print_row(chosen, duration(theirs), *(versus(time, theirs) for time in times))


if __name__ == "__main__":
    main()
