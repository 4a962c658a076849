"""Kinds of grid problem that break other solvers, through `poisson` and the program."""

import numpy as np
import pytest
from scipy import sparse
from scipy.ndimage import gaussian_filter, label

import families
import poisson_solve as ps
from systems import assert_close, noise

DRIVEN = {"all": "neumann", "left": 1, "right": 0}


def test_floating_islands_at_a_contrast_of_1e6_get_the_field_and_the_flows_right(front):
    k = np.where(gaussian_filter(noise(96, 96), 3) > 0.06, 1e6, 1.0)
    k[:, [0, -1]] = 1
    # A wall is half a cell from the first centre.
    inlet, outlet = (2 * k * (np.arange(96) == column) for column in (0, 95))
    A = families.sealed(k) + sparse.diags((inlet + outlet).ravel())
    answer = families.refined(A, inlet.ravel()).reshape(k.shape)
    flow = (outlet * answer).sum()
    u, report = front.poisson(k=k, bc=DRIVEN)
    assert_close(u, answer, 1e-5)
    flows = [report["flows"]["xmin"], -report["flows"]["xmax"], front.effective(k)["x"]]
    assert flows == pytest.approx([flow] * 3, rel=1e-5)


@pytest.mark.parametrize("walls", ["neumann", "periodic"])
def test_a_floating_box_gets_a_zero_mean(front, walls):
    u, _ = front.poisson(grid=32, source="cos(2*pi*x)", bc={"all": walls})
    eigenvalue = (64 * np.sin(np.pi / 32)) ** 2
    assert_close(u, np.tile(np.cos(np.pi * np.arange(1, 64, 2) / 32), (32, 1)) / eigenvalue)


def test_each_sealed_pocket_and_isolated_cell_gets_a_zero_mean(front):
    k = np.array([[1.0, 1, 0, 1, 0, 1, 1, 1]])
    source = 64 * np.array([[1.0, -1, 0, 0, 0, 1, 0, -1]])
    u, _ = front.poisson(k=k, source=source, bc={"all": "neumann"})
    np.testing.assert_allclose(u, [[0.5, -0.5, np.nan, 0, np.nan, 1, 0, -1]], atol=1e-7)


def test_a_net_source_is_removed_only_as_far_as_sampling_explains_it(front):
    _, report = front.poisson(grid=32, source="x^2-1/3", bc={"all": "neumann"})
    # The midpoint rule's error.
    assert report["removed_source"] == pytest.approx(1 / (12 * 32**2))
    leaking = {"all": "neumann", "left": "neumann:1", "right": "neumann:-0.985"}
    for problem in ({"source": 1, "bc": {"all": "neumann"}}, {"bc": leaking}):
        with pytest.raises(ps.NoSolutionError, match=f"1024 cells.*{front.balance}"):
            front.poisson(grid=32, **problem)


@pytest.mark.parametrize("shift", [10.0**-power for power in range(4, 16)])
def test_a_sealed_pocket_under_a_tiny_shift_gets_its_level(front, shift):
    radius = "hypot(x-.5,y-.5)"
    source = f"where({radius}<.25,{5 * shift},1)"
    u, _ = front.poisson(grid=100, k=f"abs({radius}-.25)>.05", shift=shift, source=source)
    assert u[50, 50] == pytest.approx(5, rel=1e-5)


def test_sealed_pores_under_a_tiny_shift_take_no_longer(front):
    pores = gaussian_filter(noise(512, 512), 3) > -0.01
    labels, _ = label(pores)
    sealed = pores & ~np.isin(labels, labels[:, 0])
    problem = {"k": pores.astype(float), "bc": {"all": "neumann", "left": 1}}
    usual = front.poisson(shift=1e-6, **problem)[1]["iterations"]
    u, report = front.poisson(shift=1e-9, **problem)
    assert report["iterations"] <= 2 * usual
    assert np.abs(u[sealed]).max() <= 1e-6
    assert np.abs(u[pores & ~sealed] - 1).max() <= 1e-5


def test_a_uniform_source_that_is_balanced_away_leaves_nothing(front):
    problem = {"grid": (65, 8), "k": "1+1e5*(x>.5)", "bc": {"all": "neumann"}}
    u, _ = front.poisson(source=1, balance=True, **problem)
    assert np.abs(u).max() <= 1e-12


@pytest.mark.parametrize(
    ("grid", "height"),
    [
        ((100, 100), 100),
        ((100, 100), 0.01),
        ((1, 1), 1),
        ((1, 97), 97),
        ((2, 5000), 2500),
        ((101, 89), 1),
    ],
)
def test_odd_shapes_take_the_usual_iterations(front, grid, height):
    plane = f"x+y/{height}"
    u, report = front.poisson(grid=grid, domain=[(0, 1), (0, height)], bc={"all": plane})
    x, y = ((np.arange(n) + 0.5) / n for n in grid)
    assert_close(u, x + y[:, None], 1e-5)
    assert report["iterations"] <= 20


def test_an_unreachable_tolerance_ends_promptly_at_the_rounding_floor(front):
    _, report = front.poisson(grid=64, source=1, rtol=1e-30)
    assert report["status"] == "rounding-floor"
    assert report["iterations"] < 100


@pytest.mark.parametrize(
    ("name", "bad"),
    [("k", -1), ("k", np.nan), ("k", np.inf), ("source", np.nan), ("shift", np.inf)],
)
def test_a_bad_value_is_refused_with_its_cell(front, name, bad):
    values = np.ones((4, 4))
    values[2, 2] = bad
    with pytest.raises(ValueError, match=r"cell \[2, 2\]"):
        front.poisson(**{name: values})


def test_a_grid_that_cannot_fit_is_refused(front):
    with pytest.raises(MemoryError, match="100000x100000x1000"):
        front.poisson(grid=(100_000, 100_000, 1000), source=1)


@pytest.mark.parametrize("source", ["0", "8"], ids=["one point", "a residual of 0"])
def test_plots_are_drawn_of_a_history_with_nothing_to_show(program, source):
    report = program.run("--grid=1", f"--source={source}", "--plots=plots")
    assert report["relative_residual"] == 0
    assert len(list((program.folder / "plots").iterdir())) == 6
