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
