import numpy as np
import pytest

import poisson_solve as ps

BOX = [(-1, 1), (-1, 1)]
TORSION = 0.03514425374


def assert_covers(quantity, truth):
    assert abs(quantity.value - truth) <= quantity.uncertainty


def test_the_square_coaxial_line_reaches_its_accuracy():
    found = ps.study(domain=BOX, fix=[("max(abs(x), abs(y)) < 0.5", 1)], accuracy=1e-3)
    assert_covers(found["fix1"], 10.23409257)
    assert all(own.relative_uncertainty <= 1e-3 for own in found.quantities.values())
    assert found["fix1"].order == pytest.approx(4 / 3, abs=0.05)
    assert found.solution.flows["fix1"] == found["fix1"].values[-1]
    assert found.solution.u.shape == found.grids[-1]


def test_functions_are_called_on_each_grid():
    def source(x, y):
        return 2 * np.pi**2 * np.sin(np.pi * x) * np.sin(np.pi * y)

    bc = {"left": lambda x, y: 0 * y}
    found = ps.study(source, grid=64, bc=bc, spacing={"x": "1 + x"}, probes=[(0.5, 0.5)])
    assert found.grids == [(n, n) for n in (4, 8, 16, 32, 64)]
    assert_covers(found["integral"], 4 / np.pi**2)
    assert_covers(found["probe1"], 1)
    assert found["integral"].relative_uncertainty < 1e-3


@pytest.mark.parametrize(("grid", "sides"), [(None, [4, 8, 16]), (64, [4, 8, 16, 32, 64])])
def test_arrays_are_split(grid, sides):
    found = ps.study(np.ones((4, 4)), k=lambda x, y: 1 + 0 * x, grid=grid)
    assert found.grids == [(n, n) for n in sides]
    assert_covers(found["integral"], TORSION)


def test_a_level_set_stays_smooth():
    outside = ps.LevelSet(lambda x, y: 0.9 - np.hypot(x, y))
    found = ps.study(4, grid=64, domain=BOX, fix=[(outside, 0)], quantities="max")
    assert list(found.quantities) == ["max"]
    assert_covers(found["max"], 0.81)


def test_an_accuracy_out_of_reach_keeps_what_was_found():
    with pytest.raises(ps.AccuracyError, match="rounding") as raised:
        ps.study(grid=8, bc={"left": 1, "y": "neumann"}, accuracy=1e-16)
    assert raised.value.study["xmin"].value == pytest.approx(1)


def test_slips_are_named():
    with pytest.raises(ValueError, match="no quantity `fix1`"):
        ps.study(1, quantities=["fix1"])
    with pytest.raises(ValueError, match="cannot be split into 10x10"):
        ps.study(np.ones((4, 4)), grid=10)
    with pytest.raises(TypeError, match="use rtol="):
        ps.study(1, tol=1e-3)
