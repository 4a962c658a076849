import numpy as np
import pytest

import poisson_solve as ps

LAYERS = np.tile(np.repeat([0, 255], 8), (12, 1)).astype(np.uint8)


def test_layers_add_in_series_and_in_parallel():
    found = ps.effective(LAYERS, phases={0: 1, 255: 1e6})
    assert found.conductivity == pytest.approx({"x": 2 / (1 + 1e-6), "y": 500000.5})


def test_a_straight_channel_conducts_only_along_itself():
    found = ps.effective(np.stack([LAYERS > 0] * 3))
    assert found.porosity == 0.5
    assert found.conductivity == pytest.approx({"x": 0, "y": 0.5, "z": 0.5})
    assert found.tortuosity == pytest.approx({"x": np.inf, "y": 1, "z": 1})


def test_a_missing_label_or_axis_is_named():
    with pytest.raises(ValueError, match="the label 255"):
        ps.effective(LAYERS, phases={0: 1})
    with pytest.raises(ValueError, match="no axis `z`"):
        ps.effective(LAYERS, axis="z")


def test_an_unsolved_medium_raises():
    with pytest.raises(ps.NotSolvedError, match="max-iterations"):
        ps.effective(LAYERS + 1.0, maxiter=0)


@pytest.mark.parametrize(
    "phases",
    [{(0, 89): 1, (90, 255): 4}, {range(90): 1, range(90, 256): 4}, {(0, 255): 4, 0: 1, 89: 1}],
)
def test_a_range_of_grey_levels_gets_one_k(phases):
    found = ps.effective([[0, 89, 90, 255]] * 3, phases=phases)
    assert found.conductivity == pytest.approx({"x": 1.6, "y": 2.5})


@pytest.mark.parametrize("key", [(9, 1), range(0), range(0, 9, 2), (1, 2, 3), np.nan])
def test_a_phase_that_is_no_range_is_named(key):
    with pytest.raises(ValueError, match="the phase"):
        ps.effective(LAYERS, phases={key: 1})


def test_a_periodic_medium_has_the_tensor_of_a_dense_solve():
    k = np.exp(np.random.default_rng(1).normal(size=(3, 4, 5)))
    cells = np.arange(k.size).reshape(k.shape)
    drops, links = [], []
    for axis in (2, 1, 0):
        drops.append(np.eye(k.size)[np.roll(cells, -1, axis).ravel()] - np.eye(k.size))
        links.append(2 / (1 / k + 1 / np.roll(k, -1, axis)).ravel())
    drop, link = np.vstack(drops), np.concatenate(links)[:, None]
    mean = np.repeat(np.eye(3), k.size, axis=0)
    fluctuation = np.linalg.lstsq(drop.T @ (link * drop), -drop.T @ (link * mean))[0]
    expected = mean.T @ (link * (mean + drop @ fluctuation)) / k.size
    found = ps.effective(k, periodic=True, fields=True)
    np.testing.assert_allclose(found.tensor, expected, atol=1e-9)
    # The box is 1 long in x, so the mean flux under that drop is the tensor's column.
    fluxes = [found.fields["x"].centred_flux(axis).mean() for axis in "xyz"]
    np.testing.assert_allclose(fluxes, expected[:, 0], atol=1e-6)


def test_only_clusters_that_cross_the_sample_percolate():
    pores = np.array([[1, 1, 1, 1], [0, 1, 0, 0], [0, 0, 0, 0], [1, 0, 1, 0]])
    found = ps.effective(pores, fields=True)
    assert found.percolating_porosity == pytest.approx({"x": 5 / 16, "y": 0})
    np.testing.assert_allclose(found.fields["x"].u[3], [1, np.nan, 0, np.nan])
