"""Time to a given accuracy, beside scikit-fem: `accuracy.py PROGRAM`.

Each side refines until the flow from the inner electrode is within the accuracy on two sizes in a
row, and is timed on the first: the best of several runs, from the description to the flow.
scikit-fem has quadratic elements on a curved mesh that is graded towards the inner electrode, and
the quicker of SuperLU and PyAMG. Making its mesh is not timed. It needs scikit-fem and pyamg.
"""

import json
import subprocess
import sys
import time
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial

import numpy as np
import pyamg
import skfem
from scipy.spatial import ConvexHull
from skfem.models.poisson import laplace

INNER, OUTER = 0.3, 0.9
RUNS = 5
Run = Callable[[], tuple[float, float, int]]


def ours(program: str, axes: int, size: int) -> Run:
    radius = "sqrt(" + "+".join(f"{axis}^2" for axis in "xyz"[:axes]) + ")"
    flags = ["--grid", "x".join([str(size)] * axes), "--domain", ",".join(["-1:1"] * axes)]
    flags += ["--fix", f"{radius}<{INNER}", "1", "--fix", f"{radius}>{OUTER}", "0", "--json"]

    def run() -> tuple[float, float, int]:
        report = json.loads(subprocess.check_output([program, *flags]))
        return report["flows"]["fix1"], report["seconds"]["total"], report["unknowns"]

    return run


def shell(axes: int, layers: int) -> skfem.Mesh:
    """Directions times radii, with the midpoints of the edges moved onto the same spheres."""
    if axes == 2:
        angles = np.linspace(0, 2 * np.pi, 6 * layers, endpoint=False)
        directions = np.c_[np.cos(angles), np.sin(angles)]
    else:
        turns = np.arange(12 * layers**2) + 0.5
        height, angles = 1 - 2 * turns / len(turns), np.pi * (1 + 5**0.5) * turns
        ring = np.sqrt(1 - height**2)
        directions = np.c_[ring * np.cos(angles), ring * np.sin(angles), height]
    facets, count = np.sort(ConvexHull(directions).simplices), len(directions)
    radii = np.geomspace(INNER, OUTER, layers + 1)
    points = np.concatenate([radius * directions for radius in radii])
    # Each prism is cut into simplices in the order of its vertices, so that neighbours agree.
    prisms = np.concatenate([np.c_[facets, facets + count] + at * count for at in range(layers)])
    cells = np.concatenate([prisms[:, first : first + axes + 1] for first in range(axes)])
    kinds = (skfem.MeshTri, skfem.MeshTri2) if axes == 2 else (skfem.MeshTet, skfem.MeshTet2)
    flat = kinds[0](points.T.copy(), cells.T.copy())
    curved = kinds[1].from_mesh(flat)
    ends = flat.facets if axes == 2 else flat.edges
    wanted = np.linalg.norm(flat.p, axis=0)
    wanted = np.r_[wanted, wanted[ends].mean(axis=0)]
    return replace(curved, doflocs=curved.doflocs * wanted / np.linalg.norm(curved.doflocs, axis=0))


def theirs(axes: int, is_direct: bool, layers: int) -> Run:
    mesh = shell(axes, layers)

    def run() -> tuple[float, float, int]:
        began = time.perf_counter()
        basis = skfem.Basis(mesh, skfem.ElementTriP2() if axes == 2 else skfem.ElementTetP2())
        matrix, radius = laplace.assemble(basis), np.linalg.norm(mesh.doflocs, axis=0)
        u = np.isclose(radius, INNER).astype(float)
        fixed = np.flatnonzero(np.isclose(radius, INNER) | np.isclose(radius, OUTER))
        a, b, _, free = skfem.condense(matrix, x=u, D=fixed)
        if is_direct:
            u[free] = skfem.solve(a, b)
        else:
            u[free] = pyamg.smoothed_aggregation_solver(a).solve(b, tol=1e-4, accel="cg")
        return u @ matrix @ u, time.perf_counter() - began, basis.N

    return run


def race(name: str, make: Callable[[int], Run], sizes: Iterable[int], goal: list[float]) -> None:
    exact, accuracy = goal
    first = None
    for size in sizes:
        run = make(size)
        flow, _, unknowns = run()
        if abs(flow / exact - 1) > accuracy:
            first = None
        elif first is None:
            first = run, unknowns, flow / exact - 1
        else:
            seconds = min(first[0]()[1] for _ in range(RUNS))
            print(f"  {name:20}{first[1]:9} unknowns  error {first[2]:+.1e}{1e3 * seconds:9.1f} ms")
            return
    print(f"  {name:20} did not reach it")


def main(program: str) -> None:
    cases = [
        ("coaxial line", 2, [2 * np.pi / np.log(3), 1e-4]),
        ("spheres", 3, [1.8 * np.pi, 1e-3]),
    ]
    for title, axes, goal in cases:
        print(f"{title}, to {goal[1]:g}")
        sizes = [round(12 * 1.12**step) for step in range(34 if axes == 2 else 22)]
        race("poisson-solve", partial(ours, program, axes), sizes, goal)
        race("scikit-fem, SuperLU", partial(theirs, axes, True), range(2, 20), goal)
        race("scikit-fem, PyAMG", partial(theirs, axes, False), range(2, 20), goal)


if __name__ == "__main__":
    main(sys.argv[1])
