"""Benchmark systems from finite elements."""

from collections.abc import Sequence

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray
from scipy.sparse.csgraph import reverse_cuthill_mckee
from scipy.spatial import Delaunay

from generate import Random, Workload, smooth_noise, tensor_product
from measure import Array

Indices = NDArray[np.intp]


def assemble(local: Array, unknowns: Indices, size: int) -> sp.csr_matrix:
    """Adds up element matrices; `unknowns` has one row an element."""
    width = unknowns.shape[1]
    rows, columns = np.repeat(unknowns, width, axis=1).ravel(), np.tile(unknowns, width).ravel()
    return sp.csr_matrix((local.ravel(), (rows, columns)), shape=(size, size))


def simplex_gradients(points: Array, cells: Indices) -> tuple[Array, Array]:
    """Each simplex's volume, up to a constant factor, and its shape gradients [node, axis]."""
    edges = points[cells[:, 1:]] - points[cells[:, :1]]
    others = np.linalg.inv(edges).transpose(0, 2, 1)
    gradients: Array = np.concatenate([-others.sum(axis=1, keepdims=True), others], axis=1)
    return np.abs(np.linalg.det(edges))[:, None, None], gradients


def linear(rng: Random, side: int, dims: int) -> Workload:
    """Linear elements on a Delaunay mesh of jittered points, in reverse Cuthill-McKee order."""
    lattice = np.indices((side + 2,) * dims).reshape(dims, -1).T.astype(float)
    inside = np.asarray(((lattice > 0) & (lattice < side + 1)).all(axis=1))
    points = lattice + inside[:, None] * rng.uniform(-0.35, 0.35, lattice.shape)
    cells = Delaunay(points).simplices
    cells = cells[inside[cells].any(axis=1)]
    volume, gradients = simplex_gradients(points, cells)
    matrix = assemble(volume * gradients @ gradients.transpose(0, 2, 1), cells, len(points))
    matrix = matrix[inside][:, inside]
    matrix = ((matrix + matrix.T) / 2).tocsr()
    order = reverse_cuthill_mckee(matrix, symmetric_mode=True)
    return Workload(matrix[order][:, order])


def multilinear(side: int, widths: Sequence[float]) -> Workload:
    """The 9- or 27-point Laplacian of bilinear or trilinear elements with these edges."""
    line = [
        sp.diags(values, [-1, 0, 1], shape=(side, side))
        for values in ([-1.0, 2.0, -1.0], [1 / 6, 4 / 6, 1 / 6])
    ]
    return Workload(tensor_product([(line[0] / width, line[1] * width) for width in widths]))


def unit_diagonal(matrix: sp.csr_matrix) -> Workload:
    """Scaled from both sides, so that constants are no longer the smooth errors."""
    scale = sp.diags(matrix.diagonal() ** -0.5)
    return Workload((scale @ matrix @ scale).tocsr())


def quadratic(rng: Random, side: int) -> Workload:
    """Biquadratic elements of uneven widths."""
    element = np.array(
        [[[7, -8, 1], [-8, 16, -8], [1, -8, 7]], [[4, 2, -1], [2, 16, 2], [-1, 2, 4]]]
    ) / [[[3]], [[30]]]
    unknowns = 2 * np.arange(side)[:, None] + np.arange(3)

    def line(widths: Array) -> list[sp.csr_matrix]:
        return [
            assemble(widths**power * local, unknowns, 2 * side + 1)[1:-1, 1:-1]
            for power, local in zip((-1, 1), element, strict=True)
        ]

    return Workload(tensor_product([line(rng.uniform(0.7, 1.3, (side, 1, 1))) for _ in range(2)]))


def stiffness(gradients: Array, poisson: float = 0.3) -> Array:
    """Isotropic elasticity at points whose shape gradients are [point, node, axis]."""
    count, nodes, dims = gradients.shape
    outer = np.einsum("pia,pjb->piajb", gradients, gradients)
    dots = np.einsum("piaja,bc->pibjc", outer, np.eye(dims))
    local: Array = 2 * poisson / (1 - 2 * poisson) * outer + outer.transpose(0, 1, 4, 3, 2) + dots
    return local.reshape(count, nodes * dims, nodes * dims)


def clamped(local: Array, cells: Indices, points: Array) -> Workload:
    """An elastic body held at x = 0."""
    dims = points.shape[1]
    unknowns = (cells[:, :, None] * dims + np.arange(dims)).reshape(len(cells), -1)
    free = points[:, 0] > 0
    matrix = assemble(local, unknowns, points.size)[np.repeat(free, dims)][:, np.repeat(free, dims)]
    return Workload(((matrix + matrix.T) / 2).tocsr(), points=points[free])


def elastic_triangles(rng: Random, side: int) -> Workload:
    """A 4:1 cantilever in plane strain, on a Delaunay mesh of jittered points."""
    lattice = np.indices((4 * side + 1, side + 1)).reshape(2, -1).T.astype(float)
    inside = np.asarray(((lattice > 0) & (lattice < lattice.max(axis=0))).all(axis=1))
    points = lattice + inside[:, None] * rng.uniform(-0.3, 0.3, lattice.shape)
    cells = Delaunay(points).simplices
    area, gradients = simplex_gradients(points, cells)
    return clamped(area * stiffness(gradients), cells, points)


def elastic_bricks(rng: Random, side: int) -> Workload:
    """A 4:1:1 cantilever of trilinear bricks, whose modulus varies smoothly by about 100."""
    shape = (4 * side, side, side)
    corners = np.indices((2, 2, 2)).reshape(3, -1).T
    gauss = 0.5 + (corners - 0.5) / np.sqrt(3)
    factors = np.where(corners, gauss[:, None], 1 - gauss[:, None])
    gradients = factors.prod(axis=2, keepdims=True) / factors * (2 * corners - 1)
    numbers = np.arange(np.prod(np.add(shape, 1))).reshape(np.add(shape, 1))
    cells = numbers[:-1, :-1, :-1].reshape(-1, 1) + numbers[:2, :2, :2].ravel()
    modulus = np.exp(smooth_noise(rng, shape, 3)).ravel()
    points = np.indices(numbers.shape).reshape(3, -1).T.astype(float)
    return clamped(modulus[:, None, None] * stiffness(gradients).mean(axis=0), cells, points)
