import gc

import numpy as np
import pytest
from scipy.sparse.linalg import spsolve

import poisson_solve as ps
from systems import assert_close, noise

SQUARE = [(-1, 1), (-1, 1)]


def centres(n):
    return (np.arange(n) + 0.5) / n


@pytest.mark.parametrize("storage", ["auto", "csr", "matrix-free"])
def test_the_torsion_of_a_square_bar(storage):
    solution = ps.poisson(np.ones((64, 64)), storage=storage)
    assert (solution.max, solution.integral) == pytest.approx((0.07365718549, 0.03517736785))


def test_the_torsion_of_an_l_shaped_bar():
    solution = ps.poisson(1, grid=64, domain=SQUARE, fix=[("min(x,y)>0", 0)])
    assert solution.integral == pytest.approx(0.21492469)


def test_the_charge_on_a_square_coaxial_line():
    inner = np.pad(np.ones((32, 32), bool), 16)
    assert ps.poisson(domain=SQUARE, fix=[(inner, 1)]).flows["fix1"] == pytest.approx(10.201542392)


@pytest.mark.parametrize(
    ("sealed", "cooled"), [("neumann", "robin:750:0"), (ps.Neumann(), ps.Robin(750, np.zeros(())))]
)
def test_the_nafems_t4_plate(sealed, cooled):
    bc = {"bottom": 100, "left": sealed, "right,top": cooled}
    solution = ps.poisson(grid=(60, 100), domain=[(0, 0.6), (0, 1)], k=52, bc=bc)
    assert solution.probe(0.6, 0.2) == pytest.approx(18.2615870)
    assert solution.flows["ymin"] == pytest.approx(10244.98446)


def test_inpainting_restores_a_harmonic_picture():
    picture = centres(30) ** 2 - centres(30)[:20, None] ** 2
    known = np.ones((20, 30), bool)
    known[5:12, 8:25] = False
    assert_close(ps.poisson(pin=[(known, picture * known)]).u, picture)


def test_a_linear_field_in_3d_has_its_flux_and_no_error():
    solution = ps.poisson(grid=(4, 5, 6), kz=3, bc="x + 2*z")
    assert solution.u.shape == (6, 5, 4)
    assert solution.error("x + 2*z").max < 1e-6
    assert_close(solution.flux("z"), np.full((7, 5, 4), -6))


def test_a_wall_takes_an_array_of_its_own_shape():
    bc = {"all": "x*y", "left": ps.Neumann(-centres(8)), "top": centres(8)}
    assert_close(ps.poisson(grid=8, bc=bc).u, np.outer(centres(8), centres(8)))


@pytest.mark.parametrize("shift", [0, 5])
def test_a_periodic_box_agrees_with_the_fourier_transform(shift):
    source = noise(16, 16)
    source -= source.mean()
    waves = (32 * np.sin(np.pi * np.arange(16) / 16)) ** 2
    symbol = waves + waves[:, None] + shift
    symbol[0, 0] = 1
    expected = np.fft.ifft2(np.fft.fft2(source) / symbol).real
    assert_close(ps.poisson(source, shift=shift, bc="periodic").u, expected)


def test_floating_islands_agree_with_a_direct_solve():
    k = np.ones((48, 48))
    k[8:20, 8:20] = k[28:40, 24:44] = 1e6
    solution = ps.poisson(k=k, bc={"left": 1, "y": "neumann"}, export=True)
    expected = spsolve(*solution.system).reshape(48, 48)
    assert solution.system[0].indices.dtype == np.int32
    assert_close(solution.u, expected, 1e-5)
    outflow = 2 * expected[:, -1].sum()
    assert solution.flows["xmax"] == pytest.approx(-outflow, rel=1e-5)
    assert ps.effective(k, axis="x").conductivity == pytest.approx({"x": outflow}, rel=1e-5)


@pytest.mark.parametrize("grid", [(1, 1), (1, 50), (2, 5000), (97, 31)])
def test_awkward_grids_of_long_cells_are_solved(grid):
    domain = [(0, 100 * grid[0]), (0, grid[1])]
    solution = ps.poisson("1 + x", grid=grid, domain=domain, export=True)
    assert_close(solution.u.ravel(), np.atleast_1d(spsolve(*solution.system)))
    assert solution.report.iterations < 30


def test_solid_cells_are_nan():
    k = np.ones((8, 8))
    k[2, 5] = 0
    assert np.array_equal(np.isnan(ps.poisson(1, k=k)), k == 0)


def test_a_guess_saves_the_work_and_a_callback_sees_each_step():
    fields = []
    solution = ps.poisson(1, grid=(40, 30), rtol=1e-12, callback=fields.append)
    assert len(fields) == solution.report.iterations
    assert_close(fields[-1], solution.u)
    assert ps.poisson(1, x0=solution).report.iterations == 0


def test_the_field_outlives_its_solution_and_is_read_only():
    u = ps.poisson(1, grid=256).u
    gc.collect()
    assert u.max() == pytest.approx(0.07367135328, rel=1e-4)
    with pytest.raises(ValueError, match="read-only"):
        u[0, 0] = 1


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({"grid": None}, ValueError, "nothing to solve"),
        ({"grid": (4, -1)}, ValueError, "at least one cell"),
        ({"grid": 10**6}, MemoryError, "memory"),
        ({"k": np.ones((3, 4))}, ValueError, "k has the shape"),
        ({"k": "x - 0.5"}, ValueError, "cell"),
        ({"source": np.full((8, 8), np.nan)}, ValueError, "cell"),
        ({"source": "z"}, ValueError, "uses z"),
        ({"source": "sin("}, ValueError, "sin"),
        ({"source": lambda x, y: 1j * x}, TypeError, "real numbers"),
        ({"bc": {"front": 0}}, ValueError, "`front` is no wall"),
        ({"bc": "robin:1"}, ValueError, "the kinds are"),
        ({"fix": ("x<0.5", 1)}, TypeError, "list of pairs"),
        ({"source": 1, "bc": "neumann"}, ps.NoSolutionError, "balance"),
        ({"source": 1, "maxiter": 0}, ps.NotSolvedError, "max-iterations"),
    ],
)
def test_a_bad_problem_is_refused_with_its_cause(arguments, error, message):
    with pytest.raises(error, match=message):
        ps.poisson(**{"grid": 8, **arguments})
