"""Benchmark systems from finite volumes and differences."""

import os
import sys
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import scipy.sparse as sp
from scipy.ndimage import label

from generate import Random, Workload, smooth_noise, tensor_product
from measure import Array


def diffusion(
    k: Array,
    axis_weights: Sequence[float | Array] = (1, 1, 1),
    fixed_axes: Sequence[int] = (0, 1, 2),
) -> Workload:
    """-div(k grad u) with harmonic face means; u = 0 one step outside along the fixed axes."""
    size = k.size
    diagonal = np.zeros(k.shape)
    bands, offsets = [], []
    for axis in range(k.ndim):
        along = np.moveaxis(k * axis_weights[axis], axis, 0)
        faces = 2 * along[:-1] * along[1:] / np.maximum(along[:-1] + along[1:], 1e-300)
        total = np.moveaxis(diagonal, axis, 0)
        total[:-1] += faces
        total[1:] += faces
        if axis in fixed_axes:
            total[0] += along[0]
            total[-1] += along[-1]
        band = np.zeros(k.shape)
        np.moveaxis(band, axis, 0)[:-1] = -faces
        stride = int(np.prod(k.shape[axis + 1 :]))
        bands += [band.ravel()[: size - stride]] * 2
        offsets += [stride, -stride]
    matrix = sp.diags([diagonal.ravel(), *bands], [0, *offsets], format="csr")
    matrix.eliminate_zeros()
    return Workload(matrix, list(k.shape))


def porous(rng: Random, shape: Sequence[int], length: float, porosity: float) -> Workload:
    """Pores driven along the first axis; solid cells and sealed pores get identity rows."""
    noise = smooth_noise(rng, shape, length)
    labels, _ = label(noise < np.quantile(noise, porosity))
    open_pores = np.isin(labels, np.setdiff1d(labels[[0, -1]], [0]))
    matrix, grid, _ = diffusion(open_pores.astype(float), fixed_axes=(0,))
    return Workload((matrix + sp.diags(1.0 - open_pores.ravel())).tocsr(), grid)


def spe10(layers: int) -> Workload:
    """The top layers of SPE10 model 2 (cells of 20 x 10 x 2 ft), sealed except at both y ends."""
    folder = Path(
        os.environ.get("SPE10_DIR") or sys.exit("set SPE10_DIR to the folder of that data")
    )
    kx, kz = (np.load(folder / f"{name}_full.npy")[:layers].astype(float) for name in ("kx", "kz"))
    return diffusion(kx, (kz / kx / 2**2, 1 / 10**2, 1 / 20**2), fixed_axes=(1,))


def stretched(side: int, dims: int) -> Workload:
    """Finite volumes that crowd towards every wall, where they are some 100 times thinner."""
    faces = np.tanh(3 * np.linspace(-1, 1, side + 1))
    links = 1 / np.diff(np.concatenate([faces[:1], (faces[1:] + faces[:-1]) / 2, faces[-1:]]))
    line = sp.diags([-links[1:-1], links[1:] + links[:-1], -links[1:-1]], [-1, 0, 1])
    return Workload(tensor_product([(line, sp.diags(np.diff(faces)))] * dims), [side] * dims)


def convection(side: int, dims: int, peclet: float = 1000) -> Workload:
    """Upwind transport round a vortex. Not symmetric."""
    matrix = diffusion(np.ones((side,) * dims)).matrix
    at = (np.indices((side,) * dims).reshape(dims, -1) + 0.5) / side * 2 - 1
    velocities = [
        2 * at[-2] * (1 - at[-1] ** 2),
        -2 * at[-1] * (1 - at[-2] ** 2),
        0.3 * np.sin(np.pi * at[-1]),
    ]
    for axis, velocity in enumerate(velocities[:dims]):
        speed = peclet / side * velocity
        behind = sp.kron(
            sp.kron(sp.eye(side ** (dims - 1 - axis)), sp.eye(side, k=-1)), sp.eye(side**axis)
        )
        matrix += (
            sp.diags(np.abs(speed))
            - sp.diags(speed.clip(min=0)) @ behind
            + sp.diags(speed.clip(max=0)) @ behind.T
        )
    matrix.eliminate_zeros()
    return Workload(matrix.tocsr())
