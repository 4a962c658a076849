"""Small systems that solvers have answered wrongly or refused, by family.

Each family yields a name, a matrix, a right-hand side, and the answer or None if there is none. An
answer comes from LU, refined with residuals in long double.
"""

import numpy as np
import scipy.sparse as sp
from scipy.sparse.linalg import splu
from scipy.spatial import Delaunay


def lattice_edges(*shape):
    cells = np.arange(np.prod(shape)).reshape(shape)
    return [
        np.concatenate([np.delete(cells, end, axis).ravel() for axis in range(len(shape))])
        for end in (-1, 0)
    ]


def laplacian(first, second, weights):
    size = max(first.max(), second.max()) + 1
    links = sp.csr_matrix((weights, (first, second)), shape=(size, size))
    return sp.csgraph.laplacian(links + links.T).tocsr()


def sealed(k):
    first, second = lattice_edges(*k.shape)
    return laplacian(first, second, 2 / (1 / k.ravel()[first] + 1 / k.ravel()[second]))


def refined(matrix, rhs):
    factor, wide = splu(matrix.tocsc()), matrix.astype(np.longdouble)
    x = np.zeros(len(rhs), np.longdouble)
    for _ in range(12):
        x += factor.solve((rhs - wide @ x).astype(float))
    return x.astype(float)


def zero_mean(matrix, rhs):
    x = np.append(0, refined(matrix[1:, 1:], rhs[1:]))
    return x - x.mean()


def driven(matrix, shape):
    """Holds the first column of cells at 1 and the last at 0, and eliminates both."""
    column = np.indices(shape)[-1].ravel()
    free = (column > 0) & (column < shape[-1] - 1)
    inner, rhs = matrix[free][:, free], -(matrix[free] @ (column == 0).astype(float))
    return inner, rhs, refined(inner, rhs)


def triangles(rng, side, conductivity):
    """Linear elements on a jittered unit square: stiffness, lumped mass and the inner nodes."""
    lattice = np.indices((side + 1, side + 1)).reshape(2, -1).T
    inside = ((lattice > 0) & (lattice < side)).all(axis=1)
    points = (lattice + inside[:, None] * rng.uniform(-0.3, 0.3, lattice.shape)) / side
    cells = Delaunay(points).simplices
    edges = points[cells[:, 1:]] - points[cells[:, :1]]
    area, gradients = np.abs(np.linalg.det(edges)) / 2, np.linalg.inv(edges).transpose(0, 2, 1)
    gradients = np.concatenate([-gradients.sum(axis=1, keepdims=True), gradients], axis=1)
    local = (
        (area * conductivity(points[cells].mean(axis=1)))[:, None, None]
        * gradients
        @ gradients.transpose(0, 2, 1)
    )
    matrix = sp.csr_matrix(
        (local.ravel(), (np.repeat(cells, 3, axis=1).ravel(), np.tile(cells, 3).ravel()))
    )
    return (matrix + matrix.T) / 2, np.bincount(cells.ravel(), np.repeat(area / 3, 3)), inside


def weak_links(rng):
    """Regions that hang on by links far weaker than any diagonal entry shows."""
    side = int(rng.integers(90, 130))
    y, x = (np.indices((side, side)) + 0.5) / side
    radius = np.hypot(x - rng.uniform(0.28, 0.34), y - 0.3)
    yield (
        "coated-conductor",
        *driven(sealed(np.where(abs(radius - 0.17) < 0.015, 2.0**-27, 1.0)), x.shape),
    )
    first, second = lattice_edges(side, side)
    for name, part, weight in (
        ("cut-disc", radius < 0.17, 2.0**-27),
        ("cut-stripes", (x * 4 + 0.5).astype(int), 2.0**-33),
    ):
        weights = np.where(part.ravel()[first] != part.ravel()[second], weight, 1.0)
        yield name, *driven(laplacian(first, second, weights), x.shape)


def at_the_floor(rng):
    """Rounding keeps the residual above 1e-8, though the answer is good."""
    side = int(rng.integers(100, 140))
    matrix, mass, inside = triangles(
        rng, side, lambda at: np.where(np.hypot(*(at - 0.5).T) < 0.2, 1e8, 1.0)
    )
    matrix = matrix[inside][:, inside]
    yield "floating-inclusion", matrix, mass[inside], refined(matrix, mass[inside])
    matrix, mass, _ = triangles(rng, side, lambda at: np.ones(len(at)))
    matrix = matrix + sp.diags(1e-8 * mass)
    yield "tiny-mass", matrix, mass, refined(matrix, mass)
    k = np.ones((side, side))
    k[side // 3 : 2 * side // 3, side // 3 : 2 * side // 3] = 2.0**-27
    rhs = np.zeros(k.size)
    rhs[[0, side // 2 * (side + 1)]] = 1, -1
    yield "sealed-weak-block", sealed(k), rhs, zero_mean(sealed(k), rhs)


def rounded(rng):
    """Singular matrices as simulations store them. The answer is that of the exact matrix."""
    for digits in (6, 8, 12, "f32"):
        matrix = sealed(np.exp(rng.standard_normal((40, 40))))
        rhs = np.zeros(1600)
        rhs[[0, -1]] = 1, -1
        answer = zero_mean(matrix, rhs)
        if digits == "f32":
            matrix = matrix.astype(np.float32)
        else:
            matrix.data = np.array([float(f"{value:.{digits}g}") for value in matrix.data])
        yield f"rounded-{digits}", matrix, rhs, answer
        yield f"rounded-{digits}-net-source", matrix, np.abs(rhs), None
    # Its entries have six digits too, but no row sum is negative: the shift is meant.
    shifted = sealed(np.ones((40, 40))) + 1e-5 * sp.eye(1600)
    yield "short-shift", shifted, np.abs(rhs), refined(shifted, np.abs(rhs))


def scaled(rng):
    """Textbook differences, whose rows are those of a symmetric matrix at different scales."""
    side = int(rng.integers(45, 60))
    plain = sp.diags([-1.0, 2.0, -1.0], [-1, 0, 1], shape=(side, side))
    mirrored = plain.tolil()
    mirrored[0, 1] = mirrored[-1, -2] = -2

    def differences(faces, volumes):
        flows = [-faces[1:-1], faces[1:] + faces[:-1], -faces[1:-1]]
        return sp.diags(1 / volumes) @ sp.diags(flows, [-1, 0, 1])

    gaps = np.diff(np.tanh(np.linspace(-2, 2, side + 2)))
    uneven = differences(1 / gaps, (gaps[1:] + gaps[:-1]) / 2)
    radial = differences(np.arange(side + 1.0), np.arange(side) + 0.5)
    pairs = {"ghost": (mirrored, plain), "uneven": (uneven, uneven), "cylinder": (radial, plain)}
    for name, pair in pairs.items():
        matrix, rhs = sp.kronsum(*pair, format="csr"), rng.standard_normal(side * side) + 1
        yield name, matrix, rhs, refined(matrix, rhs)
